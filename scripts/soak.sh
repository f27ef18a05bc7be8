#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The soak test at full length. Reads $SEED and $DURATION (seconds).
set -eu
export SEED=${SEED:-$((RANDOM * 32768 + RANDOM))} DURATION=${DURATION:-1800}
export TEST_TIMEOUT=$((DURATION + 1800)) GUEST_LIFETIME=$((DURATION + 3600))

echo "# to replay: make soak SEED=$SEED DURATION=$DURATION"
echo "# to follow: tail -f build/logs/soak-debug-rxe/log"
exec "$(dirname "$0")/../tests/run" soak
