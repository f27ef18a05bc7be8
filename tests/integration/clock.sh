#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Every timeout in these tests rests on the guests' clocks, however busy the host was at boot.
# needs: guests
# shellcheck disable=SC2016 source=tests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

# keeps_time NODE
keeps_time() {
	local start=$SECONDS
	on "$1" sleep 3
	((SECONDS - start >= 3))
}

[ "$(uname -m)" = x86_64 ] || skip "the guests' counter is not this host's"
check "the guests are told the rate of their clocks" both 'grep -E "tsc_early_khz=[1-9]" /proc/cmdline'
for node in a b; do
	check "$node's clock is not fast" keeps_time $node
done
