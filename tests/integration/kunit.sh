#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The KUnit suites.
# kernels: debug
# needs: guests
# timeout: 600
# shellcheck source=tests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

# A suite that cannot start has no cases, and only its own line says so.
cases() {
	on a 'grep -H "^ *\(not \)\?ok " /sys/kernel/debug/kunit/*/results' |
		sed -nE -e 's|^.*/([^/]+)/results: {4}(ok\|not ok) [0-9]+ (- )?|\2 \1: |p' \
			-e 's|^.*/([^/]+)/results:not ok .*|not ok \1: the whole suite|p'
}

on a '[ -d /sys/kernel/debug/kunit ] || modprobe kunit'
LIMIT=500 on a 'insmod "$MODULES/o2iblnd_kunit.ko"'
on a 'grep -hE -A 4 "(EXPECTATION|ASSERTION) FAILED" /sys/kernel/debug/kunit/*/results || true'
tap cases
