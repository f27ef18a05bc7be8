#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Unequal queue depths settle on the lower, and credits keep flowing.
# faults: F7 F10 F28
# kernels: 6.1 6.12 debug
# providers: rxe siw
# timeout: 400
# shellcheck source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"

depth_is_8() { both "reads 'conns/*/queue_depth' 8"; }

saturate() {
	local options="--size 64K --concurrency 32 --verify"
	spawn load b o2ibctl bench get "$A" "$options" --count 64
	on a o2ibctl bench put "$B" "$options" --count 64
	await load
}

on a load peer_credits=128
on b load peer_credits=8
check "the deeper end dials" on a o2ibctl ping "$B" --timeout 20
check "both settle on 8" depth_is_8
check "small messages, one way, far more than the depth" \
	bench a put --size 64 --concurrency 64 --count 200
settled
check "the shallower end dials" on b o2ibctl ping "$A" --timeout 20
check "both settle on 8 again" depth_is_8
LIMIT=120 check "both directions, saturated at once, keep moving" saturate

traffic_start a put
stay_responsive b
check "unloading under the peer's traffic ends promptly" on b within 5 unload
check "the sender saw no wrong byte" traffic_stop a
