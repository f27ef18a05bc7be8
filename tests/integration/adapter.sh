#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A device with an adapter's limits, slow commands, errors and events.
# needs: guests
# timeout: 400
# shellcheck source=tests/lib/transport.sh
. "$(dirname "$0")/../lib/transport.sh"

# with PARAMETER...: both nodes start again, on such an adapter.
with() { both "unload; dmesg -C; adapter $*; load peer_credits=32 timeout=20"; }

# bench_fails put|get CAUSE OPTION...
bench_fails() {
	json ".runs[0].error | test(\"$2\")" \
		on a "fails o2ibctl bench $1 $B --json --count 1 ${*:3} 2>/dev/null"
}

burst() { bench a get --size 64K --concurrency 32 --count 128; }
dialled_once() { on a "reads 'nets/*/stats/dials' 1"; }

with mr_pages=128
check "small regions: adding the net warns" on a 'dmesg | grep "rxe0 covers 512 KiB"'
check "a larger GET fails, and its reason names the size" bench_fails get '512 KiB' --size 1M
check "a larger PUT fails for the peer's regions" bench_fails put 'region of the peer' --size 1M
check "whose log names the size" on b 'dmesg | grep "mapping failed.*(512 KiB)"'
for op in put get; do
	check "a $op of 512 KiB is verified" bench a $op --size 512K --offset 0,1 --remote-offset 0,1 --count 2
done
check "on the same connection" dialled_once

with max_mr=6 command_us=500
check "six regions serve 32 GETs at once" burst
check "and 32 PUTs" bench b put --size 64K --concurrency 32 --count 128
check "and the device was never asked for more" on a adapter_reads refusals 0
check "nothing is left" settled

with command_us=500
on a adapter_set max_mr 3
check "regions that run out unannounced serve them too" burst
check "and the log has the errno" on a 'dmesg | grep "rxe0 could not create a memory region: error -12"'

with command_us=500
burst
# It outlasts every timer of an idle connection but the keepalive.
sleep 45
commands=$(on a 'cat $ADAPTER/region_commands')
burst
check "a burst, a pause and the same burst take no more commands" \
	on a adapter_reads region_commands "$commands"
check "memory pressure takes the regions back" on a 'exceeds objects/mrs 0; sleep 0.5
	echo 2 >/proc/sys/vm/drop_caches; eventually 10 adapter_reads regions 0'
check "and traffic makes them again" burst

check "a port error takes the interface down" on a 'adapter_set event port_err; link_is no_carrier'
check "and it returns with the port" on a 'adapter_set event port_active; within 5 link_is up'
check "and with its connection" eval 'burst && dialled_once'

traffic_start a get
on a adapter_set event fatal
check "a fatal error takes the interface down" on a link_is device_failed
check "and closes its connections" on a eventually 10 exceeds closed/device_error 0
on a adapter_set event port_active
check "the load resumes once a port is active" on a 'link_is up; moving'
check "with no wrong byte" traffic_stop a
settled

on a adapter_set qp_errno 5
check "a verb's failure is not called a lack of memory" ping_fails a 10 local 'reported an error'
check "and the log has its errno" on a 'dmesg | grep "rxe0 could not create a .* queues: error -5"'

on a 'unload; adapter no_fast_reg=1; load networks='
check "a device without fast registration is refused" on a '
	fails o2ibctl net add --net o2ib0 --if $IF 2>&1 | grep "no fast memory registration"'
check "and the log names it" on a 'dmesg | grep "rxe0 has no fast memory registration"'
