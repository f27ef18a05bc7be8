// SPDX-License-Identifier: GPL-2.0
/*
 * A lane's worker: it polls, makes a round of upcalls, and posts all that
 * they sent as one chain. An interrupt wakes it, and no other thread is involved.
 *
 * An upcall may block, so a stand-in looks in on any round that lasts. If it finds
 * the same upcall running as last time, the worker is "held up". Until that upcall
 * returns, interrupts wake the stand-in, which does all of the worker's job except
 * delivering. It makes no upcall itself, and runs on a queue that makes none.
 */
#include "session/internal.h"

/* Longer than any upcall that is merely busy. */
#define LOOK_INTERVAL	DIV_ROUND_UP(HZ, 100)

/* Each of the two work items holds a reference while it is pending or running. */
static void wake_stand_in(struct o2ib_lane *lane, unsigned long delay)
{
	kref_get(&lane->ref);
	if (!queue_delayed_work(o2ib_deadline_wq, &lane->stand_in, delay))
		o2ib_lane_put(lane);
}

/* A timer that is left pending could fire after the module has gone. */
void o2ib_lane_dismiss_stand_in(struct o2ib_lane *lane)
{
	if (cancel_delayed_work(&lane->stand_in))
		o2ib_lane_put(lane);
}

/* The caller has a reference, or runs before the teardown drops its own. */
void o2ib_lane_wake(struct o2ib_conn *conn)
{
	struct o2ib_lane *lane = o2ib_lane_of(conn);

	if (READ_ONCE(lane->held_up))
		wake_stand_in(lane, 0);
	kref_get(&lane->ref);
	if (!queue_work_node(conn->node, o2ib_data_wq, &lane->worker))
		o2ib_lane_put(lane);
}

/* Finishes the messages that have ended without waiting for the worker. */
void o2ib_lane_finish_elsewhere(struct o2ib_lane *lane)
{
	struct o2ib_op *op;

	while ((op = o2ib_lane_take_ended(lane)))
		o2ib_op_finish_later(op, op->attempt.reason);
}

void o2ib_lane_hold_back(struct o2ib_lane *lane, bool held_back)
{
	bool released = lane->held_back && !held_back;

	lockdep_assert_held(&lane->conn.lock);
	lane->held_back = held_back;
	if (released && o2ib_upcalls_due(lane))
		o2ib_lane_wake(&lane->conn);
}

static bool poll_lane(struct o2ib_lane *lane)
{
	bool more = o2ib_conn_poll(&lane->conn);

	/* A delivery that is parked holds a credit, which the watchdog must look after. */
	if (lane->conn.rq.nr_arrivals)
		o2ib_lane_watch(lane, jiffies + HZ);
	if (lane->conn.replay.tally.owes_receipt && time_before(jiffies, lane->conn.replay.receipt_due))
		o2ib_lane_watch(lane, lane->conn.replay.receipt_due);
	return more;
}

static void retry_if_short_of_memory(struct o2ib_lane *lane)
{
	if (lane->conn.short_of_memory)
		o2ib_lane_watch(lane, jiffies + O2IB_MEMORY_RETRY);
}

/* Upcalls are likely to send what can carry the credits, unless they are slow. */
void o2ib_lane_push(struct o2ib_lane *lane)
{
	o2ib_conn_push(&lane->conn, lane->upcaller && !lane->upcall_was_seen);
	retry_if_short_of_memory(lane);
}

/* Acts on what the caller has queued, unless the worker is about to. */
void o2ib_lane_progress(struct o2ib_lane *lane)
{
	struct o2ib_conn *conn = &lane->conn;

	lockdep_assert_held(&conn->lock);
	if (!lane->upcaller) {
		o2ib_conn_push_or_gather(conn);
		retry_if_short_of_memory(lane);
	} else if (lane->upcaller != current || lane->held_up) {
		/* Nothing is gathered for a worker that is in an upcall, as that may block. */
		o2ib_lane_push(lane);
	}

	if (lane->held_up || !o2ib_conn_is_up(conn))
		o2ib_lane_finish_elsewhere(lane);
	else if (conn->queued[O2IB_STEP_ENDED] && !lane->upcaller)
		o2ib_lane_wake(conn);
	if (lane->in_ledger)
		o2ib_peer_kick(lane->peer);
}

