#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A net belongs to the network namespace that added it.
# faults: F32
# needs: guests
# suite: faults
# shellcheck source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"

inside='nsenter --net=/run/netns/other'

# shows NET FILE VALUE: soon.
shows() { on a "eventually 10 reads 'nets/$1:*/$2' $3"; }

undisturbed() {
	on a "reads nets/o2ib:eth0/link up; reads 'closed/*' 0; reads 'conns/*/id' $conn"
}

# Each state lasts until the module has seen it.
flap() {
	on a ip -n other link set eth0 up
	# The first namespace's device and listener have this address, but are not its own.
	shows o2ib3 link no_device
	on a ip -n other link set eth0 down
	shows o2ib3 link no_carrier
}

both load
flows
conn=$(on a 'cat $SYS/conns/*/id')
# A veth pair dies with either end's namespace, so "witness" shows when that goes.
on a "ip netns add other
	ip -n other link add eth0 type veth peer name eth9
	ip -n other address add $A_ADDR/24 dev eth0
	ip -n other link set eth9 up
	ip link add witness type veth peer name witness netns other"

check "an interface of the first namespace is not found from another" \
	json '.error | test("no such network interface")' \
	on a fails "$inside" o2ibctl net add --net o2ib1 --if eth1 --json
check "nor the other way round" json '.error | test("no such network interface")' \
	on a fails o2ibctl net add --net o2ib1 --if eth9 --json
on a "$inside o2ibctl net add --net o2ib2 --if eth9 --wait"
check "one of its own is" on a "reads 'nets/o2ib2:eth9/link' no_address"
on a ip -n other address add 203.0.113.9/24 dev eth9
check "and takes its NID from there" shows o2ib2 nid 203.0.113.9@o2ib2

on a "$inside o2ibctl net add --net o2ib3 --if eth0 --wait"
check "a net on a namesake follows the namesake" flap
check "which disturbs nothing in the first namespace" undisturbed

check "deleting the namespace does not hang" on a within 5 ip netns delete other
check "the first namespace still serves" flows
check "on the same connection" undisturbed
check "the nets keep their namespace alive" on a ip link show witness
check "unloading does not hang" on a within 5 unload
check "and lets the namespace go" on a eventually 30 test ! -e /sys/class/net/witness

on a "load networks=; ip netns add other
	ip -n other link add twin type veth peer name eth9
	ip -n other address add $A_ADDR/24 dev twin
	ip -n other link set eth9 up; ip -n other link set twin up
	$inside o2ibctl net add --net o2ib0 --if twin --wait
	o2ibctl net add --net o2ib0 --if eth0; reads 'nets/*/nid' $A"
# Left to itself, the connect would fail only after 5 s.
check "a request ends on time when another namespace has the same NID" \
	on a within 3 fails o2ibctl ping 192.0.2.77@o2ib --timeout 0.5
