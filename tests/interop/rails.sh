#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Two rails: traffic outlives the loss of one, and returns to it.
# kernels: lustre
# timeout: 700
# needs: guests
# shellcheck source=tests/interop/lib/test.sh
. "$(dirname "$0")/lib/test.sh"

LIMIT=240
cable() { carrier a eth0 "$1" && carrier b eth0 "$1"; }

# The messages on the rail when it is cut may fail, but none may be corrupt.
cut_under_traffic() {
	cable off
	lustre_on a "eventually 10 prints down shown status
		eventually 30 rail_carries o2ib1; lst_close"
	lustre_both "fails logged 'Bad data'"
	# lnet_selftest counts those failures for as long as it is loaded.
	lustre_both '[ "$(loaded_driver)" = stock ] || eventually 60 prints 0 lnet_stat msgs_alloc
		rmmod lnet_selftest; site_modprobe lnet_selftest'
}

comes_back() {
	cable on
	both rxe_revive 0
	on a "eventually 10 reads nets/o2ib:eth0/state up"
	# LNet agrees only when its recovery pings, which back off, have healed it.
	lustre_on a "eventually 120 prints up shown status; lst_background $A $B
		eventually 60 rail_carries o2ib; lst_has_no_errors; lst_close"
}

for peer in ours stock; do
	second="'options lnet_selftest rpc_timeout=10'; lnetctl net add --net o2ib1 --if eth1"
	lustre_each "lnet_up ours $second" "lnet_up $peer $second"
	check "with $peer: both rails carry traffic" lustre_on a "lnetctl discover $B
		lst_background $A $B
		eventually 20 rail_carries o2ib; eventually 20 rail_carries o2ib1"
	check "with $peer: traffic goes on when the first rail is cut" cut_under_traffic
	check "with $peer: the second rail alone moves verified data" \
		lustre_on a "lst_verify $A $B"
	check "with $peer: the first rail is used again once it is back" comes_back
	lustre_both lnet_down
done
