#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A peer starts a new life while we hold connections to its last.
# faults: F6
# needs: guests
# timeout: 600
# suite: faults
# shellcheck source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"

# Which of these closes a silent connection depends on how the device gives up.
SILENCE='send_timeout|unreachable|broken'

# It goes without a word, as after a crash.
reload_silently() {
	old_conn=$(on a "o2ibctl stats reset >/dev/null; cat \$SYS/conns/*/id")
	on a drop_arriving match u32 0 0
	on b 'within 5 unload; load'
	on a "reads 'conns/*/state' established; drop_nothing"
}

# closed_once REASON[|REASON]: since the restart, a has closed just one connection.
closed_once() {
	on a "eventually 5 exceeds 'closed/*' 0; cd \$SYS/closed; grep -vx 0 *" | tee "$T/closed"
	[[ $(<"$T/closed") =~ ^($1):1$ ]]
}

# only_conn ROLE: a has just one, which is none of those from before the restart.
only_conn() {
	on a "eventually 5 reads objects/conns 1; reads 'conns/*/role' $1
		reads 'conns/*/state' established; exceeds 'conns/*/id' $old_conn"
}

on a load timeout=5
on b load
flows
reload_silently
check "the restarted peer dials first" on b o2ibctl ping "$A"
check "its new stamp retires the old connection" closed_once peer_restarted
check "and the new one stays" only_conn passive
check "traffic flows" flows

# The device gives up well before this deadline, and the redial meets the peer's new life.
on a "echo 60 >\$SYS/nets/*/timeout"
reload_silently
check "the survivor sends first, and learns of the restart" ping_fails a 30 remote restarted
check "having lost the old connection" closed_once "$SILENCE"
check "its next message goes through" on a o2ibctl ping "$B"

both unload
on a load timeout=5 replay=0
on b load
flows
reload_silently
check "without replay, it only meets silence" ping_fails a 30 network .
check "which ends the old connection" closed_once "$SILENCE"
check "traffic returns" flows
check "on a connection that the survivor dialled" only_conn active

both unload
on a load timeout=5
on b load
traffic_start a put
reset b
on b load
check "a peer that was reset under load is reached again" flows
LIMIT=90 check "the load itself resumes" on a moving 60
check "it saw the failure, and no wrong byte" traffic_stop a '.failed > 0 and .sessions > 1'
check "nothing is left" settled
