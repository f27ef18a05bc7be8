#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Kernel coding style, in every C file.
# reads: debug
# timeout: 600
# shellcheck source=tests/lib/lint.sh
. "$(dirname "$0")/../lib/lint.sh"

checkpatch() {
	sources -name '*.[ch]' |
		xargs -0 -n 8 -P "$(nproc)" "${kernel_dir[debug]}/build/scripts/checkpatch.pl" \
			--no-tree --quiet --terse --no-summary --show-types --file
}

check "checkpatch is silent" checkpatch
