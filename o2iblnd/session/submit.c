// SPDX-License-Identifier: GPL-2.0
/*
 * Finds a message its connection. When there is none, the message waits with its
 * peer, and later ones wait behind it so that they keep their order.
 */
#include <linux/module.h>

#include "conn/trace.h"
#include "iter.h"
#include "session/ledger.h"

/* Takes the usable connections in turn, and says how many there are. */
static struct o2ib_lane *pick_lane(struct o2ib_peer *peer, unsigned int *count)
{
	struct o2ib_lane *lane, *chosen = NULL;
	unsigned int turn = READ_ONCE(peer->turn);

	*count = 0;
	rcu_read_lock();
	list_for_each_entry_rcu(lane, &peer->lanes, entry)
		if (o2ib_lane_is_usable(lane) && (*count)++ <= turn)
			chosen = lane;
	if (chosen && !kref_get_unless_zero(&chosen->ref))
		chosen = NULL;
	rcu_read_unlock();

	if (*count > 1 || turn)
		WRITE_ONCE(peer->turn, turn + 1 < *count ? turn + 1 : 0);
	return chosen;
}

static bool queue_is_full(struct o2ib_lane *lane, unsigned int nr_lanes)
{
	return lane->conn.queued[O2IB_STEP_CREDIT] >=
	       DIV_ROUND_UP(o2ib_param(max_queued), nr_lanes);
}

static void queue_or_refuse(struct o2ib_lane *lane, struct o2ib_op *op,
			    unsigned int nr_lanes)
{
	if (op->attempt.progress.continued && !o2ib_conn_replays(&lane->conn)) {
		/* The peer would deliver its header a second time. */
		o2ib_op_finish_later(op, O2IB_DISCONNECTED);
	} else if (queue_is_full(lane, nr_lanes) && !op->replayed) {
		o2ib_log_failure(lane->conn.self.nid, op->peer, "queueing",
				 op->attempt.started, O2IB_QUEUE_FULL);
		o2ib_op_finish_later(op, O2IB_QUEUE_FULL);
	} else {
		o2ib_conn_add(&lane->conn, &op->attempt, O2IB_STEP_CREDIT);
		o2ib_lane_watch(lane, op->deadline);
	}
	o2ib_lane_progress(lane);
}

/* Uses up the reference to @lane. False if it closed before taking @op. */
static bool give_to_lane(struct o2ib_lane *lane, struct o2ib_op *op,
			 unsigned int nr_lanes)
{
	unsigned int scope = o2ib_conn_lock(&lane->conn);
	bool up;

	/* What waits only for the sake of speed must not fill the queue. */
	if (queue_is_full(lane, nr_lanes)) {
		o2ib_conn_stop_holding(&lane->conn);
		o2ib_lane_push(lane);
	}

	/* A failed post closes the connection, so look only now. */
	up = o2ib_conn_is_up(&lane->conn);
	if (up)
		queue_or_refuse(lane, op, nr_lanes);
	o2ib_conn_unlock(&lane->conn, scope);
	o2ib_lane_put(lane);
	return up;
}

void o2ib_peer_stop_waiting(struct o2ib_peer *peer, struct o2ib_op *op,
			    enum o2ib_reason reason)
{
	lockdep_assert_held(&peer->lock);
	list_del(&op->attempt.entry);
	WRITE_ONCE(peer->nr_waiting, peer->nr_waiting - 1);
	o2ib_op_finish_later(op, reason);
}

/* All of them, unless @chosen is given. False if there were none. */
static bool fail_those_waiting(struct o2ib_peer *peer, enum o2ib_reason reason,
			       bool (*chosen)(const struct o2ib_op *op))
{
	unsigned int before = peer->nr_waiting;
	struct o2ib_op *op, *next;

	list_for_each_entry_safe(op, next, &peer->waiting, attempt.entry)
		if (!chosen || chosen(op))
			o2ib_peer_stop_waiting(peer, op, reason);
	return peer->nr_waiting < before;
}

void o2ib_peer_fail_waiting(struct o2ib_peer *peer, enum o2ib_reason reason)
{
	fail_those_waiting(peer, reason, NULL);
}

static bool has_another_way(const struct o2ib_op *op)
{
	return !o2ib_op_waits_for_replay(op);
}

