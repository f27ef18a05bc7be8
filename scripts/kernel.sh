#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Put a guest kernel into the cache, installing nothing, and print its
# directory. That holds "vmlinuz", "build" (a KDIR) and "root/lib/modules".
#
# For another architecture there is only "build".
#
# usage: kernel.sh 5.10 | 6.1 | 6.12 | newest | default | debug | <built kernel tree>
#        kernel.sh arm64
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
# shellcheck source=scripts/lib/debian.sh
. "$TOP/scripts/lib/debian.sh"

# Package names carry an ABI number, so they are found by meta-package.
headers_package() {
	local meta package
	for meta in "linux-headers-$1-amd64" linux-headers-amd64; do
		package=$(depends "$meta" '^linux-headers-')
		case $1:$package in
		default:?* | *:"linux-headers-$1".*) echo "$package" && return ;;
		esac
	done
	return 1
}

# unpack_kernel DIRECTORY HEADERS [TRIPLET]: with TRIPLET, also its compiler.
unpack_kernel() {
	unpack_headers "$1" "$2"
	[[ $2 == *:* ]] || unpack_image "$1" "${2#linux-headers-}"
	relocate_links "$1/root"
	[ -z "${3-}" ] || unpack_compiler "$@"
}

adopt_tree() {
	local dir=$1 tree=$2

	make -C "$tree" INSTALL_MOD_PATH="$dir/root" modules_install
	ln -sfn "$tree/arch/x86/boot/bzImage" "$dir/vmlinuz"
	[ -e "$dir/build" ] || ln -s "$tree" "$dir/build"
}

build_debug() {
	local dir=$1

	unpack "$dir/source" linux-source-6.12
	mkdir "$dir/build"
	tar -xf "$dir/source/usr/src/linux-source-6.12.tar.xz" \
		-C "$dir/build" --strip-components=1
	rm -r "$dir/source"
	cd "$dir/build"
	make tinyconfig
	scripts/kconfig/merge_config.sh -m .config "$TOP/scripts/debug-kernel.config"
	make olddefconfig
	make -j"$(nproc)" bzImage modules
	adopt_tree "$dir" "$dir/build"
}

digest() { sha256sum <"$1" | cut -c1-12; }

# cached NAME TITLE FUNCTION ARGS...
cached() {
	local dir=$CACHE/kernels/$1 title=$2 make=$3
	shift 3
	mkdir -p "$CACHE/kernels"
	exec 9>"$dir.lock"
	flock 9
	if [ ! -e "$dir/ready" ]; then
		rm -rf "$dir"
		mkdir "$dir"
		step "$title" "$dir.log" "$make" "$dir" "$@"
		touch "$dir/ready"
	fi
	echo "$dir"
}

unavailable() {
	say "apt offers no Debian kernel $1 here"
	exit 77
}

# debian_kernel HEADERS [TRIPLET]
debian_kernel() {
	local release=${1#linux-headers-}
	release=${release%:*}
	cached "$release" "Unpacking Debian's kernel $release into $CACHE" unpack_kernel "$@"
}

# from_suites ARCHITECTURE FLAVOUR TRIPLET SUITE...
from_suites() {
	local headers
	use_suites "$1" "${@:4}" || unavailable "from ${*: -1}"
	headers=$(depends "linux-headers-$2:$1" '^linux-headers-')
	[ -n "$headers" ] || unavailable "for $1 in ${*: -1}"
	debian_kernel "$headers" "$3"
}

unset MAKEFLAGS MAKELEVEL KDIR
case ${1:?name a kernel} in
debug)
	cached "debug-$(digest "$TOP/scripts/debug-kernel.config")" \
		"Building the debug kernel (once; about 12 minutes on two cores)" \
		build_debug
	;;
*/*)
	image=$1/arch/x86/boot/bzImage
	[ -f "$image" ] || die "$1 is not a built x86 kernel tree: no $image"
	cached "tree-$(digest "$image")" "Collecting the modules of $1" \
		adopt_tree "$(realpath "$1")"
	;;
5.10) from_suites amd64 amd64 x86_64-linux-gnu bullseye ;;
newest) from_suites amd64 amd64 x86_64-linux-gnu trixie trixie-backports ;;
arm64) from_suites arm64 arm64 aarch64-linux-gnu trixie ;;
*)
	headers=$(headers_package "$1") || unavailable "$1"
	debian_kernel "$headers"
	;;
esac
