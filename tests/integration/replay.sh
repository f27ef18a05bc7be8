#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# With replay, a load sees nothing of a connection that breaks.
# faults: F37
# kernels: 6.12 debug
# providers: rxe siw
# needs: guests
# suite: faults
# timeout: 600
# shellcheck source=tests/lib/replay.sh
. "$(dirname "$0")/../lib/replay.sh"

LIMIT=120

# outlives_breaks put|get SIZE COUNT: each end breaks the connection at every sixth arrival.
outlives_breaks() {
	local before
	before=$(on a "total 'nets/*/stats/resumes'")
	both o2ibctl fault add break all --every 6
	bench a "$1" --size "$2" --concurrency 4 --count "$3" --timeout 50
	both o2ibctl fault del all
	on a "exceeds 'nets/*/stats/resumes' $((before + 1))"
}

prepare a
prepare b
flows
check "it is agreed" both "grep replay \$SYS/conns/*/extensions"
check "small PUTs outlive breaks at either end" outlives_breaks put 100 40
check "so do large ones" outlives_breaks put 64K 20
check "and GETs" outlives_breaks get 64K 20
check "and they are counted" on a "exceeds 'nets/*/stats/replayed' 0
	o2ibctl metrics | grep -E '^o2iblnd_resumes_total.* [1-9]'"
check "nothing has failed at either end" nothing_failed
check "nothing is left" settled
