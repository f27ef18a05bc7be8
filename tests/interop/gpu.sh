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

# refused BYTES: Lustre takes the refusal for a network error, and tries again
# until its connection to the target is switched off.
refused() {
	lustre_on a "dmesg -C; dd if=\$FS/file of=/dev/null bs=$1 count=1 iflag=direct &
		eventually 30 logged 'GPU memory are not supported'; sleep 2; kill -0 \$!
		lctl set_param 'osc.*.active=0'; fails wait \$!; lctl set_param 'osc.*.active=1'
		eventually 60 lfs df \$FS; forget_cache; eventually 60 cmp /tmp/file \$FS/file"
}

lustre_on b has_memory_server || skip "this Lustre has no in-memory server"
at_exit stop

# Without discovery, 2.15 does not mark even the request as one for GPU memory.
lustre_each "fs_load ours 'options lnet lnet_peer_discovery_disabled=1'" \
	"fs_load stock; server_start $B"
lustre_on a "client_start $B
	head -c 1M /dev/urandom >/tmp/file; dd if=/tmp/file of=\$FS/file bs=1M oflag=direct
	insmod \$MODULES/o2iblnd_gpu.ko"
check "a read of 1 MiB into GPU memory is refused, and one into other memory is not" refused 1M
check "likewise for one page" refused 4K