/*
 * There is no connection to be had now, for @reason. The messages that wait fail, except
 * those that will wait for a replay. False if there can be none.
 */
bool o2ib_peer_outwait(struct o2ib_peer *peer, enum o2ib_reason reason)
{
	bool may_resume = o2ib_peer_may_resume(peer);

	fail_those_waiting(peer, reason, may_resume ? has_another_way : NULL);
	return may_resume;
}

static enum o2ib_reason link_refusal(struct o2ib_ni *ni)
{
	enum o2ib_reason refusal;

	spin_lock(&ni->lock);
	refusal = ni->refusal;
	spin_unlock(&ni->lock);
	return refusal;
}

static bool is_repeat(const struct o2ib_op *op)
{
	return op->replayed;
}

/* Fails the repeats that no connection has taken yet. False if there were none. */
bool o2ib_peer_fail_repeats(struct o2ib_peer *peer, enum o2ib_reason reason)
{
	return fail_those_waiting(peer, reason, is_repeat);
}

/* The window has closed. A message that came since the break is like any other now. */
void o2ib_peer_stop_outwaiting(struct o2ib_peer *peer)
{
	enum o2ib_reason refusal = link_refusal(peer->ni);

	if (refusal)
		o2ib_peer_fail_waiting(peer, refusal);
}

/* It was closed over one message, and has no ledger to take all the others. */
static bool returns_its_queue(const struct o2ib_lane *lane)
{
	return READ_ONCE(lane->conn.reason) == O2IB_ABORTED && !lane->disowned && !lane->in_ledger;
}

/* Messages that a closing connection never posted go ahead of those that wait. */
void o2ib_peer_take_back(struct o2ib_peer *peer, struct o2ib_lane *lane)
{
	struct list_head *queue = &lane->conn.queues[O2IB_STEP_CREDIT];
	struct o2ib_op *op, *next;
	unsigned int scope;

	lockdep_assert_held(&peer->lock);
	if (!returns_its_queue(lane))
		return;
	scope = o2ib_conn_lock(&lane->conn);
	list_for_each_entry_safe_reverse(op, next, queue, attempt.entry) {
		if (op->attempt.settled)
			continue;
		o2ib_conn_remove(&lane->conn, &op->attempt);
		op->attempt.step = O2IB_STEP_CONNECT;
		op->attempt.lacks = O2IB_OK;
		list_add(&op->attempt.entry, &peer->waiting);
		WRITE_ONCE(peer->nr_waiting, peer->nr_waiting + 1);
	}
	o2ib_conn_unlock(&lane->conn, scope);
}

void o2ib_peer_hand_over(struct o2ib_peer *peer)
{
	struct o2ib_op *op, *next;
	struct o2ib_lane *lane;
	unsigned int nr_lanes;

	lockdep_assert_held(&peer->lock);
	/* Older messages are on their way back, and its detaching kicks the peer. */
	list_for_each_entry(lane, &peer->lanes, entry)
		if (returns_its_queue(lane))
			return;

	list_for_each_entry_safe(op, next, &peer->waiting, attempt.entry) {
		list_del(&op->attempt.entry);
		do {
			lane = pick_lane(peer, &nr_lanes);
			if (!lane) {
				list_add(&op->attempt.entry, &peer->waiting);
				return;
			}
		} while (!give_to_lane(lane, op, nr_lanes));
		/*
		 * A sender that reads 0 takes no peer's lock, and goes straight to
		 * a connection. Lowered any sooner, it could overtake this message.
		 */
		WRITE_ONCE(peer->nr_waiting, peer->nr_waiting - 1);
	}
}

static enum o2ib_reason join_queue(struct o2ib_peer *peer, struct o2ib_op *op)
{
	if (peer->nr_waiting >= o2ib_param(max_queued)) {
		o2ib_log_failure(READ_ONCE(op->ni->nid), op->peer, "queueing", op->attempt.started,
				 O2IB_QUEUE_FULL);
		return O2IB_QUEUE_FULL;
	}

