# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2086,SC2154
# What the handshake may agree beyond stock. The peer fails any command during
# which the module has used an extension that was not agreed.

PACK=1 LARGE=2 INVALIDATE=4 ALL=7
# Replay has scenarios of its own. The module offers it here too, and is turned down.
REPLAY=16
EXTENSION_NAMES=(none pack large 'pack large' invalidate 'pack invalidate'
	'large invalidate' 'pack large invalidate')
PING_MATCH=$((1 << 63))

agreed() {
	soon connection_shows "extensions=${EXTENSION_NAMES[$1]}" \
		max_msg_size=$(($1 & LARGE ? 4608 : 4096))
}

# Work for every extension, started by the peer and by the module.
exercise() {
	peer c both size=100 window=8 count=16
	peer c both size=4096
	peer c get size=4096 rdma
	peer c both size=9000
	start_run put op=put size=4096
	start_run get op=get size=4096
	start_run bulk op=put size=9000
	run_passes put
	run_passes get
	run_passes bulk
}

# module_used EXTENSIONS: just those, on this connection.
module_used() {
	peer c state
	holds "!${got[packed]} == !($1 & PACK)"
	holds "!${got[large]} == !($1 & LARGE) && !${got[shorts]} == !($1 & LARGE)"
	holds "!${got[invalidated]} == !($1 & INVALIDATE)"
}

each_offer() {
	local offer
	for offer in {0..7}; do
		connect extensions=$offer
		expect credits=$offer msg_size=4096
		agreed $offer
		exercise
		module_used $offer
		hang_up
	done
	connect extensions=0xea
	expect credits=$LARGE
	agreed $LARGE
}

each_answer() {
	local subset
	for subset in 0 $PACK $LARGE $INVALIDATE $ALL; do
		be_dialled extensions=$subset
		agreed $subset
		exercise
		module_used $subset
		hang_up
	done
}

# accepted_beyond OFFER ANSWER
accepted_beyond() {
	start_run dial op=ping
	peer c request
	expect credits=$(($1 | REPLAY)) msg_size=4096
	peer c accept extensions="$2"
	run_fails dial bad_limits
	named bad_limits
	hang_up
}

