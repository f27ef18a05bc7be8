// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's birth and its one road down. Every cause of closing meets in
 * o2ib_conn_close_locked(), where the first wins.
 */
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "conn/internal.h"
#include "conn/trace.h"

static atomic64_t last_conn_number;

static void log_cause(u64 local_nid, u64 peer_nid, const char *step,
		      unsigned long started, const char *cause)
{
	pr_warn_ratelimited("%s to %s: %s failed after %u ms: %s\n",
			    o2ib_nid_name(local_nid).s,
			    o2ib_nid_name(peer_nid).s, step,
			    jiffies_to_msecs(jiffies - started), cause);
}

void o2ib_log_failure(u64 local_nid, u64 peer_nid, const char *step,
		      unsigned long started, enum o2ib_reason reason)
{
	log_cause(local_nid, peer_nid, step, started, o2ib_reasons[reason].text);
}

void o2ib_log_attempt(const struct o2ib_conn *conn, const struct o2ib_attempt *attempt,
		      const char *step, enum o2ib_reason reason)
{
	log_cause(conn->self.nid, conn->remote.nid, step, attempt->started,
		  attempt->cause ?: o2ib_reasons[reason].text);
}

void o2ib_conn_set_state(struct o2ib_conn *conn, enum o2ib_state state)
{
	WRITE_ONCE(conn->state, state);
	conn->history[conn->nr_history++] = (struct o2ib_state_change) {
		jiffies, state
	};
	trace_o2ib_state(conn, o2ib_state_names[state], state);
}

/* For a passive connection, @request is its id, which it owns from here on. */
void o2ib_conn_init(struct o2ib_conn *conn, struct rdma_cm_id *request)
{
	int step;

	mutex_init(&conn->lock);
	conn->number = atomic64_inc_return(&last_conn_number);
	conn->created = jiffies;
	for (step = 0; step < O2IB_CONN_STEPS; step++)
		INIT_LIST_HEAD(&conn->queues[step]);
	INIT_LIST_HEAD(&conn->sq.free_buffers);
	INIT_LIST_HEAD(&conn->sq.busy_buffers);
	INIT_LIST_HEAD(&conn->sq.kept_buffers);
	INIT_LIST_HEAD(&conn->replay.refusals);
	INIT_LIST_HEAD(&conn->replay.continuations);
	INIT_LIST_HEAD(&conn->rq.unused);
	INIT_LIST_HEAD(&conn->rq.arrivals);
	INIT_LIST_HEAD(&conn->rq.refusals);
	o2ib_shared_rq_init(conn);
	init_completion(&conn->cm_caught_up);

	conn->active = !request;
	conn->id = request;
	if (request) {
		request->context = conn;
		request->event_handler = o2ib_cm_handler;
	}
	o2ib_conn_set_state(conn, request ? O2IB_ACCEPTING : O2IB_RESOLVING_ADDR);
}

struct o2ib_attempt *o2ib_oldest_unfinished(struct o2ib_conn *conn)
{
	struct o2ib_attempt *oldest = NULL, *attempt;
	int step;

	o2ib_for_each_unfinished(attempt, step, conn)
		if (!oldest || time_before(attempt->started, oldest->started))
			oldest = attempt;
	return oldest;
}

/*
 * It has no message of either end's, and no send in flight. If it broke, the completion
 * that says why may be yet to come.
 */
static bool is_quiet(struct o2ib_conn *conn)
{
	return conn->was_established && !conn->was_busy && !conn->queued[O2IB_STEP_ENDED] &&
	       !conn->credits.held && o2ib_sq_is_back(&conn->sq) &&
	       list_empty(&conn->sq.kept_buffers) && conn->reason != O2IB_BROKEN;
}

