# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Paths and messages that every script shares.

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
CACHE=${O2IB_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/o2iblnd}
PATH=$PATH:/usr/sbin:/sbin:$CACHE/tools/bin
export TOP CACHE PATH

say() { printf '%s\n' "$*" >&2; }
die() { say "${0##*/}: $*"; exit 1; }

# step TITLE LOG COMMAND...: run a long command, with a sign of life every
# half minute, and show the end of its log if it fails.
step() {
	local title=$1 log=$2 pid start=$SECONDS shown=$SECONDS
	shift 2
	say "$title"
	mkdir -p "$(dirname "$log")"
	"$@" >"$log" 2>&1 &
	pid=$!
	while kill -0 "$pid" 2>/dev/null; do
		sleep 0.2
		if ((SECONDS - shown >= 30)); then
			shown=$SECONDS
			say "  $((shown - start)) s: $(tail -n 1 "$log" | cut -c1-70)"
		fi
	done
	wait "$pid" && return
	tail -n 40 "$log" >&2
	die "that failed; the whole log is $log"
}
