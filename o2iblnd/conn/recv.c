// SPDX-License-Identifier: GPL-2.0
/* What each arriving message means, and the answers that the owner gives to them. */
#include "iter.h"
#include "proto/handshake.h"
#include "conn/internal.h"
#include "conn/trace.h"

/* Answers mostly come in order, and credits keep the list short. */
static struct o2ib_attempt *find_awaiting(struct o2ib_conn *conn, u64 cookie,
					  enum o2ib_kind kind)
{
	struct o2ib_attempt *attempt;

	list_for_each_entry(attempt, &conn->queues[O2IB_STEP_ANSWER], entry)
		if (attempt->cookie == cookie && attempt->kind == kind)
			return attempt;
	return NULL;
}

/* Copies the descriptor, so that its receive buffer can go back at once. */
static enum o2ib_reason start_writer(struct o2ib_attempt *attempt,
				     const struct o2ib_desc *desc)
{
	struct o2ib_writer *writer = &attempt->writer;
	u32 i;

	writer->frags = desc->nr_frags == 1 ? &writer->only_frag :
			o2ib_alloc(desc->nr_frags * sizeof(*writer->frags));
	if (!writer->frags)
		return O2IB_NO_MEMORY;

	for (i = 0; i < desc->nr_frags; i++)
		writer->frags[i] = o2ib_desc_frag(desc, i);
	writer->frag = writer->frags;
	writer->rkey = desc->rkey;
	writer->left = attempt->length;
	return O2IB_OK;
}

/*
 * Into memory of our own kernel, whose length was checked. On a hardened kernel
 * copy_to_iter() would check it again, under a lock shared by all of vmalloc.
 */
static void copy_payload(struct o2ib_attempt *attempt, const struct o2ib_msg *msg)
{
	if (attempt->length)
		WARN_ON_ONCE(_copy_to_iter(msg->payload, attempt->length, &attempt->data) != attempt->length);
}

static enum o2ib_reason handle_put_ack(struct o2ib_conn *conn,
				       const struct o2ib_msg *msg)
{
	struct o2ib_attempt *attempt = find_awaiting(conn, msg->cookie, O2IB_KIND_PUT_SOURCE);

	if (!attempt)
		return O2IB_BAD_COOKIE;
	if (msg->desc.length > attempt->length)
		return O2IB_BAD_DESCRIPTOR;

	attempt->length = msg->desc.length;
	attempt->peer_cookie = msg->sink_cookie;
	if (!attempt->abandoned && start_writer(attempt, &msg->desc))
		o2ib_attempt_settle(attempt, O2IB_NO_MEMORY);
	o2ib_conn_move(conn, attempt, O2IB_STEP_WRITE);
	return O2IB_OK;
}

static void peer_failed(struct o2ib_conn *conn, struct o2ib_attempt *attempt,
			enum o2ib_reason reason)
{
	o2ib_log_attempt(conn, attempt, o2ib_step_names[attempt->step], reason);
	o2ib_attempt_settle(attempt, reason);
}

static enum o2ib_reason reason_for_failure(const struct o2ib_attempt *attempt, s32 status)
{
	if (status == O2IB_STATUS_DROPPED && attempt->progress.continued)
		return O2IB_DISCONNECTED;
	return status == O2IB_STATUS_TOO_LARGE && attempt->kind == O2IB_KIND_PUT_SOURCE ?
	       O2IB_PEER_CANNOT_MAP : O2IB_PEER_FAILED;
}

static enum o2ib_reason handle_put_nak(struct o2ib_conn *conn,
				       const struct o2ib_msg *msg)
{
	struct o2ib_attempt *attempt = find_awaiting(conn, msg->cookie, O2IB_KIND_PUT_SOURCE);

	if (!attempt)
		return O2IB_BAD_COOKIE;
	if (msg->status < 0)
		peer_failed(conn, attempt, reason_for_failure(attempt, msg->status));
	attempt->length = 0;
	o2ib_conn_end(conn, attempt, O2IB_OK);
	return O2IB_OK;
}

static struct o2ib_attempt *find_sink(struct o2ib_conn *conn,
				      const struct o2ib_msg *done)
{
	return find_awaiting(conn, done->cookie, done->type == O2IB_PUT_DONE ?
			     O2IB_KIND_PUT_SINK : O2IB_KIND_GET_SINK);
}

