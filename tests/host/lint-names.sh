#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A vendor's RDMA stack and Lustre each define hundreds of HAVE_ symbols, and
# backport the kernel's names. We define and read none of either kind.
# reads: 6.12
# shellcheck source=tests/lib/lint.sh
. "$(dirname "$0")/../lib/lint.sh"

configured_with_prefix() {
	local arguments=(KDIR="${kernel_dir[6.12]}/build" LUSTRE=) dir
	dir=$(top_make -s "${arguments[@]}" builddir)
	top_make "${arguments[@]}" "${dir#"$TOP/"}/config.mk"
	grep '^#define O2IB_HAVE_' "$dir/config.h"
	fails grep -P '^#\s*define (?!O2IB_)' "$dir/config.h"
}

IN_SOURCES=(-r '--include=*.[ch]' examples include o2iblnd tests/{adapter,gpu,kunit,pressure})

check "configure defines only O2IB_ symbols" configured_with_prefix
check "no source names a HAVE_ symbol without the prefix" fails grep -n '\bHAVE_' "${IN_SOURCES[@]}"
check "the compatibility headers define only our own names" \
	fails grep -iP '^#\s*define (?!o2ib_)' o2iblnd/compat.h o2iblnd/lnet/lnet_compat.h
check "pr_fmt, which a vendor has defined, is undefined first" \
	fails grep -lzP '(?<!#undef pr_fmt\n)#define pr_fmt' "${IN_SOURCES[@]}"
