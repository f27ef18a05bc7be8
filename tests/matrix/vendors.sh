#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each built tree of MLNX_OFED or DOCA in $STACKS is found and built against. If
# an rdma_rxe.ko has been built in it, it also moves data.
# faults: F26 F27
# kernels: none
# timeout: 3600
# shellcheck source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"
# shellcheck source=tests/lib/system.sh
. "$TOP/tests/lib/system.sh"
# shellcheck source=tests/matrix/lib/guests.sh
. "$TOP/tests/matrix/lib/guests.sh"

is_found_and_built_against() {
	make_system "$TOP/build/vendor-system" "${kernel_dir[$name]}"
	mkdir -p "$system/usr/src/ofa_kernel/x86_64"
	ln -s "$stack" "$system/usr/src/ofa_kernel/x86_64/$release"
	install_modules "$stack"/{compat,drivers/infiniband/core}/*.ko
	builds_silently LUSTRE= TESTS=1 VARIANT=vendor
	grep "RDMA: *$stack\$" "$T/build"
}

# answer_is_read SYMBOL PATTERN: configure said yes just if the header has it.
answer_is_read() {
	local expected
	expected=$(grep -cPz "$2" "$stack/include/rdma/rdma_cm.h" || true)
	[ "$(grep -c "O2IB_HAVE_$1 " "$built/config.h")" = "$expected" ]
}

answers_are_read() {
	answer_is_read RDMA_CONNECT_LOCKED 'int rdma_connect_locked\('
	answer_is_read RDMA_REJECT_REASON 'int rdma_reject\([^)]*reason\)'
}

moves_data() {
	local op
	boot "$name+6.12"
	on a "for module in rdma_ucm rdma_rxe rdma_cm iw_cm ib_cm ib_uverbs ib_core; do
			[ ! -d /sys/module/\$module ] || rmmod \$module
		done
		insmod /host$stack/compat/mlx_compat.ko
		for module in ib_core ib_cm iw_cm rdma_cm ib_uverbs; do
			insmod /host$stack/drivers/infiniband/core/\$module.ko
		done
		insmod /host$provider; fabric_up rxe; MODULES=$built load
		reads connect_variant rdma_connect_locked"
	on b 'fabric_up rxe; load'
	for op in put get; do
		bench a $op --size 1,4096,65537,1M --offset 1 --count 2
		bench b $op --size 1,4096,65537,1M --offset 1 --count 2
	done
	settled
	both unload
	power_off_quietly
}

[ -n "${STACKS-}" ] || skip "STACKS is not set"
top_make -s configure
for stack in $STACKS; do
	stack=$(realpath "$stack") name=${stack##*/}
	kernel_dir[$name]=$(kernel_of "$stack/drivers/infiniband/core/rdma_cm.ko")
	check "$name: is found, and built against without a warning" is_found_and_built_against
	check "$name: the probes' answers are what its headers say" answers_are_read
	provider=$(find "$stack" -name rdma_rxe.ko -print -quit)
	if [ -n "$provider" ]; then
		LIMIT=200 check "$name: moves verified data" moves_data
	else
		echo "skip $name: moving data needs an rdma_rxe.ko in it" >>"$RESULTS"
	fi
done
