// SPDX-License-Identifier: GPL-2.0
/*
 * When to dial a peer, with what offer, and when to give up on it. All of this
 * runs under the peer's lock.
 */
#include "proto/handshake.h"
#include "session/ledger.h"

/* The pause between connects grows to no more than this share of the replay window. */
#define DIALS_PER_WINDOW	10

/*
 * A connect that has failed still counts until it is detached. Only then is its
 * reject applied to our offer, and an earlier dial would repeat the refused one.
 */
static struct o2ib_lane *own_connect(struct o2ib_peer *peer)
{
	struct o2ib_lane *lane;

	list_for_each_entry(lane, &peer->lanes, entry)
		if (lane->conn.active && !READ_ONCE(lane->opened))
			return lane;
	return NULL;
}

/* What to tell a message that has waited too long for a connection. */
enum o2ib_reason o2ib_peer_why_waiting(struct o2ib_peer *peer)
{
	struct o2ib_lane *dialling = own_connect(peer);
	enum o2ib_reason reason = peer->last_failure;
	unsigned int scope;

	if (!o2ib_link_allows_dialling(peer->ni))
		return O2IB_LINK_DOWN;
	if (reason)
		return reason;
	/* Only a hasty connect counts as a reject and leaves no cause. */
	if (peer->rejects && list_empty(&peer->lanes))
		return O2IB_NO_ADDRESS;
	if (!dialling)
		return O2IB_CONNECT_TIMEOUT;

	/* It may have just failed, and not yet have been detached. */
	scope = o2ib_conn_lock(&dialling->conn);
	reason = dialling->conn.reason ?:
		 o2ib_transitions[O2IB_ON_DEADLINE][dialling->conn.state].reason;
	o2ib_conn_unlock(&dialling->conn, scope);
	return reason ?: O2IB_CONNECT_TIMEOUT;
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
	struct o2ib_lane *lane = o2ib_lane_create(peer, NULL, 0, &reason);

	if (lane)
		o2ib_conn_dial(&lane->conn);
	else
		o2ib_log_failure(READ_ONCE(peer->ni->nid), peer->nid, "dialling", jiffies,
				 reason);
	return reason;
}

/* An interface also gets a new stamp after a fault, and its sessions go on. */
static enum o2ib_reason why_retired(const struct o2ib_lane *lane)
{
	return o2ib_lane_replays(lane) &&
	       lane->conn.replay.peers_hello.value == READ_ONCE(lane->peer->identity) ?
	       O2IB_DISCONNECTED : O2IB_PEER_RESTARTED;
}

/* Closes what an earlier incarnation left. */
static void retire_old_conns(struct o2ib_peer *peer)
{
	struct o2ib_lane *lane;

	list_for_each_entry(lane, &peer->lanes, entry) {
		unsigned int scope;

		/* Its lock may be held over firmware commands, and senders wait for ours. */
		if (!o2ib_conn_is_up(&lane->conn))
			continue;
		scope = o2ib_conn_lock(&lane->conn);
		if (lane->opened && !o2ib_lane_is_current(lane))
			o2ib_conn_close_locked(&lane->conn, why_retired(lane));
		o2ib_conn_unlock(&lane->conn, scope);
	}
}

unsigned int o2ib_peer_count_usable(const struct o2ib_peer *peer)
{
	struct o2ib_lane *lane;
	unsigned int usable = 0;

	list_for_each_entry(lane, &peer->lanes, entry)
		usable += o2ib_lane_is_usable(lane);
	return usable;
}

/* The first connection settles the limits; the rest are a best effort. */
static void add_more_conns(struct o2ib_peer *peer, unsigned int have)
{
	if (!peer->wants_more_conns || own_connect(peer))
		return;
	peer->wants_more_conns = false;
	/* Both ends of a connection to our own NID are among them. */
	if (peer->nid == READ_ONCE(peer->ni->nid))
		have = DIV_ROUND_UP(have, 2);
	while (have++ < READ_ONCE(peer->ni->tunables.conns_per_peer))
		if (dial(peer))
			break;
}

static void back_off(struct o2ib_peer *peer, enum o2ib_reason reason)
{
	unsigned int pause_ms = o2ib_dial_pause_ms(++peer->failures);

	if (peer->resuming)
		pause_ms = min_t(unsigned int, pause_ms,
				 o2ib_param(replay_window) * MSEC_PER_SEC / DIALS_PER_WINDOW);
	peer->last_failure = reason;
	peer->next_dial = jiffies + msecs_to_jiffies(pause_ms);
}

