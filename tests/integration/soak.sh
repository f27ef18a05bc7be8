#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Random faults under verified traffic both ways. $SEED fixes their order and
# lengths, and $DURATION is in seconds.
# faults: S2 F5 F6 F17 F18 F23 F28
# kernels: debug
# needs: guests
# timeout: 900
# suite: faults
# shellcheck source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"

seed=${SEED:-1} state=${SEED:-1}
faults=(loss delay no_carrier disconnect no_device no_memory reload peer_reset)
nodes=(a b)

# draw N: set $drawn to a number below N. $RANDOM differs between shells.
draw() {
	state=$(((state * 1103515245 + 12345) % 2147483648))
	drawn=$((state / 65536 % $1))
}

netem() {
	on "$1" "tc qdisc add dev eth0 root netem $3; sleep $2; tc qdisc delete dev eth0 root"
}

# Each fault takes a node and a number of seconds.
loss() { netem "$1" "$2" "loss $(($2 * 5))%"; }
delay() { netem "$1" "$2" "delay $(($2 * 20))ms 10ms"; }
disconnect() { on "$1" 'echo all >$SYS/disconnect'; }
no_device() { on "$1" "device_delete $PROVIDER; sleep $2; device_add $PROVIDER"; }

no_carrier() {
	carrier "$1" eth0 off
	sleep "$2"
	carrier "$1" eth0 on
	on "$1" 'link_is up; sleep 1'
	[ "$PROVIDER" != rxe ] || on "$1" rxe_revive 0
}

no_memory() {
	on "$1" "fail_allocations 10; echo all >\$SYS/disconnect; sleep $2; fail_allocations 0"
}

start_load() {
	local sizes=(100 8K 65537 256K) ops=(put get)
	draw 8
	traffic_start "$1" "${ops[drawn % 2]}" --size "${sizes[drawn / 2]}" --timeout 20
}

# The node's own load is stopped first, for its verdict; the peer's goes on.
reload() {
	traffic_stop "$1"
	on "$1" 'unload; load timeout=10'
	start_load "$1"
}

peer_reset() {
	traffic_stop "$1"
	reset "$1"
	on "$1" load timeout=10
	start_load "$1"
}

soak() {
	local end=$((SECONDS + ${DURATION:-30})) node seconds
	while ((SECONDS < end)); do
		draw 2 && node=${nodes[drawn]}
		draw 4 && seconds=$((drawn + 1))
		# A reset costs a whole boot, so it is drawn half as often.
		draw $((${#faults[@]} * 2 - 1))
		echo "${faults[drawn / 2]} $node $seconds" | tee -a "$T/schedule"
		"${faults[drawn / 2]}" "$node" "$seconds"
		LIMIT=120 both moving 100
	done
}

both load timeout=10
start_load a
start_load b
check "seed $seed: traffic returns after every fault" soak
check "no wrong byte at a, in $(wc -l <"$T/schedule") faults" traffic_stop a
check "nor at b" traffic_stop b
check "every message has ended and every object is freed" settled
both show_state
