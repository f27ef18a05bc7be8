// SPDX-License-Identifier: GPL-2.0
/*
 * The send queue. Requests are gathered into a chain and posted together, the
 * last one signalled. Hardware frees a slot only when a later signalled request
 * has been polled, so we count slots the same way.
 *
 * A completion points to the send queue and never to a message, so a message can
 * be freed whatever became of its post. A write's gather entries do point to the
 * message's pages, which therefore stay mapped until it has completed or the
 * queue pair is drained.
 */
#include "conn/send_buffer.h"
#include "conn/trace.h"

static void reclaim_buffers(struct o2ib_conn *conn)
{
	struct o2ib_sq *sq = &conn->sq;
	struct o2ib_send_buffer *buffer, *next;

	list_for_each_entry_safe(buffer, next, &sq->busy_buffers, entry) {
		if (!o2ib_sq_completed(sq, buffer->sq_end))
			break;
		if (!buffer->inlined)
			o2ib_dma_to_cpu(&buffer->dma, conn->pd, buffer->length);
		sq->noops -= buffer->noop;
		o2ib_send_buffer_retire(conn, buffer);
	}
}

/* A completion does not prove that the peer's software has the DONE. */
static bool needs_receipt(const struct o2ib_conn *conn, const struct o2ib_attempt *attempt)
{
	return attempt->kind != O2IB_KIND_SEND && !attempt->settled &&
	       attempt->progress.last > conn->replay.tally.acked;
}

static void end_completed(struct o2ib_conn *conn)
{
	struct o2ib_attempt *attempt;

	while ((attempt = o2ib_first(conn, O2IB_STEP_COMPLETION)) &&
	       o2ib_sq_completed(&conn->sq, attempt->sq_end)) {
		/* Posted any sooner, an invalidation could overtake the writes. */
		if (attempt->writer.registered) {
			attempt->writer.registered = false;
			if (!needs_receipt(conn, attempt))
				o2ib_attempt_settle(attempt, O2IB_OK);
			o2ib_conn_move(conn, attempt, O2IB_STEP_INVALIDATE);
			continue;
		}
		if (needs_receipt(conn, attempt)) {
			o2ib_unmap(conn, attempt);
			o2ib_conn_move(conn, attempt, O2IB_STEP_RECEIPT);
		} else {
			o2ib_conn_end(conn, attempt, O2IB_OK);
		}
	}
}

static void unsignalled_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct o2ib_conn *conn = cq->cq_context;

	if (wc->status != IB_WC_SUCCESS) {
		conn->sq.failed = true;
		/* The peer counts as delivered what our device has acknowledged. */
		if (conn->rq.srq && o2ib_conn_is_up(conn))
			o2ib_shared_rq_catch_up(conn);
		o2ib_qp_failed(conn, wc);
	}
}

static void signalled_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct o2ib_conn *conn = cq->cq_context;
	u32 done;

	unsignalled_done(cq, wc);
	/* After an error, order is not to be trusted. */
	if (!kfifo_get(&conn->sq.signals, &done) || conn->sq.failed)
		return;

	conn->sq.done = done;
	conn->sq.last_done = jiffies;
	reclaim_buffers(conn);
	end_completed(conn);
}

int o2ib_sq_create(struct o2ib_conn *conn)
{
	struct o2ib_sq *sq = &conn->sq;

	sq->signalled.done = signalled_done;
	sq->unsignalled.done = unsignalled_done;
	sq->wrs = kcalloc(O2IB_CHAIN_WRS, sizeof(*sq->wrs), O2IB_GFP_TRY);
	sq->sges = kcalloc(O2IB_CHAIN_SGES, sizeof(*sq->sges), O2IB_GFP_TRY);
	if (!sq->wrs || !sq->sges)
		return -ENOMEM;
	while (sq->buffers_without_copies < o2ib_spare_send_buffers(conn))
		if (!o2ib_send_buffer_add(conn, O2IB_GFP_TRY))
			return -ENOMEM;
	return kfifo_alloc(&sq->signals, sq->depth, O2IB_GFP_TRY);
}

void o2ib_sq_free(struct o2ib_conn *conn)
{
	struct o2ib_sq *sq = &conn->sq;

	o2ib_send_buffers_free(conn);
	kfifo_free(&sq->signals);
	kfree(sq->wrs);
	kfree(sq->sges);
}

/*
 * Is there room for @nr_wrs requests, one of them a message? If not, some
 * request is in flight, and its completion will bring the caller back.
 */
bool o2ib_sq_ready(struct o2ib_conn *conn, unsigned int nr_wrs)
{
	return o2ib_conn_is_up(conn) && o2ib_sq_room(&conn->sq) >= nr_wrs &&
	       (!list_empty(&conn->sq.free_buffers) || o2ib_send_buffer_add(conn, O2IB_GFP_NOW));
}

static struct ib_send_wr *last_wr(struct o2ib_sq *sq)
{
	return &sq->wrs[sq->nr_wrs - 1].send;
}

