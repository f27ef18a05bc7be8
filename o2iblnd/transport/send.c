// SPDX-License-Identifier: GPL-2.0
/* Everything that we put on the wire, and the order that it goes in. */
#include <linux/module.h>

#include "iter.h"
#include "transport/conn.h"
#include "transport/trace.h"

/* The peer keeps this many buffers for NOOPs. */
#define MAX_NOOPS	2
/* With this many signals to come, the device has work beyond the next. */
#define BUSY_SIGNALS	2

static void await(struct o2ib_conn *conn, struct o2ib_op *op,
		  enum o2ib_step step)
{
	op->sq_end = conn->sq.next;
	op->unsent = false;
	o2ib_conn_move_op(conn, op, step);
}

static void push_invalidations(struct o2ib_conn *conn)
{
	struct o2ib_op *op;
	bool any = false;

	while ((op = o2ib_first_op(conn, O2IB_STEP_INVALIDATE)) &&
	       o2ib_sq_room(&conn->sq)) {
		o2ib_mr_invalidate(conn, op);
		await(conn, op, O2IB_STEP_COMPLETION);
		any = true;
	}
	/* These need no round trip, so do not let them wait for one. */
	if (any && !conn->device->limits.quirks.stalls_on_signalled_invalidation)
		o2ib_sq_signal(conn);
}

/* A refusal is sent from the request's own buffer state, and needs no memory. */
static void push_refusals(struct o2ib_conn *conn)
{
	struct o2ib_delivery *request, *next;

	list_for_each_entry_safe(request, next, &conn->rq.refusals, entry) {
		struct o2ib_msg msg = {
			.type = request->msg.type == O2IB_PUT_REQ ?
				O2IB_PUT_NAK : O2IB_GET_DONE,
			.cookie = request->msg.cookie,
			.status = request->refusal,
		};

		if (!o2ib_sq_ready(conn, 1))
			return;
		list_del(&request->entry);
		o2ib_rq_release(request, false);
		o2ib_sq_add_message(conn, &msg, NULL);
	}
}

/* A sink is mapped only now, so it holds a region no longer than it must. */
static void push_offers(struct o2ib_conn *conn)
{
	struct o2ib_msg msg;
	struct o2ib_op *op;

	while ((op = o2ib_first_op(conn, O2IB_STEP_OFFER)) &&
	       o2ib_sq_ready(conn, o2ib_mr_requests(conn) + 1)) {
		enum o2ib_reason reason = o2ib_map(conn, op);

		if (!op->lacks)
			conn->refusing_offers = false;
		else if (!conn->refusing_offers)
			return;
		if (reason) {
			o2ib_log_op_failure(op, "mapping", reason);
			o2ib_refuse_put(conn, op, reason);
			continue;
		}
		o2ib_rq_release(op->request, true);
		op->request = NULL;
		msg = (struct o2ib_msg) {
			.type = O2IB_PUT_ACK,
			.cookie = op->peer_cookie,
			.sink_cookie = op->cookie,
			.desc = o2ib_mr_register(conn, op),
		};
		o2ib_sq_add_message(conn, &msg, NULL);
		await(conn, op, O2IB_STEP_ANSWER);
	}
}

/* How much is copied depends on what this connection has agreed. */
static u8 request_type(const struct o2ib_conn *conn, const struct o2ib_op *op)
{
	bool copied = op->length <= o2ib_max_copied(conn->limits.extensions);

	if (op->kind == O2IB_OP_GET_SINK)
		return copied ? O2IB_GET_SHORT : O2IB_GET_REQ;
	return copied ? O2IB_IMMEDIATE : O2IB_PUT_REQ;
}

/*
 * Expiring on the wire closes the connection, so a message that has spent its
 * time in the queue still gets a twentieth of the timeout.
 */
static void allow_for_the_wire(struct o2ib_op *op)
{
	unsigned long earliest = jiffies + (op->deadline - op->started) / 20;

	if (time_before(op->deadline, earliest))
		op->deadline = earliest;
}

/*
 * Pages are mapped only now, so the credits bound how many are mapped. False if
 * it must wait for a region, or for memory.
 */
static bool push_request(struct o2ib_conn *conn, struct o2ib_op *op)
{
	struct o2ib_msg msg = {
		.type = request_type(conn, op),
		.hdr = &op->hdr,
		.cookie = op->cookie,
	};
	bool bulk = msg.type == O2IB_PUT_REQ || msg.type == O2IB_GET_REQ;
	enum o2ib_reason reason = bulk ? o2ib_map(conn, op) : O2IB_OK;

	if (op->lacks)
		return false;
	if (reason) {
		o2ib_log_op_failure(op, "mapping", reason);
		o2ib_conn_end_op(conn, op, reason);
		return true;
	}

	allow_for_the_wire(op);
	if (msg.type == O2IB_IMMEDIATE) {
		op->kind = O2IB_OP_SEND;
		o2ib_sq_add_message(conn, &msg, &op->data);
		await(conn, op, O2IB_STEP_COMPLETION);
		return true;
	}
	op->short_get = msg.type == O2IB_GET_SHORT;
	if (msg.type == O2IB_GET_REQ)
		msg.desc = o2ib_mr_register(conn, op);
	o2ib_sq_add_message(conn, &msg, NULL);
	await(conn, op, O2IB_STEP_ANSWER);
	return true;
}