/* Polls and posts in the place of a worker that is in an upcall, or slow to start. */
void o2ib_lane_catch_up(struct o2ib_lane *lane)
{
	/* This ends, since nothing is posted meanwhile. */
	while (poll_lane(lane))
		;
	o2ib_lane_push(lane);
	if (lane->held_up) {
		o2ib_lane_finish_elsewhere(lane);
		o2ib_lane_spread(lane);
	}
	/* A round that is under way takes these, or ends by asking for another. */
	if (!lane->upcaller && o2ib_upcalls_due(lane))
		o2ib_lane_wake(&lane->conn);
}

void o2ib_lane_stand_in(struct work_struct *work)
{
	struct o2ib_lane *lane = container_of(work, struct o2ib_lane, stand_in.work);
	unsigned int scope = o2ib_conn_lock(&lane->conn);

	if (lane->upcaller) {
		/* Set before the poll, so that the interrupt which that arms sees it. */
		WRITE_ONCE(lane->held_up, lane->upcall_was_seen);
		lane->upcall_was_seen = true;
		o2ib_lane_catch_up(lane);
		if (!lane->held_up)
			wake_stand_in(lane, LOOK_INTERVAL);
	}
	o2ib_conn_unlock(&lane->conn, scope);
	o2ib_lane_put(lane);
}

/* One at a time, so that the stand-in can take the rest if one blocks. */
static void make_upcalls(struct o2ib_lane *lane, unsigned int *scope)
{
	bool busy = time_before_eq(jiffies, lane->last_round + 1);
	int budget = O2IB_ROUND_UPCALLS;

	if (!o2ib_upcalls_due(lane))
		return;
	while (o2ib_upcalls_due(lane) && budget--) {
		/* It stops looking by itself once it has found the worker held up. */
		if (!delayed_work_pending(&lane->stand_in))
			wake_stand_in(lane, LOOK_INTERVAL);
		o2ib_lane_upcall(lane, scope);
		lane->upcall_was_seen = false;
		WRITE_ONCE(lane->held_up, false);
	}
	/* On a busy lane, one needless look costs less than a timer for every round. */
	lane->last_round = jiffies;
	if (!busy || !o2ib_conn_is_up(&lane->conn))
		o2ib_lane_dismiss_stand_in(lane);
}

/* Bulk data, and what was held back, should not wait for the upcalls. */
static bool has_urgent_posts(struct o2ib_conn *conn)
{
	return conn->gathering || conn->holding_sinks || conn->queued[O2IB_STEP_WRITE] ||
	       conn->queued[O2IB_STEP_INVALIDATE] || conn->queued[O2IB_STEP_OFFER] ||
	       o2ib_shortage(conn, O2IB_STEP_CREDIT);
}

void o2ib_lane_work(struct work_struct *work)
{
	struct o2ib_lane *lane = container_of(work, struct o2ib_lane, worker);
	struct o2ib_conn *conn = &lane->conn;
	unsigned int scope = o2ib_conn_lock(conn);
	bool more = poll_lane(lane);

	lane->upcaller = current;
	if (has_urgent_posts(conn))
		o2ib_lane_push(lane);
	make_upcalls(lane, &scope);
	lane->upcaller = NULL;
	o2ib_lane_progress(lane);

	/* To the back of the queue, so that a busy peer starves no other. */
	if (more || o2ib_upcalls_due(lane))
		o2ib_lane_wake(conn);
	o2ib_conn_unlock(conn, scope);
	o2ib_lane_put(lane);
}
