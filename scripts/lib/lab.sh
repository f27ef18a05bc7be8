# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# From names of kernels to running guests that have our modules built for them.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"
# shellcheck source=scripts/lib/guests.sh
. "$TOP/scripts/lib/guests.sh"

declare -A kernel_dir=() kernel_lustre=() kernel_modules=()

# kernel_of MODULE: the cached kernel that it was built for, which is one of
# Debian's, the debug kernel, or one of the built trees in $TREES.
kernel_of() {
	local release dir
	release=$(modinfo -F vermagic "$1" | cut -d' ' -f1)
	for dir in 6.12 6.1 ${TREES-} debug; do
		dir=$("$TOP/scripts/kernel.sh" "$dir" 2>/dev/null) || continue
		[ ! -d "$dir/root/lib/modules/$release" ] || { echo "$dir" && return; }
	done
	say "$1 is built for Linux ${release:-(unknown)}: name that kernel's tree in TREES"
	return 1
}

# find_kernel NAME: what kernel.sh takes, or "lustre" or "lustre-lts" for the
# kernel of $LUSTRE or $LUSTRE_LTS. Returns 77 if there is none to be had.
find_kernel() {
	local variable=${1^^} dir
	variable=${variable/-/_}
	[ -z "${kernel_dir[$1]-}" ] || return 0
	case $1 in
	lustre | lustre-lts)
		[ -n "${!variable-}" ] || { say "$variable is not set" && return 77; }
		kernel_lustre[$1]=$(realpath "${!variable}")
		dir=$(kernel_of "${kernel_lustre[$1]}/lnet/lnet/lnet.ko") || return
		;;
	*) dir=$("$TOP/scripts/kernel.sh" "$1") || return ;;
	esac
	kernel_dir[$1]=$dir
}

# top_make ARGUMENT...: our Makefile, free of any make that called us.
top_make() {
	env -u MAKEFLAGS -u MAKELEVEL -u KERNEL make -C "$TOP" -j"$(nproc)" \
		--no-print-directory "$@"
}

# build_for KERNEL: the modules, once in a run.
build_for() {
	[ -z "${kernel_modules[$1]-}" ] || return 0
	find_kernel "$1" || return
	local dir arguments=(KDIR="${kernel_dir[$1]}/build" LUSTRE="${kernel_lustre[$1]-}")
	dir=$(top_make -s "${arguments[@]}" builddir)
	(step "Building for kernel $1" "$dir.log" \
		top_make "${arguments[@]}" TESTS="${TESTS-1}" all) || return
	kernel_modules[$1]=$dir
}

# boot_guests KERNELS NODE...
boot_guests() {
	local kernels nodes=("${@:2}") kernel n
	IFS=+ read -ra kernels <<<"$1"
	say "Booting ${#nodes[@]} guests on kernel $1"
	LAB=$(mktemp -d -t o2iblnd.XXXXXX)
	export LAB
	mkdir "${nodes[@]/#/$LAB/}"
	echo "$1" >"$LAB/kernels"
	for n in "${!nodes[@]}"; do
		kernel=${kernels[n]-${kernels[-1]}}
		guest_start "${nodes[n]}" "${kernel_dir[$kernel]}" \
			"${kernel_modules[$kernel]}" "${kernel_lustre[$kernel]-}" || return
	done
	guests_wait "${nodes[@]}"
}

# lab_up KERNELS [NODES]: boot guests into a new $LAB. KERNELS is one name for
# all, or a name for each joined by "+". Reads $CPUS and $MEMORY (MiB).
lab_up() {
	local nodes=(a b c d) kernel
	nodes=("${nodes[@]:0:${2:-2}}")
	for kernel in ${1//+/ }; do
		build_for "$kernel" || return
	done
	boot_guests "$1" "${nodes[@]}" && return
	if cat "$LAB"/?/console.log | died_booting; then
		guests_stop
		boot_guests "$1" "${nodes[@]}" && return
	fi
	head -n 40 "$LAB"/?/console.log "$LAB"/?/qemu.log >&2
	say "the guests did not boot"
	return 1
}

# on_each SECONDS COMMAND: on every node at once.
on_each() {
	local node pid pids=() status=0
	for node in ${NODES:-$(guest_nodes)}; do
		node_run "$node" "$1" "$2" &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do
		wait "$pid" || status=$?
	done
	return $status
}
