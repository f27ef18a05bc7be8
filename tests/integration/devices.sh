#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# RDMA devices and interfaces come and go, and the node follows by itself.
# faults: F17 F18
# needs: guests
# suite: faults
# shellcheck source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"

remove() { on "$1" "within 5 device_delete $PROVIDER; link_is no_device; reads 'nets/*/state' down"; }
restore() { on "$1" "device_add $PROVIDER; link_is up"; }

on b load timeout=10
on a "device_delete $PROVIDER; ip link set eth0 down; ip link set eth0 name late
	ip address flush dev late; load timeout=10"
at_exit on a 'ip link set late name eth0 2>/dev/null || true'
check "an interface that is missing at load is awaited" on a link_is no_interface
check "and then its address" on a 'ip link set late name eth0; link_is no_address'
check "and its carrier" on a "ip address add $A_ADDR/24 dev eth0; link_is no_carrier"
check "and its device" on a 'ip link set eth0 up; link_is no_device'
restore a
check "then it serves" flows

check "the device is removed under an idle connection" remove a
check "a send then waits out the replay window, and blames this node" ping_fails a 13 local down
restore a
check "traffic resumes" flows

outcomes=('.sessions > 1' '.failed == 0')
for replay in 0 1; do
	both "o2ibctl set_param replay=$replay"
	settled
	for op in put get; do
		traffic_start_both $op
		check "replay=$replay: the device is removed under ${op}s within 5 s" remove a
		restore a
		check "the ${op}s of both nodes resume" both_loads_move
		check "with no wrong byte at a, and ${outcomes[replay]}" traffic_stop a "${outcomes[replay]}"
		check "nor at b" traffic_stop b
	done
done
settled

on b drop_arriving match u32 0 0
spawn dial a o2ibctl ping "$B" --timeout 100
on a "eventually 10 reads 'conns/*/state' connecting"
check "the device is removed during a connect" remove a
check "which fails" fails await dial
check "for that cause" grep "device was removed" "$T/dial"
on b drop_nothing
restore a
check "traffic resumes again" flows
check "nothing is left" settled
