# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016
# Steps that the tests of the transport share. Sourced in place of test.sh.

# shellcheck source=tests/lib/test.sh
. "$(dirname "${BASH_SOURCE[0]}")/test.sh"

nid_of_peer() { if [ "$1" = a ]; then echo "$B"; else echo "$A"; fi; }

# bench NODE put|get|ping OPTION...: verified messages to the other node, none
# of which may fail.
bench() {
	json '.runs | length > 0 and all(.messages > 0 and .failed == 0 and .wrong == 0)' \
		on "$1" o2ibctl bench "$2" "$(nid_of_peer "$1")" --verify --json "${@:3}"
}

# flows: verified bulk data moves each way, soon and with no command.
flows() {
	on a "eventually 30 o2ibctl ping $B --timeout 3"
	bench a put --size 64K --count 4
	bench b put --size 64K --count 4
}

# stay_responsive NODE...: a load that saturates a guest would keep our commands
# waiting. It lasts until the test ends, or the guest is reset.
stay_responsive() {
	local node
	for node; do
		at_exit on "$node" "'chrt -o -p 0 \$\$'"
		on "$node" 'chrt -f -p 1 $$'
	done
}

# traffic_spawn NODE put|get [OPTION...]: verified load that outlasts faults.
traffic_spawn() {
	local options=${*:3}
	[[ $options == *--size* ]] || options+=' --size 64K'
	[[ $options == *--concurrency* ]] || options+=' --concurrency 4'
	spawn "traffic-$1" "$1" o2ibctl bench "$2" "$(nid_of_peer "$1")" --verify --json \
		--keep-going --duration 86400 "$options"
}

# traffic_start NODE put|get [OPTION...]: likewise, and wait until it moves.
traffic_start() {
	traffic_spawn "$@"
	on "$1" moving
}

# traffic_start_both put|get [OPTION...]: on each node. They share the operation
# so that each direction's bytes are one load's, and neither passes for the other.
traffic_start_both() {
	traffic_spawn a "$@"
	traffic_spawn b "$@"
	both_loads_move
}

# both_loads_move: each moves more than the 256 KiB that it may have in flight.
both_loads_move() { on a moving_both_ways 300000 30; }

# traffic_stop NODE [FILTER]: it moved data, and no wrong byte. FILTER is also
# true of its result.
traffic_stop() {
	signal "traffic-$1" INT
	await "traffic-$1" || (($? == 130))
	sed -n '/^{/,$p' "$T/traffic-$1" | grep -v '^o2ibctl:' |
		jq -e ".runs[0] | .messages > 0 and .wrong == 0 and (${2:-true})" >/dev/null
}

# no_device NODE SECONDS
# Linux 6.12 frees a device's management queue pair without waiting for a CM
# message that it is handling. So those are kept away, while the data goes on.
no_device() {
	on "$1" "drop_arriving \$CM_PACKET; sleep 0.5; device_delete $PROVIDER
		drop_nothing; sleep $2; device_add $PROVIDER"
}

# no_carrier NODE SECONDS
no_carrier() {
	carrier "$1" eth0 off
	sleep "$2"
	carrier "$1" eth0 on
}

retransmissions() {
	on "$1" cat /sys/class/infiniband/rxe0/ports/1/hw_counters/completer_retry_err
}

# revive_cm INTERFACE: Soft-RoCE fails the CM's own queue pair for good if one of its packets
# meets a dead link. No driver can connect until the device has been added again.
revive_cm() {
	both "if rdma resource show qp type GSI | grep 'state ERR'; then
		device_delete $PROVIDER; device_add $PROVIDER $1; fi"
}

# settled: once they disconnect, every message has ended and nothing is left.
settled() { both 'eventually 40 at_rest || { show_state; false; }'; }

# ping_fails NODE SECONDS BLAME CAUSE: within that time, for that cause.
ping_fails() {
	json ".blame == \"$3\" and (.error | test(\"$4\"))" \
		on "$1" "within $2 fails o2ibctl ping $(nid_of_peer "$1") --timeout 100 --json"
}

# packets FILE FILTER FIELD...: one line for each that matches.
packets() {
	local fields=("${@:3}")
	tshark -r "$1" -Y "$2" -T fields "${fields[@]/#/-e}" 2>>"$LOG"
}
