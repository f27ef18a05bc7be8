#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A send fails for the right cause and on time, and unloading waits for nobody.
# faults: F20 F21 F22 F28
# needs: guests
# timeout: 480
# suite: faults
# shellcheck source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"

# failed_on_time EARLIEST_MS: the last one, and none 10% after the timeout of 5 s.
# The ages in the kernel's log leave out the time to start a program.
failed_on_time() {
	local age
	for age in $(on a dmesg | sed -n 's/.* failed after \([0-9]*\) ms.*/\1/p'); do
		echo "it failed after $age ms"
		((age <= 5500))
	done
	((age >= $1))
}

silent_peer_fails() {
	on a dmesg -C
	ping_fails a 30 network silent
	failed_on_time "$1"
}

load_fails() {
	on a dmesg -C
	pause b
	on a "eventually 20 eval 'dmesg | grep \"failed after\"'"
	on a "dmesg | fails grep 'connection broke'"
	failed_on_time 1000
}

# unload_during STATE: with a message waiting on a connection in that state.
unload_during() {
	spawn send a o2ibctl ping "$B" --timeout 100
	on a "eventually 10 reads 'conns/*/state' $1; sleep 0.5
		within 5 o2ibctl net del --net o2ib0"
	fails await send
	grep 'shutting down' "$T/send"
	on a 'within 5 unload; load timeout=5'
}

on a load timeout=60
check "no listener fails fast, and is the peer's fault" ping_fails a 10 remote 'nothing listens'
check "and is not dialled again without a pause" on a "
	fails o2ibctl bench ping $B --keep-going --duration 4
	exceeds 'nets/*/stats/dials' 2; fails exceeds 'nets/*/stats/dials' 10"
on b 'load "networks=o2ib1(eth0)"'
check "a refusal is the peer's too" ping_fails a 10 remote 'does not have that NID'
on b 'unload; load'
check "a net that is not here is this node's" \
	json '.blame == "local"' on a fails o2ibctl ping "$B_ADDR@o2ib9" --json

on a 'unload; load timeout=5'
on a "ip neighbour replace $B_ADDR dev eth0 lladdr $(on b cat /sys/class/net/eth0/address)"
on b drop_arriving match u32 0 0
check "a connect to a silent peer fails at our deadline" silent_peer_fails 4900
check "stopping the net cancels a connect" unload_during connecting
on b drop_nothing
flows

pause b
# The device may run out of retransmissions before our deadline.
check "a send to a paused peer fails by our deadline" silent_peer_fails 1000
resume b
flows
pause b
check "unloading does not wait for a paused peer" unload_during established
resume b

# Stopping the peer under load catches transfers at every one of their steps.
for op in put get; do
	flows
	traffic_start a $op --concurrency 16 --timeout 5
	check "${op}s to a paused peer fail by our deadline" load_fails
	resume b
	on a moving
	check "with no wrong byte" traffic_stop a
done
settled

traffic_start b get --concurrency 16
pause b
check "unloading does not wait for a peer that paused in mid-transfer" on a within 5 unload
resume b
on a load timeout=5
LIMIT=90 check "that peer's load then resumes" on b moving 60
check "with no wrong byte" traffic_stop b
check "nothing is left" settled