/* The outcome is known, but the pages stay ours until their key is dead. */
static enum o2ib_reason handle_done(struct o2ib_conn *conn,
				    const struct o2ib_msg *msg)
{
	struct o2ib_attempt *attempt = find_sink(conn, msg);
	bool get = msg->type != O2IB_PUT_DONE;

	if (!attempt || (msg->payload && !attempt->short_get))
		return O2IB_BAD_COOKIE;
	if (msg->status > (s32)attempt->length ||
	    (msg->status > 0 && attempt->short_get && !msg->payload))
		return O2IB_BAD_STATUS;

	if (get && msg->status == O2IB_STATUS_NO_MATCH) {
		o2ib_attempt_settle(attempt, O2IB_NO_MATCH);
	} else if (msg->status < 0 || (!get && msg->status != attempt->length)) {
		peer_failed(conn, attempt, reason_for_failure(attempt, msg->status));
	} else {
		attempt->length = msg->status;
		if (attempt->short_get && !attempt->abandoned)
			copy_payload(attempt, msg);
		o2ib_attempt_settle(attempt, O2IB_OK);
		o2ib_count(conn, O2IB_STAT_BYTES_RECEIVED, attempt->length);
	}
	if (attempt->exposed)
		o2ib_conn_move(conn, attempt, O2IB_STEP_INVALIDATE);
	else
		o2ib_conn_end(conn, attempt, O2IB_OK);
	return O2IB_OK;
}

/* The peer chose the key that died. It must be that of the sink which @msg ends. */
static enum o2ib_reason handle_invalidation(struct o2ib_conn *conn,
					    const struct o2ib_msg *msg, u32 rkey)
{
	struct o2ib_attempt *attempt = NULL;

	if (o2ib_conn_has(conn, O2IB_EXT_INVALIDATE) &&
	    (msg->type == O2IB_PUT_DONE || msg->type == O2IB_GET_DONE))
		attempt = find_sink(conn, msg);
	if (!attempt || !o2ib_mr_has_key(attempt, rkey))
		return O2IB_BAD_INVALIDATION;

	/* It counts only if it cannot have come ahead of the registration. */
	if (o2ib_sq_completed(&conn->sq, attempt->sq_end))
		attempt->exposed = false;
	return O2IB_OK;
}

static enum o2ib_reason handle_request(struct o2ib_conn *conn,
				       struct o2ib_receive_buffer *buffer,
				       const struct o2ib_msg *msg)
{
	struct o2ib_delivery *delivery = o2ib_rq_hold(conn, buffer, msg);

	if (!delivery)
		return O2IB_BAD_COUNT;
	if (o2ib_conn_replays(conn) &&
	    (msg->type == O2IB_WITHDRAW || msg->cookie & O2IB_COOKIE_AGAIN)) {
		list_add_tail(&delivery->entry, &conn->replay.continuations);
		conn->owner->heard(conn);
	} else {
		list_add_tail(&delivery->entry, &conn->rq.arrivals);
		conn->rq.nr_arrivals++;
	}
	return O2IB_OK;
}

static enum o2ib_reason dispatch(struct o2ib_conn *conn,
				 struct o2ib_receive_buffer *buffer,
				 const struct o2ib_msg *msg)
{
	enum o2ib_reason reason = O2IB_OK;

	switch (msg->type) {
	case O2IB_IMMEDIATE:
	case O2IB_PUT_REQ:
	case O2IB_GET_REQ:
	case O2IB_GET_SHORT:
	case O2IB_WITHDRAW:
		return handle_request(conn, buffer, msg);
	case O2IB_HELLO ... O2IB_BYE:
		return o2ib_handle_session_message(conn, msg);
	case O2IB_PUT_ACK:
		reason = handle_put_ack(conn, msg);
		break;
	case O2IB_PUT_NAK:
		reason = handle_put_nak(conn, msg);
		break;
	case O2IB_PUT_DONE:
	case O2IB_GET_DONE:
	case O2IB_GET_DATA:
		reason = handle_done(conn, msg);
		break;
	}
	if (!reason)
		o2ib_credits_repost(&conn->credits, msg->type, false);
	return reason;
}

/* With replay, a position and a count travel in the place of the stamps. */
static enum o2ib_reason check_envelope(struct o2ib_conn *conn, const struct o2ib_msg *msg)
{
	struct o2ib_end self = { conn->self.nid, o2ib_carried_count(msg) };
	struct o2ib_end remote = { conn->remote.nid, o2ib_carried_position(msg) };

