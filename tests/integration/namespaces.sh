#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A net belongs to the network namespace that added it.
# faults: F32
# needs: guests
# suite: faults
# shellcheck source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"

both load
flows
on a "ip netns add other
	ip -n other link add eth0 type veth peer name eth9
	ip -n other address add $A_ADDR/24 dev eth0
	ip -n other link set eth9 up
	for state in up down up; do ip -n other link set eth0 \$state; done"
check "a namesake that flaps elsewhere disturbs nothing" \
	on a "reads 'nets/*/link' up; reads 'closed/*' 0"

inside='nsenter --net=/run/netns/other'
check "an interface of the first namespace is not found from another" \
	json '.error | test("no such|no network interface")' \
	on a fails "$inside" o2ibctl net add --net o2ib1 --if eth1 --json
on a "$inside o2ibctl net add --net o2ib2 --if eth9 --wait"
check "one of its own is" on a "reads 'nets/o2ib2:eth9/link' no_address"
check "deleting the namespace does not hang" on a within 5 ip netns delete other
check "the first namespace still serves" flows
check "nor does unloading" on a within 5 unload
