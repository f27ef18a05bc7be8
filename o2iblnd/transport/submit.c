// SPDX-License-Identifier: GPL-2.0
/*
 * Finds a message its connection. When there is none, the message waits with its
 * peer, and later ones wait behind it so that they keep their order.
 */
#include "transport/conn.h"
#include "transport/trace.h"

/* Takes the usable connections in turn, and says how many there are. */
static struct o2ib_conn *pick_conn(struct o2ib_peer *peer, unsigned int *count)
{
	struct o2ib_conn *conn, *chosen = NULL;
	unsigned int turn = READ_ONCE(peer->turn);

	*count = 0;
	rcu_read_lock();
	list_for_each_entry_rcu(conn, &peer->conns, entry)
		if (o2ib_peer_can_use(peer, conn) && (*count)++ <= turn)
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

void o2ib_peer_stop_waiting(struct o2ib_peer *peer, struct o2ib_op *op,
			    enum o2ib_reason reason)
{
	lockdep_assert_held(&peer->lock);
	list_del(&op->entry);
	WRITE_ONCE(peer->nr_waiting, peer->nr_waiting - 1);
	o2ib_op_finish_later(op, reason);
}

void o2ib_peer_fail_waiting(struct o2ib_peer *peer, enum o2ib_reason reason)
{
	struct o2ib_op *op, *next;

	list_for_each_entry_safe(op, next, &peer->waiting, entry)
		o2ib_peer_stop_waiting(peer, op, reason);
}

/* It was closed over one message, and there is nothing wrong with the peer. */
static bool returns_its_queue(const struct o2ib_conn *conn)
{
	return READ_ONCE(conn->reason) == O2IB_ABORTED && !conn->disowned;
}

/* Messages that a closing connection never posted go ahead of those that wait. */
void o2ib_peer_take_back(struct o2ib_peer *peer, struct o2ib_conn *conn)
{
	struct o2ib_op *op, *next;
	unsigned int scope;

	lockdep_assert_held(&peer->lock);
	if (!returns_its_queue(conn))
		return;
	scope = o2ib_conn_lock(conn);
	list_for_each_entry_safe_reverse(op, next, &conn->ops[O2IB_STEP_CREDIT], entry) {
		if (op->settled)
			continue;
		o2ib_conn_remove_op(conn, op);
		op->step = O2IB_STEP_CONNECT;
		op->lacks = O2IB_OK;
		list_add(&op->entry, &peer->waiting);
		WRITE_ONCE(peer->nr_waiting, peer->nr_waiting + 1);
	}
	o2ib_conn_unlock(conn, scope);
}

void o2ib_peer_hand_over(struct o2ib_peer *peer)
{
	struct o2ib_op *op, *next;
	struct o2ib_conn *conn;
	unsigned int nr_conns;

	lockdep_assert_held(&peer->lock);
	/* Older messages are on their way back, and its detaching kicks the peer. */
	list_for_each_entry(conn, &peer->conns, entry)
		if (returns_its_queue(conn))
			return;

	list_for_each_entry_safe(op, next, &peer->waiting, entry) {
		list_del(&op->entry);
		do {
			conn = pick_conn(peer, &nr_conns);
			if (!conn) {
				list_add(&op->entry, &peer->waiting);
				return;
			}
		} while (!give_to_conn(conn, op, nr_conns));
		/*
		 * A sender that reads 0 takes no peer's lock, and goes straight to
		 * a connection. Lowered any sooner, it could overtake this message.
		 */
		WRITE_ONCE(peer->nr_waiting, peer->nr_waiting - 1);
	}
}

static enum o2ib_reason join_queue(struct o2ib_peer *peer, struct o2ib_op *op)
{
	if (peer->nr_waiting >= o2ib_param(max_queued)) {
		o2ib_log_failure(READ_ONCE(op->ni->nid), op->peer, "queueing", op->started,
				 O2IB_QUEUE_FULL);
		return O2IB_QUEUE_FULL;
	}

	op->step = O2IB_STEP_CONNECT;
	trace_o2ib_op_step(op, 0, o2ib_step_names[op->step]);
	list_add_tail(&op->entry, &peer->waiting);
	WRITE_ONCE(peer->nr_waiting, peer->nr_waiting + 1);
	return O2IB_OK;
}

static enum o2ib_reason wait_for_conn(struct o2ib_op *op)
{
	enum o2ib_reason reason = o2ib_link_refusal(op->ni);
	struct o2ib_peer *peer;

	if (reason)
		return reason;
	peer = o2ib_peer_lock_or_add(op->ni, op->peer);
	if (!peer)
		return O2IB_NO_MEMORY;

	/* Only this second look counts, for the reason given in peer.h. */
	reason = o2ib_link_refusal(op->ni) ?: join_queue(peer, op);
	if (peer->nr_waiting <= 1)
		o2ib_peer_kick(peer);
	o2ib_peer_unlock(peer);
	return reason;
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
		reason = wait_for_conn(op);
		memalloc_noio_restore(scope);
		if (reason)
			o2ib_op_finish_later(op, reason);
	}
	percpu_ref_put(&ni->active);
}
