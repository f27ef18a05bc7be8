/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A connection: one CM id and one queue pair, with a protection domain, a
 * completion queue and memory regions of its own. It shakes hands, keeps the
 * credits, and moves each attempt that it is given through its steps. It has no
 * thread and no timer, makes no upcall, and knows of no other connection.
 *
 * Its owner polls it when woken, pushes it when there is something to post, and
 * takes what has arrived or ended. Once it has closed, the owner calls, in turn and
 * with no lock held: o2ib_conn_shut(), o2ib_conn_free_queues(),
 * o2ib_conn_finish_handshake() if that is still open, o2ib_conn_say_goodbye() and, when
 * every delivery has been answered, o2ib_conn_free_deliveries().
 *
 * conn->lock guards all of it, and every post and poll is made under that lock.
 * Every call is for process context.
 */
#ifndef O2IB_CONN_CONN_H
#define O2IB_CONN_CONN_H

#include <linux/sched/mm.h>

#include "compat.h"
#include "conn/attempt.h"
#include "conn/queues.h"
#include "conn/replay.h"
#include "params.h"
#include "proto/credits.h"
#include "proto/extensions.h"
#include "proto/state.h"
#include "stats.h"

struct o2ib_conn;

/* Each is called under the connection's lock, unless it says otherwise. */
struct o2ib_conn_owner {
	/* It needs polling. In any context, with or without the lock. */
	void (*wake)(struct o2ib_conn *conn);
	void (*established)(struct o2ib_conn *conn);
	void (*unmuted)(struct o2ib_conn *conn);
	/* With replay: the peer's HELLO has come. */
	void (*greeted)(struct o2ib_conn *conn);
	/* Likewise a question, an answer or a continuation. */
	void (*heard)(struct o2ib_conn *conn);
	/* An attempt that lacked a region is worth another push. */
	void (*region_ready)(struct o2ib_conn *conn);
	void (*closed)(struct o2ib_conn *conn);
	/* Could a packet leave now? With or without the lock. */
	bool (*link_is_live)(const struct o2ib_conn *conn);
};

struct o2ib_state_change {
	unsigned long when;
	enum o2ib_state state;
};

struct o2ib_conn {
	/* Set by the owner before o2ib_conn_init(). */
	const struct o2ib_conn_owner *owner;
	struct o2ib_stats __percpu *totals;	/* what it counts goes there too */
	struct net *netns;
	int ifindex;
	int cpu;			/* for its interrupts; -1 for any */
	int node;			/* for its memory, or NUMA_NO_NODE */
	bool iwarp;
	bool hasty;			/* a first connect: see HASTY_RESOLVE_MS */
	const bool *any_order;		/* a small message may pass a request */
	struct o2ib_end self;
	struct o2ib_end remote;
	struct o2ib_limits limits;	/* offered, and then agreed */
	unsigned int hiw;		/* credits returned unasked, of @max_depth */
	unsigned int max_depth;
	int tos;			/* as on the wire; -1 if unknown */

	struct mutex lock;		/* see above */
	u64 number;			/* unique while the module is loaded */
	bool active;			/* we dialled */
	enum o2ib_state state;
	unsigned int path_mtu;
	u16 local_port;
	u16 remote_port;

	/* Why it closed, what it was doing, and since when. */
	enum o2ib_reason reason;
	const char *step;
	unsigned long step_started;
	bool was_established;
	bool was_busy;
	bool was_quiet;			/* so its teardown has nothing to wait for */
	bool retry;			/* dial again, offering @limits */

	struct rdma_cm_id *id;
	struct task_struct *connector;	/* iWARP */
	struct completion cm_caught_up;	/* it has reported the end of the handshake */
	bool device_removed;		/* so the CM will report nothing more */
	struct o2ib_device *device;
	unsigned int vector;
	struct ib_pd *pd;
	struct o2ib_domain *domain;	/* the regions of @pd */
	struct ib_cq *cq;
	struct ib_qp *qp;
	bool drained;
	unsigned long drain_deadline;
	enum o2ib_reason async_error;	/* no lock: set in interrupts */
	struct o2ib_sq sq;
	struct o2ib_rq rq;

	struct o2ib_credits credits;
	struct o2ib_replay replay;	/* the owner sets hello.value */
	struct list_head queues[O2IB_CONN_STEPS];
	unsigned int queued[O2IB_CONN_STEPS];
	u64 last_cookie;
	bool stalled;			/* for want of a credit */
	bool refusing_offers;		/* one has just waited in vain for what it lacked */
	bool short_of_memory;		/* so the owner must push again soon */
	bool keepalive_due;
	bool muted;			/* iWARP: the dialler must speak first */
	bool gathering;			/* sends wait for the next completion */
	bool holding_sinks;		/* their registrations wait for an empty send queue */
	u32 passing_from;		/* sq.next when last no sink was waiting */

	unsigned long created;
	unsigned long last_sent;
	unsigned long last_received;
	unsigned long last_credited;
	time64_t last_heard;

	u64 stats[O2IB_CONN_STATS];
	/* Every state so far: none is entered twice. */
	struct o2ib_state_change history[O2IB_STATES];
	unsigned int nr_history;
};

