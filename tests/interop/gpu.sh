#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Direct I/O on GPU memory goes by RDMA, and never moves a stand-in page's bytes.
# kernels: lustre lustre-lts+lustre
# memory: 2048
# timeout: 600
# needs: guests
# shellcheck source=tests/interop/lib/test.sh
. "$(dirname "$0")/lib/test.sh"

LIMIT=120
WITH_LUSTRE+=" . $TOP/tests/interop/lib/filesystem.sh;"

stop() {
	lustre_on a '[ ! -d /sys/module/o2iblnd_gpu ] || rmmod o2iblnd_gpu; client_stop'
	lustre_each fs_unload 'server_stop; fs_unload'
}

GPU=/sys/module/o2iblnd_gpu/parameters

# through_gpu BYTES: the file is read into GPU memory, and written from there. The
# same read, written to /tmp by the CPU, gives the stand-in pages' zeros.
through_gpu() {
	lustre_on a "before=\$(<$GPU/mappings)
		dd if=\$FS/file of=\$FS/copy$1 bs=$1 count=1 iflag=direct oflag=direct
		dd if=\$FS/file of=/tmp/seen bs=$1 count=1 iflag=direct
		((\$(<$GPU/mappings) >= before + 3)); eventually 5 grep -x 0 $GPU/still_mapped
		cmp -n $1 /dev/zero /tmp/seen; forget_cache; cmp -n $1 /tmp/file \$FS/copy$1"
}

# refused BYTES: Lustre takes the refusal for a network error, and tries again
# until its connection to the target is switched off.
refused() {
	lustre_on a "dmesg -C; dd if=\$FS/file of=/dev/null bs=$1 count=1 iflag=direct &
		eventually 30 logged 'set large_messages=0'; sleep 2; kill -0 \$!
		lctl set_param 'osc.*.active=0'; fails wait \$!; lctl set_param 'osc.*.active=1'
		eventually 60 lfs df \$FS; forget_cache; eventually 60 cmp /tmp/file \$FS/file"
}

lustre_on b has_memory_server || skip "this Lustre has no in-memory server"
at_exit stop

# Without discovery, 2.15 does not mark even the request as one for GPU memory.
lustre_each "fs_load ours 'options lnet lnet_peer_discovery_disabled=1'" \
	"fs_load ours; server_start $B"
lustre_on a "client_start $B
	head -c 1M /dev/urandom >/tmp/file; dd if=/tmp/file of=\$FS/file bs=1M oflag=direct
	insmod \$MODULES/o2iblnd_gpu.ko"
check "1 MiB goes through GPU memory, and not through its stand-in" through_gpu 1048576
check "a page that the server copies is refused, with the remedy" refused 4K
lustre_on a "echo 0 >/sys/module/o2iblnd/parameters/large_messages; echo all >\$SYS/disconnect
	eventually 60 lfs df \$FS"
check "which works" through_gpu 4096