each_switch() {
	local switch rest
	for switch in pack_messages:$PACK large_messages:$LARGE remote_invalidate:$INVALIDATE; do
		rest=$((ALL & ~${switch#*:}))
		set_parameter ${switch%:*} 0
		connect extensions=$ALL
		expect credits=$rest
		hang_up
		accepted_beyond $rest $ALL
		# A connection keeps what it agreed.
		connect extensions=$ALL
		set_parameter ${switch%:*} 1
		agreed $rest
		exercise
		module_used $rest
		hang_up
	done
	accepted_beyond $ALL 0x0f
}

extended_dialects() {
	set_parameter cksum 1
	connect extensions=$ALL big sum=signed pieces=3
	exercise
	module_used $ALL
	expect "summed=${got[messages]}"
	hang_up
	set_parameter cksum 0
	be_dialled extensions=$ALL big sum=unsigned
	exercise
	module_used $ALL
}

# Nothing that is agreed has to be used.
unused_extensions() {
	connect extensions=$ALL plain
	exercise
	soon connection_shows state=established
}

large_limits() {
	local size
	connect extensions=$ALL
	for size in 3977 4488 4489; do
		peer c both size=$size offset=4095
		peer c get size=$size rdma room=4000 layout=2
		start_run put op=put size=$size
		start_run get op=get size=$size offset=1 layout=gaps
		run_passes put
		run_passes get
	done
	peer c get size=0 rdma
	peer c ping size=4096 rdma
	expect length=48
	peer c set manual
	peer c send a=GET_SHORT size=4096 portal=64 cookie=6
	peer c receive
	expect type=GET_DONE cookie=6 status=-61
}

# The peer posts just 2D + 2 buffers, however many messages each send holds.
packed_saturation() {
	be_dialled depth=8 extensions=$ALL
	start_run small op=put size=64 concurrency=24 count=96
	start_run page op=put size=4096 concurrency=24 count=48
	start_run short op=get size=4096 concurrency=24 count=48
	start_run bulk op=get size=5000 concurrency=24 count=48
	peer c both size=5000 window=24 count=48
	run_passes small
	run_passes page
	run_passes short
	run_passes bulk
	module_used $ALL
}

# answered HANDLE...: the replies to just those pings come.
answered() {
	local handle
	for handle; do
		peer c receive
		expect type=IMMEDIATE operation=3 handle="$handle"
	done
	peer c receive ms=300
	expect type=none
}

odd_packs() {
	local ping=(a=IMMEDIATE "match=$PING_MATCH" size=48)
	connect extensions=$PACK manual
	peer c send a=IMMEDIATE operation=1 portal=63 size=1 more
	peer c send "${ping[@]}" handle=1 padding=0xff more
	peer c set big sum=signed
	peer c send a=NOOP times=70 more
	peer c send "${ping[@]}" handle=2
	answered 1 2
	hang_up

	# Without agreement, what follows a message is ignored, as by stock.
	connect manual
	peer c send "${ping[@]}" handle=1 more
	peer c send "${ping[@]}" handle=2
	answered 1
	hang_up

	# A message in a payload is only payload.
	connect extensions=$PACK manual
	peer c send a=IMMEDIATE operation=1 portal=63 payload=120 length=240 more
	peer c send "${ping[@]}" handle=1 more
	peer c send "${ping[@]}" handle=2
	answered 2
}

# bad_send EXTENSIONS REASON MESSAGE...: all in one send, on a new connection.
bad_send() {
	local member
	connect extensions="$1" manual ${dialect-}
	for member in "${@:3:$#-3}"; do
		peer c send $member more
	done
	peer c send ${!#}
	closed_for "$2"
	hang_up
}

without_agreement() {
	local others=$((ALL & ~LARGE)) put='a=IMMEDIATE operation=1 portal=63' dialect=
	bad_send $others bad_length "$put size=3977"
	bad_send $others bad_length "$put size=3976" a=NOOP
	bad_send $others bad_type 'a=GET_SHORT size=4096'
	bad_send $others bad_type 'a=GET_DATA size=1 cookie=1'
	bad_send 0 bad_type 'a=GET_SHORT size=4096'
}

bad_packs() {
	local dialect=
	bad_send $PACK bad_length wire=56
	bad_send $PACK bad_magic wire=96
	bad_send $PACK bad_magic wire=49 a=NOOP
	bad_send $PACK bad_length a=NOOP length=0 a=NOOP
	bad_send $PACK bad_length a=NOOP length=0xfffffff8
	bad_send $PACK bad_length a=NOOP 'a=IMMEDIATE wire=119'
	bad_send $PACK bad_checksum a=NOOP checksum=1
	bad_send $PACK bad_stamp a=NOOP src_stamp=1
	bad_send $PACK bad_credits a=NOOP credits=1
	bad_send $PACK bad_type a=NOOP a=CONNREQ
	bad_send $PACK bad_overspend 'a=IMMEDIATE operation=1 portal=63 times=9' a=NOOP
	dialect=big
	bad_send $PACK bad_length a=NOOP length=49
}

# What came before the bad member still counts, and is answered on a new connection.
half_bad_pack() {
	connect extensions=$PACK manual
	peer c send a=IMMEDIATE match=$PING_MATCH handle=1 more
	peer c send a=GET_DONE cookie=1 more
	peer c send a=IMMEDIATE match=$PING_MATCH handle=2
	closed_for bad_cookie
	peer c request
	peer c accept manual
	answered 1
}

# bad_reply SIZE REQUEST REASON OPTION...: to the module's GET.
bad_reply() {
	connect extensions=$LARGE stop_at="$2" $dialect
	start_run bulk op=get size="$1"
	peer c receive
	expect type="$2" sink_length="$1"
	peer c send cookie="${got[cookie]}" "${@:4}"
	closed_for "$3"
	run_fails bulk "$3"
	hang_up
}

bad_large_messages() {
	local dialect=
	bad_send $LARGE bad_length wire=4612
	bad_send $LARGE bad_length 'a=IMMEDIATE operation=1 size=4488 payload=4489'
	bad_send $LARGE bad_length 'a=GET_SHORT length=127'
	bad_send $LARGE bad_header 'a=GET_SHORT size=4489'
	bad_send $LARGE bad_header 'a=GET_SHORT operation=1'
	bad_send $LARGE bad_cookie 'a=GET_DATA size=1 cookie=1'
	bad_reply 4096 GET_SHORT bad_status a=GET_DONE status=4096
	bad_reply 4096 GET_SHORT bad_length a=GET_DATA size=100 status=-1
	bad_reply 4096 GET_SHORT bad_cookie a=PUT_DONE
	bad_reply 9000 GET_REQ bad_cookie a=GET_DATA size=100
	for dialect in '' big; do
		bad_reply 4096 GET_SHORT bad_status a=GET_DATA size=4097
		bad_reply 4096 GET_SHORT bad_length a=GET_DATA size=4095 status=4096
	done
}

# two_sinks EXTENSIONS: the module has offered them for PUTs. Sets keys and cookies.
two_sinks() {
	keys=() cookies=()
	connect extensions="$1" stop_at=PUT_ACK
	peer c open size=9000
	peer c send a=PUT_REQ size=9000 portal=60 match="${got[match]}" times=2
	for _ in 1 2; do
		peer c receive
		expect type=PUT_ACK
		keys+=("${got[rkey]}") cookies+=("${got[sink_cookie]}")
		sink_address=${got[address]}
	done
}

bad_invalidations() {
	local keys cookies sink_address
	two_sinks $((ALL & ~INVALIDATE))
	peer c send a=PUT_DONE cookie=${cookies[0]} status=9000 invalidate=${keys[0]}
	closed_for bad_invalidation
	two_sinks $ALL
	peer c send a=PUT_DONE cookie=${cookies[0]} status=9000 invalidate=${keys[1]}
	closed_for bad_invalidation
	two_sinks $ALL
	peer c send a=PUT_DONE cookie=77 status=9000 invalidate=${keys[0]}
	closed_for bad_invalidation
	two_sinks $ALL
	peer c send a=NOOP more
	peer c send a=PUT_DONE cookie=${cookies[0]} status=9000 invalidate=${keys[0]}
	closed_for bad_invalidation
}

# One send ends two transfers. The key that it does not kill must die too.
keys_still_die() {
	local keys cookies sink_address
	two_sinks $ALL
	peer c write rkey=${keys[1]} address="$sink_address" size=9000
	expect write=sent
	peer c send a=PUT_DONE cookie=${cookies[0]} status=-5 invalidate=${keys[0]} more
	peer c send a=PUT_DONE cookie=${cookies[1]} status=9000
	peer c receive
	expect type=IMMEDIATE operation=0 accepted=9000
	peer c write rkey=${keys[1]} address="$sink_address" size=9000
	expect write=refused
}
