#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A refused depth and a stalled peer can be told from the log and counters alone.
# faults: F29
# shellcheck source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"

stall_is_logged() {
	local line="$A to $B: waiting_for_answer failed after [34][0-9]{3} ms: the peer did not answer in time"
	on a "logged() { dmesg | grep -E '$line'; }; eventually 30 logged"
}

on a load peer_credits=32 timeout=3
on b load
on a o2ibctl ping "$B"
check "the dialler counts the refused depth" on a eventually 10 reads closed/refused_depth 1
check "and so does the refuser" on b reads refused/too_deep 1

traffic_start a put --timeout 30
on b o2ibctl fault add delay all --delay 1h
check "a stalled peer is logged with both ends, the step, the age and the cause" stall_is_logged
check "and counted" on a eventually 10 exceeds closed/answer_timeout 0
on b o2ibctl fault del all
check "no byte was wrong" traffic_stop a
