# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2086,SC2154
# F22: the peer falls silent at each step. The waits run side by side, each from
# its own address; "before" and "after" bracket the start of each.

TIMEOUT_MS=4000
declare -gA before=() after=() address=()

# stall NAME [OPTION...]: a connection for one wait.
stall() {
	address[$1]=192.0.2.$((101 + ${#address[@]}))
	peer "$1" connect from="${address[$1]}" "${@:2}"
	before[$1]=${got[now]}
}

# stall_run NAME SETTING...: the module sends, until the peer stops at a message.
stall_run() {
	start_run "$1" nid="${address[$1]}@o2ib" "${@:2}"
	peer "$1" receive
	after[$1]=${got[at]}
}

# expires NAME REASON
expires() {
	peer "$1" state wait=$((2 * TIMEOUT_MS))
	expect state=closed
	echo "$1: ended $((got[at] - after[$1])) to $((got[at] - before[$1])) ms into its wait"
	holds "${got[at]} - ${before[$1]} >= $TIMEOUT_MS"
	holds "${got[at]} - ${after[$1]} <= $TIMEOUT_MS * 11 / 10"
	named "$2"
}

withhold_answers() {
	stall put_ack stop_at=PUT_REQ
	stall_run put_ack op=put size=9000
	stall get_done stop_at=GET_REQ
	stall_run get_done op=get size=9000

	stall put_done stop_at=PUT_ACK
	peer put_done open size=9000
	before[put_done]=${got[now]}
	peer put_done send a=PUT_REQ size=9000 portal=60 match="${got[match]}"
	peer put_done receive
	after[put_done]=${got[at]}
}

# Eight pings take the credits, and the ninth waits.
withhold_credits() {
	stall credit manual
	stall_run credit op=ping count=9 concurrency=9 timeout_ms=$((TIMEOUT_MS + 1000))
}

withhold_handshake() {
	peer - listen on=192.0.2.108
	start_run dial nid=192.0.2.108@o2ib op=ping
	peer dial request

	before[accept]=${got[now]}
	peer accept connect from=192.0.2.109 hold
	after[accept]=${got[at]}
}

silence_at_each_step() {
	set_parameter timeout $((TIMEOUT_MS / 1000))
	withhold_answers
	withhold_credits
	withhold_handshake

	expires put_ack answer_timeout
	expires get_done answer_timeout
	expires put_done answer_timeout
	expires credit credit_timeout
	expires accept connect_timeout
	run_fails dial connect_timeout
	holds "${got[elapsed_ns]} / 1000000 >= $TIMEOUT_MS"
	holds "${got[elapsed_ns]} / 1000000 <= $TIMEOUT_MS * 11 / 10"
	named connect_timeout
	run_fails put_ack answer_timeout
	run_fails get_done answer_timeout
	run_fails credit credit_timeout
}

# An accept and an answer that each take most of the time allowed are in time.
just_in_time() {
	local cookie
	set_parameter timeout 3
	peer slow connect from=192.0.2.102 stop_at=PUT_REQ
	start_run put nid=192.0.2.102@o2ib op=put size=9000 verify=0
	peer slow receive
	cookie=${got[cookie]}
	start_run dial op=ping
	peer c request
	peer - pause ms=2300
	peer slow send a=PUT_NAK cookie="$cookie" status=-22
	peer c accept
	run_passes dial
	run_fails put peer_failed
}
