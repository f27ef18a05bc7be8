// SPDX-License-Identifier: GPL-2.0
/*
 * The receive queue. Its buffers are unmapped at teardown but freed with the
 * connection's last reference, because a delivery may be answered much later.
 */
#include "transport/conn.h"
#include "transport/trace.h"

static void receive_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct o2ib_delivery *buffer = container_of(wc->wr_cqe,
						    struct o2ib_delivery, cqe);
	struct o2ib_conn *conn = buffer->conn;

	conn->rq.nr_posted--;
	/* rxe's word for a message that is too long. Our requests are sound. */
	if (wc->status == IB_WC_LOC_QP_OP_ERR)
		wc->status = IB_WC_LOC_LEN_ERR;
	if (wc->status != IB_WC_SUCCESS) {
		o2ib_qp_failed(conn, wc);
		return;
	}
	/* Data proves that our CONNACK arrived, even if its echo was lost. */
	if (conn->state == O2IB_ACCEPTING) {
		rdma_notify(conn->id, IB_EVENT_COMM_EST);
		o2ib_cm_input(conn, O2IB_ON_FIRST_DATA, NULL);
	}
	if (!o2ib_conn_is_up(conn))
		return;
	if (conn->muted) {
		WRITE_ONCE(conn->muted, false);
		o2ib_peer_kick(conn->peer);
	}

	ib_dma_sync_single_for_cpu(conn->pd->device, buffer->sge.addr,
				   O2IB_MSG_SIZE, DMA_FROM_DEVICE);
	o2ib_handle_message(buffer, wc->byte_len);
}

static void queue_for_posting(struct o2ib_delivery *buffer)
{
	struct o2ib_rq *rq = &buffer->conn->rq;

	buffer->wr.next = rq->reposts;
	rq->reposts = &buffer->wr;
}

static int create_buffer(struct o2ib_conn *conn, struct o2ib_delivery *buffer)
{
	struct ib_device *device = conn->pd->device;

	buffer->bytes = kmalloc(O2IB_MSG_SIZE, GFP_KERNEL | __GFP_NOWARN);
	if (!buffer->bytes)
		return -ENOMEM;
	buffer->sge.addr = ib_dma_map_single(device, buffer->bytes,
					     O2IB_MSG_SIZE, DMA_FROM_DEVICE);
	if (ib_dma_mapping_error(device, buffer->sge.addr))
		return -ENOMEM;

	buffer->conn = conn;
	buffer->cqe.done = receive_done;
	buffer->sge.length = O2IB_MSG_SIZE;
	buffer->sge.lkey = conn->pd->local_dma_lkey;
	buffer->wr.wr_cqe = &buffer->cqe;
	buffer->wr.sg_list = &buffer->sge;
	buffer->wr.num_sge = 1;
	queue_for_posting(buffer);
	return 0;
}

int o2ib_rq_create(struct o2ib_conn *conn)
{
	unsigned int count = o2ib_receive_buffers(conn->limits.depth);
	struct o2ib_rq *rq = &conn->rq;

	rq->buffers = kvcalloc(count, sizeof(*rq->buffers), GFP_KERNEL);
	if (!rq->buffers)
		return -ENOMEM;
	rq->nr_buffers = count;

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
				    O2IB_MSG_SIZE, DMA_FROM_DEVICE);
}

void o2ib_rq_free(struct o2ib_conn *conn)
{
	unsigned int i;

	for (i = 0; i < conn->rq.nr_buffers; i++)
		kfree(conn->rq.buffers[i].bytes);
	kvfree(conn->rq.buffers);
}

/* Counts the credit now: o2ib_sq_post() posts the buffer before any send. */
void o2ib_rq_repost(struct o2ib_delivery *buffer, bool put_acked)
{
	struct o2ib_conn *conn = buffer->conn;

	if (!o2ib_conn_is_up(conn))
		return;
	o2ib_credits_repost(&conn->credits, buffer->msg.type, put_acked);
	ib_dma_sync_single_for_device(conn->pd->device, buffer->sge.addr,
				      O2IB_MSG_SIZE, DMA_FROM_DEVICE);
	queue_for_posting(buffer);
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
