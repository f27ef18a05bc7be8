/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of session/ offer one another. */
#ifndef O2IB_SESSION_INTERNAL_H
#define O2IB_SESSION_INTERNAL_H

#include "session/session.h"

/* Nothing announces that there is memory again. */
#define O2IB_MEMORY_RETRY	DIV_ROUND_UP(HZ, 50)
/* A round of upcalls can be fed as it goes, and must still give other lanes a turn. */
#define O2IB_ROUND_UPCALLS	1024

/*
 * Each kind of work has its own queue, so that a storm of one delays no other.
 * Writeback can depend on each of these, and so each has a rescuer.
 */
extern struct workqueue_struct *o2ib_data_wq;		/* completions and upcalls */
extern struct workqueue_struct *o2ib_deadline_wq;	/* watchdogs and stand-ins */
extern struct workqueue_struct *o2ib_dial_wq;
extern struct workqueue_struct *o2ib_close_wq;
/* It has no rescuer, so its work may call verbs that flush a queue with none. */
extern struct workqueue_struct *o2ib_control_wq;
/* Closed connections wait here for a CM that is behind, out of other teardowns' way. */
extern struct workqueue_struct *o2ib_linger_wq;
/* Not the workers' queue, whose every slot helpers could fill. */
extern struct workqueue_struct *o2ib_helper_wq;
extern const struct o2ib_net_calls *o2ib_net;

/* One message of the upper layer, from its acceptance to its finish upcall. */
struct o2ib_op {
	struct o2ib_attempt attempt;	/* its entry is ours while no lane has it */
	struct o2ib_ni *ni;
	u64 peer;
	void *token;
	void *reply_token;
	unsigned long deadline;
	bool in_grace;		/* given up, but the device still has its pages */
	bool orphan;		/* it has finished, and this record makes no upcall */
	bool replayed;		/* it comes from a connection that closed */
	struct bio_vec *copy;	/* an orphan's own pages; see o2ib_op_from_copy() */
	struct work_struct finish_work;
};

#define o2ib_op_of(its_attempt)	container_of(its_attempt, struct o2ib_op, attempt)
#define o2ib_lane_of(its_conn)	container_of(its_conn, struct o2ib_lane, conn)

static inline unsigned long o2ib_ni_deadline(const struct o2ib_ni *ni)
{
	return jiffies + (unsigned long)o2ib_ni_timeout(ni) * HZ;
}

/*
 * How long a connection may take to open, in jiffies. An owner that can fail
 * over needs time left to do so, but the CM must be able to repeat a request.
 */
static inline unsigned long o2ib_ni_connect_time(const struct o2ib_ni *ni)
{
	unsigned long timeout = (unsigned long)o2ib_ni_timeout(ni) * HZ;

	if (!READ_ONCE(ni->fails_over))
		return timeout;
	return min(timeout, max(timeout / 4, 10UL * HZ));
}

/* Long timers fire up to an eighth late, so approach a deadline in steps. */
static inline unsigned long o2ib_step_towards(unsigned long deadline)
{
	return clamp_t(long, deadline - jiffies, 0, HZ);
}

static inline unsigned long o2ib_earlier(unsigned long one, unsigned long other)
{
	return time_before(one, other) ? one : other;
}

static inline bool o2ib_link_allows_dialling(const struct o2ib_ni *ni)
{
	return READ_ONCE(ni->up) && o2ib_link_is_live(ni);
}

/* It needs no lock, as the extensions are final before was_established is set. */
static inline bool o2ib_lane_replays(const struct o2ib_lane *lane)
{
	/* Pairs with establish(). */
	return smp_load_acquire(&lane->conn.was_established) && o2ib_conn_replays(&lane->conn);
}

/* It leads to the peer as that is now, and not to an earlier incarnation. */
static inline bool o2ib_lane_is_current(const struct o2ib_lane *lane)
{
	return READ_ONCE(lane->conn.remote.stamp) == READ_ONCE(lane->peer->stamp);
}

static inline bool o2ib_lane_is_usable(const struct o2ib_lane *lane)
{
	/* Pairs with admit_lanes(). */
	bool admitted = smp_load_acquire(&lane->admitted);

	return admitted && o2ib_conn_is_up(&lane->conn) && o2ib_lane_is_current(lane) &&
	       !READ_ONCE(lane->conn.muted);
}

