#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Random faults under verified traffic both ways. A round has each kind once, in
# an order that $SEED fixes. There is one round, or as many as fill $DURATION
# seconds. Only b is reloaded and reset, so that a's counters and its kmemleak
# span the whole run.
# faults: S2 F5 F6 F17 F18 F23 F28
# kernels: debug
# needs: guests
# timeout: 900
# shellcheck source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"

LIMIT=200
seed=${SEED:-1} state=${SEED:-1}
faults=(loss delay no_carrier disconnect no_device no_memory reload)
# A reset costs a boot, and would hide from kmemleak what earlier tests left on b.
[ -z "${DURATION-}" ] || faults+=(peer_reset)
nodes=(a b)

# draw N: set $drawn to a number below N. $RANDOM differs between shells.
draw() {
	state=$(((state * 1103515245 + 12345) % 2147483648))
	drawn=$((state / 65536 % $1))
}

# netem stays in place, as rxe takes the moment between two disciplines for a
# fatal error. After a reset, an answer to the peer's dialling can meet that moment.
prepare() {
	stay_responsive "$1"
	on "$1" 'tc qdisc add dev eth0 root netem'
	revive_cm eth0
	on "$1" 'load timeout=10'
}

netem() {
	on "$1" "tc qdisc change dev eth0 root netem $3; sleep $2; tc qdisc change dev eth0 root netem"
}

# Each fault takes a node and a number of seconds.
loss() { netem "$1" "$2" "loss $(($2 * 5))%"; }
delay() { netem "$1" "$2" "delay $(($2 * 20))ms 10ms"; }
disconnect() { on "$1" 'echo all >$SYS/disconnect'; }

no_memory() {
	on "$1" "fail_allocations 10; force_disconnect; sleep $2; fail_allocations 0"
}

# Both nodes use one operation, so that each direction's bytes are one load's.
choose_load() {
	local sizes=(65537 100 262144 8192) ops=(put get)
	size=${sizes[rounds % 4]} op=${ops[(rounds + rounds / 4) % 2]}
}

start_load() {
	LIMIT=$TIMEOUT traffic_spawn "$1" "$op" --size "$size" --concurrency 2 --timeout 5
}

# More passes, each way, than was in flight.
both_ways() { both moving_both_ways $((3 * size + 2000)) 120; }

# The node's own load is stopped first, for its verdict; the peer's goes on.
# Deleting the net waits for every message that it accepted.
reload() {
	traffic_stop "$1"
	on "$1" 'echo o2ib0 >$SYS/del_net; eventually 10 reads "objects/*" 0
		unload; load timeout=10'
	start_load "$1"
}

peer_reset() {
	traffic_stop "$1"
	reset "$1"
	prepare "$1"
	start_load "$1"
}

inflict() {
	local node seconds
	draw 2 && node=${nodes[drawn]}
	draw 4 && seconds=$((drawn + 1))
	[[ $1 != reload && $1 != peer_reset ]] || node=b
	echo "$1 $node $seconds" | tee -a "$T/schedule"
	"$1" "$node" "$seconds"
	both_ways
}

round() {
	local left=("${faults[@]}") fault
	while ((${#left[@]})); do
		draw ${#left[@]}
		fault=${left[drawn]}
		left=("${left[@]:0:drawn}" "${left[@]:drawn + 1}")
		inflict "$fault"
	done
}

soak() {
	local end=$((SECONDS + ${DURATION:-0}))
	for ((rounds = 0; ; rounds++)); do
		choose_load
		start_load a
		start_load b
		both_ways
		round
		((SECONDS < end)) || break
		traffic_stop a
		traffic_stop b
	done
}

prepare a
prepare b
check "seed $seed: traffic returns after every fault" soak
check "no wrong byte at a, in $(wc -l <"$T/schedule") faults" traffic_stop a
check "nor at b" traffic_stop b
check "every message has ended and every object is freed" settled
check "lockdep and the hung-task detector kept watch to the end" both '
	grep "debug_locks: *1" /proc/lockdep_stats
	(($(</proc/sys/kernel/hung_task_timeout_secs) > 0))'
both show_state
