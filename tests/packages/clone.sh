#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The README's DKMS commands, in a clone of what is committed.
# kernels: none
# timeout: 3600
# shellcheck source=tests/packages/lib/system.sh
. "$(dirname "$0")/lib/system.sh"

git -C "$TOP" rev-parse HEAD || skip "this is not a git checkout"
fresh_root
git clone --bare --no-local "$TOP" "$ROOT/tmp/origin.git"
inside git clone file:///tmp/origin.git /tmp/clone
commands=$(readme_commands)
check "the README's commands work" inside "cd /tmp/clone; $commands"
mv "$ROOT/tmp/clone" "$ROOT.clone"
at_exit "rm -rf $ROOT.clone"
rm -r "$ROOT/tmp/origin.git"
check "DKMS built for both kernels" installed "$VERSION"
runs_in_guests

mv "$ROOT.clone" "$ROOT/tmp/clone"
echo "$VERSION.1" >"$ROOT/tmp/clone/VERSION"
hollow "$ROOT/tmp/clone"
check "make dkms upgrades" inside make -C /tmp/clone dkms
check "both kernels have the new version" installed "$VERSION.1"
check "the old source is gone" inside test ! -e "/usr/src/o2iblnd-$VERSION"
check "make uninstall" inside make -C /tmp/clone uninstall
check "leaves nothing" nothing_left
