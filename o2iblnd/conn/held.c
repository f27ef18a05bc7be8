// SPDX-License-Identifier: GPL-2.0
/* What a connection that has closed holds for replay, and the ways that it lets go. */
#include "conn/internal.h"

#define for_each_delivery(delivery, conn)				\
	for ((delivery) = (conn)->rq.deliveries;			\
	     (delivery) < (conn)->rq.deliveries + (conn)->rq.nr_deliveries; (delivery)++)

/* The peer will send them again, and the upper layer knows of none. */
static void drop_continuations(struct o2ib_conn *conn)
{
	struct o2ib_delivery *continuation;

	list_for_each_entry(continuation, &conn->replay.continuations, entry)
		continuation->state = O2IB_DELIVERY_OVER;
	INIT_LIST_HEAD(&conn->replay.continuations);
}

/* The requests that were posted come first, in that order. The rest keep the order they had. */
void o2ib_conn_hold(struct o2ib_conn *conn, struct o2ib_attempt *attempt)
{
	u64 position = attempt->progress.request;
	struct o2ib_attempt *later;

	o2ib_conn_enqueue(conn, attempt, O2IB_STEP_REPLAY);
	if (!position)
		return;
	list_for_each_entry(later, &conn->queues[O2IB_STEP_REPLAY], entry) {
		if (!later->progress.request || later->progress.request > position) {
			list_move_tail(&attempt->entry, &later->entry);
			return;
		}
	}
}

static void suspend(struct o2ib_conn *conn, struct o2ib_attempt *attempt)
{
	o2ib_unmap(conn, attempt);
	if (attempt->request)
		attempt->request->state = O2IB_DELIVERY_OVER;
	attempt->request = NULL;
	attempt->writer = (struct o2ib_writer) {};
	attempt->lacks = O2IB_OK;
	attempt->posted = 0;
	o2ib_conn_remove(conn, attempt);
	o2ib_conn_hold(conn, attempt);
}

static bool has_succeeded(const struct o2ib_conn *conn, const struct o2ib_attempt *attempt)
{
	if (attempt->settled)
		return !attempt->reason;
	return o2ib_judge_progress(&attempt->progress, conn->replay.tally.acked) ==
	       O2IB_VERDICT_DONE;
}

/* The queue pair is drained or destroyed, and its keys are dead. Or it has no attempt. */
void o2ib_conn_fence(struct o2ib_conn *conn)
{
	struct o2ib_attempt *attempt;
	int step;

	lockdep_assert_held(&conn->lock);
	/* The drain may have found a truer reason. */
	if (conn->replay.holding && !o2ib_session_outlives(conn->reason))
		o2ib_conn_give_up(conn, conn->reason);

	for (step = 0; step < O2IB_STEP_ENDED; step++) {
		while ((attempt = o2ib_first(conn, step))) {
			if (has_succeeded(conn, attempt))
				o2ib_conn_end(conn, attempt, O2IB_OK);
			else if (conn->replay.holding)
				suspend(conn, attempt);
			else
				o2ib_conn_end(conn, attempt, conn->reason);
		}
	}
	drop_continuations(conn);
	conn->replay.fenced = true;
}

/* Is there a message of either end's whose fate the other must yet learn? */
bool o2ib_conn_holds_messages(struct o2ib_conn *conn)
{
	struct o2ib_delivery *delivery;

	lockdep_assert_held(&conn->lock);
	if (o2ib_oldest_unfinished(conn) || conn->queued[O2IB_STEP_REPLAY] ||
	    !list_empty(&conn->sq.kept_buffers))
		return true;
	for_each_delivery(delivery, conn)
		if (delivery->state != O2IB_DELIVERY_OVER)
			return true;
	return false;
}

