// SPDX-License-Identifier: GPL-2.0
/*
 * When to dial a peer, with what offer, and when to give up on it. All of this
 * runs under the peer's lock.
 */
#include "proto/handshake.h"
#include "transport/conn.h"

/*
 * An attempt that has failed still counts until it is detached. Only then is its
 * reject applied to our offer, and an earlier dial would repeat the refused one.
 */
static struct o2ib_conn *own_attempt(struct o2ib_peer *peer)
{
	struct o2ib_conn *conn;

	list_for_each_entry(conn, &peer->conns, entry)
		if (conn->active && !READ_ONCE(conn->was_established))
			return conn;
	return NULL;
}

static bool link_allows_dialling(const struct o2ib_ni *ni)
{
	return READ_ONCE(ni->link) == O2IB_LINK_UP && o2ib_link_is_live(ni);
}

/* What to tell a message that has waited too long for a connection. */
enum o2ib_reason o2ib_peer_why_waiting(struct o2ib_peer *peer)
{
	struct o2ib_conn *attempt = own_attempt(peer);
	enum o2ib_reason reason = peer->last_failure;
	unsigned int scope;

	if (!link_allows_dialling(peer->ni))
		return O2IB_LINK_DOWN;
	if (reason)
		return reason;
	/* Only a hasty attempt counts as a reject and leaves no cause. */
	if (peer->rejects && list_empty(&peer->conns))
		return O2IB_NO_ADDRESS;
	if (!attempt)
		return O2IB_CONNECT_TIMEOUT;

	/* It may have just failed, and not yet have been detached. */
	scope = o2ib_conn_lock(attempt);
	reason = attempt->reason ?:
		 o2ib_transitions[O2IB_ON_DEADLINE][attempt->state].reason;
	o2ib_conn_unlock(attempt, scope);
	return reason ?: O2IB_CONNECT_TIMEOUT;
}

static void expire_waiting(struct o2ib_peer *peer, bool linked)
{
	unsigned long link_time = o2ib_ni_connect_time(peer->ni);
	struct o2ib_op *op, *next;
	bool logged = false;

	list_for_each_entry_safe(op, next, &peer->waiting, entry) {
		if (time_before(jiffies, op->deadline) &&
		    (linked || time_before(jiffies, op->started + link_time)))
			continue;
		/* A silent attempt will log its own end; retries do not. */
		if (linked && peer->last_failure && !logged)
			o2ib_log_failure(READ_ONCE(peer->ni->nid), peer->nid,
					 o2ib_step_names[op->step], op->started,
					 peer->last_failure);
		logged = true;
		o2ib_peer_stop_waiting(peer, op, o2ib_peer_why_waiting(peer));
	}
}

static void forget_rejects(struct o2ib_peer *peer)
{
	peer->rejects = 0;
	peer->last_failure = O2IB_OK;
	peer->next_dial = jiffies;
}

void o2ib_peer_forget_failures(struct o2ib_peer *peer)
{
	forget_rejects(peer);
	peer->failures = 0;
}

static bool remembers_failures(const struct o2ib_peer *peer)
{
	return peer->failures &&
	       time_before(jiffies, peer->next_dial +
				    msecs_to_jiffies(O2IB_MAX_PAUSE_MS));
}

void o2ib_peer_reset_offer(struct o2ib_peer *peer)
{
	forget_rejects(peer);
	peer->offer.depth = peer->ni->tunables.peer_credits;
	peer->offer.frags = O2IB_OFFERED_FRAGS;
	peer->offer.msg_size = O2IB_MSG_SIZE;
}

static enum o2ib_reason dial(struct o2ib_peer *peer)
{
	enum o2ib_reason reason = O2IB_OK;
	struct o2ib_conn *conn = o2ib_conn_create(peer, NULL, 0, &reason);

	if (conn)
		o2ib_cm_dial(conn);
	else
		o2ib_log_failure(READ_ONCE(peer->ni->nid), peer->nid, "dialling", jiffies,
				 reason);
	return reason;
}

/* Closes what an earlier incarnation left. Returns how many are usable. */
static unsigned int retire_old_conns(struct o2ib_peer *peer)
{
	struct o2ib_conn *conn;
	unsigned int usable = 0;

	list_for_each_entry(conn, &peer->conns, entry) {
		unsigned int scope = o2ib_conn_lock(conn);

		if (o2ib_peer_can_use(peer, conn))
			usable++;
		else if (o2ib_conn_is_up(conn) && !o2ib_peer_is_current(peer, conn))
			o2ib_conn_close_locked(conn, O2IB_PEER_RESTARTED);
		o2ib_conn_unlock(conn, scope);
	}
	return usable;
}

