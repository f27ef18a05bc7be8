#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The ways in which a host names an interface and holds an address, at boot and
# later. Each works, or is refused for its true cause.
# faults: F18
# needs: guests
# suite: faults
# shellcheck source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"

# afresh COMMAND: node a as after a boot with no address on eth0, then COMMAND.
afresh() {
	on a "unload; fabric_clear; ip link set eth0 mtu 4200 up; device_add $PROVIDER; $1"
	on b 'eventually 10 at_rest'
}

serves() {
	on a "link_is up; reads 'nets/*/nid' $A"
	flows
}

# is_down LINK WORDS: sysfs, the log and doctor agree.
is_down() {
	on a "link_is $1; dmesg | grep 'is down' | tail -n 1 | grep '$2'"
	json ".cause == \"$1\" and (.error | test(\"$2\"))" on a fails o2ibctl doctor --json
}

ADD="ip address add $A_ADDR/24 dev eth0"

renamed() {
	afresh "$ADD; load; ip link set eth0 name data"
	serves
	json '.nets[0] | .interface == "eth0" and .netdev == "data"' on a o2ibctl net show --json
	on a "o2ibctl net show | xargs | grep 'NETDEV o2ib eth0 .* data$'"
	on a 'ip address flush dev data'
	is_down no_address 'lacks its IPv4 address'
	on a ip link set data name eth0
}

alternative_name() {
	afresh "$ADD; ip link property add dev eth0 altname storage; IF=storage load"
	serves
}

label() {
	afresh 'ip address add 192.0.2.77/24 dev eth0; IF=eth0:1 load'
	is_down no_address 'lacks its IPv4 address'
	on a "$ADD label eth0:1"
	serves
}

# link_local ADDRESS...
link_local() {
	afresh "ip address add $* dev eth0; load"
	is_down link_local 'only a link-local address'
	on a "$ADD"
	serves
	on a 'unload; load'
	serves
}

only_link_local() {
	afresh 'ip address add 169.254.7.7/16 dev eth0; load networks='
	on a "o2ibctl net add --net o2ib --if eth0; reads 'nets/*/nid' 169.254.7.7@o2ib"
}

passing_address() {
	afresh "device_delete $PROVIDER; ip address add 192.0.2.77/24 dev eth0; load
		link_is no_device; ip address flush dev eth0; $ADD; device_add $PROVIDER"
	serves
}

point_to_point() {
	afresh 'ip address add 192.0.2.77 peer 192.0.2.78 dev eth0; load'
	is_down point_to_point 'RoCE cannot use a point-to-point'
	on a "$ADD"
	serves
}

in_vrf() {
	afresh "$ADD; load; link_is up; modprobe vrf
		ip link add blue up type vrf table 10; ip link set eth0 master blue"
	is_down in_vrf 'is in a VRF'
	on a 'ip link set eth0 nomaster; link_is up'
}

namesake_in_vrf() {
	afresh "$ADD; ip link add blue up type vrf table 10; ip link set eth1 master blue up
		ip address add $A_ADDR/24 dev eth1; rdma link add ${PROVIDER}1 type $PROVIDER netdev eth1
		load"
	serves
}

at_exit on a "'ip link property del dev eth0 altname storage 2>/dev/null || true'"
on b load timeout=5
check "a renamed interface serves, and is shown by its new name" renamed
check "an alternative name serves" alternative_name
check "a label waits for its own address" label
check "a waiting net passes over a link-local address" link_local 169.254.7.7/16 scope link
check "even one of global scope" link_local 169.254.7.7/16
check "a net that cannot wait takes one as a last resort" only_link_local
check "an address that goes before the net is first up is not kept" passing_address
check "a point-to-point address is named, and passed over" point_to_point
check "a VRF is named as the cause" in_vrf
check "the same address in a VRF is no obstacle" namesake_in_vrf
