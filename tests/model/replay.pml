/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Credits and replay together, between two nodes, as docs/protocol.md gives them.
 *
 * Either end of any connection may close at any moment, BREAKS times in all. The other
 * end notices when it likes, and both may dial at once. Node 0 sends one message of the
 * kind FIRST, and node SECONDS_SENDER one of the kind SECOND, unless that is "nothing". A
 * receiver may park a request for as long as it likes.
 *
 * To keep the states few, bare messages are counted apart and have no positions.
 *
 * Each FAULT_ symbol breaks one rule, to show that the model notices.
 */
#define CONNS		(1 + 2 * BREAKS)
#define ENDS		(2 * CONNS)
#define BUFFERS		(2 * DEPTH + 4)
#define BARE_WINDOW	3
#define AGAIN		8	/* added to the key in a request that continues */

#define node(e)		((e) % 2)
#define far(e)		((e) ^ 1)
#define initiator(m)	(2 * (m))
#define target(m)	(2 * (m) + 1)
#define kind(m)		(m == 0 -> FIRST : SECOND)
#define sender(m)	(m == 0 -> 0 : SECONDS_SENDER)

mtype = {
	nothing, IMMEDIATE, PUT_REQ, GET_REQ, PUT_ACK, WRITE, DONE, NOOP, HELLO, ASK, TELL,
	unused, offered, up, closed,
	queued, awaiting, writing, written, held, parked, answering, finished
};

typedef End {
	mtype state = unused;
	byte sent, acked, received;
	byte credits, reserved, owed;
	byte bare_sent, bare_received;	/* and not acknowledged */
	bool owes_receipt, hello_sent, hello_received, admitted;
	byte asking, asked;		/* about which end of ours, plus 1 */
	bool settled;
};

/* One side of a message. */
typedef Part {
	mtype step;
	byte end;
	byte request, last;		/* positions */
};

typedef Message {
	bool continued, continuation_waits;
	byte continuation_end;
	byte deliveries;
	byte live_key, last_key, writers_key;
	bool has_data;
};

End ends[ENDS];
Message msgs[2];
Part parts[4];
/* Type, credits, count, bare messages acknowledged, and two operands. Writes take no buffer. */
chan inbox[ENDS] = [BUFFERS + 2] of { mtype, byte, byte, byte, byte, byte };
byte buffers_used[ENDS];
byte conns = 1, breaks;

hidden byte i, j, k, type_, credits_, count_, bare_, a_, b_;

#define may_send_bare(e) \
	(ends[e].bare_sent < BARE_WINDOW + (ends[e].bare_received >= BARE_WINDOW -> 1 : 0))
#define is_bare(type)	(type == NOOP || type == HELLO || type == ASK || type == TELL)
#define is_up(e)	(ends[e].state == up)
#define listens(e)	(ends[e].state == up || ends[e].state == offered)

inline transmit(e, type, a, b)
{
	ends[e].sent = ends[e].sent + !is_bare(type);
	if
	:: listens(far(e)) ->
		buffers_used[far(e)]++;
		assert(buffers_used[far(e)] <= BUFFERS);
		inbox[far(e)]!type, ends[e].owed, ends[e].received, ends[e].bare_received, a, b
	:: else
	fi;
	ends[e].owed = 0;
	ends[e].bare_received = 0;
	ends[e].owes_receipt = false
}

inline transmit_bare(e, type, a, b)
{
	ends[e].bare_sent++;
	transmit(e, type, a, b)
}

inline open_end(e)
{
	ends[e].state = up;
	ends[e].credits = DEPTH;
	ends[e].reserved = DEPTH
}

inline offer_key(m)
{
	msgs[m].last_key++;
	msgs[m].live_key = msgs[m].last_key
}

