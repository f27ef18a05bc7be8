// SPDX-License-Identifier: GPL-2.0
/*
 * A lane's upcalls. Its worker makes them in turn. If the owner allows any order,
 * helpers share a backlog that is worth their waking: as many as their node has other CPUs
 * or, for upcalls that sleep, up to MAX_HELPERS.
 *
 * Each helper starts the next, so they stop coming once the backlog has gone. A helper
 * takes nothing until it runs, so no message depends on there being one.
 */
#include <linux/sched/clock.h>

#include "observer.h"
#include "session/internal.h"

#define MAX_HELPERS	32
/* So much waiting work pays for a thread's wake-up, and for the posts that it splits. */
#define NS_PER_HELPER	(100 * NSEC_PER_USEC)
#define MAX_SLEEPINESS	8

struct helper {
	struct work_struct work;
	struct o2ib_lane *lane;
};

struct o2ib_op *o2ib_lane_take_ended(struct o2ib_lane *lane)
{
	struct o2ib_attempt *attempt = o2ib_first(&lane->conn, O2IB_STEP_ENDED);

	if (!attempt)
		return NULL;
	o2ib_conn_remove(&lane->conn, attempt);
	return o2ib_op_of(attempt);
}

static enum o2ib_reason reason_for_refusal(int err)
{
	if (err == -ESHUTDOWN)
		return O2IB_SHUTDOWN;
	return err == -ENOMEM ? O2IB_NO_MEMORY : O2IB_BAD_HEADER;
}

static void deliver(struct o2ib_lane *lane, struct o2ib_delivery *delivery,
		    const struct o2ib_hdr *hdr)
{
	struct o2ib_conn *conn = &lane->conn;
	struct o2ib_ni *ni = lane->ni;
	struct o2ib_arrival arrival = {
		.hdr = hdr,
		.peer = conn->remote.nid,
		.direct = o2ib_is_get_request(delivery->msg.type),
	};
	enum o2ib_fate fate = o2ib_observe_arrival(conn, arrival.hdr);
	int err;

	/* Dropped by the answer. */
	kref_get(&lane->ref);

	if (fate == O2IB_FATE_DISCONNECT)
		o2ib_conn_close(conn, O2IB_OPERATOR);
	else if (fate == O2IB_FATE_BREAK)
		o2ib_conn_close(conn, O2IB_BROKEN);
	if (fate == O2IB_FATE_DISCONNECT || fate == O2IB_FATE_DROP ||
	    !percpu_ref_tryget_live(&ni->active)) {
		o2ib_discard(delivery);
		return;
	}
	err = ni->upcalls->deliver(ni, delivery, &arrival);
	if (err) {
		o2ib_conn_close(conn, reason_for_refusal(err));
		/* If it had closed already, this answer may be given on a later connection. */
		o2ib_discard_with(delivery, O2IB_STATUS_DROPPED);
	}
	percpu_ref_put(&ni->active);
}

static void note_cost(struct o2ib_lane *lane, s64 ns, bool slept)
{
	ewma_upcall_add(&lane->upcall_ns, clamp_t(s64, ns, 1, MAX_HELPERS * NS_PER_HELPER));
	lane->sleepiness = clamp(lane->sleepiness + (slept ? 1 : -1), 0, MAX_SLEEPINESS);
}

static void deliver_next(struct o2ib_lane *lane, unsigned int *scope)
{
	struct o2ib_delivery *delivery = o2ib_conn_take_arrival(&lane->conn);
	/* A copy, since the buffer can be posted again while the upcall runs. */
	struct o2ib_hdr hdr = *delivery->msg.hdr;
	bool timed = lane->conn.rq.nr_arrivals && READ_ONCE(lane->ni->any_order);
	unsigned long sleeps;
	s64 ns;

	o2ib_lane_spread(lane);
	o2ib_conn_unlock(&lane->conn, *scope);
	sleeps = current->nvcsw;
	ns = timed ? local_clock() : 0;
	deliver(lane, delivery, &hdr);
	ns = timed ? local_clock() - ns : 0;
	sleeps = current->nvcsw - sleeps;
	*scope = o2ib_conn_lock(&lane->conn);

	if (timed)
		note_cost(lane, ns, sleeps);
}

/* Makes the next upcall that is due, and drops the lock meanwhile. */
void o2ib_lane_upcall(struct o2ib_lane *lane, unsigned int *scope)
{
	struct o2ib_op *op = o2ib_lane_take_ended(lane);

	if (!op) {
		deliver_next(lane, scope);
		return;
	}
	/* Finishes are not timed: they are quicker, and would hide deliveries that sleep. */
	o2ib_lane_spread(lane);
	o2ib_conn_unlock(&lane->conn, *scope);
	o2ib_op_finish(op);
	*scope = o2ib_conn_lock(&lane->conn);
}

static void help(struct work_struct *work)
{
	struct helper *helper = container_of(work, struct helper, work);
	struct o2ib_lane *lane = helper->lane;
	unsigned int scope = o2ib_conn_lock(&lane->conn);
	int budget = O2IB_ROUND_UPCALLS;

	lane->helper_is_starting = false;
	while (o2ib_upcalls_due(lane) && budget--)
		o2ib_lane_upcall(lane, &scope);
	lane->nr_helpers--;
	/* A worker that is held up would not come back for these. */
	o2ib_lane_spread(lane);
	o2ib_conn_unlock(&lane->conn, scope);
	o2ib_lane_put(lane);
	kfree(helper);
}

static unsigned int nr_cpus_near(const struct o2ib_lane *lane)
{
	return lane->conn.node == NUMA_NO_NODE ? num_online_cpus() : nr_cpus_node(lane->conn.node);
}

static bool needs_helper(struct o2ib_lane *lane)
{
	unsigned int backlog = lane->conn.rq.nr_arrivals;
	bool sleepy = lane->sleepiness > MAX_SLEEPINESS / 2;

	if (!backlog || lane->helper_is_starting || lane->nr_helpers >= MAX_HELPERS)
		return false;
	if (lane->held_up)
		return true;
	return (sleepy || lane->nr_helpers + 1 < nr_cpus_near(lane)) &&
	       backlog * ewma_upcall_read(&lane->upcall_ns) >= NS_PER_HELPER;
}

/* Only for a connection that is up, as that keeps the helpers' workqueue in being. */
void o2ib_lane_spread(struct o2ib_lane *lane)
{
	struct helper *helper;

	lockdep_assert_held(&lane->conn.lock);
	if (!READ_ONCE(lane->ni->any_order) || !o2ib_conn_is_up(&lane->conn) || !needs_helper(lane))
		return;
	helper = kmalloc(sizeof(*helper), O2IB_GFP_NOW);
	if (!helper)
		return;

	helper->lane = lane;
	kref_get(&lane->ref);
	lane->nr_helpers++;
	lane->helper_is_starting = true;
	INIT_WORK(&helper->work, help);
	queue_work_node(lane->conn.node, o2ib_helper_wq, &helper->work);
}
