# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The benchmark's side on a node. A measurement prints {"NODE": {...}}. Starting
# a program is costly in an emulated guest, so none is started inside a window.

# shellcheck source=tests/interop/lib/node.sh
. "$TOP/tests/interop/lib/node.sh"
# shellcheck source=scripts/bench/node-files.sh
. "$TOP/scripts/bench/node-files.sh"

STATE=/run/o2iblnd-bench
TRACING=/sys/kernel/debug/tracing
WARM_UP=0.15

[ -p $STATE/never ] || { mkdir -p $STATE && mkfifo $STATE/never; }

nap() { read -rt "$1" <>$STATE/never || true; }

# emit KEY=NUMBER...
emit() {
	local pair text=
	for pair; do
		text+=",\"${pair%%=*}\":${pair#*=}"
	done
	echo "{\"$NODE\":{${text#,}}}"
}

# Sets $port to the directory of the RDMA port behind $IF, and $device.
find_port() {
	local path name
	for path in /sys/class/infiniband/*/ports/*; do
		if read -r name 2>/dev/null <"$path/gid_attrs/ndevs/0" && [ "$name" = "$IF" ]; then
			port=$path
		fi
	done
	for path in "/sys/class/net/$IF/device/infiniband/"*; do
		[ ! -d "$path" ] || : "${port:=$path/ports/$(($(<"/sys/class/net/$IF/dev_port") + 1))}"
	done
	[ -d "${port-}" ] || { echo "found no RDMA port behind $IF" >&2 && return 1; }
	device=${port%/ports/*} device=${device##*/}
}

describe() {
	local port device lustre=
	find_port
	[ -z "$LUSTRE" ] ||
		lustre=$(awk -F'"' '/define LUSTRE_VERSION_STRING/ { print $2 }' "$LUSTRE/config.h")
	emit "kernel=\"$(uname -r)\"" "cpus=$(nproc)" "device=\"$device\"" "lustre=\"$lustre\""
}

# A guest reads the checkout slowly, and these are loaded again and again.
copy_modules() {
	cp "$MODULES"/o2iblnd*.ko $STATE/
	[ -z "${RELEASE_MODULES-}" ] || install -Dt $STATE/release "$RELEASE_MODULES"/o2iblnd*.ko
}

# Undo all that the benchmark does to a node.
leave() {
	probes_off
	if [ -d /sys/module/lnet_selftest ]; then
		lst_stop_all &>/dev/null || true
		rmmod lnet_selftest
	fi
	fs_leave
	if [ -d /sys/module/lnet ]; then
		driver_down
		lnetctl lnet unconfigure
		site_modprobe -r lnet
	fi
	unload
	[ ! -e $STATE/modprobe ] || cat $STATE/modprobe >/proc/sys/kernel/modprobe
	rm -f $STATE/{session,modprobe,row.*} "$SITE/ready"
}

# Counters. Each function adds to the array "now".

read_clock() {
	local name idle iowait cpus=0
	while read -r name _ _ _ idle iowait _ && [[ $name == cpu* ]]; do
		if [ "$name" = cpu ]; then
			now[idle_us]=$(((idle + iowait) * 10000))
		else
			cpus=$((cpus + 1))
		fi
	done </proc/stat
	now[us]=${EPOCHREALTIME/./}
	# A tickless kernel times idleness exactly, but only samples the rest.
	now[busy_us]=$((now[us] * cpus - now[idle_us]))
}

read_lnet() {
	[ ! -d /sys/module/lnet ] ||
		read -r _ _ _ 'now[lnet_sent]' 'now[lnet_received]' _ _ 'now[lnet_bytes_sent]' \
			'now[lnet_bytes_received]' _ </sys/kernel/debug/lnet/stats
}

read_transport() {
	local name stats="$SYS/nets/o2ib:$IF/stats"
	[ -d "$stats" ] || return 0
	for name in bytes_sent bytes_received wire_sent posts work_requests completions; do
		read -r "now[$name]" <"$stats/$name"
	done
}

read_port() {
	local file
	for file in "$port"/{counters/port_xmit_packets,hw_counters/sent_pkts}; do
		[ ! -e "$file" ] || read -r 'now[packets]' <"$file"
	done
}

