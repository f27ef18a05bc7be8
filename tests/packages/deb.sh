#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The Debian packages: fail to build, install, boot, upgrade and purge.
# kernels: none
# timeout: 3600
# shellcheck source=tests/packages/lib/system.sh
. "$(dirname "$0")/lib/system.sh"

NEXT=$VERSION.1

next_packages() {
	local tree=$ROOT/tmp/o2iblnd-$VERSION
	tar -xf "$TOP/build/packages/o2iblnd-$VERSION.tar.gz" -C "$ROOT/tmp"
	echo "$NEXT" >"$tree/VERSION"
	hollow "$tree"
	package deb "$tree"
}

install_lnet() {
	stage_lnet "$T/lnet" "$OLD"
	mkdir "$T/lnet/DEBIAN"
	printf '%s\n' 'Package: lnet' 'Version: 1' 'Architecture: all' 'Maintainer: none' \
		'Description: test' >"$T/lnet/DEBIAN/control"
	printf '#!/bin/sh\ndepmod %s\n' "$OLD" >"$T/lnet/DEBIAN/postinst"
	chmod +x "$T/lnet/DEBIAN/postinst"
	dpkg-deb --build "$T/lnet" "$ROOT/opt/lnet.deb"
	inside apt-get install /opt/lnet.deb
}

build_example() {
	inside "cp -r /usr/share/doc/o2iblnd-dkms/examples /opt/$1 && make -C /opt/$1 KVER=$1"
}

example_greets() {
	on b insmod "/opt/$NEW/o2iblnd_example.ko"
	on a insmod "/opt/$OLD/o2iblnd_example.ko" "peer=$B"
	on a "dmesg | grep 'read back \"hello\"'"
	on b "dmesg | grep '$A wrote 5 bytes'"
}

fresh_root
check "make deb" package deb
check "lintian is silent" prints '' lintian --allow-root --fail-on error,warning "$ROOT"/tmp/*.deb

mkdir "$ROOT/etc/dkms"
echo "WITH_LUSTRE='/unclosed" >"$ROOT$SITE"
check "a malformed site file fails the installation" refuses "failed for $OLD $NEW" \
	inside apt-get install -o Dpkg::Options::=--force-confold openssl '/tmp/*.deb'
echo "WITH_O2IB=/no/such/stack WITH_LUSTRE=yes" >"$ROOT$SITE"
check "so does a choice that configure refuses, with its reason" \
	refuses "/no/such/stack is not a built RDMA stack" inside dpkg --configure -a
check "and DKMS claims no module" prints "o2iblnd/$VERSION: added" inside dkms status
check "but the switch is there, to log why LNet gets ko2iblnd" inside test -e $SWITCH

echo 'CONFIGURE_FLAGS=--cache-file=/tmp/chosen-$kernelver' >"$ROOT$SITE"
check "the packages install once that is mended" inside dpkg --configure -a
check "DKMS built for both kernels" installed "$VERSION"
check "and signed with its key" inside "modinfo -k $NEW -F signer o2iblnd | grep DKMS"
check "without Lustre there is no LNet driver" prints '' paths_named 'o2iblnd_lnet*'
check "and ko2iblnd is left alone" inside test ! -e $SWITCH
check "the example builds against the installed headers, for $OLD" build_example "$OLD"
check "and for $NEW" build_example "$NEW"

cp "$TOP/tests/fixtures/config/format-1.yaml" "$ROOT/etc/o2iblnd.conf"
check "guests boot from the root, without the checkout" boot systemd
check "the systemd unit brings a net up" on b 'systemctl is-active o2iblnd && link_is up'
check "modprobe o2iblnd works" on a "modprobe o2iblnd 'networks=o2ib0(eth0)'"
check "verified data moves between the two kernels" verified_transfer
check "the example PUTs and GETs" example_greets
check "the modules unload, and neither kernel complains" quiet_end
rm "$ROOT/etc/o2iblnd.conf"

inside 'rm /tmp/chosen-*'
check "a new VERSION makes new packages" next_packages
check "they upgrade the old" inside apt-get install "/tmp/*_${NEXT}_*.deb"
check "both kernels have the new version" installed "$NEXT"
check "the site's choice reached each one's configure" inside ls "/tmp/chosen-{$OLD,$NEW}"
check "the old version is gone" inside test ! -e "/usr/src/o2iblnd-$VERSION" \
	-a ! -e "/var/lib/dkms/o2iblnd/$VERSION"
check "a package that changes a kernel's LNet has that kernel built again" \
	rebuilds_only "$OLD" "$NEW" install_lnet

check "they purge" inside apt-get purge o2iblnd-dkms o2iblnd-utils
check "and leave nothing" nothing_left
