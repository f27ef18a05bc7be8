#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Have DKMS build and install this version afresh for every kernel that has
# headers, or remove every version. The packages and "make dkms" all use this.
#
# usage: dkms-all.sh install | remove
set -euo pipefail
shopt -s nullglob
version=$(<"$(dirname "$0")/../VERSION")
PATH=$PATH:/usr/sbin:/sbin
unset MAKEFLAGS MAKELEVEL

say() { printf 'o2iblnd: %s\n' "$*" >&2; }

# A kernel at a time: "dkms remove --all" carries one kernel's list of modules
# over to the next, and only some of them may have the LNet driver.
remove() {
	local module kernel arch
	dkms status -m o2iblnd | cut -d: -f1 | while IFS=', ' read -r module kernel arch; do
		if [ -n "$kernel" ]; then
			dkms remove "$module" -k "$kernel" -a "$arch"
		else
			dkms remove "$module" --all
		fi
	done
}

install() {
	local headers kernel kernels=(/lib/modules/*/build/include/) failed=()
	remove
	dkms add "o2iblnd/$version"
	((${#kernels[@]})) || say "no kernel has its headers installed, so nothing was built"
	for headers in "${kernels[@]}"; do
		kernel=$(cut -d/ -f4 <<<"$headers")
		dkms install "o2iblnd/$version" -k "$kernel" && continue
		failed+=("$kernel")
		# The next build overwrites it.
		tail -n 20 "/var/lib/dkms/o2iblnd/$version/build/make.log" >&2 || true
	done
	((${#failed[@]} == 0)) || { say "the build failed for ${failed[*]}" && exit 1; }
}

case ${1-} in
install | remove) ((EUID == 0)) || { say "this needs root" && exit 1; } ;;
*) say "usage: $0 install | remove" && exit 2 ;;
esac
"$1"
