#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Put a guest kernel into the cache, installing nothing, and print its
# directory. That holds "vmlinuz", "build" (a KDIR) and "root/lib/modules".
#
# usage: kernel.sh 6.1 | 6.12 | default | debug | <built kernel tree>
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"

depends() {
	apt-cache depends "$1" 2>/dev/null |
		awk -v want="$2" '/Depends:/ && $2 ~ want { print $2; exit }'
}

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

unpack() {
	local root=$1 deb
	shift
	mkdir -p "$root/debs"
	(cd "$root/debs" && apt-get download "$@")
	for deb in "$root"/debs/*.deb; do
		dpkg-deb -x "$deb" "$root"
	done
	rm -r "$root/debs"
}

unpack_debian() {
	local dir=$1 headers=$2 release=${2#linux-headers-} root=$1/root link

	unpack "$root" "$headers" "linux-image-$release" \
		"$(depends "$headers" '^linux-headers-.*-common')" \
		"$(depends "$headers" '^linux-kbuild-')"
	[ -d "$root/lib" ] || ln -s usr/lib "$root/lib"

	# The packages expect to be installed: point their paths at the cache.
	sed -i "s| /usr/src/| $root/usr/src/|g" "$root/usr/src/$headers/Makefile"
	find "$root/usr/src" -type l -lname '/*' | while read -r link; do
		ln -sfn "$root$(readlink "$link")" "$link"
	done
	depmod -b "$root" "$release"
	ln -s "root/boot/vmlinuz-$release" "$dir/vmlinuz"
	ln -s "root/usr/src/$headers" "$dir/build"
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
*)
	if ! headers=$(headers_package "$1"); then
		say "apt offers no Debian kernel $1 here"
		exit 77
	fi
	cached "${headers#linux-headers-}" \
		"Unpacking Debian's kernel ${headers#linux-headers-} into $CACHE" \
		unpack_debian "$headers"
	;;
esac
