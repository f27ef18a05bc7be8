// SPDX-License-Identifier: GPL-2.0
/* Replay on a connection that is up: acknowledgements, and the session's own messages. */
#include <linux/random.h>

#include "conn/internal.h"

/* The most that a teardown waits for its BYE to be sent. */
#define BYE_TIMEOUT	(HZ / 4)

void o2ib_replay_start(struct o2ib_conn *conn)
{
	conn->replay.hello.name = get_random_u64();
	/* A cookie must still name one transfer on a later connection. */
	conn->last_cookie = get_random_u64() >> 2;
}

static void acknowledge(struct o2ib_conn *conn)
{
	u64 acked = conn->replay.tally.acked;
	struct o2ib_delivery *refused, *next_refused;
	struct o2ib_attempt *attempt, *next;

	o2ib_copies_acknowledge(conn);
	list_for_each_entry_safe(attempt, next, &conn->queues[O2IB_STEP_RECEIPT], entry)
		if (attempt->progress.last <= acked)
			o2ib_conn_end(conn, attempt, O2IB_OK);
	list_for_each_entry_safe(refused, next_refused, &conn->replay.refusals, entry) {
		if (refused->position > acked)
			break;
		refused->state = O2IB_DELIVERY_OVER;
		list_move(&refused->entry, &conn->rq.unused);
	}
}

/* Every message that arrives passes through here, before it is acted on. */
enum o2ib_reason o2ib_replay_receive(struct o2ib_conn *conn, const struct o2ib_msg *msg)
{
	struct o2ib_replay *replay = &conn->replay;
	u64 acked = replay->tally.acked;
	enum o2ib_reason reason;

	if (!replay->tally.owes_receipt)
		replay->receipt_due = jiffies + O2IB_RECEIPT_DELAY;
	reason = o2ib_tally_receive(&replay->tally, msg, conn->limits.depth);
	if (replay->tally.acked != acked)
		acknowledge(conn);
	return reason;
}

enum o2ib_reason o2ib_handle_session_message(struct o2ib_conn *conn, const struct o2ib_msg *msg)
{
	struct o2ib_note note = { msg->name, msg->value };
	struct o2ib_replay *replay = &conn->replay;

	switch (msg->type) {
	case O2IB_HELLO:
		replay->peers_hello = note;
		conn->owner->greeted(conn);
		return O2IB_OK;
	case O2IB_ASK:
		if (note.name == replay->hello.name)
			return O2IB_BAD_COUNT;
		replay->peers_ask = note;
		break;
	case O2IB_TELL:
		if (note.name != replay->ask.name)
			return O2IB_BAD_COUNT;
		replay->peers_tell = note;
		replay->has_answer = true;
		break;
	default:
		replay->peer_left = true;
		return O2IB_DISCONNECTED;
	}
	conn->owner->heard(conn);
	return O2IB_OK;
}

/* The refusal has just been sent. It may be lost, and the request come again. */
void o2ib_replay_keep_refusal(struct o2ib_delivery *request)
{
	struct o2ib_replay *replay = &request->conn->replay;

	request->state = O2IB_DELIVERY_REFUSED;
	request->position = replay->tally.sent;
	list_move_tail(&request->entry, &replay->refusals);
}

/* False if it has to wait, for an acknowledgement or a completion. */
static bool push_note(struct o2ib_conn *conn, u8 type, const struct o2ib_note *note)
{
	struct o2ib_msg msg = { .type = type, .name = note->name, .value = note->value };

	if (!o2ib_tally_allows_bare(&conn->replay.tally) || !o2ib_sq_ready(conn, 1))
		return false;
	o2ib_sq_add_message(conn, &msg, NULL);
	return true;
}

bool o2ib_replay_is_due(const struct o2ib_replay *replay)
{
	return replay->tell_due || replay->ask_due || replay->greets != replay->tally.hello_sent ||
	       o2ib_tally_overdue(&replay->tally);
}

