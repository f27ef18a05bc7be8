// SPDX-License-Identifier: GPL-2.0
/*
 * Messages that are late or cancelled. One ends alone if its pages can be had back.
 * If not, the connection is closed to get them, which is nobody's fault but ours.
 * Only a connection that has itself stopped moving is blamed on the peer or the path.
 */
#include "session/ledger.h"

/* How long requests that are already posted may keep a late message's pages. */
#define GRACE	(HZ / 4)

static enum o2ib_reason why_late(struct o2ib_lane *lane, struct o2ib_op *op)
{
	return o2ib_link_is_live(lane->ni) ? o2ib_attempt_awaits(&lane->conn, &op->attempt) :
					     O2IB_LINK_DOWN;
}

static bool recently(const struct o2ib_lane *lane, unsigned long when)
{
	return time_before_eq(jiffies, when + o2ib_ni_timeout(lane->ni) * HZ / 2);
}

/* A message may just have spent its time in a queue, or be parked at the peer. */
static bool has_stopped_moving(struct o2ib_lane *lane, struct o2ib_op *op,
			       enum o2ib_reason reason)
{
	struct o2ib_conn *conn = &lane->conn;

	if (op->attempt.step == O2IB_STEP_CREDIT)
		return !o2ib_shortage(conn, O2IB_STEP_CREDIT) &&
		       !recently(lane, conn->last_credited);

	switch (reason) {
	case O2IB_LINK_DOWN:
		return true;
	case O2IB_ANSWER_TIMEOUT:
		return !recently(lane, conn->last_received);
	case O2IB_SEND_TIMEOUT:
		return !recently(lane, conn->sq.last_done);
	default:
		return false;
	}
}

/* False if only closing the connection can end it. */
static bool end_alone(struct o2ib_lane *lane, struct o2ib_op *op)
{
	switch (o2ib_conn_recall(&lane->conn, &op->attempt)) {
	case O2IB_RECALL_ENDED:
		/* The worker may be in the very upcall that waits for this. */
		o2ib_conn_remove(&lane->conn, &op->attempt);
		o2ib_op_finish_later(op, op->attempt.reason);
		return true;
	case O2IB_RECALL_ABANDONED:
		op->deadline = o2ib_ni_deadline(lane->ni);
		return o2ib_op_finish_early(op);
	case O2IB_RECALL_POSTED:
		if (op->in_grace)
			return false;
		op->in_grace = true;
		op->deadline = jiffies + GRACE;
		o2ib_lane_watch(lane, op->deadline);
		return true;
	default:
		return false;
	}
}

static void give_up(struct o2ib_lane *lane, struct o2ib_op *op, enum o2ib_reason reason)
{
	o2ib_attempt_settle(&op->attempt, reason);
	if (!end_alone(lane, op))
		o2ib_conn_close_locked(&lane->conn, O2IB_ABORTED);
}

/* Replay may save the others, but not this one. An orphan has no owner to fail. */
static void close_for(struct o2ib_lane *lane, struct o2ib_op *op, enum o2ib_reason reason)
{
	o2ib_conn_close_locked(&lane->conn, reason);
	if (lane->conn.replay.holding && !op->orphan)
		o2ib_attempt_settle(&op->attempt, lane->conn.reason);
}

static struct o2ib_op *find_token(struct o2ib_conn *conn, void *token)
{
	struct o2ib_op *op;
	int step;

	for (step = 0; step < O2IB_CONN_STEPS; step++)
		list_for_each_entry(op, &conn->queues[step], attempt.entry)
			if (step != O2IB_STEP_ENDED && op->token == token && !op->orphan)
				return op;
	return NULL;
}

/* An owner's own timer may run just ahead of ours, and must learn as much from it. */
static void cancel(struct o2ib_lane *lane, struct o2ib_op *op)
{
	enum o2ib_reason reason = why_late(lane, op);

	if (!recently(lane, op->attempt.started) && has_stopped_moving(lane, op, reason))
		close_for(lane, op, reason);
	else
		give_up(lane, op, reason);
	o2ib_lane_progress(lane);
}

/* False if the message is not on this lane. */
bool o2ib_lane_abort(struct o2ib_lane *lane, void *token)
{
	unsigned int scope = o2ib_conn_lock(&lane->conn);
	struct o2ib_op *op = find_token(&lane->conn, token);

	if (op && !o2ib_conn_is_up(&lane->conn)) {
		/* Its teardown must fail it, and not keep it for the next connection. */
		o2ib_attempt_settle(&op->attempt, lane->conn.reason);
	} else if (op && !op->in_grace) {
		cancel(lane, op);
	}
	o2ib_conn_unlock(&lane->conn, scope);
	return op;
}

/*
 * Expiring on the wire can close the connection, so a message that has spent its
 * time in the queue still gets a twentieth of the timeout.
 */
static bool is_late(struct o2ib_op *op)
{
	const struct o2ib_attempt *attempt = &op->attempt;
	unsigned long earliest = attempt->posted + (op->deadline - attempt->started) / 20;

	if (attempt->posted && !attempt->settled && time_before(op->deadline, earliest))
		op->deadline = earliest;
	op->attempt.posted = 0;
	return time_after_eq(jiffies, op->deadline);
}

