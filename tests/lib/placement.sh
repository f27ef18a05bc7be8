# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Inside a guest with two NUMA nodes of one CPU each.

# With the pages on the CPUs' own lists.
node_free_kib() {
	awk -v node="$1," '$1 == "Node" { here = $2 == node }
		here && $1 $2 == "pagesfree" { pages += $3 }
		here && $1 == "count:" { pages += $2 } END { print 4 * pages }' /proc/zoneinfo
}

# memory_comes_from NODE KIB COMMAND...: it takes at least so much there.
memory_comes_from() {
	local before taken
	before=$(node_free_kib "$1")
	"${@:3}"
	taken=$((before - $(node_free_kib "$1")))
	echo "node $1 gave $taken KiB"
	((taken >= $2))
}

# placed_on NODE VECTOR: every connection is.
placed_on() {
	prints_only "  placement: cpu=$1 node=$1 vector=$2" \
		grep placement: /sys/kernel/debug/o2iblnd/conns
}

prints_only() { [ "$("${@:2}" | sort -u | tee /dev/stderr)" = "$1" ]; }

# polls_on CPU COMMAND...: most completions are handled there. The scheduler may move a
# worker off its node for a while, so not all.
polls_on() {
	local tracing=/sys/kernel/debug/tracing
	echo 1 >$tracing/events/o2iblnd/o2ib_completion/enable
	: >$tracing/trace
	"${@:2}"
	echo 0 >$tracing/events/o2iblnd/o2ib_completion/enable
	awk -v cpu="[00$1]" '/o2ib_completion/ { all++; here += index($0, cpu) > 0 }
		END { print here, "of", all; exit !(all > 100 && here > 0.7 * all) }' $tracing/trace
}
