#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Two rails: traffic outlives the loss of one, LNet resends what it can, and the
# rail is used again. An answer must take the rail of its request, so under either
# driver some are lost. compare-rails shows what that costs a file system.
# faults: F21 F35
# kernels: lustre
# timeout: 900
# needs: guests
# shellcheck source=tests/interop/lib/test.sh
. "$(dirname "$0")/lib/test.sh"

LIMIT=240

load_both_rails() {
	lustre_on a "lnetctl discover $B; lst_background $A $B 16
		eventually 60 rail_carries o2ib; eventually 20 rail_carries o2ib1"
}

# The load's RPCs may all be at b just then, and LNet sends nothing more on a rail
# that it knows is down, be it from its own carrier or from b's word on the other
# rail. So the rail goes silent first, as a dead cable is, until it has a message.
# If b held every credit at that moment, none can be posted, and we try again.
silence_first_rail() {
	for _ in 1 2 3 4 5; do
		on b start_dropping match u32 0 0
		lustre_on a "for n in 1 2 3 4; do lnetctl ping $B &>/dev/null & done
			eventually 10 eval 'is_sending $A $B || stat_exceeds resend_count $1'" && return
		on b stop_dropping
		lustre_on a eventually 60 rail_carries o2ib
	done
	return 1
}

# cable_out NODE: a's traffic goes on, and what was on the wire is resent.
cable_out() {
	local resent
	resent=$(lustre_on a lnet_stat resend_count)
	silence_first_rail "$resent"
	carrier "$1" eth0 off
	on b stop_dropping
	lustre_on a "eventually 30 stat_exceeds resend_count $resent
		eventually 60 rail_carries o2ib1; prints 0 lnet_stat network_timeout_count"
	lustre_both "dmesg | fails grep 'Bad data'"
}

own_cable_out() {
	cable_out a
	lustre_on a 'prints down shown status; lst_close'
}

# lnet_selftest counts failed RPCs for as long as it is loaded, and failed tests
# for each session.
verified_on_second_rail() {
	lustre_on a "lst_prepare $A $B; lst_run_to_end
		lst_errors | fails grep -E '[1-9][0-9]* (brw|ping) errors'; lst_close"
}

comes_back() {
	carrier a eth0 on
	# LNet agrees only when its recovery pings, which back off, have healed it.
	lustre_on a 'link_is up; eventually 120 prints up shown status'
	load_both_rails
	lustre_on a 'eventually 120 prints 1000 lowest_health peer
		eventually 60 prints 1000 lowest_health net; eventually 60 rail_carries o2ib'
}

peers_cable_out() {
	local own
	own=$(lustre_on a own_failures)
	cable_out b
	lustre_on a "prints $own own_failures"
}

# lnet_selftest cannot be unloaded once a session has ended with an answer under way.
reset_both() {
	local pid
	carrier a eth0 on
	carrier b eth0 on
	reset a &
	pid=$!
	reset b
	wait $pid
}

# start_with ours|stock: the peer's driver.
start_with() {
	local second="'options lnet_selftest rpc_timeout=10'; lnetctl net add --net o2ib1 --if eth1"
	on b prepare_to_drop
	lustre_each "lnet_up ours $second" "lnet_up $1 $second"
}

# Over Soft-RoCE, ko2iblnd can go on losing connections on a rail where an outage
# has cut its sends, whoever its peer is. So the rail that must come back is idle.
start_again_and_cut_an_idle_rail() {
	reset_both
	start_with stock
	lustre_on a "lnetctl discover $B"
	carrier a eth0 off
	lustre_on a "eventually 10 prints down shown status; lnetctl ping $B1"
}

at_exit reset_both
for peer in ours stock; do
	[ $peer = ours ] || reset_both
	start_with $peer
	check "with $peer: both rails carry traffic" load_both_rails
	check "with $peer: traffic goes on, and is resent, when our first cable is out" own_cable_out
	check "with $peer: the second rail alone moves verified data" verified_on_second_rail
	[ $peer = ours ] || start_again_and_cut_an_idle_rail
	check "with $peer: the first rail is used again once it is back" comes_back
	check "with $peer: likewise when the peer's is out, at no cost to our health" peers_cable_out
	check "with $peer: the nets are then deleted, and leave nothing" lustre_on a '
		lnetctl net del --net o2ib; lnetctl net del --net o2ib1; eventually 5 transport_is_empty'
done
