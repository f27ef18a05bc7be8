#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A second RDMA stack is found, built against and run. It stands in for a
# vendor's: the kernel's own sources, with other structure layouts, built out of
# tree and installed where MLNX_OFED and DOCA go.
# faults: F26 F27
# kernels: 6.12
# needs: guests
# reads: 6.12 debug
# timeout: 3600
# shellcheck source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"
# shellcheck source=tests/lib/system.sh
. "$TOP/tests/lib/system.sh"

kernel=${kernel_dir[6.12]}
release=$(ls "$kernel/root/lib/modules")
stand_in=$CACHE/stand-in/$release
# In the order in which they load.
stack_modules='ib_core ib_cm iw_cm rdma_cm ib_uverbs rdma_rxe'

build_stand_in() {
	local source=${kernel_dir[debug]}/build dir
	rm -rf "$stand_in"
	mkdir -p "$stand_in"/{core,rxe,include/linux,modules}
	cd "$stand_in"
	for dir in core sw/rxe; do
		cp "$source/drivers/infiniband/$dir"/{*.[ch],Makefile} "${dir#*/}"
	done
	rm -f ./*/*.mod.c
	cp -r "$source/include/rdma" include
	sed -i 's|\.\./\.\./drivers/infiniband/core|.|' core/cm_trace.h
	sed -i -E 's/^struct (ib_pd|rdma_cm_id) \{/&\n\tSTAND_IN_FIELD;/' include/rdma/{ib_verbs,rdma_cm}.h
	echo '#define STAND_IN_FIELD long stand_in[3]' >include/linux/compat-2.6.h
	cat >Kbuild <<-EOF
	obj-m := core/ rxe/
	subdir-ccflags-y := -g0 -I$PWD/core -include $PWD/include/linux/compat-2.6.h
	EOF
	env -u MAKEFLAGS make -C "$kernel/build" -j"$(nproc)" M="$PWD" CONFIG_INFINIBAND_USER_MAD= \
		CONFIG_DEBUG_INFO_BTF_MODULES= NOSTDINC_FLAGS="-nostdinc -I$PWD/include" modules
	mv ./{core,rxe}/*.ko modules
	touch ready
}

# Two vendor stacks, of which the system loads neither yet. The one that its
# names point to is left over from another build.
add_headers() {
	local stale=${vendor%/*}/x86_64/$release
	mkdir -p "$vendor" "$stale"
	ln -s "$stand_in"/{include,Module.symvers} "$vendor"
	ln -s "$stand_in/include" "$stale"
	sed 's/^0x.../0x123/' "$stand_in/Module.symvers" >"$stale/Module.symvers"
}

# picks CHOICE STACK: and leaves any warning in $T/said.
picks() {
	[ "$("$TOP/autoconf/stack.sh" "$kdir" "$1" 2>"$T/said")" = "$2" ]
}

obeys_and_warns() { picks "$1" "$1" && grep 'will not load' "$T/said"; }

# refuses CHOICE MESSAGE
refuses() {
	(cd "$T" && fails "$TOP/configure" --with-kernel="$kdir" --with-o2ib="$1" 2>&1) | grep "$2"
}

# The kernel exports it all the same.
absent_if_not_the_vendors() {
	local older=$system/older
	mkdir "$older"
	ln -s "$stand_in/include" "$older"
	grep -vw rdma_connect_locked "$stand_in/Module.symvers" >"$older/Module.symvers"
	(cd "$older" && "$TOP/configure" --with-kernel="$kdir" --with-o2ib="$older") |
		grep 'rdma_connect_locked.* no$'
}

builds_for_the_vendor() {
	builds_silently LUSTRE= TESTS= VARIANT=vendor
	grep "RDMA: *$vendor\$" "$T/build"
	[ "$(modinfo -F rdma_stack "$built/o2iblnd.ko")" = "$vendor" ]
}

does_not_load() {
	on a "dmesg -C; fails insmod $1/o2iblnd.ko; dmesg | grep -m 1 'disagrees about version'"
}

# switch_stack COMMAND: unload a's RDMA stack, and have COMMAND load another.
switch_stack() {
	on a "unload; fabric_clear
		[ ! -d /sys/module/rdma_ucm ] || rmmod rdma_ucm
		rmmod $(tr ' ' '\n' <<<"$stack_modules" | tac | xargs)
		$1; fabric_up rxe"
}

[ -e "$stand_in/ready" ] || step "Building the stand-in stack" "$stand_in.log" build_stand_in
top_make -s configure
make_system "$TOP/build/vendor-system" "$kernel"
vendor=$system/usr/src/ofa_kernel/default
add_headers

check "a vendor's headers alone do not displace the kernel's stack" picks auto kernel
check "--with-o2ib=DIR is obeyed, with a warning" obeys_and_warns "$vendor"
install_modules "$stand_in"/modules/*.ko
check "the stack that the kernel loads is picked, and not a stale one" picks auto "$vendor"
check "--with-o2ib=kernel is obeyed, with a warning" obeys_and_warns kernel
check "headers without symbols are refused" refuses "$(realpath "$kdir")/../"*-common 'lacks a Module.symvers'
mv "$vendor" "$system/removed"
check "configure stops if the loaded stack has no headers" refuses auto "development package"
mv "$system/removed" "$vendor"
check "a probe takes no symbol from the kernel's stack" absent_if_not_the_vendors
check "the module is built for the stack, and records it" builds_for_the_vendor
check "the usual build records the kernel's" on a '[ $(modinfo -F rdma_stack $MODULES/o2iblnd.ko) = kernel ]'

check "the vendor's build does not load on the kernel's stack" does_not_load "$built"
at_exit 'switch_stack "modprobe -a rdma_rxe rdma_ucm"'
LIMIT=200 switch_stack "for name in $stack_modules; do insmod /host$stand_in/modules/\$name.ko; done"
check "nor the usual build on the vendor's" does_not_load '$MODULES'
on a "MODULES=$built load"
on b load
check "the vendor's build moves verified data" flows
check "nothing is left" settled
