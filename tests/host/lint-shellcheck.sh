#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Every shell script.
# timeout: 600
# shellcheck source=tests/lib/lint.sh
. "$(dirname "$0")/../lib/lint.sh"

# Single quotes hold the commands for a node, so SC2016 would be all noise.
lint() {
	sources -name '*.sh' -o -name run -o -name init -o -name '*.bash' \
		-o -name dkms.conf -o -name '*.postinst' -o -name '*.prerm' |
		xargs -0 -n 16 -P "$(nproc)" shellcheck -x -f gcc -e SC2016
}

check "shellcheck is silent" lint
