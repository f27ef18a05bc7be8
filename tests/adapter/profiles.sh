#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The data-path test, under the limits that each adapter's driver has in Linux 6.12.
# The time that a command takes is a guess.
# needs: guests
# timeout: 1800
# shellcheck source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"
# shellcheck source=tests/lib/data-path.sh
. "$TOP/tests/lib/data-path.sh"

# profile NAME LARGEST_TRANSFER PARAMETER...
profile() {
	both "unload; adapter ${*:3}"
	check_data_path "$2" "$1: "
	check "$1: the device refused nothing" both adapter_reads refusals 0
}

profile mlx5 1M sges=30 inline_bytes=256 command_us=200
profile mlx4 1M inline_bytes=0 mr_pages=511 command_us=200
profile hfi1 1M sges=96 inline_bytes=0 page_sizes=0x1000 max_mr=65536 command_us=10000
profile e810 1M sges=13 inline_bytes=101 mr_pages=262144 page_sizes=0x40201000 command_us=200
profile x722 1M sges=3 inline_bytes=48 mr_pages=262144 page_sizes=0x201000 command_us=200
profile bnxt_re 1M sges=6 inline_bytes=96 mr_pages=512 command_us=1000
profile cxgb4 512K sges=17 inline_bytes=280 mr_pages=128 command_us=200
profile cxgb4-32 128K sges=17 inline_bytes=280 mr_pages=32 command_us=200
profile erdma 1M sges=6 inline_bytes=96 mr_pages=512 page_sizes=0x1000 command_us=200
