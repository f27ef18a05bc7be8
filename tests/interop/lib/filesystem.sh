# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Inside a guest, after node.sh: a file system on Lustre's in-memory back end.

FS=/mnt/client

has_memory_server() { [ -f "$LUSTRE/lustre/osd-wbcfs/osd_wbcfs.ko" ]; }

# fs_load ours|stock [LINE...]: on $NETWORKS, or the first rail. Mounting is what
# starts LNet, as at most sites.
fs_load() {
	use_driver "$@" "options lnet networks=${NETWORKS:-o2ib0($IF)}"
	fs_modprobe
	[ "$(loaded_driver)" = "$1" ]
}

fs_modprobe() {
	[ -e "$SITE_MODULES/lustre.ko" ] || site_add_modules "$LUSTRE"/lustre/*/*.ko
	site_modprobe lustre
}

# The mount helper looks for its plug-ins under $LUSTRE/utils.
mount_lustre() {
	local top=$LUSTRE/lustre
	LUSTRE=$top "$top/utils/mount.lustre" "$@"
}

server_start() {
	local kind
	site_modprobe -a osd_wbcfs mgs mdd mdt lod ofd osp
	for kind in MDT OST; do
		mkdir -p /mnt/$kind
		OSD_WBC_TGT_TYPE=$kind OSD_WBC_INDEX=0 OSD_WBC_PRIMARY_MDT=1 \
			OSD_WBC_FSNAME=interop OSD_WBC_MGS_NID=$1 \
			mount_lustre lustre-wbcfs /mnt/$kind
	done
	lctl set_param mdt.*.identity_upcall=NONE
}

unmount() { ! grep -q " $1 " /proc/mounts || umount "${@:2}" "$1"; }

server_stop() {
	unmount /mnt/MDT -f
	unmount /mnt/OST -f
}

fs_rmmod() {
	local names
	names=$(awk '/\([A-Z]*O[A-Z]*\)$/ && $1 !~ /^(libcfs|lnet|k?o2iblnd.*)$/ { print $1 }' \
		/proc/modules)
	# shellcheck disable=SC2086
	[ -z "$names" ] || rmmod $names
}

# LNet stops when the last of the file system's modules goes.
fs_unload() {
	fs_rmmod
	unload_external
}

client_start() {
	mkdir -p $FS
	mount_lustre "$1:/interop" $FS
}

client_stop() { unmount $FS; }

# So that the next read has to cross the network.
forget_cache() {
	sync -f $FS
	lctl set_param -n 'ldlm.namespaces.*.lru_size=clear'
	echo 1 >/proc/sys/vm/drop_caches
}

# round_trip BLOCK WRITE_FLAG READ_FLAG SIZE...
round_trip() {
	local block=$1 oflag=$2 iflag=$3 size total=0 before
	shift 3
	for size; do
		head -c "$size" /dev/urandom >"/tmp/file.$size"
		dd if="/tmp/file.$size" of="$FS/$oflag.$size" bs="$block" "$oflag" status=none
		total=$((total + size))
	done
	forget_cache
	before=$(lnet_stat recv_length)
	for size; do
		dd if="$FS/$oflag.$size" bs="$block" "$iflag" status=none | cmp - "/tmp/file.$size"
		rm "/tmp/file.$size" "$FS/$oflag.$size"
	done
	(($(lnet_stat recv_length) - before >= total))
}

round_trip_buffered() {
	round_trip 1000000 conv=fsync iflag=fullblock 1 3977 4096 65537 1048577 $((8 << 20))
}

round_trip_direct() { round_trip 4M oflag=direct iflag=direct 4096 69632 $((8 << 20)); }

LONG_FILE=$((64 << 20))

write_long_file() {
	head -c $LONG_FILE /dev/urandom >/tmp/file
	dd if=/tmp/file of=$FS/file bs=1M conv=fsync status=none
	forget_cache
	cmp /tmp/file $FS/file
	rm /tmp/file $FS/file
}

# remove_device_midway PROVIDER COUNTER BEFORE: while LNet's COUNTER shows that
# the long file is under way.
remove_device_midway() {
	eventually 60 stat_exceeds "$2" $(($3 + (4 << 20)))
	within 5 device_delete "$1"
	eventually 5 prints down shown status
	fails stat_exceeds "$2" $(($3 + LONG_FILE))
	device_add "$1"
}