/*
 * File systems write through us, so nothing under the lock may reclaim into
 * them. Pass what this returns to o2ib_conn_unlock().
 */
static inline unsigned int o2ib_conn_lock(struct o2ib_conn *conn)
{
	mutex_lock(&conn->lock);
	return memalloc_noio_save();
}

static inline void o2ib_conn_unlock(struct o2ib_conn *conn, unsigned int scope)
{
	memalloc_noio_restore(scope);
	mutex_unlock(&conn->lock);
}

static inline bool o2ib_conn_is_up(const struct o2ib_conn *conn)
{
	return READ_ONCE(conn->state) == O2IB_ESTABLISHED;
}

/* Until the connection is established, this says only what we offer. */
static inline bool o2ib_conn_replays(const struct o2ib_conn *conn)
{
	return conn->limits.extensions & O2IB_EXT_REPLAY;
}

static inline struct o2ib_attempt *o2ib_first(struct o2ib_conn *conn,
					      enum o2ib_step step)
{
	return list_first_entry_or_null(&conn->queues[step], struct o2ib_attempt, entry);
}

/* What the first attempt in that queue lacks, if anything. The rest wait with it. */
static inline enum o2ib_reason o2ib_shortage(struct o2ib_conn *conn, enum o2ib_step step)
{
	struct o2ib_attempt *first = o2ib_first(conn, step);

	/* Without a credit it is not tried again, so what it lacked may be there by now. */
	if (!first || (step == O2IB_STEP_CREDIT && conn->stalled))
		return O2IB_OK;
	return first->lacks;
}

/* Every attempt that has not ended, and is not held for replay. "break" does not leave it. */
#define o2ib_for_each_unfinished(attempt, step, conn)			\
	for ((step) = 0; (step) < O2IB_STEP_ENDED; (step)++)		\
		list_for_each_entry(attempt, &(conn)->queues[step], entry)

/* These need no lock. */
void o2ib_conn_init(struct o2ib_conn *conn, struct rdma_cm_id *request);
void o2ib_conn_dial(struct o2ib_conn *conn);
void o2ib_conn_close(struct o2ib_conn *conn, enum o2ib_reason reason);
void o2ib_conn_shut(struct o2ib_conn *conn);
void o2ib_conn_free_queues(struct o2ib_conn *conn);
bool o2ib_conn_handshake_is_open(struct o2ib_conn *conn);
void o2ib_conn_finish_handshake(struct o2ib_conn *conn);
bool o2ib_conn_can_say_goodbye(const struct o2ib_conn *conn);
void o2ib_conn_say_goodbye(struct o2ib_conn *conn);
void o2ib_conn_free_deliveries(struct o2ib_conn *conn);
int o2ib_cm_bind(struct rdma_cm_id *id, u64 nid, int ifindex, u16 port);
void o2ib_log_failure(u64 local_nid, u64 peer_nid, const char *step,
		      unsigned long started, enum o2ib_reason reason);
void o2ib_log_attempt(const struct o2ib_conn *conn, const struct o2ib_attempt *attempt,
		      const char *step, enum o2ib_reason reason);

/* The rest need conn->lock. */
enum o2ib_reason o2ib_conn_create_queues(struct o2ib_conn *conn);
void o2ib_conn_accept(struct o2ib_conn *conn);
void o2ib_cm_input(struct o2ib_conn *conn, enum o2ib_input input,
		   const struct rdma_cm_event *event);
void o2ib_conn_close_locked(struct o2ib_conn *conn, enum o2ib_reason reason);

bool o2ib_conn_poll(struct o2ib_conn *conn);
void o2ib_conn_push(struct o2ib_conn *conn, bool more_to_come);
void o2ib_conn_push_or_gather(struct o2ib_conn *conn);
void o2ib_conn_stop_holding(struct o2ib_conn *conn);
unsigned long o2ib_conn_keep_alive(struct o2ib_conn *conn);
void o2ib_conn_trim(struct o2ib_conn *conn);

void o2ib_conn_add(struct o2ib_conn *conn, struct o2ib_attempt *attempt, enum o2ib_step step);
void o2ib_conn_remove(struct o2ib_conn *conn, struct o2ib_attempt *attempt);
void o2ib_conn_end(struct o2ib_conn *conn, struct o2ib_attempt *attempt, enum o2ib_reason reason);
struct o2ib_delivery *o2ib_conn_take_arrival(struct o2ib_conn *conn);
void o2ib_conn_answer(struct o2ib_delivery *delivery, struct o2ib_attempt *attempt,
		      const struct iov_iter *data);
void o2ib_conn_decline(struct o2ib_delivery *delivery, s32 status);
enum o2ib_reason o2ib_attempt_awaits(struct o2ib_conn *conn, const struct o2ib_attempt *attempt);

enum o2ib_recall {
	O2IB_RECALL_ENDED,
	O2IB_RECALL_ABANDONED,	/* its pages are free, but it ends only later */
	O2IB_RECALL_POSTED,	/* it ends when requests that are posted complete */
	O2IB_RECALL_EXPOSED,	/* the peer may be writing to its pages */
};

enum o2ib_recall o2ib_conn_recall(struct o2ib_conn *conn, struct o2ib_attempt *attempt);

#endif
