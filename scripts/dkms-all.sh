#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Have DKMS build and install this version for every kernel that has headers, or
# remove every version. The packages and "make dkms" all use this. "install"
# builds afresh; "refresh" only for a kernel that lacks the modules, or whose
# Lustre or RDMA stack has changed since.
#
# usage: dkms-all.sh install | refresh | remove
set -euo pipefail
shopt -s nullglob
here=$(dirname "$0")
version=$(<"$here/../VERSION")
tree=/var/lib/dkms/o2iblnd
site=/etc/dkms/o2iblnd.conf
switch=00-o2iblnd-lnet.conf
export O2IB_BUILD_NOW=yes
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
	rm -f /lib/modprobe.d/$switch
}

wants_lustre() {
	kernelver=$1 bash -c '. "$0"; [[ ${WITH_LUSTRE:-no} != no ]]' $site 2>/dev/null
}

build() {
	[ ! -d "$tree/$version/$1" ] || dkms unbuild "o2iblnd/$version" -k "$1"
	if ! dkms install "o2iblnd/$version" -k "$1"; then
		# The next build overwrites it.
		tail -n 20 "$tree/$version/build/make.log" >&2
		return 1
	fi
	modinfo -k "$1" o2iblnd_lnet &>/dev/null || say "Linux $1 has the transport, but no LNet driver"
}

refresh() {
	local headers kernel kernels=(/lib/modules/*/build/include/) failed=()
	[ -d "$tree/$version" ] || dkms add "o2iblnd/$version"
	((${#kernels[@]})) || say "no kernel has its headers installed, so nothing was built"
	for headers in "${kernels[@]}"; do
		kernel=$(cut -d/ -f4 <<<"$headers")
		"$here/dkms-hook.sh" is_current $tree "$kernel" "$(uname -m)" ||
			build "$kernel" || failed+=("$kernel")
	done
	# Even if every build failed: it is the switch that logs why ko2iblnd is loaded.
	for kernel in "${failed[@]}"; do
		! wants_lustre "$kernel" ||
			command install -D -m 644 -t /lib/modprobe.d "$here/../o2iblnd/lnet/$switch"
	done
	((${#failed[@]} == 0)) || { say "the build failed for ${failed[*]}" && exit 1; }
}

install() {
	remove
	refresh
}

case ${1-} in
install | refresh | remove) ((EUID == 0)) || { say "this needs root" && exit 1; } ;;
*) say "usage: $0 install | refresh | remove" && exit 2 ;;
esac
"$1"