read_probes() {
	local name hits
	[ -e $STATE/probes ] || return 0
	while read -r name hits _; do
		[[ $name != probe_* ]] || now[$name]=$hits
	done <$TRACING/kprobe_profile
}

# Reading takes time from the traffic, so lst's timed turns read the same few.
read_counters() {
	read_clock
	read_lnet
	[[ ! -d /sys/module/lnet || -e $STATE/counting ]] || return 0
	read_transport
	read_port
	read_probes
}

# These two set $count.
lnet_messages() { read_lnet; count=${now[lnet_received]}; }
transport_messages() { read -r count <"$SYS/nets/o2ib:$IF/stats/wire_received"; }

# await_traffic COUNTER: more messages than it takes to start a run.
await_traffic() {
	local count first end=$((SECONDS + 60))
	$1
	first=$count
	until ((count > first + 12)); do
		((SECONDS < end)) || { echo "no traffic came" >&2 && return 1; }
		nap 0.05
		$1
	done
}

# window COUNTER SECONDS: how much every counter grows, once traffic flows.
window() {
	local -A now first
	local port device name growth=()
	find_port
	await_traffic "$1"
	nap $WARM_UP
	read_counters
	for name in "${!now[@]}"; do
		first[$name]=${now[$name]}
	done
	nap "$2"
	read_counters
	for name in "${!now[@]}"; do
		growth+=("$name=$((${now[$name]} - ${first[$name]}))")
	done
	emit "${growth[@]}"
}

# Each of these is called once for the thing named, whichever driver is in use.
probes_on() {
	local port device probe
	find_port
	: >$STATE/counting
	[[ $device == rxe* && -e $TRACING/kprobe_events && ! -e $STATE/probes ]] || return 0
	touch $STATE/probes
	# In an instance that is switched off, a hit is counted and not recorded.
	mkdir $TRACING/instances/o2iblnd_bench
	echo 0 >$TRACING/instances/o2iblnd_bench/tracing_on
	for probe in posts=rdma_rxe:rxe_post_send work_requests=rdma_rxe:do_complete \
		completions=rdma_rxe:rxe_cq_post receive_posts=rdma_rxe:rxe_post_recv \
		registrations=rdma_rxe:rxe_reg_fast_mr wake_ups=try_to_wake_up; do
		echo "p:o2iblnd_bench/probe_${probe%=*} ${probe#*=}" \
			>>$TRACING/kprobe_events || echo "cannot count ${probe%=*}" >&2
	done
	echo 'o2iblnd_bench:*' >$TRACING/instances/o2iblnd_bench/set_event
}

probes_off() {
	rm -f $STATE/counting
	[ -e $STATE/probes ] || return 0
	rmdir $TRACING/instances/o2iblnd_bench
	for probe in "$TRACING"/events/o2iblnd_bench/probe_*; do
		[ ! -d "$probe" ] || echo "-:o2iblnd_bench/${probe##*/}" >>$TRACING/kprobe_events
	done
	rm $STATE/probes
}

# In KiB, with the pages on per-CPU lists and the files that are only cached.
free_memory() {
	awk '/^(MemFree|Buffers|Cached|SReclaimable):/ { kib += $2 }
		$1 == "count:" { kib += page * $2 } END { print kib }' \
		page=$(($(getconf PAGESIZE) / 1024)) /proc/meminfo /proc/zoneinfo
}

# What they free in a work item is gone by the end of the nap.
run_shrinkers() {
	echo 2 >/proc/sys/vm/drop_caches
	nap 2
}

queue_pairs() { rdma resource show qp | awk '/type RC state RTS/ { n++ } END { print n + 0 }'; }

memory_mark() {
	local pairs
	pairs=$(queue_pairs)
	echo "$(free_memory) $pairs" >$STATE/mark
}

memory_used() {
	local free pairs
	read -r free pairs <$STATE/mark
	emit "kib=$((free - $(free_memory)))" "connections=$(($(queue_pairs) - pairs))"
}

# The transport alone.

