// SPDX-License-Identifier: GPL-2.0
/*
 * Finds a message its connection. When there is none, the message waits here
 * and the peer's work dials, retries, and at last frees the peer.
 */
#include <linux/module.h>

#include "proto/handshake.h"
#include "transport/observer.h"
#include "transport/trace.h"

static const struct rhashtable_params peer_table = {
	.head_offset = offsetof(struct o2ib_peer, hash),
	.key_offset = offsetof(struct o2ib_peer, nid),
	.key_len = sizeof(u64),
	.automatic_shrinking = true,
};

int o2ib_peers_init(struct o2ib_ni *ni)
{
	INIT_LIST_HEAD(&ni->peer_list);
	return rhashtable_init(&ni->peers, &peer_table);
}

/* The result lasts as long as the caller's ni->lock or RCU section. */
struct o2ib_peer *o2ib_peer_find(struct o2ib_ni *ni, u64 nid)
{
	return rhashtable_lookup_fast(&ni->peers, &nid, peer_table);
}

/* Needs ni->lock, or the lock of one of its connections that is not closing. */
void o2ib_peer_kick(struct o2ib_peer *peer)
{
	mod_delayed_work(o2ib_control_wq, &peer->work, 0);
}

void o2ib_peers_kick(struct o2ib_ni *ni)
{
	struct o2ib_peer *peer;

	lockdep_assert_held(&ni->lock);
	list_for_each_entry(peer, &ni->peer_list, entry)
		if (peer->nr_waiting)
			o2ib_peer_kick(peer);
}

static bool is_current(const struct o2ib_peer *peer, const struct o2ib_conn *conn)
{
	return READ_ONCE(conn->remote.stamp) == READ_ONCE(peer->stamp);
}

static bool is_usable(const struct o2ib_peer *peer, const struct o2ib_conn *conn)
{
	return o2ib_conn_is_up(conn) && is_current(peer, conn) &&
	       !READ_ONCE(conn->muted);
}

/* Takes the usable connections in turn, and says how many there are. */
static struct o2ib_conn *pick_conn(struct o2ib_peer *peer, unsigned int *count)
{
	struct o2ib_conn *conn, *chosen = NULL;
	unsigned int turn = READ_ONCE(peer->turn);

	*count = 0;
	rcu_read_lock();
	list_for_each_entry_rcu(conn, &peer->conns, entry)
		if (is_usable(peer, conn) && (*count)++ <= turn)
			chosen = conn;
	if (chosen && !kref_get_unless_zero(&chosen->ref))
		chosen = NULL;
	rcu_read_unlock();

	if (*count > 1 || turn)
		WRITE_ONCE(peer->turn, turn + 1 < *count ? turn + 1 : 0);
	return chosen;
}

static bool queue_is_full(struct o2ib_conn *conn, unsigned int nr_conns)
{
	return conn->nr_ops[O2IB_STEP_CREDIT] >=
	       DIV_ROUND_UP(o2ib_param(max_queued), nr_conns);
}

static void queue_or_refuse(struct o2ib_conn *conn, struct o2ib_op *op,
			    unsigned int nr_conns)
{
	if (queue_is_full(conn, nr_conns)) {
		o2ib_log_failure(conn->self.nid, op->peer, "queueing",
				 op->started, O2IB_QUEUE_FULL);
		o2ib_op_finish_later(op, O2IB_QUEUE_FULL);
	} else {
		o2ib_conn_add_op(conn, op, O2IB_STEP_CREDIT);
	}
	o2ib_conn_progress(conn);
}

/* Uses up the reference to @conn. False if it closed before taking @op. */
static bool give_to_conn(struct o2ib_conn *conn, struct o2ib_op *op,
			 unsigned int nr_conns)
{
	unsigned int scope = o2ib_conn_lock(conn);
	bool up;

	/* What waits only to share a post must not fill the queue. */
	if (queue_is_full(conn, nr_conns))
		o2ib_push(conn);

	/* A failed post closes the connection, so look only now. */
	up = o2ib_conn_is_up(conn);
	if (up)
		queue_or_refuse(conn, op, nr_conns);
	o2ib_conn_unlock(conn, scope);
	o2ib_conn_put(conn);
	return up;
}

