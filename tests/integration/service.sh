#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The API's service example: many calls at once, and a client or a server that dies.
# needs: guests
# shellcheck disable=SC2016 source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"

SERVICE='insmod $MODULES/o2iblnd_service.ko'

# calls SERVER COUNT LENGTH: from a. The module goes again, whatever came of them.
calls() {
	on a "dmesg -C; $SERVICE server=$1 calls=$2 length=$3
		rmmod o2iblnd_service; dmesg | grep '$2 sums were right'"
}

# start_doomed_calls: they are under way, and far from done.
start_doomed_calls() {
	spawn calls a "dmesg -C; $SERVICE server=$B calls=110 length=1048576"
	on b moving
}

both 'load "networks=o2ib0(eth0),o2ib1(eth1)" timeout=9'
check "a client is told at once that no server runs" on a "dmesg -C; within 6 fails $SERVICE server=$B
	dmesg | grep 'o2iblnd_service: .*match'"
on b "$SERVICE"
check "more calls at once than a request buffer or the credits hold" calls "$B" 50 100000
check "a client on another net" calls "$B1" 5 1048576
check "an empty payload" calls "$B" 1 0
start_doomed_calls
pause a
check "the server gives up on a client that dies" \
	on b "told() { dmesg | grep -m 1 'a call from $A failed'; }; eventually 40 told"
resume a
fails await calls
check "and goes on serving" calls "$B1" 5 100000

# The first client's calls count against the server's limit until they have timed out.
on b "rmmod o2iblnd_service; $SERVICE"
start_doomed_calls
pause b
check "a client gives up on a server that dies" fails await calls
# It logs whichever comes first: the loss of the peer, or the failure of a request.
check "and says why" on a "dmesg | grep o2iblnd_service: | tee /dev/stderr |
	grep -E 'server is lost|connection broke|peer is silent|did not respond|in time'"
resume b
on a "eventually 30 o2ibctl ping $B"
check "more calls than the server allows are refused" \
	on a "dmesg -C; fails $SERVICE server=$B calls=400 length=1048576; dmesg | grep 'refused a call'"
check "the server unloads with calls unfinished" on b within 10 rmmod o2iblnd_service
check "nothing is left" settled
