#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The tarball, where there is no autoconf: with DKMS, and with make install.
# kernels: none
# timeout: 3600
# shellcheck source=tests/packages/lib/system.sh
. "$(dirname "$0")/lib/system.sh"

tree=/tmp/o2iblnd-$VERSION

unpack() { inside tar -xf "$tree.tar.gz" -C "$1"; }

staged() {
	inside "cd /tmp/stage; ls opt/site/sbin/o2ibctl opt/site/share/man/man8/o2ibctl.8" \
		"lib/modules/$NEW/{updates/o2iblnd{,_selftest}.ko,o2iblnd/Module.symvers}" \
		"lib/modules/$NEW/o2iblnd/include/o2iblnd/o2iblnd.h"
}

fresh_root
check "make dist" package dist
unpack /tmp
commands=$(readme_commands)
check "the README's commands work" inside "cd $tree; ${commands/ autoconf / }"
check "with no autoconf" fails inside command -v autoconf
inside rm -r "$tree"
check "DKMS built for both kernels" installed "$VERSION"
runs_in_guests

unpack /tmp
check "make uninstall" inside make -C "$tree" uninstall
check "leaves nothing" nothing_left

hollow "$ROOT$tree"
check "configure, make and make install work" inside "cd $tree
	./configure --with-kernel=/lib/modules/$NEW/build --prefix=/opt/site
	make -j$(nproc)
	make install DESTDIR=/tmp/stage"
check "they obey the prefix and DESTDIR" staged
check "and write nowhere else" nothing_left
check "make uninstall obeys them too" \
	prints '' inside "make -sC $tree uninstall DESTDIR=/tmp/stage >&2; find /tmp/stage -type f"

unpack /usr/src
check "a source tree where DKMS wants its copy is refused" \
	refuses "move it elsewhere" inside make -C "$tree" dkms
inside make -C "$tree" uninstall
check "and survives" inside test -e "/usr/src/o2iblnd-$VERSION/configure.ac"