/* The fence: nothing more is received, and the keys are dead. */
inline close_end(e)
{
	ends[e].state = closed;
	ends[e].settled = !ends[e].hello_received;
	ends[e].credits = 0; ends[e].reserved = 0; ends[e].owed = 0;
	ends[e].bare_sent = 0; ends[e].bare_received = 0; ends[e].owes_receipt = false;
	ends[e].asking = 0; ends[e].asked = 0; ends[e].admitted = false;
	do
	:: len(inbox[e]) > 0 -> inbox[e]?_, _, _, _, _, _
	:: else -> break
	od;
	for (i : 0 .. 1) {
		if
		:: msgs[i].continuation_waits && msgs[i].continuation_end == e ->
			msgs[i].continuation_waits = false
		:: else
		fi;
		if
		:: parts[initiator(i)].end == e && parts[initiator(i)].step != queued &&
		   parts[initiator(i)].step != finished ->
			parts[initiator(i)].step = held;
			msgs[i].live_key = (kind(i) == GET_REQ -> 0 : msgs[i].live_key)
		:: parts[target(i)].end == e && msgs[i].deliveries &&
		   parts[target(i)].step != parked && parts[target(i)].step != finished ->
			parts[target(i)].step = held;
			msgs[i].live_key = (kind(i) == PUT_REQ -> 0 : msgs[i].live_key)
		:: else
		fi
	}
	buffers_used[e] = 0
}

inline finish_if_received(part, e, count)
{
	if
	:: parts[part].end == e && parts[part].last && parts[part].last <= count &&
	   (parts[part].step == written || parts[part].step == held) -> parts[part].step = finished
	:: else
	fi
}

inline settle(e, count)
{
	if
	:: !ends[e].settled ->
		assert(count >= ends[e].acked && count <= ends[e].sent);
		ends[e].settled = true;
		for (j : 0 .. 1) {
			finish_if_received(initiator(j), e, count);
			finish_if_received(target(j), e, count);
			if
			:: parts[initiator(j)].end == e && parts[initiator(j)].step == held ->
				msgs[j].continued = msgs[j].continued ||
						    parts[initiator(j)].request <= count;
				parts[initiator(j)].step = queued;
				parts[initiator(j)].last = 0
			:: else
			fi
		}
	:: else
	fi
}

inline take_request(e, m, again, key)
{
	if
	:: again ->
		assert(parts[target(m)].step == held || parts[target(m)].step == parked);
		msgs[m].continuation_waits = true;
		msgs[m].continuation_end = e
	:: else ->
		msgs[m].deliveries++;
		assert(msgs[m].deliveries == 1);	/* no duplicate */
		parts[target(m)].step = parked;
		parts[target(m)].end = e
	fi;
#ifdef FAULT_OLD_KEY
	msgs[m].writers_key = (kind(m) == GET_REQ && !again -> key : msgs[m].writers_key)
#else
	msgs[m].writers_key = (kind(m) == GET_REQ -> key : msgs[m].writers_key)
#endif
}

inline take_done(e, m)
{
	assert(msgs[m].has_data);
	msgs[m].live_key = 0;
	if
	:: kind(m) == PUT_REQ -> parts[target(m)].step = finished; ends[e].owed++
	:: else -> parts[initiator(m)].step = finished; ends[e].reserved++
	fi
}

