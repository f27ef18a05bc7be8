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

TRACING=/sys/kernel/debug/tracing

# traced EVENT COMMAND...
traced() {
	echo 1 >"$TRACING/events/$1/enable"
	: >$TRACING/trace
	"${@:2}"
	echo 0 >"$TRACING/events/$1/enable"
}

# Older kernels have no such file, and are always strict.
strict_affinity() {
	local file
	for file in /sys/devices/virtual/workqueue/o2iblnd*/affinity_strict; do
		[ ! -e "$file" ] || echo "$1" >"$file"
	done
}

# polls_on CPU COMMAND...: every worker is started there. The scheduler may then move it, so
# where completions are handled is checked with that forbidden. The stand-in may be elsewhere.
polls_on() {
	traced workqueue/workqueue_queue_work "${@:2}"
	awk -v cpu="req_cpu=$1 " '/function=(o2ib_lane_work|run_poller) .*workqueue=o2iblnd/ {
		all++; here += index($0, cpu) > 0 }
		END { print here, "of", all, "started"; exit !(all > 5 && here == all) }' $TRACING/trace
	strict_affinity 1
	traced o2iblnd/o2ib_completion "${@:2}"
	strict_affinity 0
	awk -v cpu="[00$1]" '/o2ib_completion/ { all++; here += index($0, cpu) > 0 }
		END { print here, "of", all, "handled"; exit !(all > 100 && here > 0.7 * all) }' $TRACING/trace
}
