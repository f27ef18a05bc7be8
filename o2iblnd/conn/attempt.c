// SPDX-License-Identifier: GPL-2.0
/* The queues that an attempt passes through, and the ways out of them. */
#include "conn/internal.h"
#include "conn/trace.h"

const char *const o2ib_step_names[O2IB_STEPS] = {
	[O2IB_STEP_CREDIT]	= "waiting_for_credit",
	[O2IB_STEP_OFFER]	= "offering_sink",
	[O2IB_STEP_WRITE]	= "writing",
	[O2IB_STEP_INVALIDATE]	= "invalidating",
	[O2IB_STEP_ANSWER]	= "waiting_for_answer",
	[O2IB_STEP_COMPLETION]	= "waiting_for_completion",
	[O2IB_STEP_RECEIPT]	= "waiting_for_receipt",
	[O2IB_STEP_ENDED]	= "finishing",
	[O2IB_STEP_REPLAY]	= "waiting_for_replay",
	[O2IB_STEP_CONNECT]	= "waiting_for_connection",
};

void o2ib_conn_enqueue(struct o2ib_conn *conn, struct o2ib_attempt *attempt, enum o2ib_step step)
{
	lockdep_assert_held(&conn->lock);
	attempt->step = step;
	list_add_tail(&attempt->entry, &conn->queues[step]);
	conn->queued[step]++;
	trace_o2ib_op_step(attempt, conn->number, o2ib_step_names[step]);
}

void o2ib_conn_add(struct o2ib_conn *conn, struct o2ib_attempt *attempt,
		   enum o2ib_step step)
{
	if (!attempt->progress.continued)
		attempt->cookie = ++conn->last_cookie;
	o2ib_conn_enqueue(conn, attempt, step);
}

void o2ib_conn_remove(struct o2ib_conn *conn, struct o2ib_attempt *attempt)
{
	list_del(&attempt->entry);
	conn->queued[attempt->step]--;
}

void o2ib_conn_move(struct o2ib_conn *conn, struct o2ib_attempt *attempt,
		    enum o2ib_step step)
{
	o2ib_conn_remove(conn, attempt);
	o2ib_conn_enqueue(conn, attempt, step);
}

/* Neither the device nor the peer can reach the pages any longer. */
void o2ib_conn_end(struct o2ib_conn *conn, struct o2ib_attempt *attempt,
		   enum o2ib_reason reason)
{
	o2ib_attempt_settle(attempt, reason);
	if (!attempt->reason && !o2ib_attempt_is_sink(attempt))
		o2ib_count(conn, O2IB_STAT_BYTES_SENT, attempt->length);
	if (attempt->reason && attempt->kind == O2IB_KIND_SEND && attempt->progress.last)
		o2ib_conn_forget_copy(conn, attempt->progress.last);
	o2ib_unmap(conn, attempt);
	o2ib_conn_move(conn, attempt, O2IB_STEP_ENDED);
}

/* For an attempt that is on no list, and has nothing mapped. */
void o2ib_conn_fail_at_once(struct o2ib_conn *conn, struct o2ib_attempt *attempt,
			    enum o2ib_reason reason)
{
	o2ib_attempt_settle(attempt, reason);
	o2ib_conn_add(conn, attempt, O2IB_STEP_ENDED);
}

/* What it is waiting for, as the reason that it would fail with. */
enum o2ib_reason o2ib_attempt_awaits(struct o2ib_conn *conn, const struct o2ib_attempt *attempt)
{
	/* A write waits only for what it lacks itself. Any other waits behind the first. */
	enum o2ib_reason shortage = attempt->step == O2IB_STEP_WRITE ? attempt->lacks :
				    o2ib_shortage(conn, attempt->step);

	if (shortage)
		return shortage;
	if (attempt->step == O2IB_STEP_CREDIT && conn->stalled)
		return O2IB_CREDIT_TIMEOUT;
	if (attempt->step == O2IB_STEP_RECEIPT ||
	    (attempt->step == O2IB_STEP_ANSWER && o2ib_sq_completed(&conn->sq, attempt->sq_end)))
		return O2IB_ANSWER_TIMEOUT;
	return O2IB_SEND_TIMEOUT;
}

static enum o2ib_recall abandon(struct o2ib_conn *conn, struct o2ib_attempt *attempt)
{
	o2ib_unmap(conn, attempt);
	attempt->abandoned = true;
	return O2IB_RECALL_ABANDONED;
}

/* Stops an attempt that is settled, as far as that can be done without closing. */
enum o2ib_recall o2ib_conn_recall(struct o2ib_conn *conn, struct o2ib_attempt *attempt)
{
	lockdep_assert_held(&conn->lock);
	/* An IMMEDIATE was copied, and at these two steps nothing is mapped. */
	if (attempt->kind == O2IB_KIND_SEND || attempt->step == O2IB_STEP_CREDIT ||
	    attempt->step == O2IB_STEP_RECEIPT) {
		o2ib_conn_end(conn, attempt, attempt->reason);
		return O2IB_RECALL_ENDED;
	}
	if (attempt->step == O2IB_STEP_OFFER) {
		o2ib_refuse_put(conn, attempt, attempt->reason);
		return O2IB_RECALL_ENDED;
	}
	/* Killing a key under a peer that writes would break the queue pair anyway. */
	if (attempt->step == O2IB_STEP_ANSWER)
		return attempt->exposed ? O2IB_RECALL_EXPOSED : abandon(conn, attempt);

	attempt->writer.left = 0;
	attempt->lacks = O2IB_OK;
	return attempt->step == O2IB_STEP_WRITE && !attempt->writer.started ? abandon(conn, attempt) :
								    O2IB_RECALL_POSTED;
}
