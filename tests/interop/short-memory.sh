#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each driver in turn serves a ko2iblnd client, first with no memory free, and then
# with 150 MiB in single pages.
# faults: F23
# kernels: lustre
# needs: guests
# timeout: 900
# shellcheck disable=SC2016 source=tests/interop/lib/test.sh
. "$(dirname "$0")/lib/test.sh"

CROWD=48
LIMIT=120
OPTIONS="'options ko2iblnd peer_credits=32 peer_credits_hiw=16' \
	'options lnet lnet_peer_discovery_disabled=1'"
declare -A moved opened rescues

client_mib() { lustre_on b 'echo $((($(lnet_stat send_length) + $(lnet_stat recv_length)) >> 20))'; }

# The client counts, since the server can hardly run a command meanwhile.
starve() {
	local before
	lustre_on b "lst_open $B $A; lst_add -1 2 brw read check=full size=1M
		lst_add -1 2 brw write check=full size=1M; lst run batch"
	spawn starving a 'insmod $MODULES/o2iblnd_pressure.ko starve_seconds=20'
	eventually 30 console_says a 'o2iblnd_pressure: no memory is free'
	before=$(client_mib)
	sleep 10
	moved[$1]=$(($(client_mib) - before))
	fails console_says a 'o2iblnd_pressure: memory is back'
	await starving
	on a rmmod o2iblnd_pressure
	lustre_on b 'lst stop batch'
}

queue_pairs_ready() { on b 'rdma resource show qp link rxe1/1 | grep -c "type RC state RTS" || true'; }

crowd_is_in() { (($(queue_pairs_ready) >= CROWD)); }

fragment() {
	on a 'echo 3 >/proc/sys/vm/drop_caches; insmod $MODULES/o2iblnd_pressure.ko leave_mb=150'
	lustre_on b "lnetctl ping --timeout 10 $A1 || true"
	eventually 30 crowd_is_in || true
	opened[$1]=$(queue_pairs_ready)
	rescues[$1]=$(on a cat /sys/module/o2iblnd_pressure/parameters/rescues)
}

measure() {
	lustre_each "lnet_up $1 $OPTIONS; lnetctl net add --net o2ib1 --if eth1" \
		"lnet_up stock $OPTIONS; lnetctl net add --net o2ib1 --if eth1 --conns-per-peer $CROWD"
	starve "$1"
	fragment "$1"
}

# What the kernels say under ko2iblnd fails nothing, and it need not unload.
start_afresh() {
	local node pids=()
	for node in a b; do
		cat "$LAB/$node/console.log" >"$T/$node.stock.log"
		: >"$LAB/$node/console.log"
		reset $node &
		pids+=($!)
	done
	wait "${pids[0]}" && wait "${pids[1]}"
}

measure stock
start_afresh
measure ours
check "with no memory free, MiB moved in 10 s, ours | stock: ${moved[ours]} | ${moved[stock]}" \
	[ "${moved[ours]}" -ge 4 ]
check "none of them wrong or lost" lustre_on b 'lst_has_no_errors; lst end_session'
check "in single pages, connections of $CROWD, ours | stock: ${opened[ours]} | ${opened[stock]}" \
	[ "${opened[ours]}" -ge $CROWD ]
check "times that memory ran out, ours | stock: ${rescues[ours]} | ${rescues[stock]}" \
	[ "${rescues[ours]}" = 0 ]
check "the connection that was open still answers" lustre_on b "lnetctl ping $A"
on a rmmod o2iblnd_pressure
