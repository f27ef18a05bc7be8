#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Many connections on shared receive queues: all bursting, all blocked, and closing.
# faults: F36
# kernels: 6.1 6.12 debug
# needs: guests
# timeout: 600
# suite: faults
# shellcheck disable=SC2016 source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"

LIMIT=200
CONNS=32 DEPTH=32
PROMISED=$((CONNS * (2 * DEPTH + 4)))

# The debug kernel is so slow that it needs what the manual advises for overloaded
# Soft-RoCE. "late-acks" shows what a node meets without that.
[ "$(<"$LAB/kernels")" != debug ] || patience=ack_timeout=20

on b 'load shared_receive=1 networks="o2ib0(eth0),o2ib1(eth0)"' peer_credits=$DEPTH pack_messages=0 \
	"${patience-}"
on a 'load networks=o2ib1\(eth0\)' "${patience-}
	echo 'o2ib0(eth0) peer_credits=$DEPTH conns_per_peer=$CONNS' >\$SYS/add_net
	o2ibctl ping $B_ADDR@o2ib1; o2ibctl ping $B
	eventually 150 reads nets/o2ib:eth0/stats/established $CONNS"
check "the log says that Soft-RoCE shares keys too" on b "dmesg | grep \"use each other's rkeys\""
check "far fewer buffers exist than were promised" \
	on b "exceeds objects/shared_buffers 0; fails exceeds objects/shared_buffers $((PROMISED / 3))"

for op in put get; do
	check "every connection bursts at once: $op" \
		bench a $op --size 4488 --concurrency 256 --count 512
done
check "and with bulk data" bench a put --size 16K --concurrency 64 --count 64

on b "o2ibctl fault add delay $A --delay 1s"
received=$(on b total nets/o2ib:eth0/stats/wire_received)
spawn blocked a o2ibctl bench put "$B" --verify --size 100 --concurrency 256 --count 256
on b "eventually 60 exceeds nets/o2ib:eth0/stats/wire_received $((received + 250))"
check "while their deliveries block, another peer is served" \
	on a o2ibctl bench get "$B_ADDR@o2ib1" --verify --size 64K --count 4
on b o2ibctl fault del all
check "and theirs arrive whole" await blocked
check "no connection broke" both "reads 'closed/*' 0"

stay_responsive a b
traffic_start a put --size 4488 --concurrency 64 --timeout 2
check "traffic outlives connections that close in mid-message" \
	on b "for _ in 1 2 3; do echo $A >\$SYS/disconnect; moving 60; done"
check "with no wrong byte" traffic_stop a
check "and no buffer is left" settled
