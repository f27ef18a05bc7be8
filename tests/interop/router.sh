#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Node b runs our driver and routes between a, on o2ib, and c, on tcp.
# kernels: lustre
# nodes: 3
# timeout: 400
# needs: guests
# shellcheck source=tests/interop/lib/test.sh
. "$(dirname "$0")/lib/test.sh"

B_TCP=203.0.113.2@tcp C=203.0.113.3@tcp
TCP='lnetctl net add --net tcp --skip-mr-route-setup --if'
# A router waits for the sum of these before it forwards.
BRISK="'options lnet alive_router_check_interval=3 router_ping_timeout=10'"

# route NODE NET GATEWAY
route() {
	lustre_on "$1" "lnetctl route add --net $2 --gateway $3; eventually 20 lnetctl ping $3"
}

forwards() {
	local before
	before=$(lustre_on b lnet_stat route_length)
	lustre_on "$1" "eventually 30 lnetctl ping $3; lst_verify $2 $3"
	(($(lustre_on b lnet_stat route_length) - before > 2 * $(lustre_on b bulk_bytes)))
}

# The router still delivers the ping from c, but hears nothing from a.
gives_up_reply_to_silent_router() {
	lustre_on c "eventually 30 lnetctl ping $A"
	lustre_on a 'lctl set_param debug=net; lctl clear'
	on b 'start_dropping match ip dport 4791 0xffff'
	lustre_on c "lnetctl set transaction_timeout 5; lnetctl ping $A || true"
	lustre_on a "reply_statuses() {
			lctl debug_kernel | sed -n 's/.*health check: .*: REPLY: REMOTE_//p' >>/tmp/statuses
			[ \$(wc -l </tmp/statuses) -ge 2 ]
		}
		eventually 60 reply_statuses; printf '%s\n' DROPPED TIMEOUT | diff - /tmp/statuses"
	on b drop_nothing
}

# The default router buffers would not fit in a guest.
lustre_on b "prepare_to_drop; lnet_up ours $BRISK \
	'options lnet small_router_buffers=4096 large_router_buffers=256'
	$TCP eth2
	lnetctl set routing 1"
lustre_on c "lnet_start stock $BRISK; $TCP eth0; site_modprobe lnet_selftest"
route c o2ib $B_TCP

for driver in stock ours; do
	lustre_on a "lnet_up $driver $BRISK"
	route a tcp "$B"
	check "$driver on o2ib to a tcp node, through ours" forwards a "$A" $C
	check "a tcp node to $driver on o2ib, through ours" forwards c $C "$A"
	[ $driver = stock ] || LIMIT=90 check "a reply tries a silent router only twice" \
		gives_up_reply_to_silent_router
	lustre_on a lnet_down
done
