# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Inside a guest: drives o2ib-peer against the module in the same guest, so that
# a scenario sees both ends on one clock. It forks little, as that is slow here.

DEBUGFS=/sys/kernel/debug/o2iblnd
TARGET=192.0.2.1@o2ib
# The peer has the addresses from .100 to .109. The first is a bystander's.
WITNESS=192.0.2.100
PEER=192.0.2.101

declare -gA got=() links=() causes=() run_fds=() claimed=()

give_up() {
	echo "${FUNCNAME[*]:1}, from lines ${BASH_LINENO[*]}: $*"
	tail -n 3 $DEBUGFS/closed
	echo "not ok ${current_case:-starting the peer}"
	exit 1
}

# try NAME VERB [OPTION...]: one command for the peer. Its answer is in $answer
# and, key by key, in got[].
try() {
	local pair
	echo "$*" >&"${o2ib_peer[1]}"
	read -r answer <&"${o2ib_peer[0]}" || give_up "the peer has died"
	[[ $answer == ok* ]] || return 1
	got=()
	for pair in ${answer#ok}; do
		got[${pair%%=*}]=${pair#*=}
	done
}

peer() {
	[[ $1 == witness ]] || links[$1]=
	asked=$*
	try "$@" || give_up "$*: $answer"
}

# expect KEY=VALUE...: of the last answer.
expect() {
	local pair
	for pair; do
		[[ ${got[${pair%%=*}]-} == "${pair#*=}" ]] ||
			give_up "$asked: expected $pair in: $answer"
	done
}

holds() { (($1)) || give_up "not so: $1 (after $asked: $answer)"; }

# soon COMMAND...: it comes true within ten seconds.
soon() {
	local end=$((SECONDS + ${PATIENCE:-10}))
	until "$@"; do
		((SECONDS < end)) || give_up "never came true: $*"
		echo "- pause ms=10" >&"${o2ib_peer[1]}"
		read -r paused <&"${o2ib_peer[0]}"
		[[ $paused == ok* ]] || give_up "$paused"
	done
}

set_parameter() { echo "$2" >"/sys/module/o2iblnd/parameters/$1"; }

# connection_shows FILE=VALUE...: the module's one connection to $PEER does.
connection_shows() {
	local dir pair
	for dir in "$SYS"/conns/*; do
		dir=conns/${dir##*/}
		reads "$dir/peer_nid" $PEER@o2ib 2>/dev/null || continue
		for pair; do
			reads "$dir/${pair%%=*}" "${pair#*=}" 2>/dev/null || continue 2
		done
		return 0
	done
	return 1
}

# count_in TEXT REASON: sets $count to the closings and refusals for that reason.
count_in() {
	[[ $'\n'$1 =~ $'\n'$2\ ([0-9]+)\ ([0-9]+) ]] || give_up "there is no reason $2"
	count=$((BASH_REMATCH[1] + BASH_REMATCH[2]))
}

forget_reasons() {
	read -r -N 4096 reasons_before <$DEBUGFS/reasons || true
	claimed=()
}

claim_reason() {
	local reasons count before
	read -r -N 4096 reasons <$DEBUGFS/reasons || true
	count_in "$reasons_before" "$1"
	before=$((count + ${claimed[$1]-0}))
	count_in "$reasons" "$1"
	((count > before)) && claimed[$1]=$((${claimed[$1]-0} + 1))
}

# named REASON: the module has closed or refused one more connection for it.
named() { soon claim_reason "$1"; }

# closed_for REASON [NAME]: the module ends that connection, and says why.
closed_for() {
	peer "${2:-c}" state wait=10000
	expect state=closed
	named "$1"
}

handshake_is_over() { connection_shows state=established || ! connection_shows state=accepting; }

# start_run NAME SETTING...: the module's self-test sends to $PEER.
start_run() {
	local fd
	# The peer's connect returns before the module has its last packet. A message
	# sent in between would have the module dial a second connection.
	soon handshake_is_over
	exec {fd}<>/dev/o2iblnd_selftest
	run_fds[$1]=$fd
	echo "nid=$PEER@o2ib count=1 verify=1 timeout_ms=60000 ${*:2}" >&$fd
}

# end_run NAME: wait for it, and put its result in got[].
end_run() {
	local fd=${run_fds[$1]} line lines
	soon read -r -t 0 -u "$fd"
	mapfile -t -u "$fd" lines
	exec {fd}>&-
	asked="run $1" answer=${lines[*]} got=()
	for line in "${lines[@]}"; do
		got[${line%% *}]=${line#* }
	done
	expect wrong=0 remote_wrong=0
}

run_passes() {
	end_run "$1"
	expect failed=0
	holds "${got[messages]} > 0"
}

# run_fails NAME REASON: its sender was told that reason's words.
run_fails() {
	end_run "$1"
	expect "cause=${causes[$2]}"
}

read_causes() {
	local line name
	while read -r line; do
		case $line in
		REASON\(\"*) name=${line#*\"} name=${name%%\"*} ;;
		\"*\"\),) line=${line#\"} && causes[$name]=${line%\"*} ;;
		esac
	done <<<"$(<"$TOP/o2iblnd/proto/reason.c")"
}

# connect [OPTION...]: a connection named "c", which the module accepts.
connect() {
	peer c connect from=$PEER "$@"
	expect verdict=CONNACK
}

# be_dialled [OPTION...]: likewise, but the module dials.
be_dialled() {
	start_run dial op=ping
	peer c request
	peer c accept "$@"
	run_passes dial
}

only_left() {
	reads objects/conns "$1" && reads objects/peers "$1" &&
		reads objects/conn_records "$1" && reads objects/half_open 0
}

# Ends all but the bystander's connection, which must not have noticed.
hang_up() {
	local name
	for name in "${!links[@]}"; do
		peer "$name" drop
	done
	links=()
	soon only_left 1
	peer witness ping
	forget_reasons
}

nothing_left() {
	reads 'objects/*' 0 &&
		reads 'nets/*/stats/finished' "$(total 'nets/*/stats/accepted')"
}

on_iwarp() { [[ -e /sys/class/infiniband/siw0 ]]; }

# begin [PARAMETER...]: load the module and start the peer.
begin() {
	load "$@"
	printf "address add 192.0.2.10%d/24 dev $IF\n" {0..9} | ip -batch -
	read_causes
	forget_reasons
	coproc o2ib_peer { exec "$TOP/build/peer/o2ib-peer" $TARGET; }
	peer witness connect from=$WITNESS
	# shellcheck disable=SC2034
	target_stamp=${got[src_stamp]}
	try c send && give_up "the peer misbehaves towards an unidentified target"
	peer witness identify
	peer - listen on=$PEER
}

# run_cases CASE...
run_cases() {
	local start
	for current_case; do
		start=$(now_ms)
		$current_case
		hang_up
		echo "ok $current_case"
		echo "# took $(($(now_ms) - start)) ms"
	done
	current_case="the bystander is unharmed, and then no object is left"
	peer witness both size=10000
	try witness drop
	soon nothing_left
	echo "ok $current_case"
}

for scenario in "$TOP"/tests/peer/scenarios/*.sh; do
	# shellcheck source=/dev/null
	. "$scenario"
done
