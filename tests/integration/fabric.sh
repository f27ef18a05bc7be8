#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The nodes can do RDMA without us. If this fails, other failures mean nothing.
# kernels: 6.12
# shellcheck source=tests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

if on a grep -q "'QEMU Virtual CPU'" /proc/cpuinfo; then
	check "an emulated CPU does not offer cmpxchg16b" both fails grep -qw cx16 /proc/cpuinfo
fi

spawn server b rping -s -C 3 -V -a "$B_ADDR"
on b 'listening() { rdma resource show cm_id | grep LISTEN; }; eventually 20 listening'
check "rping moves data" on a rping -c -C 3 -V -a "$B_ADDR"
check "its server agrees" await server
