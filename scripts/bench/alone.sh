# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The benchmark's sections that need no Lustre.

CONNS_PER_NET=50
MOST_CONNS=10000

# Name and bytes.
verbs_rows() {
	printf '%s\n' "64 64" "4k 4096" "64k 65536" "1M 1048576" |
		awk -v rows="$ROWS" '$1 ~ rows'
}

# window_for BYTES: large transfers are few, and need longer to be counted well.
window_for() { calculate "$DURATION * ($1 >= 1048576 ? 2 : 1)"; }

# perftest_sample BYTES KEY=VALUE...
perftest_sample() {
	local seconds result status=0
	seconds=$(calculate "int($DURATION * 2 + 0.999)")
	# Its client gives up at once if nobody listens.
	node b "perftest $1 $seconds >/dev/null" &
	node b 'eventually 20 perftest_listens' &&
		result=$(node a "perftest $1 $seconds $PEER") || status=$?
	# Even after a failure: the server holds its port until it gives up.
	wait $! || status=$?
	((status == 0)) || return $status
	record arm=ib_write_bw "bytes=$1" "${@:2}" <<<"$result"
}

# selftest_sample put|get BYTES KEY=VALUE...
selftest_sample() {
	local seconds
	seconds=$(window_for "$2")
	sample "selftest_window $1 $PEER@o2ib $2 $seconds" "window transport_messages $seconds" \
		"bytes=$2" "${@:3}"
}

load_afresh() {
	start_over
	nodes "MODULES=\$STATE load $*"
	node a "o2ibctl ping $PEER@o2ib >/dev/null"
}

section_verbs() {
	local round row bytes arm
	[ -n "$(verbs_rows)" ] || return 0
	load_afresh
	for ((round = 0; round < ${ROUNDS:-3}; round++)); do
		say "verbs: round $((round + 1))"
		while read -r row bytes; do
			for arm in $(rotated $round ib_write_bw put get); do
				set -- "$bytes" section=verbs "row=$row" "round=$round"
				if [ "$arm" = ib_write_bw ]; then
					attempt perftest_sample "$@"
				else
					attempt selftest_sample "$arm" "$@" "arm=$arm"
				fi
			done
		done < <(verbs_rows)
	done
}

# cost_beside IDLE_CONNECTIONS ROUND
cost_beside() {
	for _ in 1 2 3; do
		selftest_sample put 64 section=idle "connections=$1" "round=$2"
	done
}

# grow_to CONNECTIONS NETS_OPEN ROUND
grow_to() {
	local opened used
	opened=$(node a "open_nets $PEER $(($2 + 1)) $(($1 / CONNS_PER_NET)) $CONNS_PER_NET")
	used=$(nodes "eventually 20 reads objects/conns $(($1 + 1)); nap 2; memory_used")
	record section=scale "connections=$1" "round=$3" <<<"$used $opened"
}

# cost_when_idle CONNECTIONS ROUND: it outlasts IDLE_AFTER of session/watchdog.c, so
# that their timers have stopped.
cost_when_idle() {
	sleep 10
	cost_beside "$@"
}

# The connection on net 0 carries the traffic, and the other nets' stay idle.
scale_round() {
	load_afresh use_privileged_port=0 shared_receive=1
	nodes "add_nets 1 $((MOST_CONNS / CONNS_PER_NET)) $CONNS_PER_NET; nap 2; memory_mark"
	grow_to 100 0 "$1"
	cost_when_idle 100 "$1"
	grow_to $MOST_CONNS $((100 / CONNS_PER_NET)) "$1"
	cost_when_idle $MOST_CONNS "$1"
}

section_scale() {
	local round
	for ((round = 0; round < ${ROUNDS:-3}; round++)); do
		say "scale: round $((round + 1))"
		attempt scale_round $round
	done
}

# timed WORK COUNT ROUND COMMAND: on a.
timed() {
	local result
	result=$(node a "time_of $4")
	record section=crowd "work=$1" "count=$2" "round=$3" <<<"$result"
}

# Net 0's peer has one connection, whatever the other nets have.
time_tools() {
	local round
	for round in 0 1 2; do
		timed one "$1" $round "o2ibctl conn show $PEER@o2ib"
	done
	timed all "$1" 0 'o2ibctl conn show'
	timed top "$1" 0 'o2ibctl top --count 1 --interval 0.01'
}

# time_first_pings CLOSING FIRST_NET LAST_NET [COMMAND]: on each net, straight after COMMAND.
time_first_pings() {
	local results result
	results=$(node a "${4-:}; first_pings $PEER $2 $3 $(($1 / 5))")
	while read -r result; do
		record section=crowd work=ping "count=$1" <<<"${result:?they closed before any ping}"
	done <<<"$results"
}

# time_nets COUNT
time_nets() {
	load_afresh
	node a "add_nets 1 $1 1"
	timed metrics "$1" 0 'o2ibctl metrics'
	timed unload "$1" 0 unload
}

section_crowd() {
	local nets=$((5000 / CONNS_PER_NET))
	time_nets 100
	time_nets 1000
	load_afresh use_privileged_port=0
	nodes "add_nets 1 $nets $CONNS_PER_NET; add_nets $((nets + 1)) $((nets + 20)) 1"
	time_first_pings 0 $((nets + 1)) $((nets + 10))
	node a "open_nets $PEER 1 1 $CONNS_PER_NET" >/dev/null
	time_tools 50
	node a "open_nets $PEER 2 10 $CONNS_PER_NET" >/dev/null
	time_tools 500
	node a "open_nets $PEER 11 $nets $CONNS_PER_NET" >/dev/null
	# Outlast IDLE_AFTER of session/watchdog.c, so that their timers have stopped.
	sleep 11
	time_tools 5000
	time_first_pings 5000 $((nets + 11)) $((nets + 20)) "echo all >\$SYS/disconnect"
	nodes 'eventually 100 at_rest'
}
