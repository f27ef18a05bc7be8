#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each of Debian's kernels moves verified data, to and from another of them.
# faults: F27
# kernels: 5.10+6.1 6.12+newest
# shellcheck source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"

both 'uname -r; load'
for node in a b; do
	for op in put get; do
		check "$op from $node" bench $node $op --size 1,4096,1M --offset 1 --count 2
	done
done
check "nothing is left" settled