/* No more messages will join the last request, so give it its bytes. */
static void seal_send(struct o2ib_conn *conn)
{
	struct o2ib_sq *sq = &conn->sq;
	struct o2ib_send_buffer *buffer = sq->open;
	const struct ib_sge *pieces;

	if (!buffer)
		return;
	pieces = buffer->dma.pieces;
	sq->open = NULL;
	buffer->inlined = buffer->length <= sq->max_inline;
	if (buffer->inlined) {
		last_wr(sq)->send_flags |= IB_SEND_INLINE;
		o2ib_sq_add_sge(conn, (uintptr_t)buffer->head, buffer->length, pieces[0].lkey);
		return;
	}
	o2ib_dma_to_device(&buffer->dma, conn->pd, buffer->length);
	o2ib_sq_add_sge(conn, pieces[0].addr, min_t(u32, buffer->length, O2IB_HEAD_SIZE),
			pieces[0].lkey);
	if (buffer->length > O2IB_HEAD_SIZE)
		o2ib_sq_add_sge(conn, pieces[1].addr, buffer->length - O2IB_HEAD_SIZE,
				pieces[1].lkey);
	if (conn->device->limits.quirks.reads_unsignalled_late)
		o2ib_sq_signal(conn);
}

/* Appends a request, with space after it for the longest gather list. */
union o2ib_wr *o2ib_sq_add(struct o2ib_conn *conn, enum ib_wr_opcode opcode)
{
	struct o2ib_sq *sq = &conn->sq;
	union o2ib_wr *wr;

	seal_send(conn);
	if (sq->nr_wrs == O2IB_CHAIN_WRS ||
	    sq->nr_sges + conn->device->limits.max_sges > O2IB_CHAIN_SGES)
		o2ib_sq_post(conn);

	wr = &sq->wrs[sq->nr_wrs];
	memset(wr, 0, sizeof(*wr));
	wr->send.opcode = opcode;
	wr->send.wr_cqe = &sq->unsignalled;
	wr->send.sg_list = &sq->sges[sq->nr_sges];
	if (sq->nr_wrs)
		last_wr(sq)->next = &wr->send;
	sq->nr_wrs++;
	sq->next++;
	if (opcode == IB_WR_RDMA_WRITE || opcode == IB_WR_REG_MR)
		sq->bulk_trail = O2IB_BULK_TRAIL;
	else if (sq->bulk_trail)
		sq->bulk_trail--;
	return wr;
}

/*
 * If the chain ends in a registration and a send that has room, this puts another
 * registration between them, and its message can share that send. Otherwise NULL.
 * Whatever awaits the send still does, as only a signalled request moves sq->done.
 */
union o2ib_wr *o2ib_sq_join_registration(struct o2ib_conn *conn)
{
	struct o2ib_sq *sq = &conn->sq;
	union o2ib_wr *wr;

	if (!sq->open || !o2ib_conn_has(conn, O2IB_EXT_PACK) ||
	    sq->nr_wrs < 2 || sq->nr_wrs == O2IB_CHAIN_WRS)
		return NULL;
	wr = &sq->wrs[sq->nr_wrs - 1];
	if (wr[-1].send.opcode != IB_WR_REG_MR)
		return NULL;

	wr[1] = wr[0];
	memset(wr, 0, sizeof(*wr));
	wr->send.opcode = IB_WR_REG_MR;
	wr->send.wr_cqe = &sq->unsignalled;
	wr->send.next = &wr[1].send;
	sq->nr_wrs++;
	sq->next++;
	return wr;
}

void o2ib_sq_add_sge(struct o2ib_conn *conn, u64 addr, u32 length, u32 lkey)
{
	struct o2ib_sq *sq = &conn->sq;

	sq->sges[sq->nr_sges++] = (struct ib_sge) {
		.addr = addr,
		.length = length,
		.lkey = lkey,
	};
	last_wr(sq)->num_sge++;
}

/* Asks for a completion of the request just added. */
void o2ib_sq_signal(struct o2ib_conn *conn)
{
	struct ib_send_wr *wr = last_wr(&conn->sq);

	wr->send_flags |= IB_SEND_SIGNALED;
	wr->wr_cqe = &conn->sq.signalled;
}

static union o2ib_wr *open_send(struct o2ib_conn *conn, enum ib_wr_opcode opcode)
{
	union o2ib_wr *wr = o2ib_sq_add(conn, opcode);
	struct o2ib_sq *sq = &conn->sq;

	sq->open = list_first_entry(&sq->free_buffers, typeof(*sq->open), entry);
	sq->open->sq_end = sq->next;
	sq->open->length = 0;
	sq->open->noop = false;
	sq->open->first_position = conn->replay.tally.sent + 1;
	list_move_tail(&sq->open->entry, &sq->busy_buffers);
	return wr;
}

