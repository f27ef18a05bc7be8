// SPDX-License-Identifier: GPL-2.0
/* An interface's table of peers: finding, adding, closing and freeing them. */
#include <linux/module.h>

#include "observer.h"
#include "session/ledger.h"

/* The result lasts as long as the caller's RCU section. */
struct o2ib_peer *o2ib_peer_find(struct o2ib_ni *ni, u64 nid)
{
	return o2ib_nid_net(nid) == ni->net ? xa_load(&ni->peers, o2ib_nid_addr(nid)) : NULL;
}

static void peer_release(struct kref *ref)
{
	struct o2ib_peer *peer = container_of(ref, struct o2ib_peer, ref);

	kfree_rcu(peer, rcu);
}

void o2ib_peer_put(struct o2ib_peer *peer)
{
	kref_put(&peer->ref, peer_release);
}

static void lock_peer(struct o2ib_peer *peer)
{
	kref_get(&peer->ref);
	mutex_lock(&peer->lock);
}

void o2ib_peer_unlock(struct o2ib_peer *peer)
{
	mutex_unlock(&peer->lock);
	o2ib_peer_put(peer);
}

/* NULL if there is no such peer, or it was removed while we waited for it. */
struct o2ib_peer *o2ib_peer_find_and_lock(struct o2ib_ni *ni, u64 nid)
{
	struct o2ib_peer *peer;

	rcu_read_lock();
	peer = o2ib_peer_find(ni, nid);
	if (peer && !kref_get_unless_zero(&peer->ref))
		peer = NULL;
	rcu_read_unlock();
	if (!peer)
		return NULL;

	mutex_lock(&peer->lock);
	if (!peer->removed)
		return peer;
	o2ib_peer_unlock(peer);
	return NULL;
}

/* Needs the peer's lock, or that of one of its connections that is not closing. */
void o2ib_peer_kick(struct o2ib_peer *peer)
{
	mod_delayed_work(o2ib_dial_wq, &peer->work, 0);
}

/* A peer that is only remembered, in case it asks for a count, is not shown as one that is down. */
static void set_listed(struct o2ib_peer *peer, bool listed)
{
	lockdep_assert_held(&peer->lock);
	if (peer->listed == listed)
		return;
	WRITE_ONCE(peer->listed, listed);
	atomic_add(listed ? 1 : -1, &o2ib_objects.peers);
	if (listed)
		o2ib_observe_peer_added(peer);
	else
		o2ib_observe_peer_removed(peer);
}

/*
 * It has no connection, so only a holder of its lock could kick it, and each checks
 * @removed first. It is no longer listed, so a namesake can take its place.
 */
static void remove_peer(struct o2ib_peer *peer)
{
	lockdep_assert_held(&peer->lock);
	WRITE_ONCE(peer->removed, true);
	xa_erase(&peer->ni->peers, o2ib_nid_addr(peer->nid));
	cancel_delayed_work(&peer->work);
	o2ib_peer_put(peer);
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

	lock_peer(peer);
	set_listed(peer, o2ib_peer_advance(peer));
	needed = peer->listed || peer->nr_ledgers;
	/* Only an owner that has other ways needs to hear before the replay window closes. */
	if (peer->lost && (!peer->resuming || READ_ONCE(ni->fails_over))) {
		tell_lost = READ_ONCE(ni->peer_lost);
		peer->lost = false;
	}
	last_heard = peer->last_heard;
	if (!needed)
		remove_peer(peer);
	o2ib_peer_unlock(peer);

	/* The peer's hold on the interface covers the upcall. */
	if (tell_lost)
		tell_lost(ni, nid, last_heard);
	if (!needed)
		percpu_ref_put(&ni->active);
	memalloc_noio_restore(scope);
}

/* Returns it locked, so that nobody else can use it before it is whole. */
static struct o2ib_peer *add_peer(struct o2ib_ni *ni, u64 nid)
{
	struct o2ib_peer *peer = kzalloc(sizeof(*peer), O2IB_GFP_TRY);
	int err;

