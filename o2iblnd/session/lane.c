// SPDX-License-Identifier: GPL-2.0
/* Giving a peer a connection, and taking it away again once it has closed. */
#include "device/netdev.h"
#include "observer.h"
#include "session/internal.h"

/* Could a packet leave now? net/ learns of a change a little later. */
bool o2ib_link_is_live(const struct o2ib_ni *ni)
{
	struct o2ib_sighting seen = o2ib_netdev_look(ni->netns, READ_ONCE(ni->ifindex),
						     o2ib_nid_addr(READ_ONCE(ni->nid)));

	return o2ib_is_live(&seen);
}

static void lane_release(struct kref *ref)
{
	struct o2ib_lane *lane = container_of(ref, struct o2ib_lane, ref);

	o2ib_conn_free_deliveries(&lane->conn);
	kref_put(&lane->ni->ref, o2ib_net->release);
	atomic_dec(&o2ib_objects.conn_records);
	kfree_rcu(lane, rcu);
}

void o2ib_lane_put(struct o2ib_lane *lane)
{
	kref_put(&lane->ref, lane_release);
}

static void say_goodbye(struct work_struct *work)
{
	struct o2ib_lane *lane = container_of(work, struct o2ib_lane, goodbye);
	unsigned int scope = memalloc_noio_save();

	o2ib_conn_say_goodbye(&lane->conn);
	o2ib_observe_lane_removed(lane);
	memalloc_noio_restore(scope);

	atomic_dec(&o2ib_objects.conns);
	percpu_ref_put(&lane->ni->active);
	o2ib_lane_put(lane);
}

/* The link is back, or the interface has let go of its device. */
void o2ib_lanes_say_goodbye(struct o2ib_ni *ni)
{
	struct o2ib_lane *lane, *next;

	lockdep_assert_held(&ni->lock);
	list_for_each_entry_safe(lane, next, &ni->goodbyes, goodbye_entry) {
		list_del(&lane->goodbye_entry);
		queue_work(o2ib_control_wq, &lane->goodbye);
	}
}

/*
 * A disconnect request is not repeated once its id is destroyed, so in a dead
 * link it would be lost, and the peer would go on using its half. On Soft-RoCE
 * it can also break the CM's own queue pair, and with it every later connect.
 * So the id is kept until the link is back, or the listener leaves that device.
 */
static bool postpone_goodbye(struct o2ib_lane *lane)
{
	struct o2ib_ni *ni = lane->ni;
	bool postponed;

	spin_lock(&ni->lock);
	postponed = ni->device == lane->conn.id->device;
	if (postponed) {
		list_add_tail(&lane->goodbye_entry, &ni->goodbyes);
		/* The link may be back already. */
		o2ib_net->recheck();
	}
	spin_unlock(&ni->lock);
	return postponed;
}

static void log_closing(const struct o2ib_lane *lane)
{
	const struct o2ib_conn *conn = &lane->conn;
	bool idle = conn->was_established && !conn->was_busy;

	if (conn->retry || conn->reason == O2IB_TOO_DEEP ||
	    conn->reason == O2IB_SHUTDOWN || conn->reason == O2IB_OPERATOR)
		return;
	/* The peer left, or net/ has said why the interface went down. */
	if (idle && (conn->reason == O2IB_DISCONNECTED || lane->disowned || lane->lost_link))
		return;
	o2ib_log_failure(conn->self.nid, conn->remote.nid,
			 idle ? "an idle connection" : conn->step, conn->step_started,
			 conn->reason);
}

static void finish_ended(struct o2ib_lane *lane)
{
	mutex_lock(&lane->conn.lock);
	o2ib_lane_progress(lane);
	mutex_unlock(&lane->conn.lock);
}

static void leave(struct o2ib_lane *lane)
{
	if (o2ib_conn_can_say_goodbye(&lane->conn) || !postpone_goodbye(lane))
		say_goodbye(&lane->goodbye);
}

static void linger(struct work_struct *work)
{
	struct o2ib_lane *lane = container_of(work, struct o2ib_lane, lingering);
	unsigned int scope = memalloc_noio_save();

	o2ib_conn_finish_handshake(&lane->conn);
	leave(lane);
	memalloc_noio_restore(scope);
}

