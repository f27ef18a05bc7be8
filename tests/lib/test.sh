# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# What a test script works with; docs/testing.md explains. A script ends at the
# first command that fails.
set -Eeuo pipefail
# shellcheck source=scripts/lib/lab.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../scripts/lib/lab.sh"
# shellcheck source=tests/lib/node.sh
. "$TOP/tests/lib/node.sh"
# shellcheck source=tests/lib/plan.sh
. "$TOP/tests/lib/plan.sh"
[ -n "${RESULTS-}" ] || exec "$TOP/tests/run" "$0"
# shellcheck source=tests/lib/hosts.sh
[ -z "${HOSTS-}" ] || . "$TOP/tests/lib/hosts.sh"

: "${A_ADDR:=192.0.2.1}" "${B_ADDR:=192.0.2.2}"
A=$A_ADDR@o2ib B=$B_ADDR@o2ib
A1=198.51.100.1@o2ib1 B1=198.51.100.2@o2ib1
declare -A spawned=()
at_exit_commands=()

for wanted in $(header "$0" reads ''); do
	find_kernel "$wanted"
done

# on NODE COMMAND...: as with ssh, the words are joined and read by a shell.
on() {
	local node=$1 status=0
	shift
	echo "[$SECONDS s] $node\$ $*" >>"$LOG"
	node_run "$node" "${LIMIT:-60}" "$*" || status=$?
	case $status in
	124 | 125)
		say "$node hung or died in: $*"
		# A command that is meant to fail must not pass by hanging.
		((status == 125)) || echo "not ok $node did not finish in time: ${*:1:1}" |
			head -n 1 >>"$RESULTS"
		;;
	esac
	return "$status"
}

# both COMMAND...: on a and b at once.
both() {
	local pid status=0
	on a "$@" &
	pid=$!
	on b "$@" || status=$?
	wait "$pid" || status=$?
	return "$status"
}

# spawn JOB NODE COMMAND...: in the background. $T/JOB follows its output.
spawn() {
	local job=$1 node=$2
	shift 2
	echo "[$SECONDS s] $node\$ $* &" >>"$LOG"
	: >"$T/$job"
	node_run "$node" "${LIMIT:-$TIMEOUT}" \
		"echo \$BASHPID >/tmp/o2iblnd-job.$job; $*" "$T/$job" &
	spawned[$job]="$! $node"
}

# await JOB: show its output and return its status.
await() {
	local status=0
	wait "${spawned[$1]% *}" || status=$?
	cat "$T/$1"
	return "$status"
}

# signal JOB [SIGNAL]: to the programs that it is running.
signal() {
	on "${spawned[$1]#* }" "pkill -${2:-TERM} -P \$(</tmp/o2iblnd-job.$1)"
}

# check DESCRIPTION COMMAND...: one result.
check() {
	local description=$1
	shift
	echo "[$SECONDS s] check: $description" >>"$LOG"
	# Not in a condition, where "set -e" would be off inside a function.
	checking=$description
	"$@"
	checking=
	echo "ok $description" >>"$RESULTS"
}

skip() {
	echo "skip $*" >>"$RESULTS"
	exit 0
}

# tap COMMAND...: adopt the "ok" and "not ok" lines that it prints.
tap() {
	local status=0
	"$@" >"$T/tap" || status=$?
	cat "$T/tap"
	sed -nE -e 's/^ *(ok|not ok)( [0-9]+)?( -)? +/\1 /; T' \
		-e 's/^ok (.*) # SKIP/skip \1:/I; p' "$T/tap" >>"$RESULTS"
	return "$status"
}

# json FILTER COMMAND...: it succeeds, and jq finds FILTER true of its output.
json() {
	local filter=$1 output
	shift
	output=$("$@") || { echo "$output" && return 1; }
	jq -r "(del(.runs[]?.histogram) | tojson), if $filter then empty else error(\"that is not so\") end" \
		<<<"${output:-null}"
}

# console_says NODE TEXT: for a node that is too busy to run a command.
console_says() { grep -aqF "$2" "$LAB/$1/console.log"; }

# at_exit COMMAND: run it when the script ends, however it ends.
at_exit() { at_exit_commands=("$*" "${at_exit_commands[@]}"); }

finish() {
	local status=$? command
	set +e
	trap - ERR
	[ -z "${checking-}" ] || echo "not ok $checking" >>"$RESULTS"
	for command in "${at_exit_commands[@]}"; do
		eval "$command" || status=1
	done
	exit "$status"
}

trap finish EXIT
trap 'echo "failed: ${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND" >>"$LOG"' ERR
