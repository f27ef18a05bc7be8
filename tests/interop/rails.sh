#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Two rails: LNet loses no small message with one of them, and returns to it.
# faults: F21 F35
# kernels: lustre
# timeout: 900
# needs: guests
# shellcheck source=tests/interop/lib/test.sh
. "$(dirname "$0")/lib/test.sh"

LIMIT=240

# Not bulk: under either driver, LNet does not resend a transfer that has begun.
pings_on_both_rails() {
	lustre_on a "lnetctl discover $B; lst_open $A $B; lst_add -1 16 ping; lst run batch
		eventually 60 rail_carries o2ib; eventually 20 rail_carries o2ib1"
}

# A batch stops only once each of its requests has been answered or has expired.
nothing_is_lost() {
	lustre_on a 'eventually 60 rail_carries o2ib1
		lst stop batch; eventually 90 lst_is_idle; lst_has_no_errors; lst_close'
}

own_cable_out() {
	carrier a eth0 off
	lustre_on a 'eventually 5 prints down shown status'
	nothing_is_lost
}

comes_back() {
	carrier a eth0 on
	# LNet agrees only when its recovery pings, which back off, have healed it.
	lustre_on a 'link_is up; eventually 120 prints up shown status'
	pings_on_both_rails
}

peers_cable_out() {
	local resent own
	own=$(lustre_on a own_failures)
	resent=$(lustre_on a lnet_stat resend_count)
	carrier b eth0 off
	lustre_on a "eventually 30 stat_exceeds resend_count $resent"
	nothing_is_lost
	lustre_on a "prints $own own_failures"
}

for peer in ours stock; do
	second="'options lnet_selftest rpc_timeout=40'; lnetctl net add --net o2ib1 --if eth1"
	lustre_each "lnet_up ours $second" "lnet_up $peer $second"
	check "with $peer: both rails carry traffic" pings_on_both_rails
	check "with $peer: nothing is lost with our first cable" own_cable_out
	check "with $peer: the second rail alone moves verified data" \
		lustre_on a "lst_verify $A $B"
	check "with $peer: the first rail is used again once it is back" comes_back
	check "with $peer: what meets the peer's dead rail is resent, at no cost to our health" \
		peers_cable_out
	lustre_both "lnet_down; fabric_clear; fabric_up $PROVIDER"
	carrier b eth0 on
done
