#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each command of o2ibctl, and the sysfs controls behind them.
# needs: guests
# faults: F29 F30
# shellcheck source=tests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=tests/lib/operator.sh
. "$TOP/tests/lib/operator.sh"

no_module() {
	exits 3 'modprobe o2iblnd' o2ibctl net show
	exits 3 'modprobe o2iblnd' o2ibctl ping "$B"
	insmod "$MODULES/o2iblnd.ko"
	exits 3 'modprobe o2iblnd_selftest' o2ibctl bench put "$B"
	insmod "$MODULES/o2iblnd_selftest.ko"
}

nets() {
	o2ibctl net add --net ' O2IB0 ' --if 'eth0 '
	printf ' o2ib1 ( eth1 ) , O2IB2(eth1)  TOS=8\r\n' >"$S/add_net"
	same "$(o2ibctl list_nids | xargs)" "$A 198.51.100.1@o2ib1 198.51.100.1@o2ib2"
	holds "$S/nets/o2ib2:eth1/tos" 8
	exits 1 'already on o2ib' o2ibctl net add --net o2ib --if eth0
	exits 1 'no such network interface' o2ibctl net add --net o2ib3 --if eth0,absent
	fails eval "echo 'o2ib3(eth0) toss=1' >$S/add_net"
	has "$(logged)" 'toss is no setting'
	exits 5 'no net o2ib3' o2ibctl net del --net o2ib3
	o2ibctl net del --net o2ib1 --if eth1
	echo o2ib2 >"$S/del_net"
	has "$(o2ibctl net show | xargs)" "PROBLEM o2ib eth0 $A up rxe0 portals 8 1 -1 50 -"
	same "$(o2ibctl list_nids)" "$A"
}

counted() {
	echo 1 >"$S/reset_stats"
	o2ibctl bench put "$B" --size 64k --count 10
	holds "$S/nets/o2ib:eth0/stats/bytes_sent" 655360
	holds "$S"/conns/*/stats/bytes_sent 655360
	has "$(o2ibctl stats | xargs)" 'bytes_sent 655360'
	o2ibctl stats reset
	holds "$S"/conns/*/stats/bytes_sent 0
}

disconnects() {
	# shellcheck disable=SC2317
	gone() { [ "$(<"$S/objects/conns")$(<"$S/objects/peers")" = 00 ]; }
	o2ibctl disconnect "12345-$B"
	eventually 10 gone
	exits 5 'is not a peer' o2ibctl disconnect "$B"
	exits 5 'not among the conns' o2ibctl conn show "$B"
	o2ibctl ping "$B"
	echo all >"$S/disconnect"
	eventually 10 gone
	holds "$S/closed/operator" 2
	has "$(</sys/kernel/debug/o2iblnd/closed)" "local=$A peer=$B step=established"
}

faults() {
	o2ibctl fault add drop "$B" --every 2 --count 1
	exits 1 '3 sent, 2 answered' o2ibctl ping "$B" --count 3 --timeout 2 --interval 1ms
	has "$(o2ibctl fault list | xargs)" "1 drop $B 2 1 0 2 1"
	o2ibctl fault del 1
	exits 5 'no such rule' o2ibctl fault del 1

	o2ibctl fault add delay all --delay 0.5
	o2ibctl ping "$B" --json | jq -e '.rtt_us.min >= 490000'
	o2ibctl fault del all

	o2ibctl fault add disconnect "$B" --count 1
	exits 1 "ping $B:" o2ibctl ping "$B" --timeout 2
	holds "$S/closed/operator" 3
	o2ibctl ping "$B"
	o2ibctl fault del all
}

rights() {
	local words nobody=(setpriv --reuid=65534 --regid=65534 --clear-groups /tmp/o2ibctl)
	local powerless=(setpriv --bounding-set=-net_admin)
	install -m 755 "$(command -v o2ibctl)" /tmp/o2ibctl
	for words in 'net show' 'conn show' 'peer show' list_nids stats metrics export \
		'doctor --local' 'get_param *.state' 'top --count 1 --interval 1ms'; do
		read -ra words <<<"$words"
		"${nobody[@]}" "${words[@]}" >/dev/null
	done
	exits 7 'trying a peer needs root' "${nobody[@]}" doctor
	exits 4 'needs root' "${nobody[@]}" net del --net o2ib
	exits 4 'needs root' "${powerless[@]}" o2ibctl disconnect all
	exits 4 'needs root' "${powerless[@]}" o2ibctl bench ping "$B"
	exits 1 'not permitted' "${powerless[@]}" bash -c "echo o2ib >$S/del_net"
	exits 1 'not permitted' "${powerless[@]}" bash -c "echo 9 >$P/timeout"
}

