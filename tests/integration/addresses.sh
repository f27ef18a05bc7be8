#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# An interface follows its address, but only when that has really moved.
# faults: F18 F19
# needs: guests
# suite: faults
# shellcheck source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"

# undisturbed COMMAND: after it, a is where it was, and connects in both roles.
undisturbed() {
	on a "dmesg -C; $1; sleep 1
		reads 'nets/*/link' up; reads 'nets/*/device' ${PROVIDER}0
		dmesg | fails grep 'o2iblnd:.* is \(up\|down\)'"
	settled
	bench a put --size 64K --count 4
	settled
	bench b put --size 64K --count 4
}

both load timeout=5
flows
check "the same address on a dummy changes nothing" undisturbed \
	"modprobe dummy numdummies=0; ip link add spare type dummy
	ip address add $A_ADDR/32 dev spare"
check "nor when that is set up" undisturbed 'ip link set spare up'
check "nor on loopback" undisturbed "ip address add $A_ADDR/32 dev lo"
check "nor on a standby port with an RDMA device" undisturbed \
	"ip address add $A_ADDR/32 dev eth1"
on a 'unload; load timeout=5'
check "a net that starts beside them takes the interface that it was given" undisturbed :
on a "ip address delete $A_ADDR/32 dev eth1; ip address delete $A_ADDR/32 dev lo"

traffic_start a put
check "a removed address is noticed, though the dummy still has it" \
	on a "ip address delete $A_ADDR/24 dev eth0; link_is no_address; reads 'nets/*/netdev' eth0"
check "the load resumes when it is back" \
	on a "ip address add $A_ADDR/24 dev eth0; link_is up; moving"
# A disconnect request sent just as the address goes would leave Soft-RoCE unable to connect.
LIMIT=150 check "and each of six times more" on a "for _ in {1..6}; do
	ip address delete $A_ADDR/24 dev eth0; link_is no_address
	ip address add $A_ADDR/24 dev eth0; link_is up; moving; done"

both 'address=${ADDRESSES%% *}/24; ip address flush dev eth1
	ip address delete $address dev eth0; ip address add $address dev eth1'
check "an address that moves takes its interface to the other device" \
	both "eventually 10 reads 'nets/*/device' ${PROVIDER}1; reads 'nets/*/netdev' eth1"
check "and the load follows" on a moving
check "with no wrong byte" traffic_stop a
check "nothing is left" settled
