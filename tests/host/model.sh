#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Spin searches every state of the model of credits and replay. MODEL_DEPTH,
# MODEL_BREAKS and MODEL_PAIRS make it larger: see docs/testing.md.
# timeout: 1800
# shellcheck source=tests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

# search FIRST SECOND SECONDS_SENDER [SYMBOL]
search() (
	cd "$T"
	spin -DFIRST="$1" -DSECOND="$2" -DSECONDS_SENDER="$3" ${4:+-D"$4"} \
		-DDEPTH="${MODEL_DEPTH:-1}" -DBREAKS="${MODEL_BREAKS:-1}" \
		-a "$TOP/tests/model/replay.pml"
	gcc -w -DSAFETY -DCOLLAPSE -DNOREDUCE -DVECTORSZ=2048 -o pan pan.c
	./pan -n -w22 >verdict
	grep -E 'pan:|errors|states, stored' verdict
)

holds() {
	search "$@"
	grep -q 'errors: 0$' "$T/verdict"
	fails grep -iE 'not completed|too small' "$T/verdict"
}

# catches ASSERTION ARGUMENT...
catches() {
	search "${@:2}"
	grep -q "assertion violated.*$1" "$T/verdict"
}

for kind in IMMEDIATE PUT_REQ GET_REQ; do
	check "one $kind arrives once, wherever the break" holds $kind nothing 0
done
check "so do a PUT and a GET that compete for credits" holds PUT_REQ GET_REQ 0
MODEL_BREAKS=2 check "and two IMMEDIATEs, if the replay breaks too" holds IMMEDIATE IMMEDIATE 0
for pair in ${MODEL_PAIRS-}; do
	IFS=, read -ra arguments <<<"$pair"
	check "so does each of $pair" holds "${arguments[@]}"
done
check "without the fence it finds a duplicate" catches deliveries IMMEDIATE nothing 0 FAULT_NO_FENCE
check "without copies it finds a lost message" catches step IMMEDIATE nothing 0 FAULT_NO_COPY
check "with an old key it finds a write under a dead one" \
	catches live_key GET_REQ nothing 0 FAULT_OLD_KEY
