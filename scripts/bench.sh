#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# 1 MiB PUT and GET beside ib_write_bw, in turns. Reads $ROUNDS and $KERNEL.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=scripts/lib/measure.sh
. "$(dirname "$0")/lib/measure.sh"

bandwidth() {
	node_run a 120 "o2ibctl bench $1 $PEER@o2ib --size 1M --concurrency 8 --count 128 --json" |
		jq -e '.runs[0].mib_per_s'
}

median() {
	printf '%s\n' "$@" | sort -g |
		awk '{ v[NR] = $1 } END { print (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2 }'
}

# row TITLE RAW PUT GET
row() {
	awk -v title="$1" -v raw="$2" -v put="$3" -v get="$4" 'BEGIN {
		printf "%-7s %12.1f %9.1f %9.1f %8.2f %8.2f\n",
			title, raw, put, get, put / raw, get / raw }'
}

start_pair "${KERNEL:-6.12}"
on_each 60 load
bandwidth put >/dev/null # to warm up

echo "MiB/s, 128 transfers of 1 MiB, 8 in flight"
printf '%-7s %12s %9s %9s %8s %8s\n' round ib_write_bw PUT GET PUT/raw GET/raw
raw=() put=() get=()
for ((round = 1; round <= ${ROUNDS:-5}; round++)); do
	raw[round]=$(raw_bandwidth)
	put[round]=$(bandwidth put)
	get[round]=$(bandwidth get)
	row "$round" "${raw[round]}" "${put[round]}" "${get[round]}"
done
row median "$(median "${raw[@]}")" "$(median "${put[@]}")" "$(median "${get[@]}")"
check_consoles
