#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# For each kind of trouble, doctor and the log name that cause and no other.
# needs: guests
# faults: F29
# shellcheck source=tests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=tests/lib/operator.sh
. "$TOP/tests/lib/operator.sh"

# finds CAUSE WORDS [DOCTOR'S ARGUMENT...]
finds() {
	local cause=$1 words=$2 report status=0
	shift 2
	report=$(o2ibctl doctor --json "$@") || status=$?
	same "$status $(jq -r '[.cause, (.remedy | length > 0),
		([.steps[] | select(.result == "failed")] | length)] | join(" ")' <<<"$report")" \
		"1 $cause true 1"
	has "$report" "$words"

	# shellcheck disable=SC2317
	told() { logged >>/tmp/logged && grep -qF "$words" /tmp/logged; }
	eventually 15 told
	cat /tmp/logged
	fails grep -vF "$words" /tmp/logged
}

forget() {
	logged >/dev/null
	: >/tmp/logged
}

healthy() {
	exits 3 "run 'modprobe o2iblnd'" o2ibctl doctor
	load
	exits 0 'a get of 1 MiB was verified' o2ibctl doctor "$B"
	exits 1 'no route to the peer' o2ibctl doctor 203.0.113.9@o2ib
	exits 1 'o2ib5: this node has no interface on that net' o2ibctl doctor "$B_ADDR@o2ib5"
}

# The line has both ends, the step, and the age that the deadline gives it.
true_age() {
	local line age
	line=$(head -n 1 /tmp/logged)
	has "$line" "$A to $B: connecting failed after "
	age=${line#*after } age=${age%% *}
	((age >= 2900 && age < 10000))
}

on b load
check "a healthy path passes, and local mistakes are named" at a healthy
on b rmmod o2iblnd_selftest
check "a peer without the self-test is no fault" at a exits 0 'does not run o2iblnd_selftest' \
	o2ibctl doctor "$B" --timeout 2

on a o2ibctl net add --net o2ib7 --if eth0
at a forget
at b forget
check "the wrong net number" at a finds refused_nid 'check the net number' "$B_ADDR@o2ib7"
check "and the peer logs its side of that" has "$(at b logged)" \
	"$B_ADDR@o2ib7 to $A_ADDR@o2ib7: accepting failed"
on a o2ibctl net del --net o2ib7

on a o2ibctl disconnect all
on b unload
at a forget
check "no module on the peer" at a finds no_listener 'nothing listens at the peer' "$B"

on b load
on a "ip neigh replace $B_ADDR dev eth0 nud permanent lladdr $(on b cat /sys/class/net/eth0/address)
	o2ibctl set_param timeout=3"
at_exit on a ip neigh del "$B_ADDR" dev eth0
at a forget
pause b
check "a silent peer" at a finds connect_timeout 'the peer is silent' "$B"
resume b
check "and the line gives its true age" at a true_age

at a forget
carrier a eth0 off
on a "eventually 20 grep -q down $S/nets/o2ib:eth0/state"
check "link down" at a finds no_carrier 'the link is down' "$B"
carrier a eth0 on
on a "eventually 20 grep -q up $S/nets/o2ib:eth0/state; rdma link del rxe1"

at a forget
check "no RDMA device refuses a net" at a exits 1 'no RDMA device' \
	o2ibctl net add --net o2ib1 --if eth1
check "no RDMA device" at a finds no_device 'has no RDMA device' "$B1"

on a o2ibctl net del --net o2ib
spawn squatter a rping -s -a "$A_ADDR" -p 987
on a 'listening() { rdma resource show cm_id | grep LISTEN; }; eventually 20 listening'
at a forget
on a o2ibctl net add --net o2ib --if eth0 --wait
check "the port taken" at a finds port_taken 'port is taken'
signal squatter
await squatter || :
check "all is well once the cause is gone" on a "eventually 20 o2ibctl doctor $B"
