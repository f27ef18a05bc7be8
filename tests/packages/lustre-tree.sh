#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# DKMS with Lustre chosen, for the one kernel that $LUSTRE was built for.
# kernels: none
# timeout: 3600
# shellcheck source=tests/packages/lib/system.sh
. "$(dirname "$0")/lib/system.sh"

[ -n "${LUSTRE-}" ] || skip "LUSTRE is not set"
fresh_root
release=$(modinfo -F vermagic "$LUSTRE/lnet/lnet/lnet.ko" | cut -d' ' -f1)
case $release in
"$OLD") node=a ;;
"$NEW") node=b ;;
*) skip "$LUSTRE is built for $release, which the root does not have" ;;
esac

mkdir -p "$ROOT/opt/lustre" "$ROOT/etc/dkms"
(cd "$LUSTRE" && find . -name '*.h' -o -name Module.symvers | cpio -pdm --quiet "$ROOT/opt/lustre")
find "$LUSTRE" \( -name lnet.ko -o -name libcfs.ko \) \
	-exec install -D -m 644 -t "$ROOT/lib/modules/$release/updates" {} +
echo "[ \"\$kernelver\" != $release ] || WITH_LUSTRE=/opt/lustre" >"$ROOT$SITE"
package deb
check "the packages install" \
	inside apt-get install -o Dpkg::Options::=--force-confold '/tmp/*.deb'
check "DKMS built for both kernels" installed "$VERSION"
check "and the LNet driver for the chosen one" prints "/lib/modules/$release/updates/dkms" \
	inside "find /lib/modules -name 'o2iblnd_lnet.ko*' | xargs dirname"

check "guests boot from the root" boot
check "a request for ko2iblnd loads our driver" \
	on "$node" "modprobe ko2iblnd && test -d /sys/module/o2iblnd_lnet"
check "the modules unload, and neither kernel complains" quiet_end

: >"$ROOT$SITE"
check "the packages are removed after the choice is undone" \
	inside apt-get purge o2iblnd-dkms o2iblnd-utils
check "and leave neither the driver nor the switch" nothing_left
