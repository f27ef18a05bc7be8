#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A guest survives its kernel patching its own code, as the first packet or tracepoint makes it do.
# needs: guests
# shellcheck disable=SC2016 source=tests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

# The switch is a static key in the scheduler, which the pipeline keeps running on each CPU.
check "code is patched while another CPU runs it" both '
	timeout 4 sh -c "dd if=/dev/zero bs=1 | dd of=/dev/null bs=1" &
	rounds=0
	while kill -0 $! 2>/dev/null; do
		echo $((++rounds % 2)) >/proc/sys/kernel/sched_schedstats
	done
	echo 0 >/proc/sys/kernel/sched_schedstats
	echo "$rounds rounds"
	((rounds > 1))'
