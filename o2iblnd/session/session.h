/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Everything between the owner of an interface and its connections: messages from
 * accepted to finished, their deadlines, dialling, polling and upcalls. It calls no
 * verb, and knows of the link only what net/ writes into struct o2ib_ni.
 *
 * A peer exists while it has a connection or a waiting message, and for a moment
 * after a failed connect, to slow the next one down. With replay it also outlasts
 * its connections: see ledger.h. A lane is one of its connections, with the work
 * items that drive it.
 *
 * Lock order: peer->lock, then a lane's conn.lock or ni->lock. No upcall is made under
 * any of them. A message to a peer that is connected needs only the connection's.
 *
 * An interface that goes down first changes its state, and then locks and closes
 * each peer in turn. Whoever gives a peer a message or a connection does the
 * reverse: it locks the peer, which is then in the table, and only then reads that
 * state. So either it sees the change, or the closing finds what it added.
 *
 * Every call is for process context, and may sleep unless it says otherwise.
 */
#ifndef O2IB_SESSION_SESSION_H
#define O2IB_SESSION_SESSION_H

#include <linux/average.h>
#include <linux/percpu-refcount.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include "conn/conn.h"

/* An interface, as its peers need it. */
struct o2ib_ni {
	u32 net;
	struct net *netns;
	struct o2ib_tunables tunables;
	const struct o2ib_upcalls *upcalls;
	o2ib_peer_lost_fn peer_lost;
	o2ib_replay_filter_fn replay_filter;
	u64 identity;			/* random, and unlike @stamp it never changes */
	bool fails_over;		/* the owner has other ways to its peers */
	bool any_order;			/* see o2ib_ni_allow_any_order() */
	void *context;
	void *observer;
	struct o2ib_stats __percpu *stats;
	struct xarray peers;		/* by address */

	/* Held by every message, upcall, peer and open connection. */
	struct percpu_ref active;
	/* Keeps only the memory, for deliveries that are answered late. */
	struct kref ref;

	u64 nid;			/* changes only while it has no device */
	int ifindex;			/* where the address is, or last was */

	spinlock_t lock;		/* what follows */
	u64 stamp;			/* 0 until it has first been up */
	bool up;			/* if not, dialling waits */
	enum o2ib_reason refusal;	/* if set, messages fail rather than wait */
	struct ib_device *device;	/* where it listens, also through an interruption */
	bool iwarp;
	int numa_node;			/* of @device */
	cpumask_var_t cpus;		/* the owner's choice, or empty */
	unsigned int last_cpu;		/* that a connection was given */
	struct list_head goodbyes;	/* closed lanes that await the link */
};

/* Found under RCU. */
struct o2ib_peer {
	struct mutex lock;		/* all of it, unless noted */
	struct kref ref;		/* keeps only the memory */
	bool removed;			/* from the table */
	bool listed;			/* for operators and the owner */
	u64 nid;
	struct o2ib_ni *ni;
	struct list_head lanes;		/* also readable under RCU */
	void *observer;

	u64 stamp;		/* no lock: set by the latest lane to open */
	u64 identity;		/* likewise; 0 without replay */
	unsigned int turn;	/* no lock: only spreads the load */

	struct list_head waiting;	/* messages that need a connection */
	unsigned int nr_waiting;
	unsigned long longest_wait;	/* among them, at the last look */

	struct o2ib_limits offer;	/* lowered by rejects */
	unsigned int rejects;		/* in a row */
	unsigned int failures;		/* connects given up in a row */
	enum o2ib_reason last_failure;
	unsigned long next_dial;
	bool wants_more_conns;

	struct list_head ledgers;
	unsigned int nr_ledgers;
	bool resuming;			/* messages wait for a new connection, */
	unsigned long resume_by;	/* until then */
	unsigned long longest_hold;	/* like @longest_wait, for those in ledgers */
	unsigned int strikes;		/* see is_poisoned() */
	bool has_lost_a_lane;
	unsigned int most_admitted;	/* lanes at one time */

