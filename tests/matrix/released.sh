#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A node built from the last release exchanges verified data with this one.
# needs: guests
# timeout: 900
# shellcheck disable=SC2016 source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"
# shellcheck source=scripts/lib/release.sh
. "$TOP/scripts/lib/release.sh"

has_release || skip "this checkout lacks the commit $RELEASE"
released=$(build_release "$("$TOP/scripts/kernel.sh" 6.12)/build")
on a load
on b "MODULES=$released load"
check "the two nodes run different builds" \
	[ "$(on a 'ls $SYS/closed')" != "$(on b 'ls $SYS/closed')" ]

for dialler in a b; do
	check "$dialler connects" on $dialler o2ibctl ping "$(nid_of_peer $dialler)"
	check "with every extension that the release has" both "reads 'conns/*/extensions' 'pack large invalidate'"
	for node in a b; do
		for op in put get; do
			check "$node's ${op}s are verified" \
				bench $node $op --size 1,3977,4488,4489,65537,1M --offset 1 --count 4
		done
	done
	check "and so are packed ones" bench a put --size 1000 --concurrency 32 --count 200
	settled
done

# The break comes with an ACK. Far more PUTs than credits leave some on the connection then.
fails_with_its_connection() {
	traffic_start a put --concurrency 64
	on a "o2ibctl fault add break all --count 1; eventually 20 exceeds 'nets/*/stats/failed_*' 0"
	on a "moving 90; reads 'nets/*/stats/resumes' 0"
	traffic_stop a '.failed > 0'
}

check "a broken connection fails its messages, as in the release" fails_with_its_connection
