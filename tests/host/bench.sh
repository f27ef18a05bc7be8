#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A failed step costs the benchmark only its own sample. The nodes are mocks.
# shellcheck source=tests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=scripts/bench/alone.sh
. "$TOP/scripts/bench/alone.sh"

DURATION=1 PEER=$B_ADDR
calculate() { echo 2; }
record() { echo "$* $(cat)" >>"$T/samples"; }
node() {
	case $1:$2 in
	a:*) [ -n "$answer" ] && echo "$answer" ;;
	b:perftest*) sleep 1 && touch "$T/server-ended" ;;
	esac
}

# step_fails COMMAND...: not in a condition, where "set -e" would be off.
step_fails() {
	"$@" &
	fails wait $!
}

answer=
check "a client with no result fails the step" step_fails perftest_sample 64
check "it leaves no empty sample for the report to stumble on" test ! -e "$T/samples"
check "nor a server that holds the next one's port" test -e "$T/server-ended"
answer='{"rate":7}'
perftest_sample 64
check "a result is recorded" grep -Fx "arm=ib_write_bw bytes=64 $answer" "$T/samples"

nodes() { return 1; }
rm "$T/samples"
check "nodes that cannot measure their memory fail the step" step_fails grow_to 100 0 0
check "and leave no half of a sample" test ! -e "$T/samples"