	bool lost;			/* and the owner is yet to be told */
	time64_t last_heard;		/* on connections that have closed */

	struct delayed_work work;
	struct rcu_head rcu;
};

DECLARE_EWMA(upcall, 1, 8)

/* Under conn.lock, unless noted. */
struct o2ib_lane {
	struct o2ib_conn conn;
	struct kref ref;
	struct o2ib_ni *ni;
	struct o2ib_peer *peer;		/* valid until the state is closing */
	struct list_head entry;		/* peer->lock: in peer->lanes */
	bool disowned;			/* peer->lock: no message waits on it */
	bool lost_link;			/* peer->lock: closed along with its interface */
	bool half_open;
	bool opened;			/* established and, with replay, greeted */
	bool admitted;			/* no lock: it may be given new messages */
	bool in_ledger;			/* so @peer is still valid */
	bool held_back;			/* an earlier lane has deliveries to make */
	void *observer;

	struct work_struct worker;
	struct delayed_work stand_in;
	struct task_struct *upcaller;	/* its sends wait, to go as one post */
	unsigned long last_round;	/* of upcalls, when it ended */
	bool upcall_was_seen;		/* the running one, by the stand-in */
	bool held_up;			/* by that upcall; interrupts read this */

	unsigned int nr_helpers;
	bool helper_is_starting;
	struct ewma_upcall upcall_ns;
	u8 sleepiness;			/* up for an upcall that slept, else down */

	struct delayed_work watchdog;
	unsigned long next_check;
	unsigned long longest_wait;	/* of a message, at the last check */
	unsigned long handshake_deadline;	/* later, for the answer to an ASK */
	unsigned long last_used;	/* by the upper layer */

	struct list_head turn_entry;	/* see pacing.c */
	bool hurried;			/* likewise */
	struct work_struct teardown;
	struct work_struct freeing;
	struct work_struct lingering;
	struct work_struct goodbye;
	struct list_head goodbye_entry;	/* ni->lock */
	struct rcu_head rcu;
};

/* What net/ does for this layer. */
struct o2ib_net_calls {
	/* Has the links looked at again. It does not sleep. */
	void (*recheck)(void);
	/* The last reference to @ni has gone. */
	void (*release)(struct kref *ni_ref);
};

int o2ib_sessions_init(const struct o2ib_net_calls *calls);
void o2ib_sessions_exit(void);

/* These do not sleep. The second needs ni->lock. */
bool o2ib_link_is_live(const struct o2ib_ni *ni);
void o2ib_lanes_say_goodbye(struct o2ib_ni *ni);

unsigned long o2ib_peers_longest_wait(struct o2ib_ni *ni);
void o2ib_peers_close(struct o2ib_ni *ni, enum o2ib_reason reason);
void o2ib_peers_kick(struct o2ib_ni *ni);
void o2ib_peer_put(struct o2ib_peer *peer);

/* For accepting a connection. The last two need the peer's lock. */
struct o2ib_peer *o2ib_peer_lock_or_add(struct o2ib_ni *ni, u64 nid);
void o2ib_peer_unlock(struct o2ib_peer *peer);
void o2ib_peer_kick(struct o2ib_peer *peer);
struct o2ib_lane *o2ib_lane_create(struct o2ib_peer *peer, struct rdma_cm_id *request,
				   u64 stamp, enum o2ib_reason *reason);

static inline int o2ib_ni_timeout(const struct o2ib_ni *ni)
{
	return READ_ONCE(ni->tunables.timeout) ?: o2ib_param(timeout);
}

static inline u8 o2ib_enabled_extensions(void)
{
	return (o2ib_param(pack_messages) ? O2IB_EXT_PACK : 0) |
	       (o2ib_param(large_messages) ? O2IB_EXT_LARGE : 0) |
	       (o2ib_param(remote_invalidate) ? O2IB_EXT_INVALIDATE : 0) |
	       (o2ib_param(replay) ? O2IB_EXT_REPLAY : 0);
}

#endif
