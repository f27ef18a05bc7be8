#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Our driver beside ko2iblnd, with routers c and d between client and server.
# An in-memory server cannot outlive a reboot, so it is the last router that reboots.
# kernels: lustre lustre-lts+lustre+lustre-lts
# nodes: 4
# cpus: 1
# memory: 2048
# timeout: 2400
# needs: guests
# shellcheck source=tests/interop/lib/compare.sh
. "$(dirname "$0")/lib/compare.sh"

SERVER=$B1
# A router waits for the sum of these before it forwards.
BRISK="'options lnet alive_router_check_interval=3 router_ping_timeout=5'"

start_router() {
	lustre_on "$1" "lnet_start $running $BRISK \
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

kill_router() {
	lustre_on c 'eventually 20 stat_exceeds route_length $(($(lnet_stat route_length) + 2000000))'
	pause c
}

reboot_router() {
	pause c
	reset d
	start_router d
}

compare "a dead router of two=kill_router" "a peer that reboots=reboot_router"
