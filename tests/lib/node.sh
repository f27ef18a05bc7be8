# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Functions for the commands that run on a node, be it a guest or a real host.
# $MODULES is the build for its kernel and $IF its first RDMA interface.

# load [PARAMETER=VALUE...]: the transport, on o2ib0 unless networks= is given,
# and the load generator. $MODULE_OPTIONS go first, so that a test's own win.
load() {
	[[ " $*" == *" networks="* ]] || set -- "networks=o2ib0($IF)" "$@"
	# shellcheck disable=SC2086
	insmod "$MODULES/o2iblnd.ko" ${MODULE_OPTIONS-} "$@" &&
		insmod "$MODULES/o2iblnd_selftest.ko"
}

# unload: all of our modules, users first.
unload() {
	local name loaded=()
	while read -r name _; do
		[[ $name != o2iblnd* ]] || loaded+=("$name")
	done </proc/modules
	((${#loaded[@]} == 0)) || rmmod "${loaded[@]}"
}

ADAPTER=/sys/module/o2iblnd_adapter/parameters

# adapter [PARAMETER=VALUE...]: give the devices an adapter's limits, before "load".
adapter() { insmod "$MODULES/o2iblnd_adapter.ko" "$@"; }
adapter_set() { echo "$2" >"$ADAPTER/$1"; }
adapter_reads() { grep -x "$2" "$ADAPTER/$1"; }

now_ms() {
	local seconds
	read -r seconds _ </proc/uptime
	echo $((10#${seconds/./} * 10))
}

# within SECONDS COMMAND...: it succeeds, and takes no longer by this node's clock.
within() {
	local limit=$1 start took
	shift
	start=$(now_ms)
	"$@" || return
	took=$(($(now_ms) - start))
	echo "$1 took $took ms, of $limit s allowed" >&2
	((took <= limit * 1000))
}

# eventually SECONDS COMMAND...: repeat it until it succeeds.
eventually() {
	local end=$((SECONDS + $1))
	shift
	until "$@"; do
		((SECONDS < end)) || { echo "never came true: $*" >&2 && return 1; }
		sleep 0.3
	done
}

# fails COMMAND...: unlike "!", this counts under "set -e". A command that could
# not run, or a grep that could not read, has shown nothing.
fails() {
	local status=0
	"$@" || status=$?
	case $status:$1 in
	0:*) echo "should have failed: $*" >&2 ;;
	126:* | 127:* | 2:grep) echo "could not be tried: $*" >&2 ;;
	*) return 0 ;;
	esac
	return 1
}

# expect_wrong_bytes WHERE: the self-test is about to log "wrong bytes: WHERE"
# once on this node. The test fails if it does not, as it does for any other.
expect_wrong_bytes() { echo "o2iblnd test expects wrong bytes: $1" >/dev/kmsg; }

SYS=/sys/kernel/o2iblnd

# reads FILE VALUE: a file under $SYS. FILE may be a pattern: then all do.
reads() {
	local file value
	# shellcheck disable=SC2231
	for file in $SYS/$1; do
		read -r value <"$file" && [ "$value" = "$2" ] || return
	done
}

# total FILE: the sum of the files under $SYS that match.
total() {
	local file value sum=0
	# shellcheck disable=SC2231
	for file in $SYS/$1; do
		read -r value <"$file" && sum=$((sum + value))
	done
	echo "$sum"
}

# exceeds FILE NUMBER
exceeds() { (($(total "$1") > $2)); }

# link_is STATE: soon, for every interface.
link_is() { eventually 10 reads 'nets/*/link' "$1"; }

# moving [SECONDS]: payload is passing, or soon is.
moving() {
	eventually "${1:-30}" exceeds 'nets/*/stats/bytes_*' $(($(total 'nets/*/stats/bytes_*') + 200000))
}

# Likewise, however small the messages and slow the node.
moving_a_little() {
	eventually 60 exceeds 'nets/*/stats/finished' $(($(total 'nets/*/stats/finished') + 5))
}

# moving_both_ways BYTES SECONDS: so many more are sent, and so many received.
moving_both_ways() {
	local way
	for way in sent received; do
		eventually "$2" exceeds "nets/*/stats/bytes_$way" \
			$(($(total "nets/*/stats/bytes_$way") + $1)) || return
	done
}

at_rest() {
	echo all >$SYS/disconnect
	reads 'objects/*' 0 &&
		(($(total 'nets/*/stats/accepted') == $(total 'nets/*/stats/finished')))
}

show_state() {
	grep -rv '^0$' $SYS/objects $SYS/closed $SYS/refused $SYS/nets/*/{link,stats}
	cat /sys/kernel/debug/o2iblnd/conns
	rdma resource show qp
}
