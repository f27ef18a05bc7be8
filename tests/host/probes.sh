#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Configure tells an old kernel from a broken one.
# faults: S3 F27
# reads: 6.12
# timeout: 600
# shellcheck source=tests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

real=$(realpath "${kernel_dir[6.12]}/build")
real_header=$(echo "${real%-*}"-common/include/rdma/rdma_cm.h)
work=$(mktemp -d)
at_exit rm -r "$work"
top_make -s configure

# configure_with HEADER_EDIT SYMVERS_EDIT: against a copy of the kernel's build
# directory, changed by two sed scripts. Generated headers are searched first.
configure_with() {
	local kdir=$work/kernel
	rm -rf "${work:?}"/*
	cp -rs "$real" "$kdir"
	mkdir "$kdir/arch/x86/include/generated/rdma"
	sed "$1" "$real_header" >"$kdir/arch/x86/include/generated/rdma/rdma_cm.h"
	rm "$kdir/Module.symvers"
	sed "$2" "$real/Module.symvers" >"$kdir/Module.symvers"
	(cd "$work" && "$TOP/configure" --with-kernel="$kdir" 2>&1) | tee "$T/output"
}

says_no() {
	configure_with "$@"
	grep -q O2IB_HAVE_RDMA_REJECT_REASON "$work/config.h"
	fails grep HAVE_RDMA_CONNECT_LOCKED "$work/config.h"
}

stops() {
	fails configure_with "$@"
	grep -q 'cannot tell' "$T/output"
	[ ! -e "$work/config.h" ]
}

check "no, for headers without rdma_connect_locked" \
	says_no 's/rdma_connect_locked/rdma_something_else/' ''
check "no, where it is declared but not exported" says_no '' '/rdma_connect_locked/d'
check "broken headers stop configure" stops 's/^int rdma_connect_locked/innt rdma_connect_locked/' ''
