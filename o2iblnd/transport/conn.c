// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's birth and its one road down. Every cause of closing meets in
 * o2ib_conn_close_locked(), where the first wins, and one work item then
 * undoes everything.
 */
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "transport/observer.h"
#include "transport/trace.h"

static atomic64_t last_conn_number;

static void log_cause(u64 local_nid, u64 peer_nid, const char *step,
		      unsigned long started, const char *cause)
{
	pr_warn_ratelimited("%s to %s: %s failed after %u ms: %s\n",
			    o2ib_nid_name(local_nid).s,
			    o2ib_nid_name(peer_nid).s, step,
			    jiffies_to_msecs(jiffies - started), cause);
}

void o2ib_log_failure(u64 local_nid, u64 peer_nid, const char *step,
		      unsigned long started, enum o2ib_reason reason)
{
	log_cause(local_nid, peer_nid, step, started, o2ib_reasons[reason].text);
}

void o2ib_log_op_failure(const struct o2ib_op *op, const char *step,
			 enum o2ib_reason reason)
{
	log_cause(READ_ONCE(op->ni->nid), op->peer, step, op->started,
		  op->cause ?: o2ib_reasons[reason].text);
}

static void conn_release(struct kref *ref)
{
	struct o2ib_conn *conn = container_of(ref, struct o2ib_conn, ref);

	o2ib_rq_free(conn);
	o2ib_ni_put(conn->ni);
	atomic_dec(&o2ib_objects.conn_records);
	kfree_rcu(conn, rcu);
}

void o2ib_conn_put(struct o2ib_conn *conn)
{
	kref_put(&conn->ref, conn_release);
}

static void enter_state(struct o2ib_conn *conn, enum o2ib_state state)
{
	WRITE_ONCE(conn->state, state);
	conn->history[conn->nr_history++] = (struct o2ib_state_change) {
		jiffies, state
	};
	trace_o2ib_state(conn, o2ib_state_names[state], state);
}

void o2ib_conn_set_state(struct o2ib_conn *conn, enum o2ib_state state)
{
	lockdep_assert_held(&conn->lock);
	if (conn->state == O2IB_ACCEPTING)
		atomic_dec(&o2ib_objects.half_open);
	enter_state(conn, state);
}

static void enqueue(struct o2ib_conn *conn, struct o2ib_op *op,
		    enum o2ib_step step)
{
	op->step = step;
	list_add_tail(&op->entry, &conn->ops[step]);
	conn->nr_ops[step]++;
	trace_o2ib_op_step(op, conn->number, o2ib_step_names[step]);
}

void o2ib_conn_add_op(struct o2ib_conn *conn, struct o2ib_op *op,
		      enum o2ib_step step)
{
	op->cookie = ++conn->last_cookie;
	enqueue(conn, op, step);
	o2ib_conn_watch(conn, op->deadline);
}

void o2ib_conn_remove_op(struct o2ib_conn *conn, struct o2ib_op *op)
{
	list_del(&op->entry);
	conn->nr_ops[op->step]--;
}

void o2ib_conn_move_op(struct o2ib_conn *conn, struct o2ib_op *op,
		       enum o2ib_step step)
{
	o2ib_conn_remove_op(conn, op);
	enqueue(conn, op, step);
}

/* Neither the device nor the peer can reach the pages any longer. */
void o2ib_conn_end_op(struct o2ib_conn *conn, struct o2ib_op *op,
		      enum o2ib_reason reason)
{
	o2ib_op_settle(op, reason);
	o2ib_unmap(conn, op);
	o2ib_conn_move_op(conn, op, O2IB_STEP_UPCALL);
}

static struct o2ib_op *oldest_unfinished(struct o2ib_conn *conn)
{
	struct o2ib_op *oldest = NULL, *op;
	int step;

	o2ib_for_each_unfinished(op, step, conn)
		if (!oldest || time_before(op->started, oldest->started))
			oldest = op;
	return oldest;
}

void o2ib_conn_close_locked(struct o2ib_conn *conn, enum o2ib_reason reason)
{
	struct o2ib_op *oldest;

	lockdep_assert_held(&conn->lock);
	if (conn->state == O2IB_CLOSING)
		return;

	/* Without a link, silence and a device that cannot send prove nothing. */
	if ((o2ib_reasons[reason].blame == O2IB_BLAME_NETWORK ||
	     reason == O2IB_DEVICE_ERROR) && !o2ib_link_is_live(conn->ni))
		reason = O2IB_LINK_DOWN;

	oldest = oldest_unfinished(conn);
	WRITE_ONCE(conn->reason, reason);
	conn->step = oldest ? o2ib_step_names[oldest->step] :
			      o2ib_state_names[conn->state];
	conn->step_started = oldest ? oldest->started : conn->created;
	conn->was_busy = oldest;
	trace_o2ib_error(conn, o2ib_reasons[reason].name,
			 o2ib_reasons[reason].error);
	o2ib_conn_set_state(conn, O2IB_CLOSING);

	/* What a peer said in its former life must not be acted on. */
	if (reason == O2IB_PEER_RESTARTED)
		INIT_LIST_HEAD(&conn->rq.arrivals);
	queue_work(o2ib_close_wq, &conn->teardown_work);
}