	if (!peer)
		return ERR_PTR(-ENOMEM);
	peer->ni = ni;
	peer->nid = nid;
	kref_init(&peer->ref);
	mutex_init(&peer->lock);
	INIT_LIST_HEAD(&peer->lanes);
	INIT_LIST_HEAD(&peer->waiting);
	INIT_LIST_HEAD(&peer->ledgers);
	INIT_DELAYED_WORK(&peer->work, peer_work);
	o2ib_peer_reset_offer(peer);

	mutex_lock(&peer->lock);
	err = xa_insert(&ni->peers, o2ib_nid_addr(nid), peer, O2IB_GFP_TRY);
	if (err) {
		o2ib_peer_unlock(peer);
		return ERR_PTR(err);
	}
	kref_get(&peer->ref);
	percpu_ref_get(&ni->active);
	return peer;
}

/*
 * @nid is on the interface's net. NULL if there is no memory. The caller must give
 * the peer a connection, or kick it, before it unlocks.
 */
struct o2ib_peer *o2ib_peer_lock_or_add(struct o2ib_ni *ni, u64 nid)
{
	struct o2ib_peer *peer;

	do {
		peer = o2ib_peer_find_and_lock(ni, nid) ?: add_peer(ni, nid);
	} while (IS_ERR(peer) && PTR_ERR(peer) != -ENOMEM);
	if (IS_ERR(peer))
		return NULL;
	set_listed(peer, true);
	return peer;
}

/* The first step of a connection's teardown. */
void o2ib_peer_detach(struct o2ib_lane *lane)
{
	struct o2ib_peer *peer = lane->peer;

	lock_peer(peer);
	list_del_rcu(&lane->entry);
	o2ib_ledger_open(peer, lane);
	o2ib_peer_take_back(peer, lane);
	o2ib_peer_note_closed(peer, lane);
	o2ib_peer_kick(peer);
	o2ib_peer_unlock(peer);
}

/* The interface has lost its link or its device, and the messages wait for it to return. */
static void interrupt_session(struct o2ib_peer *peer, enum o2ib_reason reason)
{
	struct o2ib_lane *lane;

	o2ib_peer_outwait(peer, reason);
	list_for_each_entry(lane, &peer->lanes, entry) {
		lane->lost_link = true;
		o2ib_conn_close(&lane->conn, reason);
	}
}

static void end_session(struct o2ib_peer *peer, enum o2ib_reason reason)
{
	struct o2ib_lane *lane;
	unsigned int scope;

	o2ib_ledgers_end(peer, reason);
	o2ib_peer_fail_waiting(peer, reason);
	list_for_each_entry(lane, &peer->lanes, entry) {
		lane->disowned = true;
		scope = o2ib_conn_lock(&lane->conn);
		o2ib_conn_say_bye(&lane->conn);
		o2ib_conn_close_locked(&lane->conn, reason);
		o2ib_conn_unlock(&lane->conn, scope);
	}
}

/* A peer that is only remembered may still ask for a count once the link is back. */
static bool has_session(const struct o2ib_peer *peer)
{
	return o2ib_peer_may_resume(peer) || peer->nr_ledgers;
}

/* False if no such peer is listed. */
static bool close_peer(struct o2ib_ni *ni, u64 nid, enum o2ib_reason reason)
{
	struct o2ib_peer *peer = o2ib_peer_find_and_lock(ni, nid);
	bool listed;

	if (!peer)
		return false;
	listed = peer->listed;
	if (o2ib_session_outlives(reason) && has_session(peer))
		interrupt_session(peer, reason);
	else
		end_session(peer, reason);
	o2ib_peer_forget_failures(peer);
	peer->wants_more_conns = false;
	o2ib_peer_kick(peer);
	o2ib_peer_unlock(peer);
	return listed;
}

void o2ib_peers_close(struct o2ib_ni *ni, enum o2ib_reason reason)
{
	unsigned long addr;
	void *entry;

	xa_for_each(&ni->peers, addr, entry)
		close_peer(ni, o2ib_make_nid(ni->net, addr), reason);
}