round_trip() {
	local before conn
	o2ibctl net add --net o2ib1 --if eth1 --peer-credits 255 --peer-credits-hiw 254 \
		--conns-per-peer 64 --tos 0 --timeout 86400
	before=$(o2ibctl export) conn=$(ls "$S/conns")
	same "$(o2ibctl import --json <<<"$before" | jq -c '[.nets[].action]')" '["keep","keep"]'
	same "$(ls "$S/conns")" "$conn"

	o2ibctl net del --net o2ib1
	o2ibctl import <<<"$before"
	same "$(o2ibctl export)" "$before"
	holds "$S/nets/o2ib1:eth1/timeout" 86400

	exits 1 'nothing was imported' o2ibctl import <<<'net: [
		{net: o2ib1, interfaces: eth1}, {net: o2ib4, interfaces: [eth0, absent]}]'
	same "$(o2ibctl export)" "$before"

	same "$(o2ibctl import --json "$TOP/tests/fixtures/config/format-1.yaml" |
		jq -c '[.nets[].action]')" '["replace","keep"]'
	has "$(o2ibctl import <<<'net: [{net: o2ib, interfaces: eth0, tunables: {tos: 4}}]')" tune
	same "$(o2ibctl get_param -n 'nets.*.tos' | sort | xargs) $(ls "$S/conns")" "106 4 $conn"
}

# plans YAML NETS: what import would add.
plans() {
	same "$(o2ibctl import --dry-run --json <<<"$1" |
		jq -r '[.nets[] | .net + ":" + .interface] | join(" ")')" "$2"
}

forms_with_mistakes() {
	exits 1 'no rule matches' o2ibctl import <<<'ip2nets: [{net-spec: o2ib, ip-range: 10.0.0.1}]'
	exits 2 'an address pattern' o2ibctl import <<<'ip2nets: [{net-spec: o2ib, ip-range: 10.0.0}]'
	exits 2 'no interface has the address' o2ibctl import <<<'net: [{net: o2ib, nid: 10.0.0.1@o2ib}]'
}

new_address() {
	local before
	before=$(o2ibctl export)
	ip address del 198.51.100.1/24 dev eth1
	ip address add 198.51.100.9/24 dev eth1
	eventually 10 holds "$S/nets/o2ib1:eth1/link" no_address
	has "$(o2ibctl import <<<"$before")" replace
	eventually 10 holds "$S/nets/o2ib1:eth1/nid" 198.51.100.9@o2ib1
	ip address del 198.51.100.9/24 dev eth1
	ip address add 198.51.100.1/24 dev eth1
	eventually 10 holds "$S/nets/o2ib1:eth1/link" no_address
	o2ibctl import <<<"$before"
	eventually 10 holds "$S/nets/o2ib1:eth1/link" up
}

odd_names() {
	local before
	o2ibctl net add --net o2ib9 --if '42,no,a"b\c' --wait
	before=$(o2ibctl export)
	o2ibctl net del --net o2ib9
	o2ibctl import --wait <<<"$before"
	same "$(o2ibctl net show --net o2ib9 --json | jq -c '[.nets[].interface]')" \
		'["42","a\"b\\c","no"]'
}

bad_text() {
	local before name
	before=$(o2ibctl export)
	for name in 'a\001b' 'a\177' 'a\377' 'a\302\205' '\300\200'; do
		exits 2 'control character, or is not UTF-8' \
			o2ibctl net add --net o2ib6 --if "$(printf '%b' "$name")" --wait
	done
	printf 'o2ib6(eth1)\0 tos=4' >/tmp/nul
	printf 'o2ib6(eth1)%5000s' tos=4 >/tmp/long
	printf 'add_net o2ib6(eth1)\0 tos=4' >/tmp/command
	exits 1 'Invalid argument' dd if=/tmp/nul of="$S/add_net"
	exits 1 'too long' dd if=/tmp/long of="$S/add_net" bs=64K
	exits 1 'Invalid argument' dd if=/tmp/command of=/dev/o2iblnd
	has "$(logged)" 'text follows a NUL'
	same "$(o2ibctl export)" "$before"

	printf 'o2ib6(é0) wait\0' >"$S/add_net"
	o2ibctl net del --net o2ib6 --if é0
}

