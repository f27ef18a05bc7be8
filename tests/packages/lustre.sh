#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A node with Lustre's DKMS package and ours mounts a file system after each
# reboot. $LUSTRE_DEB is that package, and $LUSTRE gives the server.
# kernels: none
# timeout: 7200
# shellcheck source=tests/packages/lib/system.sh
. "$(dirname "$0")/lib/system.sh"

[[ -n ${LUSTRE-} && -n ${LUSTRE_DEB-} ]] || skip "needs LUSTRE and LUSTRE_DEB"
LIMIT=240 MEMORY=2048
NEW_KERNEL='linux-image-6.12-amd64 linux-headers-6.12-amd64'

# mounts RELEASE MODULE [LOGGED]: from boot, with that module as LNet's driver.
mounts() {
	install_agent
	LAB=$(mktemp -d -t o2iblnd.XXXXXX)
	mkdir "$LAB"/{a,b}
	start_from_root a "$1"
	guest_start b "${kernel_dir[lustre]}" "${kernel_modules[lustre]}" "${kernel_lustre[lustre]}"
	guests_wait a b
	both fabric_up rxe
	on b ". $TOP/tests/interop/lib/node.sh; . $TOP/tests/interop/lib/filesystem.sh
		fs_load stock; server_start $B"
	on a "mount --internal-only -t lustre -o device=$B:/interop $B:/interop /mnt
		grep '^$2 ' /proc/modules; [ \$(</sys/module/ko2iblnd/parameters/peer_credits) = 16 ]
		head -c 4M /dev/urandom >/tmp/file; dd if=/tmp/file of=/mnt/file bs=1M oflag=direct
		dd if=/mnt/file bs=1M iflag=direct | cmp - /tmp/file; umount /mnt
		dmesg | grep -c '${3-}'"
	power_off
	fails grep -aE "$KERNEL_COMPLAINT" "$T"/[ab].console
}

# add ARGUMENT...: for apt-get. Lustre builds sooner without debugging information.
add() { inside KCFLAGS=-g0 apt-get install "$@"; }

break_new_kernels_build() {
	echo "[ \$kernelver != $NEW ] || WITH_O2IB=/no/such/stack" >>"$ROOT$SITE"
	refuses "failed for $NEW" inside \
		"dkms unbuild o2iblnd/$VERSION -k $NEW; /usr/src/o2iblnd-$VERSION/scripts/dkms-all.sh refresh"
}

# Lustre's source has files of its own with such names.
our_files() { paths_named '*o2iblnd[-_]*' | sed '\|^./usr/src/lustre-|d'; }

build_for lustre
fresh_root
at_exit '[ -z "${LAB-}" ] || power_off'
inside "apt-get purge $NEW_KERNEL 'linux-*-6.12.*'"
# With that file, kbuild would want debugging information for BTF.
echo 'path-exclude=/usr/src/linux-headers-*/vmlinux' >"$ROOT/etc/dpkg/dpkg.cfg.d/no-btf"
# Lustre's package builds only for the running kernel.
printf '#!/bin/sh\n[ "$1" != -r ] || exec echo %s\nexec /bin/uname "$@"\n' "$OLD" |
	install /dev/stdin "$ROOT/usr/local/bin/uname"
# It installs ko2iblnd only if these are in the kernel's build directory, as on Ubuntu.
for kernel in "$OLD" "$NEW"; do
	mkdir -p "$ROOT/usr/src/linux-headers-$kernel/include"
	ln -s "/lib/modules/$kernel/source/include/rdma" "$ROOT/usr/src/linux-headers-$kernel/include"
done
mkdir -p "$ROOT"/etc/{dkms,modprobe.d,sysconfig}
# Otherwise it leaves out a module that the client needs.
echo LUSTRE_DKMS_ENABLE_GSS=yes >"$ROOT/etc/sysconfig/dkms-lustre"
echo WITH_LUSTRE=yes >"$ROOT$SITE"
printf 'options %s\n' 'lnet networks=o2ib0(eth0)' 'ko2iblnd peer_credits=16' \
	>"$ROOT/etc/modprobe.d/lustre.conf"
package deb
cp "$LUSTRE_DEB" "$ROOT/tmp"

check "both install, in one step" add -o Dpkg::Options::=--force-confold '/tmp/*.deb'
check "the node mounts over ours" mounts "$OLD" o2iblnd_lnet
check "a kernel is added" add "$NEW_KERNEL"
check "and mounts over ours" mounts "$NEW" o2iblnd_lnet
check "our build for it breaks" break_new_kernels_build
check "it mounts over ko2iblnd, and logs why" \
	mounts "$NEW" ko2iblnd 'LNet gets ko2iblnd: .*o2iblnd not found'
check "our packages are removed" inside apt-get purge o2iblnd-dkms o2iblnd-utils
check "and leave neither the driver nor the switch" prints '' our_files
check "the node mounts over ko2iblnd" mounts "$OLD" ko2iblnd