/* The slow half of the teardown. No message waits for it, unless the device is dead. */
static void free_queues(struct work_struct *work)
{
	struct o2ib_lane *lane = container_of(work, struct o2ib_lane, freeing);
	unsigned int scope = memalloc_noio_save();
	bool had_turn = lane->conn.was_quiet;

	o2ib_conn_free_queues(&lane->conn);
	finish_ended(lane);
	if (o2ib_conn_handshake_is_open(&lane->conn))
		queue_work(o2ib_linger_wq, &lane->lingering);
	else
		leave(lane);
	if (had_turn)
		o2ib_teardown_end_turn();
	memalloc_noio_restore(scope);
}

/*
 * Waits for no upcall, and for the peer only while a BYE is on its way. Who else could
 * still touch the lane: senders, the worker and its stand-in see that it is closing, and
 * hold references; the watchdog is cancelled; and the CM handler has returned for good
 * after the goodbye.
 */
static void teardown(struct work_struct *work)
{
	struct o2ib_lane *lane = container_of(work, struct o2ib_lane, teardown);
	unsigned int scope = memalloc_noio_save();
	struct o2ib_conn *conn = &lane->conn;

	/* Let whoever closed it get out of the verbs. */
	mutex_lock(&conn->lock);
	mutex_unlock(&conn->lock);

	/* While it is attached no new lane takes messages, so none overtakes those here. */
	o2ib_conn_finish_bye(conn);
	o2ib_peer_detach(lane);
	cancel_delayed_work_sync(&lane->watchdog);
	o2ib_lane_dismiss_stand_in(lane);
	o2ib_conn_shut(conn);
	log_closing(lane);
	finish_ended(lane);
	queue_work(o2ib_control_wq, &lane->freeing);
	memalloc_noio_restore(scope);
}

static void end_handshake(struct o2ib_lane *lane)
{
	if (lane->half_open)
		atomic_dec(&o2ib_objects.half_open);
	lane->half_open = false;
}

static void on_opened(struct o2ib_conn *conn)
{
	struct o2ib_lane *lane = o2ib_lane_of(conn);

	if (o2ib_conn_replays(conn) || !o2ib_lane_is_current(lane))
		WRITE_ONCE(lane->peer->identity, conn->replay.peers_hello.value);
	/*
	 * Senders choose a lane by this stamp, with no lock. It must change before
	 * this one can deliver anything, or the answer could go to an older lane,
	 * whose incarnation of the peer no longer exists.
	 */
	WRITE_ONCE(lane->peer->stamp, conn->remote.stamp);
	WRITE_ONCE(lane->opened, true);
	o2ib_peer_kick(lane->peer);
}

/* With replay, only the peer's HELLO tells a new stamp from a new life. */
static void on_established(struct o2ib_conn *conn)
{
	struct o2ib_lane *lane = o2ib_lane_of(conn);

	end_handshake(lane);
	if (o2ib_conn_replays(conn)) {
		o2ib_peer_kick(lane->peer);
	} else {
		WRITE_ONCE(lane->admitted, true);
		on_opened(conn);
	}
}

static void kick_its_peer(struct o2ib_conn *conn)
{
	o2ib_peer_kick(o2ib_lane_of(conn)->peer);
}

/* Not left to the worker, which may be in an upcall that blocks. */
static void on_region_ready(struct o2ib_conn *conn)
{
	o2ib_lane_progress(o2ib_lane_of(conn));
}

static void on_closed(struct o2ib_conn *conn)
{
	struct o2ib_lane *lane = o2ib_lane_of(conn);

	end_handshake(lane);
	if (conn->was_quiet)
		o2ib_teardown_await_turn(lane);
	else
		queue_work(o2ib_close_wq, &lane->teardown);
}

static bool lane_link_is_live(const struct o2ib_conn *conn)
{
	return o2ib_link_is_live(o2ib_lane_of(conn)->ni);
}

static const struct o2ib_conn_owner lane_owner = {
	.wake = o2ib_lane_wake,
	.established = on_established,
	.unmuted = kick_its_peer,
	.greeted = on_opened,
	.heard = kick_its_peer,
	.region_ready = on_region_ready,
	.closed = on_closed,
	.link_is_live = lane_link_is_live,
};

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
	struct o2ib_lane *other;
	int count = 0;

	list_for_each_entry(other, &peer->lanes, entry)
		count += READ_ONCE(other->conn.state) != O2IB_CLOSING &&
			 (!passive || READ_ONCE(other->conn.remote.stamp) == stamp);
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

