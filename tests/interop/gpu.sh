#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Direct I/O on GPU memory is refused, and never moves a stand-in page's bytes.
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

# refused DD_OPERAND...
refused() {
	lustre_on a "dmesg -C; fails dd $* count=1 status=none; logged 'GPU memory are not supported'"
}

lustre_on b has_memory_server || skip "this Lustre has no in-memory server"
at_exit stop

# Without discovery, 2.15 does not mark even the request as one for GPU memory.
lustre_each "fs_load ours 'options lnet lnet_peer_discovery_disabled=1'" \
	"fs_load stock; server_start $B"
lustre_on a "client_start $B; lctl set_param 'osc.*.resend_count=1'
	head -c 1M /dev/urandom >/tmp/file; dd if=/tmp/file of=\$FS/file bs=1M oflag=direct
	insmod \$MODULES/o2iblnd_gpu.ko"
check "a read of 1 MiB into GPU memory fails" refused 'if=$FS/file of=/dev/null bs=1M iflag=direct'
check "and one of a page" refused 'if=$FS/file of=/dev/null bs=4K iflag=direct'
check "other memory is read meanwhile" lustre_on a 'forget_cache; cmp /tmp/file $FS/file'
