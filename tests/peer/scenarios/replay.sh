# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2086,SC2154
# F37: replay, against a peer that knows only docs/protocol.md.

IDENTITY=77 NO_RECORD=-1 AGAIN=$((1 << 63))
STRANGER=192.0.2.102

# Each end's name for the latest connection that was greeted.
our_name=100 module_name=

# greet [NAME [IDENTITY]]
greet() {
	peer "${1:-c}" send a=HELLO name=$((++our_name)) value="${2:-$IDENTITY}"
	peer "${1:-c}" receive
	expect type=HELLO
	module_name=${got[name]}
}

open_session() {
	connect extensions=$REPLAY manual
	greet
	soon connection_shows extensions=replay state=established
}

# The module would remember the peer for a while.
end_sessions() {
	local address
	for address in $PEER $STRANGER; do
		echo $address@o2ib 2>/dev/null >"$SYS/disconnect" || true
	done
	# It may have begun to dial again, and no later case must get that request.
	peer - unlisten
	peer - listen on=$PEER
}

# Hangs up, and is dialled and asked about that connection. $count is all that we received on it.
cut_and_be_asked() {
	peer c state
	count=${got[messages]}
	peer c drop
	peer c request
	peer c accept extensions=$REPLAY manual "$@"
	peer c receive
	expect type=ASK name=$our_name
}

tell() { peer c send a=TELL name=$our_name value="$1"; }

nothing_comes() {
	peer "${1:-c}" receive ms=500
	expect type=none
}

# A PUT of the module's, whose request we have and do not answer. Sets $cookie.
stalled_put() {
	open_session
	peer c set manual=0 stop_at=PUT_REQ
	start_run bulk op=put size=9000
	peer c receive
	expect type=PUT_REQ
	cookie=${got[cookie]}
}

# The session goes on from our TELL, and so does the stalled PUT.
put_goes_on() {
	tell "$count"
	greet
	peer c set manual=0 stop_at=WITHDRAW
	run_passes bulk
}

repeats_what_is_missing() {
	open_session
	start_run small op=ping
	soon has_arrived 2
	cut_and_be_asked
	tell 1
	greet
	peer c set manual=0
	run_passes small
	end_sessions
}

repeats_nothing_that_came() {
	open_session
	start_run small op=ping timeout_ms=4000
	peer c receive
	expect type=IMMEDIATE
	cut_and_be_asked
	tell "$count"
	greet
	nothing_comes
	run_fails small no_response
	end_sessions
}

has_arrived() {
	peer c state
	((got[messages] >= $1))
}

continues_its_request() {
	stalled_put
	cut_and_be_asked
	tell "$count"
	greet
	peer c receive
	expect type=PUT_REQ cookie=$((cookie | AGAIN))
	peer c send a=PUT_NAK cookie="${got[cookie]}" status=-5
	peer c set manual=0
	end_run bulk
	expect failed=1
	end_sessions
}

# Our PUT is offered a sink, and the connection is cut. Sets $old_sink.
offered_then_cut() {
	open_session
	peer c set manual=0
	peer c open size=9000 offset=100
	match=${got[match]}
	offer
	old_sink=$sink
	cut_and_be_asked
	tell "$count"
	greet
	continuation="a=PUT_REQ size=9000 portal=60 match=$match hdr_data=$SEED cookie=$AGAIN"
}

takes_our_continuation() {
	local old_sink continuation
	offered_then_cut
	peer c send $continuation
	peer c receive
	expect type=PUT_ACK cookie=$AGAIN
	cookie=${got[sink_cookie]}
	peer c write rkey="${got[rkey]}" address="${got[address]}" size=9000 seed=$SEED
	expect write=sent
	finish
	peer c audit
	expect wrong=0 messages=1
	peer c close
	end_sessions
}

the_old_key_is_dead() {
	local old_sink continuation
	offered_then_cut
	peer c write $old_sink size=9000
	expect write=refused
	soon claim_reason broken
	end_sessions
}

a_continuation_may_not_differ() {
	local old_sink continuation
	offered_then_cut
	peer c send $continuation size=90000
	closed_for bad_header
	end_sessions
}