static void stop_waiting(struct o2ib_peer *peer, struct o2ib_op *op,
			 enum o2ib_reason reason)
{
	list_del(&op->entry);
	WRITE_ONCE(peer->nr_waiting, peer->nr_waiting - 1);
	o2ib_op_finish_later(op, reason);
}

static void fail_waiting(struct o2ib_peer *peer, enum o2ib_reason reason)
{
	struct o2ib_op *op, *next;

	list_for_each_entry_safe(op, next, &peer->waiting, entry)
		stop_waiting(peer, op, reason);
}

static void hand_over_waiting(struct o2ib_peer *peer)
{
	struct o2ib_op *op, *next;
	struct o2ib_conn *conn;
	unsigned int nr_conns;

	list_for_each_entry_safe(op, next, &peer->waiting, entry) {
		list_del(&op->entry);
		do {
			conn = pick_conn(peer, &nr_conns);
			if (!conn) {
				list_add(&op->entry, &peer->waiting);
				return;
			}
		} while (!give_to_conn(conn, op, nr_conns));
		/* Only now may a new message go straight to a connection. */
		WRITE_ONCE(peer->nr_waiting, peer->nr_waiting - 1);
	}
}

/* Ours counts until it is detached, since its reject may lower our offer. */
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
	return ni->link == O2IB_LINK_UP && o2ib_link_is_live(ni);
}

/* What to tell a message that has waited too long for a connection. */
static enum o2ib_reason why_waiting(struct o2ib_peer *peer)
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
			o2ib_log_failure(peer->ni->nid, peer->nid,
					 o2ib_step_names[op->step], op->started,
					 peer->last_failure);
		logged = true;
		stop_waiting(peer, op, why_waiting(peer));
	}
}

static void forget_rejects(struct o2ib_peer *peer)
{
	peer->rejects = 0;
	peer->last_failure = O2IB_OK;
	peer->next_dial = jiffies;
}

static void forget_failures(struct o2ib_peer *peer)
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

static void reset_offer(struct o2ib_peer *peer)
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
		o2ib_log_failure(peer->ni->nid, peer->nid, "dialling", jiffies,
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

		if (is_usable(peer, conn))
			usable++;
		else if (o2ib_conn_is_up(conn) && !is_current(peer, conn))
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
		fail_waiting(peer, reason);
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
	queue_delayed_work(o2ib_control_wq, &peer->work,
			   o2ib_step_towards(when));
}

/* Only the peer's own work frees it, when nobody can kick it any more. */
static void peer_free(struct o2ib_peer *peer)
{
	rhashtable_remove_fast(&peer->ni->peers, &peer->hash, peer_table);
	list_del(&peer->entry);
	o2ib_observe_peer_removed(peer);
	cancel_delayed_work(&peer->work);
	atomic_dec(&o2ib_objects.peers);
	kfree_rcu(peer, rcu);
}

/* True if the peer is still needed. */
static bool advance(struct o2ib_peer *peer)
{
	bool linked = link_allows_dialling(peer->ni);
	unsigned int usable = retire_old_conns(peer);

	expire_waiting(peer, linked || usable);
	if (usable) {
		forget_failures(peer);
		peer->lost = false;
		hand_over_waiting(peer);
	}
	if (linked && usable)
		add_more_conns(peer, usable);
	if (linked)
		dial_for_waiting(peer);

	if (!peer->nr_waiting && !remembers_failures(peer))
		return !list_empty(&peer->conns);
	schedule_next_look(peer, linked);
	return true;
}

