# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# What is installed for the kernel whose build directory is $kdir.
PATH=$PATH:/usr/sbin:/sbin
release=$(sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' "${kdir:?}/include/generated/utsrelease.h")

die() {
	echo "$*" >&2
	exit 1
}

# The system that the kernel is installed in, which need not be the running one.
root=$kdir
until [ -z "$root" ] || [ -d "$root/lib/modules/$release" ]; do
	root=${root%/*}
done
root=${root%/usr}

# installed NAME: the file that modprobe would load there.
installed() {
	file=$(modinfo -b "$root/" -k "$release" -n "$1" 2>/dev/null) && [ -f "$file" ] && echo "$file"
}

# symbol_versions FILE...: those that these modules need, and give. EL 8's
# modprobe cannot show the second kind.
symbol_versions() {
	for file; do
		modprobe --dump-modversions "$file" && modprobe --show-exports "$file"
	done 2>/dev/null | grep -v '^0x0*[[:space:]]'
}

# agrees SYMVERS: with the versions on standard input, of which it lists some.
agrees() {
	awk 'NR == FNR { version[$2] = $1; next }
		$2 in version { if (version[$2] == $1) same++; else other++ }
		END { exit other || !same }' "$1" -
}
