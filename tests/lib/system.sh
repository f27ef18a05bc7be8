# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# A directory that configure takes for the root of a system with one kernel.

# make_system DIRECTORY KERNEL_DIR: with that kernel's own RDMA modules. Sets
# $system, $release and $kdir.
make_system() {
	system=$1 release=$(ls "$2/root/lib/modules")
	kdir=$system/lib/modules/$release/build
	rm -rf "$system"
	mkdir -p "$system"/{usr/src,lib/modules/"$release"/{kernel/drivers,updates}}
	ln -s "$2/build" "$kdir"
	cp -rs "$2/root/lib/modules/$release/kernel/drivers/infiniband" "${kdir%/*}/kernel/drivers"
	touch "${kdir%/*}"/modules.{order,builtin,builtin.modinfo}
	depmod -b "$system" "$release"
}

# install_modules FILE...
install_modules() {
	cp -fs "$@" "${kdir%/*}/updates"
	depmod -b "$system" "$release"
}

# builds_silently VARIABLE=VALUE...: afresh, for $kdir. Sets $built, and leaves
# what was printed in $T/build.
builds_silently() {
	local arguments=(KDIR="$kdir" MODULE_CFLAGS='-Werror -g0' "$@")
	built=$(top_make -s "${arguments[@]}" builddir)
	rm -rf "$built"
	top_make "${arguments[@]}" modules 2>&1 | tee "$T/build"
	is_silent "$T/build"
}

# Kbuild remarks on tools that are not those which built the kernel.
is_silent() {
	fails grep -iP 'command not found|warning:(?! (the compiler|pahole version) differs)' "$1"
}
