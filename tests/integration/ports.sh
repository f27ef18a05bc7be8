#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# More connections, over time, than there are privileged source ports, to a peer
# that refuses any other port.
# faults: S4
# suite: faults
# shellcheck source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"

on a load conns_per_peer=16
on b load conns_per_peer=16 require_privileged_port=1
LIMIT=200 check "over 512 connections are dialled" on a "
	until exceeds 'nets/*/stats/established' 520; do
		o2ibctl ping $B >/dev/null
		eventually 20 reads objects/conns 16
		eventually 20 reads 'conns/*/state' established
		eventually 20 at_rest
	done"
check "none lacked a port" on a reads closed/no_port 0
check "the peer found every port privileged" on b reads refused/bad_port 0
settled

on a o2ibctl set_param use_privileged_port=0 "'nets.*.conns_per_peer=1'"
check "a connect from another port is refused" ping_fails a 30 remote 'refused the connection'
check "for its port" on b 'exceeds refused/bad_port 0
	reads refused/bad_port "$(total "refused/*")"; reads objects/conns 0'
on b o2ibctl set_param require_privileged_port=0
on a o2ibctl ping "$B" --timeout 30
check "and accepted once the peer does not mind" \
	json '.conns | length == 1 and .[0].peer_port >= 1024' on b o2ibctl conn show --json
check "nothing is left" settled
