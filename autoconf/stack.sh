#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Print the RDMA stack to build against: "kernel", or a vendor's directory.
#
# usage: stack.sh KDIR auto | kernel | DIR
kdir=$1 choice=$2
# shellcheck source=autoconf/target.sh
. "$(dirname "$0")/target.sh"

# The rdma_cm that modprobe would load, unless it is the kernel's own.
vendor_module() {
	file=$(installed rdma_cm) && [ "$(modinfo -F intree "$file")" != Y ] && echo "$file"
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
	if versions=$(symbol_versions "$module"); then
		echo "$versions" | agrees "$1/Module.symvers"
	else
		[ "${1##*/}" = "$release" ]
	fi
}

# Only an index of the kernel's modules tells which stack it loads.
check_index() {
	[ ! -s "$root/lib/modules/$release/modules.dep.bin" ] || ! command -v modinfo >/dev/null ||
		return 0
	for dir in "$root"/usr/src/ofa_kernel*; do
		[ ! -d "$dir" ] || die "$dir holds a vendor's RDMA stack, and there is no telling whether Linux $release loads it: that takes kmod, and that kernel's modules under $root/lib/modules. Say which with --with-o2ib=DIR or --with-o2ib=kernel"
	done
}

pick() {
	[ -n "$module" ] || { check_index && echo kernel && return; }
	for dir in "$root"/usr/src/ofa_kernel*/*/"$release" "$root"/usr/src/ofa_kernel*/"$release" \
		"$root"/usr/src/ofa_kernel*/default "$root"/usr/src/ofa_kernel*; do
		! lacks "$dir" >/dev/null && built "$dir" && realpath "$dir" && return
	done
	die "Linux $release loads $module, and no $root/usr/src/ofa_kernel* holds the headers and symbols that go with it. Install the vendor's development package for this kernel, or use --with-o2ib=DIR"
}

warn() {
	echo "WARNING: Linux $release loads ${module:-its own rdma_cm}, which is not from the stack that --with-o2ib names. Unless that changes, o2iblnd will not load" >&2
}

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
