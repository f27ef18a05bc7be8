#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Two guests connect over Soft-RoCE and move verified data.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=scripts/lib/measure.sh
. "$(dirname "$0")/lib/measure.sh"

show() {
	printf '%s# %s\n' "$1" "$2"
	node_run "$1" 120 "cd \$MODULES; $2"
}

heading() { printf '\n== %s\n' "$*"; }

start_pair "${KERNEL:-default}"

heading "Load the transport and its load generator in both guests"
for node in a b; do
	show $node 'insmod o2iblnd.ko networks="o2ib0(eth0)" && insmod o2iblnd_selftest.ko'
done
show a 'o2ibctl net show'

heading "The first message opens the connection"
show a "o2ibctl ping $PEER@o2ib"
show a 'o2ibctl conn show'

heading "PUT and GET, with every byte checked"
for op in put get; do
	show a "o2ibctl bench $op $PEER@o2ib --size 64,4K,64K,1M --duration 2 --verify"
done

heading "For scale: bare RDMA writes between the same guests"
raw=$(raw_bandwidth)
echo "ib_write_bw, 1 MiB, 8 in flight: $raw MiB/s"

on_each 30 unload
check_consoles
heading "Done. These speeds are those of an emulated fabric; nothing was loaded on this machine."
