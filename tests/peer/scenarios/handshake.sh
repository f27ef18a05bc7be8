# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2086,SC2154
# Handshakes that go wrong, from either side.

# refused REASON CODE [OPTION...]: twice over, and no state is left (S4).
refused() {
	local first
	peer c connect from=$PEER "${@:3}"
	expect verdict=REJECT code="$2" version=18 msg_size=4096
	first=${answer#* magic=}
	named "$1"
	peer c connect from=$PEER "${@:3}"
	[[ ${answer#* magic=} == "$first" ]] || give_up "first $first, then $answer"
	named "$1"
	soon only_left 1
}

# F9, S4: once the interface is known, a reject has its stamp and its limits.
bad_requests() {
	local ours=(src_stamp="$target_stamp" depth=32 frags=257)
	refused bad_magic 3 magic=0x45726963
	refused bad_version 3 version=0x11
	refused bad_length 3 length=57
	refused bad_length 3 length=48
	refused bad_checksum 3 checksum=1
	refused bad_type 3 type=0x55
	refused bad_source 3 src_nid=-1
	refused bad_destination 3 dst_nid=192.0.2.1@o2ib5
	expect src_stamp=0 depth=0
	refused bad_type 3 type=0xc1
	expect "${ours[@]}"
	refused bad_source 3 nid=$PEER@o2ib5
	refused bad_source 3 stamp=0
	refused bad_stamp 5 dst_stamp=1 big
	expect "${ours[@]}"
	refused bad_limits 3 depth=0
	refused bad_limits 3 frags=0
	refused bad_limits 3 msg_size=4097
	expect "${ours[@]}"
	if on_iwarp; then
		refused bad_length 3 wire=0
		refused bad_length 3 wire=55
	else
		refused too_deep 7 depth=33
		expect "${ours[@]}"
	fi
	connect dst_stamp="$target_stamp"
}

# rejected REASON [OPTION...]: that reject ends the message, with no retry.
rejected() {
	start_run dial op=ping
	peer c request
	peer c reject "${@:2}"
	run_fails dial "$1"
	expect blame=remote
	named "$1"
	hang_up
}

# F21
final_rejects() {
	rejected refused_resources code=2
	rejected refused code=3
	rejected refused code=3 big magic=0x45726963
	rejected refused_nid code=3 src_stamp=0
	rejected refused_version code=3 version=0x11
	rejected refused_version code=4
	rejected refused_nid code=9
	rejected refused code=200
	rejected refused_depth code=7 depth=32
	rejected refused_depth code=7 depth=0
	rejected refused_depth code=7 wire=7
	rejected refused_frags code=6 frags=256
	rejected refused_frags code=6 frags=4000
	rejected no_listener code=3 wire=0
	rejected no_listener code=3 magic=1
	peer c request ms=100
	expect type=none
}

# F7: one retry for each limit, and one for a stamp.
negotiation() {
	start_run dial op=ping
	peer c request
	expect depth=32 frags=256 src_stamp="$target_stamp"
	peer c reject code=5
	named refused_stale
	peer c request
	peer c reject code=7 depth=16 big
	named refused_depth
	peer c request
	expect depth=16 frags=256
	peer c reject code=6 frags=32
	named refused_frags
	peer c request
	expect depth=16 frags=32
	peer c accept
	run_passes dial
	soon connection_shows queue_depth=16 max_frags=32
}

# F3: some peers give way only after 20 rejects.
long_race() {
	start_run dial op=ping
	for _ in {1..22}; do
		peer c request
		peer c reject code=1
	done
	peer c request
	peer c accept
	run_passes dial
	named refused_race
}

# F3: the pauses grow, and the sender is told at last.
endless_race() {
	local times=()
	start_run dial op=ping
	while peer c request ms=1200 && [[ ${got[type]} == CONNREQ ]]; do
		times+=("${got[at]}")
		holds "${#times[@]} < 60"
		peer c reject code=1
	done
	run_fails dial refused_race
	echo "${#times[@]} tries in $((times[-1] - times[0])) ms"
	holds "${#times[@]} > 21 && ${times[-1]} - ${times[-2]} >= 300"
}

# F3: our own attempt is stuck or refused, and the peer's connection serves.
crossed_dials() {
	start_run dial op=ping
	peer stuck request
	connect
	run_passes dial
	peer stuck reject code=1
	peer c ping
}

# bad_accept REASON [OPTION...]
bad_accept() {
	start_run dial op=ping
	peer c request
	peer c accept "${@:2}"
	run_fails dial "$1"
	closed_for "$1"
	hang_up
}

# F9
bad_accepts() {
	bad_accept bad_magic magic=7
	bad_accept bad_version version=0x11
	bad_accept bad_length length=48
	bad_accept bad_length length=197
	bad_accept bad_checksum checksum=1
	bad_accept bad_type type=0xc0
	bad_accept bad_source src_nid=$WITNESS@o2ib
	bad_accept bad_destination dst_nid=$WITNESS@o2ib
	bad_accept bad_stamp dst_stamp=1
	bad_accept bad_stamp src_stamp=0
	bad_accept bad_limits depth=0
	bad_accept bad_limits depth=33
	bad_accept bad_limits frags=0
	bad_accept bad_limits frags=257
	bad_accept bad_limits msg_size=4097
}

# S1: the dialler goes away at each point of the accept. Now and then the CM takes its
# reject, on another CPU, ahead of its request, and drops it. Only our deadline ends that one.
vanishing() {
	local delay timeouts strays
	timeouts=$(total closed/connect_timeout)
	strays=$(total 'nets/*/stats/stray_events')
	set_parameter timeout 5
	for delay in 0 100 300 {1,2,3,5,8,12,20,30,50}000; do
		peer c connect from=$PEER vanish_us="$delay"
	done
	hang_up
	holds "$(total closed/connect_timeout) - $timeouts <= 2"
	reads 'nets/*/stats/stray_events' "$strays" || give_up "an event of the CM was ignored"
	set_parameter timeout 50

	connect hold
	soon connection_shows state=accepting
	peer c drop
	named disconnected
	hang_up
	connect hold
	peer c reject code=3
	named disconnected
}

# F4: data overtakes the last packet of the handshake, which never comes.
data_first() {
	connect hold
	soon connection_shows state=accepting
	peer c both size=5000
	connection_shows state=established
}

# F6: a transfer is under way when the peer comes back with another stamp.
restart_then_dial() {
	peer old connect from=$PEER stamp=1 stop_at=PUT_REQ
	# On iWARP the module sends nothing until the dialler has spoken.
	peer old ping
	start_run put op=put size=9000
	peer old receive
	expect type=PUT_REQ
	connect stamp=2
	closed_for peer_restarted old
	run_fails put peer_restarted
	peer c ping
	start_run put op=put size=9000
	run_passes put
}

# F6: the module learns of the new stamp from its own second connection.
restart_then_accept() {
	start_run dial op=ping
	peer c request
	peer old connect from=$PEER stamp=1
	run_passes dial
	peer c accept stamp=2
	closed_for peer_restarted old
	peer c ping
}

# F6, S4: a request from an earlier life arrives late, and is never completed.
stale_request() {
	connect stamp=2
	peer stale connect from=$PEER stamp=1 hold
	start_run put op=put size=9000
	run_passes put
	peer stale state
	expect messages=0
	peer stale drop
	named disconnected
	peer c ping
	connection_shows state=established
}