inline take_message(e)
{
	buffers_used[e]--;
	ends[e].received = ends[e].received + !is_bare(type_);
	ends[e].acked = count_;
	ends[e].credits = ends[e].credits + credits_;
	ends[e].bare_sent = ends[e].bare_sent - bare_;
	assert(ends[e].credits <= DEPTH);
	for (j : 0 .. 1) {
		finish_if_received(initiator(j), e, count_);
		finish_if_received(target(j), e, count_)
	}
	if
	:: is_bare(type_) -> ends[e].bare_received++
	:: else ->
		assert(ends[e].hello_sent && ends[e].hello_received);
		ends[e].owes_receipt = true
	fi;
	if
	:: type_ == IMMEDIATE || type_ == PUT_REQ || type_ == GET_REQ ->
		take_request(e, a_, b_ / AGAIN, b_ % AGAIN)
	:: type_ == PUT_ACK ->
		ends[e].reserved++;
		msgs[a_].writers_key = b_;
		parts[initiator(a_)].step = writing
	:: type_ == DONE -> take_done(e, a_)
	:: type_ == HELLO -> ends[e].hello_received = true
	:: type_ == ASK ->
		ends[e].asked = a_ + 1;
#ifndef FAULT_NO_FENCE
		if
		:: is_up(a_) -> close_end(a_)
		:: else
		fi;
		settle(a_, b_)
#endif
	:: type_ == TELL ->
		settle(ends[e].asking - 1, b_);
		ends[e].asking = 0
	:: else
	fi
}

inline receive(e)
{
	inbox[e]?type_, credits_, count_, bare_, a_, b_;
	if
	:: type_ == WRITE ->
		assert(b_ == msgs[a_].live_key);	/* no write under a dead key */
		msgs[a_].has_data = true
	:: else -> take_message(e)
	fi
}

inline send_request(e, m)
{
	ends[e].credits--;
	if
	:: kind(m) == GET_REQ -> offer_key(m); ends[e].reserved--
	:: kind(m) == PUT_REQ -> ends[e].reserved--
	:: else
	fi;
	b_ = AGAIN * msgs[m].continued + (kind(m) == GET_REQ -> msgs[m].live_key : 0);
	transmit(e, kind(m), m, b_);
	parts[initiator(m)].end = e;
	parts[initiator(m)].request = ends[e].sent;
	if
	:: kind(m) == IMMEDIATE ->
		parts[initiator(m)].last = ends[e].sent;
#ifdef FAULT_NO_COPY
		parts[initiator(m)].step = finished
#else
		parts[initiator(m)].step = written
#endif
	:: else -> parts[initiator(m)].step = awaiting
	fi
}

inline write_and_end(e, m, part)
{
	if
	:: listens(far(e)) -> inbox[far(e)]!WRITE, 0, 0, 0, m, msgs[m].writers_key
	:: else
	fi;
	transmit(e, DONE, m, 0);
	parts[part].last = ends[e].sent;
	parts[part].step = written
}

/* The upper layer's answer. It may come when the connection has long closed. */
inline unpark(m)
{
	if
	:: kind(m) == IMMEDIATE ->
		parts[target(m)].step = finished;
		ends[parts[target(m)].end].owed = ends[parts[target(m)].end].owed +
						is_up(parts[target(m)].end)
	:: else -> parts[target(m)].step = (is_up(parts[target(m)].end) -> answering : held)
	fi
}

inline answer(e, m)
{
	if
	:: kind(m) == PUT_REQ ->
		offer_key(m);
		b_ = msgs[m].live_key;
		transmit(e, PUT_ACK, m, b_);
		parts[target(m)].step = awaiting
	:: else ->
		ends[e].owed++;
		write_and_end(e, m, target(m))
	fi
}

#define holds(m, n) \
	((sender(m) == n && (parts[initiator(m)].step == queued || parts[initiator(m)].step == held)) || \
	 (sender(m) != n && parts[target(m)].step == held))
#define mine(n, c)	(2 * (c) + (n))
#define is_unsettled(e)	(ends[e].state == closed && !ends[e].settled)
#define is_admitted(e)	(ends[e].admitted)
#if CONNS == 3
#define any(test, n)	(test(mine(n, 0)) || test(mine(n, 1)) || test(mine(n, 2)))
#else
#define any(test, n)	(test(mine(n, 0)) || test(mine(n, 1)) || test(mine(n, 2)) || \
			 test(mine(n, 3)) || test(mine(n, 4)))
#endif
#define may_request(e, m) \
	(ends[e].admitted && sender(m) == node(e) && parts[initiator(m)].step == queued && \
	 ends[e].credits && (kind(m) == IMMEDIATE || ends[e].reserved))
