// SPDX-License-Identifier: GPL-2.0
/*
 * A lane's one timer. It ends a slow handshake, enforces the deadline of
 * every message, sends keepalives, and frees the spare buffers of an idle
 * connection.
 */
#include "session/internal.h"

#define IDLE_AFTER	(10 * HZ)
/* How soon an idle connection notices that "keepalive" has changed. */
#define IDLE_INTERVAL	(30 * HZ)

/* Once it is closing, the teardown may already have cancelled the timer. */
static void check_at(struct o2ib_lane *lane, unsigned long when)
{
	lockdep_assert_held(&lane->conn.lock);
	if (lane->conn.state == O2IB_CLOSING)
		return;
	lane->next_check = when;
	mod_delayed_work(o2ib_deadline_wq, &lane->watchdog, max_t(long, when - jiffies, 0));
}

/* The upper layer is using the connection, for something due by @deadline. */
void o2ib_lane_watch(struct o2ib_lane *lane, unsigned long deadline)
{
	unsigned long when = jiffies + o2ib_step_towards(deadline);

	lane->last_used = jiffies;
	if (time_before(when, lane->next_check))
		check_at(lane, when);
}

/* A peer that hangs while its adapter still acknowledges sends neither a HELLO nor a TELL. */
static bool awaits_session_message(const struct o2ib_lane *lane)
{
	return !lane->opened || lane->conn.replay.ask_due || lane->conn.replay.tally.asking;
}

static bool is_idle(const struct o2ib_lane *lane)
{
	const struct o2ib_conn *conn = &lane->conn;

	return o2ib_conn_is_up(conn) && !awaits_session_message(lane) && !lane->upcaller &&
	       !conn->queued[O2IB_STEP_ENDED] && !conn->credits.held &&
	       time_after_eq(jiffies, lane->last_used + IDLE_AFTER);
}

/* Returns how long until the next look. */
static unsigned long check_established(struct o2ib_lane *lane)
{
	struct o2ib_conn *conn = &lane->conn;
	unsigned long until_keepalive = o2ib_conn_keep_alive(conn);
	struct o2ib_op *urgent;

	conn->short_of_memory = false;
	/* A message must not be judged late because our own worker is slow. */
	o2ib_lane_catch_up(lane);
	/* That may have taken in something to acknowledge. */
	until_keepalive = min(until_keepalive, o2ib_conn_keep_alive(conn));
	if (awaits_session_message(lane) && time_after_eq(jiffies, lane->handshake_deadline))
		o2ib_conn_close_locked(conn, O2IB_CONNECT_TIMEOUT);
	urgent = o2ib_lane_expire(lane);
	if (conn->short_of_memory)
		return O2IB_MEMORY_RETRY;
	if (urgent)
		return min(until_keepalive, o2ib_step_towards(urgent->deadline));
	if (!is_idle(lane))
		return min_t(long, until_keepalive, HZ);

	o2ib_conn_trim(conn);
	return min_t(long, until_keepalive, IDLE_INTERVAL);
}

static unsigned long check_handshake(struct o2ib_lane *lane)
{
	if (time_after_eq(jiffies, lane->handshake_deadline))
		o2ib_cm_input(&lane->conn, O2IB_ON_DEADLINE, NULL);
	return o2ib_step_towards(lane->handshake_deadline);
}

void o2ib_lane_watchdog(struct work_struct *work)
{
	struct o2ib_lane *lane = container_of(work, struct o2ib_lane, watchdog.work);
	unsigned int scope = o2ib_conn_lock(&lane->conn);
	unsigned long delay = o2ib_conn_is_up(&lane->conn) ? check_established(lane) :
							     check_handshake(lane);

	check_at(lane, jiffies + delay);
	o2ib_conn_unlock(&lane->conn, scope);
}
