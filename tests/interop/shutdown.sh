#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Stopping LNet under traffic is prompt and leaves nothing.
# kernels: lustre lustre-lts
# needs: guests
# shellcheck source=tests/interop/lib/test.sh
. "$(dirname "$0")/lib/test.sh"

delete_under_bulk() {
	lustre_on b "lst_background $B $A; eventually 20 rail_carries o2ib"
	lustre_on a "within 5 lnetctl net del --net o2ib; eventually 5 transport_is_empty
		net_add; eventually 20 lnetctl ping $B"
	lustre_on b lst_close
}

# A reloaded lnet_selftest has no buffers for the old session's requests, so LNet
# parks them. It drops those as the deletion begins, which lets the peer send more.
delete_with_parked_requests() {
	lustre_on b "lst_open $B $A; lst_add -1 32 ping"
	lustre_on a 'rmmod lnet_selftest; site_modprobe lnet_selftest'
	lustre_on b lst run batch
	lustre_on a "eventually 10 stat_exceeds msgs_alloc 3
		within 5 lnetctl net del --net o2ib; eventually 5 transport_is_empty; net_add"
	lustre_on b "eventually 20 lnetctl ping $A; lst_close"
}

# The answer arrives once the deletion has begun.
delete_with_slow_peer() {
	lustre_on a "lnetctl ping $B; tc qdisc add dev eth0 root netem delay 1200ms
		echo 1 >\$SYS/reset_stats; lnetctl ping --timeout 10 $B &
		until exceeds 'nets/*/stats/accepted' 0; do :; done
		lnetctl net del --net o2ib; wait \$!
		tc qdisc change dev eth0 root netem; net_add"
}

# LNet waits for this ping, which nothing will answer.
delete_with_silent_peer() {
	lustre_on b 'lnet_down; load'
	lustre_on a "lnetctl ping $B"
	pause b
	lustre_on a "lnetctl ping --timeout 30 $B &>/dev/null &
		eventually 10 stat_exceeds msgs_alloc 0
		within 5 lnetctl net del --net o2ib; eventually 5 transport_is_empty"
	resume b
}

# LNet cannot be unconfigured while lnet_selftest is loaded, so the traffic here
# is a flood of pings from the transport alone.
unconfigure_under_pings() {
	lustre_on a 'rmmod lnet_selftest; net_add'
	spawn flood b "o2ibctl bench ping $A --concurrency 16 --duration 120 --keep-going"
	lustre_on a "eventually 20 rail_carries o2ib
		within 5 lnetctl lnet unconfigure; eventually 5 transport_is_empty
		within 10 unload_external; rdma_is_unused; fails logged 'memory leaked'"
	signal flood
	await flood || (($? == 130))
}

# A batch stops only once the requests that were lost with the net have expired.
lustre_each "lnet_up ours" "lnet_up stock 'options lnet_selftest rpc_timeout=15'"
check "the driver cannot be unloaded while it has a net" on a fails rmmod o2iblnd_lnet
check "a net is deleted under bulk traffic, and works when added again" delete_under_bulk
check "deleting a net does not wait for requests that have no buffer" delete_with_parked_requests
check "deleting a net lets a message to a slow peer end" delete_with_slow_peer
check "deleting a net does not wait for a silent peer" delete_with_silent_peer
check "unconfigure and unload under traffic leave nothing" unconfigure_under_pings