#define is_at(e, part, what)	(is_up(e) && parts[part].end == e && parts[part].step == what)

/* Delaying these would be the same as delaying their arrival, so they go at once. */
inline speak()
{
	k = node(e);
	do
	:: k >= ENDS -> break
	:: else ->
		if
		:: is_up(k) && may_send_bare(k) && ends[k].asked ->
			count_ = ends[ends[k].asked - 1].received;
			ends[k].asked = 0;
			transmit_bare(k, TELL, 0, count_)
		:: is_up(k) && may_send_bare(k) && !ends[k].asking && any(is_unsettled, node(k)) ->
			i = node(k);
			do
			:: is_unsettled(i) -> break
			:: else -> i = i + 2
			od;
			ends[k].asking = i + 1;
			count_ = ends[i].received;
			transmit_bare(k, ASK, far(i), count_)
		:: is_up(k) && may_send_bare(k) && !ends[k].hello_sent && !any(is_unsettled, node(k)) ->
			ends[k].hello_sent = true;
			transmit_bare(k, HELLO, 0, 0)
		:: is_up(k) && may_send_bare(k) && ends[k].bare_received >= BARE_WINDOW ->
			transmit_bare(k, NOOP, 0, 0)
		:: is_up(k) && ends[k].hello_sent && ends[k].hello_received &&
		   !any(is_unsettled, node(k)) && !any(is_admitted, node(k)) ->
			ends[k].admitted = true
		:: else -> k = k + 2
		fi
	od;
	k = 0
}

#define MESSAGE_ACTIONS(m) \
	:: d_step { may_request(e, m) -> send_request(e, m) } \
	:: d_step { is_at(e, initiator(m), writing) -> \
		    write_and_end(e, m, initiator(m)) } \
	:: d_step { parts[target(m)].end == e && parts[target(m)].step == parked -> unpark(m) } \
	:: d_step { is_at(e, target(m), answering) -> answer(e, m) } \
	:: d_step { msgs[m].continuation_waits && msgs[m].continuation_end == e && \
		    parts[target(m)].step == held -> \
		    msgs[m].continuation_waits = false; parts[target(m)].end = e; \
		    parts[target(m)].last = 0; parts[target(m)].step = answering }

proctype end_of_connection(byte e)
{
end:	do
	MESSAGE_ACTIONS(0)
	MESSAGE_ACTIONS(1)
	:: d_step { is_up(e) && len(inbox[e]) > 0 -> receive(e); speak() }
	:: d_step { is_up(e) && may_send_bare(e) && (ends[e].owed || ends[e].owes_receipt) ->
		    transmit_bare(e, NOOP, 0, 0) }
	:: d_step { e / 2 == conns && !any(is_up, node(e)) &&
		    (holds(0, node(e)) || holds(1, node(e))) ->
		    conns++; open_end(e); ends[far(e)].state = offered; speak() }
	:: d_step { ends[e].state == offered -> open_end(e); speak() }
	:: d_step { is_up(e) && (ends[far(e)].state == closed || breaks < BREAKS) ->
		    breaks = breaks + (ends[far(e)].state != closed); close_end(e); speak() }
	od
}

init {
	byte e;

	atomic {
		for (e : 0 .. 1) {
			open_end(e);
			ends[e].hello_sent = true;
			ends[e].hello_received = true;
			ends[e].admitted = true;
			parts[initiator(e)].step = (kind(e) == nothing -> finished : queued)
		}
		for (e : 0 .. ENDS - 1) {
			run end_of_connection(e)
		}
	}
	/* When nothing more can happen, no message is stuck, and none has been lost. */
	timeout;
	for (e : 0 .. 1) {
		assert(parts[initiator(e)].step == finished);
		assert(kind(e) == nothing || parts[target(e)].step == finished)
	}
}
