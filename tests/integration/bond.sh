#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Traffic survives the failover of an active-backup bond.
# faults: F19
# Not on 6.12, whose rxe does not outlive a loss of carrier: see rxe_revive.
# kernels: 6.1
# needs: guests
# suite: faults
# shellcheck source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"

# Both ends of the cable lose carrier, as they would.
cable() { carrier a "$1" "$2" && carrier b "$1" "$2"; }

fail_over_to() {
	both "eventually 10 grep -qx $1 /sys/class/net/bond0/bonding/active_slave; link_is up"
	on a moving
}

both 'fabric_clear; modprobe bonding max_bonds=0
	ip -batch - <<-EOF
	link add bond0 mtu 4200 type bond mode active-backup miimon 100
	link set eth0 master bond0
	link set eth1 master bond0
	link set bond0 up
	address add ${ADDRESSES%% *}/24 dev bond0
	EOF
	'"device_add $PROVIDER bond0; IF=bond0 load timeout=5"
check "a bond carries traffic" flows
traffic_start a put
cable eth0 off
check "the load goes on over the backup" fail_over_to eth1
cable eth0 on
cable eth1 off
check "and back over the first" fail_over_to eth0
check "with no wrong byte" traffic_stop a
check "nothing is left" settled
