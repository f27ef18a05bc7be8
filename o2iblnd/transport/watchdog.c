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
	urgent = o2ib_conn_expire(conn);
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
