#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A peer starts a new life while we hold connections to its last.
# faults: F6
# needs: guests
# timeout: 600
# suite: faults
# shellcheck source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"

# It goes without a word, as after a crash.
reload_silently() {
	on a drop_arriving match u32 0 0
	on b 'within 5 unload; load'
	on a "reads 'conns/*/state' established; drop_nothing"
}

on a load timeout=5
on b load
flows
reload_silently
check "the restarted peer dials first" on b o2ibctl ping "$A"
check "its new stamp retires the old connection" \
	on a "eventually 5 exceeds 'closed/*' 0; eventually 5 reads objects/conns 1"
check "traffic flows" flows

reload_silently
check "the survivor sends first, and traffic returns" flows

traffic_start a put
reset b
on b load
check "a peer that was reset under load is reached again" flows
check "no wrong byte was seen" traffic_stop a
check "nothing is left" settled
