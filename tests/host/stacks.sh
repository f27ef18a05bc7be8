#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Configure picks the RDMA stack that the kernel loads. The vendor's is played
# by two modules that do nothing, and the headers of an older interface.
# faults: F26 F27
# reads: 6.12
# timeout: 900
# shellcheck source=tests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=tests/lib/system.sh
. "$TOP/tests/lib/system.sh"

kernel=${kernel_dir[6.12]}
real=$(realpath "$kernel/build")
make_system "$(realpath "$(mktemp -d)")" "$kernel"
at_exit rm -r "$system"
vendor=$system/usr/src/ofa_kernel/default
top_make -s configure

# exports FILE CODE SYMBOL...
exports() {
	local symbol
	{
		echo '#include <linux/module.h>'
		echo 'MODULE_LICENSE("GPL"); MODULE_DESCRIPTION("test"); int ib_vendor(void);'
		for symbol in "${@:3}"; do
			echo "int $symbol(void); int $symbol(void) { return $2; } EXPORT_SYMBOL($symbol);"
		done
	} >"$vendor/$1"
}

make_vendor() {
	mkdir -p "$vendor"/include/{rdma,linux}
	cp "${real%-*}"-common/include/rdma/{ib_verbs,ib_cm,rdma_cm}.h "$vendor/include/rdma"
	sed -i -z -E 's/(private_data_len), u8 reason\)/\1 BACKPORTED)/' "$vendor/include/rdma/rdma_cm.h"
	echo '#define BACKPORTED' >"$vendor/include/linux/compat-2.6.h"
	exports ib_core.c 0 ib_vendor
	exports rdma_cm.c 'ib_vendor()' rdma_connect rdma_reject
	echo 'obj-m := ib_core.o rdma_cm.o' >"$vendor/Kbuild"
	env -u MAKEFLAGS make -C "$real" M="$vendor" CONFIG_DEBUG_INFO_BTF_MODULES= modules
}

# The directory that is named for the kernel is left over from another build.
make_stale() {
	local stale=${vendor%/*}/x86_64/$release
	mkdir -p "$stale"
	ln -s "$vendor/include" "$stale"
	sed 's/^0x..../0x1234/' "$vendor/Module.symvers" >"$stale/Module.symvers"
}

# picks CHOICE STACK: and leaves any warning in $T/said.
picks() { [ "$("$TOP/autoconf/stack.sh" "$kdir" "$1" 2>"$T/said")" = "$2" ]; }
picks_quietly() { picks "$@" && [ ! -s "$T/said" ]; }
obeys_and_warns() { picks "$1" "$1" && grep 'will not load' "$T/said"; }

configure() { (cd "$system" && "$TOP/configure" --with-kernel="$kdir" "$@" 2>&1); }

# refuses CHOICE MESSAGE
refuses() { fails configure --with-o2ib="$1" | grep "$2"; }

make_vendor
make_stale
check "a vendor's headers alone do not displace the kernel's stack" picks_quietly auto kernel
check "--with-o2ib=DIR is obeyed, with a warning" obeys_and_warns "$vendor"
rm "${kdir%/*}/modules.dep.bin"
check "configure stops if it cannot tell which stack the kernel loads" refuses auto 'no telling'
install_modules "$vendor"/*.ko
check "the stack that the kernel loads is picked, and not a stale one" picks_quietly auto "$vendor"
check "naming that stack draws no warning" picks_quietly "$vendor" "$vendor"
check "--with-o2ib=kernel is obeyed, with a warning" obeys_and_warns kernel
check "headers without symbols are refused" refuses "${real%-*}"-common 'lacks a Module.symvers'

configure --with-o2ib=auto | tee "$T/output"
check "configure says which stack it took" grep "RDMA: *$vendor\$" "$T/output"
check "probes read the vendor's headers" grep 'no .*argument to rdma_reject' "$T/output"
check "and take no symbol from the kernel's stack" grep 'no .*rdma_connect_locked' "$T/output"
rm "$vendor/Module.symvers"
check "configure stops if the loaded stack cannot be built against" refuses auto 'development package'