/* Attempts that are not fenced yet will end with the connection's own reason. */
void o2ib_conn_give_up(struct o2ib_conn *conn, enum o2ib_reason reason)
{
	struct o2ib_attempt *attempt;

	lockdep_assert_held(&conn->lock);
	conn->replay.holding = false;
	while ((attempt = o2ib_first(conn, O2IB_STEP_REPLAY)))
		o2ib_conn_end(conn, attempt, reason);
	o2ib_copies_free(conn);
}

static void prepare_to_repeat(struct o2ib_attempt *attempt, bool continued)
{
	attempt->progress = (struct o2ib_progress) { .continued = continued };
	if (continued)
		attempt->cookie |= O2IB_COOKIE_AGAIN;
	if (attempt->abandoned)
		attempt->kind = O2IB_KIND_WITHDRAW;
	else if (attempt->kind == O2IB_KIND_SEND)
		attempt->kind = O2IB_KIND_PUT_SOURCE;
}

/*
 * The peer received @count messages. The requests that need another connection go to
 * @again, in their order. Transfers that the peer began stay, until it continues them.
 * The owner has taken the copies that it needs, and has abandoned every failed attempt.
 */
void o2ib_conn_settle(struct o2ib_conn *conn, u64 count, struct list_head *again)
{
	struct list_head *held = &conn->queues[O2IB_STEP_REPLAY];
	struct o2ib_attempt *attempt, *next;
	struct o2ib_delivery *delivery;

	lockdep_assert_held(&conn->lock);
	list_for_each_entry_safe(attempt, next, held, entry) {
		enum o2ib_verdict verdict = o2ib_judge_progress(&attempt->progress, count);

		/* An answer has no request of ours, and so is never judged to continue. */
		if (verdict == O2IB_VERDICT_DONE ||
		    (verdict == O2IB_VERDICT_RESEND && attempt->abandoned)) {
			o2ib_conn_end(conn, attempt, O2IB_OK);
		} else if (!o2ib_attempt_is_answer(attempt)) {
			o2ib_conn_remove(conn, attempt);
			prepare_to_repeat(attempt, verdict == O2IB_VERDICT_CONTINUE);
			list_add_tail(&attempt->entry, again);
		}
	}

	for_each_delivery(delivery, conn)
		if (delivery->state == O2IB_DELIVERY_REFUSED && delivery->position &&
		    delivery->position <= count)
			delivery->state = O2IB_DELIVERY_OVER;
	o2ib_copies_free(conn);
}

static struct o2ib_claim claim_delivery(struct o2ib_delivery *delivery, bool withdrawn)
{
	if (delivery->state == O2IB_DELIVERY_OPEN && !withdrawn)
		return (struct o2ib_claim) { O2IB_CLAIM_PARKED };
	delivery->state = O2IB_DELIVERY_OVER;
	return (struct o2ib_claim) { O2IB_CLAIM_REFUSAL, delivery->refusal };
}

/* Takes away what it finds, unless that is a delivery which is still to be answered. */
struct o2ib_claim o2ib_conn_claim(struct o2ib_conn *conn, const struct o2ib_msg *continuation)
{
	struct o2ib_delivery *delivery;
	struct o2ib_attempt *attempt;

	lockdep_assert_held(&conn->lock);
	list_for_each_entry(attempt, &conn->queues[O2IB_STEP_REPLAY], entry) {
		if (o2ib_attempt_is_answer(attempt) && !attempt->settled &&
		    o2ib_same_transfer(attempt->peer_cookie, continuation->cookie)) {
			o2ib_conn_remove(conn, attempt);
			return (struct o2ib_claim) { O2IB_CLAIM_TRANSFER, .attempt = attempt };
		}
	}
	for_each_delivery(delivery, conn)
		if (delivery->state != O2IB_DELIVERY_OVER &&
		    o2ib_same_transfer(delivery->msg.cookie, continuation->cookie))
			return claim_delivery(delivery, continuation->type == O2IB_WITHDRAW);
	return (struct o2ib_claim) { O2IB_CLAIM_NOTHING };
}
