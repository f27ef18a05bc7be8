// SPDX-License-Identifier: GPL-2.0
/* What differs for a connection that receives through a shared queue. See device/srq.h. */
#include "conn/internal.h"

/* About what a driver allocates for a queue pair and its completion queue. */
#define DRIVERS_NEED	SZ_64K

static void wake_member(struct o2ib_srq_member *member)
{
	struct o2ib_conn *conn = container_of(member, struct o2ib_conn, rq.member);

	conn->owner->wake(conn);
}

void o2ib_shared_rq_init(struct o2ib_conn *conn)
{
	o2ib_srq_member_init(&conn->rq.member, wake_member);
}

/*
 * A driver's allocations wait for memory, and ours do not. A connection with its own
 * receive buffers finds out in time that there is none. This one has to ask.
 */
static bool memory_is_at_hand(void)
{
	void *trial = o2ib_alloc(DRIVERS_NEED);

	kvfree(trial);
	return trial;
}

/* Sets rq.srq, unless the connection is to have its own queue. */
int o2ib_shared_rq_choose(struct o2ib_conn *conn)
{
	/* iWARP does not retry a message that finds the queue empty: it disconnects. */
	if (!o2ib_param(shared_receive) || conn->iwarp)
		return 0;
	if (!memory_is_at_hand())
		return -ENOMEM;
	conn->rq.srq = o2ib_srq_get(conn->device, conn->vector, conn->node);
	return 0;
}

/*
 * The CM has a peer that finds the queue empty wait 655 ms. rdma_set_min_rnr_timer() would
 * change that, but only since Linux 5.13. If this fails, such a pause is only longer.
 */
void o2ib_shared_rq_shorten_pauses(struct o2ib_conn *conn)
{
	struct ib_qp_attr attr = {
		.qp_state = IB_QPS_RTS,
		.min_rnr_timer = IB_RNR_TIMER_001_28,
	};

	ib_modify_qp(conn->qp, &attr, IB_QP_STATE | IB_QP_MIN_RNR_TIMER);
}

/* The connection has closed. The messages that are still in its buffers are lost. */
static void forfeit_messages(struct o2ib_conn *conn)
{
	static const struct o2ib_hdr no_header;
	struct o2ib_rq *rq = &conn->rq;
	unsigned int i;

	o2ib_conn_give_up(conn, O2IB_NO_MEMORY);
	while (o2ib_conn_take_arrival(conn))
		;
	for (i = 0; i < rq->nr_deliveries; i++) {
		rq->deliveries[i].buffer = NULL;
		rq->deliveries[i].msg.hdr = &no_header;
	}
}

static void give_back_buffers(struct o2ib_conn *conn, bool all)
{
	struct o2ib_shared_buffer *buffer;

	conn->rq.reposts = NULL;
	list_for_each_entry(buffer, &conn->rq.member.held, entry) {
		if (all)
			buffer->receive.users = 0;
		if (!buffer->receive.users)
			o2ib_rq_recycle(conn, &buffer->receive);
	}
	o2ib_rq_post(conn);
}

/*
 * The start of a teardown, which needs no memory. Deliveries that are unanswered keep
 * their buffers, unless the queue cannot go on without them.
 */
void o2ib_shared_rq_close(struct o2ib_conn *conn)
{
	struct o2ib_srq_member *member = &conn->rq.member;

	if (!member->srq)
		return;
	mutex_lock(&conn->lock);
	give_back_buffers(conn, false);
	if (o2ib_srq_resign(member)) {
		forfeit_messages(conn);
		give_back_buffers(conn, true);
	}
	mutex_unlock(&conn->lock);
}

static void receive_inbox(struct o2ib_conn *conn)
{
	struct o2ib_shared_buffer *buffer, *next;
	LIST_HEAD(arrived);

	o2ib_srq_collect(&conn->rq.member, &arrived);
	list_for_each_entry_safe(buffer, next, &arrived, entry) {
		list_move_tail(&buffer->entry, &conn->rq.member.held);
		/* The buffer has room for more than this connection may have agreed. */
		if (buffer->wc.status == IB_WC_SUCCESS && buffer->wc.byte_len > conn->rq.buffer_size)
			buffer->wc.status = IB_WC_LOC_LEN_ERR;
		o2ib_note_completion(conn, &buffer->wc);
		o2ib_rq_receive(conn, &buffer->receive, &buffer->wc);
	}
}

/* Takes all that has arrived, without waiting for the queue's poller. */
void o2ib_shared_rq_catch_up(struct o2ib_conn *conn)
{
	o2ib_srq_poll(conn->rq.srq);
	receive_inbox(conn);
}

void o2ib_shared_rq_poll(struct o2ib_conn *conn)
{
	enum o2ib_reason expelled = READ_ONCE(conn->rq.member.expelled);

	receive_inbox(conn);
	if (expelled)
		o2ib_conn_close_locked(conn, expelled);
	/* A queue pair that breaks flushes nothing, but a receive that failed may say why. */
	if (completion_done(&conn->rq.member.stopped)) {
		o2ib_shared_rq_catch_up(conn);
		o2ib_qp_failed(conn, &(struct ib_wc) { .status = IB_WC_WR_FLUSH_ERR });
	}
}