# perftest BYTES SECONDS [SERVER]
perftest() {
	local port device rate
	find_port
	# It polls, so it gets only the CPU time that a software device does not want.
	# Its bandwidth is too coarse for small messages, and its rate for large ones.
	rate=$(timeout $(($2 + 60)) chrt --idle 0 ib_write_bw -R -F -d "$device" -i "${port##*/}" \
		-s "$1" -t 8 -D "$2" -f 0 "${@:3}" |
		awk -v bytes="$1" '$1 == bytes { print (bytes < 4096 ? $5 * 1e6 : $4 * 1048576 / bytes) }')
	[ -z "${3-}" ] || emit "rate=${rate:?ib_write_bw gave no result}"
}

perftest_listens() { [[ $(rdma resource show cm_id) =~ LISTEN[^$'\n']*ib_write ]]; }

# selftest_window put|get NID BYTES SECONDS
selftest_window() {
	local load status=0
	o2ibctl bench "$1" "$2" --size "$3" --concurrency 8 --duration 3600 >/dev/null &
	load=$!
	window transport_messages "$4" || status=$?
	kill -INT $load
	wait $load || (($? == 130))
	return $status
}

# add_nets FIRST LAST CONNS_PER_PEER
add_nets() {
	local net
	for ((net = $1; net <= $2; net++)); do
		echo "o2ib$net($IF) peer_credits=8 conns_per_peer=$3" >"$SYS/add_net"
	done
}

# open_nets ADDRESS FIRST LAST CONNS_PER_PEER: one net after another.
open_nets() {
	local net count start=${EPOCHREALTIME/./}
	for ((net = $2; net <= $3; net++)); do
		o2ibctl ping "$1@o2ib$net" >/dev/null
		until read -r count <"$SYS/nets/o2ib$net:$IF/stats/established" && ((count >= $4)); do
			nap 0.02
		done
	done
	echo "{\"opened\":$((($3 - $2 + 1) * $4)),\"us\":$((${EPOCHREALTIME/./} - start))}"
}

# first_pings ADDRESS FIRST LAST CONNECTIONS: a line for each net, while so many remain.
first_pings() {
	local net result count results=()
	for ((net = $2; net <= $3; net++)); do
		result=$(o2ibctl ping "$1@o2ib$net" --json)
		read -r count <"$SYS/objects/conns"
		((count >= $4)) || break
		results+=("$result")
	done
	jq -c '{us: .rtt_us.min}' <<<"${results[*]}"
}

time_of() {
	local start=${EPOCHREALTIME/./}
	"$@" >/dev/null
	echo "{\"us\":$((${EPOCHREALTIME/./} - start))}"
}

# Under LNet.

driver_down() {
	local net driver
	driver=$(loaded_driver)
	[ -n "$driver" ] || return 0
	while read -r net; do
		lnetctl net del --net "$net"
	done <$STATE/nets
	if [ "$driver" = stock ]; then rmmod ko2iblnd; else rmmod o2iblnd_lnet o2iblnd; fi
}

lnet_begin() {
	unload
	cat /proc/sys/kernel/modprobe >$STATE/modprobe
	# Discovery would merge the nets of lnet_add_nets into one peer.
	lnet_start stock "options lnet lnet_peer_discovery_disabled=1"
	site_modprobe lnet_selftest
}