static void peer_work(struct work_struct *work)
{
	struct o2ib_peer *peer = container_of(work, struct o2ib_peer, work.work);
	unsigned int scope = memalloc_noio_save();
	o2ib_peer_lost_fn tell_lost = NULL;
	struct o2ib_ni *ni = peer->ni;
	u64 nid = peer->nid;
	time64_t last_heard;
	bool needed;

	mutex_lock(&ni->lock);
	needed = advance(peer);
	if (peer->lost)
		tell_lost = READ_ONCE(ni->peer_lost);
	peer->lost = false;
	last_heard = peer->last_heard;
	if (!needed)
		peer_free(peer);
	mutex_unlock(&ni->lock);

	/* The peer's hold on the interface covers the upcall. */
	if (tell_lost)
		tell_lost(ni, nid, last_heard);
	if (!needed)
		percpu_ref_put(&ni->active);
	memalloc_noio_restore(scope);
}

/* The caller must give a new peer a use, or kick it, before it unlocks. */
struct o2ib_peer *o2ib_peer_find_or_add(struct o2ib_ni *ni, u64 nid)
{
	struct o2ib_peer *peer = o2ib_peer_find(ni, nid);

	lockdep_assert_held(&ni->lock);
	if (peer)
		return peer;

	peer = kzalloc(sizeof(*peer), GFP_KERNEL);
	if (!peer)
		return NULL;
	peer->ni = ni;
	peer->nid = nid;
	INIT_LIST_HEAD(&peer->conns);
	INIT_LIST_HEAD(&peer->waiting);
	INIT_DELAYED_WORK(&peer->work, peer_work);
	reset_offer(peer);
	if (rhashtable_insert_fast(&ni->peers, &peer->hash, peer_table)) {
		kfree(peer);
		return NULL;
	}

	list_add_tail(&peer->entry, &ni->peer_list);
	percpu_ref_get(&ni->active);
	atomic_inc(&o2ib_objects.peers);
	o2ib_observe_peer_added(peer);
	return peer;
}

static enum o2ib_reason wait_for_conn(struct o2ib_op *op)
{
	struct o2ib_ni *ni = op->ni;
	struct o2ib_peer *peer;

	if (!ni->listener && ni->link != O2IB_LINK_NO_CARRIER)
		return ni->link == O2IB_LINK_STOPPING ? O2IB_SHUTDOWN :
							O2IB_LINK_DOWN;
	peer = o2ib_peer_find_or_add(ni, op->peer);
	if (!peer)
		return O2IB_NO_MEMORY;
	if (peer->nr_waiting >= o2ib_param(max_queued)) {
		o2ib_log_failure(ni->nid, op->peer, "queueing", op->started,
				 O2IB_QUEUE_FULL);
		return O2IB_QUEUE_FULL;
	}

	op->step = O2IB_STEP_CONNECT;
	trace_o2ib_op_step(op, 0, o2ib_step_names[op->step]);
	list_add_tail(&op->entry, &peer->waiting);
	WRITE_ONCE(peer->nr_waiting, peer->nr_waiting + 1);
	if (peer->nr_waiting == 1)
		o2ib_peer_kick(peer);
	return O2IB_OK;
}

