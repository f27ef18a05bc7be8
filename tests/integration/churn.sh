#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Connections close under senders on every CPU, and are opened again.
# faults: S2 S4 F5
# kernels: 6.12 debug
# timeout: 400
# suite: faults
# shellcheck source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"

disconnect_often() {
	both 'for n in {1..15}; do echo all >$SYS/disconnect; sleep 0.$((RANDOM % 4 + 1)); done'
}

stay_responsive a b
both load timeout=10 conns_per_peer=2
traffic_start a put --concurrency 16 --size 8K
traffic_start b get --concurrency 16 --size 8K
disconnect_often
check "the load survives disconnects from both ends" both moving
check "which did close connections" both exceeds closed/operator 0
refusals=$(on a total closed/no_listener)
on b o2ibctl net del --net o2ib0
check "a reconnect to a deleted net is refused" on a eventually 40 exceeds closed/no_listener "$refusals"
on b 'o2ibctl net add --net o2ib0 --if $IF'
check "the load survives that too" on a moving
check "with no wrong byte at a" traffic_stop a
# Both loads move bytes from a to b, so either could have passed for the other.
check "b's load goes on by itself" on b moving
check "with no wrong byte at b" traffic_stop b
check "every message has ended and every object is freed" settled
check "no CM id is left but the listener, and no queue pair" both \
	'[ "$(rdma resource show cm_id | grep -c o2iblnd)" = 1 ]
	[ "$(rdma resource show qp | grep -c "type RC")" = 0 ]'
