#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The load generator itself: its options, limits, errors and recovery.
# shellcheck source=tests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=tests/lib/operator.sh
. "$TOP/tests/lib/operator.sh"

sizes() {
	same "$(o2ibctl bench get "$B" --size '4k, 4K,4KiB,4096,1K..3K' --count 1 --json |
		jq -c '[.runs[].bytes]')" '[4096,4096,4096,4096,1024,2048,3072]'
}

refuses_nonsense() {
	local words
	for words in op=put "nid=$B size=1048577" "nid=$B offset=4096" "nid=$B op=fetch" \
		"nid=$B concurrency=0" "nid=$B count"; do
		fails eval "echo $words >/dev/o2iblnd_selftest"
	done
}

# grows NODE: it receives more payload.
grows() {
	on "$1" "o2ibctl stats reset; busy() { ((\$(cat $S/nets/*/stats/bytes_received) > 200000)); }
		eventually 40 busy"
}

both load
check "sizes as people type them, and a sweep" at a sizes
check "the figures agree with one another" json '.runs[0] | .messages == 50 and
	.bytes == 50 * 5000 and ([.histogram[].count] | add) == 50 and
	(.msgs_per_s * .seconds | round) == 50 and
	(.latency_us | [.min, .p50, .p90, .p99, .p999, .max] | . == sort and .[0] > 0)' \
	on a o2ibctl bench put "$B" --size 5000 --count 50 --verify --json
check "a smaller target truncates" json '.runs[0] | .bytes == 4 * 4001 and .verified' \
	on a o2ibctl bench get "$B" --size 64k --remote-size 4001 --count 4 --verify \
	--layout gaps --remote-layout contiguous --offset 4095 --json
check "a miss is the expected outcome" json '.runs[0] | .messages == 2 and .bytes == 0' \
	on a o2ibctl bench put "$B" --size 8k --miss --count 2 --timeout 1 --verify --json
check "the device refuses a bad plan" at a refuses_nonsense

on b 'echo 5 >/sys/module/o2iblnd_selftest/parameters/target_memory_mb'
check "the target's memory is bounded" at a exits 1 target_memory_mb \
	o2ibctl bench put "$B" --count 8 --verify
check "and comes back after each run" on a o2ibctl bench put "$B" --size 1M,1M,1M \
	--count 2 --verify

spawn load a o2ibctl bench put "$B" --size 64k --duration 200 --verify --keep-going \
	--timeout 3 --json
grows b
check "the target unloads promptly under traffic" on b within 20 rmmod o2iblnd_selftest
check "a peer without the module is named" at a exits 1 'is o2iblnd_selftest loaded there' \
	o2ibctl bench get "$B" --timeout 2
on b 'unload; load'
check "a run that keeps going outlives the peer's reload" grows b
check "and counts what failed" stopped load TERM '.failed > 0 and .sessions > 1 and .wrong == 0'
