// SPDX-License-Identifier: GPL-2.0
/*
 * The receive queue. Its buffers are unmapped at teardown but freed with the
 * connection's last reference, because a delivery may be answered much later.
 */
#include "transport/conn.h"
#include "transport/trace.h"

static void queue_for_posting(struct o2ib_rq *rq,
			      struct o2ib_receive_buffer *buffer)
{
	buffer->wr.next = rq->reposts;
	rq->reposts = &buffer->wr;
}

static void put_buffer(struct o2ib_conn *conn, struct o2ib_receive_buffer *buffer)
{
	if (!o2ib_conn_is_up(conn) || --buffer->users)
		return;
	ib_dma_sync_single_for_device(conn->pd->device, buffer->sge.addr,
				      buffer->sge.length, DMA_FROM_DEVICE);
	queue_for_posting(&conn->rq, buffer);
}

static void receive_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct o2ib_receive_buffer *buffer = container_of(wc->wr_cqe,
							  typeof(*buffer), cqe);
	struct o2ib_conn *conn = cq->cq_context;

	conn->rq.nr_posted--;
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
	if (conn->state == O2IB_ACCEPTING) {
		conn->notified = !rdma_notify(conn->id, IB_EVENT_COMM_EST);
		o2ib_cm_input(conn, O2IB_ON_FIRST_DATA, NULL);
	}
	if (!o2ib_conn_is_up(conn))
		return;
	if (conn->muted) {
		WRITE_ONCE(conn->muted, false);
		o2ib_peer_kick(conn->peer);
	}

	ib_dma_sync_single_for_cpu(conn->pd->device, buffer->sge.addr,
				   buffer->sge.length, DMA_FROM_DEVICE);
	buffer->users = 1;
	o2ib_handle_send(conn, buffer, wc);
	put_buffer(conn, buffer);
}

static int create_buffer(struct o2ib_conn *conn,
			 struct o2ib_receive_buffer *buffer)
{
	struct ib_device *device = conn->pd->device;

	buffer->bytes = kmem_cache_alloc(o2ib_buffer_cache,
					 GFP_KERNEL | __GFP_NOWARN);
	if (!buffer->bytes)
		return -ENOMEM;
	buffer->sge.length = O2IB_LARGE_MSG_SIZE;
	buffer->sge.addr = ib_dma_map_single(device, buffer->bytes,
					     buffer->sge.length, DMA_FROM_DEVICE);
	if (ib_dma_mapping_error(device, buffer->sge.addr))
		return -ENOMEM;

	buffer->cqe.done = receive_done;
	buffer->sge.lkey = conn->pd->local_dma_lkey;
	buffer->wr.wr_cqe = &buffer->cqe;
	buffer->wr.sg_list = &buffer->sge;
	buffer->wr.num_sge = 1;
	queue_for_posting(&conn->rq, buffer);
	return 0;
}

int o2ib_rq_create(struct o2ib_conn *conn)
{
	unsigned int depth = conn->limits.depth, i;
	unsigned int count = o2ib_receive_buffers(depth);
	struct o2ib_rq *rq = &conn->rq;

	rq->deliveries = kvcalloc(depth, sizeof(*rq->deliveries), GFP_KERNEL);
	rq->buffers = kvcalloc(count, sizeof(*rq->buffers), GFP_KERNEL);
	if (!rq->deliveries || !rq->buffers)
		return -ENOMEM;
	rq->nr_buffers = count;

	for (i = 0; i < depth; i++) {
		rq->deliveries[i].conn = conn;
		list_add_tail(&rq->deliveries[i].entry, &rq->unused);
	}
	for (; rq->nr_mapped < count; rq->nr_mapped++)
		if (create_buffer(conn, &rq->buffers[rq->nr_mapped]))
			return -ENOMEM;
	return 0;
}

void o2ib_rq_unmap(struct o2ib_conn *conn)
{
	struct o2ib_rq *rq = &conn->rq;

	while (rq->nr_mapped)
		ib_dma_unmap_single(conn->pd->device,
				    rq->buffers[--rq->nr_mapped].sge.addr,
				    O2IB_LARGE_MSG_SIZE, DMA_FROM_DEVICE);
}

void o2ib_rq_free(struct o2ib_conn *conn)
{
	unsigned int i;

	for (i = 0; i < conn->rq.nr_buffers; i++)
		if (conn->rq.buffers[i].bytes)
			kmem_cache_free(o2ib_buffer_cache,
					conn->rq.buffers[i].bytes);
	kvfree(conn->rq.buffers);
	kvfree(conn->rq.deliveries);
}

/* @msg has spent a credit, so a delivery is free for it. */
struct o2ib_delivery *o2ib_rq_hold(struct o2ib_conn *conn,
				   struct o2ib_receive_buffer *buffer,
				   const struct o2ib_msg *msg)
{
	struct o2ib_delivery *delivery;

	delivery = list_first_entry(&conn->rq.unused, typeof(*delivery), entry);
	list_del(&delivery->entry);
	delivery->buffer = buffer;
	delivery->msg = *msg;
	buffer->users++;
	return delivery;
}

/* Counts the credit now: o2ib_sq_post() posts the buffer before any send. */
void o2ib_rq_release(struct o2ib_delivery *delivery, bool put_acked)
{
	struct o2ib_conn *conn = delivery->conn;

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
	err = ib_post_recv(conn->qp, wr, &refused);
	for (; wr != (err ? refused : NULL); wr = wr->next)
		count++;
	conn->rq.nr_posted += count;
	trace_o2ib_post(conn, "receive", count);
	return err;
}
