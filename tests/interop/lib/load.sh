# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Inside a guest, after filesystem.sh: the client's checked direct I/O, and what
# a fault does to it. Times are in milliseconds by the client's clock.

STREAMS=6
# "TIME STREAM ok|error|wrong" for each I/O, and "TIME OWN PEERS" for health.
IO_LOG=/tmp/io.log
HEALTH_LOG=/tmp/health.log

# Two patterns in turn, so that a write that was lost shows.
stream() {
	local file=$FS/stream$1 back=/tmp/back$1 round source verdict
	for ((round = 0; ; round++)); do
		while [ -e /tmp/rest ]; do
			: >"/tmp/resting$1"
			sleep 0.1
		done
		source=/tmp/pattern$((round % 2)) verdict=ok
		dd if=$source of="$file" bs=1M oflag=direct conv=notrunc status=none || verdict=error
		echo "$(now_ms) $1 $verdict" >>$IO_LOG
		[ $verdict = ok ] || { sleep 1 && continue; }

		dd if="$file" of="$back" bs=1M iflag=direct status=none || verdict=error
		[ $verdict = error ] || cmp -s $source "$back" || verdict=wrong
		echo "$(now_ms) $1 $verdict" >>$IO_LOG
	done
}

all_streams_rest() { (($(compgen -G '/tmp/resting*' | wc -l) == STREAMS)); }

# Returns once no I/O is under way.
hold_load() {
	rm -f /tmp/resting*
	touch /tmp/rest
	eventually 20 all_streams_rest
}

release_load() { rm /tmp/rest; }

# A Lustre client's thread looks for requests that have timed out only after an
# idle second. So the streams that run can keep a lost request from being resent.
rest() {
	touch /tmp/rest
	sleep 2.5
	release_load
}

# Lustre's timeouts follow the slowest answer of the last ten minutes. Without
# this, what a fault costs would depend on how the driver fared in earlier ones.
forget_delays() {
	local history
	history=$(lctl get_param -n at_history)
	lctl set_param -n at_history=4
	sleep 4
	lctl set_param -n at_history="$history"
}

watch_health() {
	while :; do
		echo "$(now_ms) $(lowest_health net) $(lowest_health peer)" >>$HEALTH_LOG
		sleep 1
	done
}

load_run() {
	local n
	: >$IO_LOG
	for n in 0 1; do head -c 1M /dev/urandom >/tmp/pattern$n; done
	for ((n = 0; n < STREAMS; n++)); do
		dd if=/tmp/pattern1 of="$FS/stream$n" bs=1M oflag=direct status=none
	done
	for ((n = 0; n < STREAMS; n++)); do stream "$n" & done
	watch_health
	wait
}

# Where each stream has got to, and what it waits for.
show_load() {
	local pid
	tail -n $((2 * STREAMS)) $IO_LOG
	for pid in $(pgrep -x dd); do cat "/proc/$pid/stack"; done
}

# recovered TIME: every stream has since finished I/O that it also began since.
recovered() {
	awk -v since="$1" -v streams=$STREAMS '
		$1 > since && $3 == "ok" && ++done[$2] == 2 { streams-- }
		END { exit streams > 0 }' $IO_LOG
}

# figures CALM START END: "STALL ERRORS WRONG OWN_HEALTH PEER_HEALTH FULL_SPEED"
# for a fault from START to END, after undisturbed I/O since CALM. Full speed is
# the first 3 s with three quarters of the rate before; -1 if there were none.
figures() {
	awk -v calm="$1" -v start="$2" -v end="$3" -v now="$(now_ms)" -v io=$IO_LOG '
		function gap(stream, time) {
			if (time - last[stream] > stall) stall = time - last[stream]
		}
		BEGIN { own = peers = 1000; full = -1 }
		FILENAME != io {
			if ($1 > start && $2 < own) own = $2
			if ($1 > start && $3 < peers) peers = $3
			next
		}
		$1 > start { gap($2, $1); count[$3]++ }
		{ last[$2] = $1 }
		$3 == "ok" && $1 > calm && $1 <= start { before++ }
		$3 == "ok" && $1 > end { after[n++] = $1 }
		END {
			for (stream in last) gap(stream, now)
			need = int(0.75 * before * 3000 / (start - calm))
			for (i = 0; full < 0 && i + need < n; i++)
				if (after[i + need] - after[i] <= 3000) full = after[i] - end
			print stall + 0, count["error"] + 0, count["wrong"] + 0, own, peers, full
		}' $HEALTH_LOG $IO_LOG
}

at_full_speed() { [[ $(figures "$@") != *" -1" ]]; }

# Soft-RoCE has lost the queue pair that connecting needs, and every connection.
cut_off_for_good() {
	local pairs
	pairs=$(rdma resource show qp link rxe0/1)
	[[ $pairs == *"type GSI state ERR"* && $pairs != *"type RC state RTS"* ]]
}
