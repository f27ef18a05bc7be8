// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's verbs objects: sizing, polling and draining them.
 *
 * The protection domain is the connection's own, so that a key means nothing
 * to any other peer. So is the completion queue, which we poll ourselves:
 * under the connection's lock, from whichever work item needs it. With a shared
 * receive queue it holds only the sends, and on Soft-RoCE the domain is that queue's.
 */
#include <linux/delay.h>

#include "conn/internal.h"
#include "conn/trace.h"

#define POLL_BATCH	8
#define POLL_BUDGET	64
#define DRAIN_TIMEOUT	HZ

static void completion_interrupt(struct ib_cq *cq, void *context)
{
	struct o2ib_conn *conn = context;

	conn->owner->wake(conn);
}

static void async_event(struct ib_event *event, void *context)
{
	struct o2ib_conn *conn = context;

	switch (event->event) {
	case IB_EVENT_QP_REQ_ERR:
	case IB_EVENT_QP_ACCESS_ERR:
		WRITE_ONCE(conn->async_error, O2IB_PEER_QP_ERROR);
		break;
	case IB_EVENT_QP_FATAL:
	case IB_EVENT_CQ_ERR:
		WRITE_ONCE(conn->async_error, O2IB_DEVICE_ERROR);
		break;
	case IB_EVENT_QP_LAST_WQE_REACHED:
		complete_all(&conn->rq.member.stopped);
		break;
	default:
		break;
	}
	conn->owner->wake(conn);
}

static enum o2ib_reason reason_for_status(struct o2ib_conn *conn,
					  enum ib_wc_status status)
{
	switch (status) {
	case IB_WC_WR_FLUSH_ERR:
		if (READ_ONCE(conn->async_error))
			return READ_ONCE(conn->async_error);
		/* In these two cases the CM flushes first and tells us later. */
		return conn->iwarp || !conn->was_established ?
		       O2IB_DISCONNECTED : O2IB_BROKEN;
	case IB_WC_RETRY_EXC_ERR:
	case IB_WC_RESP_TIMEOUT_ERR:
		return O2IB_SEND_TIMEOUT;
	case IB_WC_RNR_RETRY_EXC_ERR:
		return O2IB_PEER_NOT_READY;
	case IB_WC_REM_INV_REQ_ERR:
	case IB_WC_REM_ACCESS_ERR:
	case IB_WC_REM_OP_ERR:
	case IB_WC_BAD_RESP_ERR:
	case IB_WC_LOC_ACCESS_ERR:
		return O2IB_PEER_QP_ERROR;
	case IB_WC_LOC_LEN_ERR:
		return O2IB_BAD_LENGTH;
	default:
		return O2IB_DEVICE_ERROR;
	}
}

void o2ib_qp_failed(struct o2ib_conn *conn, const struct ib_wc *wc)
{
	enum o2ib_reason reason = reason_for_status(conn, wc->status);

	/* Flushes can overtake the completion that explains them. */
	if (conn->reason == O2IB_BROKEN)
		conn->reason = reason;
	o2ib_conn_close_locked(conn, reason);
}

void o2ib_note_completion(struct o2ib_conn *conn, const struct ib_wc *wc)
{
	o2ib_count(conn, O2IB_STAT_COMPLETIONS, 1);
	trace_o2ib_completion(conn, ib_wc_status_msg(wc->status), wc->status);
}

static int poll_batch(struct o2ib_conn *conn)
{
	struct ib_wc wcs[POLL_BATCH];
	int count = ib_poll_cq(conn->cq, POLL_BATCH, wcs), i;

	if (count < 0) {
		o2ib_conn_close_locked(conn, O2IB_DEVICE_ERROR);
		return 0;
	}
	for (i = 0; i < count; i++) {
		o2ib_note_completion(conn, &wcs[i]);
		wcs[i].wr_cqe->done(conn->cq, &wcs[i]);
	}
	return count;
}

static bool may_poll(const struct o2ib_conn *conn)
{
	return conn->qp &&
	       (conn->state == O2IB_ESTABLISHED || conn->state == O2IB_ACCEPTING);
}

