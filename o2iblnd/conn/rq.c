// SPDX-License-Identifier: GPL-2.0
/*
 * The receive queue. Its buffers are adjacent for the CPU, but not for the device,
 * which sees one that crosses a page as two pieces. They are unmapped at teardown
 * but freed with the connection's last reference, because a delivery may be
 * answered much later. If it has no buffers of its own, shared_rq.c borrows them.
 */
#include <linux/highmem.h>

#include "conn/internal.h"
#include "conn/trace.h"

/* A buffer starts at a multiple of its excess over a page, and so spans two at most. */
static_assert(PAGE_SIZE % (O2IB_LARGE_MSG_SIZE - O2IB_MSG_SIZE) == 0);

static void queue_for_posting(struct o2ib_rq *rq,
			      struct o2ib_receive_buffer *buffer)
{
	buffer->wr.next = rq->reposts;
	rq->reposts = &buffer->wr;
}

void o2ib_rq_recycle(struct o2ib_conn *conn, struct o2ib_receive_buffer *buffer)
{
	o2ib_dma_to_device(&buffer->dma, conn->pd, conn->rq.buffer_size);
	queue_for_posting(&conn->rq, buffer);
}

static void put_buffer(struct o2ib_conn *conn, struct o2ib_receive_buffer *buffer)
{
	if (!--buffer->users && o2ib_conn_is_up(conn))
		o2ib_rq_recycle(conn, buffer);
}

void o2ib_rq_receive(struct o2ib_conn *conn, struct o2ib_receive_buffer *buffer,
		     struct ib_wc *wc)
{
	/* rxe's word for a message that is too long. Our requests are sound. */
	if (wc->status == IB_WC_LOC_QP_OP_ERR)
		wc->status = IB_WC_LOC_LEN_ERR;
	if (wc->status != IB_WC_SUCCESS) {
		o2ib_qp_failed(conn, wc);
		return;
	}
	/* A write with immediate data uses up a buffer, and leaves it stale. */
	if (wc->opcode != IB_WC_RECV) {
		o2ib_conn_close_locked(conn, O2IB_BAD_TYPE);
		return;
	}
	/* Data proves that our CONNACK arrived, even if its echo was lost. */
	if (conn->state == O2IB_ACCEPTING)
		o2ib_cm_input(conn, O2IB_ON_FIRST_DATA, NULL);
	if (!o2ib_conn_is_up(conn))
		return;
	if (conn->muted) {
		WRITE_ONCE(conn->muted, false);
		conn->owner->unmuted(conn);
	}

	wc->byte_len = min(wc->byte_len, conn->rq.buffer_size);
	o2ib_dma_to_cpu(&buffer->dma, conn->pd, wc->byte_len);
	invalidate_kernel_vmap_range(buffer->bytes, wc->byte_len);
	buffer->users = 1;
	o2ib_handle_send(conn, buffer, wc);
	put_buffer(conn, buffer);
}

static void receive_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct o2ib_conn *conn = cq->cq_context;

	conn->rq.nr_posted--;
	o2ib_rq_receive(conn, container_of(wc->wr_cqe, struct o2ib_receive_buffer, cqe), wc);
}

static int alloc_own_buffers(struct o2ib_conn *conn)
{
	unsigned int count = o2ib_receive_buffers(conn->limits.depth);
	struct o2ib_rq *rq = &conn->rq;

	rq->nr_bytes = count * rq->buffer_size;
	rq->bytes = o2ib_alloc_on_node(rq->nr_bytes, conn->node);
	if (!rq->bytes)
		return -ENOMEM;
	rq->buffers = o2ib_alloc(count * sizeof(*rq->buffers));
	return rq->buffers ? 0 : -ENOMEM;
}

/* The depth may yet be lowered, but not raised. */
int o2ib_rq_alloc(struct o2ib_conn *conn)
{
	struct o2ib_rq *rq = &conn->rq;

	rq->buffer_size = o2ib_max_send(conn->limits.extensions);
	rq->deliveries = o2ib_alloc(conn->limits.depth * sizeof(*rq->deliveries));
	if (!rq->deliveries || o2ib_shared_rq_choose(conn))
		return -ENOMEM;
	return rq->srq ? 0 : alloc_own_buffers(conn);
}