	op->attempt.step = O2IB_STEP_CONNECT;
	trace_o2ib_op_step(&op->attempt, 0, o2ib_step_names[op->attempt.step]);
	list_add_tail(&op->attempt.entry, &peer->waiting);
	WRITE_ONCE(peer->nr_waiting, peer->nr_waiting + 1);
	return O2IB_OK;
}

static enum o2ib_reason wait_for_conn(struct o2ib_op *op)
{
	enum o2ib_reason reason = link_refusal(op->ni);
	struct o2ib_peer *peer;

	peer = (reason ? o2ib_peer_find_and_lock : o2ib_peer_lock_or_add)(op->ni, op->peer);
	if (!peer)
		return reason ?: O2IB_NO_MEMORY;

	/* Only this second look counts, for the reason given in session.h. */
	reason = link_refusal(op->ni);
	if (!reason || (o2ib_session_outlives(reason) && o2ib_peer_may_resume(peer) &&
			o2ib_op_waits_for_replay(op)))
		reason = join_queue(peer, op);
	if (peer->nr_waiting <= 1)
		o2ib_peer_kick(peer);
	o2ib_peer_unlock(peer);
	return reason;
}

static void submit(struct o2ib_op *op)
{
	struct o2ib_lane *lane = NULL, *passed_over = NULL;
	struct o2ib_ni *ni = op->ni;
	unsigned int nr_lanes, scope;
	enum o2ib_reason reason;
	struct o2ib_peer *peer;

	/* The message may finish, and drop its hold, while we still run. */
	percpu_ref_get(&ni->active);
	rcu_read_lock();
	peer = o2ib_peer_find(ni, op->peer);
	if (peer && !READ_ONCE(peer->nr_waiting))
		lane = pick_lane(peer, &nr_lanes);
	/* Repeats may have been queued, and their lane admitted, since the first look. */
	if (lane && READ_ONCE(peer->nr_waiting)) {
		passed_over = lane;
		lane = NULL;
	}
	rcu_read_unlock();
	if (passed_over)
		o2ib_lane_put(passed_over);

	if (!lane || !give_to_lane(lane, op, nr_lanes)) {
		scope = memalloc_noio_save();
		reason = wait_for_conn(op);
		memalloc_noio_restore(scope);
		if (reason)
			o2ib_op_finish_later(op, reason);
	}
	percpu_ref_put(&ni->active);
}

bool o2ib_is_direct_get_with(const struct o2ib_message *message,
			     const struct o2ib_mapper *mapper)
{
	const struct o2ib_hdr *hdr = &message->hdr;

	return le32_to_cpu(hdr->type) == O2IB_HDR_GET && message->full_reply &&
	       le32_to_cpu(hdr->get.sink_length) > (mapper ? 0 : O2IB_MAX_IMMEDIATE) &&
	       le32_to_cpu(hdr->get.sink_length) <= O2IB_MTU &&
	       le64_to_cpu(hdr->dst_nid) == message->peer;
}
EXPORT_SYMBOL_GPL(o2ib_is_direct_get_with);

bool o2ib_is_direct_get(const struct o2ib_message *message)
{
	return o2ib_is_direct_get_with(message, NULL);
}
EXPORT_SYMBOL_GPL(o2ib_is_direct_get);

int o2ib_send_with(struct o2ib_ni *ni, const struct o2ib_message *message,
		   const struct o2ib_mapper *mapper)
{
	const struct o2ib_hdr *hdr = &message->hdr;
	bool direct = o2ib_is_direct_get_with(message, mapper);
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

	/* A short PUT becomes O2IB_KIND_SEND once its connection is known. */
	op->attempt.kind = direct ? O2IB_KIND_GET_SINK : O2IB_KIND_PUT_SOURCE;
	op->reply_token = message->reply_token;
	op->attempt.hdr = *hdr;
	op->attempt.data = o2ib_iter_slice(&message->data, direct ? READ : WRITE, 0, length);
	op->attempt.length = length;
	op->attempt.map.mapper = length ? mapper : NULL;
	op->attempt.unsent = true;
	submit(op);
	return 0;
}
EXPORT_SYMBOL_GPL(o2ib_send_with);

int o2ib_send(struct o2ib_ni *ni, const struct o2ib_message *message)
{
	return o2ib_send_with(ni, message, NULL);
}
EXPORT_SYMBOL_GPL(o2ib_send);
