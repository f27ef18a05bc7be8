# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2086,SC2154
# Past a limit the refusal is named, and below it again all is as before.

# turned_away REASON CODE ADDRESS [OPTION...]
turned_away() {
	peer extra connect from="$3" "${@:4}"
	expect verdict=REJECT code="$2"
	named "$1"
}

connections_in_all() {
	set_parameter max_conns 3
	peer many crowd from=192.0.2.102 addresses=2 count=2
	expect accepted=2
	turned_away conn_limit 2 $PEER
	start_run dial op=ping
	run_fails dial conn_limit
	expect blame=local
	peer many drop
	soon only_left 1
	connect
	set_parameter max_conns 1000
}

# F6: the connections of a peer's former life do not lock it out.
connections_to_a_peer() {
	set_parameter max_peer_conns 2
	peer many crowd from=$PEER count=2
	expect accepted=2
	turned_away peer_conn_limit 2 $PEER
	peer other connect from=192.0.2.102
	expect verdict=CONNACK
	connect stamp=2
	named peer_restarted
	set_parameter max_peer_conns 64
}

half_open_connections() {
	set_parameter max_half_open 2
	peer first connect from=192.0.2.102 hold
	peer second connect from=192.0.2.103 hold
	turned_away half_open_limit 2 $PEER
	peer first establish
	soon reads objects/half_open 1
	connect
	set_parameter max_half_open 64
}

# flood: twenty pings at once, of which some are turned away.
flood() {
	local failed
	failed=$(total 'nets/*/stats/failed_local')
	start_run flood op=ping count=20 concurrency=20
	soon exceeds 'nets/*/stats/failed_local' "$failed"
}

# With no connection four may wait. With one, eight more have credits.
queued_messages() {
	set_parameter max_queued 4
	flood
	peer c request
	peer c accept
	run_fails flood queue_full
	expect blame=local messages=4
	hang_up

	connect manual
	flood
	peer c set manual=0
	run_fails flood queue_full
	expect messages=12
	set_parameter max_queued 1000
}

nid_and_address() {
	turned_away bad_address 3 $PEER nid=192.0.2.102@o2ib
	# Claiming another's NID and a new stamp must not displace that other.
	turned_away bad_address 3 $PEER nid=$WITNESS@o2ib stamp=2
	set_parameter allow_nid_mismatch 1
	connect nid=192.0.2.102@o2ib
	peer c ping
	set_parameter allow_nid_mismatch 0
}

privileged_ports() {
	set_parameter require_privileged_port 1
	turned_away bad_port 3 $PEER port=1024
	connect port=1023
	set_parameter require_privileged_port 0
	connect port=1025
	hang_up

	start_run dial op=ping
	peer c request
	holds "${got[port]} < 1024"
	peer c reject code=3
	run_fails dial refused
	hang_up

	set_parameter use_privileged_port 0
	start_run dial op=ping
	peer c request
	holds "${got[port]} >= 1024"
	peer c accept
	run_passes dial
}
