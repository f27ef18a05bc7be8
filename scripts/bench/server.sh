# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The benchmark's sections that load both drivers as a server would: with many
# connections, after a pause, and under a file system.

# chosen_arms ARM...: those of them that $ARMS has. "shared" goes with "ours".
chosen_arms() {
	local arm
	for arm; do
		! among "${arm/shared/ours}" "$ARMS" || echo "$arm"
	done
}

# in_rounds FUNCTION ARM...: calls FUNCTION ARM ROUND.
in_rounds() {
	local round arm
	(($# > 1)) || return 0
	for ((round = 0; round < ${ROUNDS:-3}; round++)); do
		for arm in $(rotated $round "${@:2}"); do
			say "$1: $arm in round $((round + 1))"
			attempt "$1" "$arm" $round
			[ "${failed:?}" = 0 ] || start_over
		done
	done
}

# memory_of ARM DEPTH CONNECTIONS: the nets are added before the mark, so that what a
# driver keeps for each is left out. A shared queue is made after it.
memory_of() {
	local nets=$(($3 / CONNS_PER_NET))
	start_over
	nodes "driver_up ${1/shared/ours} $2; lnet_add_nets $nets $CONNS_PER_NET $2"
	node a "lnetctl ping $PEER@o2ib >/dev/null"
	[ "$1" != shared ] || nodes 'echo 1 >/sys/module/o2iblnd/parameters/shared_receive'
	nodes 'run_shrinkers; memory_mark'
	node a "lnet_use_nets $PEER $nets $CONNS_PER_NET"
	set -- "$@" 'nap 11; run_shrinkers; memory_used'
	sample "$4" "$4" section=memory "arm=$1" "depth=$2"
}

# A thousand connections with their own queues would not fit in a guest.
section_memory() {
	local depth arm
	for depth in $DEPTHS; do
		for arm in $(chosen_arms stock ours shared); do
			say "memory: $arm at depth $depth"
			attempt memory_of "$arm" "$depth" "$([ "$arm" = shared ] && echo 1000 || echo 100)"
		done
	done
}

# server_nids FIRST_NET LAST_NET
server_nids() { seq -f "$PEER@o2ib%g" -s , "$1" "$2"; }

# 250 connections stand for as many peers, and each has a ping in flight.
busy_peers() {
	local nets=10 conns=25
	load_arm "$1" 8
	nodes "lnet_add_nets $nets $conns 8"
	node a "lnet_use_nets $PEER $nets $conns
		lst_ready $SELF@o2ib $PEER@o2ib 8 </dev/null
		lst_add_row crowd $conns $(server_nids 1 $nets) --distribute 1:$nets ping"
	set -- "$@" "$(calculate "4 * $DURATION")"
	sample "lst_window crowd $3" "window lnet_messages $3" section=peers "arm=$1" "round=$2" bytes=0
}

section_peers() {
	start_over
	# shellcheck disable=SC2046
	in_rounds busy_peers $(chosen_arms stock control ours shared stock-ours)
}

# bursts NETS [KEY=VALUE...]: one on each net's connection, recorded if there are keys.
bursts() {
	local net result
	for ((net = 1; net <= $1; net++)); do
		result=$(node a "lst_add_row burst$net 32 $(server_nids $net $net) brw read size=64k
			lst_burst burst$net $((8 << 20))")
		(($# == 1)) || record "${@:2}" "round=$net" <<<"$result"
	done
}

# Five connections rest through one pause, and each then gives a sample.
burst_after_pause() {
	local nets=5
	PROFILE=command_us=200 load_arm "$1" 32
	nodes "lnet_add_nets $nets 1 32"
	node a "lnet_use_nets $PEER $nets 1; lst_ready $SELF@o2ib $PEER@o2ib 32 </dev/null"
	bursts $nets
	sleep 60
	bursts $nets section=pause "arm=$1"
}

section_pause() {
	[ -z "${HOSTS-}" ] || { say "Skipped pause, which imitates an adapter" && return; }
	start_over
	# shellcheck disable=SC2046
	ROUNDS=1 in_rounds burst_after_pause $(chosen_arms stock ours control)
}

# The file system stays mounted, and only the driver changes.
file_system_turn() {
	local rates row rate
	load_arm "$1" 32
	node b "fs_serve $PEER@o2ib"
	rates=$(node a "fs_mount $PEER@o2ib >/dev/null; fs_rates $(calculate "int(2 * $DURATION + 0.999)")")
	while read -r row rate; do
		record section=files "arm=$1" "round=$2" "row=$row" <<<"{\"a\":{\"rate\":$rate}}"
	done <<<"$rates"
}

section_files() {
	node b has_memory_server || { say "Skipped files: this Lustre has no in-memory server" && return; }
	start_over
	# shellcheck disable=SC2046
	LIMIT=$((2 * LIMIT)) in_rounds file_system_turn $(chosen_arms stock ours control)
}