/* The first connection settles the limits; the rest are a best effort. */
static void add_more_conns(struct o2ib_peer *peer, unsigned int have)
{
	if (!peer->wants_more_conns || own_attempt(peer))
		return;
	peer->wants_more_conns = false;
	while (have++ < READ_ONCE(peer->ni->tunables.conns_per_peer))
		if (dial(peer))
			break;
}

static void dial_for_waiting(struct o2ib_peer *peer)
{
	enum o2ib_reason reason;

	if (!peer->nr_waiting || own_attempt(peer) ||
	    time_before(jiffies, peer->next_dial))
		return;

	/* A fresh attempt will have its own cause. */
	if (!peer->rejects)
		peer->last_failure = O2IB_OK;
	peer->wants_more_conns = true;
	reason = dial(peer);
	if (reason)
		o2ib_peer_fail_waiting(peer, reason);
}

static void schedule_next_look(struct o2ib_peer *peer, bool linked)
{
	unsigned long when = jiffies + HZ;
	struct o2ib_op *op;

	list_for_each_entry(op, &peer->waiting, entry)
		if (time_before(op->deadline, when))
			when = op->deadline;
	if (linked && peer->nr_waiting && !own_attempt(peer) &&
	    time_before(peer->next_dial, when))
		when = peer->next_dial;
	queue_delayed_work(o2ib_dial_wq, &peer->work,
			   o2ib_step_towards(when));
}

/* True if the peer is still needed. */
bool o2ib_peer_advance(struct o2ib_peer *peer)
{
	bool linked = link_allows_dialling(peer->ni);
	unsigned int usable = retire_old_conns(peer);

	lockdep_assert_held(&peer->lock);
	expire_waiting(peer, linked || usable);
	if (usable) {
		o2ib_peer_forget_failures(peer);
		peer->lost = false;
		o2ib_peer_hand_over(peer);
	}
	if (linked && usable)
		add_more_conns(peer, usable);
	else if (linked)
		dial_for_waiting(peer);

	if (!peer->nr_waiting && !remembers_failures(peer))
		return !list_empty(&peer->conns);
	schedule_next_look(peer, linked);
	return true;
}

static void back_off(struct o2ib_peer *peer, enum o2ib_reason reason)
{
	peer->last_failure = reason;
	peer->next_dial = jiffies +
			  msecs_to_jiffies(o2ib_dial_pause_ms(++peer->failures));
}

static void attempt_failed(struct o2ib_peer *peer, struct o2ib_conn *conn)
{
	bool too_hasty = conn->hasty && conn->reason == O2IB_NO_ADDRESS;
	int delay_ms = -1;

	if (conn->retry || too_hasty)
		delay_ms = o2ib_retry_delay_ms(++peer->rejects);
	conn->retry = delay_ms >= 0;
	if (conn->retry) {
		peer->offer = conn->limits;
		peer->last_failure = too_hasty ? O2IB_OK : conn->reason;
		peer->next_dial = jiffies + msecs_to_jiffies(delay_ms);
		return;
	}
	o2ib_peer_reset_offer(peer);
	/* The peer may have connected to us meanwhile. */
	o2ib_peer_hand_over(peer);
	if (conn->disowned || conn->reason == O2IB_LINK_DOWN)
		return;
	o2ib_peer_fail_waiting(peer, conn->reason);
	if (o2ib_reasons[conn->reason].blame != O2IB_BLAME_LOCAL)
		back_off(peer, conn->reason);
}

/* Not if we closed it, nor if the peer said goodbye or is expected back at once. */
static bool suggests_dead_peer(const struct o2ib_conn *conn)
{
	return o2ib_reasons[conn->reason].blame != O2IB_BLAME_LOCAL &&
	       !conn->disowned && !conn->retry &&
	       conn->reason != O2IB_DISCONNECTED &&
	       conn->reason != O2IB_PEER_RESTARTED &&
	       conn->reason != O2IB_TOO_DEEP;
}

void o2ib_peer_note_closed(struct o2ib_peer *peer, struct o2ib_conn *conn)
{
	lockdep_assert_held(&peer->lock);
	if (conn->active && !conn->was_established)
		attempt_failed(peer, conn);
	peer->last_heard = max(peer->last_heard, conn->last_heard);
	if (list_empty(&peer->conns) && suggests_dead_peer(conn))
		peer->lost = true;
}
