#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The same source builds without a warning for each kernel, architecture and
# compiler.
# faults: F27
# kernels: none
# timeout: 3600
# shellcheck source=tests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=tests/lib/system.sh
. "$TOP/tests/lib/system.sh"

# builds KDIR MARK: MARK names the machine or the compiler in the module.
builds() {
	local arguments=(KDIR="$1" LUSTRE= TESTS=1 VARIANT=matrix MODULE_CFLAGS='-Werror -g0') dir
	dir=$(top_make -s "${arguments[@]}" builddir)
	# The warnings of objtool and modpost would not come a second time.
	[ -e "$dir/silent" ] || rm -rf "$dir"
	rm -f "$dir/silent"
	top_make "${arguments[@]}" modules 2>&1 | tee "$T/build"
	is_silent "$T/build"
	touch "$dir/silent"
	readelf -h -p .comment "$dir/o2iblnd.ko" | grep "$2"
}

# check_build DESCRIPTION KERNEL MARK: skipped if apt has no such kernel.
check_build() {
	local status=0
	find_kernel "$2" || status=$?
	case $status in
	0) check "$1" builds "${kernel_dir[$2]}/build" "$3" ;;
	77) echo "skip $1: the kernel is not available" >>"$RESULTS" ;;
	*) return "$status" ;;
	esac
}

for tree in ${TREES-}; do
	check "$(sed 's/.*"\(.*\)"/\1/' "$tree/include/generated/utsrelease.h"), in ${tree##*/}" \
		builds "$tree" ELF
done
for kernel in 5.10 6.1 6.12 newest; do
	check_build "Debian's $kernel" $kernel X86-64
done
check_build arm64 arm64 AArch64

# A kernel's configuration holds flags for the compiler that built it, so clang
# gets a copy of the build directory with those changed.
prepare_for_clang() {
	local real dir=$TOP/build/clang
	real=$(realpath "${kernel_dir[6.12]}/build")
	rm -rf "$dir"
	mkdir -p "$dir"
	cp -rs "$real" "$dir/build"
	echo 'CC = clang' | cat "$real/.kernelvariables" - >"$dir/variables"
	mv "$dir/variables" "$dir/build/.kernelvariables"
	sed -i -E 's/CC_IS_GCC/CC_IS_CLANG/; s/(-Wimplicit-fallthrough)=5/\1/
		/CONFIG_(GCC_|CC_NO_|CC_HAS_NAMED_AS|USE_X86_SEG|MITIGATION_(SLS|RETHUNK|CALL_DEPTH|UNRET|SRSO|ITS))/d
		/CONFIG_(FTRACE_MCOUNT_USE_CC|CALL_THUNKS|INIT_STACK_ALL_ZERO|ZERO_CALL_USED|DEBUG_INFO_BTF)/d' \
		"$dir"/build/include/{config/auto.conf,generated/autoconf.h}
	kernel_dir[clang]=$dir
}

prepare_for_clang
check_build clang clang 'clang version'
