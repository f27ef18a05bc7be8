#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Completion vectors, buffers and workers follow the device's NUMA node.
# cpus: 1+1
# needs: guests
# suite: faults
# shellcheck disable=SC2016 source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"

HERE=". $TOP/tests/lib/placement.sh;"
CONNS=32
# Of receive buffers at depth 64, less a margin.
OWN_KIB=$((CONNS * 132 * 4)) SHARED_KIB=$((256 * 7))

# placed NODE SHARED_RECEIVE KIB
placed() {
	local label="node $1, shared_receive=$2:"
	# A peer that still held a session could dial first, and would open only its one connection.
	both unload
	on b load peer_credits=64
	on a "adapter node=$1; load peer_credits=64 conns_per_peer=$CONNS shared_receive=$2"
	check "$label it has the buffers" on a "$HERE memory_comes_from $1 $3 eval '
		o2ibctl ping $B; eventually 30 exceeds nets/*/stats/established $((CONNS - 1))'"
	# A device's first vectors are those of its own node.
	check "$label and the vectors" on a "$HERE placed_on $1 0"
	check "$label and the workers" on a "$HERE polls_on $1 o2ibctl bench put $B --size 64 --count 300"
}

for node in 0 1; do
	placed $node 0 $OWN_KIB
	placed $node 1 $SHARED_KIB
done
