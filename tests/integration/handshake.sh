#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Connects that cross, and CM messages that are lost or handled late.
# faults: S4 F3 F4
# needs: guests
# suite: faults
# shellcheck source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"

CM_REJ=0x12 CM_RTU=0x14

dial_together() {
	both 'tc qdisc add dev eth0 root netem delay 500ms'
	spawn dial b o2ibctl ping "$A" --timeout 30
	on a o2ibctl ping "$B" --timeout 30
	await dial
	both "tc qdisc delete dev eth0 root; exceeds 'nets/*/stats/dials' 0"
}

# hang_up_without_rtu: b closes a connection that only data has established.
hang_up_without_rtu() {
	on b "echo $A >\$SYS/disconnect"
	on a eventually 10 reads objects/conns 0
}

# storm REPLAY: the CM handles one event at a time. With slow accepts, as when a whole cluster
# connects, the first connections carry data for seconds while their RTUs wait in its queue.
storm() {
	on a "unload; load conns_per_peer=16 replay=$1"
	on b 'adapter_set command_us 200000'
	traffic_start a put --size 100
}

# calm: once the teardowns have met the backlog, it clears.
calm() {
	on b 'sleep 3; adapter_set command_us 0'
	traffic_stop a
	settled
}

both load
check "both ends dial at once, and both are answered" dial_together
check "neither refused the other" both "reads 'nets/*/stats/refused' 0"
check "traffic flows" flows
settled

on b drop_cm $CM_RTU
check "the first data completes a handshake whose RTU is lost" \
	on a within 4 o2ibctl bench put "$B" --size 100 --count 16 --verify
check "and the peer hears when it closes" hang_up_without_rtu
on a "unload; load replay=0; o2ibctl ping $B; drop_cm $CM_REJ"
check "a peer without replay hears it by a disconnect, not a reject" hang_up_without_rtu
on a 'fails has_dropped; drop_nothing'
on b 'has_dropped; drop_nothing'
settled

# b has no o2ib7, so it refuses.
on a "o2ibctl net add --net o2ib7 --if eth0; drop_cm $CM_REJ"
spawn refused a "fails o2ibctl ping $B_ADDR@o2ib7 --timeout 60"
on a 'eventually 10 has_dropped; drop_nothing'
await refused
check "a request whose reject was lost is refused again for the same reason" \
	grep 'does not have that NID' "$T/refused"
check "and leaves no state" on b "exceeds refused/bad_destination 1; reads 'objects/*' 0"
check "nothing is left" settled

on b 'unload; adapter; load'
storm 0
on b "echo $A >\$SYS/disconnect"
check "a connection that closes while the CM is behind leaves nothing" calm
storm 1
on a "echo $B >\$SYS/disconnect"
check "nor does one that both ends close, with replay" calm