void o2ib_conn_close(struct o2ib_conn *conn, enum o2ib_reason reason)
{
	unsigned int scope = o2ib_conn_lock(conn);

	o2ib_conn_close_locked(conn, reason);
	o2ib_conn_unlock(conn, scope);
}

static bool closed_routinely(const struct o2ib_conn *conn)
{
	if (conn->retry || conn->reason == O2IB_TOO_DEEP ||
	    conn->reason == O2IB_SHUTDOWN || conn->reason == O2IB_OPERATOR)
		return true;
	/* The peer left, or link.c has said why the interface went down. */
	return conn->was_established && !conn->was_busy &&
	       (conn->reason == O2IB_DISCONNECTED || conn->disowned);
}

static const char *failed_step(const struct o2ib_conn *conn)
{
	return conn->was_established && !conn->was_busy ? "an idle connection" :
							  conn->step;
}

static void fail_all_ops(struct o2ib_conn *conn)
{
	struct o2ib_op *op;
	int step;

	for (step = 0; step < O2IB_CONN_STEPS; step++) {
		while ((op = o2ib_first_op(conn, step))) {
			o2ib_conn_remove_op(conn, op);
			o2ib_op_settle(op, conn->reason);
			o2ib_unmap(conn, op);
			o2ib_op_finish_later(op, conn->reason);
		}
	}
}

/*
 * The end of the teardown. Destroying the id sends the disconnect request, if
 * that is still owed. It comes last because it lets the device be removed.
 */
static void say_goodbye(struct work_struct *work)
{
	struct o2ib_conn *conn = container_of(work, struct o2ib_conn,
					      goodbye_work);
	unsigned int scope = memalloc_noio_save();

	if (conn->id)
		rdma_destroy_id(conn->id);
	o2ib_observe_conn_removed(conn);
	memalloc_noio_restore(scope);

	atomic_dec(&o2ib_objects.conns);
	percpu_ref_put(&conn->ni->active);
	o2ib_conn_put(conn);
}

/* The link is back, or the interface has let go of its device. */
void o2ib_conns_say_goodbye(struct o2ib_ni *ni)
{
	struct o2ib_conn *conn, *next;

	lockdep_assert_held(&ni->lock);
	list_for_each_entry_safe(conn, next, &ni->goodbyes, goodbye_entry) {
		list_del(&conn->goodbye_entry);
		queue_work(o2ib_control_wq, &conn->goodbye_work);
	}
}

/*
 * A disconnect request is not repeated once its id is destroyed, so in a dead
 * link it would be lost, and the peer would go on using its half. On Soft-RoCE
 * it can also break the CM's own queue pair, and with it every later connect.
 * So the id is kept until the link is back, or the listener leaves that device.
 */
static bool postpone_goodbye(struct o2ib_conn *conn)
{
	struct o2ib_ni *ni = conn->ni;
	bool postponed;

	spin_lock(&ni->lock);
	postponed = ni->listener && ni->listener->id->device == conn->id->device;
	if (postponed) {
		list_add_tail(&conn->goodbye_entry, &ni->goodbyes);
		/* The link may be back already. */
		o2ib_link_recheck();
	}
	spin_unlock(&ni->lock);
	return postponed;
}

/* On iWARP a disconnect is TCP's, which repeats it. */
static bool can_say_goodbye(const struct o2ib_conn *conn)
{
	return !conn->was_established || conn->iwarp || o2ib_link_is_live(conn->ni);
}

/*
 * The CM acts on rdma_notify() in a work item. A disconnect ahead of that leaves
 * it repeating our accept, and the id cannot be destroyed for a minute.
 */
static void wait_for_notified_cm(struct o2ib_conn *conn)
{
	if (!conn->notified || completion_done(&conn->cm_established))
		return;
	/* The device must not acknowledge messages that we would only drop. */
	o2ib_qp_stop(conn);
	wait_for_completion_timeout(&conn->cm_established, O2IB_NOTIFY_WAIT);
}

/*
 * Waits for no upcall and no peer. Who else could still touch the connection:
 * senders and the worker see that it is closing, and hold references; the CM
 * handler ignores it, and has returned for good once the id is destroyed.
 */
static void teardown(struct work_struct *work)
{
	struct o2ib_conn *conn = container_of(work, struct o2ib_conn,
					      teardown_work);
	unsigned int scope = memalloc_noio_save();

	/* Let whoever closed it get out of the verbs. */
	mutex_lock(&conn->lock);
	mutex_unlock(&conn->lock);

	o2ib_peer_detach(conn);
	cancel_delayed_work_sync(&conn->watchdog);
	o2ib_cm_stop_connecting(conn);
	wait_for_notified_cm(conn);
	if (conn->qp && can_say_goodbye(conn))
		rdma_disconnect(conn->id);
	/* Destroying the queue pair can be slow, so if we may, we do it later. */
	if (!o2ib_qp_drain(conn))
		o2ib_qp_destroy(conn);
	o2ib_qp_revoke_keys(conn);

	mutex_lock(&conn->lock);
	if (!closed_routinely(conn))
		o2ib_log_failure(conn->self.nid, conn->remote.nid,
				 failed_step(conn), conn->step_started,
				 conn->reason);
	fail_all_ops(conn);
	mutex_unlock(&conn->lock);

	o2ib_qp_destroy(conn);
	o2ib_qp_free(conn);

	if (can_say_goodbye(conn) || !postpone_goodbye(conn))
		queue_work(o2ib_control_wq, &conn->goodbye_work);
	memalloc_noio_restore(scope);
}

