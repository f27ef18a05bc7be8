// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's worker: it polls, makes a round of upcalls, and posts all that
 * they sent as one chain. An interrupt wakes it, and no other thread is involved.
 *
 * An upcall may block, so a stand-in looks in on any round that lasts. If it finds
 * the same upcall running as last time, the worker is "held up". Until that upcall
 * returns, interrupts wake the stand-in, which does all of the worker's job except
 * delivering. It makes no upcall itself, and runs on a queue that makes none.
 */
#include "transport/observer.h"

/* Longer than any upcall that is merely busy. */
#define LOOK_INTERVAL	DIV_ROUND_UP(HZ, 100)
/* The stand-in can feed a round, which must still end and give others a turn. */
#define ROUND_UPCALLS	1024

/* Each of the two work items holds a reference while it is pending or running. */
static void wake_stand_in(struct o2ib_conn *conn, unsigned long delay)
{
	kref_get(&conn->ref);
	if (!queue_delayed_work(o2ib_deadline_wq, &conn->stand_in, delay))
		o2ib_conn_put(conn);
}

/* The caller has a reference, or runs before the teardown drops its own. */
void o2ib_conn_kick(struct o2ib_conn *conn)
{
	if (READ_ONCE(conn->held_up))
		wake_stand_in(conn, 0);
	kref_get(&conn->ref);
	if (!queue_work(o2ib_data_wq, &conn->work))
		o2ib_conn_put(conn);
}

static void finish_elsewhere(struct o2ib_conn *conn)
{
	struct o2ib_op *op;

	while ((op = o2ib_first_op(conn, O2IB_STEP_UPCALL))) {
		o2ib_conn_remove_op(conn, op);
		o2ib_op_finish_later(op, op->reason);
	}
}

/* Acts on what the caller has queued, unless the worker is about to. */
void o2ib_conn_progress(struct o2ib_conn *conn)
{
	lockdep_assert_held(&conn->lock);
	if (conn->upcaller == current && !conn->held_up)
		return;
	o2ib_push_or_gather(conn);
	if (conn->held_up)
		finish_elsewhere(conn);
	else if (conn->nr_ops[O2IB_STEP_UPCALL] && !conn->upcaller)
		o2ib_conn_kick(conn);
}

/* Polls and posts in the place of a worker that is in an upcall, or slow to start. */
void o2ib_conn_catch_up(struct o2ib_conn *conn)
{
	/* This ends, since nothing is posted meanwhile. */
	while (o2ib_qp_poll(conn))
		;
	o2ib_push(conn);
	if (conn->held_up)
		finish_elsewhere(conn);
	/* A round that is under way takes these, or ends by asking for another. */
	if (!conn->upcaller && o2ib_upcall_is_due(conn))
		o2ib_conn_kick(conn);
}

void o2ib_conn_stand_in(struct work_struct *work)
{
	struct o2ib_conn *conn = container_of(work, struct o2ib_conn, stand_in.work);
	unsigned int scope = o2ib_conn_lock(conn);

	if (conn->upcaller) {
		/* Set before the poll, so that the interrupt which that arms sees it. */
		WRITE_ONCE(conn->held_up, conn->upcall_was_seen);
		conn->upcall_was_seen = true;
		o2ib_conn_catch_up(conn);
		if (!conn->held_up)
			wake_stand_in(conn, LOOK_INTERVAL);
	}
	o2ib_conn_unlock(conn, scope);
	o2ib_conn_put(conn);
}

static enum o2ib_reason reason_for_refusal(int err)
{
	if (err == -ESHUTDOWN)
		return O2IB_SHUTDOWN;
	return err == -ENOMEM ? O2IB_NO_MEMORY : O2IB_BAD_HEADER;
}

static void deliver(struct o2ib_conn *conn, struct o2ib_delivery *delivery)
{
	struct o2ib_ni *ni = conn->ni;
	/* A copy, since the answer gives the buffer back to the peer. */
	struct o2ib_hdr hdr = *delivery->msg.hdr;
	struct o2ib_arrival arrival = {
		.hdr = &hdr,
		.peer = conn->remote.nid,
		.direct = o2ib_is_get_request(delivery->msg.type),
	};
	enum o2ib_fate fate = o2ib_observe_arrival(conn, arrival.hdr);
	int err;

	/* Dropped by the answer. */
	kref_get(&conn->ref);

	if (fate == O2IB_FATE_DISCONNECT)
		o2ib_conn_close(conn, O2IB_OPERATOR);
	if (fate != O2IB_FATE_DELIVER || !percpu_ref_tryget_live(&ni->active)) {
		o2ib_discard(delivery);
		return;
	}
	err = ni->upcalls->deliver(ni, delivery, &arrival);
	if (err) {
		o2ib_conn_close(conn, reason_for_refusal(err));
		o2ib_discard(delivery);
	}
	percpu_ref_put(&ni->active);
}

/* One at a time, so that the stand-in can take the rest if this one blocks. */
static void make_upcall(struct o2ib_conn *conn, unsigned int *scope)
{
	struct o2ib_op *op = o2ib_first_op(conn, O2IB_STEP_UPCALL);
	struct o2ib_delivery *delivery = NULL;

	if (op) {
		o2ib_conn_remove_op(conn, op);
	} else {
		delivery = list_first_entry(&conn->rq.arrivals, struct o2ib_delivery, entry);
		list_del(&delivery->entry);
	}

	o2ib_conn_unlock(conn, *scope);
	if (op)
		o2ib_op_finish(op);
	else
		deliver(conn, delivery);
	*scope = o2ib_conn_lock(conn);

	conn->upcall_was_seen = false;
	WRITE_ONCE(conn->held_up, false);
}

static void make_upcalls(struct o2ib_conn *conn, unsigned int *scope)
{
	int budget = ROUND_UPCALLS;

	while (o2ib_upcall_is_due(conn) && budget--) {
		/* It stops looking by itself once it has found the worker held up. */
		if (!delayed_work_pending(&conn->stand_in))
			wake_stand_in(conn, LOOK_INTERVAL);
		make_upcall(conn, scope);
	}
	if (cancel_delayed_work(&conn->stand_in))
		o2ib_conn_put(conn);
}

void o2ib_conn_work(struct work_struct *work)
{
	struct o2ib_conn *conn = container_of(work, struct o2ib_conn, work);
	unsigned int scope = o2ib_conn_lock(conn);
	bool more = o2ib_qp_poll(conn);

	conn->upcaller = current;
	/* Bulk data, and what we held back, should not wait for the upcalls. */
	if (conn->gathering || conn->nr_ops[O2IB_STEP_WRITE] ||
	    conn->nr_ops[O2IB_STEP_INVALIDATE] || conn->nr_ops[O2IB_STEP_OFFER] ||
	    o2ib_shortage(conn, O2IB_STEP_CREDIT))
		o2ib_push(conn);
	make_upcalls(conn, &scope);
	conn->upcaller = NULL;
	o2ib_conn_progress(conn);

	/* To the back of the queue, so that a busy peer starves no other. */
	if (more || o2ib_upcall_is_due(conn))
		o2ib_conn_kick(conn);
	o2ib_conn_unlock(conn, scope);
	o2ib_conn_put(conn);
}
