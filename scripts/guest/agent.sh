#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Runs the host's commands in a guest. The second serial port carries only
# "run ID" and "kill ID" one way and "ID STATUS" the other; a command and its
# output are files in /lab.

export PATH=/run/bin:/usr/sbin:/usr/bin:/sbin:/bin:/usr/local/sbin HOME=/tmp LC_ALL=C
# shellcheck source=tests/lib/node.sh
. "$TOP/tests/lib/node.sh"
# shellcheck source=scripts/guest/fabric.sh
. "$TOP/scripts/guest/fabric.sh"

prepare() {
	echo /run/bin/modprobe >/proc/sys/kernel/modprobe
	echo "$NODE" >/proc/sys/kernel/hostname
	ulimit -l unlimited -n 16384
	[ -d /sys/module/rdma_rxe ] || modprobe -qa crc32_generic rdma_rxe rdma_ucm
	echo 7 >/proc/sys/kernel/printk
}

# Each command leads a process group, so that it can be ended as a whole.
run() {
	local command
	IFS= read -r -d '' command <"/lab/$1.cmd"
	set -m
	(
		set +m -e -o pipefail
		eval "$command"
	) </dev/null >>"/lab/$1.out" 2>>"/lab/$1.err" 3>&- &
	set +m
	echo $! >"/run/jobs/$1"
	wait $! 2>/dev/null
	echo "$1 $?" >&3
	: >"/run/jobs/$1"
}

end_jobs() {
	local job group
	for job in "$@"; do
		[ ! -s "$job" ] || { read -r group <"$job" && kill -KILL -- "-$group"; }
	done 2>/dev/null
}

prepare
cd /tmp || exit
exec 3<>/dev/ttyS1
stty -echo -opost <&3
echo "boot 0" >&3
while read -r verb id <&3; do
	case $verb in
	run) run "$id" & disown ;;
	kill) end_jobs "/run/jobs/$id" ;;
	killall) end_jobs /run/jobs/* ;;
	dump) echo w >/proc/sysrq-trigger ;;
	esac
done
