#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# DKMS installs only modules. This looks after the files that go with them.
#
# usage: dkms-hook.sh keep | publish | is_current  DKMS_DIRECTORY KERNEL ARCH
set -euo pipefail
tree=$2 kernel=$3 arch=$4
switch=00-o2iblnd-lnet.conf
PATH=$PATH:/usr/sbin:/sbin
umask 022

# The modules that ours are linked against, as that kernel would load them.
fingerprint() {
	local name file
	for name in ib_core rdma_cm libcfs lnet; do
		file=$(modinfo -k "$kernel" -n $name 2>/dev/null) || continue
		[ ! -f "$file" ] || echo "$name $(cksum <"$file")"
	done
}

is_current() { fingerprint | cmp -s - "$tree/kernel-$kernel-$arch/fingerprint"; }

# Runs in the build directory, which DKMS is about to delete.
keep() {
	local kept
	kept=$tree/$(<VERSION)/$kernel/$arch/devel
	install -D -m 644 -t "$kept" build/dkms/Module.symvers
	install -D -m 644 -t "$kept/include/o2iblnd" include/o2iblnd/*.h
	fingerprint >"${kept%/*}/fingerprint"
}

# Follows DKMS's links to what is installed, and so serves for removal too.
publish() {
	local active=$tree/kernel-$kernel-$arch

	# An Enterprise Linux kernel, as it is installed, links to older ones' modules.
	rm -f "/lib/modules/$kernel"/weak-updates/o2iblnd{,_*}.ko*
	rm -rf "/lib/modules/$kernel/o2iblnd"
	[ ! -d "$active" ] || cp -r "$active/devel" "/lib/modules/$kernel/o2iblnd"
	if compgen -G "$tree/kernel-*/module/o2iblnd_lnet.ko*" >/dev/null; then
		install -D -m 644 -t /lib/modprobe.d "o2iblnd/lnet/$switch"
	else
		rm -f "/lib/modprobe.d/$switch"
	fi
}

case $1 in
keep | publish | is_current) "$1" ;;
*) echo "${0##*/}: no action named $1" >&2 && exit 2 ;;
esac