/* Puts @from at the end of a message that ends at @end. Its length has been checked. */
static void copy_to_buffer(struct o2ib_send_buffer *buffer, u32 end, struct iov_iter from)
{
	u32 in_tail = end > O2IB_HEAD_SIZE ? end - O2IB_HEAD_SIZE : 0;
	u32 count = iov_iter_count(&from);

	WARN_ON_ONCE(!copy_from_iter_full(buffer->head + end - count, count - in_tail, &from));
	if (in_tail)
		WARN_ON_ONCE(!copy_from_iter_full(buffer->tail, in_tail, &from));
}

/* Addresses @msg, pays for it and puts it in the open send. */
static void append_message(struct o2ib_conn *conn, struct o2ib_msg *msg,
			   const struct iov_iter *payload)
{
	struct o2ib_send_buffer *buffer = conn->sq.open;
	u32 start = ALIGN(buffer->length, O2IB_PACK_ALIGN), length;
	void *bytes = buffer->head + start;

	/* What the padding held before may have been meant for another peer. */
	memset(buffer->head + buffer->length, 0, start - buffer->length);
	msg->src = conn->self;
	msg->dst = conn->remote;
	msg->credits = o2ib_credits_spend(&conn->credits, msg->type);
	if (o2ib_conn_replays(conn)) {
		o2ib_tally_send(&conn->replay.tally, msg);
		if (msg->type == O2IB_IMMEDIATE)
			o2ib_send_buffer_keep_copy(conn, buffer);
	}
	length = o2ib_encode(msg, bytes);
	if (payload && iov_iter_count(payload))
		copy_to_buffer(buffer, start + length, *payload);
	if (o2ib_param(cksum))
		o2ib_add_split_checksum(bytes, min_t(u32, length, O2IB_HEAD_SIZE - start),
					buffer->tail, length);
	buffer->length = start + length;

	if (msg->type == O2IB_NOOP) {
		buffer->noop = true;
		conn->sq.noops++;
	}
	conn->last_sent = jiffies;
	conn->keepalive_due = false;
	o2ib_count(conn, O2IB_STAT_WIRE_SENT, 1);
	trace_o2ib_wire_send(conn, msg);
}

/* Only a payload may run on into the tail. */
static bool fits_in_open_send(struct o2ib_conn *conn,
			      const struct iov_iter *payload)
{
	u32 encoded_end;

	if (!conn->sq.open || !o2ib_conn_has(conn, O2IB_EXT_PACK))
		return false;
	encoded_end = ALIGN(conn->sq.open->length, O2IB_PACK_ALIGN) + O2IB_MAX_ENCODED;
	return encoded_end <= O2IB_HEAD_SIZE &&
	       encoded_end + (payload ? iov_iter_count(payload) : 0) <=
	       o2ib_max_send(conn->limits.extensions);
}

/* o2ib_sq_ready() has said yes. @payload is exactly the message's, or NULL. */
void o2ib_sq_add_message(struct o2ib_conn *conn, struct o2ib_msg *msg,
			 const struct iov_iter *payload)
{
	if (fits_in_open_send(conn, payload))
		o2ib_count(conn, O2IB_STAT_PACKED, 1);
	else
		open_send(conn, IB_WR_SEND);
	append_message(conn, msg, payload);
}

/* Likewise, for a DONE whose arrival kills the peer's @rkey. */
void o2ib_sq_add_invalidating(struct o2ib_conn *conn, struct o2ib_msg *msg,
			      u32 rkey)
{
	open_send(conn, IB_WR_SEND_WITH_INV)->send.ex.invalidate_rkey = rkey;
	append_message(conn, msg, NULL);
}

static int post_chain(struct o2ib_conn *conn)
{
	struct o2ib_sq *sq = &conn->sq;
	const struct ib_send_wr *wr = &sq->wrs[0].send, *refused = wr;
	u32 end = sq->next - sq->nr_wrs;
	int err;

	if (sq->done == end)
		sq->last_done = jiffies;
	o2ib_sq_signal(conn);
	o2ib_count(conn, O2IB_STAT_POSTS, 1);
	o2ib_count(conn, O2IB_STAT_WORK_REQUESTS, sq->nr_wrs);
	trace_o2ib_post(conn, "send", sq->nr_wrs);
	err = ib_post_send(conn->qp, wr, &refused);
	sq->cut_short = err;

	/* Those ahead of a refused request were queued, and will complete. */
	for (; wr != (err ? refused : NULL); wr = wr->next) {
		end++;
		if (wr->send_flags & IB_SEND_SIGNALED)
			kfifo_put(&sq->signals, end);
	}
	return err;
}

/* Receive buffers go first, since the chain's credits promise them. */
void o2ib_sq_post(struct o2ib_conn *conn)
{
	struct o2ib_sq *sq = &conn->sq;

	seal_send(conn);
	if (o2ib_conn_is_up(conn) &&
	    (o2ib_rq_post(conn) || (sq->nr_wrs && post_chain(conn))))
		o2ib_conn_close_locked(conn, conn->iwarp ? O2IB_BROKEN :
							   O2IB_DEVICE_ERROR);
	sq->nr_wrs = 0;
	sq->nr_sges = 0;
}
