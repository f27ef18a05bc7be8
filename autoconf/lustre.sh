#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Find a Lustre to build against. Print the directory of its headers, and then
# the one with its config.h and Module.symvers. What its packages leave out is
# made in ./remade.
#
# usage: lustre.sh KDIR yes | DIR
kdir=$1 choice=$2
# shellcheck source=autoconf/target.sh
. "$(dirname "$0")/target.sh"

has_headers() {
	[ -f "$1/include/linux/lnet/lib-lnet.h" ] || [ -f "$1/lnet/include/lnet/lib-lnet.h" ] ||
		[ -f "$1/linux/lnet/lib-lnet.h" ] || [ -f "$1/lnet/lib-lnet.h" ]
}

is_build() { [ -f "$1/config.h" ] && grep -qsw lnet_register_lnd "$1/Module.symvers"; }

# dkms_builds SOURCE: where DKMS keeps what it made of it for the target kernel.
dkms_builds() {
	for version in "$root"/var/lib/dkms/*/*; do
		[ "${1##*/}" != "$(basename "${version%/*}")-${version##*/}" ] ||
			printf '%s\n' "$version/$release"/*
	done
}

# builds_of SOURCE...: a line for each build, after its source and a tab. It may
# be at the top, in a development package's ARCH/FLAVOUR, or with DKMS. Links
# such as /usr/src/lustre lead to the same one twice.
builds_of() {
	for source; do
		has_headers "$source" || continue
		source=$(realpath "$source")
		{ printf '%s\n' "$source" "$source"/*/* && dkms_builds "$source"; } | while read -r build; do
			if is_build "$build"; then
				printf '%s\t%s\n' "$source" "$(dirname "$(realpath "$build/config.h")")"
			elif [ -d "$build/module" ] && [ -f "$source/dkms.conf" ]; then
				printf '%s\t%s\n' "$source" "$build"
			fi
		done
	done | awk -F '\t' '!seen[$2]++'
}

# is_installed BUILD: symbol versions seldom change between releases of Lustre,
# so the release must agree too.
is_installed() {
	is_build "$1" || { cmp -s "$1/module/${lnet##*/}" "$lnet"; return; }
	version=$(modinfo -b "$root/" -k "$release" -F version obdclass 2>/dev/null)
	[ -z "$version" ] || grep -qF "LUSTRE_VERSION_STRING \"$version\"" "$1/config.h" || return
	versions=$(for name in lnet ksocklnd lnet_selftest; do
		symbol_versions "$(installed $name)"
	done | grep .) || return 0
	echo "$versions" | agrees "$1/Module.symvers"
}

only_installed() {
	while IFS=$tab read -r source build; do
		[ -z "$build" ] || ! is_installed "$build" || printf '%s\t%s\n' "$source" "$build"
	done
}

# remake_config SOURCE COPY: by the steps ahead of make in its dkms.conf.
remake_config() {
	cp -a "$1" "$2" && cd "$2" || return
	env -i PATH="$PATH" dkms_tree="$root/var/lib/dkms" kernelver="$release" kernel_source_dir="$kdir" \
		bash -c '. ./dkms.conf; [[ $MAKE == *configure*"&& make"* ]] && eval "${MAKE%&& make*}"'
}

# Debian's DKMS package keeps only the modules. This takes minutes, so it is kept.
remake_build() {
	build=$PWD/remade/lustre-$(cksum <"$lnet" | tr ' ' -)
	! is_build "$build" || return 0
	echo "Running the configure of $source, as DKMS kept no config.h" >&2
	rm -rf "$build" && mkdir -p "$build" || exit
	(remake_config "$source" "$build/copy") >"$build/log" 2>&1 </dev/null ||
		die "$(tail "$build/log"; echo "that failed; the log is $build/log")"
	mv "$build/copy/config.h" "$build" && rm -rf "$build/copy" || exit
	for name in libcfs lnet; do
		modprobe --show-exports "$(installed $name)" |
			awk -v module=$name -v OFS='\t' '{ print $1, $2, module, "EXPORT_SYMBOL", "" }'
	done >"$build/Module.symvers"
}

count() { printf %s "$builds" | grep -c .; }

tab=$(printf '\t')
lnet=$(installed lnet)
if [ "$choice" = yes ]; then
	[ -n "$lnet" ] || die "no Lustre is installed for Linux $release: it has no lnet module. Install it, or name a built tree with --with-lustre=DIR"
	builds=$(builds_of "$root"/usr/src/*lustre* "$root"/usr/src/lustre/* | only_installed)
	[ -n "$builds" ] || die "Linux $release loads $lnet, and no $root/usr/src/*lustre* holds the headers that go with it. Install Lustre's kmod development package, or name the tree that it was built in with --with-lustre=DIR"
elif [ -f "$choice/config.h" ]; then
	builds=$choice$tab$choice
else
	builds=$(builds_of "$choice")
	[ "$(count)" -le 1 ] || builds=$(echo "$builds" | only_installed)
	[ -n "$builds" ] || die "$choice has no config.h for Linux $release, or no LNet headers: name a built Lustre tree, its development package or its DKMS source"
fi
[ "$(count)" = 1 ] ||
	die "$(echo "more than one Lustre fits Linux $release. Name one with --with-lustre=DIR:"
		echo "$builds" | awk -F '\t' '{ print "  " $1 ", built in " $2 }')"

source=${builds%"$tab"*} build=${builds#*"$tab"}
if [ ! -f "$build/config.h" ]; then
	[ -n "$lnet" ] || die "DKMS has built $source for Linux $release, but not installed it"
	remake_build
fi
printf '%s\n' "$source" "$build"
