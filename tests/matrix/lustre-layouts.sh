#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The files of $LUSTRE, laid out as its rpms install them, are found and give a
# driver that works. tests/packages/lustre.sh has Debian's package.
# kernels: lustre
# needs: guests
# timeout: 1800
# shellcheck source=tests/interop/lib/test.sh
. "$(dirname "$0")/../interop/lib/test.sh"
# shellcheck source=tests/lib/system.sh
. "$TOP/tests/lib/system.sh"

find_kernel lustre
lustre=${kernel_lustre[lustre]}
version=$(sed -n 's/.*define LUSTRE_VERSION_STRING "\(.*\)"/\1/p' "$lustre/config.h")

# copy_headers TO FROM DIRECTORY...: those of them that this release has.
copy_headers() {
	local dir
	mkdir -p "$1"
	for dir in "${@:3}"; do
		[ ! -d "$2/$dir" ] || (cd "$2" && find "$dir" -name '*.h' | cpio -pdm --quiet "$1")
	done
}

development_package() {
	local top=$system/usr/src/lustre-$version
	copy_headers "$top" "$lustre/include" linux uapi
	copy_headers "$top" "$lustre/lnet/include" .
	copy_headers "$top" "$lustre/libcfs/include" libcfs
	install -D -m 644 -t "$top/x86_64/default" "$lustre"/{config.h,Module.symvers}
}

dkms_rpm() {
	copy_headers "$system/usr/src/lustre-client-$version" "$lustre" include {lnet,libcfs}/include
	install -D -m 644 -t "$system/var/lib/dkms/lustre-client/$version/$release/x86_64" \
		"$lustre"/{config.h,Module.symvers}
}

# works LAYOUT
works() {
	make_system "$TOP/build/lustre-system" "${kernel_dir[lustre]}"
	install_modules "$lustre"/{lnet/{lnet/lnet,selftest/lnet_selftest},lustre/obdclass/obdclass}.ko \
		"$lustre"/*/libcfs/libcfs.ko
	"$1"
	builds_silently LUSTRE=yes TESTS= VARIANT=layout
	grep "Lustre: *$system/usr/src/" "$T/build"
	lustre_on a "site_install; site_add_modules $built/o2iblnd{,_lnet}.ko
		lnet_up ours; lst_verify $A $B; lnet_down; site_add_modules \$MODULES/o2iblnd{,_lnet}.ko"
}

LIMIT=200
lustre_on b lnet_up stock
check "the kmod development package" works development_package
check "the DKMS rpm" works dkms_rpm
