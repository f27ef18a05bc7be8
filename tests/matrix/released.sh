#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A node built from the last release exchanges verified data with this one.
# needs: guests
# timeout: 900
# shellcheck source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"

RELEASE=6b3e724
TREE=$TOP/build/release-$RELEASE

release_make() {
	env -u MAKEFLAGS -u MAKELEVEL make -s -C "$TREE" -j"$(nproc)" KDIR="$kdir" LUSTRE= "$@"
}

git -C "$TOP" cat-file -e $RELEASE 2>/dev/null || skip "this checkout lacks the commit $RELEASE"
kdir=$("$TOP/scripts/kernel.sh" 6.12)/build
mkdir -p "$TREE"
git -C "$TOP" archive $RELEASE | tar -x -C "$TREE"
release_make modules
on a load
on b "MODULES=$(release_make builddir) load"
check "the two nodes run different builds" \
	[ "$(on a 'ls $SYS/closed')" != "$(on b 'ls $SYS/closed')" ]

for dialler in a b; do
	check "$dialler connects" on $dialler o2ibctl ping "$(nid_of_peer $dialler)"
	check "with every extension" both "reads 'conns/*/extensions' 'pack large invalidate'"
	for node in a b; do
		for op in put get; do
			check "$node's ${op}s are verified" \
				bench $node $op --size 1,3977,4488,4489,65537,1M --offset 1 --count 4
		done
	done
	check "and so are packed ones" bench a put --size 1000 --concurrency 32 --count 200
	settled
done
