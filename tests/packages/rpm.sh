#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The RPMs and their scripts. Debian's rpm stands in for a system that uses it.
# kernels: none
# timeout: 3600
# shellcheck source=tests/packages/lib/system.sh
. "$(dirname "$0")/lib/system.sh"

rpm_install() { inside "rpm --install --nodeps --define \"_install_script_path \$PATH\" $*"; }

install_lnet() {
	stage_lnet "$T/lnet" "$OLD"
	printf '%s\n' Name:lnet Version:1 Release:1 Summary:test License:GPL BuildArch:noarch \
		'%global __os_install_post %{nil}' %description %install "cp -a $T/lnet/. %{buildroot}" \
		%post "depmod $OLD" %files "/lib/modules/$OLD/updates/lnet.ko" >"$T/lnet.spec"
	rpmbuild -bb --define "_topdir $ROOT/opt/rpm" "$T/lnet.spec"
	rpm_install '/opt/rpm/RPMS/*/*.rpm'
}

fresh_root
check "make rpm" package rpm
inside apt-get install dkms rpm libjson-c5 libyaml-0-2
check "the packages install" rpm_install '/tmp/o2iblnd-{dkms,utils}-*.rpm'
check "DKMS built for both kernels" installed "$VERSION"
check "the site file is marked as one to keep" prints "$SITE cn" \
	inside "rpm -q --qf '[%{FILENAMES} %{FILEFLAGS:fflags}\n]' o2iblnd-dkms | grep ^/etc"
mkdir "$ROOT/lib/modules/$OLD/weak-updates"
ln -s "/lib/modules/$NEW/updates/dkms/o2iblnd.ko" "$ROOT/lib/modules/$OLD/weak-updates"
check "a package that changes a kernel's LNet has that kernel built again" \
	rebuilds_only "$OLD" "$NEW" install_lnet
check "and a weak module does not stay" prints '' ls "$ROOT/lib/modules/$OLD/weak-updates"
check "they erase" inside rpm --erase o2iblnd-dkms o2iblnd-utils
check "and leave nothing" nothing_left
