#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The kernel sources draw no warning from sparse or from W=1.
# reads: debug
# timeout: 600
# shellcheck source=tests/lib/lint.sh
. "$(dirname "$0")/../lib/lint.sh"

# Sparse also has things to say about the kernel's own headers.
build_is_silent() {
	top_make KDIR="${kernel_dir[debug]}/build" LUSTRE= VARIANT=lint GCOV= TESTS=1 \
		W=1 C=2 MODULE_CFLAGS=-Werror modules 2>&1 | tee "$T/build"
	grep -q '^ *CHECK ' "$T/build"
	fails grep -E "^$TOP/.*(warning|error):|^WARNING" "$T/build"
}

check "sparse and W=1 are silent" build_is_silent
