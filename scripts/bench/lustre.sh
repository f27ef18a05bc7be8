# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The benchmark's sections that put both drivers under the same LNet.

# The drivers of lst's client and of its server.
declare -A ARM_DRIVERS=([stock]="stock stock" [control]="stock stock" [ours]="ours ours"
	[ours-stock]="ours stock" [stock-ours]="stock ours" [release]="release release"
	[shared]="shared shared" [no-replay]="no-replay no-replay")

MLX5_PROFILE='driver=1 sges=30 inline_bytes=256'

# Name, bytes, RPCs in flight and lst's test.
lst_rows() {
	local size
	{
		echo "ping-32 0 32 ping"
		echo "ping-1 0 1 ping"
		for size in 4k:4096 64k:65536 1M:1048576; do
			echo "read-${size%:*} ${size#*:} 8 brw read size=${size%:*}"
			echo "write-${size%:*} ${size#*:} 8 brw write size=${size%:*}"
		done
	} | awk -v rows="$ROWS" '$1 ~ rows'
}

pure_arms() {
	local arm
	for arm in stock ours; do
		! among $arm "$ARMS" || echo $arm
	done
}

# load_arm ARM DEPTH: on a device with the limits in $PROFILE, if that is set.
load_arm() {
	local drivers=${ARM_DRIVERS[$1]}
	nodes "declare -A driver=([a]=${drivers% *} [b]=${drivers#* })
		driver_up \${driver[\$NODE]} $2 ${PROFILE-}"
}

# switch_to ARM DEPTH: LNet and lst's session stay, and only the driver changes.
switch_to() {
	load_arm "$1" "$2"
	node a "lst_ready $SELF@o2ib $PEER@o2ib $2 <<<'$(lst_rows)'"
}

# turn SECTION ARM DEPTH ROUND: every row once.
turn() {
	local row bytes seconds
	switch_to "$2" "$3"
	while read -r row bytes _; do
		seconds=$(window_for "$bytes")
		sample "lst_window $row $seconds" "window lnet_messages $seconds" \
			"section=$1" "arm=$2" "depth=$3" "round=$4" "row=$row" "bytes=$bytes"
	done < <(lst_rows)
	node a lst_has_no_new_errors
}

# After a failure nothing is known of lst's session, so LNet starts afresh.
attempt_turn() {
	attempt turn "$@"
	[ "${failed:?}" = 0 ] || start_over
}

# Probes slow the provider down, so these turns are apart from the timed ones.
section_counts() {
	local depth arm
	[ -n "$(lst_rows)" ] || return 0
	start_over
	for depth in $DEPTHS; do
		for arm in $(pure_arms) $(chosen_arms no-replay); do
			say "counts: $arm at depth $depth"
			nodes probes_on
			attempt_turn counts "$arm" "$depth" 0
		done
	done
	for arm in $(pure_arms); do
		[[ -z ${HOSTS-} && $(lst_rows) == *-1M* ]] || break
		say "counts: $arm as on mlx5"
		nodes probes_on
		PROFILE=$MLX5_PROFILE ROWS="^($(lst_rows | awk '/-1M/ { print $1 }' | paste -sd '|'))" \
			attempt_turn mlx5 "$arm" 8 0
	done
	nodes probes_off
}

lst_round() {
	local depth arm
	for depth in $DEPTHS; do
		# shellcheck disable=SC2086
		for arm in $(rotated "$1" $ARMS); do
			attempt_turn lst "$arm" "$depth" "$1"
		done
	done
	[[ $(lst_rows) != *-1M* ]] || attempt perftest_sample 1048576 section=lst row=1M "round=$1"
}

copy_release() {
	local built
	[[ $ON_NODE != *RELEASE_MODULES* ]] || return 0
	say "Building the release $RELEASE"
	built=$(build_release "${kernel_dir[lustre]:?}/build" "${kernel_lustre[lustre]:?}")
	ON_NODE+=" RELEASE_MODULES=$built;"
	nodes copy_modules
}

# sleepy_turn ARM ROUND: a fault rule makes each of the server's deliveries sleep.
sleepy_turn() {
	switch_to "$1" 32
	node b 'o2ibctl fault add delay all --delay 2ms >/dev/null'
	sample "lst_window ping-32 $DURATION" "window lnet_messages $DURATION" \
		section=sleep "arm=$1" "round=$2" bytes=0
}

# The last release delivers a connection's messages one at a time.
section_sleep() {
	local round arm
	among release "$ARMS" && [[ $(lst_rows) == *ping-32* ]] || return 0
	start_over
	copy_release
	for ((round = 0; round < ${ROUNDS:-3}; round++)); do
		for arm in $(rotated $round ours release); do
			attempt sleepy_turn "$arm" $round
		done
	done
}

# Without $ROUNDS, as many as end within $BUDGET seconds of the benchmark's start.
section_lst() {
	local round start
	[ -n "$(lst_rows)" ] || return 0
	start_over
	! among release "$ARMS" || copy_release
	start=$SECONDS
	for ((round = 0; round < ${ROUNDS:-9}; round++)); do
		if [ -z "${ROUNDS-}" ] && ((round && SECONDS + (SECONDS - start) / round > BUDGET)); then
			break
		fi
		say "lst: round $((round + 1)), at $SECONDS s"
		lst_round $round
	done
}
