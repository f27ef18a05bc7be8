#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# More connections, over time, than there are privileged source ports.
# faults: S4
# suite: faults
# shellcheck source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"

both load conns_per_peer=16
LIMIT=200 check "over 512 connections are dialled" on a "
	until exceeds 'nets/*/stats/established' 520; do
		o2ibctl ping $B >/dev/null
		eventually 20 reads objects/conns 16
		eventually 20 reads 'conns/*/state' established
		eventually 20 at_rest
	done"
check "none lacked a port" on a reads closed/no_port 0
check "the peer found every port privileged" on b reads refused/bad_port 0
check "nothing is left" settled
