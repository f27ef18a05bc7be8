# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2086,SC2154
# All that a peer may lawfully do. The peer checks every message that it gets
# for its length, sum, credits and kernel addresses, and every byte.

pings() {
	connect
	peer c ping
	expect length=48 features=6
	peer c ping size=16
	expect length=16
	peer c ping size=3960
	expect length=48
	peer c ping size=8192 rdma
	expect length=48
	# As through a router: the answer comes back here, addressed to the origin.
	peer c ping origin=203.0.113.9@o2ib7
	peer c push
	peer c push rdma
}

dialects() {
	local dialect size
	for dialect in big=0 big sum=signed sum=unsigned 'big sum=signed'; do
		connect "$dialect" pieces=3
		peer c ping
		peer c both size=100
		peer c both size=9000
		hang_up
	done
	be_dialled big sum=signed pieces=3
	for size in 100 9000; do
		start_run put op=put size=$size
		start_run get op=get size=$size
		start_run reply op=get size=$size full_reply=0
		run_passes put
		run_passes get
		run_passes reply
	done
}

# F13: sizes around the limit of one message, which a receiver does not enforce.
small_transfers() {
	connect pieces=5
	peer c both size=0
	peer c both size=3976
	peer c both size=3977 offset=4095
	peer c both size=1 rdma
	peer c get size=9000 rdma=0
	peer c both size=9000 room=5000 offset=1
}

# F13, F14: layout 2 has fragments that start and end mid-page.
many_fragments() {
	connect frags=257 pieces=257
	peer c both size=1048576 offset=4095
	peer c both size=300000 offset=1 layout=2
	peer c get size=257 rdma
	peer c get size=100000 room=33333 layout=1
	start_run put op=put size=1048576 offset=1
	run_passes put
	start_run put op=put size=300000 offset=4095 layout=gaps
	run_passes put
}

# F7
fragment_limits() {
	local frags
	for frags in 32:32 256:256 257:257 4000:257; do
		connect frags=${frags%:*} pieces=32
		expect frags=${frags#*:}
		soon connection_shows max_frags=${frags#*:}
		peer c get size=20000
		hang_up
	done
}

# F7: iWARP peers cannot be relied on to read a reject.
lowered_depth() {
	connect depth=255
	expect depth=32
	soon connection_shows queue_depth=32
	peer c both size=5000
}

# F7
depth_limits() {
	peer c connect from=$PEER depth=255
	expect verdict=REJECT code=7 depth=128
	connect depth=128
	expect depth=128
	soon connection_shows queue_depth=128
	hang_up

	connect depth=1
	soon connection_shows queue_depth=1
	peer c both size=5000 window=3 count=6
	hang_up

	be_dialled depth=8 frags=32
	soon connection_shows queue_depth=8 max_frags=32
}

# F10: with 128 lowered to 8, credits come back though nothing else does.
one_way_credits() {
	be_dialled depth=8
	peer c set manual
	for _ in {1..5}; do
		peer c state
		holds "${got[credits]} >= 4"
		peer c send a=IMMEDIATE operation=1 portal=63 times="${got[credits]}"
		peer c receive noop
		expect type=NOOP
		soon has_credits 4
	done
}

has_credits() { peer c state && ((got[credits] >= $1)); }

# F10: the peer posts just 2D + 2 buffers, and allows no retry if they run out.
saturation() {
	be_dialled depth=8
	start_run small op=put size=64 concurrency=24 count=96
	start_run put op=put size=5000 concurrency=24 count=48
	start_run get op=get size=5000 concurrency=24 count=48
	peer c both size=5000 window=24 count=48
	run_passes small
	run_passes put
	run_passes get
	peer c state
	expect state=open
}

checksums() {
	set_parameter cksum 1
	connect
	holds "${got[checksum]} != 0"
	peer c both size=3000
	peer c both size=9000
	peer c state
	expect "summed=${got[messages]}"
	set_parameter cksum 0
}

keepalives() {
	local last
	set_parameter keepalive 1
	connect manual
	last=${got[at]}
	for _ in 1 2; do
		peer c receive noop
		expect type=NOOP credits=0
		holds "${got[at]} - $last > 800 && ${got[at]} - $last < 2400"
		last=${got[at]}
	done
	set_parameter keepalive 0
	peer c receive noop ms=2200
	expect type=none
	peer c send a=NOOP times=2
	peer c set manual=0
	peer c ping
}

# The control for all verified transfers: one wrong bit is seen, either way.
wrong_bytes_are_seen() {
	local status=0
	connect corrupt
	expect_wrong_bytes 'from byte 4500 of 9000'
	try c put size=9000 && give_up "the self-test took a wrong byte"
	[[ $answer == *"found wrong bytes" ]] || give_up "$answer"
	expect_wrong_bytes 'from byte 4500 of 9000'
	o2ibctl bench get $PEER@o2ib --size 9000 --count 1 --verify >/dev/null || status=$?
	holds "$status == 6"
}

# A source that goes on after a failure opens its run again, without an audit.
wrong_bytes_outlive_their_session() {
	local put=(a=IMMEDIATE operation=1 portal=60 handle=-1 handle2=-1)
	local data open=$((1 << 56)) verify=$((1 << 56))
	connect
	peer c open size=100
	data=${got[match]}
	expect_wrong_bytes 'from byte 0 of 100'
	# Zeros, in place of the pattern.
	peer c send "${put[@]}" match="$data" hdr_data=1 payload=100 length=220 wire=220
	peer c audit
	expect messages=1 wrong=1
	peer c send "${put[@]}" match=$((open | data & (open - 1) | 1)) hdr_data=$((verify | 100))
	peer c audit
	expect messages=0 wrong=1
	peer c close
}
