/* SPDX-License-Identifier: GPL-2.0 */
/* The rules of the replay extension. See docs/protocol.md. */
#ifndef O2IB_PROTO_REPLAY_H
#define O2IB_PROTO_REPLAY_H

#include "proto/wire.h"

/* In a request's cookie: it continues a transfer whose header has been delivered. */
#define O2IB_COOKIE_AGAIN	(1ULL << 63)
/* In a TELL: the sender has no record of that connection. */
#define O2IB_COUNT_UNKNOWN	(~0ULL)
/* So many bare messages may be unacknowledged, and one more that acknowledges as many. */
#define O2IB_BARE_WINDOW	3

/*
 * One end's counts for one connection. A message's position is its number among
 * those sent, from 1. A bare message is one that no credit pays for.
 */
struct o2ib_tally {
	u64 sent;
	u64 acked;		/* the peer has received so many of those */
	u64 received;
	u64 bare[O2IB_BARE_WINDOW + 1];	/* positions of our latest, the newest first */
	u8 bare_received;	/* since we last sent anything */
	bool owes_receipt;	/* the peer is keeping something until it hears from us */
	bool receipt_is_urgent;	/* and that is a source's pages */
	bool hello_sent;
	bool hello_received;
	bool asking;		/* our ASK has had no TELL */
	bool asked;		/* likewise the peer's */
};

/* How far a transfer got on one connection. A position is 0 if that was not sent. */
struct o2ib_progress {
	u64 request;
	u64 last;		/* the IMMEDIATE, DONE or GET_DATA that ends it */
	bool continued;		/* the header was delivered on an earlier connection */
};

enum o2ib_verdict {
	O2IB_VERDICT_DONE,
	O2IB_VERDICT_CONTINUE,	/* the peer has the header, and lacks the rest */
	O2IB_VERDICT_RESEND,	/* the peer has nothing of it */
};

bool o2ib_tally_allows_bare(const struct o2ib_tally *tally);
bool o2ib_tally_overdue(const struct o2ib_tally *tally);
void o2ib_tally_send(struct o2ib_tally *tally, struct o2ib_msg *msg);
enum o2ib_reason o2ib_tally_receive(struct o2ib_tally *tally, const struct o2ib_msg *msg,
				    unsigned int depth);
enum o2ib_verdict o2ib_judge_progress(const struct o2ib_progress *progress, u64 count);
bool o2ib_session_outlives(enum o2ib_reason reason);

/* Could an honest peer say that it has received so many? */
static inline bool o2ib_count_is_possible(const struct o2ib_tally *tally, u64 count)
{
	return count >= tally->acked && count <= tally->sent;
}

static inline bool o2ib_same_transfer(u64 cookie, u64 other)
{
	return (cookie | O2IB_COOKIE_AGAIN) == (other | O2IB_COOKIE_AGAIN);
}

#endif