metrics() {
	local name
	on a o2ibctl metrics >"$T/metrics"
	promtool check metrics <"$T/metrics"
	has "$(<"$T/metrics")" 'o2iblnd_net_up{net="o2ib",interface="eth0"} 1'
	has "$(<"$T/metrics")" 'o2iblnd_net_up{net="o2ib9",interface="a\"b\\c"} 0'
	has "$(<"$T/metrics")" 'o2iblnd_connections_closed_total{reason="operator"} 3'
	grep -o 'o2iblnd_[a-z_]*' "$TOP/examples/alerts.yml" | while read -r name; do
		grep -m 1 "^${name}[{ ]" "$T/metrics"
	done
}

without_debugfs() {
	unshare -m bash -ec "umount -l /sys/kernel/debug; o2ibctl conn show; o2ibctl ping $B"
	exits 1 'need debugfs' unshare -m bash -ec 'umount -l /sys/kernel/debug; o2ibctl fault list'
}

on b load peer_credits=32
check "a missing module is named" at a no_module
check "nets are added, listed and deleted" at a nets
check "ping gives times and the peer's NIDs" json \
	".received == 2 and .nids == [\"0@lo\", \"$B\"] and .rtt_us.min > 0" \
	on a o2ibctl ping "' 12345-${B^^}0'" --count 2 --json
check "peer show" json ".peers == [{nid: \"$B\", local_nid: \"$A\", state: \"up\",
	connections: 1, waiting: 0, last_failure: \"\"}]" on a o2ibctl peer show --json
check "conn show has the agreed depth, not the wished one" json \
	".conns | length == 1 and (.[0] | .peer_nid == \"$A\" and .role == \"passive\" and
	 .queue_depth == 8 and .max_frags == 256 and .max_msg_size == 4608 and
	 .local_port == 987 and .peer_port < 1024 and .path_mtu > 0 and
	 .extensions == \"pack large invalidate replay\")" \
	on b o2ibctl conn show "$A" --json
check "counters count, and reset" at a counted

spawn load a o2ibctl bench put "$B" --size 64k --duration 100 --json
on a "busy() { ((\$(cat $S/conns/*/stats/bytes_sent))); }; eventually 20 busy"
check "top shows a running load" json '.conns[0] | .sent_mib_per_s > .received_mib_per_s' \
	on a o2ibctl top --json
check "an interrupt ends a benchmark with its result" stopped load INT \
	'.messages > 0 and .failed == 0'

check "disconnect" at a disconnects
check "fault rules drop, delay and disconnect" at a faults
check "reading needs no root, and writing needs CAP_NET_ADMIN" at a rights
check "import is repeatable, and all or nothing" at a round_trip
check "import reads CPU partitions, and a NID without its interface" at a plans \
	'net: [{net type: o2ib5, local NI(s): [{interfaces: {0: "eth0[0,1]"}}, {nid: 198.51.100.1@o2ib5}]}]' \
	'o2ib5:eth0 o2ib5:eth1'
check "and the key ip2net" at a plans \
	'net: [{ip2net: "o2ib5(eth0) 10.*.*.*; o2ib6(eth1) 198.*.*.1"}]' o2ib6:eth1
check "and the section ip2nets" at a plans 'ip2nets: [{net-spec: tcp},
	{net-spec: o2ib5, ip-range: {0: "[192,198].*.*.[1-3/2]"}},
	{net-spec: o2ib5, interfaces: {0: eth0}}, {net-spec: o2ib6},
	{net-spec: o2ib7, interfaces: {0: eth0, 1: eth1}, ip-range: {0: 192.0.2.*}},
	{net-spec: o2ib8, interfaces: {0: eth1}, ip-range: {0: 10.0.0.1, 1: 198.51.100.1}}]' \
	'o2ib5:eth0 o2ib5:eth1 o2ib6:eth0 o2ib8:eth1'
check "a net that is written out wins over a rule" json '[.nets[].peer_credits] == [32]' on a \
	"o2ibctl import --dry-run --json <<<'{ip2nets: [{net-spec: o2ib5}],
	net: [{net: o2ib5, interfaces: eth0, tunables: {peer_credits: 32}}]}'"
check "import names a mistake in these forms" at a forms_with_mistakes
check "it replaces a net whose address has changed" at a new_address
check "odd interface names survive export and import" at a odd_names
check "bad bytes and long writes are refused, and change nothing" at a bad_text
check "promtool accepts the metrics" metrics
check "only fault rules need debugfs" at a without_debugfs