static void push_requests(struct o2ib_conn *conn)
{
	struct o2ib_op *op;

	while ((op = o2ib_first_op(conn, O2IB_STEP_CREDIT)) &&
	       o2ib_credits_allow(&conn->credits, request_type(conn, op))) {
		bool sink = op->kind == O2IB_OP_GET_SINK;

		conn->stalled = false;
		if (!o2ib_sq_ready(conn, sink ? o2ib_mr_requests(conn) + 1 : 1))
			return;
		if (!push_request(conn, op))
			return;
	}

	if (op && !conn->stalled) {
		o2ib_count(conn, O2IB_STAT_CREDIT_STALLS, 1);
		trace_o2ib_credit_stall(conn,
					conn->credits.send ? "reserved" : "send",
					conn->nr_ops[O2IB_STEP_CREDIT]);
	}
	conn->stalled = op;
}

/* One write: as much of the sink's current fragment as the gather list takes. */
static void add_write(struct o2ib_conn *conn, struct o2ib_op *op)
{
	u32 lkey = op->region ? op->region->mr->lkey : conn->pd->local_dma_lkey;
	struct ib_rdma_wr *wr = &o2ib_sq_add(conn, IB_WR_RDMA_WRITE)->rdma;
	const struct o2ib_device_limits *limits = &conn->device->limits;
	struct o2ib_writer *writer = &op->writer;
	struct o2ib_frag *frag = writer->frag;

	wr->rkey = writer->rkey;
	wr->remote_addr = frag->addr;
	while (writer->left && frag->length && wr->wr.num_sge < limits->max_sges) {
		u32 length = min3(writer->left, frag->length,
				  sg_dma_len(writer->sg) - writer->sg_offset);

		o2ib_sq_add_sge(conn, sg_dma_address(writer->sg) +
				      writer->sg_offset, length, lkey);
		writer->left -= length;
		frag->addr += length;
		frag->length -= length;
		writer->sg_offset += length;
		if (writer->sg_offset == sg_dma_len(writer->sg)) {
			writer->sg = sg_next(writer->sg);
			writer->sg_offset = 0;
		}
	}
	if (!frag->length)
		writer->frag++;

	if (limits->quirks.reads_unsignalled_late)
		o2ib_sq_signal(conn);
}

static void add_done(struct o2ib_conn *conn, struct o2ib_op *op)
{
	struct o2ib_msg msg = {
		.type = op->kind == O2IB_OP_PUT_SOURCE ? O2IB_PUT_DONE :
							 O2IB_GET_DONE,
		.cookie = op->peer_cookie,
		.status = op->reason ? O2IB_STATUS_FAILED : op->length,
	};

	if (msg.status >= 0 && op->short_get) {
		msg.type = O2IB_GET_DATA;
		o2ib_sq_add_message(conn, &msg, &op->data);
	} else if (msg.status > 0 && o2ib_conn_has(conn, O2IB_EXT_INVALIDATE)) {
		o2ib_sq_add_invalidating(conn, &msg, op->writer.rkey);
	} else {
		o2ib_sq_add_message(conn, &msg, NULL);
	}
}

/* The answer to a GET is mapped only when its turn comes. False if it must wait. */
static bool map_reply(struct o2ib_conn *conn, struct o2ib_op *op)
{
	enum o2ib_reason reason = o2ib_map(conn, op);

	if (op->lacks)
		return false;
	op->writer.sg = op->map.table.sgl;
	if (reason) {
		o2ib_log_op_failure(op, "mapping", reason);
		o2ib_op_settle(op, reason);
		op->writer.left = 0;
	}
	return true;
}

/* False if the queue is full. A source waits neither for a region nor to register. */
static bool start_writing(struct o2ib_conn *conn, struct o2ib_op *op)
{
	if (!o2ib_sq_room(&conn->sq))
		return false;
	if (o2ib_sq_room(&conn->sq) > o2ib_mr_requests(conn))
		o2ib_mr_register_source(conn, op);
	op->writer.started = true;
	return true;
}

/*
 * A transfer may be longer than the queue: it goes on as slots come free. One that
 * waits for memory is passed by, since those behind it may hold what it needs.
 */
static void push_writes(struct o2ib_conn *conn)
{
	struct o2ib_op *op, *next;

	list_for_each_entry_safe(op, next, &conn->ops[O2IB_STEP_WRITE], entry) {
		if (op->writer.left && !op->writer.sg && !map_reply(conn, op))
			continue;
		if (op->writer.left && !op->writer.started && !start_writing(conn, op))
			return;
		while (op->writer.left && o2ib_sq_room(&conn->sq))
			add_write(conn, op);
		if (op->writer.left || !o2ib_sq_ready(conn, 1))
			return;

		add_done(conn, op);
		/* Its pages should not wait for the next long transfer. */
		if (op->length >= SZ_64K)
			o2ib_sq_signal(conn);
		await(conn, op, O2IB_STEP_COMPLETION);
	}
}

