#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A crowd connects to a node whose free memory is all in single pages.
# kernels: 6.12
# needs: guests
# timeout: 400
# suite: faults
# shellcheck disable=SC2016 source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"

CROWD=48

crowd_connects() {
	spawn crowd b "printf '%s\n' 'c connect from=192.0.2.100' 'c identify' 'c drop' \
		'many crowd from=192.0.2.100 addresses=$CROWD count=$CROWD depth=32' \
		'- pause ms=600000' | \$TOP/build/peer/o2ib-peer $A"
	until grep -E '^error|accepted=' "$T/crowd"; do
		sleep 0.5
	done
	grep -q "accepted=$CROWD rejected=0" "$T/crowd"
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
signal crowd KILL
fails await crowd
on a rmmod o2iblnd_pressure
check "nothing is left" settled
