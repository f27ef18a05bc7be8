#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Loading, tunables and listings, as an administrator meets them.
# kernels: lustre lustre-lts
# timeout: 400
# needs: guests
# shellcheck source=tests/interop/lib/test.sh
. "$(dirname "$0")/lib/test.sh"

ours_show() { json ".nets[0] | $1" on a o2ibctl net show --json; }

site_options_apply() {
	lustre_on a "use_driver ours 'options lnet networks=o2ib0(eth0),o2ib1(eth1)' \
			'options ko2iblnd peer_credits=16 credits=512 peer_timeout=77' \
			'options ko2iblnd conns_per_peer=2 peer_buffer_credits=9 timeout=33 ntx=2048'
		site_modprobe lnet; lnetctl lnet configure --all
		prints ours loaded_driver
		same \"\$(lctl list_nids | xargs)\" '$A $A1'
		shows peer_credits=16 credits=512 peer_timeout=77 peer_buffer_credits=9 \
			peercredits_hiw=8 conns_per_peer=2"
	ours_show '.peer_credits == 16 and .conns_per_peer == 2 and .timeout == 33'
	lustre_on a "lnetctl net del --net o2ib; net_add
		shows peer_credits=16 credits=512 peer_buffer_credits=9 conns_per_peer=2"
}

marked_as_lnets() {
	ours_show '.owner == "lnet"'
	on a "fails o2ibctl net del --net o2ib; [ -d /sys/kernel/o2iblnd/nets/o2ib:eth0 ]"
}

# The peer runs ko2iblnd. LNet's own pings must not notice ours.
pings_beside_lnet() {
	lustre_on b lnet_up stock
	json ".nids | index(\"$B\")" on a o2ibctl ping "$B" --json
	lustre_on a "insmod \$MODULES/o2iblnd_selftest.ko
		o2ibctl bench ping $B --count 50 --verify; lnetctl ping $B; o2ibctl doctor $B
		fails o2ibctl doctor 192.0.2.77@o2ib --timeout 1
		fails o2ibctl bench put $B 2>&1 | grep 'LNet owns that net'
		rmmod o2iblnd_selftest"
	lustre_on b lnet_down
}

adjusted_values_shown() {
	lustre_on a "lnet_down; lnet_start ours; net_add --peer-credits 1000 --credits 2000
		shows peer_credits=255 peercredits_hiw=127
		lnetctl net del --net o2ib; net_add --peer-credits 64 --credits 32
		shows peer_credits=32 credits=32"
	ours_show '.peer_credits == 32'
}

changes_are_followed() {
	lustre_on a "lnetctl net set --all --conns-per-peer 3
		lnetctl set transaction_timeout 31; sleep 2; shows conns_per_peer=3"
	ours_show ".conns_per_peer == 3 and
		.timeout == $(lustre_on a 'lnetctl global show | field lnd_timeout')"
}

# carried_over FROM TO
carried_over() {
	lustre_on a "lnet_down; lnet_start $1
		net_add --peer-credits 32 --credits 128 --conns-per-peer 2 --peer-timeout 99
		lnetctl export --backup | sed '/^global:/,\$d' >/tmp/lnet.conf; lnet_down
		lnet_start $2; lnetctl import /tmp/lnet.conf; prints $2 loaded_driver
		shows peer_credits=32 credits=128 conns_per_peer=2 peer_timeout=99 peercredits_hiw=16"
}

listings() {
	lustre_each "lnet_down; lnet_up ours 'options ko2iblnd conns_per_peer=2'" "lnet_up stock"
	lustre_on a "lctl --net o2ib peer_list | grep 'no peers'; lnetctl ping $B
		eventually 5 prints '$B mtu 4096 $B mtu 4096' lctl_list conn_list
		prints '$B [2]' lctl_list peer_list
		lctl --net o2ib disconnect $B
		eventually 5 prints '<no connections>' lctl_list conn_list
		lnetctl ping $B"
	# A connection to oneself is listed at both of its ends.
	lustre_on a "connect_to_self $A; eventually 10 prints '$A [4] $B [2]' lctl_list peer_list
		prints '$(printf '%s mtu 4096\n' "$A"{,,,} "$B"{,} | xargs)' lctl_list conn_list"
}

two_interfaces() {
	lustre_on a "lnetctl net add --net o2ib --if eth1
		same \"\$(lctl list_nids | xargs)\" '$A ${A1%1}'
		lnetctl net del --net o2ib --if eth1; prints $A lctl list_nids"
}

nid_beside_loopback() {
	lustre_on a "lnetctl net del --net o2ib; ip address add $A_ADDR/32 dev lo; nid_add $A
		prints eth0 shown 0; lnetctl ping $B; lnetctl ping $A
		ip address delete $A_ADDR/32 dev lo"
}

taken_nid() {
	lustre_on a "fails nid_add $A; prints $A lctl list_nids; lnetctl ping $B
		lnetctl net del --net o2ib; o2ibctl net add --net o2ib --if eth0
		fails net_add; logged 'o2iblnd_lnet: cannot start o2ib: '
		o2ibctl net del --net o2ib; net_add; lnetctl ping $B"
}

check "the site's options lines load our driver and take effect" site_options_apply
check "o2ibctl shows the interfaces as LNet's, and leaves them alone" marked_as_lnets
check "ping and doctor work on them" pings_beside_lnet
check "the values shown are the adjusted ones" adjusted_values_shown
check "changes to a running interface take effect" changes_are_followed
check "stock's exported configuration imports" carried_over stock ours
check "our exported configuration imports under stock" carried_over ours stock
check "lctl lists and closes peers and connections" listings
check "a net takes a second interface and gives it up" two_interfaces
check "a NID that loopback also has goes on the adapter" nid_beside_loopback
check "a NID that LNet or o2ibctl already has is refused" taken_nid
check "an interface with no RDMA device is refused by name" lustre_on a "
	ip link add plain type dummy; ip address add 203.0.113.9/24 dev plain; ip link set plain up
	fails lnetctl net add --net o2ib2 --if plain; logged 'o2iblnd_lnet: cannot start o2ib2: .*plain'
	prints 1 cat /sys/module/o2iblnd_lnet/refcnt"
check "ko2iblnd cannot be loaded over ours" lustre_on a "
	fails insmod \$SITE_MODULES/ko2iblnd.ko; logged 'unload o2iblnd_lnet first'
	lnetctl ping $B"
check "doctor says that a node runs ko2iblnd" on b "
	[ ! -d /sys/module/o2iblnd ] || rmmod o2iblnd
	{ o2ibctl doctor 2>&1 || true; } | grep 'LNet is using ko2iblnd'"
check "ours refuses to load over ko2iblnd" lustre_on b "
	fails site_modprobe o2iblnd_lnet; logged 'unload ko2iblnd first'; lnetctl ping $A"