	if (!o2ib_conn_replays(conn))
		return o2ib_judge_message(msg, &conn->self, &conn->remote);
	return o2ib_judge_message(msg, &self, &remote) ?: o2ib_replay_receive(conn, msg);
}

static enum o2ib_reason take_message(struct o2ib_conn *conn,
				     struct o2ib_pack *pack, struct o2ib_msg *msg)
{
	enum o2ib_reason reason = o2ib_unpack(pack, msg);

	o2ib_count(conn, O2IB_STAT_WIRE_RECEIVED, 1);
	trace_o2ib_wire_receive(conn, msg);
	if (msg->credits)
		conn->last_credited = jiffies;
	return reason ?: check_envelope(conn, msg) ?:
	       o2ib_credits_receive(&conn->credits, msg->type, msg->credits);
}

void o2ib_handle_send(struct o2ib_conn *conn, struct o2ib_receive_buffer *buffer,
		      const struct ib_wc *wc)
{
	bool invalidated = wc->wc_flags & IB_WC_WITH_INVALIDATE;
	struct o2ib_pack pack = {
		.at = buffer->bytes,
		.left = wc->byte_len,
		.extensions = conn->limits.extensions,
	};
	enum o2ib_reason reason;
	struct o2ib_msg msg;

	/* Soft-RoCE can make one up as it retransmits, so it must not end the session. */
	if (!pack.left && o2ib_conn_replays(conn)) {
		o2ib_conn_close_locked(conn, O2IB_OUT_OF_SEQUENCE);
		return;
	}
	conn->last_received = jiffies;
	conn->last_heard = ktime_get_seconds();
	do {
		reason = take_message(conn, &pack, &msg);
		if (!reason && invalidated)
			reason = handle_invalidation(conn, &msg,
						     wc->ex.invalidate_rkey);
		invalidated = false;
		if (!reason)
			reason = dispatch(conn, buffer, &msg);
	} while (!reason && pack.left);

	if (reason)
		o2ib_conn_close_locked(conn, reason);
}

/* The oldest, or NULL. */
struct o2ib_delivery *o2ib_conn_take_arrival(struct o2ib_conn *conn)
{
	struct o2ib_delivery *delivery;

	lockdep_assert_held(&conn->lock);
	if (!conn->rq.nr_arrivals)
		return NULL;
	delivery = list_first_entry(&conn->rq.arrivals, struct o2ib_delivery, entry);
	list_del(&delivery->entry);
	conn->rq.nr_arrivals--;
	return delivery;
}

/* Moves no bytes: a request gets @status for an answer. */
void o2ib_conn_decline(struct o2ib_delivery *delivery, s32 status)
{
	struct o2ib_conn *conn = delivery->conn;

	lockdep_assert_held(&conn->lock);
	if (delivery->state != O2IB_DELIVERY_OPEN) {
		o2ib_rq_release(delivery, false);
		return;
	}
	delivery->state = O2IB_DELIVERY_REFUSED;
	delivery->refusal = status;
	if (o2ib_conn_is_up(conn))
		list_add_tail(&delivery->entry, &conn->rq.refusals);
}

/* The buffer outlives the connection, so this works however late it is. */
static void receive_at_once(struct o2ib_delivery *delivery, struct o2ib_attempt *attempt)
{
	struct o2ib_conn *conn = delivery->conn;

	copy_payload(attempt, &delivery->msg);
	o2ib_count(conn, O2IB_STAT_BYTES_RECEIVED, attempt->length);
	o2ib_conn_decline(delivery, 0);

	o2ib_attempt_settle(attempt, O2IB_OK);
	o2ib_conn_add(conn, attempt, O2IB_STEP_ENDED);
}

/* Ends a sink that has not been offered, and tells the peer. */
void o2ib_refuse_put(struct o2ib_conn *conn, struct o2ib_attempt *attempt,
		     enum o2ib_reason reason)
{
	lockdep_assert_held(&conn->lock);
	o2ib_conn_decline(attempt->request, reason == O2IB_REGION_TOO_SMALL ? O2IB_STATUS_TOO_LARGE :
							       O2IB_STATUS_FAILED);
	attempt->request = NULL;
	o2ib_conn_end(conn, attempt, reason);
}

