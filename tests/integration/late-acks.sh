#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Acknowledgements that come after their timeout fail no message, and ack_timeout outwaits them.
# faults: F37
# kernels: 6.12
# needs: guests
# suite: faults
# shellcheck source=tests/lib/replay.sh
. "$(dirname "$0")/../lib/replay.sh"

LIMIT=200
# Soft-RoCE takes a full transmit queue for a fatal error.
PACKETS=100000

# reconnect PARAMETER...: a dials, with these in force at both ends.
reconnect() {
	both "tc qdisc change dev eth0 root netem limit $PACKETS; eventually 40 at_rest; o2ibctl set_param $*"
	on a "eventually 30 o2ibctl ping $B --timeout 3"
}

# both_retransmit true|false COMMAND...
both_retransmit() {
	local a b
	a=$(retransmissions a) b=$(retransmissions b)
	"${@:2}"
	a=$(($(retransmissions a) - a)) b=$(($(retransmissions b) - b))
	if $1; then ((a && b)); else ((!a && !b)); fi
}

slow_pings() {
	both tc qdisc change dev eth0 root netem delay 700ms
	on a "o2ibctl ping $B --count 2 --timeout 20"
}

# Sends of two packets, among sends of one.
burst() {
	json '.runs[0] | .verified and .sessions == 1' on a o2ibctl bench "$1" "$B" \
		--verify --json --size 4488 --concurrency 256 --duration 10 --timeout 50
	nothing_failed
}

lost_count() { ! both 'reads closed/peer_qp_error 0; reads closed/out_of_sequence 0'; }

bursts_until_it_loses_count() {
	for _ in {1..4}; do
		burst put
		burst get
		! lost_count || return 0
	done
	skip "Soft-RoCE did not lose count of its packets"
}

prepare a peer_credits=32 pack_messages=0
prepare b peer_credits=32 pack_messages=0

reconnect ack_timeout=0
check "by default, a round trip of 1.4 s makes both ends retransmit" both_retransmit true slow_pings
reconnect ack_timeout=20
check "with ack_timeout=20 both wait" both_retransmit false slow_pings

# A timeout of one tick stands for an overloaded node. Soft-RoCE takes 7 retries for endless.
reconnect ack_timeout=10 retry_count=7 "'nets.*.conns_per_peer=16'"
check "when Soft-RoCE loses count, no message fails or arrives twice" bursts_until_it_loses_count
