# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The checks of the data path, for a test that has sourced transport.sh.

# check_data_path LARGEST_TRANSFER [LABEL]: it loads the modules.
check_data_path() {
	local sizes=0,1,3976,3977,4096,4489,65537,$1 label=${2-} op

	both load
	check "${label}a ping lists the peer's NID" json ".nids | index(\"$B\")" on a o2ibctl ping "$B" --json

	for op in put get; do
		LIMIT=200 check "$label$op: sizes $sizes at offsets 0, 1 and 4095 on either side" \
			bench a $op --size "$sizes" --offset 0,1,4095 --remote-offset 0,1,4095 \
			--count 1 --concurrency 1
		check "$label$op: buffers with gaps" \
			bench b $op --size 3977,65537 --layout gaps --remote-layout gaps --count 2
		check "$label$op: truncation" \
			bench b $op --size 2000,65537 --remote-size 1000 --layout contiguous --count 2
		check "$label$op: no match" bench b $op --size 100,64K --miss --timeout 1 --count 1
	done
	check "${label}get without the promise of a full reply" \
		bench b get --size 1,65537 --no-full-reply --count 2
	check "${label}both ends used every extension" \
		both "reads 'conns/*/extensions' 'pack large invalidate replay'"
	check "${label}nothing is left" settled

	on b 'o2ibctl set_param pack_messages=0 large_messages=0 remote_invalidate=0 replay=0'
	for op in put get; do
		check "$label$op: with no extension, as towards stock" \
			bench a $op --size 3976,3977,65537 --offset 4095 --count 2
	done
	check "${label}one end's switches decide" both "reads 'conns/*/extensions' none"
}