static inline bool o2ib_upcalls_due(const struct o2ib_lane *lane)
{
	return lane->conn.queued[O2IB_STEP_ENDED] || (lane->conn.rq.nr_arrivals && !lane->held_back);
}

static inline bool o2ib_lane_is_delivering(const struct o2ib_lane *lane)
{
	return lane->upcaller || lane->conn.rq.nr_arrivals;
}

/* op.c */
int o2ib_ops_init(void);
void o2ib_ops_exit(void);
struct o2ib_op *o2ib_op_create(struct o2ib_ni *ni, u64 peer, void *token);
struct o2ib_op *o2ib_op_from_copy(struct o2ib_ni *ni, u64 peer, const struct o2ib_copy *copy);
bool o2ib_op_waits_for_replay(const struct o2ib_op *op);
void o2ib_op_finish(struct o2ib_op *op);
void o2ib_op_finish_later(struct o2ib_op *op, enum o2ib_reason reason);
bool o2ib_op_finish_early(struct o2ib_op *op);

/* peer.c */
struct o2ib_peer *o2ib_peer_find(struct o2ib_ni *ni, u64 nid);
struct o2ib_peer *o2ib_peer_find_and_lock(struct o2ib_ni *ni, u64 nid);
void o2ib_peer_detach(struct o2ib_lane *lane);

/* submit.c: these need the peer's lock. */
void o2ib_peer_hand_over(struct o2ib_peer *peer);
void o2ib_peer_take_back(struct o2ib_peer *peer, struct o2ib_lane *lane);
void o2ib_peer_stop_waiting(struct o2ib_peer *peer, struct o2ib_op *op,
			    enum o2ib_reason reason);
void o2ib_peer_fail_waiting(struct o2ib_peer *peer, enum o2ib_reason reason);
bool o2ib_peer_outwait(struct o2ib_peer *peer, enum o2ib_reason reason);
bool o2ib_peer_fail_repeats(struct o2ib_peer *peer, enum o2ib_reason reason);
void o2ib_peer_stop_outwaiting(struct o2ib_peer *peer);

/* dial.c: so do these. */
bool o2ib_peer_advance(struct o2ib_peer *peer);
unsigned int o2ib_peer_count_usable(const struct o2ib_peer *peer);
void o2ib_peer_note_closed(struct o2ib_peer *peer, struct o2ib_lane *lane);
enum o2ib_reason o2ib_peer_why_waiting(struct o2ib_peer *peer);
void o2ib_peer_reset_offer(struct o2ib_peer *peer);
void o2ib_peer_forget_failures(struct o2ib_peer *peer);

/* lane.c */
void o2ib_lane_put(struct o2ib_lane *lane);

/* answer.c */
void o2ib_discard_with(struct o2ib_delivery *delivery, s32 status);

/* pacing.c: the first queues the lane's teardown, and the second follows that. */
void o2ib_teardown_await_turn(struct o2ib_lane *lane);
void o2ib_teardown_end_turn(void);
void o2ib_teardown_hurry(struct o2ib_lane *lane);
void o2ib_pacing_exit(void);

/* worker.c: all but the first four need the connection's lock. */
void o2ib_lane_wake(struct o2ib_conn *conn);
void o2ib_lane_work(struct work_struct *work);
void o2ib_lane_stand_in(struct work_struct *work);
void o2ib_lane_dismiss_stand_in(struct o2ib_lane *lane);
void o2ib_lane_push(struct o2ib_lane *lane);
void o2ib_lane_progress(struct o2ib_lane *lane);
void o2ib_lane_catch_up(struct o2ib_lane *lane);
void o2ib_lane_finish_elsewhere(struct o2ib_lane *lane);
void o2ib_lane_hold_back(struct o2ib_lane *lane, bool held_back);

/* upcall.c: these need it too. */
struct o2ib_op *o2ib_lane_take_ended(struct o2ib_lane *lane);
void o2ib_lane_upcall(struct o2ib_lane *lane, unsigned int *scope);
void o2ib_lane_spread(struct o2ib_lane *lane);

/* watchdog.c and deadline.c: the first needs the peer's lock, and the last two conn.lock. */
unsigned long o2ib_peer_expire(struct o2ib_peer *peer, bool linked);
void o2ib_lane_watchdog(struct work_struct *work);
bool o2ib_lane_abort(struct o2ib_lane *lane, void *token);
void o2ib_lane_watch(struct o2ib_lane *lane, unsigned long deadline);
struct o2ib_op *o2ib_lane_expire(struct o2ib_lane *lane);

#endif
