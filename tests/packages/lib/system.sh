# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# Sourced in place of test.sh by the tests that install into a fresh Debian.

# shellcheck source=tests/lib/transport.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../lib/transport.sh"
# shellcheck source=tests/packages/lib/boot.sh
. "$TOP/tests/packages/lib/boot.sh"

VERSION=$(<"$TOP/VERSION")
SITE=/etc/dkms/o2iblnd.conf
SWITCH=/lib/modprobe.d/00-o2iblnd-lnet.conf

# fresh_root: a copy of the cached root as $ROOT, and its two kernels as $OLD and $NEW.
fresh_root() {
	local cached status=0
	((EUID == 0)) || skip "needs root, for chroot"
	cached=$("$TOP/tests/packages/lib/root.sh") || status=$?
	((status != 77)) || skip "apt has no sources for Debian 12"
	((status == 0))
	ROOT=$(mktemp -d "$CACHE/roots/test.XXXXXX")
	at_exit "rm -rf --one-file-system $ROOT"
	# Under /usr, which is nearly all of it, files are replaced and never rewritten.
	cp -al "$cached/usr" "$ROOT"
	tar -cC "$cached" --exclude=./usr . | tar -xpC "$ROOT" --numeric-owner
	OLD=$(cd "$ROOT/lib/modules" && echo 6.1.*) NEW=$(cd "$ROOT/lib/modules" && echo 6.12.*)
	cp /etc/resolv.conf /etc/hosts "$ROOT/etc"
	echo 'APT::Install-Recommends "false";' >"$ROOT/etc/apt/apt.conf.d/no-recommends"
	use_ccache
	inside apt-get update
}

# These tests compile the same source a dozen times.
use_ccache() {
	mkdir -p "$CACHE/ccache" "$ROOT/var/cache/ccache"
	ln -s /usr/bin/ccache "$ROOT/usr/local/bin/gcc-12"
	ln -s /usr/bin/ccache "$ROOT/usr/local/bin/x86_64-linux-gnu-gcc-12"
	printf '%s\n' cache_dir=/var/cache/ccache max_size=1G hash_dir=false depend_mode=true \
		>"$ROOT/etc/ccache.conf"
	echo 'DPkg::Path "/usr/local/bin:/usr/sbin:/usr/bin";' >"$ROOT/etc/apt/apt.conf.d/ccache"
}

# inside COMMAND...: as "on" does, but in $ROOT. Its mounts and processes end with it.
inside() {
	echo "[$SECONDS s] root\$ $*" >>"$LOG"
	unshare --mount --pid --fork --kill-child sh -ec '
		mount -t proc proc "$1/proc"
		mount --bind "$2" "$1/var/cache/ccache"
		exec chroot "$1" env -i HOME=/root DEBIAN_FRONTEND=noninteractive \
			PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin \
			bash -e -o pipefail -c "$3"' - "$ROOT" "$CACHE/ccache" "$*"
}

# package TARGET [TREE]: make it, and put it in the root's /tmp.
package() {
	local tree=${2:-$TOP}
	TOP=$tree top_make "$1"
	cp "$tree"/build/packages/o2iblnd-*"$(<"$tree/VERSION")"*."${1/dist/tar.gz}" "$ROOT/tmp"
}

# hollow TREE: empty its modules, for a build that is only installed, never loaded.
hollow() {
	printf '%s\n' '#include <linux/module.h>' 'MODULE_LICENSE("GPL");' \
		'MODULE_VERSION(O2IB_VERSION_STRING);' |
		tee "$1/o2iblnd/main.c" >"$1/o2iblnd/selftest/main.c"
	printf '%s\n' 'o2iblnd-y := o2iblnd/main.o' \
		'o2iblnd_selftest-y := o2iblnd/selftest/main.o' >>"$1/Kbuild"
}

# when_built KERNEL
when_built() { stat -c %y "$ROOT/var/lib/dkms/o2iblnd/kernel-$1-x86_64/fingerprint"; }

# rebuilds_only KERNEL OTHER COMMAND...: the command has DKMS build for just the one.
rebuilds_only() {
	local one other
	one=$(when_built "$1") other=$(when_built "$2")
	"${@:3}"
	[[ $(when_built "$1") > $one && $(when_built "$2") == "$other" ]]
}

# stage_lnet DIRECTORY KERNEL: the files of a package that brings an lnet.ko.
stage_lnet() {
	mkdir -p "$1/lib/modules/$2/updates"
	cp "$ROOT/lib/modules/$2/kernel/drivers/net/dummy.ko" "$1/lib/modules/$2/updates/lnet.ko"
}

# prints TEXT COMMAND...: it succeeds, with just that output.
prints() {
	local output
	output=$("${@:2}")
	[ "$output" = "$1" ] || { printf 'expected:\n%s\nfound:\n%s\n' "$1" "$output" && return 1; }
}

# refuses TEXT COMMAND...: it fails, and says why.
refuses() {
	fails "${@:2}" 2>&1 | tee "$T/refusal"
	grep -F "$1" "$T/refusal"
}

# installed VERSION: that and no other, with each kernel's modules built for it.
installed() {
	local kernel module
	prints "$(printf "o2iblnd/$1, %s, x86_64: installed\n" "$OLD" "$NEW")" inside dkms status
	for kernel in "$OLD" "$NEW"; do
		for module in o2iblnd o2iblnd_selftest; do
			prints "$kernel" inside "modinfo -k $kernel -F vermagic $module | cut -d' ' -f1"
		done
		prints "$1" inside modinfo -k "$kernel" -F version o2iblnd
		inside ls "/lib/modules/$kernel/o2iblnd/{Module.symvers,include/o2iblnd/o2iblnd.h}"
	done
	inside "o2ibctl --version | grep -Fw $1"
}

# paths_named PATTERN: all over the root, but for what the tests put there.
paths_named() {
	(cd "$ROOT" && find . -path ./tmp -prune -o -path ./opt -prune -o -name "$1" -print)
}

nothing_left() {
	prints '' paths_named '*o2ib*'
	fails grep o2iblnd "$ROOT"/lib/modules/*/modules.dep
}

# readme_commands: those that install with DKMS.
readme_commands() {
	awk -v RS= '/^    .*make dkms/ { print; found = 1 } END { exit !found }' "$TOP/README.md"
}
