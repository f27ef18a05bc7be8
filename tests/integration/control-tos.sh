#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each net has its own type of service, as shown and as seen on the wire.
# needs: guests
# faults: F31
# shellcheck source=tests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=tests/lib/operator.sh
. "$TOP/tests/lib/operator.sh"

B2=$B_ADDR@o2ib2 A2=$A_ADDR@o2ib2

# carries TOS DIALLER NID: a new connection's packets have it both ways.
carries() {
	local node
	on a o2ibctl disconnect all
	both "eventually 10 grep -qx 0 $S/objects/conns"
	capture_start "$T/$1.pcap"
	on "$2" o2ibctl bench put "$3" --size 16k --count 2
	capture_stop 0
	for node in a b; do
		json "[.conns[].tos] == [$1]" on "$node" o2ibctl conn show --json >/dev/null
	done
	# Queue pair 1 carries the connection manager's own messages.
	same "$(tshark -r "$T/$1.pcap" -Y 'infiniband.bth.destqp > 1' -T fields \
		-e ip.src -e ip.dsfield 2>/dev/null | sort -u | xargs)" \
		"$(printf '%s 0x%02x %s 0x%02x' "$A_ADDR" "$1" "$B_ADDR" "$1")"
}

on a 'load tos=104; o2ibctl net add --net o2ib2 --if eth0 --tos 32'
on b 'load tos=72; o2ibctl net add --net o2ib2 --if eth0 --tos 160'
check "a dials the first net" carries 104 a "$B"
check "a dials the second net" carries 32 a "$B2"
check "b dials the first net" carries 72 b "$A"
check "b dials the second net" carries 160 b "$A2"
check "a reconnects" carries 104 a "$B"
