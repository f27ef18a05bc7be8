// SPDX-License-Identifier: GPL-2.0
/*
 * Messages that are late or cancelled. One ends alone if its pages can be had back.
 * If not, the connection is closed to get them, which is nobody's fault but ours.
 * Only a connection that has itself stopped moving is blamed on the peer or the path.
 */
#include "transport/conn.h"

/* How long requests that are already posted may keep a late message's pages. */
#define GRACE	(HZ / 4)

static enum o2ib_reason why_late(struct o2ib_conn *conn, struct o2ib_op *op)
{
	/* Only the writes pass a message that lacks something. */
	enum o2ib_reason shortage = op->step == O2IB_STEP_WRITE ? op->lacks :
				    o2ib_shortage(conn, op->step);

	if (!o2ib_link_is_live(conn->ni))
		return O2IB_LINK_DOWN;
	if (shortage)
		return shortage;
	if (op->step == O2IB_STEP_CREDIT && conn->stalled)
		return O2IB_CREDIT_TIMEOUT;
	if (op->step == O2IB_STEP_ANSWER &&
	    o2ib_sq_completed(&conn->sq, op->sq_end))
		return O2IB_ANSWER_TIMEOUT;
	return O2IB_SEND_TIMEOUT;
}

static bool recently(const struct o2ib_conn *conn, unsigned long when)
{
	return time_before_eq(jiffies, when + o2ib_ni_timeout(conn->ni) * HZ / 2);
}

/* A message may just have spent its time in a queue, or be parked at the peer. */
static bool has_stopped_moving(struct o2ib_conn *conn, struct o2ib_op *op,
			       enum o2ib_reason reason)
{
	if (op->step == O2IB_STEP_CREDIT)
		return !o2ib_shortage(conn, op->step) && !recently(conn, conn->last_credited);

	switch (reason) {
	case O2IB_LINK_DOWN:
		return true;
	case O2IB_ANSWER_TIMEOUT:
		return !recently(conn, conn->last_received);
	case O2IB_SEND_TIMEOUT:
		return !recently(conn, conn->sq.last_done);
	default:
		return false;
	}
}

/* The peer still owes an answer, or is owed one, but neither needs the pages. */
static bool leave_orphan(struct o2ib_conn *conn, struct o2ib_op *op)
{
	o2ib_unmap(conn, op);
	if (!o2ib_op_finish_early(op))
		return false;
	op->deadline = o2ib_ni_deadline(conn->ni);
	return true;
}

/* False if only closing the connection can end it. */
static bool end_alone(struct o2ib_conn *conn, struct o2ib_op *op)
{
	/* An IMMEDIATE was copied, and a queued request has exposed nothing. */
	if (op->step == O2IB_STEP_CREDIT || op->kind == O2IB_OP_SEND) {
		o2ib_conn_remove_op(conn, op);
		o2ib_op_finish_later(op, op->reason);
		return true;
	}
	if (op->step == O2IB_STEP_OFFER) {
		o2ib_refuse_put(conn, op, op->reason);
		return true;
	}
	/* Killing a key under a peer that writes would break the queue pair anyway. */
	if (op->step == O2IB_STEP_ANSWER)
		return !op->exposed && leave_orphan(conn, op);
	if (op->in_grace)
		return false;

	op->writer.left = 0;
	op->lacks = O2IB_OK;
	if (op->step == O2IB_STEP_WRITE && !op->writer.started)
		return leave_orphan(conn, op);
	op->in_grace = true;
	op->deadline = jiffies + GRACE;
	o2ib_conn_watch(conn, op->deadline);
	return true;
}

static void give_up(struct o2ib_conn *conn, struct o2ib_op *op, enum o2ib_reason reason)
{
	o2ib_op_settle(op, reason);
	if (!end_alone(conn, op))
		o2ib_conn_close_locked(conn, O2IB_ABORTED);
}

static struct o2ib_op *find_token(struct o2ib_conn *conn, void *token)
{
	struct o2ib_op *op;
	int step;

	o2ib_for_each_unfinished(op, step, conn)
		if (op->token == token && !op->orphan)
			return op;
	return NULL;
}

/* False if the message is not on this connection. */
bool o2ib_conn_abort(struct o2ib_conn *conn, void *token)
{
	unsigned int scope = o2ib_conn_lock(conn);
	struct o2ib_op *op = find_token(conn, token);

	if (op && o2ib_conn_is_up(conn)) {
		give_up(conn, op, why_late(conn, op));
		o2ib_conn_progress(conn);
	}
	o2ib_conn_unlock(conn, scope);
	return op;
}

static void expire(struct o2ib_conn *conn, struct o2ib_op *op)
{
	enum o2ib_reason reason = why_late(conn, op);

	if (has_stopped_moving(conn, op, reason)) {
		o2ib_conn_close_locked(conn, reason);
	} else if (op->orphan) {
		op->deadline = o2ib_ni_deadline(conn->ni);
	} else {
		if (!op->settled)
			o2ib_log_op_failure(op, o2ib_step_names[op->step], reason);
		give_up(conn, op, reason);
	}
}

/*
 * At half time, since ko2iblnd as the source closes the connection at its deadline.
 * The PUTs that it has queued behind these have less time left still. So until
 * they stop coming or the shortage ends, they are refused without a wait.
 */
static void expire_offers(struct o2ib_conn *conn)
{
	struct o2ib_op *first = o2ib_first_op(conn, O2IB_STEP_OFFER);

	if (time_after(jiffies, conn->last_used + HZ))
		conn->refusing_offers = false;
	if (!first || !first->lacks ||
	    time_before(jiffies, first->started + (first->deadline - first->started) / 2))
		return;
	conn->refusing_offers = true;
	conn->last_used = jiffies;
	o2ib_conn_progress(conn);
}

/* Backwards, as the head of a queue knows what those behind it were waiting for. */
static bool expire_all(struct o2ib_conn *conn)
{
	struct o2ib_op *op, *next;
	bool any = false;
	int step;

	for (step = O2IB_STEP_COMPLETION; step >= 0; step--) {
		list_for_each_entry_safe_reverse(op, next, &conn->ops[step], entry) {
			if (time_before(jiffies, op->deadline))
				continue;
			any = true;
			if (o2ib_conn_is_up(conn))
				expire(conn, op);
			else if (conn->reason == O2IB_ABORTED)
				o2ib_op_settle(op, why_late(conn, op));
		}
	}
	return any;
}

/* Ends what is late. Returns the message that is due next, if there is one. */
struct o2ib_op *o2ib_conn_expire(struct o2ib_conn *conn)
{
	struct o2ib_op *urgent = NULL, *op;
	int step;

	lockdep_assert_held(&conn->lock);
	expire_offers(conn);
	if (expire_all(conn))
		o2ib_conn_progress(conn);

	o2ib_for_each_unfinished(op, step, conn)
		if (!urgent || time_before(op->deadline, urgent->deadline))
			urgent = op;
	return urgent;
}
