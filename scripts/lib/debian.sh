# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Debian's kernels and their compilers, unpacked and never installed.

# Empty for this system's own packages; see use_suites.
apt_options=()

# The archive that this system already takes Debian from.
debian_mirror() {
	apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' |
		sed -n 1p | grep .
}

# use_suites ARCHITECTURE SUITE...: turn to package lists of our own, a day old
# at most, in which nothing counts as installed and later suites are preferred.
use_suites() {
	local architecture=$1 dir=$CACHE/apt/${*: -1}-$1 mirror suite
	shift
	mirror=$(debian_mirror) || return
	mkdir -p "$dir"/{lists,archives}/partial
	for suite in "$@"; do
		echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
	done >"$dir/sources.list"
	cat >"$dir/apt.conf" <<-EOF
	#clear APT::Architectures;
	#clear APT::Update;
	APT::Architectures { "amd64"; "$architecture"; };
	APT::Default-Release "$suite";
	Acquire::Languages "none";
	Acquire::IndexTargets::deb::DEP-11::DefaultEnabled "false";
	Dir::Cache "$dir";
	Dir::Cache::pkgcache "pkgcache.bin";
	Dir::Etc::SourceList "$dir/sources.list";
	Dir::Etc::SourceParts "-";
	Dir::State "$dir";
	Dir::State::status "/dev/null";
	EOF
	apt_options=(-c "$dir/apt.conf")
	[ -z "$(find "$dir" -maxdepth 1 -name updated -mtime 0)" ] || return 0
	(step "Reading the package lists of $*" "$dir/log" \
		apt-get "${apt_options[@]}" update --error-on=any) && touch "$dir/updated"
}

# depends PACKAGE PATTERN: those of its dependencies that match.
depends() {
	apt-cache "${apt_options[@]}" depends "$1" 2>/dev/null |
		awk -v want="$2" '/Depends:/ { gsub(/[<>]/, ""); if ($2 ~ want) print $2 }'
}

extract() {
	local deb
	for deb in "$1"/debs/*.deb; do
		dpkg-deb -x "$deb" "$1"
	done
	rm -r "$1/debs"
}

# unpack DIRECTORY PACKAGE...
unpack() {
	mkdir -p "$1/debs"
	(cd "$1/debs" && apt-get "${apt_options[@]}" download "${@:2}")
	extract "$1"
}

# Packages expect to be installed: point their links into DIRECTORY.
relocate_links() {
	local link
	find "$1" -type l -lname '/*' | while read -r link; do
		ln -sfn "$1$(readlink "$link")" "$link"
	done
}

# unpack_headers DIRECTORY PACKAGE: DIRECTORY/build becomes a KDIR.
unpack_headers() {
	local root=$1/root name=${2%:*} parts
	mapfile -t parts < <(depends "$2" '^linux-(headers-.*-common|kbuild-|base-)' |
		sed '/^linux-base-/!s/:.*//')
	unpack "$root" "$2" "${parts[@]}"
	[ -d "$root/lib" ] || ln -s usr/lib "$root/lib"
	sed -i "s|\([ =]\)/usr/src/|\1$root/usr/src/|g" "$root/usr/src/$name/Makefile"
	ln -s "root/usr/src/$name" "$1/build"
}

# unpack_image DIRECTORY RELEASE
unpack_image() {
	local parts
	mapfile -t parts < <(depends "linux-image-$2" '^linux-(binary|modules)-')
	unpack "$1/root" "linux-image-$2" "${parts[@]}"
	depmod -b "$1/root" "$2"
	ln -s "$(cd "$1" && find root -type f -name 'vmlinuz*' -print -quit)" "$1/vmlinuz"
}

# bind_to_libraries TOOLS DIRECTORY...: make each program there run with the
# C library in TOOLS, which may be newer than this system's.
bind_to_libraries() {
	local libraries=$1/usr/lib/x86_64-linux-gnu:$1/lib/x86_64-linux-gnu loader program magic
	loader=$(find "$1" -path '*/x86_64-linux-gnu/ld-linux-x86-64.so.2' -print -quit)
	find "${@:2}" -type f -executable ! -name '*.so*' ! -name '*.elf' | while read -r program; do
		LC_ALL=C read -r -N 4 magic <"$program" || continue
		[ "$magic" = $'\177ELF' ] || continue
		# Debian's modpost and objtool only start one of these, found by their own name.
		! compgen -G "$program.real*" >/dev/null || continue
		mv "$program" "$program.elf"
		printf '#!/bin/sh\nexec "%s" --library-path "%s" "%s.elf" "$@"\n' \
			"$loader" "$libraries" "$program" >"$program"
		chmod +x "$program"
	done
}

# unpack_compiler DIRECTORY HEADERS TRIPLET: the gcc that built this kernel, and
# all that it and the kernel's build tools need. The KDIR then uses it unasked.
unpack_compiler() {
	local tools=$1/tools triplet=$3 gcc package kbuild
	gcc=$(sed -n 's/^CONFIG_GCC_VERSION=\(.*\)....$/gcc-\1/p' "$1/build/.config")
	package=$gcc-$triplet
	[ "$triplet" != x86_64-linux-gnu ] || package=$gcc
	kbuild=$(depends "$2" '^linux-kbuild-')

	mkdir -p "$tools/debs/partial"
	apt-get "${apt_options[@]}" -o Dir::Cache::archives="$tools/debs" -o Debug::NoLocking=1 \
		install -y --download-only --no-install-recommends "$package" "${kbuild%:*}"
	extract "$tools"
	relocate_links "$tools"
	bind_to_libraries "$tools" "$tools"/usr/{bin,lib*/gcc*} "$1"/root/usr/lib/linux-kbuild-*
	cat >>"$1/build/.kernelvariables" <<-EOF

	export PATH := $tools/usr/bin:\$(PATH)
	override CROSS_COMPILE = $tools/usr/bin/$triplet-
	CC = \$(CROSS_COMPILE)$gcc
	EOF
}