/* True if there may be more. Otherwise the next completion wakes the owner. */
bool o2ib_conn_poll(struct o2ib_conn *conn)
{
	int budget = POLL_BUDGET;

	lockdep_assert_held(&conn->lock);
	while (may_poll(conn) && poll_batch(conn) == POLL_BATCH) {
		budget -= POLL_BATCH;
		if (budget <= 0)
			return true;
	}
	if (may_poll(conn) && conn->rq.srq)
		o2ib_shared_rq_poll(conn);
	if (may_poll(conn) && READ_ONCE(conn->async_error))
		o2ib_conn_close_locked(conn, READ_ONCE(conn->async_error));

	return may_poll(conn) &&
	       ib_req_notify_cq(conn->cq, IB_CQ_NEXT_COMP |
					  IB_CQ_REPORT_MISSED_EVENTS) > 0;
}

/* The completion queue has room for a flush of both queues when full. */
static int create_queues(struct o2ib_conn *conn)
{
	const struct o2ib_device_limits *limits = &conn->device->limits;
	u32 max_inline = min_t(u32, conn->device->max_inline, o2ib_param(max_inline));
	struct o2ib_srq *srq = conn->rq.srq;
	u32 sq_depth = o2ib_send_queue_depth(limits, conn->limits.depth, srq);
	u32 rq_depth = srq ? 0 : o2ib_receive_buffers(conn->limits.depth);
	struct ib_device *device = conn->device->ib;
	struct ib_cq_init_attr cq_attr = {
		.cqe = sq_depth + rq_depth,
		.comp_vector = conn->vector,
	};
	struct ib_qp_init_attr qp_attr = {
		.event_handler = async_event,
		.qp_context = conn,
		.srq = srq ? srq->ib : NULL,
		.cap.max_send_wr = sq_depth,
		.cap.max_recv_wr = rq_depth,
		.cap.max_send_sge = limits->max_sges,
		.cap.max_recv_sge = srq ? 0 : limits->buffer_pieces,
		.cap.max_inline_data = max_inline,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
	struct ib_cq *cq;
	int err;

	conn->sq.depth = sq_depth;
	cq = ib_create_cq(device, completion_interrupt, async_event, conn,
			  &cq_attr);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	qp_attr.send_cq = cq;
	qp_attr.recv_cq = srq ? srq->cq : cq;
	err = rdma_create_qp(conn->id, conn->pd, &qp_attr);
	if (err) {
		ib_destroy_cq(cq);
		return err;
	}
	/* Some devices grant less and say so only here. */
	conn->sq.max_inline = min(max_inline, qp_attr.cap.max_inline_data);
	conn->cq = cq;
	conn->qp = conn->id->qp;
	return 0;
}

/* Once a dialler has given up, the CM refuses its queue pair as if the device had. */
static bool request_is_withdrawn(struct o2ib_conn *conn)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_INIT };
	int mask;

	return !conn->active && rdma_init_qp_attr(conn->id, &attr, &mask);
}

/* No attribute tells what the device's memory allows. */
static int create_largest_queues(struct o2ib_conn *conn)
{
	int err;

	for (;;) {
		err = create_queues(conn);
		if (!err || conn->limits.depth <= O2IB_MIN_PEER_CREDITS ||
		    request_is_withdrawn(conn))
			return err;
		conn->limits.depth = max(conn->limits.depth / 2,
					 O2IB_MIN_PEER_CREDITS);
	}
}

static void region_ready(void *context)
{
	struct o2ib_conn *conn = context;
	unsigned int scope = o2ib_conn_lock(conn);

	conn->owner->region_ready(conn);
	o2ib_conn_unlock(conn, scope);
}

static bool borrows_pd(const struct o2ib_conn *conn)
{
	return conn->rq.srq && conn->device->limits.quirks.shares_protection_domain;
}

static enum o2ib_reason create_domain(struct o2ib_conn *conn)
{
	struct ib_pd *pd = borrows_pd(conn) ? conn->rq.srq->pd : ib_alloc_pd(conn->device->ib, 0);

	if (IS_ERR(pd))
		return o2ib_device_refused(conn->device->ib, "create a protection domain",
					   PTR_ERR(pd));
	conn->pd = pd;
	conn->domain = o2ib_domain_create(conn->device, pd, region_ready, conn);
	return conn->domain ? O2IB_OK : O2IB_NO_MEMORY;
}

/*
 * Lowers conn->limits to what the device really provides. On failure the
 * teardown frees whatever was made.
 */
enum o2ib_reason o2ib_conn_create_queues(struct o2ib_conn *conn)
{
	struct o2ib_device *device = o2ib_device_get(conn->id->device);
	enum o2ib_reason reason;
	int err;