/* Upcalls are likely to send what can carry the credits, unless they are slow. */
static void push_noop(struct o2ib_conn *conn)
{
	struct o2ib_msg msg = { .type = O2IB_NOOP };

	if (!o2ib_credits_overdue(&conn->credits) && !conn->keepalive_due)
		return;
	if (conn->upcaller && !conn->upcall_was_seen)
		return;
	if (conn->sq.noops >= MAX_NOOPS || !o2ib_sq_ready(conn, 1))
		return;
	o2ib_sq_add_message(conn, &msg, NULL);
	o2ib_count(conn, O2IB_STAT_NOOPS_SENT, 1);
}

/* When regions are short, a peer's PUTs must not keep them all from our GETs. */
static bool request_has_waited_longer(struct o2ib_conn *conn)
{
	struct o2ib_op *request = o2ib_first_op(conn, O2IB_STEP_CREDIT);
	struct o2ib_op *offer = o2ib_first_op(conn, O2IB_STEP_OFFER);

	return request && request->lacks && offer && request->cookie < offer->cookie;
}

/*
 * Posts all that can go. Each kind has its own queue, so no answer waits behind
 * a request that lacks a credit. Writes come late, as they can fill the queue.
 */
void o2ib_push(struct o2ib_conn *conn)
{
	lockdep_assert_held(&conn->lock);
	if (!o2ib_conn_is_up(conn) || conn->muted)
		return;

	conn->gathering = false;
	push_invalidations(conn);
	if (request_has_waited_longer(conn))
		push_requests(conn);
	push_offers(conn);
	push_refusals(conn);
	push_requests(conn);
	push_writes(conn);
	push_noop(conn);
	o2ib_sq_post(conn);
}

static bool peer_is_waiting(struct o2ib_conn *conn)
{
	return conn->nr_ops[O2IB_STEP_OFFER] || conn->nr_ops[O2IB_STEP_WRITE] ||
	       conn->nr_ops[O2IB_STEP_INVALIDATE] ||
	       !list_empty(&conn->rq.refusals) ||
	       o2ib_credits_overdue(&conn->credits);
}

/*
 * While the device is busy, new messages wait for its next completion, and then
 * share a send. A lone message never waits, and nor do answers and credits.
 * Nothing waits for a worker that is in an upcall, since that may block.
 */
void o2ib_push_or_gather(struct o2ib_conn *conn)
{
	if (!o2ib_conn_is_up(conn) || !o2ib_conn_has(conn, O2IB_EXT_PACK) ||
	    kfifo_len(&conn->sq.signals) < BUSY_SIGNALS || conn->upcaller ||
	    peer_is_waiting(conn)) {
		o2ib_push(conn);
		return;
	}
	conn->gathering = conn->nr_ops[O2IB_STEP_CREDIT];
	o2ib_sq_post(conn);
}

bool o2ib_is_direct_get(const struct o2ib_message *message)
{
	const struct o2ib_hdr *hdr = &message->hdr;

	return le32_to_cpu(hdr->type) == O2IB_HDR_GET && message->full_reply &&
	       le32_to_cpu(hdr->get.sink_length) > O2IB_MAX_IMMEDIATE &&
	       le32_to_cpu(hdr->get.sink_length) <= O2IB_MTU &&
	       le64_to_cpu(hdr->dst_nid) == message->peer;
}
EXPORT_SYMBOL_GPL(o2ib_is_direct_get);

int o2ib_send(struct o2ib_ni *ni, const struct o2ib_message *message)
{
	const struct o2ib_hdr *hdr = &message->hdr;
	bool direct = o2ib_is_direct_get(message);
	u32 length = le32_to_cpu(direct ? hdr->get.sink_length :
					  hdr->payload_length);
	struct o2ib_op *op;

	if (!o2ib_hdr_valid(hdr) || o2ib_nid_net(message->peer) != ni->net)
		return -EINVAL;
	if (length && (iov_iter_count(&message->data) < length ||
		       !o2ib_iter_valid(&message->data)))
		return -EINVAL;

	op = o2ib_op_create(ni, message->peer, message->token);
	if (IS_ERR(op))
		return PTR_ERR(op);

	/* A short PUT becomes O2IB_OP_SEND once its connection is known. */
	op->kind = direct ? O2IB_OP_GET_SINK : O2IB_OP_PUT_SOURCE;
	op->reply_token = message->reply_token;
	op->hdr = *hdr;
	op->data = o2ib_iter_slice(&message->data, direct ? READ : WRITE, 0,
				   length);
	op->length = length;
	op->unsent = true;
	o2ib_peer_submit(op);
	return 0;
}
EXPORT_SYMBOL_GPL(o2ib_send);