static void start_reply(struct o2ib_delivery *delivery, struct o2ib_attempt *attempt)
{
	struct o2ib_conn *conn = delivery->conn;
	enum o2ib_reason reason = O2IB_OK;

	o2ib_conn_add(conn, attempt, O2IB_STEP_WRITE);
	if (delivery->msg.type == O2IB_GET_REQ)
		reason = start_writer(attempt, &delivery->msg.desc);
	if (!reason) {
		o2ib_rq_release(delivery, false);
		return;
	}
	o2ib_log_attempt(conn, attempt, "mapping", reason);
	o2ib_conn_end(conn, attempt, reason);
	o2ib_conn_decline(delivery, O2IB_STATUS_FAILED);
}

/* The connection has closed. The transfer may go on when the peer repeats its request. */
static void hold_transfer(struct o2ib_delivery *delivery, struct o2ib_attempt *attempt)
{
	struct o2ib_conn *conn = delivery->conn;

	/* The peer has withdrawn its request. */
	if (delivery->state != O2IB_DELIVERY_OPEN)
		o2ib_conn_fail_at_once(conn, attempt, O2IB_DISCONNECTED);
	else if (conn->replay.holding)
		o2ib_conn_hold(conn, attempt);
	else
		o2ib_conn_fail_at_once(conn, attempt, conn->reason);
	delivery->state = O2IB_DELIVERY_OVER;
}

static void start_transfer(struct o2ib_delivery *delivery, struct o2ib_attempt *attempt)
{
	struct o2ib_conn *conn = delivery->conn;

	attempt->peer_cookie = delivery->msg.cookie;
	if (o2ib_conn_replays(conn))
		attempt->hdr = *delivery->msg.hdr;
	if (!o2ib_conn_is_up(conn)) {
		hold_transfer(delivery, attempt);
	} else if (attempt->kind == O2IB_KIND_PUT_SINK) {
		attempt->request = delivery;
		o2ib_conn_add(conn, attempt, O2IB_STEP_OFFER);
	} else {
		start_reply(delivery, attempt);
	}
}

static void describe_transfer(struct o2ib_attempt *attempt, const struct o2ib_msg *msg,
			      const struct iov_iter *data)
{
	bool source = o2ib_is_get_request(msg->type);
	u32 offered = le32_to_cpu(source ? msg->hdr->get.sink_length :
					   msg->hdr->payload_length);

	attempt->length = min_t(size_t, offered, iov_iter_count(data));
	attempt->data = o2ib_iter_slice(data, source ? WRITE : READ, 0, attempt->length);
	attempt->short_get = msg->type == O2IB_GET_SHORT;
	if (source)
		attempt->kind = O2IB_KIND_GET_SOURCE;
	else if (msg->type == O2IB_PUT_REQ && attempt->length)
		attempt->kind = O2IB_KIND_PUT_SINK;
	else
		attempt->kind = O2IB_KIND_RECEIVE;
}

/* The peer cannot know where our pages are, and has chosen a way that needs the CPU. */
static void refuse_to_copy(struct o2ib_delivery *delivery, struct o2ib_attempt *attempt)
{
	struct o2ib_conn *conn = delivery->conn;

	o2ib_log_attempt(conn, attempt, "mapping", O2IB_CANNOT_COPY);
	o2ib_conn_decline(delivery, O2IB_STATUS_FAILED);
	o2ib_conn_fail_at_once(conn, attempt, O2IB_CANNOT_COPY);
}

/* Takes @data for the transfer that @delivery asks for. The connection may be closing. */
void o2ib_conn_answer(struct o2ib_delivery *delivery, struct o2ib_attempt *attempt,
		      const struct iov_iter *data)
{
	lockdep_assert_held(&delivery->conn->lock);
	describe_transfer(attempt, &delivery->msg, data);
	if (!delivery->buffer)
		o2ib_conn_fail_at_once(delivery->conn, attempt, O2IB_NO_MEMORY);
	else if (attempt->map.mapper && attempt->length &&
		 (attempt->kind == O2IB_KIND_RECEIVE || attempt->short_get))
		refuse_to_copy(delivery, attempt);
	else if (attempt->kind == O2IB_KIND_RECEIVE)
		receive_at_once(delivery, attempt);
	else
		start_transfer(delivery, attempt);
}