static int map_own_buffers(struct o2ib_conn *conn, unsigned int count)
{
	struct o2ib_rq *rq = &conn->rq;
	unsigned int i;

	rq->nr_buffers = count;
	for (i = 0; i < count; i++) {
		if (o2ib_map_receive_buffer(&rq->buffers[i], conn->pd,
					    rq->bytes + i * rq->buffer_size, rq->buffer_size))
			return -ENOMEM;
		rq->buffers[i].cqe.done = receive_done;
		queue_for_posting(rq, &rq->buffers[i]);
	}
	return 0;
}

int o2ib_rq_map(struct o2ib_conn *conn)
{
	unsigned int count = o2ib_receive_buffers(conn->limits.depth), i;
	struct o2ib_rq *rq = &conn->rq;

	rq->nr_deliveries = conn->limits.depth;
	for (i = 0; i < rq->nr_deliveries; i++) {
		rq->deliveries[i].conn = conn;
		list_add_tail(&rq->deliveries[i].entry, &rq->unused);
	}
	return rq->srq ? o2ib_srq_join(rq->srq, &rq->member, conn->qp, count) :
			 map_own_buffers(conn, count);
}

void o2ib_rq_unmap(struct o2ib_conn *conn)
{
	unsigned int i;

	for (i = 0; i < conn->rq.nr_buffers; i++)
		o2ib_dma_unmap(&conn->rq.buffers[i].dma, conn->pd);
}

void o2ib_conn_free_deliveries(struct o2ib_conn *conn)
{
	o2ib_srq_free_held(&conn->rq.member);
	o2ib_free_on_node(conn->rq.bytes, conn->rq.nr_bytes);
	kvfree(conn->rq.buffers);
	kvfree(conn->rq.deliveries);
}

/* @msg has spent a credit. NULL if the peer has not acknowledged the refusal that returned it. */
struct o2ib_delivery *o2ib_rq_hold(struct o2ib_conn *conn,
				   struct o2ib_receive_buffer *buffer,
				   const struct o2ib_msg *msg)
{
	struct o2ib_delivery *delivery;

	delivery = list_first_entry_or_null(&conn->rq.unused, typeof(*delivery), entry);
	if (!delivery)
		return NULL;
	list_del(&delivery->entry);
	delivery->buffer = buffer;
	delivery->msg = *msg;
	delivery->position = 0;
	if (msg->type == O2IB_PUT_REQ || o2ib_is_get_request(msg->type))
		delivery->state = O2IB_DELIVERY_OPEN;
	buffer->users++;
	return delivery;
}

/* Counts the credit now: o2ib_sq_post() posts the buffer before any send. */
void o2ib_rq_release(struct o2ib_delivery *delivery, bool put_acked)
{
	struct o2ib_conn *conn = delivery->conn;

	delivery->state = O2IB_DELIVERY_OVER;
	if (!o2ib_conn_is_up(conn))
		return;
	o2ib_credits_repost(&conn->credits, delivery->msg.type, put_acked);
	put_buffer(conn, delivery->buffer);
	list_add(&delivery->entry, &conn->rq.unused);
}

int o2ib_rq_post(struct o2ib_conn *conn)
{
	const struct ib_recv_wr *wr = conn->rq.reposts, *refused = wr;
	int err, count = 0;

	if (!wr)
		return 0;
	conn->rq.reposts = NULL;
	if (conn->rq.srq) {
		o2ib_srq_give_back(&conn->rq.member, wr);
		return 0;
	}
	err = ib_post_recv(conn->qp, wr, &refused);
	for (; wr != (err ? refused : NULL); wr = wr->next)
		count++;
	conn->rq.nr_posted += count;
	trace_o2ib_post(conn, "receive", count);
	return err;
}
