// SPDX-License-Identifier: GPL-2.0
/* Everything that we put on the wire, and the order that it goes in. */
#include "conn/internal.h"
#include "conn/trace.h"

/* The peer keeps this many buffers for NOOPs. */
#define MAX_NOOPS	2
/* With this many signals to come, the device has work beyond the next. */
#define BUSY_SIGNALS	2
/* A registration is held back no further once this many requests have passed it. */
#define MAX_PASSING	24

static void await(struct o2ib_conn *conn, struct o2ib_attempt *attempt,
		  enum o2ib_step step)
{
	attempt->sq_end = conn->sq.next;
	attempt->unsent = false;
	o2ib_conn_move(conn, attempt, step);
}

static void push_invalidations(struct o2ib_conn *conn)
{
	struct o2ib_attempt *attempt;
	bool any = false;

	while ((attempt = o2ib_first(conn, O2IB_STEP_INVALIDATE)) &&
	       o2ib_sq_room(&conn->sq)) {
		o2ib_mr_invalidate(conn, attempt);
		await(conn, attempt, O2IB_STEP_COMPLETION);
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
		if (o2ib_conn_replays(conn))
			o2ib_replay_keep_refusal(request);
	}
}

/* A sink is mapped only now, so it holds a region no longer than it must. */
static void push_offers(struct o2ib_conn *conn)
{
	struct o2ib_msg msg;
	struct o2ib_attempt *attempt;

	while (!conn->holding_sinks && (attempt = o2ib_first(conn, O2IB_STEP_OFFER)) &&
	       o2ib_sq_ready(conn, o2ib_mr_requests(conn) + 1)) {
		enum o2ib_reason reason = o2ib_map(conn, attempt);

		if (!attempt->lacks)
			conn->refusing_offers = false;
		else if (!conn->refusing_offers)
			return;
		if (reason) {
			o2ib_log_attempt(conn, attempt, "mapping", reason);
			o2ib_refuse_put(conn, attempt, reason);
			continue;
		}
		o2ib_rq_release(attempt->request, true);
		attempt->request = NULL;
		msg = (struct o2ib_msg) {
			.type = O2IB_PUT_ACK,
			.cookie = attempt->peer_cookie,
			.sink_cookie = attempt->cookie,
			.desc = o2ib_mr_register(conn, attempt),
		};
		o2ib_sq_add_message(conn, &msg, NULL);
		await(conn, attempt, O2IB_STEP_ANSWER);
	}
}

/* How much is copied depends on what this connection has agreed. */
static u8 request_type(const struct o2ib_conn *conn, const struct o2ib_attempt *attempt)
{
	bool copied = attempt->length <= o2ib_max_copied(conn->limits.extensions) &&
		      !attempt->map.mapper;

	if (attempt->kind == O2IB_KIND_WITHDRAW)
		return O2IB_WITHDRAW;
	if (attempt->kind == O2IB_KIND_GET_SINK)
		return copied ? O2IB_GET_SHORT : O2IB_GET_REQ;
	return copied && !attempt->progress.continued ? O2IB_IMMEDIATE : O2IB_PUT_REQ;
}

static bool has_room_for(struct o2ib_conn *conn, const struct o2ib_attempt *attempt)
{
	bool sink = attempt->kind == O2IB_KIND_GET_SINK;

	return o2ib_sq_ready(conn, sink ? o2ib_mr_requests(conn) + 1 : 1) &&
	       (request_type(conn, attempt) != O2IB_IMMEDIATE || o2ib_copies_have_room(conn));
}

/*
 * A sink is mapped only now, so the credits bound how many are mapped. False if
 * it must wait for a region, or for memory.
 */
