# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# For tests of o2ibctl and sysfs, whose steps are functions that run on a node.

S=/sys/kernel/o2iblnd P=/sys/module/o2iblnd/parameters

# at NODE FUNCTION [ARGUMENT...]
at() {
	local node=$1
	shift
	on "$node" "$(declare -p A B A_ADDR B_ADDR S P
		declare -f same has holds exits logged "$1")
		set -o pipefail; ${*@Q}"
}

# same GOT WANTED
same() {
	[ "$1" = "$2" ] || { echo "got '$1', wanted '$2'" >&2 && return 1; }
}

# has TEXT PART
has() {
	[[ $1 == *"$2"* ]] || { echo "'$2' is not in: $1" >&2 && return 1; }
}

# holds FILE VALUE
holds() {
	same "$1: $(<"$1")" "$1: $2"
}

# exits CODE WORDS COMMAND...: it ends with CODE, having said WORDS.
exits() {
	local code=$1 words=$2 status=0 output
	shift 2
	output=$("$@" 2>&1) || status=$?
	same "$* ended with $status" "$* ended with $code" && has "$output" "$words" && return
	echo "$output" >&2
	return 1
}

# logged: our kernel messages since the last call.
logged() {
	dmesg -t | awk '/^o2iblnd test mark$/ { text = "" }
		/^o2iblnd(_selftest)?: / && !/taint/ { text = text $0 "\n" }
		END { printf "%s", text }'
	echo 'o2iblnd test mark' >/dev/kmsg
}

# stopped JOB SIGNAL FILTER: the benchmark ends as interrupted, with such a result.
stopped() {
	local status=0
	signal "$1" "$2"
	await "$1" >/dev/null || status=$?
	same "$status" 130
	json ".runs[0] | $3" sed -n '/^{/,/^}/p' "$T/$1" >/dev/null
}
