#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A message waits for a replay only if LNet has no other way for it.
# faults: F37
# kernels: lustre
# timeout: 400
# needs: guests
# shellcheck disable=SC2016 source=tests/interop/lib/test.sh
. "$(dirname "$0")/lib/test.sh"

# Neither the window nor a deadline ends a message during this test.
PATIENT="'options o2iblnd replay_window=300' 'options ko2iblnd timeout=100'"

# start COMMAND: new nets on both nodes, and then this on each.
start() {
	lustre_both "lnet_down; lnet_up ours $PATIENT; $1"
	lustre_on a "eventually 30 lnetctl discover $B; eventually 30 lnetctl ping $B
		grep replay \$SYS/conns/*/extensions"
}

# The first rail goes silent under some pings, until its connection breaks.
break_under_pings() {
	on b start_dropping match u32 0 0
	spawn pings a "$WITH_LUSTRE pids=()
		for n in 1 2 3 4; do lnetctl ping --timeout 60 $B & pids+=(\$!); done
		for pid in \${pids[*]}; do wait \$pid; done"
	on a "eventually 40 exceeds closed/send_timeout 0; sleep 2"
}

waits() {
	break_under_pings
	on a "reads 'nets/*/stats/failed_*' 0"
	on b stop_dropping
	await pings
	on a "reads 'nets/*/stats/failed_*' 0; exceeds 'nets/*/stats/replayed' 0"
}

fails_at_once() {
	break_under_pings
	on a "exceeds 'nets/*/stats/failed_network' 0; reads 'nets/*/stats/windows_expired' 0"
	on b stop_dropping
	await pings || true
}

expires_as_remote_dropped() {
	on a o2ibctl set_param replay_window=2
	break_under_pings
	lustre_on a "eventually 10 exceeds 'nets/*/stats/windows_expired' 0
		stat_exceeds remote_dropped_count 0; prints 0 own_failures"
	on b stop_dropping
	await pings || true
}

on b prepare_to_drop
start :
check "with one rail, messages wait and succeed" waits
start :
check "until the window ends, which LNet takes as the peer's fault" expires_as_remote_dropped
start 'lnetctl net add --net o2ib1 --if eth1'
check "with a second rail they fail at once" fails_at_once
start "[ \$NODE = b ] || lnetctl route add --net tcp --gateway $B"
check "and so they do towards a router" fails_at_once
