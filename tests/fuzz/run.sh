#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# run.sh check|SECONDS DIRECTORY FUZZER...: run built fuzzers, and print TAP.
# A check is the same each time. A timed run builds on the ones before it.
set -u
here=$(dirname "$0") mode=$1 out=$2 status=0 number=0
shift 2

# seeds.txt has a fuzzer's name and an input, in printf's escapes, on each line.
plant_seeds() {
	local name text n=0
	mkdir -p "$2"
	while read -r name text; do
		[ "$name" != "$1" ] || printf %b "$text" >"$2/seed$n"
		n=$((n + 1))
	done <"$here/seeds.txt"
}

echo "1..$#"
for fuzzer; do
	if [ "$mode" = check ]; then
		corpus=$out/check/$fuzzer limits=(-seed=1 -runs=40000 -reload=0)
		rm -rf "$corpus"
	else
		corpus=$out/corpus/$fuzzer limits=(-max_total_time="$mode" -len_control=20)
	fi
	plant_seeds "$fuzzer" "$corpus"
	log=$out/$fuzzer.log
	if "$out/$fuzzer" "${limits[@]}" -max_len=4700 -timeout=10 -close_fd_mask=3 \
		-artifact_prefix="$out/$fuzzer-" "$corpus" >"$log" 2>&1; then
		echo "ok $((++number)) - fuzz $fuzzer"
		sed -n 's/^#\([0-9]*\)\sDONE *cov: \([0-9]*\).*/# \1 inputs, \2 edges/p' "$log"
	else
		echo "not ok $((++number)) - fuzz $fuzzer"
		tail -n 40 "$log" | sed 's/^/# /'
		status=1
	fi
done
exit $status
