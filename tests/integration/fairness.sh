#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Work spreads over connections, and a busy peer starves no other.
# faults: F25
# needs: guests
# suite: faults
# shellcheck source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"

both 'load "networks=o2ib0(eth0),o2ib1(eth1)" conns_per_peer=4'
traffic_start a put --concurrency 32 --size 8K
check "pings on one rail are answered during a flood on the other" \
	json '.received == 5' on a o2ibctl ping "$B1" --count 5 --interval 0.1 --json
check "with no wrong byte" traffic_stop a
check "each of four connections carried data" \
	json '[.conns[] | select(.stats.bytes_sent > 8192)] | length == 4' \
	on a o2ibctl conn show "$B" --json