# Too high, and then lower than one that we have stated.
false_counts() {
	local lie
	for lie in 1000 0; do
		stalled_put
		cut_and_be_asked
		tell $lie
		run_fails bulk bad_count
		end_sessions
		hang_up
	done
}

no_record_fails_the_messages() {
	stalled_put
	cut_and_be_asked stamp=2
	tell $NO_RECORD
	run_fails bulk peer_restarted
	greet c $((IDENTITY + 1))
	peer c set manual=0
	peer c state
	expect puts=0
	end_sessions
	hang_up

	# With the same stamp, the peer has only forgotten the connection.
	stalled_put
	cut_and_be_asked
	tell $NO_RECORD
	run_fails bulk disconnected
	end_sessions
}

# The stranger knows every name and number of the session, and lies about its count.
a_stranger_cannot_touch_a_session() {
	local name ours
	stalled_put
	name=$module_name ours=$our_name
	peer d connect from=$STRANGER extensions=$REPLAY manual
	greet d
	our_name=$ours
	stranger_asks "$name"
	peer c state
	expect state=open

	cut_and_be_asked
	stranger_asks "$name"
	nothing_comes d
	put_goes_on
	end_sessions
}

stranger_asks() {
	peer d send a=ASK name="$1" value=1000
	peer d receive
	expect type=TELL name="$1" value=$NO_RECORD
}

a_stranger_cannot_continue_a_transfer() {
	local old_sink continuation
	offered_then_cut
	peer d connect from=$STRANGER extensions=$REPLAY manual
	greet d
	peer d send $continuation
	peer d receive
	expect type=PUT_NAK status=-104
	peer c send $continuation
	peer c receive
	expect type=PUT_ACK
	end_sessions
}

# The peer hangs, but its adapter still acknowledges what comes on the second connection.
an_unanswered_ask_times_out() {
	set_parameter timeout 3
	open_session
	peer d connect from=$PEER extensions=$REPLAY manual
	greet d
	peer c drop
	peer d receive
	expect type=ASK
	closed_for connect_timeout d
	set_parameter timeout 50
	end_sessions
}

# It would look like a peer that is down, and its count must still be had.
a_remembered_peer_is_not_listed() {
	local name
	open_session
	name=$module_name
	peer c drop
	soon only_left 1
	soon eval "! ls $SYS/nets/*/peers | grep -q $PEER"
	connect extensions=$REPLAY manual
	peer c send a=ASK name="$name" value=1
	peer c receive
	[ "${got[type]}" != ASK ] || peer c receive
	expect type=TELL name="$name" value=1
	soon reads "nets/*/peers/$PEER@o2ib/connections" 1
	end_sessions
}

# out_of_turn REASON OPTION...: after the greeting. A protocol error leaves nothing to remember.
out_of_turn() {
	open_session
	peer c send a=NOOP
	peer c send "${@:2}"
	closed_for "$1"
	hang_up
}

bad_session_messages() {
	out_of_turn bad_count dst_stamp=1000
	out_of_turn bad_count dst_stamp=0
	out_of_turn bad_count src_stamp=0
	out_of_turn bad_count src_stamp=4
	out_of_turn bad_type a=HELLO name=1 value=$IDENTITY
	out_of_turn bad_type a=TELL name=1
	out_of_turn bad_length a=ASK length=63
	bad_send $REPLAY bad_type a=IMMEDIATE
	bad_send $ALL bad_type "a=HELLO value=$IDENTITY"
	bad_send $ALL bad_type a=WITHDRAW
}

a_repeated_position_is_not_counted() {
	open_session
	start_run small op=ping
	soon has_arrived 2
	peer c send a=NOOP src_stamp=1
	closed_for out_of_sequence
	cut_and_be_asked
	expect value=1
	tell 1
	greet
	peer c set manual=0
	run_passes small
	end_sessions
}

the_switch_turns_it_off() {
	set_parameter replay 0
	connect extensions=$REPLAY
	expect credits=0
	peer c both size=9000
	set_parameter replay 1
}
