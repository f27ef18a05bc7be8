# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# What the demo and the benchmark share: two loaded guests, and the yardstick.

# shellcheck source=scripts/lib/lab.sh
. "$(dirname "${BASH_SOURCE[0]}")/lab.sh"

SELF=192.0.2.1 PEER=192.0.2.2

# start_pair KERNEL
start_pair() {
	LAB=
	trap '[ -z "$LAB" ] || guests_stop' EXIT
	TESTS=${TESTS-} CPUS=${CPUS:-1} TCG_THREADS=${TCG_THREADS:-multi} lab_up "$1"
	on_each 60 'fabric_up rxe'
}

# raw_bandwidth: MiB/s of 1 MiB RDMA writes, 8 in flight, without our module.
raw_bandwidth() {
	local command='ib_write_bw -R -F -d rxe0 -s 1048576 -t 8 -n 128'
	node_run b 120 "$command" >/dev/null &
	node_run b 30 'listening() { rdma resource show cm_id | grep -q "LISTEN.*ib_write"; }
		eventually 20 listening'
	node_run a 120 "$command $PEER" | awk '$1 == 1048576 { print $4 }' | grep .
	wait $!
}

check_consoles() {
	if grep -aE -A 30 "$KERNEL_COMPLAINT" "$LAB"/?/console.log >&2; then
		die "a guest's kernel complained"
	fi
}