static void expire(struct o2ib_lane *lane, struct o2ib_op *op)
{
	enum o2ib_reason reason = why_late(lane, op);
	struct o2ib_attempt *attempt = &op->attempt;

	if (has_stopped_moving(lane, op, reason)) {
		close_for(lane, op, reason);
	} else if (op->orphan) {
		op->deadline = o2ib_ni_deadline(lane->ni);
	} else {
		if (!attempt->settled)
			o2ib_log_attempt(&lane->conn, attempt, o2ib_step_names[attempt->step],
					 reason);
		give_up(lane, op, reason);
	}
}

/*
 * At half time, since ko2iblnd as the source closes the connection at its deadline.
 * The PUTs that it has queued behind these have less time left still. So until
 * they stop coming or the shortage ends, they are refused without a wait.
 */
static void expire_offers(struct o2ib_lane *lane)
{
	struct o2ib_attempt *first = o2ib_first(&lane->conn, O2IB_STEP_OFFER);

	if (time_after(jiffies, lane->last_used + HZ))
		lane->conn.refusing_offers = false;
	if (!first || !first->lacks ||
	    time_before(jiffies, first->started +
				 (o2ib_op_of(first)->deadline - first->started) / 2))
		return;
	lane->conn.refusing_offers = true;
	lane->last_used = jiffies;
	o2ib_lane_progress(lane);
}

/* Backwards, as the head of a queue knows what those behind it were waiting for. */
static bool expire_all(struct o2ib_lane *lane)
{
	struct o2ib_conn *conn = &lane->conn;
	struct o2ib_op *op, *next;
	bool any = false;
	int step;

	for (step = O2IB_STEP_ENDED - 1; step >= 0; step--) {
		list_for_each_entry_safe_reverse(op, next, &conn->queues[step], attempt.entry) {
			if (!is_late(op))
				continue;
			any = true;
			if (o2ib_conn_is_up(conn))
				expire(lane, op);
			else if (!op->orphan && (conn->reason == O2IB_ABORTED || conn->replay.holding))
				o2ib_attempt_settle(&op->attempt, conn->reason == O2IB_ABORTED ?
						    why_late(lane, op) : conn->reason);
		}
	}
	return any;
}

/* Replay can save the messages of a hung queue pair only if it closes before they are late. */
static void replace_if_hung(struct o2ib_lane *lane)
{
	struct o2ib_conn *conn = &lane->conn;

	if (conn->device->limits.quirks.hangs_silently && o2ib_conn_replays(conn) &&
	    !o2ib_sq_is_empty(&conn->sq) && !recently(lane, conn->sq.last_done))
		o2ib_conn_close_locked(conn, O2IB_SEND_TIMEOUT);
}

/* Ends what is late. Returns the message that is due next, if there is one. */
struct o2ib_op *o2ib_lane_expire(struct o2ib_lane *lane)
{
	struct o2ib_attempt *attempt;
	struct o2ib_op *urgent = NULL;
	unsigned long longest = 0;
	int step;

	lockdep_assert_held(&lane->conn.lock);
	replace_if_hung(lane);
	expire_offers(lane);
	if (expire_all(lane))
		o2ib_lane_progress(lane);

	o2ib_for_each_unfinished(attempt, step, &lane->conn) {
		if (!urgent || time_before(o2ib_op_of(attempt)->deadline, urgent->deadline))
			urgent = o2ib_op_of(attempt);
		if (!o2ib_op_of(attempt)->orphan)
			longest = max(longest, jiffies - attempt->started);
	}
	WRITE_ONCE(lane->longest_wait, longest);
	return urgent;
}

/*
 * Ends what has waited too long for a connection, which is sooner without a link.
 * Returns when to look again.
 */
unsigned long o2ib_peer_expire(struct o2ib_peer *peer, bool linked)
{
	unsigned long link_time = o2ib_ni_connect_time(peer->ni), when = jiffies + HZ;
	bool may_resume = o2ib_peer_may_resume(peer);
	struct o2ib_op *op, *next;
	bool logged = false;

	lockdep_assert_held(&peer->lock);
	list_for_each_entry_safe(op, next, &peer->waiting, attempt.entry) {
		/* It may be a copy of what was reported as sent. */
		if (op->orphan && may_resume)
			continue;
		if (time_before(jiffies, op->deadline) &&
		    (linked || time_before(jiffies, op->attempt.started + link_time) ||
		     (peer->resuming && o2ib_op_waits_for_replay(op)))) {
			if (time_before(op->deadline, when))
				when = op->deadline;
			continue;
		}
		/* A silent connect will log its own end; retries do not. */
		if (linked && peer->last_failure && !logged)
			o2ib_log_failure(READ_ONCE(peer->ni->nid), peer->nid,
					 o2ib_step_names[op->attempt.step], op->attempt.started,
					 peer->last_failure);
		logged = true;
		o2ib_peer_stop_waiting(peer, op, o2ib_peer_why_waiting(peer));
	}
	op = list_first_entry_or_null(&peer->waiting, struct o2ib_op, attempt.entry);
	WRITE_ONCE(peer->longest_wait, op ? jiffies - op->attempt.started : 0);
	return when;
}
