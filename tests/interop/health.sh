#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each cause of failure reaches LNet as the fault of the right end.
# faults: F21
# kernels: lustre lustre-lts
# timeout: 400
# needs: guests
# shellcheck source=tests/interop/lib/test.sh
. "$(dirname "$0")/lib/test.sh"

NOBODY=192.0.2.9@o2ib

# blamed PEER_NID: a ping fails as "remote dropped", which LNet could resend.
blamed() {
	lustre_on a "before=\$(lnet_stat remote_dropped_count)
		fails lnetctl ping --timeout 10 $1
		eventually 15 stat_exceeds remote_dropped_count \$before
		prints 0 own_failures"
}

silent_peer() {
	lustre_on b "lnet_up stock"
	lustre_on a "eventually 10 lnetctl ping $B"
	pause b
	blamed "$B"
	resume b
}

# A peer that remembered us would refuse one attempt, which takes the only place.
local_limit() {
	lustre_each "lnet_down; lnet_up ours 'options ko2iblnd max_conns=1'" 'lnet_down; lnet_up stock'
	lustre_on a "lnetctl net add --net o2ib1 --if eth1; lnetctl ping $B
		fails lnetctl ping --timeout 3 198.51.100.2@o2ib1
		stat_exceeds local_dropped_count 0; prints 0 lnet_stat remote_dropped_count"
}

# How often LNet has been told that the peer is down, since it was last asked.
notices() { lustre_on a "lctl debug_kernel | grep -c 'notifying $B: down' || true"; }

# No message is there to fail: the keepalives find the silence.
idle_peer_dies() {
	lustre_on a "lnet_down; lnet_up ours 'options ko2iblnd timeout=5 keepalive=1 conns_per_peer=2'
		eventually 10 lnetctl ping $B; eventually 10 reads objects/conns 2
		lctl set_param debug=net; lctl clear"
	pause b
	on a 'eventually 45 reads objects/peers 0'
	resume b
	(($(notices) == 1))
}

# Messages take the two connections in turn, and one of those hears nothing.
one_of_two_breaks() {
	lustre_on a "lnet_down; lnet_up ours 'options ko2iblnd timeout=5 conns_per_peer=2'
		eventually 10 lnetctl ping $B; eventually 10 reads objects/conns 2
		lctl set_param debug=net; lctl clear
		read -r _ _ _ qp _ < <(rdma resource show qp type RC)
		drop_arriving match ip dport 4791 0xffff match u32 \$qp 0xffffff at 32
		for n in 1 2; do lnetctl ping --timeout 2 $B || true; done
		eventually 30 exceeds 'nets/*/stats/failed_*' 0; eventually 10 reads objects/conns 1
		drop_nothing"
	(($(notices) == 0))
}

# The peer has room for one connection of our four.
spare_attempts_fail() {
	lustre_each "lnet_down; lnet_up ours 'options ko2iblnd conns_per_peer=4'
		lctl set_param debug=net; lctl clear" \
		"lnet_down; lnet_up ours 'options ko2iblnd max_peer_conns=1'"
	lustre_on a "lnetctl ping $B; eventually 10 exceeds closed/refused_resources 2"
	(($(notices) == 0))
}

link_state() {
	carrier a eth0 off
	lustre_on a 'eventually 5 prints down shown status'
	carrier a eth0 on
	lustre_on a "eventually 15 prints up shown status; eventually 15 lnetctl ping $B"
}

lustre_on a "lnet_up ours 'options ko2iblnd timeout=5'"
check "a peer with no listener is the peer's fault" blamed "$B"
check "an address where nobody answers is the peer's fault" blamed $NOBODY
check "so is its silence" silent_peer
check "none costs our interface its health" lustre_on a "shows 'health value=1000'"
check "LNet follows the link down and up" link_state
check "a local limit is our fault" local_limit
check "LNet is told once when a peer's last connection fails" idle_peer_dies
check "and not when one of two breaks" one_of_two_breaks
check "nor when attempts fail while one works" spare_attempts_fail
