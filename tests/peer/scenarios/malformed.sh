# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2086,SC2154
# F9 and F11: what must end one connection, by name, and harm nothing else.

# bad REASON OPTION...: one message on a new connection.
bad() {
	connect manual
	peer c send "${@:2}"
	closed_for "$1"
	hang_up
}

bad_envelopes() {
	bad bad_length wire=0
	bad bad_length wire=47
	bad bad_length length=47
	bad bad_length length=49
	bad bad_length length=0xffffffff
	bad bad_magic magic=0x0be91b90
	# The other byte order's magic, over fields that are not swapped.
	bad bad_version magic=0x911be90b
	bad bad_version version=0x11
	bad bad_checksum checksum=1
	bad bad_type type=0xd8
	bad bad_type a=CONNREQ
	bad bad_source src_nid=$WITNESS@o2ib
	bad bad_destination dst_nid=192.0.2.1@o2ib1
	bad bad_stamp src_stamp=1
	bad bad_stamp dst_stamp=0
	bad bad_credits credits=1
}

# The device itself stops a message that is longer than the buffer.
overlong_message() { bad bad_length wire=4100; }

bad_bodies() {
	bad bad_length a=IMMEDIATE length=119
	bad bad_length a=IMMEDIATE operation=1 size=10 payload=11
	bad bad_length a=PUT_REQ length=127
	bad bad_length a=PUT_DONE length=59
	bad bad_header a=IMMEDIATE operation=4
	bad bad_header a=IMMEDIATE payload=1 length=121 wire=121
	bad bad_header a=PUT_REQ size=1048577
	bad bad_header a=PUT_REQ operation=2
	bad bad_header a=GET_REQ operation=1 size=100 payload=0
}

bad_descriptors() {
	local get=(a=GET_REQ size=100)
	bad bad_descriptor "${get[@]}" fragments=0
	bad bad_descriptor "${get[@]}" fragments=258 length=4096 wire=4096
	bad bad_descriptor "${get[@]}" fragments=0x15555556
	bad bad_length "${get[@]}" fragments=2
	bad bad_descriptor "${get[@]}" first_length=0
	bad bad_descriptor "${get[@]}" first_length=99
	bad bad_descriptor "${get[@]}" first_length=0xffffffff
	bad bad_descriptor "${get[@]}" address=-50
	# Well formed, but the write that it draws is refused.
	bad peer_qp_error "${get[@]}" match=$((1 << 63)) rkey=0x7fffff01
}

unasked_answers() {
	bad bad_cookie a=PUT_ACK size=100 cookie=1
	bad bad_cookie a=PUT_NAK cookie=1 credits=0
	bad bad_cookie a=PUT_DONE cookie=1
	bad bad_cookie a=GET_DONE cookie=0
}

# answer OP OPTION...: to the module's bulk PUT or GET of 9000 bytes.
answer() {
	connect stop_at="${1^^}_REQ"
	start_run bulk op="$1" size=9000
	peer c receive
	peer c send cookie="${got[cookie]}" "${@:2}"
}

bad_answer() {
	answer "${@:2}"
	closed_for "$1"
	run_fails bulk "$1"
	hang_up
}

bad_answers() {
	bad_answer bad_descriptor put a=PUT_ACK size=9001
	bad_answer bad_cookie put a=PUT_ACK size=9000 cookie=77
	bad_answer bad_cookie put a=GET_DONE
	bad_answer bad_cookie put a=PUT_DONE
	bad_answer bad_cookie get a=PUT_NAK credits=0
	bad_answer bad_status get a=GET_DONE status=9001
	bad_answer bad_status get a=GET_DONE status=0x7fffffff
}

# offer_put: the module has offered its sink for 9000 bytes.
offer_put() {
	connect stop_at=PUT_ACK
	peer c open size=9000
	peer c send a=PUT_REQ size=9000 portal=60 match="${got[match]}"
	peer c receive
	expect type=PUT_ACK first_length=9000
}

bad_put_done() {
	offer_put
	peer c send a=PUT_DONE cookie="${got[sink_cookie]}" status=9001
	closed_for bad_status
	offer_put
	peer c send a=PUT_DONE cookie="${got[sink_cookie]}" status=-5 times=2
	closed_for bad_cookie
}

# A failure that is properly reported costs one message, not the connection.
reported_failures() {
	local how
	for how in 'put a=PUT_NAK status=-22' 'get a=GET_DONE status=0x80000000'; do
		answer "${how%% *}" "${how#* }"
		run_fails bulk peer_failed
		peer c set manual=0
		peer c ping
		hang_up
	done
}

# An answer that nobody waits for is dropped.
stray_responses() {
	connect
	peer c send a=IMMEDIATE operation=0 handle=1 handle2=1
	peer c send a=IMMEDIATE operation=3 size=100 handle=1 handle2=1
	peer c send a=IMMEDIATE portal=0xffffffff size=100
	peer c set stop_at=PUT_NAK
	peer c send a=PUT_REQ operation=3 size=9000 cookie=5
	peer c receive
	expect type=PUT_NAK cookie=5 status=0
	peer c send a=GET_REQ size=9000 portal=64 cookie=6
	peer c receive
	expect type=GET_DONE cookie=6 status=-61
	peer c set manual=0
	peer c ping
}

# Each PUT_REQ that is acknowledged keeps its credit, so the ninth has none.
overspending() {
	connect stop_at=PUT_ACK
	peer c open size=9000
	peer c send a=PUT_REQ size=9000 portal=60 match="${got[match]}" times=9
	closed_for bad_overspend
}

# F11: a full window of the most fragmented writes, and then a flush of it all.
flush_when_full() {
	local how
	for how in disconnect drop break; do
		connect depth=32 frags=257 pieces=257
		peer c get size=65536 window=32 abandon=31
		holds "${got[unfinished]} > 16"
		case $how in
		disconnect) echo $PEER@o2ib >$SYS/disconnect; named operator ;;
		drop) peer c drop && named disconnected ;;
		break) peer c break && PATIENCE=30 named send_timeout ;;
		esac
		hang_up
	done
}
