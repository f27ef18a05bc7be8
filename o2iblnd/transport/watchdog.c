// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's one timer. It ends a slow handshake, enforces the deadline of
 * every message, sends keepalives, and frees the spare buffers of an idle
 * connection.
 */
#include "transport/conn.h"

#define IDLE_AFTER	(10 * HZ)
/* How soon an idle connection notices that "keepalive" has changed. */
#define IDLE_INTERVAL	(30 * HZ)

static void check_at(struct o2ib_conn *conn, unsigned long when)
{
	conn->next_check = when;
	mod_delayed_work(o2ib_deadline_wq, &conn->watchdog,
			 max_t(long, when - jiffies, 0));
}

/* The upper layer is using the connection, for something due by @deadline. */
void o2ib_conn_watch(struct o2ib_conn *conn, unsigned long deadline)
{
	unsigned long when = jiffies + o2ib_step_towards(deadline);

	conn->last_used = jiffies;
	if (time_before(when, conn->next_check))
		check_at(conn, when);
}

static enum o2ib_reason why_late(struct o2ib_conn *conn, struct o2ib_op *op)
{
	if (!o2ib_link_is_live(conn->ni))
		return O2IB_LINK_DOWN;
	if (op->step == O2IB_STEP_CREDIT && conn->stalled)
		return O2IB_CREDIT_TIMEOUT;
	if (op->lacks || (op->step <= O2IB_STEP_OFFER && o2ib_shortage(conn, op->step)))
		return op->lacks ?: o2ib_shortage(conn, op->step);
	if (op->step == O2IB_STEP_ANSWER &&
	    o2ib_sq_completed(&conn->sq, op->sq_end))
		return O2IB_ANSWER_TIMEOUT;
	return O2IB_SEND_TIMEOUT;
}

static void abort_op(struct o2ib_conn *conn, struct o2ib_op *op)
{
	o2ib_op_settle(op, why_late(conn, op));
	/* An IMMEDIATE was copied, and a queued request has exposed nothing. */
	if (op->step == O2IB_STEP_CREDIT || op->kind == O2IB_OP_SEND) {
		o2ib_conn_remove_op(conn, op);
		o2ib_op_finish_later(op, op->reason);
	} else if (op->step == O2IB_STEP_OFFER) {
		o2ib_refuse_put(conn, op, op->reason);
	} else {
		o2ib_conn_close_locked(conn, O2IB_ABORTED);
	}
}

static struct o2ib_op *find_token(struct o2ib_conn *conn, void *token)
{
	struct o2ib_op *op;
	int step;

	o2ib_for_each_unfinished(op, step, conn)
		if (op->token == token)
			return op;
	return NULL;
}

/* False if the message is not on this connection. */
bool o2ib_conn_abort(struct o2ib_conn *conn, void *token)
{
	unsigned int scope = o2ib_conn_lock(conn);
	struct o2ib_op *op = find_token(conn, token);

	if (op && o2ib_conn_is_up(conn)) {
		abort_op(conn, op);
		o2ib_conn_progress(conn);
	}
	o2ib_conn_unlock(conn, scope);
	return op;
}

static struct o2ib_op *most_urgent_op(struct o2ib_conn *conn)
{
	struct o2ib_op *urgent = NULL, *op;
	int step;

	o2ib_for_each_unfinished(op, step, conn)
		if (!urgent || time_before(op->deadline, urgent->deadline))
			urgent = op;
	return urgent;
}

/*
 * A message may have spent its time waiting for the connection, or in a long
 * queue. While credits keep coming, or it is we who lack something, that is no
 * reason to fail the others.
 */
static void expire_queued(struct o2ib_conn *conn)
{
	unsigned long patience = o2ib_ni_timeout(conn->ni) * HZ / 2;
	enum o2ib_reason shortage = o2ib_shortage(conn, O2IB_STEP_CREDIT);
	struct o2ib_op *op, *next;

	if (!shortage && time_after(jiffies, conn->last_credited + patience))
		return;
	list_for_each_entry_safe(op, next, &conn->ops[O2IB_STEP_CREDIT], entry) {
		if (time_before(jiffies, op->deadline))
			continue;
		o2ib_op_settle(op, shortage ?: why_late(conn, op));
		o2ib_log_op_failure(op, o2ib_step_names[op->step], op->reason);
		abort_op(conn, op);
	}
	if (shortage)
		o2ib_conn_progress(conn);
}

/*
 * At half time, since the source would close the connection at its own deadline.
 * The PUTs that it has queued behind these have less time left still. So until
 * they stop coming or the shortage ends, they are refused without a wait.
 */
static void expire_offers(struct o2ib_conn *conn)
{
	struct o2ib_op *first = o2ib_first_op(conn, O2IB_STEP_OFFER);

	if (time_after(jiffies, conn->last_used + HZ))
		conn->refusing_offers = false;
	if (!first || !first->lacks ||
	    time_before(jiffies, first->started + (first->deadline - first->started) / 2))
		return;
	conn->refusing_offers = true;
	conn->last_used = jiffies;
	o2ib_conn_progress(conn);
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

static bool is_idle(const struct o2ib_conn *conn)
{
	return o2ib_conn_is_up(conn) && !conn->upcaller &&
	       !conn->nr_ops[O2IB_STEP_UPCALL] && !conn->credits.held &&
	       time_after_eq(jiffies, conn->last_used + IDLE_AFTER);
}

/* Returns how long until the next look. */
static unsigned long check_established(struct o2ib_conn *conn)
{
	long keepalive = (long)o2ib_param(keepalive) * HZ;
	long until_keepalive = conn->last_sent + keepalive - jiffies;
	unsigned long now = jiffies;
	struct o2ib_op *urgent;

	if (keepalive <= 0) {
		until_keepalive = IDLE_INTERVAL;
	} else if (until_keepalive <= 0) {
		conn->keepalive_due = true;
		until_keepalive = keepalive;
	}
	if (acceptor_needs_nudge(conn) || o2ib_credits_stranded(&conn->credits))
		conn->keepalive_due = true;
	conn->short_of_memory = false;
	/* A message must not be judged late because our own worker is slow. */
	o2ib_conn_catch_up(conn);
	expire_queued(conn);
	expire_offers(conn);

	urgent = most_urgent_op(conn);
	if (urgent && time_after_eq(now, urgent->deadline))
		o2ib_conn_close_locked(conn, why_late(conn, urgent));
	if (conn->short_of_memory)
		return O2IB_MEMORY_RETRY;
	if (urgent)
		return o2ib_step_towards(urgent->deadline);
	if (!is_idle(conn))
		return min_t(long, until_keepalive, HZ);

	o2ib_sq_trim(conn);
	return min_t(long, until_keepalive, IDLE_INTERVAL);
}

static unsigned long check_handshake(struct o2ib_conn *conn)
{
	if (time_after_eq(jiffies, conn->handshake_deadline))
		o2ib_cm_input(conn, O2IB_ON_DEADLINE, NULL);
	return o2ib_step_towards(conn->handshake_deadline);
}

void o2ib_conn_watchdog(struct work_struct *work)
{
	struct o2ib_conn *conn = container_of(work, struct o2ib_conn,
					      watchdog.work);
	unsigned int scope = o2ib_conn_lock(conn);
	unsigned long delay = o2ib_conn_is_up(conn) ? check_established(conn) :
						      check_handshake(conn);

	if (conn->state != O2IB_CLOSING)
		check_at(conn, jiffies + delay);
	o2ib_conn_unlock(conn, scope);
}
