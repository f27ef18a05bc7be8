#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Reading and writing sysfs while connections, nets and the module go away.
# kernels: debug
# timeout: 400
# shellcheck source=tests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=tests/lib/operator.sh
. "$TOP/tests/lib/operator.sh"

# Until /tmp/stop exists. Files vanish, so only o2ibctl's answers are judged.
reader() {
	local rounds=0 status
	while [ ! -e /tmp/stop ]; do
		grep -rs '' "$S"/{nets,conns} /sys/kernel/debug/o2iblnd/conns >/dev/null || :
		status=0
		o2ibctl conn show >/tmp/conns 2>/dev/null || status=$?
		((status == 0 || status == 3))
		fails grep ' - ' /tmp/conns
		rounds=$((rounds + 1))
	done
	echo "$rounds rounds"
	((rounds > 1))
}

# Writes fail while the module is away, but some must get through.
writer() {
	local rounds=0 written
	while [ ! -e /tmp/stop ]; do
		if {
			written=0
			echo 1 >"$S/reset_stats" && ((++written))
			echo 8 >"$S/nets/o2ib:$IF/tos" && ((++written))
			echo "o2ib1($IF)" >"$S/add_net" && ((++written))
			echo o2ib1 >"$S/del_net" && ((++written == 4))
		} 2>/dev/null; then
			rounds=$((rounds + 1))
		else
			sleep 0.2
		fi
	done
	echo "$rounds rounds"
	((rounds > 0))
}

# A file that is open when its object goes reads as an error, not as old memory.
stale() {
	local conn
	o2ibctl ping "$B"
	conn=("$S"/conns/*)
	exec 3<"${conn[0]}/state" 4<"${conn[0]}/stats/posts" 5<"$S/version" \
		6<"$S/nets/o2ib:$IF/peers/$B/connections"
	echo all >"$S/disconnect"
	eventually 20 grep -qx 0 "$S/objects/conns"
	eventually 20 grep -qx 0 "$S/objects/peers"
	exits 1 'No such device' cat <&3
	exits 1 'No such device' cat <&6
	unload
	exits 1 'No such device' cat <&4
	exits 1 'No such device' cat <&5
}

reconnect() {
	for _ in {1..6}; do
		eventually 30 o2ibctl ping "$B"
		echo all >"$S/disconnect"
	done
}

reload() {
	for _ in 1 2; do
		eventually 30 unload
		load
		eventually 30 o2ibctl ping "$B"
	done
	o2ibctl fault add delay all --delay 1h
	exits 1 'in time' o2ibctl ping "$B" --timeout 1
	# An open debugfs file pins the module for a moment.
	within 60 eventually 30 unload
}

both load
check "open files outlive their objects and the module" at a stale
on a 'rm -f /tmp/stop; load'
at_exit on a touch /tmp/stop
spawn reader a "$(declare -p S; declare -f reader); reader"
spawn writer a "$(declare -p S; declare -f writer); writer"
LIMIT=150 check "connections come and go under readers" at a reconnect
LIMIT=200 check "the module comes and goes, even during a delay rule" at a reload
on a touch /tmp/stop
check "o2ibctl never showed half a connection" await reader
check "the writer's changes were taken meanwhile" await writer