/* The next in turn of the owner's CPUs, or else of the device's node; -1 for any. */
static int choose_cpu(struct o2ib_ni *ni)
{
	const struct cpumask *cpus = ni->cpus;
	unsigned int cpu;

	spin_lock(&ni->lock);
	if (!cpumask_intersects(cpus, cpu_online_mask) && ni->numa_node != NUMA_NO_NODE)
		cpus = cpumask_of_node(ni->numa_node);
	cpu = cpumask_next_and(ni->last_cpu, cpus, cpu_online_mask);
	if (cpu >= nr_cpu_ids)
		cpu = cpumask_first_and(cpus, cpu_online_mask);
	if (cpu < nr_cpu_ids)
		ni->last_cpu = cpu;
	spin_unlock(&ni->lock);
	return cpu < nr_cpu_ids ? cpu : -1;
}

static void describe_conn(struct o2ib_conn *conn, struct o2ib_peer *peer, bool passive)
{
	struct o2ib_ni *ni = peer->ni;

	conn->owner = &lane_owner;
	conn->totals = ni->stats;
	conn->any_order = &ni->any_order;
	conn->netns = ni->netns;
	conn->ifindex = READ_ONCE(ni->ifindex);
	spin_lock(&ni->lock);
	conn->iwarp = ni->iwarp;
	conn->self = (struct o2ib_end) { READ_ONCE(ni->nid), ni->stamp };
	spin_unlock(&ni->lock);

	conn->hasty = !passive && !peer->rejects && !peer->failures;
	conn->remote.nid = peer->nid;
	conn->limits = peer->offer;
	conn->limits.extensions = o2ib_enabled_extensions();
	conn->replay.hello.value = ni->identity;
	conn->hiw = ni->tunables.peer_credits_hiw;
	conn->max_depth = ni->tunables.peer_credits;
	conn->tos = passive ? -1 : READ_ONCE(ni->tunables.tos);
}

/*
 * For a passive connection, @request is its id, which it owns from here on,
 * and @stamp is the peer's. Its one reference belongs to its teardown, which
 * cannot get far while the caller holds peer->lock or is in the id's handler.
 */
struct o2ib_lane *o2ib_lane_create(struct o2ib_peer *peer, struct rdma_cm_id *request,
				   u64 stamp, enum o2ib_reason *reason)
{
	int cpu = choose_cpu(peer->ni), node = cpu < 0 ? NUMA_NO_NODE : cpu_to_node(cpu);
	struct o2ib_lane *lane = kzalloc_node(sizeof(*lane), O2IB_GFP_TRY, node);

	lockdep_assert_held(&peer->lock);
	*reason = lane ? take_place(peer, request, stamp) : O2IB_NO_MEMORY;
	if (*reason) {
		kfree(lane);
		return NULL;
	}

	kref_init(&lane->ref);
	lane->ni = peer->ni;
	lane->peer = peer;
	lane->half_open = request;
	lane->last_used = jiffies;
	lane->next_check = jiffies + HZ;
	INIT_LIST_HEAD(&lane->turn_entry);
	INIT_WORK(&lane->worker, o2ib_lane_work);
	INIT_DELAYED_WORK(&lane->stand_in, o2ib_lane_stand_in);
	INIT_DELAYED_WORK(&lane->watchdog, o2ib_lane_watchdog);
	INIT_WORK(&lane->teardown, teardown);
	INIT_WORK(&lane->freeing, free_queues);
	INIT_WORK(&lane->lingering, linger);
	INIT_WORK(&lane->goodbye, say_goodbye);

	describe_conn(&lane->conn, peer, request);
	lane->conn.cpu = cpu;
	lane->conn.node = node;
	lane->conn.remote.stamp = stamp;
	o2ib_conn_init(&lane->conn, request);
	lane->handshake_deadline = lane->conn.created + o2ib_ni_connect_time(lane->ni);

	kref_get(&lane->ni->ref);
	percpu_ref_get(&lane->ni->active);
	atomic_inc(&o2ib_objects.conn_records);
	queue_delayed_work(o2ib_deadline_wq, &lane->watchdog, HZ);
	list_add_tail_rcu(&lane->entry, &peer->lanes);
	o2ib_observe_lane_added(lane);
	return lane;
}