static bool take_one(atomic_t *count, int limit)
{
	if (atomic_inc_return(count) <= limit)
		return true;
	atomic_dec(count);
	return false;
}

/* An earlier incarnation's connections must not lock out the new one. */
static enum o2ib_reason take_place(struct o2ib_peer *peer, bool passive,
				   u64 stamp)
{
	struct o2ib_conn *other;
	int count = 0;

	list_for_each_entry(other, &peer->conns, entry)
		count += READ_ONCE(other->state) != O2IB_CLOSING &&
			 (!passive || READ_ONCE(other->remote.stamp) == stamp);
	if (count >= o2ib_param(max_peer_conns))
		return O2IB_PEER_CONN_LIMIT;
	if (!take_one(&o2ib_objects.conns, o2ib_param(max_conns)))
		return O2IB_CONN_LIMIT;
	if (passive &&
	    !take_one(&o2ib_objects.half_open, o2ib_param(max_half_open))) {
		atomic_dec(&o2ib_objects.conns);
		return O2IB_HALF_OPEN_LIMIT;
	}
	return O2IB_OK;
}

static void conn_init(struct o2ib_conn *conn, struct o2ib_peer *peer)
{
	struct o2ib_ni *ni = peer->ni;
	int step;

	mutex_init(&conn->lock);
	kref_init(&conn->ref);
	conn->number = atomic64_inc_return(&last_conn_number);
	conn->ni = ni;
	conn->peer = peer;
	spin_lock(&ni->lock);
	conn->iwarp = ni->iwarp;
	conn->self = (struct o2ib_end) { READ_ONCE(ni->nid), ni->stamp };
	spin_unlock(&ni->lock);
	conn->remote.nid = peer->nid;
	conn->limits = peer->offer;
	conn->limits.extensions = o2ib_enabled_extensions();
	conn->tos = -1;
	conn->created = jiffies;
	conn->last_used = jiffies;
	conn->next_check = jiffies + HZ;
	conn->handshake_deadline = jiffies + o2ib_ni_connect_time(ni);

	for (step = 0; step < O2IB_CONN_STEPS; step++)
		INIT_LIST_HEAD(&conn->ops[step]);
	INIT_LIST_HEAD(&conn->sq.free_buffers);
	INIT_LIST_HEAD(&conn->sq.busy_buffers);
	INIT_LIST_HEAD(&conn->rq.unused);
	INIT_LIST_HEAD(&conn->rq.arrivals);
	INIT_LIST_HEAD(&conn->rq.refusals);
	init_completion(&conn->cm_established);
	INIT_WORK(&conn->work, o2ib_conn_work);
	INIT_DELAYED_WORK(&conn->stand_in, o2ib_conn_stand_in);
	INIT_WORK(&conn->teardown_work, teardown);
	INIT_WORK(&conn->goodbye_work, say_goodbye);
	INIT_DELAYED_WORK(&conn->watchdog, o2ib_conn_watchdog);
}

/*
 * For a passive connection, @request is its id, which it owns from here on,
 * and @stamp is the peer's. Its one reference belongs to its teardown, which
 * cannot get far while the caller holds peer->lock or is in the id's handler.
 */
struct o2ib_conn *o2ib_conn_create(struct o2ib_peer *peer,
				   struct rdma_cm_id *request, u64 stamp,
				   enum o2ib_reason *reason)
{
	struct o2ib_conn *conn = kzalloc(sizeof(*conn), O2IB_GFP_TRY);

	lockdep_assert_held(&peer->lock);
	*reason = conn ? take_place(peer, request, stamp) : O2IB_NO_MEMORY;
	if (*reason) {
		kfree(conn);
		return NULL;
	}

	conn_init(conn, peer);
	conn->active = !request;
	conn->hasty = !request && !peer->rejects && !peer->failures;
	conn->id = request;
	conn->remote.stamp = stamp;
	if (request) {
		request->context = conn;
		request->event_handler = o2ib_cm_handler;
	}
	enter_state(conn, request ? O2IB_ACCEPTING : O2IB_RESOLVING_ADDR);

	kref_get(&conn->ni->ref);
	percpu_ref_get(&conn->ni->active);
	atomic_inc(&o2ib_objects.conn_records);
	queue_delayed_work(o2ib_deadline_wq, &conn->watchdog, HZ);
	list_add_tail_rcu(&conn->entry, &peer->conns);
	o2ib_observe_conn_added(conn);
	return conn;
}
