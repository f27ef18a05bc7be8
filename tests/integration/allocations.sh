#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Allocations fail during start-up, connects and transfers.
# faults: F21 F23
# kernels: debug
# needs: guests
# timeout: 400
# suite: faults
# shellcheck source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"

both load timeout=5
on a "eventually 30 o2ibctl ping $B; fail_allocations 0"

# fail-nth counts only in the writing task, which is where a net is set up.
check "each allocation of adding a net fails in turn, and the last try works" on a '
	failures=0
	exec 4>$SYS/add_net 5>/proc/$BASHPID/fail-nth
	for ((n = 1; n < 400; n += n < 16 ? 1 : 8)); do
		echo $n >&5
		echo "o2ib5(eth1)" >&4 2>/dev/null && added=1 || added=
		read -r left </proc/$BASHPID/fail-nth || true
		echo 0 >&5
		[ -n "$added" ] && echo o2ib5 >$SYS/del_net || failures=$((failures + 1))
		((left == 0)) || break
	done
	echo "$failures failures in $n"
	((failures > 0)) && [ -n "$added" ]'

traffic_start a put
on a 'fail_allocations 10
	for n in {1..8}; do force_disconnect; sleep 1; done
	fail_allocations 0'
check "some failed, and this node was blamed" on a "exceeds closed/no_memory 0"
check "the load recovers" on a moving
check "with no wrong byte" traffic_stop a
check "nothing is left" settled