	if (IS_ERR(device))
		return PTR_ERR(device) == -ENOMEM ? O2IB_NO_MEMORY : O2IB_DEVICE_ERROR;
	conn->device = device;
	conn->vector = o2ib_device_vector(device, conn->cpu, conn->number);
	if (device->limits.max_depth < 1)
		return O2IB_DEVICE_TOO_SMALL;
	conn->limits.depth = min_t(int, conn->limits.depth, device->limits.max_depth);
	if (device->limits.buffer_pieces < O2IB_BUFFER_PIECES)
		conn->limits.extensions &= ~O2IB_EXT_LARGE;

	/* Before any verb, since a driver's allocations wait for memory and ours do not. */
	if (o2ib_rq_alloc(conn))
		return O2IB_NO_MEMORY;
	reason = create_domain(conn);
	if (reason)
		return reason;
	err = create_largest_queues(conn);
	if (err && request_is_withdrawn(conn))
		return O2IB_DISCONNECTED;
	if (err)
		return o2ib_device_refused(device->ib, "create a connection's queues", err);
	if (o2ib_sq_create(conn) || o2ib_rq_map(conn))
		return O2IB_NO_MEMORY;

	err = o2ib_rq_post(conn) ?: ib_req_notify_cq(conn->cq, IB_CQ_NEXT_COMP);
	return err ? o2ib_device_refused(device->ib, "start receiving", err) : O2IB_OK;
}

static bool sends_are_back(struct o2ib_conn *conn)
{
	return o2ib_sq_is_back(&conn->sq);
}

static bool all_requests_are_back(struct o2ib_conn *conn)
{
	return !conn->rq.nr_posted && sends_are_back(conn);
}

/* For a connection that is closing, whose worker no longer polls. False if time ran out. */
static bool poll_until(struct o2ib_conn *conn, bool (*condition)(struct o2ib_conn *conn),
		       unsigned long deadline)
{
	bool met;

	for (;;) {
		mutex_lock(&conn->lock);
		while (poll_batch(conn))
			;
		met = condition(conn);
		mutex_unlock(&conn->lock);
		if (met || time_after(jiffies, deadline))
			return met;
		usleep_range(1000, 2000);
	}
}

void o2ib_qp_await_sends(struct o2ib_conn *conn, unsigned long deadline)
{
	poll_until(conn, sends_are_back, deadline);
}

/* The device flushes what is posted and takes no more. */
static int stop(struct o2ib_conn *conn)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };

	return ib_modify_qp(conn->qp, &attr, IB_QP_STATE);
}

/*
 * True if every request has come back, so that the device has let go of the
 * messages' pages. Unlike ib_drain_qp() it need not wait for a dead device:
 * destroying the queue pair also makes them safe.
 */
bool o2ib_qp_drain(struct o2ib_conn *conn)
{
	if (!conn->qp)
		return true;

	conn->drain_deadline = jiffies + DRAIN_TIMEOUT;
	if (stop(conn) || !conn->was_established || conn->was_quiet)
		return false;

	/* A chain that was cut short may end in requests that say nothing. */
	return poll_until(conn, all_requests_are_back, conn->drain_deadline) && !conn->sq.cut_short;
}

/* The queue pair is drained or destroyed. After this no peer can reach a sink. */
void o2ib_qp_revoke_keys(struct o2ib_conn *conn)
{
	if (conn->domain)
		o2ib_domain_revoke(conn->domain);
}

/* After this the device touches none of our memory. */
void o2ib_qp_destroy(struct o2ib_conn *conn)
{
	struct ib_cq *cq = conn->cq;

	if (!conn->qp)
		return;
	o2ib_srq_leave(&conn->rq.member, conn->drain_deadline);
	mutex_lock(&conn->lock);
	conn->qp = NULL;
	conn->cq = NULL;
	mutex_unlock(&conn->lock);

	rdma_destroy_qp(conn->id);
	ib_destroy_cq(cq);
}

void o2ib_qp_free(struct o2ib_conn *conn)
{
	bool owns_pd = conn->pd && !borrows_pd(conn);
	struct o2ib_srq *srq = conn->rq.srq;

	if (conn->domain)
		o2ib_domain_destroy(conn->domain);
	mutex_lock(&conn->lock);
	o2ib_sq_free(conn);
	o2ib_rq_unmap(conn);
	conn->rq.srq = NULL;
	mutex_unlock(&conn->lock);

	if (owns_pd)
		ib_dealloc_pd(conn->pd);
	if (srq)
		o2ib_srq_put(srq);
	if (conn->device)
		o2ib_device_put(conn->device);
	conn->domain = NULL;
	conn->pd = NULL;
	conn->device = NULL;
}
