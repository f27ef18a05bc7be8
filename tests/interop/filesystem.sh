#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A Lustre file system, with its client on a and its server, of the newer Lustre, on b.
# kernels: lustre lustre-lts+lustre
# memory: 2048
# timeout: 900
# needs: guests
# shellcheck source=tests/interop/lib/test.sh
. "$(dirname "$0")/lib/test.sh"

LIMIT=240
WITH_LUSTRE+=" . $TOP/tests/interop/lib/filesystem.sh;"

start() {
	lustre_each "fs_load $1" "fs_load $2; server_start $B"
	lustre_on a "client_start $B"
}

stop() {
	lustre_on a client_stop
	# ko2iblnd may never unload once its writes have been cut, whoever its peer was.
	if on a '[ -d /sys/module/ko2iblnd ]'; then reset a; fi
	lustre_each fs_unload 'server_stop; fs_unload'
}

# outlives_device NODE COUNTER
outlives_device() {
	local before
	before=$(lustre_on "$1" lnet_stat "$2")
	spawn writer a "$WITH_LUSTRE" write_long_file
	lustre_on "$1" "remove_device_midway $PROVIDER $2 $before"
	await writer
}

lustre_on b has_memory_server || skip "this Lustre has no in-memory server"
at_exit stop

for pair in "ours stock" "stock ours" "ours ours"; do
	read -r client server <<<"$pair"
	check "client $client, server $server: mounts" start "$client" "$server"
	check "client $client, server $server: buffered files read back" \
		lustre_on a round_trip_buffered
	check "client $client, server $server: direct files read back" \
		lustre_on a round_trip_direct
	[ "$client" != ours ] ||
		check "client $client, server $server: a file outlives the client's RDMA device" \
			outlives_device a send_length
	[ "$server" != ours ] ||
		check "client $client, server $server: a file outlives the server's RDMA device" \
			outlives_device b recv_length
	stop
done
