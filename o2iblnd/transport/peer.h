/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A neighbour: it exists while it has a connection or a waiting message, and
 * for a moment after a failed connect, to slow the next one down.
 */
#ifndef O2IB_TRANSPORT_PEER_H
#define O2IB_TRANSPORT_PEER_H

#include "proto/wire.h"
#include "transport/ni.h"

struct o2ib_conn;
struct o2ib_op;

/* Found under RCU, and changed under ni->lock unless noted. */
struct o2ib_peer {
	struct rhash_head hash;
	u64 nid;
	struct o2ib_ni *ni;
	struct list_head entry;		/* in ni->peer_list */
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

int o2ib_peers_init(struct o2ib_ni *ni);
void o2ib_peers_close(struct o2ib_ni *ni, enum o2ib_reason reason);
void o2ib_peers_kick(struct o2ib_ni *ni);
struct o2ib_peer *o2ib_peer_find(struct o2ib_ni *ni, u64 nid);
struct o2ib_peer *o2ib_peer_find_or_add(struct o2ib_ni *ni, u64 nid);
void o2ib_peer_kick(struct o2ib_peer *peer);
void o2ib_peer_submit(struct o2ib_op *op);
void o2ib_peer_detach(struct o2ib_conn *conn);

#endif
