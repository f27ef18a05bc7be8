#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The benchmark. docs/performance.md has the method and the variables.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=scripts/lib/measure.sh
. "$(dirname "$0")/lib/measure.sh"
# shellcheck source=scripts/lib/release.sh
. "$TOP/scripts/lib/release.sh"
# shellcheck source=scripts/bench/alone.sh
. "$TOP/scripts/bench/alone.sh"
# shellcheck source=scripts/bench/lustre.sh
. "$TOP/scripts/bench/lustre.sh"
# shellcheck source=scripts/bench/server.sh
. "$TOP/scripts/bench/server.sh"

ALONE_SECTIONS="verbs scale crowd"
LUSTRE_SECTIONS="counts sleep lst memory peers pause files"

: "${SECTIONS:=$ALONE_SECTIONS${LUSTRE:+ $LUSTRE_SECTIONS}}" "${ROWS:=.}"
# A tarball has no history to build the release from, and real hosts build their own modules.
can_run_release() { [ -z "${HOSTS-}${BORROW-}" ] && has_release; }

: "${ARMS:=stock ours control ours-stock stock-ours no-replay$(! can_run_release || echo ' release')}"
: "${DEPTHS:=8 32}"
: "${DURATION:=1}" "${BUDGET:=1040}" "${OUT:=$TOP/build/bench}"
SAMPLES=$OUT/samples.jsonl
ON_NODE=". $TOP/scripts/bench/node.sh;"

# among WORD LIST
among() { [[ " $2 " == *" $1 "* ]]; }

check_variables() {
	local word
	for word in $SECTIONS; do
		among "$word" "$ALONE_SECTIONS $LUSTRE_SECTIONS" ||
			die "SECTIONS may hold $ALONE_SECTIONS $LUSTRE_SECTIONS, but not $word"
		among "$word" "$ALONE_SECTIONS" || [ -n "${LUSTRE-}" ] ||
			die "the section $word needs LUSTRE=DIR"
	done
	for word in $ARMS; do
		among "$word" "${!ARM_DRIVERS[*]}" ||
			die "ARMS may hold ${!ARM_DRIVERS[*]}, but not $word"
	done
	! among release "$ARMS" || can_run_release ||
		die "the arm release needs guests of its own, and the commit $RELEASE"
	for word in $DEPTHS ${ROUNDS-} $BUDGET; do
		[[ $word =~ ^[1-9][0-9]*$ ]] ||
			die "DEPTHS, ROUNDS and BUDGET take whole numbers above 0, not $word"
	done
	[[ $DURATION =~ ^[0-9]*\.?[0-9]+$ && $DURATION == *[1-9]* ]] ||
		die "DURATION takes seconds above 0, not $DURATION"
	[ -n "$(verbs_rows; lst_rows)" ] || die "ROWS matches no row"
}

# calculate EXPRESSION: with fractions.
calculate() { awk "BEGIN { print $1 }"; }

# node NODE COMMAND, nodes COMMAND: with the functions of bench/node.sh.
node() { node_run "$1" "$LIMIT" "$ON_NODE $2"; }
nodes() { on_each "$LIMIT" "$ON_NODE $1"; }

# record KEY=VALUE...: one sample, with whatever JSON object is on standard input.
record() {
	jq -cs 'reduce ($ARGS.positional[] | capture("(?<key>[^=]*)=(?<value>.*)")) as $pair
		({}; .[$pair.key] = ($pair.value | tonumber? // .)) + add' --args "$@" >>"$SAMPLES"
}

# sample COMMAND_FOR_A COMMAND_FOR_B KEY=VALUE...: each prints a JSON object.
sample() {
	local objects
	objects=$(nodes "if [ \$NODE = a ]; then $1; else $2; fi")
	record "${@:3}" <<<"$objects"
}

# attempt COMMAND...: a failure is recorded and sets $failed, and the run goes on.
attempt() {
	set +e
	(set -e; "$@")
	failed=$?
	set -e
	((failed)) || return 0
	say "Failed: $*"
	record section=failure "what=$*" </dev/null
}

# lst's server cannot stop while its client runs, so the client leaves first.
start_over() {
	local pid
	node a leave && node b leave && return
	[ -z "${HOSTS-}" ] || return 1
	say "Resetting the guests"
	reset a &
	pid=$!
	reset b && wait $pid && nodes copy_modules
}

# rotated COUNT WORD...: each round starts elsewhere, so that drift favours none.
rotated() {
	local skip=$(($1 % ($# - 1)))
	shift
	echo "${@:skip+1}" "${@:1:skip}"
}

use_hosts() {
	# shellcheck source=tests/lib/hosts.sh
	. "$TOP/tests/lib/hosts.sh"
	SELF=$(host_address a) || die "found no IPv4 address on the first of: $HOSTS"
	PEER=$(host_address b) || die "found no IPv4 address on the second of: $HOSTS"
	nodes 'fails grep -E "^(lnet|o2iblnd) " /proc/modules' ||
		die "unload LNet and o2iblnd on both hosts first"
	trap start_over EXIT
	machine="two hosts"
}

# A host that is itself virtual may get a core back long after it went idle. These
# loops run only in place of idleness, and end with this script.
keep_cores_awake() {
	local core
	for ((core = $(nproc); core; core--)); do
		chrt --idle 0 bash -c "while kill -0 $$; do :; done" &>/dev/null &
		disown
	done
}

# The ticks that this host's own hypervisor has withheld, and all ticks.
record_stolen_time() {
	awk '$1 == "cpu" { for (n = 2; n <= 9; n++) all += $n
		printf "{\"stolen\":%.0f,\"ticks\":%.0f}", $9, all }' /proc/stat | record section=host
}

use_guests() {
	local kernel=${KERNEL:-6.12}
	[ -z "${LUSTRE-}" ] || kernel=lustre
	if [ -n "${BORROW-}" ]; then
		LAB=$(readlink -e "$TOP/build/guests") || die "no guests are up"
		trap start_over EXIT
	else
		# Some of Lustre's sections need the test module that imitates an adapter.
		TESTS=${LUSTRE:+1} MEMORY=${MEMORY:-2048} start_pair "$kernel"
	fi
	machine="two QEMU guests ($(accelerator)) on $(nproc) cores of"
	machine+=$(awk -F: '/^model name/ { print $2; exit }' /proc/cpuinfo)
	[ -n "${AWAKE-}" ] || return 0
	keep_cores_awake
	machine+=", kept awake"
}

measure() {
	local section start
	: "${LIMIT:=$(calculate "int(120 + 4 * $DURATION)")}"
	NODES="a b"
	if [ -n "${HOSTS-}" ]; then use_hosts; else use_guests; fi
	nodes copy_modules
	mkdir -p "$OUT"
	[ ! -s "$SAMPLES" ] || mv "$SAMPLES" "$SAMPLES.old"
	sample describe describe section=machine "machine=$machine" "duration=$DURATION" \
		"version=$(git -C "$TOP" describe --always --dirty 2>/dev/null || cat "$TOP/VERSION")"
	[ -n "${HOSTS-}" ] || record_stolen_time
	for section in $ALONE_SECTIONS $LUSTRE_SECTIONS; do
		among "$section" "$SECTIONS" || continue
		start=$SECONDS
		attempt "section_$section"
		say "The section $section took $((SECONDS - start)) s"
	done
	[ -z "${HOSTS-}" ] || return 0
	record_stolen_time
	attempt check_consoles
}

if [ -z "${REPORT_ONLY-}" ]; then
	check_variables
	measure
fi
python3 -B "$TOP/scripts/bench/report.py" "$SAMPLES" "$OUT"
