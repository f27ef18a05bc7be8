#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Our driver beside ko2iblnd, when one of two rails dies.
# kernels: lustre lustre-lts+lustre
# cpus: 1
# memory: 2048
# timeout: 2400
# needs: guests
# shellcheck source=tests/interop/lib/compare.sh
. "$(dirname "$0")/lib/compare.sh"

SERVER=$B second_rail=yes

configure() {
	local nets='NETWORKS="o2ib0(eth0),o2ib1(eth1)"'
	lustre_each "$nets fs_load $1" "$nets fs_load $1; server_start $B"
}

kill_rail() {
	lustre_on a 'for net in o2ib o2ib1; do eventually 60 rail_exceeds $net 50; done'
	carrier b eth0 off
}

compare "a dead rail of two=kill_rail"
