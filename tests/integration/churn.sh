#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Connections close under senders on every CPU, and are opened again.
# faults: S2 S4 F5
# kernels: 6.12 debug
# timeout: 400
# suite: faults
# shellcheck source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"

# After a disconnect the loads can wait out their lost answers, and open nothing for the
# other node to close. So each node goes on until it has closed a connection itself.
disconnect_often() {
	LIMIT=120 both 'n=0
		while ((n++ < 15)) || ! exceeds closed/operator 0; do
			echo all >$SYS/disconnect
			sleep 0.$((RANDOM % 4 + 1))
		done'
}

stay_responsive a b
both load timeout=10 conns_per_peer=2
for op in put get; do
	both o2ibctl stats reset
	traffic_start_both $op --concurrency 16 --size 8K
	disconnect_often
	check "the ${op}s of both nodes survive disconnects from both ends" both_loads_move
	check "which did close connections" both exceeds closed/operator 0
	refusals=$(on a total closed/no_listener)
	on b o2ibctl net del --net o2ib0
	check "a reconnect to a deleted net is refused" \
		on a eventually 40 exceeds closed/no_listener "$refusals"
	on b 'o2ibctl net add --net o2ib0 --if $IF'
	check "both loads survive that too" both_loads_move
	check "with no wrong byte at a" traffic_stop a
	check "nor at b" traffic_stop b
	check "every message has ended and every object is freed" settled
done
check "no CM id is left but the listener, and no queue pair" both \
	'[ "$(rdma resource show cm_id | grep -c o2iblnd)" = 1 ]
	[ "$(rdma resource show qp | grep -c "type RC")" = 0 ]'
