#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What doctor, "peer show" and the metrics say of a node that is cut off, and after it.
# needs: guests
# faults: F29
# shellcheck disable=SC2016 source=tests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=tests/lib/operator.sh
. "$TOP/tests/lib/operator.sh"

# metric NAME CONDITION: of its value v, on the first rail if it has labels.
metric() {
	on a o2ibctl metrics | awk -v name="o2iblnd_$1" "(\$1 == name || index(\$1, name \"{\") == 1) &&
		!/eth1/ { print; v = \$2; found = 1 } END { exit !(found && $2) }"
}

no_peer_is_no_pass() {
	exits 7 'knows of no peer' o2ibctl doctor
	exits 0 'No peer was tried' o2ibctl doctor --local
}

differences() {
	local built
	built=$(modinfo -F srcversion "$MODULES/o2iblnd.ko")
	mkdir -p /tmp/bin
	printf '#!/bin/sh\necho $ON_DISK\n' >/tmp/bin/modinfo
	chmod +x /tmp/bin/modinfo
	printf 'options o2iblnd timeout=9 keepalive=5\noptions o2iblnd timeout=0x4\n' >/tmp/options.conf
	export PATH=/tmp/bin:$PATH MODPROBE_OPTIONS='-C /tmp/options.conf'
	same "$(ON_DISK=$built o2ibctl doctor --local | grep ^warning | tr -s ' ')" \
		"warning options keepalive is 100, but modprobe's configuration has 5"
	ON_DISK=0123ABC exits 0 'module on disk is not the one' o2ibctl doctor --local
}

both 'load "networks=o2ib0(eth0,eth1)" timeout=4'
B1=198.51.100.2@o2ib
check "with no peer to try, doctor does not pass" at a no_peer_is_no_pass
check "it notices another module or option on disk" at a differences
check "a ping lists the NID that was asked first, and then the rest" \
	json ".nids == [\"0@lo\", \"$B1\", \"$B\"]" \
	on a o2ibctl ping "$B1" --source 198.51.100.1@o2ib --json
check "doctor tries each rail" json '[.steps[] | select(.step == "route")] | length == 2' \
	on a "o2ibctl doctor $B --json --timeout 1 || true"

check "with a large transfer too" json '.steps[-2:] | all(.step == "large" and .result == "ok")' \
	on a "o2ibctl doctor $B1 --json --timeout 3 || true"

# A connect between the rails may still be under way, and would fail after the reset.
both 'o2ibctl net del --net o2ib --if eth1; eventually 20 at_rest; o2ibctl stats reset'
on a o2ibctl ping "$B"
check "a known peer that answers passes" at a exits 0 'a ping took' o2ibctl doctor
check "a peer that fails does not hide the next" json \
	'.cause == "no_net" and any(.steps[]; .detail | test("get of 1 MiB was verified"))' \
	on a fails o2ibctl doctor "$B_ADDR@o2ib5" "$B" --json
check "no peer is down" metric peers_down 'v == 0'

pause b
spawn ping a o2ibctl ping "$B" --timeout 30
check "a waiting message shows" eventually 10 metric longest_wait_seconds 'v >= 0.9'
fails await ping
check "the deadline ends the check, without a verdict" \
	at a within 5 exits 7 'the deadline' o2ibctl doctor "$B" "$B" --deadline 1
check "a node that is cut off fails" at a exits 1 'Remedy' o2ibctl doctor
on a 'eventually 20 reads objects/peers 0'
check "the failure outlasts the peer" json \
	'.peers | length == 1 and (.[0] | .state == "down" and (.last_failure | test("timeout|address")))' \
	on a o2ibctl peer show "$B" --failed --json
check "which is listed only on request" at a exits 5 'It failed' o2ibctl peer show "$B"
check "which is counted as down" metric peers_down 'v == 1'
check "the histogram has the slow messages" on a 'exceeds "nets/*/stats/took_10s" 0
	reads "nets/*/stats/took_longer" 0; exceeds "nets/*/stats/latency_ms" 1000'

resume b
on a "eventually 30 o2ibctl ping $B"
check "until it is back" eventually 5 metric peers_down 'v == 0'
on a 'eventually 20 at_rest'
check "and has left in good order" metric peers_down 'v == 0'

on a o2ibctl ping "$B"
on b 'ip link set eth0 mtu 1500'
check "the node with too small an MTU finds that by itself" \
	at b exits 1 'path MTU is 4096, and eth0 has an MTU of 1500' o2ibctl doctor --local
check "a wrong MTU is named" at a exits 1 'same MTU' o2ibctl doctor "$B" --timeout 3
on b 'ip link set eth0 mtu 4200'
on a "eventually 30 o2ibctl ping $B; o2ibctl fault add break all --every 3 --count 1"
check "so is a break that replay hides" at a exits 1 'broke during a large' o2ibctl doctor "$B"
on a o2ibctl fault del all

carrier a eth0 off
on a link_is no_carrier
carrier a eth0 on
check "a flap is counted" metric link_downs_total 'v == 1'
