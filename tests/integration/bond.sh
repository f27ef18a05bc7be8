#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Traffic survives the failover of an active-backup bond, and the listener
# follows one that spans two RDMA devices.
# faults: F19 F37
# kernels: 6.1 6.12
# needs: guests
# suite: faults
# shellcheck source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"

make_bond() {
	both 'unload; fabric_clear; modprobe bonding max_bonds=0
		ip -batch - <<-EOF
		link add bond0 mtu 4200 type bond mode active-backup miimon 100
		link set eth0 master bond0
		link set eth1 master bond0
		link set bond0 up
		address add ${ADDRESSES%% *}/24 dev bond0
		EOF
		eventually 10 grep -qx eth0 /sys/class/net/bond0/bonding/active_slave'
}

# fail_over FROM TO: both ends of the cable lose carrier, as they would.
fail_over() {
	carrier a "$2" on && carrier b "$2" on
	both "eventually 10 grep -qx up /sys/class/net/$2/bonding_slave/mii_status"
	carrier a "$1" off && carrier b "$1" off
	both "eventually 10 grep -qx $2 /sys/class/net/bond0/bonding/active_slave; link_is up"
}

# Soft-RoCE carries no traffic in such a bond, so only the listener can be seen.
listens_on() {
	both "eventually 10 reads 'nets/*/device' $1
		rdma resource show cm_id | grep 'link $1/.*LISTEN'"
}

goes_on() {
	for _ in {1..15}; do
		! on a moving 2 || return 0
		revive_cm bond0
	done
	return 1
}

make_bond
both "device_add $PROVIDER bond0; IF=bond0 load replay_window=40"
check "a bond carries traffic" flows
traffic_start a put --timeout 50
fail_over eth0 eth1
check "the load goes on over the backup" goes_on
fail_over eth1 eth0
check "and back over the first" goes_on
for _ in 1 2 3; do
	fail_over eth0 eth1
	goes_on
	fail_over eth1 eth0
done
check "and through six failovers more" goes_on
check "with no message failed, wrong or repeated" traffic_stop a '.failed == 0 and .sessions == 1'
check "though connections were replaced" on a "exceeds 'nets/*/stats/resumes' 0"
check "nothing is left" settled

make_bond
both 'for n in 0 1; do rdma link add rxe$n type rxe netdev eth$n; done; IF=bond0 load'
check "over two devices, it listens on the active one" listens_on rxe0
fail_over eth0 eth1
check "the listener moves to the backup" listens_on rxe1
fail_over eth1 eth0
check "and back" listens_on rxe0
both rdma link delete rxe1
carrier a eth1 on
on a 'eventually 10 grep -qx up /sys/class/net/eth1/bonding_slave/mii_status'
carrier a eth0 off
check "a backup without an RDMA device is named as the cause" on a link_is no_device