# driver_up ours|shared|no-replay|release|stock DEPTH [ADAPTER_PARAMETER...]: freshly
# loaded, even if it is the one in use.
driver_up() {
	local from=$STATE options=("peer_credits=$2")
	[ -d /sys/module/lnet ] || lnet_begin
	driver_down
	[ ! -d /sys/module/o2iblnd_adapter ] || rmmod o2iblnd_adapter
	(($# == 2)) || adapter "${@:3}"
	: >$STATE/nets
	[ "$1" != release ] || from+=/release
	[ "$1" != shared ] || options+=(shared_receive=1)
	[ "$1" != no-replay ] || options+=(replay=0)
	if [ "$1" = stock ]; then
		insmod "$SITE_MODULES/ko2iblnd.ko" "${options[@]}"
	else
		insmod "$from/o2iblnd.ko" "${options[@]}"
		insmod "$from/o2iblnd_lnet.ko"
	fi
	# net_add checks that this is the driver that took the net.
	loaded_driver >"$SITE/driver"
	net_add
	echo o2ib >$STATE/nets
}

# lnet_add_nets COUNT CONNS_PER_PEER DEPTH
lnet_add_nets() {
	local net
	for ((net = 1; net <= $1; net++)); do
		lnetctl net add --skip-mr-route-setup --net "o2ib$net" --if "$IF" \
			--peer-credits "$3" --conns-per-peer "$2"
		echo "o2ib$net" >>$STATE/nets
	done
}

has_queue_pairs() { (($(queue_pairs) >= $1)); }

# lnet_use_nets ADDRESS COUNT CONNS_PER_PEER: open them all, then ping as often.
lnet_use_nets() {
	local net n
	eventually 60 lnetctl ping --timeout 20 "$1@o2ib"
	for ((net = 1; net <= $2; net++)); do
		eventually 60 lnetctl ping --timeout 20 "$1@o2ib$net"
		eventually 60 has_queue_pairs $((net * $3 + 1))
		for ((n = 0; n < $3; n++)); do
			echo "$1@o2ib$net"
		done | xargs -n 10 lnetctl ping
	done
} >/dev/null

# A line for each node that has had errors, with their counts.
lst_errors() {
	local report
	report=$(lst show_error client server 2>&1)
	grep -v '^Total [0-9]* error nodes\|^client:\|^server:' <<<"$report" || true
}

# lst's console pings its nodes, and counts an error if that falls between two drivers.
lst_has_no_new_errors() {
	local errors
	errors=$(lst_errors)
	same "$errors" "$(<$STATE/errors)"
}

# lst_ready CLIENT_NID SERVER_NID DEPTH: a batch for each row on standard input.
lst_ready() {
	local row concurrency test
	# As in lst_open. This also leaves no dialling to the first row.
	eventually 30 lnetctl ping --timeout 3 "$1"
	eventually 30 lnetctl ping --timeout 3 "$2"
	same "$(awk -v nid="$2" '$1 == nid { print $5 }' /sys/kernel/debug/lnet/peers)" "$3"
	if [ -e $STATE/session ]; then
		lst_errors >$STATE/errors
		return
	fi
	: >$STATE/errors
	lst new_session --force --timeout 86400 bench
	lst add_group client "$1"
	lst add_group server "$2"
	while read -r row _ concurrency test; do
		lst add_batch "$row"
		# shellcheck disable=SC2086
		lst add_test --batch "$row" --loop -1 --concurrency "$concurrency" \
			--from client --to server $test
	done
	touch $STATE/session
} >/dev/null

# lst_add_row ROW CONCURRENCY NID,... TEST...: a batch with its own servers, once.
lst_add_row() {
	[ ! -e "$STATE/row.$1" ] || return 0
	# shellcheck disable=SC2086
	lst add_group "$1" ${3//,/ }
	lst add_batch "$1"
	lst add_test --batch "$1" --loop -1 --concurrency "$2" --from client --to "$1" "${@:4}"
	touch "$STATE/row.$1"
} >/dev/null

lst_stop_all() {
	[ ! -s $STATE/session ] || lst stop "$(<$STATE/session)"
	lst end_session
}

# "lst stop" sleeps a whole second whenever it finds RPCs still in flight.
lst_stop_soon() {
	local line
	read -r line < <(exec lst stop "$1")
	until [[ $line == *"is stopped"* ]]; do
		line=$(lst query "$1")
	done
}

# lst_window ROW SECONDS
lst_window() {
	echo "$1" >$STATE/session
	lst run "$1" >/dev/null
	window lnet_messages "$2"
	lst_stop_soon "$1"
	: >$STATE/session
}

# lst_burst ROW BYTES: the rate from its start until so many have come, and the adapter's
# commands for memory regions meanwhile.
lst_burst() {
	local -A now
	local first commands start
	read_lnet
	first=${now[lnet_bytes_received]} commands=$(<"$ADAPTER/region_commands")
	echo "$1" >$STATE/session
	start=${EPOCHREALTIME/./}
	lst run "$1" >/dev/null
	until read_lnet && ((now[lnet_bytes_received] - first >= $2)); do
		nap 0.02
	done
	emit "rate=$(((now[lnet_bytes_received] - first) * 1000000 / (${EPOCHREALTIME/./} - start)))" \
		"commands=$(($(<"$ADAPTER/region_commands") - commands))"
	lst_stop_soon "$1"
	: >$STATE/session
}
