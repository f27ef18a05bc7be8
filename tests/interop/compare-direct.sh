#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Our driver beside ko2iblnd, with one cable between client and server.
# Only the newer Lustre has an in-memory server.
# kernels: lustre lustre-lts+lustre
# cpus: 1
# memory: 2048
# timeout: 4800
# needs: guests
# shellcheck source=tests/interop/lib/compare.sh
. "$(dirname "$0")/lib/compare.sh"

SERVER=$B

# netem stays in place, as Soft-RoCE takes a change of discipline for an error.
configure() {
	both tc qdisc add dev eth0 root netem
	lustre_each "fs_load $1" "fs_load $1; server_start $B"
}

# unplug NODE SECONDS
unplug() {
	carrier "$1" eth0 off
	sleep "$2"
	carrier "$1" eth0 on
}

netem() { both "tc qdisc change dev eth0 root netem $*; sleep 15; tc qdisc change dev eth0 root netem"; }

# Too small for the connection's path MTU.
lower_mtu() {
	both ip link set eth0 mtu 1500
	lasting
}

remove_address() {
	on a "ip address delete $A_ADDR/24 dev eth0; sleep 2; ip address add $A_ADDR/24 dev eth0"
}

compare \
	"1% loss=netem loss 1%" \
	"reordering=netem delay 2ms reorder 1%" \
	"client's cable out 0.5 s=unplug a 0.5" \
	"server's cable out 0.5 s=unplug b 0.5" \
	"client's cable out 2 s=unplug a 2" \
	"server's cable out 2 s=unplug b 2" \
	"client's cable out 20 s=unplug a 20" \
	"server's cable out 20 s=unplug b 20" \
	"client's address away 2 s=remove_address" \
	"MTU lowered=lower_mtu"
