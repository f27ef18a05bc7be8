#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Configure finds the Lustre that is installed, in each layout of its packages.
# Lustre is played by modules that do nothing, and an empty header.
# reads: 6.12
# timeout: 600
# shellcheck source=tests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=tests/lib/system.sh
. "$TOP/tests/lib/system.sh"

work=$(realpath "$(mktemp -d)")
at_exit rm -r "$work"
make_system "$work/system" "${kernel_dir[6.12]}"
src=$system/usr/src dkms=$system/var/lib/dkms tree=$work/tree

# module NAME CODE
module() {
	printf '%s\n' '#include <linux/module.h>' 'MODULE_LICENSE("GPL"); MODULE_DESCRIPTION("test");' \
		'int cfs_base(void); int lnet_register_lnd(void);' "$2" >"$tree/$1.c"
	echo "obj-m += $1.o" >>"$tree/Kbuild"
}

make_lustre() {
	mkdir -p "$tree/lnet/include/lnet"
	touch "$tree/lnet/include/lnet/lib-lnet.h"
	echo '#define LUSTRE_VERSION_STRING "2.15.8"' >"$tree/config.h"
	module libcfs 'int cfs_base(void) { return 0; } EXPORT_SYMBOL(cfs_base);'
	module lnet 'int lnet_register_lnd(void) { return cfs_base(); } EXPORT_SYMBOL(lnet_register_lnd);'
	module obdclass 'MODULE_VERSION("2.15.8");'
	env -u MAKEFLAGS make -C "$kdir" M="$tree" CONFIG_DEBUG_INFO_BTF_MODULES= modules
}

# lay_out SOURCE HEADERS BUILD: the headers go into SOURCE/HEADERS.
lay_out() {
	mkdir -p "$1/$2" "$3"
	cp -r "$tree/lnet/include/." "$1/$2"
	cp "$tree"/{config.h,Module.symvers} "$3"
}

find_lustre() { (cd "$work" && "$TOP/autoconf/lustre.sh" "$kdir" "$1"); }

# finds CHOICE SOURCE BUILD
finds() { diff <(printf '%s\n' "$2" "$3") <(find_lustre "$1"); }

# refuses CHOICE TEXT...
refuses() {
	local text
	fails find_lustre "$1" 2>"$T/said"
	for text in "${@:2}"; do
		grep -F "$text" "$T/said"
	done
}

# Its configure runs once, and in a copy.
debians_is_completed() {
	local source=$src/lustre-client-modules-2.15.8 kept build
	kept=$dkms/lustre-client-modules/2.15.8/$release/x86_64/module
	lay_out "$source" lnet/include "$work/spare"
	mkdir -p "$kept"
	cp "$tree/lnet.ko" "$kept"
	echo 'MAKE="sh ./configure $kernel_source_dir && make"' >"$source/dkms.conf"
	echo "echo \"\$1\" >config.h; echo ran >>$work/runs" >"$source/configure"
	build=$(find_lustre yes | tail -n 1)
	finds yes "$source" "$build"
	[[ $(<"$build/config.h") == "$kdir" && $(<"$work/runs") == ran && ! -e $source/config.h ]]
	diff <(cut -f 1,2 "$tree/Module.symvers" | sort) <(cut -f 1,2 "$build/Module.symvers" | sort)
}

make_lustre
check "a kernel with no Lustre is refused" refuses yes 'no Lustre is installed'
install_modules "$tree"/*.ko
check "so is one whose Lustre has no headers" refuses yes 'development package'

lay_out "$src/lustre-2.15.7" . "$src/lustre-2.15.7/x86_64/default"
sed -i 's/2.15.8/2.15.7/' "$src/lustre-2.15.7/x86_64/default/config.h"
lay_out "$src/lustre-other" lnet/include "$src/lustre-other"
sed -i 's/^0x..../0x1234/' "$src/lustre-other/Module.symvers"
check "another release will not do, nor a build for another kernel" refuses yes 'development package'

lay_out "$src/lustre-release" lnet/include "$src/lustre-release"
check "a built tree is found" finds yes "$src/lustre-release" "$src/lustre-release"
rm -r "$src/lustre-release"

devel=$src/lustre-2.15.8
lay_out "$devel" . "$devel/x86_64/default"
ln -s "$devel" "$src/lustre"
check "the development package is found, once" finds yes "$devel" "$devel/x86_64/default"
check "and can be named" finds "$src/lustre" "$devel" "$devel/x86_64/default"

kept=$dkms/lustre-client/2.15.8/$release/x86_64
lay_out "$src/lustre-client-2.15.8" lnet/include "$kept"
check "two that fit are both named" refuses yes "$devel," "$src/lustre-client-2.15.8,"
rm -r "$devel" "$src/lustre"
check "the DKMS rpm is found" finds yes "$src/lustre-client-2.15.8" "$kept"
rm -r "$src/lustre-client-2.15.8"
check "Debian's DKMS package is found, and what it lacks is made" debians_is_completed
check "a directory with no Lustre is refused" refuses "$work/spare/.." 'has no config.h'