static bool push_request(struct o2ib_conn *conn, struct o2ib_attempt *attempt)
{
	struct o2ib_msg msg = {
		.type = request_type(conn, attempt),
		.hdr = &attempt->hdr,
		.cookie = attempt->cookie,
	};
	enum o2ib_reason reason = msg.type == O2IB_GET_REQ ? o2ib_map(conn, attempt) : O2IB_OK;

	if (attempt->lacks)
		return false;
	if (reason) {
		o2ib_log_attempt(conn, attempt, "mapping", reason);
		o2ib_conn_end(conn, attempt, reason);
		return true;
	}

	attempt->posted = jiffies;
	if (msg.type == O2IB_IMMEDIATE) {
		attempt->kind = O2IB_KIND_SEND;
		o2ib_sq_add_message(conn, &msg, &attempt->data);
		attempt->progress.last = conn->replay.tally.sent;
	} else {
		attempt->short_get = msg.type == O2IB_GET_SHORT;
		if (msg.type == O2IB_GET_REQ)
			msg.desc = o2ib_mr_register(conn, attempt);
		o2ib_sq_add_message(conn, &msg, NULL);
	}
	attempt->progress.request = conn->replay.tally.sent;
	await(conn, attempt, msg.type == O2IB_IMMEDIATE || msg.type == O2IB_WITHDRAW ?
			     O2IB_STEP_COMPLETION : O2IB_STEP_ANSWER);
	return true;
}

/*
 * An IMMEDIATE needs nothing that a request waits for, and only a GET_REQ needs a region.
 * The last credits are left for that GET, or it could lose its region waiting for them.
 */
static bool may_pass(struct o2ib_conn *conn, u8 type)
{
	return type == O2IB_IMMEDIATE ||
	       (type != O2IB_GET_REQ && o2ib_shortage(conn, O2IB_STEP_CREDIT) &&
		conn->credits.reserved > 1 && conn->credits.send > 1);
}

/*
 * The first in the queue waits for a reserved credit, a region or its registration.
 * The search is bounded, since every push repeats it.
 */
static void push_past_requests(struct o2ib_conn *conn)
{
	unsigned int looks = 2 * conn->limits.depth;
	struct o2ib_attempt *attempt, *next;

	list_for_each_entry_safe(attempt, next, &conn->queues[O2IB_STEP_CREDIT], entry) {
		if (!looks-- || !o2ib_credits_allow(&conn->credits, O2IB_IMMEDIATE))
			return;
		if (!may_pass(conn, request_type(conn, attempt)))
			continue;
		if (!has_room_for(conn, attempt))
			return;
		push_request(conn, attempt);
	}
}

static void push_requests(struct o2ib_conn *conn)
{
	struct o2ib_attempt *attempt;

	while ((attempt = o2ib_first(conn, O2IB_STEP_CREDIT)) &&
	       o2ib_credits_allow(&conn->credits, request_type(conn, attempt))) {
		conn->stalled = false;
		if (conn->holding_sinks && request_type(conn, attempt) == O2IB_GET_REQ)
			return;
		if (!has_room_for(conn, attempt) || !push_request(conn, attempt))
			return;
	}

	if (attempt && !conn->stalled) {
		o2ib_count(conn, O2IB_STAT_CREDIT_STALLS, 1);
		trace_o2ib_credit_stall(conn,
					conn->credits.send ? "reserved" : "send",
					conn->queued[O2IB_STEP_CREDIT]);
	}
	conn->stalled = attempt;
}

