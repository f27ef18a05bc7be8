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
KIB=$((CONNS * 132 * 4))

on b load peer_credits=64
for node in 0 1; do
	on a "unload; adapter node=$node; load peer_credits=64 conns_per_peer=$CONNS"
	check "node $node has the buffers" on a "$HERE memory_comes_from $node $KIB eval '
		o2ibctl ping $B; eventually 30 exceeds nets/*/stats/established $((CONNS - 1))'"
	# A device's first vectors are those of its own node.
	check "and the vectors" on a "$HERE placed_on $node 0"
	check "and the workers" on a "$HERE polls_on $node o2ibctl bench put $B --size 64 --count 300"
done