void o2ib_conn_close_locked(struct o2ib_conn *conn, enum o2ib_reason reason)
{
	struct o2ib_attempt *oldest;

	lockdep_assert_held(&conn->lock);
	if (conn->state == O2IB_CLOSING)
		return;

	/* Without a link, silence and a device that cannot send prove nothing. */
	if ((o2ib_reasons[reason].blame == O2IB_BLAME_NETWORK ||
	     reason == O2IB_DEVICE_ERROR) && !conn->owner->link_is_live(conn))
		reason = O2IB_LINK_DOWN;

	oldest = o2ib_oldest_unfinished(conn);
	WRITE_ONCE(conn->reason, reason);
	conn->step = oldest ? o2ib_step_names[oldest->step] :
			      o2ib_state_names[conn->state];
	conn->step_started = oldest ? oldest->started : conn->created;
	conn->was_busy = oldest;
	conn->was_quiet = is_quiet(conn);
	conn->replay.holding = conn->replay.greets && !conn->replay.peer_left &&
			       o2ib_session_outlives(reason);
	trace_o2ib_error(conn, o2ib_reasons[reason].name,
			 o2ib_reasons[reason].error);
	o2ib_conn_set_state(conn, O2IB_CLOSING);

	/* What a peer said in its former life must not be acted on. */
	while (reason == O2IB_PEER_RESTARTED && o2ib_conn_take_arrival(conn))
		;
	conn->owner->closed(conn);
}

void o2ib_conn_close(struct o2ib_conn *conn, enum o2ib_reason reason)
{
	unsigned int scope = o2ib_conn_lock(conn);

	o2ib_conn_close_locked(conn, reason);
	o2ib_conn_unlock(conn, scope);
}

/* On iWARP a disconnect is TCP's, which repeats it. */
bool o2ib_conn_can_say_goodbye(const struct o2ib_conn *conn)
{
	return !conn->was_established || conn->iwarp || conn->owner->link_is_live(conn);
}

static void end_all(struct o2ib_conn *conn)
{
	o2ib_qp_revoke_keys(conn);
	mutex_lock(&conn->lock);
	o2ib_conn_fence(conn);
	mutex_unlock(&conn->lock);
}

/* With no attempt it has exposed no key, so a replay need not wait for the slow half. */
static void fence_if_unused(struct o2ib_conn *conn)
{
	mutex_lock(&conn->lock);
	if (!o2ib_oldest_unfinished(conn))
		o2ib_conn_fence(conn);
	mutex_unlock(&conn->lock);
}

static void disconnect_and_drain(struct o2ib_conn *conn)
{
	if (conn->qp && o2ib_conn_can_say_goodbye(conn))
		rdma_disconnect(conn->id);
	conn->drained = o2ib_qp_drain(conn);
	if (conn->drained)
		end_all(conn);
	else
		fence_if_unused(conn);
}

/* The iWARP CM first waits for the handshake to end. No attempt can be waiting with it. */
static bool disconnect_waits_for_peer(const struct o2ib_conn *conn)
{
	return conn->iwarp && !conn->was_established;
}

/*
 * Stops the queue pair and, if the device gives back every request in time, ends or holds
 * every attempt. The CM handler ignores a closing connection, and everyone else looks at its
 * state under the lock before they touch a verb.
 */
void o2ib_conn_shut(struct o2ib_conn *conn)
{
	o2ib_cm_stop_connecting(conn);
	o2ib_shared_rq_close(conn);
	if (!disconnect_waits_for_peer(conn))
		disconnect_and_drain(conn);
}

/* Ends any attempts that are left. Some drivers flush a queue without a rescuer here. */
void o2ib_conn_free_queues(struct o2ib_conn *conn)
{
	if (disconnect_waits_for_peer(conn))
		disconnect_and_drain(conn);
	o2ib_qp_destroy(conn);
	if (!conn->drained)
		end_all(conn);
	o2ib_qp_free(conn);
}

/* This sends the disconnect request if that is still owed, and lets the device go. */
void o2ib_conn_say_goodbye(struct o2ib_conn *conn)
{
	if (conn->id)
		rdma_destroy_id(conn->id);
}