void o2ib_peer_submit(struct o2ib_op *op)
{
	struct o2ib_conn *conn = NULL;
	struct o2ib_ni *ni = op->ni;
	unsigned int nr_conns, scope;
	enum o2ib_reason reason;
	struct o2ib_peer *peer;

	/* The operation may finish, and drop its hold, while we still run. */
	percpu_ref_get(&ni->active);
	rcu_read_lock();
	peer = o2ib_peer_find(ni, op->peer);
	if (peer && !READ_ONCE(peer->nr_waiting))
		conn = pick_conn(peer, &nr_conns);
	rcu_read_unlock();

	if (!conn || !give_to_conn(conn, op, nr_conns)) {
		scope = memalloc_noio_save();
		mutex_lock(&ni->lock);
		reason = wait_for_conn(op);
		mutex_unlock(&ni->lock);
		memalloc_noio_restore(scope);
		if (reason)
			o2ib_op_finish_later(op, reason);
	}
	percpu_ref_put(&ni->active);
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
	reset_offer(peer);
	/* The peer may have connected to us meanwhile. */
	hand_over_waiting(peer);
	if (conn->disowned || conn->reason == O2IB_LINK_DOWN)
		return;
	fail_waiting(peer, conn->reason);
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

/* The first step of a connection's teardown. */
void o2ib_peer_detach(struct o2ib_conn *conn)
{
	struct o2ib_peer *peer = conn->peer;

	mutex_lock(&conn->ni->lock);
	list_del_rcu(&conn->entry);
	if (conn->active && !conn->was_established)
		attempt_failed(peer, conn);
	peer->last_heard = max(peer->last_heard, conn->last_heard);
	if (list_empty(&peer->conns) && suggests_dead_peer(conn))
		peer->lost = true;
	o2ib_peer_kick(peer);
	mutex_unlock(&conn->ni->lock);
}

static void peer_close(struct o2ib_peer *peer, enum o2ib_reason reason)
{
	struct o2ib_conn *conn;

	fail_waiting(peer, reason);
	forget_failures(peer);
	peer->wants_more_conns = false;
	list_for_each_entry(conn, &peer->conns, entry) {
		conn->disowned = true;
		o2ib_conn_close(conn, reason);
	}
	o2ib_peer_kick(peer);
}

void o2ib_peers_close(struct o2ib_ni *ni, enum o2ib_reason reason)
{
	struct o2ib_peer *peer;

	lockdep_assert_held(&ni->lock);
	list_for_each_entry(peer, &ni->peer_list, entry)
		peer_close(peer, reason);
}

int o2ib_disconnect(struct o2ib_ni *ni, u64 nid)
{
	struct o2ib_peer *peer;

	mutex_lock(&ni->lock);
	peer = o2ib_peer_find(ni, nid);
	if (nid == O2IB_NID_ANY)
		o2ib_peers_close(ni, O2IB_OPERATOR);
	else if (peer)
		peer_close(peer, O2IB_OPERATOR);
	mutex_unlock(&ni->lock);
	return peer || nid == O2IB_NID_ANY ? 0 : -ENOENT;
}
EXPORT_SYMBOL_GPL(o2ib_disconnect);

static void peer_abort(struct o2ib_peer *peer, void *token)
{
	struct o2ib_conn *conn;
	struct o2ib_op *op;

	list_for_each_entry(op, &peer->waiting, entry) {
		if (op->token == token) {
			stop_waiting(peer, op, why_waiting(peer));
			o2ib_peer_kick(peer);
			return;
		}
	}
	list_for_each_entry(conn, &peer->conns, entry)
		if (o2ib_conn_abort(conn, token))
			return;
}

void o2ib_abort(struct o2ib_ni *ni, u64 nid, void *token)
{
	struct o2ib_peer *peer;

	mutex_lock(&ni->lock);
	peer = o2ib_peer_find(ni, nid);
	if (peer)
		peer_abort(peer, token);
	mutex_unlock(&ni->lock);
}
EXPORT_SYMBOL_GPL(o2ib_abort);

static void describe_peer(struct o2ib_peer *peer, struct o2ib_peer_info *info)
{
	struct o2ib_conn *conn;

	*info = (struct o2ib_peer_info) { .nid = peer->nid };
	list_for_each_entry(conn, &peer->conns, entry) {
		if (!o2ib_conn_is_up(conn))
			continue;
		info->connections++;
		info->queue_depth = READ_ONCE(conn->limits.depth);
		info->path_mtu = READ_ONCE(conn->path_mtu);
	}
}

int o2ib_peer_query(struct o2ib_ni *ni, unsigned int index,
		    struct o2ib_peer_info *info)
{
	struct o2ib_peer *peer;
	int err = -ENOENT;

	mutex_lock(&ni->lock);
	list_for_each_entry(peer, &ni->peer_list, entry) {
		if (!index--) {
			describe_peer(peer, info);
			err = 0;
			break;
		}
	}
	mutex_unlock(&ni->lock);
	return err;
}
EXPORT_SYMBOL_GPL(o2ib_peer_query);
