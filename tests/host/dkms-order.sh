#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# dkms.conf has DKMS build Lustre and a vendor's RDMA stack before us.
# shellcheck source=tests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

cp "$TOP/VERSION" "$T"
sed "s|^site=.*|site=$T/site|" "$TOP/dkms.conf" >"$T/dkms.conf"

# added NAME...: DKMS has their source.
added() {
	local name
	for name; do mkdir -p "$T/dkms/$name/1.0/source"; done
}

# waits_for NAMES SITE_CHOICE: when it builds for the kernel "new".
waits_for() {
	local found
	echo "$2" >"$T/site"
	found=$(dkms_tree=$T/dkms kernelver=new arch=x86_64 \
		bash -c '. "$0"; echo "${BUILD_DEPENDS[*]}"' "$T/dkms.conf")
	echo "BUILD_DEPENDS: $found"
	[ "$found" = "$1" ]
}

added zfs
mkdir "$T/dkms/lustre-removed"
check "nothing is awaited that DKMS will not build" waits_for '' WITH_LUSTRE=yes
added mlnx-ofa_kernel lustre-client
check "the vendor's stack and Lustre, as rpms name them" \
	waits_for 'mlnx-ofa_kernel lustre-client' WITH_LUSTRE=yes
rm -r "$T"/dkms/{mlnx-ofa_kernel,lustre-client}
added mlnx-ofed-kernel lustre-client-modules
check "and as Debian's packages do" waits_for 'mlnx-ofed-kernel lustre-client-modules' WITH_LUSTRE=yes
check "Lustre only if it is chosen" waits_for mlnx-ofed-kernel WITH_LUSTRE=no
check "the vendor's stack unless the kernel's is" waits_for '' WITH_O2IB=kernel
mkdir "$T/dkms/mlnx-ofed-kernel/kernel-new-x86_64"
O2IB_BUILD_NOW=yes check "our installation waits for none that the kernel lacks" \
	waits_for mlnx-ofed-kernel WITH_LUSTRE=yes
