/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A connection's part in replay. While it is up it counts messages, keeps what the peer
 * has not acknowledged, and carries its owner's questions about closed connections.
 *
 * If it closes for a reason that a session outlives, it is "holding": its teardown fails no
 * attempt, but leaves each at O2IB_STEP_REPLAY with its pages out of any device's reach. It
 * is then "fenced". The owner settles it with the peer's count, or gives it up.
 */
#ifndef O2IB_CONN_REPLAY_H
#define O2IB_CONN_REPLAY_H

#include <linux/uio.h>

#include "proto/replay.h"

/* A copy is kept for no longer than this, and a round trip. */
#define O2IB_RECEIPT_DELAY	(HZ / 2)

struct o2ib_attempt;
struct o2ib_conn;
struct o2ib_delivery;

/* The body of a HELLO, an ASK or a TELL. */
struct o2ib_note {
	u64 name;
	u64 value;
};

struct o2ib_replay {
	struct o2ib_tally tally;
	unsigned long receipt_due;	/* if the tally owes one */
	struct list_head refusals;	/* sent, and not acknowledged */
	struct list_head continuations;	/* deliveries for the owner to match */

	/* Each end's name for this connection, and its interface's identity. */
	struct o2ib_note hello;
	struct o2ib_note peers_hello;
	/* The name of a closed connection, and a count. */
	struct o2ib_note ask;
	struct o2ib_note peers_tell;
	struct o2ib_note peers_ask;
	struct o2ib_note tell;
	bool greets;			/* the owner has no more to ask first */
	bool ask_due;
	bool tell_due;
	bool has_answer;		/* in @peers_tell, until the owner clears this */

	bool leaving;			/* we have ended the session, and posted a BYE */
	unsigned long leave_by;
	bool peer_left;			/* it has ended the session */
	bool holding;
	bool fenced;
};

/* An IMMEDIATE that finished, as it lies in its send buffer. */
struct o2ib_copy {
	u64 position;
	const struct o2ib_hdr *hdr;
	struct kvec payload[2];
};

/* What a closed connection had of the transfer that a continuation names. */
struct o2ib_claim {
	enum {
		O2IB_CLAIM_NOTHING,
		O2IB_CLAIM_PARKED,	/* the upper layer is yet to answer */
		O2IB_CLAIM_REFUSAL,
		O2IB_CLAIM_TRANSFER,
	} kind;
	s32 refusal;
	struct o2ib_attempt *attempt;
};

/* Without conn->lock. It sleeps. */
void o2ib_conn_finish_bye(struct o2ib_conn *conn);

/* All that follow need conn->lock. For a connection that is up: */
void o2ib_conn_ask(struct o2ib_conn *conn, u64 peers_name, u64 count);
void o2ib_conn_tell(struct o2ib_conn *conn, u64 count);
void o2ib_conn_say_bye(struct o2ib_conn *conn);
void o2ib_conn_continue(struct o2ib_delivery *continuation, const struct o2ib_claim *claim);

static inline bool o2ib_replay_may_ask(const struct o2ib_replay *replay)
{
	return !replay->ask_due && !replay->tally.asking && !replay->has_answer;
}

static inline bool o2ib_replay_has_question(const struct o2ib_replay *replay)
{
	return replay->tally.asked && !replay->tell_due;
}

/* For one that has closed: */
bool o2ib_conn_holds_messages(struct o2ib_conn *conn);
void o2ib_conn_hold(struct o2ib_conn *conn, struct o2ib_attempt *attempt);
void o2ib_conn_give_up(struct o2ib_conn *conn, enum o2ib_reason reason);

/* For one that is fenced: */
bool o2ib_conn_find_copy(struct o2ib_conn *conn, u64 count, struct o2ib_copy *copy);
void o2ib_conn_forget_copy(struct o2ib_conn *conn, u64 position);
void o2ib_conn_settle(struct o2ib_conn *conn, u64 count, struct list_head *again);
struct o2ib_claim o2ib_conn_claim(struct o2ib_conn *conn, const struct o2ib_msg *continuation);

#endif
