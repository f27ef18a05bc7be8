# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The last release, built from this checkout's history, to run beside today's code.

RELEASE=6b3e724

has_release() { git -C "$TOP" cat-file -e "$RELEASE^{commit}" 2>/dev/null; }

# build_release KDIR [LUSTRE]: prints the directory that holds its modules.
build_release() {
	local tree=$TOP/build/release-$RELEASE
	local make=(env -u MAKEFLAGS -u MAKELEVEL -u KERNEL make -s -C "$tree" -j"$(nproc)"
		KDIR="$1" LUSTRE="${2-}")
	mkdir -p "$tree"
	git -C "$TOP" archive $RELEASE | tar -x -C "$tree" && "${make[@]}" modules >&2 &&
		"${make[@]}" builddir
}