/* One write: as much of the sink's current fragment as the gather list takes. */
static void add_write(struct o2ib_conn *conn, struct o2ib_attempt *attempt)
{
	u32 lkey = attempt->region ? attempt->region->mr->lkey : conn->pd->local_dma_lkey;
	struct ib_rdma_wr *wr = &o2ib_sq_add(conn, IB_WR_RDMA_WRITE)->rdma;
	const struct o2ib_device_limits *limits = &conn->device->limits;
	struct o2ib_writer *writer = &attempt->writer;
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

static void add_done(struct o2ib_conn *conn, struct o2ib_attempt *attempt)
{
	struct o2ib_msg msg = {
		.type = attempt->kind == O2IB_KIND_PUT_SOURCE ? O2IB_PUT_DONE :
							 O2IB_GET_DONE,
		.cookie = attempt->peer_cookie,
		.status = attempt->reason ? O2IB_STATUS_FAILED : attempt->length,
	};

	if (msg.status >= 0 && attempt->short_get) {
		msg.type = O2IB_GET_DATA;
		o2ib_sq_add_message(conn, &msg, &attempt->data);
	} else if (msg.status > 0 && o2ib_conn_has(conn, O2IB_EXT_INVALIDATE)) {
		o2ib_sq_add_invalidating(conn, &msg, attempt->writer.rkey);
	} else {
		o2ib_sq_add_message(conn, &msg, NULL);
	}
	attempt->progress.last = conn->replay.tally.sent;
}

/*
 * A source is mapped only when it can be written, so it holds nothing while it waits
 * for the peer. False if it must wait for memory.
 */
static bool map_source(struct o2ib_conn *conn, struct o2ib_attempt *attempt)
{
	enum o2ib_reason reason = o2ib_map(conn, attempt);

	if (attempt->lacks)
		return false;
	attempt->writer.sg = attempt->map.table.sgl;
	if (reason) {
		o2ib_log_attempt(conn, attempt, "mapping", reason);
		o2ib_attempt_settle(attempt, reason);
		attempt->writer.left = 0;
	}
	return true;
}

/* False if the queue is full. A source waits neither for a region nor to register. */
static bool start_writing(struct o2ib_conn *conn, struct o2ib_attempt *attempt)
{
	if (!o2ib_sq_room(&conn->sq))
		return false;
	if (o2ib_sq_room(&conn->sq) > o2ib_mr_requests(conn))
		o2ib_mr_register_source(conn, attempt);
	attempt->writer.started = true;
	return true;
}

/*
 * A transfer may be longer than the queue: it goes on as slots come free. One that
 * waits for memory is passed by, since a DONE behind it may free some.
 */
static void push_writes(struct o2ib_conn *conn)
{
	struct o2ib_attempt *attempt, *next;

	list_for_each_entry_safe(attempt, next, &conn->queues[O2IB_STEP_WRITE], entry) {
		if (attempt->writer.left && !attempt->writer.sg && !map_source(conn, attempt))
			continue;
		if (attempt->writer.left && !attempt->writer.started && !start_writing(conn, attempt))
			return;
		while (attempt->writer.left && o2ib_sq_room(&conn->sq))
			add_write(conn, attempt);
		if (attempt->writer.left || !o2ib_sq_ready(conn, 1))
			return;

		add_done(conn, attempt);
		/* Its pages should not wait for the next long transfer. */
		if (attempt->length >= SZ_64K)
			o2ib_sq_signal(conn);
		await(conn, attempt, O2IB_STEP_COMPLETION);
	}
}

static void push_noop(struct o2ib_conn *conn)
{
	struct o2ib_msg msg = { .type = O2IB_NOOP };

	if (!o2ib_credits_overdue(&conn->credits) && !conn->keepalive_due &&
	    !o2ib_tally_overdue(&conn->replay.tally))
		return;
	if (conn->sq.noops >= MAX_NOOPS || !o2ib_tally_allows_bare(&conn->replay.tally) ||
	    !o2ib_sq_ready(conn, 1))
		return;
	o2ib_sq_add_message(conn, &msg, NULL);
	o2ib_count(conn, O2IB_STAT_NOOPS_SENT, 1);
}

/*
 * When regions are short, a peer's PUTs must not keep them all from our GETs. Cookies
 * count up, but a GET that is continued has that of an earlier connection.
 */
static bool request_has_waited_longer(struct o2ib_conn *conn)
{
	struct o2ib_attempt *request = o2ib_first(conn, O2IB_STEP_CREDIT);
	struct o2ib_attempt *offer = o2ib_first(conn, O2IB_STEP_OFFER);

	return request && request->lacks && offer &&
	       (request->progress.continued || request->cookie < offer->cookie);
}

static bool get_is_next(struct o2ib_conn *conn)
{
	struct o2ib_attempt *request = o2ib_first(conn, O2IB_STEP_CREDIT);

	return request && request_type(conn, request) == O2IB_GET_REQ;
}

/*
 * On Soft-RoCE a registration must not start until all before it has completed. If it
 * waits for that in the send queue, so does all behind it. Held here, it can be passed.
 */
static bool should_hold_sinks(struct o2ib_conn *conn)
{
	if (!conn->device->limits.quirks.repeats_registrations ||
	    !o2ib_conn_has(conn, O2IB_EXT_PACK) || o2ib_sq_is_empty(&conn->sq) ||
	    conn->sq.next - conn->passing_from >= MAX_PASSING)
		return false;
	return conn->queued[O2IB_STEP_OFFER] ||
	       (get_is_next(conn) && o2ib_credits_allow(&conn->credits, O2IB_GET_REQ));
}

/* The next push registers sinks even if the send queue is busy. */
void o2ib_conn_stop_holding(struct o2ib_conn *conn)
{
	lockdep_assert_held(&conn->lock);
	conn->passing_from = conn->sq.next - MAX_PASSING;
}

/*
 * Each kind has its own queue, so no answer waits behind a request that lacks a
 * credit. Writes come late, as they can fill the queue.
 */
static void push_attempts(struct o2ib_conn *conn)
{
	push_invalidations(conn);
	conn->holding_sinks = should_hold_sinks(conn);
	if (request_has_waited_longer(conn))
		push_requests(conn);
	push_offers(conn);
	push_refusals(conn);
	push_requests(conn);
	if (READ_ONCE(*conn->any_order) &&
	    (conn->stalled || conn->holding_sinks || o2ib_shortage(conn, O2IB_STEP_CREDIT)))
		push_past_requests(conn);
	push_writes(conn);
	if (!conn->queued[O2IB_STEP_OFFER] && !get_is_next(conn))
		conn->passing_from = conn->sq.next;
}

/* Posts all that can go. With @more_to_come, what a NOOP would say waits for a message. */
void o2ib_conn_push(struct o2ib_conn *conn, bool more_to_come)
{
	lockdep_assert_held(&conn->lock);
	if (!o2ib_conn_is_up(conn) || conn->muted)
		return;

	conn->gathering = false;
	if (!o2ib_conn_replays(conn) || o2ib_replay_push(conn))
		push_attempts(conn);
	if (!more_to_come)
		push_noop(conn);
	o2ib_sq_post(conn);
}

static bool peer_is_waiting(struct o2ib_conn *conn)
{
	return conn->queued[O2IB_STEP_OFFER] || conn->queued[O2IB_STEP_WRITE] ||
	       conn->queued[O2IB_STEP_INVALIDATE] ||
	       !list_empty(&conn->rq.refusals) ||
	       o2ib_credits_overdue(&conn->credits) || o2ib_replay_is_due(&conn->replay);
}

/*
 * While the device is busy, new messages wait for its next completion, and then
 * share a send. A lone message never waits, and nor do answers and credits. Bulk data in
 * either direction delays completions, so beside it the wait costs more than it saves.
 */
void o2ib_conn_push_or_gather(struct o2ib_conn *conn)
{
	if (!o2ib_conn_is_up(conn) || !o2ib_conn_has(conn, O2IB_EXT_PACK) || conn->sq.bulk_trail ||
	    kfifo_len(&conn->sq.signals) < BUSY_SIGNALS || peer_is_waiting(conn)) {
		o2ib_conn_push(conn, false);
		return;
	}
	conn->gathering = conn->queued[O2IB_STEP_CREDIT];
	o2ib_sq_post(conn);
}

/*
 * siw answers a request before it starts to read, and then overlooks what came
 * in between until more arrives. The peer has buffers for two NOOPs.
 */
static bool acceptor_needs_nudge(const struct o2ib_conn *conn)
{
	return conn->iwarp && conn->active &&
	       !conn->stats[O2IB_STAT_WIRE_RECEIVED] &&
	       conn->stats[O2IB_STAT_NOOPS_SENT] < 2 &&
	       time_after(jiffies, conn->last_sent + HZ / 2);
}

/* Only a send finds out that the peer has closed the connection on which we wait for it. */
static bool session_needs_probe(const struct o2ib_conn *conn)
{
	const struct o2ib_tally *tally = &conn->replay.tally;

	return o2ib_conn_replays(conn) && (tally->asking || !tally->hello_received) &&
	       time_after(jiffies, conn->last_sent + HZ / 2);
}

/* Has the next push send a NOOP if @when has come, and then returns @after. */
static unsigned long noop_at(struct o2ib_conn *conn, unsigned long when, unsigned long after)
{
	long left = when - jiffies;

	if (left > 0)
		return left;
	conn->keepalive_due = true;
	return after;
}

/* Has the next push send a NOOP if one is due. Returns how long until the next is. */
unsigned long o2ib_conn_keep_alive(struct o2ib_conn *conn)
{
	long interval = (long)o2ib_param(keepalive) * HZ;
	unsigned long left = MAX_JIFFY_OFFSET;

	lockdep_assert_held(&conn->lock);
	if (acceptor_needs_nudge(conn) || session_needs_probe(conn) ||
	    o2ib_credits_stranded(&conn->credits))
		conn->keepalive_due = true;
	if (interval > 0)
		left = noop_at(conn, conn->last_sent + interval, interval);
	if (conn->replay.tally.owes_receipt)
		left = min(left, noop_at(conn, conn->replay.receipt_due, left));
	return left;
}
