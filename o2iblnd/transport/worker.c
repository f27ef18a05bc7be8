// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's worker: it polls, makes the upcalls, and posts all that they
 * sent as one chain. An interrupt wakes it, and no other thread is involved.
 */
#include "transport/observer.h"

/* The caller has a reference, or runs before the teardown drops its own. */
void o2ib_conn_kick(struct o2ib_conn *conn)
{
	kref_get(&conn->ref);
	if (!queue_work(o2ib_data_wq, &conn->work))
		o2ib_conn_put(conn);
}

/* Acts on what the caller has queued, unless the worker is about to. */
void o2ib_conn_progress(struct o2ib_conn *conn)
{
	if (conn->upcaller == current)
		return;
	o2ib_push_or_gather(conn);
	if (conn->nr_ops[O2IB_STEP_UPCALL] && !conn->upcaller)
		o2ib_conn_kick(conn);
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

/* One at a time, so that the watchdog can take the rest if one blocks. */
static bool make_upcall(struct o2ib_conn *conn, unsigned int *scope)
{
	struct o2ib_op *op = o2ib_first_op(conn, O2IB_STEP_UPCALL);
	struct o2ib_delivery *delivery;

	delivery = list_first_entry_or_null(&conn->rq.arrivals,
					    struct o2ib_delivery, entry);
	if (op)
		o2ib_conn_remove_op(conn, op);
	else if (delivery)
		list_del(&delivery->entry);
	else
		return false;

	o2ib_conn_unlock(conn, *scope);
	if (op)
		o2ib_op_finish(op);
	else
		deliver(conn, delivery);
	*scope = o2ib_conn_lock(conn);
	return true;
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
	    o2ib_waits_for_region(conn, O2IB_STEP_CREDIT))
		o2ib_push(conn);
	while (make_upcall(conn, &scope))
		;
	conn->upcaller = NULL;
	o2ib_conn_progress(conn);

	/* To the back of the queue, so that a busy peer starves no other. */
	if (more)
		o2ib_conn_kick(conn);
	o2ib_conn_unlock(conn, scope);
	o2ib_conn_put(conn);
}
