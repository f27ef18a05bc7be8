#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# DKMS installs only modules. This looks after the files that go with them.
#
# usage: dkms-hook.sh keep | publish  DKMS_DIRECTORY KERNEL ARCH
set -euo pipefail
tree=$2 kernel=$3 arch=$4
switch=00-o2iblnd-lnet.conf
umask 022

# Runs in the build directory, which DKMS is about to delete.
keep() {
	local kept
	kept=$tree/$(<VERSION)/$kernel/$arch/devel
	install -D -m 644 -t "$kept" build/dkms/Module.symvers
	install -D -m 644 -t "$kept/include/o2iblnd" include/o2iblnd/*.h
}

# Follows DKMS's links to what is installed, and so serves for removal too.
publish() {
	local active=$tree/kernel-$kernel-$arch

	rm -rf "/lib/modules/$kernel/o2iblnd"
	[ ! -d "$active" ] || cp -r "$active/devel" "/lib/modules/$kernel/o2iblnd"
	if compgen -G "$tree/kernel-*/module/o2iblnd_lnet.ko*" >/dev/null; then
		install -D -m 644 -t /lib/modprobe.d "o2iblnd/lnet/$switch"
	else
		rm -f "/lib/modprobe.d/$switch"
	fi
}

case $1 in
keep | publish) "$1" ;;
*) echo "${0##*/}: no action named $1" >&2 && exit 2 ;;
esac
