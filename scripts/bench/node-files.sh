# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The benchmark's file system, on a node whose LNet is up. Sourced by node.sh.

# shellcheck source=tests/interop/lib/filesystem.sh
. "$TOP/tests/interop/lib/filesystem.sh"

JOBS=16
FILES_PER_JOB=12

# fs_serve NID, fs_mount NID: unless that has been done.
fs_serve() {
	[ ! -d /sys/module/lustre ] || return 0
	fs_modprobe
	server_start "$1"
}

fs_mount() {
	if [ ! -d /sys/module/lustre ]; then
		fs_modprobe
		client_start "$1"
		fio --name=data --directory=$FS --numjobs=$JOBS --size=2M --bs=1M --rw=write \
			--direct=1 --thread --fallocate=none
	fi
	# These wait for any reconnect that the change of driver caused.
	dd if=$FS/data.0.0 of=/dev/null bs=4k count=1 iflag=direct status=none
	rmdir "$(mktemp -d -p $FS)"
}

fs_leave() {
	[ -d /sys/module/lustre ] || return 0
	client_stop
	server_stop
	fs_rmmod
}

# io_rates SECONDS: a line for each row, with its requests a second.
io_rates() {
	local row rows=()
	for row in read-4k:randread write-4k:randwrite read-1M:read write-1M:write; do
		set -- "$1" "${row%:*}"
		rows+=("--name=$2" "--bs=${2#*-}" "--rw=${row#*:}" --stonewall)
	done
	# shellcheck disable=SC2016
	fio --output-format=json --directory=$FS '--filename_format=data.$jobnum.0' --size=2M \
		--numjobs=$JOBS --thread --direct=1 --invalidate=0 --group_reporting --time_based \
		--runtime="$1" "${rows[@]}" | jq -r '.jobs[] | "\(.jobname) \(.read.iops + .write.iops)"'
}

create_file() { echo x >"$1"; }
stat_file() { [ -s "$1" ]; }

# file_rate create|stat DIRECTORY. Not by fio, which would stat each file beforehand.
file_rate() {
	local job file pid pids=() start=${EPOCHREALTIME/./}
	for ((job = 0; job < JOBS; job++)); do
		for ((file = 0; file < FILES_PER_JOB; file++)); do
			"$1_file" "$2/$job.$file"
		done &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do
		wait "$pid"
	done
	echo "$1 $((JOBS * FILES_PER_JOB * 1000000 / (${EPOCHREALTIME/./} - start)))"
}

# fs_rates SECONDS
fs_rates() {
	local directory
	io_rates "$1"
	directory=$(mktemp -d -p $FS)
	file_rate create "$directory"
	sync -f $FS
	lctl set_param -n 'ldlm.namespaces.*.lru_size=clear'
	file_rate stat "$directory"
}
