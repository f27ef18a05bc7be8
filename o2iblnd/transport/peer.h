/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A neighbour: it exists while it has a connection or a waiting message, and
 * for a moment after a failed connect, to slow the next one down. Its work item
 * dials, retries, and at last removes it.
 *
 * Each peer has its own lock, which is taken outside those of its connections. A
 * message to a peer that is connected needs neither that nor the interface's.
 *
 * An interface that goes down first changes its state, and then locks and closes
 * each peer in turn. Whoever gives a peer a message or a connection does the
 * reverse: it locks the peer, which is then in the table, and only then reads that
 * state. So either it sees the change, or the closing finds what it added.
 */
#ifndef O2IB_TRANSPORT_PEER_H
#define O2IB_TRANSPORT_PEER_H

#include "proto/wire.h"
#include "transport/ni.h"

struct o2ib_conn;
struct o2ib_op;

/* Found under RCU. */
struct o2ib_peer {
	struct mutex lock;		/* all of it, unless noted */
	struct kref ref;		/* the table's, and one for each locker */
	bool removed;			/* from the table */
	u64 nid;
	struct o2ib_ni *ni;
	struct list_head conns;		/* also readable under RCU */
	void *observer;

	u64 stamp;		/* no lock: set by the latest establishment */
	unsigned int turn;	/* no lock: only spreads the load */

	struct list_head waiting;	/* messages that need a connection */
	unsigned int nr_waiting;

	struct o2ib_limits offer;	/* lowered by rejects */
	unsigned int rejects;		/* in a row */
	unsigned int failures;		/* connects given up in a row */
	enum o2ib_reason last_failure;
	unsigned long next_dial;
	bool wants_more_conns;

	bool lost;			/* and the owner is yet to be told */
	time64_t last_heard;		/* on connections that have closed */

	struct delayed_work work;
	struct rcu_head rcu;
};

/* peer.c */
struct o2ib_peer *o2ib_peer_find(struct o2ib_ni *ni, u64 nid);
struct o2ib_peer *o2ib_peer_lock_or_add(struct o2ib_ni *ni, u64 nid);
void o2ib_peer_unlock(struct o2ib_peer *peer);
void o2ib_peer_kick(struct o2ib_peer *peer);
void o2ib_peer_detach(struct o2ib_conn *conn);
void o2ib_peers_close(struct o2ib_ni *ni, enum o2ib_reason reason);
void o2ib_peers_kick(struct o2ib_ni *ni);

/* submit.c; all but the first need the peer's lock. */
void o2ib_peer_submit(struct o2ib_op *op);
void o2ib_peer_hand_over(struct o2ib_peer *peer);
void o2ib_peer_take_back(struct o2ib_peer *peer, struct o2ib_conn *conn);
void o2ib_peer_stop_waiting(struct o2ib_peer *peer, struct o2ib_op *op,
			    enum o2ib_reason reason);
void o2ib_peer_fail_waiting(struct o2ib_peer *peer, enum o2ib_reason reason);

/* dial.c; these need it too. */
bool o2ib_peer_advance(struct o2ib_peer *peer);
void o2ib_peer_note_closed(struct o2ib_peer *peer, struct o2ib_conn *conn);
enum o2ib_reason o2ib_peer_why_waiting(struct o2ib_peer *peer);
void o2ib_peer_reset_offer(struct o2ib_peer *peer);
void o2ib_peer_forget_failures(struct o2ib_peer *peer);

#endif
