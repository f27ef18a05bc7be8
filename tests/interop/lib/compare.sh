# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Puts the same faults to ko2iblnd and to our driver, each on every node in its
# turn, under direct I/O from a client on a to a server on b.
#
# A test defines "configure DRIVER", which starts LNet and the server, and sets
# $SERVER. Each fault is a command that returns when the fault is over, or at
# once if it lasts. One that would spoil the next calls "lasting".
# $FAULTS, a pattern, picks some of them.

# shellcheck source=tests/interop/lib/test.sh
. "$(dirname "${BASH_SOURCE[0]}")/test.sh"

LIMIT=240
WITH_LUSTRE+=" . $TOP/tests/interop/lib/filesystem.sh; . $TOP/tests/interop/lib/load.sh;"
# Seconds after a fault's end, beyond which a stall counts as endless.
PATIENCE=150
ENDLESS=999999999
# Seconds after a fault's end, from which the load rests now and then.
REST_AFTER=15
# It is luck whether a fault takes a message that Lustre must then wait out. So a
# fault that ours seems to bear worse is repeated, for both, up to so many times
# in all. The worst figures of each driver count.
ROUNDS=5
declare -A measured=() rounds=()
running=''

lasting() { touch "$T/lasting"; }

client_time() { on a now_ms; }

start() {
	running=$1
	configure "$1"
	lustre_on a "client_start $SERVER"
	LIMIT=$TIMEOUT spawn load a "$WITH_LUSTRE" load_run
	lustre_on a "eventually $PATIENCE recovered 0 2>/dev/null || { show_load; false; }"
}

# A file system that has lost its network cannot be unmounted. What the kernels
# said is put aside by driver, since what they say under ko2iblnd fails nothing.
reset_all() {
	local node pid pids=()
	for node in $(guest_nodes); do
		cat "$LAB/$node/console.log" >>"$T/$node.$running.log"
		: >"$LAB/$node/console.log"
		resume "$node"
		carrier "$node" eth0 on
		reset "$node" &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do wait "$pid"; done
	rm -f "$T/lasting"
	running=''
}

a_node_has_died() {
	local node
	for node in $(guest_nodes); do
		guest_alive "$node" || return 0
	done
	return 1
}

# recovers TIME
recovers() {
	local end=$((SECONDS + PATIENCE)) rest_from=$((SECONDS + REST_AFTER)) node
	until lustre_on a "eventually 5 recovered $1 2>/dev/null"; do
		((SECONDS < end)) && ! a_node_has_died || return 1
		((SECONDS < rest_from)) || lustre_on a rest
		for node in a b; do
			[ -n "${second_rail-}" ] || lustre_on $node '! cut_off_for_good' || return 1
		done
	done
}

# worst FIGURES [FIGURES]: lower health is worse, and more of anything else.
worst() {
	printf '%s\n' "$@" | awk -v endless=$ENDLESS 'NF {
		for (i = 1; i <= NF; i++) {
			if ($i < 0) $i = endless
			if (!(i in bad) || (i == 4 || i == 5 ? $i < bad[i] : $i > bad[i])) bad[i] = $i
		}
	} END { print bad[1], bad[2], bad[3], bad[4], bad[5], bad[6] }'
}

# observe FAULT: puts its figures into $T/observed.
observe() {
	local calm begin end figures stall endless=''
	calm=$(client_time)
	lustre_each forget_delays forget_delays
	begin=$(client_time)
	eval "$1"
	end=$(client_time)

	if recovers "$end"; then
		lustre_on a "eventually 8 at_full_speed $calm $begin $end || true"
	else
		endless=$ENDLESS
		lasting
	fi
	figures=$(lustre_on a "figures $calm $begin $end")
	read -r stall figures <<<"$figures"
	echo "${endless:-$stall} $figures" >"$T/observed"
}

# measure DRIVER TITLE FAULT
measure() {
	[ "$running" = "$1" ] || start "$1"
	# Not in a condition, where "set -e" would be off.
	observe "$3" &
	if ! wait $!; then
		[ "$1" = stock ] && a_node_has_died || return 1
		echo "$ENDLESS 0 0 0 0 -1" >"$T/observed"
		lasting
	fi
	echo "$1, $2: $(<"$T/observed")" | tee -a "$T/figures"
	measured[$1 $2]=$(worst "$(<"$T/observed")" "${measured[$1 $2]-}")
	[ ! -e "$T/lasting" ] || reset_all
}

seconds() {
	case $1 in
	"$ENDLESS") echo never ;;
	*) echo "$(($1 / 1000)).$(($1 % 1000 / 100))" ;;
	esac
}

# verdict TITLE: a line of TAP.
verdict() {
	local stall errors wrong own peers full result=ok
	local stock_stall stock_errors stock_wrong stock_own stock_peers stock_full
	read -r stall errors wrong own peers full <<<"${measured[ours $1]}"
	read -r stock_stall stock_errors stock_wrong stock_own stock_peers stock_full \
		<<<"${measured[stock $1]}"
	((stall <= 2 * stock_stall + 2000 && !wrong && (!errors || stock_errors))) ||
		result='not ok'
	printf '%s %-28s ours | stock: stall %5s | %5s s, errors %d | %d, ' "$result" "$1" \
		"$(seconds "$stall")" "$(seconds "$stock_stall")" \
		$((errors + wrong)) $((stock_errors + stock_wrong))
	printf "own health %4d | %4d, peers' %4d | %4d, full speed after %5s | %5s s" \
		"$own" "$stock_own" "$peers" "$stock_peers" \
		"$(seconds "$full")" "$(seconds "$stock_full")"
	echo ", rounds: ${rounds[$1]}"
}

# round TITLE=FAULT...
round() {
	local driver row
	for driver in stock ours; do
		for row; do
			measure $driver "${row%%=*}" "${row#*=}"
		done
		[ -z "$running" ] || reset_all
	done
}

# Hands the runner what the kernels said under our driver.
restore_consoles() {
	local log
	for log in "$T"/?.ours.log; do
		[ ! -e "$log" ] || cat "$log" >>"$LAB/$(basename "$log" .ours.log)/console.log"
	done
}

# compare TITLE=FAULT...
compare() {
	local n row rows=() open
	lustre_on b has_memory_server || skip "this Lustre has no in-memory server"
	for row; do
		[[ ! ${row%%=*} =~ ${FAULTS:-.} ]] || rows+=("$row")
	done
	((${#rows[@]})) || skip "FAULTS picks none of these"
	at_exit restore_consoles
	at_exit '[ -z "$running" ] || reset_all'

	open=("${rows[@]}")
	for ((n = 1; n <= ROUNDS && ${#open[@]}; n++)); do
		round "${open[@]}"
		for row in "${open[@]}"; do rounds[${row%%=*}]=$n; done
		open=()
		for row in "${rows[@]}"; do
			[[ $(verdict "${row%%=*}") == ok* ]] || open+=("$row")
		done
	done
	for row in "${rows[@]}"; do
		tap verdict "${row%%=*}"
	done
}