/* In jiffies, as the timers last found it. They look once a second while a message waits. */
unsigned long o2ib_peers_longest_wait(struct o2ib_ni *ni)
{
	unsigned long longest = 0, addr;
	struct o2ib_peer *peer;
	struct o2ib_lane *lane;

	rcu_read_lock();
	xa_for_each(&ni->peers, addr, peer) {
		if (READ_ONCE(peer->nr_waiting))
			longest = max(longest, READ_ONCE(peer->longest_wait));
		longest = max(longest, READ_ONCE(peer->longest_hold));
		list_for_each_entry_rcu(lane, &peer->lanes, entry)
			longest = max(longest, READ_ONCE(lane->longest_wait));
	}
	rcu_read_unlock();
	return longest;
}

void o2ib_peers_kick(struct o2ib_ni *ni)
{
	struct o2ib_peer *peer;
	unsigned long addr;
	void *entry;

	xa_for_each(&ni->peers, addr, entry) {
		peer = o2ib_peer_find_and_lock(ni, o2ib_make_nid(ni->net, addr));
		if (!peer)
			continue;
		if (peer->nr_waiting || peer->resuming)
			o2ib_peer_kick(peer);
		o2ib_peer_unlock(peer);
	}
}

int o2ib_disconnect(struct o2ib_ni *ni, u64 nid)
{
	if (nid != O2IB_NID_ANY)
		return close_peer(ni, nid, O2IB_OPERATOR) ? 0 : -ENOENT;
	o2ib_peers_close(ni, O2IB_OPERATOR);
	return 0;
}
EXPORT_SYMBOL_GPL(o2ib_disconnect);

static void peer_abort(struct o2ib_peer *peer, void *token)
{
	struct o2ib_lane *lane;
	struct o2ib_op *op;

	list_for_each_entry(op, &peer->waiting, attempt.entry) {
		if (op->token == token && !op->orphan) {
			o2ib_peer_stop_waiting(peer, op, o2ib_peer_why_waiting(peer));
			o2ib_peer_kick(peer);
			return;
		}
	}
	list_for_each_entry(lane, &peer->lanes, entry)
		if (o2ib_lane_abort(lane, token))
			return;
	if (o2ib_ledgers_abort(peer, token))
		o2ib_peer_kick(peer);
}

void o2ib_abort(struct o2ib_ni *ni, u64 nid, void *token)
{
	struct o2ib_peer *peer = o2ib_peer_find_and_lock(ni, nid);

	if (!peer)
		return;
	peer_abort(peer, token);
	o2ib_peer_unlock(peer);
}
EXPORT_SYMBOL_GPL(o2ib_abort);

static void describe_peer(struct o2ib_peer *peer, struct o2ib_peer_info *info)
{
	struct o2ib_lane *lane;

	*info = (struct o2ib_peer_info) { .nid = peer->nid };
	list_for_each_entry_rcu(lane, &peer->lanes, entry) {
		if (!o2ib_conn_is_up(&lane->conn))
			continue;
		info->connections++;
		info->queue_depth = READ_ONCE(lane->conn.limits.depth);
		info->path_mtu = READ_ONCE(lane->conn.path_mtu);
	}
}

int o2ib_peer_query(struct o2ib_ni *ni, unsigned int index,
		    struct o2ib_peer_info *info)
{
	XA_STATE(cursor, &ni->peers, 0);
	struct o2ib_peer *peer;

	rcu_read_lock();
	xas_for_each(&cursor, peer, ULONG_MAX)
		if (!xas_retry(&cursor, peer) && READ_ONCE(peer->listed) && !index--)
			break;
	if (peer)
		describe_peer(peer, info);
	rcu_read_unlock();
	return peer ? 0 : -ENOENT;
}
EXPORT_SYMBOL_GPL(o2ib_peer_query);

int o2ib_peer_next(struct o2ib_ni *ni, u64 after, struct o2ib_peer_info *info)
{
	unsigned long addr = o2ib_nid_addr(after);
	struct o2ib_peer *peer;

	rcu_read_lock();
	peer = (after ? xa_find_after : xa_find)(&ni->peers, &addr, ULONG_MAX, XA_PRESENT);
	while (peer && !READ_ONCE(peer->listed))
		peer = xa_find_after(&ni->peers, &addr, ULONG_MAX, XA_PRESENT);
	if (peer)
		describe_peer(peer, info);
	rcu_read_unlock();
	return peer ? 0 : -ENOENT;
}
EXPORT_SYMBOL_GPL(o2ib_peer_next);
