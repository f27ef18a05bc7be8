#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Traffic and a crowd of connects meet a node whose free memory is all in single
# pages, and then one that has none.
# faults: F23
# kernels: 6.12
# needs: guests
# timeout: 400
# suite: faults
# shellcheck disable=SC2016 source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"

CROWD=48
RESCUES=/sys/module/o2iblnd_pressure/parameters/rescues

# crowd_arrives [DELAY_MS]
crowd_arrives() {
	spawn crowd b "printf '%s\n' 'c connect from=192.0.2.100' 'c identify' 'c drop' \
		'- pause ms=${1:-0}' \
		'many crowd from=192.0.2.100 addresses=$CROWD count=$CROWD depth=32' \
		'- pause ms=600000' | \$TOP/build/peer/o2ib-peer $A"
}

# crowd_is_answered PATTERN
crowd_is_answered() {
	until grep -E '^error|accepted=' "$T/crowd"; do
		sleep 0.5
	done
	grep -qE "$1" "$T/crowd"
}

crowd_has_identified() { awk '/^ok/ { n++ } END { exit n < 3 }' "$T/crowd"; }

crowd_leaves() {
	signal crowd KILL
	fails await crowd
}

crowd_connects() {
	crowd_arrives
	crowd_is_answered "accepted=$CROWD rejected=0"
}

# starve SECONDS: returns once it has begun.
starve() {
	spawn starving a "insmod \$MODULES/o2iblnd_pressure.ko starve_seconds=$1"
	eventually 30 console_says a 'o2iblnd_pressure: no memory is free'
}

# The allocator keeps back its minimum, which may lie in any size of block.
only_single_pages_are_free() {
	on a 'cat /proc/buddyinfo /proc/sys/vm/min_free_kbytes' | awk '
		NF == 1 { kept = $1 / 4 }
		NF > 1 { single += $5; for (n = 6; n <= NF; n++) joined += $n * 2 ^ (n - 5) }
		END { print single, joined, kept; exit !(single > 30000 && joined < 2 * kept) }'
}

both load peer_credits=32
on b 'printf "address add 192.0.2.%d/24 dev $IF\n" {100..149} | ip -batch -'
flows
on a 'echo 3 >/proc/sys/vm/drop_caches; insmod $MODULES/o2iblnd_pressure.ko leave_mb=150'
check "the free memory is in single pages" only_single_pages_are_free
check "$CROWD connections of depth 32 open" crowd_connects
check "and stay" on a eventually 20 reads objects/conns $((CROWD + 1))
check "the connection that was open still answers" on b o2ibctl ping "$A"
for op in put get; do
	check "and moves a verified $op of 1 MiB" bench b $op --size 1M --count 2
done
check "no allocation had to loop" on a "grep -x 0 $RESCUES"
crowd_leaves
on a rmmod o2iblnd_pressure
settled

traffic_start_both put --size 1M --concurrency 2
crowd_arrives 8000
eventually 20 crowd_has_identified
starve 25
check "with no memory free, megabytes move both ways" on b moving_both_ways 4000000 15
check "and connects are refused" crowd_is_answered 'rejected=[1-9]'
check "all before memory is back" fails console_says a 'o2iblnd_pressure: memory is back'
await starving
check "for want of memory" on a '(($(total "*/no_memory") > 0))'
for node in a b; do
	check "none of $node's messages failed" traffic_stop $node '.failed == 0'
done
crowd_leaves
check "the crowd connects once memory is back" crowd_connects
crowd_leaves
on a rmmod o2iblnd_pressure
check "nothing is left" settled