static bool needs_a_connect(struct o2ib_peer *peer)
{
	return (peer->nr_waiting || (peer->resuming && o2ib_ledgers_have_messages(peer))) &&
	       !own_connect(peer) && !o2ib_peer_is_settling(peer);
}

static void dial_for_waiting(struct o2ib_peer *peer)
{
	enum o2ib_reason reason;

	if (!needs_a_connect(peer) || time_before(jiffies, peer->next_dial))
		return;

	/* A fresh connect will have its own cause. */
	if (!peer->rejects)
		peer->last_failure = O2IB_OK;
	peer->wants_more_conns = true;
	reason = dial(peer);
	if (reason && o2ib_peer_outwait(peer, reason))
		back_off(peer, reason);
}

static void schedule_next_look(struct o2ib_peer *peer, unsigned long when, bool may_dial)
{
	if (may_dial && needs_a_connect(peer))
		when = o2ib_earlier(when, peer->next_dial);
	queue_delayed_work(o2ib_dial_wq, &peer->work, max_t(long, when - jiffies, 0));
}

/* False if there is nothing left of the peer but ledgers without messages. */
bool o2ib_peer_advance(struct o2ib_peer *peer)
{
	bool linked = o2ib_link_allows_dialling(peer->ni);
	unsigned long next_look, next_deadline;
	unsigned int usable;
	bool waits;

	retire_old_conns(peer);
	next_look = o2ib_peer_resume(peer);
	usable = o2ib_peer_count_usable(peer);
	next_deadline = o2ib_peer_expire(peer, linked || usable);

	if (usable) {
		o2ib_peer_forget_failures(peer);
		peer->lost = false;
		o2ib_peer_hand_over(peer);
	}
	if (linked && usable)
		add_more_conns(peer, usable);
	else if (linked)
		dial_for_waiting(peer);

	waits = peer->nr_waiting || remembers_failures(peer);
	if (waits)
		next_look = o2ib_earlier(next_look, next_deadline);
	if (waits || peer->nr_ledgers || peer->resuming)
		schedule_next_look(peer, next_look, linked && !usable);
	if (waits || peer->resuming || !list_empty(&peer->lanes) || o2ib_ledgers_have_messages(peer))
		return true;
	/* If it is remembered for its counts, it is still dialled as a new peer would be. */
	o2ib_peer_forget_failures(peer);
	o2ib_peer_reset_offer(peer);
	return false;
}

static void connect_failed(struct o2ib_peer *peer, struct o2ib_lane *lane)
{
	bool too_hasty = lane->conn.hasty && lane->conn.reason == O2IB_NO_ADDRESS;
	int delay_ms = -1;

	if (lane->conn.retry || too_hasty)
		delay_ms = o2ib_retry_delay_ms(++peer->rejects);
	lane->conn.retry = delay_ms >= 0;
	if (lane->conn.retry) {
		peer->offer = lane->conn.limits;
		peer->last_failure = too_hasty ? O2IB_OK : lane->conn.reason;
		peer->next_dial = jiffies + msecs_to_jiffies(delay_ms);
		return;
	}
	o2ib_peer_reset_offer(peer);
	/* The peer may have connected to us meanwhile. */
	o2ib_peer_hand_over(peer);
	if (lane->disowned || lane->lost_link || lane->conn.reason == O2IB_LINK_DOWN ||
	    o2ib_peer_is_settling(peer))
		return;
	if (o2ib_peer_outwait(peer, lane->conn.reason) ||
	    o2ib_reasons[lane->conn.reason].blame != O2IB_BLAME_LOCAL)
		back_off(peer, lane->conn.reason);
}

/* Not if we closed it, nor if the peer said goodbye or is expected back at once. */
static bool suggests_dead_peer(const struct o2ib_lane *lane)
{
	return o2ib_reasons[lane->conn.reason].blame != O2IB_BLAME_LOCAL &&
	       !lane->disowned && !lane->conn.retry &&
	       lane->conn.reason != O2IB_DISCONNECTED &&
	       lane->conn.reason != O2IB_OUT_OF_SEQUENCE &&
	       lane->conn.reason != O2IB_PEER_RESTARTED &&
	       lane->conn.reason != O2IB_TOO_DEEP;
}

void o2ib_peer_note_closed(struct o2ib_peer *peer, struct o2ib_lane *lane)
{
	lockdep_assert_held(&peer->lock);
	if (lane->conn.active && !lane->opened)
		connect_failed(peer, lane);
	peer->last_heard = max(peer->last_heard, lane->conn.last_heard);
	if (list_empty(&peer->lanes) && suggests_dead_peer(lane))
		peer->lost = true;
}
