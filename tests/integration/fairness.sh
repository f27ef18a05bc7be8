#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Work spreads over connections, and a busy peer starves no other.
# faults: F25
# needs: guests
# suite: faults
# shellcheck source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"

# shares FILTER: true of the list of bytes that each connection to b has sent.
shares() {
	json "[.conns[].stats.bytes_sent] | length == 4 and ($1)" \
		on a o2ibctl conn show "$B" --json
}

# other_rail put|get
other_rail() {
	json '.runs[0] | .messages == 16 and .verified' \
		on a o2ibctl bench "$1" "$B1" --size 64K --count 16 --verify --json
}

both 'load "networks=o2ib0(eth0),o2ib1(eth1)" conns_per_peer=4'
on a "o2ibctl ping $B; eventually 30 reads 'nets/o2ib:eth0/peers/*/connections' 4
	o2ibctl stats reset"
bench a put --size 8K --count 64 --concurrency 1
check "one sender takes four connections in turn" shares 'all(. == 16 * 8192)'

on a o2ibctl stats reset
traffic_start a put --concurrency 32 --size 8K
check "pings on one rail are answered during a flood on the other" \
	json '.received == 5' on a o2ibctl ping "$B1" --count 5 --interval 0.1 --json
check "so are bulk PUTs" other_rail put
check "and bulk GETs" other_rail get
LIMIT=120 check "the flood goes on" \
	on a "moving; eventually 80 exceeds nets/o2ib:eth0/stats/bytes_sent $((256 * 8192))"
check "with no failure and no wrong byte" traffic_stop a '.failed == 0'
# Senders on two CPUs may take the same turn, so these shares are not exact.
check "each connection carried between an eighth and three eighths of it" \
	shares 'add as $sum | all(8 * . > $sum and 8 * . < 3 * $sum)'
check "nothing is left" settled