/* False until our HELLO has gone, which must be ahead of every request. */
bool o2ib_replay_push(struct o2ib_conn *conn)
{
	struct o2ib_replay *replay = &conn->replay;

	if (replay->tell_due)
		replay->tell_due = !push_note(conn, O2IB_TELL, &replay->tell);
	if (replay->ask_due)
		replay->ask_due = !push_note(conn, O2IB_ASK, &replay->ask);
	if (replay->greets && !replay->tally.hello_sent)
		push_note(conn, O2IB_HELLO, &replay->hello);
	return replay->tally.hello_sent;
}

/* This and the next are sent by the owner's next push. */
void o2ib_conn_ask(struct o2ib_conn *conn, u64 peers_name, u64 count)
{
	lockdep_assert_held(&conn->lock);
	conn->replay.ask = (struct o2ib_note) { peers_name, count };
	conn->replay.ask_due = true;
}

void o2ib_conn_tell(struct o2ib_conn *conn, u64 count)
{
	lockdep_assert_held(&conn->lock);
	conn->replay.tell = (struct o2ib_note) { conn->replay.peers_ask.name, count };
	conn->replay.tell_due = true;
}

/* A send that is in flight may be the receipt for the peer's last message. */
static bool peer_may_be_waiting(struct o2ib_conn *conn)
{
	return conn->replay.tally.owes_receipt || o2ib_conn_holds_messages(conn) ||
	       !o2ib_sq_is_empty(&conn->sq);
}

/*
 * Just before we close for good, so that a peer with messages here does not dial again
 * for their sake. An idle connection sends none, so that it stays cheap to close.
 */
void o2ib_conn_say_bye(struct o2ib_conn *conn)
{
	lockdep_assert_held(&conn->lock);
	if (!o2ib_conn_is_up(conn) || !o2ib_conn_replays(conn) || conn->muted ||
	    !peer_may_be_waiting(conn) || !conn->owner->link_is_live(conn))
		return;
	conn->replay.leave_by = jiffies + BYE_TIMEOUT;
	conn->replay.leaving = push_note(conn, O2IB_BYE, &conn->replay.hello);
	o2ib_sq_post(conn);
}

/* The connection has closed. Stopping its queue pair would discard a BYE that has not left. */
void o2ib_conn_finish_bye(struct o2ib_conn *conn)
{
	if (conn->replay.leaving)
		o2ib_qp_await_sends(conn, conn->replay.leave_by);
}

/* @continuation is on no list. The connection may be closing. */
void o2ib_conn_continue(struct o2ib_delivery *continuation, const struct o2ib_claim *claim)
{
	struct o2ib_attempt *attempt = claim->attempt;
	struct o2ib_conn *conn = continuation->conn;

	lockdep_assert_held(&conn->lock);
	if (claim->kind == O2IB_CLAIM_PARKED) {
		list_add_tail(&continuation->entry, &conn->replay.continuations);
	} else if (!attempt) {
		o2ib_conn_decline(continuation, claim->kind == O2IB_CLAIM_REFUSAL ?
						claim->refusal : O2IB_STATUS_DROPPED);
	} else if (continuation->msg.type == O2IB_WITHDRAW) {
		o2ib_conn_fail_at_once(conn, attempt, O2IB_DISCONNECTED);
		o2ib_conn_decline(continuation, 0);
	} else if (memcmp(continuation->msg.hdr, &attempt->hdr, sizeof(attempt->hdr))) {
		/* Or else a peer could turn a source into a sink. */
		o2ib_conn_close_locked(conn, O2IB_BAD_HEADER);
		o2ib_conn_fail_at_once(conn, attempt, O2IB_BAD_HEADER);
	} else {
		attempt->progress = (struct o2ib_progress) {};
		o2ib_stats_add(conn->totals, O2IB_STAT_REPLAYED, 1);
		o2ib_conn_answer(continuation, attempt, &attempt->data);
	}
}
