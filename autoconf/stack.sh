#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Print the RDMA stack to build against: "kernel", or a vendor's directory.
#
# usage: stack.sh KDIR auto | kernel | DIR
kdir=$1 choice=$2
PATH=$PATH:/usr/sbin:/sbin
release=$(sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' "$kdir/include/generated/utsrelease.h")

die() {
	echo "$*" >&2
	exit 1
}

# The system that the kernel is installed in, which need not be the running one.
system_root() {
	dir=$kdir
	until [ -z "$dir" ] || [ -d "$dir/lib/modules/$release" ]; do
		dir=${dir%/*}
	done
	echo "${dir%/usr}"
}

# The rdma_cm that modprobe would load there, unless it is the kernel's own.
vendor_module() {
	file=$(modinfo -b "$root/" -k "$release" -n rdma_cm 2>/dev/null) &&
		[ -f "$file" ] && [ "$(modinfo -F intree "$file")" != Y ] && echo "$file"
}

# lacks DIR: print what keeps it from being a stack.
lacks() {
	for header in include/rdma/ib_verbs.h include/rdma/ib_cm.h include/rdma/rdma_cm.h; do
		[ -f "$1/$header" ] || { echo "$header" && return; }
	done
	for name in ib_core rdma_cm; do
		grep -qsE "[[:space:]/]${name}[[:space:]]" "$1/Module.symvers" ||
			{ echo "a Module.symvers with the symbols of $name" && return; }
	done
	return 1
}

# built DIR: did $module come from there? Names and links can be stale, so only
# without symbol versions does a directory's name decide.
built() {
	if ! versions=$(modprobe --dump-modversions "$module" 2>/dev/null | grep .); then
		[ "${1##*/}" = "$release" ]
		return
	fi
	{ echo "$versions" && modprobe --show-exports "$module" 2>/dev/null; } | awk '
		NR == FNR { version[$2] = $1; next }
		$2 in version && $1 !~ /^0x0+$/ { if (version[$2] == $1) same++; else other++ }
		END { exit other || !same }' "$1/Module.symvers" -
}

pick() {
	[ -n "$module" ] || { echo kernel && return; }
	for dir in "$root"/usr/src/ofa_kernel*/*/"$release" "$root"/usr/src/ofa_kernel*/"$release" \
		"$root"/usr/src/ofa_kernel*/default "$root"/usr/src/ofa_kernel*; do
		! lacks "$dir" >/dev/null && built "$dir" && realpath "$dir" && return
	done
	die "Linux $release loads $module, and no $root/usr/src/ofa_kernel* holds the headers and symbols that go with it. Install the vendor's development package for this kernel, or use --with-o2ib=DIR"
}

warn() {
	echo "WARNING: Linux $release loads ${module:-its own rdma_cm}, which is not from the stack that --with-o2ib names. Unless that changes, o2iblnd will not load" >&2
}

root=$(system_root)
module=$(vendor_module)
case $choice in
auto) pick ;;
kernel)
	[ -z "$module" ] || warn
	echo kernel
	;;
*)
	! missing=$(lacks "$choice") || die "$choice is not a built RDMA stack: it lacks $missing"
	{ [ -n "$module" ] && built "$choice"; } || warn
	realpath "$choice"
	;;
esac
