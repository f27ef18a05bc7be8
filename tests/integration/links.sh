#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A loss of carrier shows at once, and closes nothing by itself.
# faults: F18 F33
# kernels: 6.1 6.12
# needs: guests
# suite: faults
# shellcheck source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"

unplug() { carrier a eth0 off && on a link_is no_carrier; }
plug_in() { carrier a eth0 on && on a link_is up; }

# A ping made without carrier waits, and is answered once that is back.
ping_across_flap() {
	local before
	unplug
	before=$(on a total "'nets/*/stats/accepted'")
	spawn ping a o2ibctl ping "$B" --timeout 30
	on a "eventually 10 exceeds 'nets/*/stats/accepted' $before"
	plug_in
	await ping
}

idle_flap() {
	local listener='rdma resource show cm_id | grep LISTEN' before
	before=$(on a "$listener; ls \$SYS/conns")
	unplug
	plug_in
	[ "$(on a "$listener; ls \$SYS/conns")" = "$before" ]
	flows
	both "reads 'closed/*' 0"
}

# Long enough for the device to give up on what it has in flight.
outage() {
	unplug
	on a "eventually 30 fails reads 'conns/*/state' established"
	plug_in
	on a 'eventually 10 exceeds closed/link_down 0; moving'
}

carrier a eth0 off
both load timeout=15
check "with no carrier at load it reads down" on a link_is no_carrier
check "a ping then blames this node" json '.blame == "local" and (.error | test("down"))' \
	on a fails o2ibctl ping "$B" --timeout 2 --json
check "a connect waits for the carrier" ping_across_flap
check "a flap keeps the listener and the connection" idle_flap
check "a send made meanwhile is delivered" ping_across_flap
check "on the same connection" both "reads 'closed/*' 0"

traffic_start a put
for state in off on off on off on; do
	carrier a eth0 $state
	sleep 0.5
done
check "the load resumes after it flaps" on a 'link_is up; moving'
check "and after a long outage, which is blamed on the link" outage
check "with no wrong byte" traffic_stop a
check "nothing is left" settled

flows
unplug
check "unloading does not wait for the carrier" on a within 5 unload
