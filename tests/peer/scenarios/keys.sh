# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2086,SC2154
# F16: a key opens one sink, to one connection, while it is offered.

SEED=1000

# offer: the module offers the session's buffer on "c"; $sink is its key.
offer() {
	peer c set stop_at=PUT_ACK
	peer c send a=PUT_REQ size=9000 portal=60 match="$match" hdr_data=$SEED
	peer c receive
	expect type=PUT_ACK fragments=1 first_length=9000 address=100
	sink="rkey=${got[rkey]} address=${got[address]}"
	cookie=${got[sink_cookie]}
}

# The ACK comes once the upper layer has had its pages back.
finish() {
	peer c send a=PUT_DONE cookie="$cookie" status=9000
	peer c receive
	expect type=IMMEDIATE operation=0 accepted=9000
	peer c set manual=0
}

fill_buffer() {
	connect
	peer c open size=9000 offset=100
	match=${got[match]}
	offer
	peer c write "$sink" size=9000 seed=$SEED
	expect write=sent
	finish
}

# A PUT that writes nothing makes the self-test check what is there already.
wrong_checks_are() {
	connect
	offer
	finish
	peer c audit
	holds "${got[wrong]} $1"
	peer c close
}

# refused_write NAME OPTION...: rxe tells the writer why, but not the module. siw
# tells only the module, and only if the key is the region's latest.
refused_write() {
	peer "$1" write "${@:2}" seed=5
	refusal=${ON_SIW:-peer_qp_error}
	on_iwarp || { expect write=refused && refusal=broken; }
	closed_for "$refusal" "$1"
}

# The control: this way of looking does see a write, here with a live key.
live_key() {
	fill_buffer
	offer
	peer c write "$sink" size=1 seed=5
	peer c state wait=100
	expect state=open
	peer c drop
	expect_wrong_bytes 'from byte 0 of 9000'
	wrong_checks_are '> 0'
}

finished_key() {
	fill_buffer
	refused_write c "$sink" size=9000
	wrong_checks_are '== 0'
}

# The region is in use again, under its next key.
earlier_key() {
	local earlier
	fill_buffer
	earlier=$sink
	offer
	ON_SIW=disconnected refused_write c "$earlier" size=9000
	wrong_checks_are '== 0'
}

beyond_the_sink() {
	fill_buffer
	offer
	refused_write c "$sink" address=9100 size=1
	connect
	offer
	refused_write c "$sink" address=99 size=1
	wrong_checks_are '== 0'
}

buffers_are_shared() {
	connect
	peer c ping
	exceeds objects/shared_buffers 0 || give_up "no buffer is shared"
}

another_connections_key() {
	local address
	fill_buffer
	offer
	for address in $PEER 192.0.2.102; do
		peer other connect from="$address"
		refused_write other "$sink" size=9000
	done
	finish
	wrong_checks_are '== 0'
}

timed_out_key() {
	fill_buffer
	set_parameter timeout 1
	offer
	closed_for answer_timeout
	set_parameter timeout 50
	# siw has closed its socket, and never completes a write.
	if ! on_iwarp; then
		peer c write "$sink" size=9000 seed=5
		expect write=failed
	fi
	connect
	ON_SIW=disconnected refused_write c "$sink" size=9000
	wrong_checks_are '== 0'
}

# The sink of the module's own GET. Its lane stays, with the next GET offered.
finished_get_key() {
	local first
	connect stop_at=GET_REQ
	start_run get op=get size=9000 count=2 verify=0
	peer c receive
	first="rkey=${got[rkey]} address=${got[address]}"
	cookie=${got[cookie]}
	holds "${got[address]} < 4096"
	peer c write "$first" size=9000
	peer c send a=GET_DONE cookie="$cookie" status=9000
	peer c receive
	expect type=GET_REQ
	ON_SIW=disconnected refused_write c "$first" size=9000
	run_fails get "$refusal"
}

# A source of a few pages is not registered, so no key to it exists.
sources_have_no_key() {
	local before
	read -r before <$SYS/objects/mrs
	connect stop_at=PUT_REQ
	peer c get size=9000
	start_run put op=put size=9000
	peer c receive
	expect type=PUT_REQ
	reads objects/mrs "$before"
	peer c drop
	run_fails put disconnected
}
