#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Lost and reordered packets break no connection, and a first one opens promptly.
# faults: F34
# needs: guests
# suite: faults
# shellcheck source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"

# Each end is source and sink at once, so registrations queue behind data.
survives() {
	local before node
	before=$(retransmissions a)
	both tc qdisc change dev eth0 root netem "$@"
	for node in a b; do
		spawn "gets-$node" $node o2ibctl bench get "$(nid_of_peer $node)" \
			--verify --size 128K --concurrency 4 --count 48
	done
	bench a put --size 128K --concurrency 4 --count 48
	await gets-a
	await gets-b
	both "reads 'closed/*' 0"
	(($(retransmissions a) > before))
}

# The RDMA core can miss a prompt ARP answer, and then waits out its time limit.
first_contacts() {
	on a "for _ in {1..20}; do
		eventually 10 at_rest
		ip neighbour flush dev eth0
		o2ibctl ping $B --timeout 4
	done"
}

# On RoCE the CM calls the connection unreachable in both cases.
arp_changes() {
	on a "ip neighbour change $B_ADDR dev eth0 nud failed; ip neighbour flush dev eth0 nud all
		ip neighbour add $B_ADDR dev eth0 nud incomplete; ip neighbour flush dev eth0 nud all
		eventually 5 exceeds 'conns/*/stats/stray_events' 0; reads closed/unreachable 0"
	on a "ip neighbour replace $B_ADDR dev eth0 lladdr 52:54:00:00:00:ff
		eventually 5 reads closed/unreachable 1"
}

LIMIT=150
for options in '' remote_invalidate=0; do
	both "tc qdisc replace dev eth0 root netem; load $options"
	flows
	check "1% loss ${options:+with $options }fails nothing" survives loss 1%
	check "nor does reordering${options:+ with $options}" survives delay 2ms reorder 1%
	both unload
done

both 'tc qdisc delete dev eth0 root; load'
check "no connect stalls for want of an ARP entry" first_contacts
check "unanswered ARP closes nothing, but a new MAC address does" arp_changes
