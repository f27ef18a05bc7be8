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

# What modprobe will run. It fills in the options, which are meant to be split.
lint_switch() {
	modprobe --config o2iblnd/lnet --dirname "$T" --showconfig |
		sed -nE 's/^(install|remove) ko2iblnd //p' | split -l 1 - "$T/command."
	shellcheck -s sh -f gcc -e SC2010,SC2015,SC2086,SC2116 "$T"/command.a{a,b}
}

check "shellcheck is silent" lint
check "and about the commands for modprobe" lint_switch
