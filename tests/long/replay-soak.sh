#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Random faults that all fit the replay window, under verified traffic, for $DURATION
# seconds. $SEED fixes their order.
# faults: F37
# kernels: debug
# needs: guests
# timeout: 5400
# shellcheck source=tests/lib/replay.sh
. "$(dirname "$0")/../lib/replay.sh"

LIMIT=200
RANDOM=${SEED:-1}
faults=(loss no_carrier no_device breaks) nodes=(a b) ops=(put get) sizes=(65537 100 262144 4096)

RUN=120

breaks() { on "$1" "o2ibctl fault add break all --every 10; sleep $2; o2ibctl fault del all"; }

# They stop in time for the run to end on a connection.
some_faults() {
	local end=$((SECONDS + RUN - 20)) fault node seconds
	while ((SECONDS < end)); do
		fault=${faults[RANDOM % 4]} node=${nodes[RANDOM % 2]} seconds=$((RANDOM % 4 + 1))
		echo "$fault $node $seconds" | tee -a "$T/schedule"
		"$fault" "$node" "$seconds"
		revive_cm eth0
		sleep 3
	done
}

soak() {
	local end=$((SECONDS + ${DURATION:-3600})) round
	for ((round = 0; SECONDS < end; round++)); do
		unseen "${ops[(round + round / 4) % 2]}" "${sizes[round % 4]}" $RUN some_faults
	done
}

prepare a replay_window=30
prepare b replay_window=30
check "seed ${SEED:-1}: no message fails, is wrong or comes twice" soak
check "nor has any other, in $(wc -l <"$T/schedule") faults" nothing_failed
check "every message has ended and every object is freed" settled
