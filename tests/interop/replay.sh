#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# With replay at both ends, a file system sees nothing of connections that break.
# faults: F37
# kernels: lustre
# memory: 2048
# timeout: 600
# needs: guests
# shellcheck source=tests/interop/lib/test.sh
. "$(dirname "$0")/lib/test.sh"

LIMIT=240
WITH_LUSTRE+=" . $TOP/tests/interop/lib/filesystem.sh;"

start() {
	lustre_each "fs_load ours" "fs_load $1; server_start $B"
	lustre_on a "client_start $B"
}

stop() {
	lustre_on a client_stop
	lustre_each fs_unload 'server_stop; fs_unload'
}

verifies_while_cut() {
	spawn cutter a 'while sleep 2; do
		o2ibctl fault del all; o2ibctl fault add break all --count 1; done'
	lustre_on a 'fio --name=verify --directory=$FS --numjobs=4 --size=4M --bsrange=4k-1M \
		--rw=randwrite --direct=1 --thread --fallocate=none --verify=crc32c --verify_fatal=1 \
		--verify_state_save=0 --verify_backlog=16 --time_based --runtime=40'
	signal cutter
	on a "o2ibctl fault del all; exceeds 'nets/*/stats/resumes' 8"
}

# Lustre resends an RPC only after a timeout or a reconnect, and it logs both.
resent_nothing() {
	both "reads 'nets/*/stats/failed_*' 0
		fails grep -E 'Request sent has|was lost|Connection restored|econnecting' < <(dmesg)"
}

on a 'command -v fio' || skip "fio is not installed"
lustre_on b has_memory_server || skip "this Lustre has no in-memory server"
at_exit stop

start ours
both dmesg -C
check "fio verifies its data with the connection cut every 2 s" verifies_while_cut
check "and Lustre has resent no RPC" resent_nothing
stop

start stock
check "with a ko2iblnd server, files read back" lustre_on a round_trip_direct
check "and nothing is agreed" on a "reads 'conns/*/extensions' none"
