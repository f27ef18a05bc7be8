#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Module parameters: carried over, adjusted or refused, and shown as in force.
# faults: F30
# shellcheck source=tests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=tests/lib/operator.sh
. "$TOP/tests/lib/operator.sh"

stock_defaults() {
	local pair
	logged >/dev/null
	insmod "$MODULES/o2iblnd.ko"
	for pair in service=987 cksum=0 timeout=50 credits=256 peer_credits=8 \
		peer_credits_hiw=4 peer_buffer_credits=0 peer_timeout=180 conns_per_peer=1 \
		keepalive=100 retry_count=5 rnr_retry_count=6 ib_mtu=0 ipif_name=ib0 \
		require_privileged_port=0 use_privileged_port=1 tos=-1; do
		holds "$P/${pair%=*}" "${pair#*=}"
	done
	same "$(logged)" ''
	unload
}

omni_path() {
	insmod "$MODULES/o2iblnd.ko" peer_credits=32 peer_credits_hiw=16 credits=1024 \
		concurrent_sends=64 ntx=2048 map_on_demand=256 fmr_pool_size=2048 \
		fmr_flush_trigger=512 fmr_cache=1 conns_per_peer=4 \
		wrq_sge=2 use_fastreg_gaps=0 nscheds=0 dev_failover=1
	logged >/tmp/logged
	same "$(grep -c . /tmp/logged)" 1
	has "$(</tmp/logged)" 'no effect here:'
	same "$(cut -d : -f 3 /tmp/logged | wc -w)" 10
	fails grep 'unknown parameter' <(dmesg)

	o2ibctl net add --net o2ib0 --if "$IF"
	same "$(o2ibctl get_param -n 'nets.*.'{peer_credits,peer_credits_hiw,conns_per_peer} | xargs)" '32 16 4'
	unload
}

adjusted() {
	local said
	insmod "$MODULES/o2iblnd.ko" peer_credits=300 credits=100 peer_credits_hiw=3 \
		conns_per_peer=0 retry_count=9 timeout=0 ipif_name="$IF" networks=O2IB3
	said=$(logged)
	for pair in peer_credits=300:100 peer_credits_hiw=3:50 conns_per_peer=0:1 \
		retry_count=9:7 timeout=0:50; do
		has "$said" "${pair%:*} is taken as ${pair#*:}"
		holds "$P/${pair%=*}" "${pair#*:}"
	done
	holds "$S/nets/o2ib3:$IF/peer_credits" 100
	unload
}

refused() {
	fails insmod "$MODULES/o2iblnd.ko" "$1"
	has "$(logged)" "$2"
	fails test -e "$S"
}

live() {
	load
	echo ' 30 ' >"$P/timeout"
	holds "$S/nets/o2ib:$IF/timeout" 30
	fails eval "echo 86401 >$P/timeout"
	has "$(logged)" 'timeout=86401 is outside 0 to 86400'

	same "$(o2ibctl set_param 'max_*conns=7' 'nets.O2IB0:*.tos=255' | sort | xargs)" \
		"max_conns=7 max_peer_conns=7 nets.o2ib:$IF.tos=255"
	exits 2 'tos=256 is outside' o2ibctl set_param keepalive=1 'nets.*.timeout=9' 'nets.*.tos=256'
	holds "$P/keepalive" 100
	holds "$S/nets/o2ib:$IF/own_timeout" 0
	exits 2 'cannot be changed' o2ibctl set_param service=1
	exits 5 'no parameter matches' o2ibctl get_param frobnicate

	echo 86400 >"$S/nets/o2ib:$IF/timeout"
	echo 127 >"$S/nets/o2ib:$IF/conns_per_peer"
	fails eval "echo 128 >$S/nets/o2ib:$IF/conns_per_peer"
	same "$(o2ibctl get_param -n 'nets.*.'{timeout,conns_per_peer,tos} | xargs)" '86400 127 255'
	unload
}

in_force() {
	load networks=
	exits 0 'peer_credits=999 is taken as 255' o2ibctl net add --net o2ib --if "$IF" --peer-credits 999
	holds "$S/nets/o2ib:$IF/peer_credits" 255
	echo o2ib0 >"$S/del_net"
	o2ibctl net add --net o2ib --if "$IF" --peer-credits 64 --conns-per-peer 2
	o2ibctl bench ping "$B" --count 20
	# shellcheck disable=SC2317
	agreed() { [ "$(cat "$S"/conns/*/{state,queue_depth} | xargs)" = 'established established 16 16' ]; }
	eventually 20 agreed
}

# gives PARAMETER NETS: as their directories are named.
gives() {
	insmod "$MODULES/o2iblnd.ko" "$1"
	same "$(cd "$S/nets" && echo *)" "$2"
	unload
}

check "the defaults are ko2iblnd's, and loading is silent" at a stock_defaults
check "the Omni-Path line carries over, with one notice" at a omni_path
check "what ko2iblnd adjusts is adjusted, said and shown" at a adjusted
check "tos=256 fails the load" at a refused tos=256 'tos=256 is outside -1 to 255'
check "ib_mtu=300 fails the load" at a refused ib_mtu=300 'ib_mtu=300 is not 0, 256,'
check "a word for a number fails the load" at a refused service=lnet \
	'service=lnet is not a number from 1 to 65535'
check "a net named twice fails the load, and leaves nothing" at a refused \
	'networks=o2ib(none),o2ib0(none)' 'none is already on o2ib'
check "networks takes LNet's other nets and CPU partitions" at a gives \
	'networks="tcp0(eth0)[0], lo, o2ib1(eth0[0,1],eth1[2-6/2])[0],"' 'o2ib1:eth0 o2ib1:eth1'
check "ip2nets applies each rule that matches, once" at a gives \
	'ip2nets="o2ib1(eth0) 10.*.*.*; tcp(eth0),o2ib2(eth0) 1.1.1.1 192.0.[0-8/2].[1,3] # note;
	o2ib2(eth0),o2ib3(eth1) 198.51.100.*; o2ib4(eth0) 192.0.[1-9/2].* 127.0.0.1"' 'o2ib2:eth0 o2ib3:eth1'
check "also where only one rule names the default interface" at a gives \
	'ipif_name=eth0 ip2nets="o2ib *.*.*.*; o2ib(eth0) 192.*.*.*"' o2ib:eth0
check "and fails the load if none does" at a refused 'ip2nets="o2ib(eth0) 10.*.*.*"' \
	'no rule for an o2ib net matches'
check "or if any is wrong" at a refused 'ip2nets="o2ib(eth0) *.*.*.*; o2ib1(eth1) 10.[9-1].*.*"' \
	'an address pattern looks like'
check "or beside networks" at a refused 'ip2nets="o2ib(eth0) *.*.*.*" networks=o2ib1' 'not both'
check "changes while running: in force, or refused whole" at a live
on b load peer_credits=16
check "a net's settings are the ones that its connections use" at a in_force
