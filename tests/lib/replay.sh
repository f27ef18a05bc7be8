# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016
# Steps that the tests of replay share. Sourced in place of test.sh.

# shellcheck source=tests/lib/transport.sh
. "$(dirname "${BASH_SOURCE[0]}")/transport.sh"

# netem stays in place, as rxe takes the moment between two disciplines for a fatal error.
prepare() {
	stay_responsive "$1"
	on "$1" "tc qdisc add dev eth0 root netem; load ${*:2}"
}

# Each fault takes a node and a number of seconds.
loss() { on "$1" "tc qdisc change dev eth0 root netem loss 2%; sleep $2; tc qdisc change dev eth0 root netem"; }

# unseen put|get SIZE SECONDS COMMAND...: a's load, which lasts so long, sees nothing of the
# faults that the command causes. A verified run ends by comparing the PUTs that the target
# took with those that were sent, so it also finds a duplicate.
unseen() {
	spawn load a o2ibctl bench "$1" "$B" --verify --json --size "$2" --concurrency 4 \
		--duration "$3" --timeout 50
	on a moving_a_little
	"${@:4}"
	await load
	json '.runs[0] | .verified and .sessions == 1' cat "$T/load"
}

nothing_failed() { both "reads 'nets/*/stats/failed_*' 0; reads 'nets/*/stats/windows_expired' 0"; }
