#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Our driver beside ko2iblnd, with routers c and d between client and server.
# An in-memory server cannot outlive a reboot, so it is the last router that reboots.
# kernels: lustre lustre-lts+lustre+lustre-lts
# nodes: 4
# cpus: 1
# memory: 2048
# timeout: 3600
# needs: guests
# shellcheck source=tests/interop/lib/compare.sh
. "$(dirname "$0")/lib/compare.sh"

SERVER=$B1
# A router waits for the sum of these before it forwards.
BRISK="'options lnet alive_router_check_interval=3 router_ping_timeout=5'"

start_router() {
	lustre_on "$1" "prepare_to_drop; lnet_start $running $BRISK \
		'options lnet small_router_buffers=4096 large_router_buffers=256'
		net_add; IF=eth1 net_add --net o2ib1; lnetctl set routing 1"
}

configure() {
	local c d
	start_router c &
	c=$!
	start_router d &
	d=$!
	lustre_each "fs_load $1 $BRISK 'options lnet routes=\"o2ib1 192.0.2.[3-4]@o2ib\"'" \
		"NETWORKS='o2ib1(eth0)' fs_load $1 $BRISK \
			'options lnet routes=\"o2ib 198.51.100.[3-4]@o2ib1\"'; server_start $B1"
	wait $c
	wait $d
	lustre_on a "eventually 60 lnetctl ping $B1"
}

# A write that a router takes with it costs Lustre several times as long as a
# request does. So that both drivers meet the same, neither is left to chance.
kill_idle_router() {
	lustre_on c 'eventually 20 stat_exceeds route_length $(($(lnet_stat route_length) + 2000000))'
	lustre_on a hold_load
	pause c
	lustre_on a release_load
	lasting
}

# Only bulk data fills a packet, and the first that is lost holds up the rest.
kill_router_in_write() {
	on c 'start_dropping match u16 0x1000 0xf000 at 2; eventually 20 has_dropped'
	pause c
}

reboot_router() {
	pause c
	reset d
	start_router d
}

compare "a dead router of two, idle=kill_idle_router" \
	"a dead router, in a write=kill_router_in_write" "a peer that reboots=reboot_router"
