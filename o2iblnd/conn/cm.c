// SPDX-License-Identifier: GPL-2.0
/*
 * The rdma_cm event handler. It looks each event up in proto/state.c and runs
 * one action under the connection's lock. It always returns 0, so the id has
 * one owner: the connection's teardown.
 */
#include <linux/kthread.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>

#include "proto/handshake.h"
#include "conn/internal.h"
#include "conn/trace.h"
#include "device/netdev.h"

/* A neighbour that is silent for this long is not asked again. */
#define RESOLVE_TIMEOUT_MS	5000
/*
 * The RDMA core can miss a prompt ARP answer, and then finds it only at the
 * time limit. So the first attempt has a short one, and is repeated if it fails.
 */
#define HASTY_RESOLVE_MS	500
/* The CM repeats an accept for about this long. */
#define ACCEPT_SECONDS		70
#define ENDLESS_RETRIES		7
#define LOWEST_SOURCE_PORT	512
#define SOURCE_PORTS		(O2IB_PRIVILEGED_PORTS - LOWEST_SOURCE_PORT)

static enum o2ib_reason reason_for_errno(int err)
{
	switch (err) {
	case -ENOMEM:
		return O2IB_NO_MEMORY;
	case -ENODEV:
		return O2IB_DEVICE_REMOVED;
	case -EADDRINUSE:
	case -EADDRNOTAVAIL:
		return O2IB_NO_PORT;
	case -ENETUNREACH:
		return O2IB_NO_ROUTE;
	case -EHOSTUNREACH:
		return O2IB_NO_ADDRESS;
	case -ETIMEDOUT:
		return O2IB_CONNECT_TIMEOUT;
	case -ECONNREFUSED:
	case -ECONNRESET:
		return O2IB_NO_LISTENER;
	default:
		return O2IB_CM_FAILED;
	}
}

static void close_on_error(struct o2ib_conn *conn, int err)
{
	if (err)
		o2ib_conn_close_locked(conn, reason_for_errno(err));
}

static struct sockaddr_in address_of(u64 nid, u16 port)
{
	return (struct sockaddr_in) {
		.sin_family = AF_INET,
		.sin_addr.s_addr = cpu_to_be32(o2ib_nid_addr(nid)),
		.sin_port = cpu_to_be16(port),
	};
}

/* Left to itself, the CM would take any network interface that has the address. */
int o2ib_cm_bind(struct rdma_cm_id *id, u64 nid, int ifindex, u16 port)
{
	struct sockaddr_in local = address_of(nid, port);

	id->route.addr.dev_addr.bound_dev_if = ifindex;
	return rdma_bind_addr(id, (struct sockaddr *)&local);
}

/*
 * Ports are shared, so they never run out. They are taken in turn because on
 * iWARP each connection to one peer needs its own.
 */
static int bind_source(struct o2ib_conn *conn)
{
	static atomic_t turn;
	int ifindex = conn->ifindex;
	int err, tries;

	if (!o2ib_param(use_privileged_port))
		return o2ib_cm_bind(conn->id, conn->self.nid, ifindex, 0);

	err = rdma_set_reuseaddr(conn->id, 1);
	if (err)
		return err;

	for (tries = 0; tries < SOURCE_PORTS; tries++) {
		u16 port = O2IB_PRIVILEGED_PORTS - 1 -
			   (u32)atomic_fetch_inc(&turn) % SOURCE_PORTS;

		if (port == o2ib_params.service)
			continue;
		err = o2ib_cm_bind(conn->id, conn->self.nid, ifindex, port);
		if (err != -EADDRINUSE && err != -EADDRNOTAVAIL)
			return err;
	}
	return -EADDRINUSE;
}

static int resolve_address(struct o2ib_conn *conn)
{
	struct sockaddr_in remote = address_of(conn->remote.nid,
					       o2ib_params.service);
	struct rdma_cm_id *id;

	id = rdma_create_id(conn->netns, o2ib_cm_handler, conn, RDMA_PS_TCP,
			    IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);
	conn->id = id;

	if (conn->tos >= 0)
		rdma_set_service_type(id, conn->tos);
	return bind_source(conn) ?:
	       rdma_resolve_addr(id, NULL, (struct sockaddr *)&remote,
				 conn->hasty ? HASTY_RESOLVE_MS : RESOLVE_TIMEOUT_MS);
}

/* Runs in a worker, which has the right to a privileged port. */
void o2ib_conn_dial(struct o2ib_conn *conn)
{
	unsigned int scope = o2ib_conn_lock(conn);

	o2ib_stats_add(conn->totals, O2IB_STAT_DIALS, 1);
	if (conn->state == O2IB_RESOLVING_ADDR)
		close_on_error(conn, resolve_address(conn));
	o2ib_conn_unlock(conn, scope);
}

static void resolve_route(struct o2ib_conn *conn)
{
	o2ib_conn_set_state(conn, O2IB_RESOLVING_ROUTE);
	close_on_error(conn, rdma_resolve_route(conn->id, RESOLVE_TIMEOUT_MS));
}

/* Puts our CONNREQ or CONNACK into @bytes, which the result points to. */
static struct rdma_conn_param make_param(struct o2ib_conn *conn, u8 type, void *bytes)
{
	struct o2ib_msg msg = {
		.type = type,
		.src = conn->self,
		.dst = conn->remote,
		.limits = conn->limits,
	};
	u32 length = o2ib_encode(&msg, bytes);

	if (o2ib_param(cksum))
		o2ib_add_checksum(bytes, length);
	return (struct rdma_conn_param) {
		.private_data = bytes,
		.private_data_len = length,
		.flow_control = 1,
		.retry_count = o2ib_param(retry_count),
		/* This is the peer's count, and a shared queue may be empty for a while. */
		.rnr_retry_count = conn->rq.srq ? ENDLESS_RETRIES : o2ib_param(rnr_retry_count),
	};
}

/* Set before the route is resolved, it would also change the CM's own timeouts on RoCE. */
static int set_ack_timeout(struct o2ib_conn *conn)
{
	int exponent = o2ib_param(ack_timeout);

	return exponent ? rdma_set_ack_timeout(conn->id, exponent) : 0;
}

static int connector(void *data)
{
	u8 bytes[O2IB_HANDSHAKE_SIZE];
	struct o2ib_conn *conn = data;
	struct rdma_conn_param param;
	unsigned int scope;
	int err;

	/* An earlier signal is lost, but then the state says it all. */
	allow_signal(SIGINT);
	scope = o2ib_conn_lock(conn);
	param = make_param(conn, O2IB_CONNREQ, bytes);
	err = conn->state == O2IB_CLOSING ? -EINTR : 0;
	o2ib_conn_unlock(conn, scope);

	err = err ?: rdma_connect(conn->id, &param);
	if (!err)
		return 0;

	scope = o2ib_conn_lock(conn);
	/* TCP may still be using the port that the CM thought free. */
	if (conn->state != O2IB_CLOSING)
		conn->retry = reason_for_errno(err) == O2IB_NO_PORT;
	close_on_error(conn, err);
	o2ib_conn_unlock(conn, scope);
	return err;
}

/*
 * An iWARP connect may wait minutes for TCP. That must not stall the CM's queue
 * or ours, and only a signal can end it: so it gets a thread of its own.
 */
static int start_connector(struct o2ib_conn *conn)
{
	struct task_struct *task = kthread_create(connector, conn, "o2ib_connect");

	if (IS_ERR(task))
		return PTR_ERR(task);
	get_task_struct(task);
	conn->connector = task;
	wake_up_process(task);
	return 0;
}

void o2ib_cm_stop_connecting(struct o2ib_conn *conn)
{
	if (!conn->connector)
		return;
	send_sig(SIGINT, conn->connector, 1);
	kthread_stop(conn->connector);
	put_task_struct(conn->connector);
}

static void connect(struct o2ib_conn *conn)
{
	struct sa_path_rec *path = conn->id->route.path_rec;
	u8 bytes[O2IB_HANDSHAKE_SIZE];
	int mtu = o2ib_param(ib_mtu);
	struct rdma_conn_param param;
	enum o2ib_reason reason;

	o2ib_conn_set_state(conn, O2IB_CONNECTING);
	reason = o2ib_conn_create_queues(conn);
	if (reason) {
		o2ib_conn_close_locked(conn, reason);
		return;
	}
	if (conn->iwarp) {
		close_on_error(conn, start_connector(conn));
		return;
	}

	if (path && mtu)
		path->mtu = ib_mtu_int_to_enum(mtu);
	param = make_param(conn, O2IB_CONNREQ, bytes);
	close_on_error(conn, set_ack_timeout(conn) ?: o2ib_rdma_connect_locked(conn->id, &param));
}

static u16 port_of(const struct sockaddr_storage *address)
{
	return be16_to_cpu(((const struct sockaddr_in *)address)->sin_port);
}

static void establish(struct o2ib_conn *conn)
{
	const struct rdma_route *route = &conn->id->route;

	conn->local_port = port_of(&route->addr.src_addr);
	conn->remote_port = port_of(&route->addr.dst_addr);
	if (route->path_rec) {
		conn->path_mtu = ib_mtu_enum_to_int(route->path_rec->mtu);
		conn->tos = route->path_rec->traffic_class;
	}
	if (conn->rq.srq)
		o2ib_shared_rq_shorten_pauses(conn);
	o2ib_credits_init(&conn->credits, conn->limits.depth, conn->hiw, conn->max_depth);
	if (o2ib_conn_replays(conn))
		o2ib_replay_start(conn);
	conn->last_sent = jiffies;
	conn->last_received = jiffies;
	conn->last_credited = jiffies;
	conn->last_heard = ktime_get_seconds();
	/* On iWARP, data that follows our CONNACK too closely would spoil it. */
	WRITE_ONCE(conn->muted, conn->iwarp && !conn->active);
	conn->keepalive_due = conn->iwarp && conn->active;
	o2ib_stats_add(conn->totals, O2IB_STAT_ESTABLISHED, 1);

	o2ib_conn_set_state(conn, O2IB_ESTABLISHED);
	/* Whoever reads this with no lock also sees what was agreed. */
	smp_store_release(&conn->was_established, true);
	conn->owner->established(conn);
	conn->owner->wake(conn);
}

static void read_accept(struct o2ib_conn *conn,
			const struct rdma_conn_param *param)
{
	enum o2ib_reason reason;
	struct o2ib_msg accept;

	reason = o2ib_decode(param->private_data, param->private_data_len,
			     &accept) ?:
		 o2ib_judge_accept(&accept, &conn->self, conn->remote.nid,
				   &conn->limits);
	if (reason) {
		o2ib_conn_close_locked(conn, reason);
		return;
	}
	WRITE_ONCE(conn->remote.stamp, accept.src.stamp);
	conn->limits.depth = accept.limits.depth;
	conn->limits.frags = accept.limits.frags;
	conn->limits.extensions = accept.limits.extensions;
	establish(conn);
}

/* Answers the request that made this connection. */
void o2ib_conn_accept(struct o2ib_conn *conn)
{
	u8 bytes[O2IB_HANDSHAKE_SIZE];
	struct rdma_conn_param param = make_param(conn, O2IB_CONNACK, bytes);

	lockdep_assert_held(&conn->lock);
	if (set_ack_timeout(conn) || rdma_accept(conn->id, &param))
		o2ib_conn_close_locked(conn, O2IB_CM_FAILED);
}

bool o2ib_conn_handshake_is_open(struct o2ib_conn *conn)
{
	return conn->was_established && !conn->iwarp && !completion_done(&conn->cm_caught_up);
}

static bool cm_catches_up(struct o2ib_conn *conn)
{
	return wait_for_completion_timeout(&conn->cm_caught_up, HZ);
}

/*
 * Data can establish a passive connection before the CM has handled the peer's RTU. To destroy
 * the id then sends a reject. A peer with replay takes that for a disconnect, but ko2iblnd does
 * not expect one.
 *
 * rdma_notify() mends that, but the CM acts on it in a work item, seconds later in a storm of
 * connects. If either end's disconnect gets ahead of that item, the CM goes on repeating our
 * accept, and the id cannot be destroyed until it gives up. So we notify only as a last resort,
 * and then wait for the CM, which needs nothing from the peer.
 */
void o2ib_conn_finish_handshake(struct o2ib_conn *conn)
{
	int seconds;

	if (cm_catches_up(conn))
		return;
	if (o2ib_conn_replays(conn) || rdma_notify(conn->id, IB_EVENT_COMM_EST))
		return;
	for (seconds = 0; seconds < ACCEPT_SECONDS; seconds++)
		if (cm_catches_up(conn) || READ_ONCE(conn->device_removed))
			return;
}

static void read_reject(struct o2ib_conn *conn,
			const struct rdma_cm_event *event)
{
	const struct rdma_conn_param *param = &event->param.conn;

	o2ib_conn_close_locked(conn,
			       o2ib_judge_reject(event->status,
						 param->private_data,
						 param->private_data_len,
						 &conn->limits, &conn->retry));
}

/* @event is NULL for the inputs that do not come from the CM. */
void o2ib_cm_input(struct o2ib_conn *conn, enum o2ib_input input,
		   const struct rdma_cm_event *event)
{
	struct o2ib_transition next = o2ib_transitions[input][conn->state];

	lockdep_assert_held(&conn->lock);
	switch (next.action) {
	case O2IB_DO_RESOLVE_ROUTE:
		resolve_route(conn);
		break;
	case O2IB_DO_CONNECT:
		connect(conn);
		break;
	case O2IB_DO_READ_ACCEPT:
		read_accept(conn, &event->param.conn);
		break;
	case O2IB_DO_READ_REJECT:
		read_reject(conn, event);
		break;
	case O2IB_DO_ESTABLISH:
		establish(conn);
		break;
	case O2IB_DO_CLOSE:
		o2ib_conn_close_locked(conn, next.reason);
		break;
	default:
		if (conn->state != O2IB_CLOSING)
			o2ib_count(conn, O2IB_STAT_STRAY_EVENTS, 1);
	}
}

static enum o2ib_input input_for(enum rdma_cm_event_type event)
{
	switch (event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		return O2IB_ON_ADDR_RESOLVED;
	case RDMA_CM_EVENT_ADDR_ERROR:
		return O2IB_ON_ADDR_ERROR;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		return O2IB_ON_ROUTE_RESOLVED;
	case RDMA_CM_EVENT_ROUTE_ERROR:
		return O2IB_ON_ROUTE_ERROR;
	case RDMA_CM_EVENT_ESTABLISHED:
		return O2IB_ON_ESTABLISHED;
	case RDMA_CM_EVENT_REJECTED:
		return O2IB_ON_REJECTED;
	case RDMA_CM_EVENT_UNREACHABLE:
		return O2IB_ON_UNREACHABLE;
	case RDMA_CM_EVENT_CONNECT_ERROR:
		return O2IB_ON_CONNECT_ERROR;
	case RDMA_CM_EVENT_DISCONNECTED:
		return O2IB_ON_DISCONNECTED;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		return O2IB_ON_DEVICE_REMOVAL;
	case RDMA_CM_EVENT_ADDR_CHANGE:
		return O2IB_ON_ADDR_CHANGE;
	default:
		return O2IB_ON_OTHER;
	}
}

static bool ends_handshake(enum o2ib_input input)
{
	return input == O2IB_ON_ESTABLISHED || input == O2IB_ON_REJECTED ||
	       input == O2IB_ON_DISCONNECTED || input == O2IB_ON_UNREACHABLE;
}

/*
 * RoCE calls an established connection unreachable when the peer's MAC address
 * changes, which is the end of it. It does so too when ARP merely goes
 * unanswered, which the adapter's retries may well outlast. Only the dialler is told.
 * At the other end the event means that no RTU ever came, and the CM has given up.
 */
static bool is_false_alarm(struct o2ib_conn *conn, enum o2ib_input input)
{
	const struct rdma_dev_addr *path = &conn->id->route.addr.dev_addr;

	return input == O2IB_ON_UNREACHABLE && conn->active && o2ib_conn_is_up(conn) &&
	       !o2ib_netdev_neighbour_moved(conn->netns, path->bound_dev_if,
					    o2ib_nid_addr(conn->remote.nid),
					    path->dst_dev_addr);
}

/* The peer counts as delivered what our device has acknowledged. */
static void take_last_arrivals(struct o2ib_conn *conn)
{
	if (conn->rq.srq)
		o2ib_srq_poll(conn->rq.srq);
	while (o2ib_conn_poll(conn))
		;
	conn->owner->wake(conn);
}

int o2ib_cm_handler(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	enum o2ib_input input = input_for(event->event);
	struct o2ib_conn *conn = id->context;
	unsigned int scope = o2ib_conn_lock(conn);
	bool late_reject = input == O2IB_ON_REJECTED && conn->was_established;

	trace_o2ib_cm_event(conn, rdma_event_msg(event->event), event->status);
	if (ends_handshake(input))
		complete(&conn->cm_caught_up);
	if (input == O2IB_ON_DEVICE_REMOVAL)
		WRITE_ONCE(conn->device_removed, true);
	if (input == O2IB_ON_DISCONNECTED || late_reject)
		take_last_arrivals(conn);
	/* The CM stops the queue pair before it reports a reject, so the flushes come first. */
	if (late_reject && conn->reason == O2IB_BROKEN)
		WRITE_ONCE(conn->reason, O2IB_DISCONNECTED);
	o2ib_cm_input(conn, is_false_alarm(conn, input) ? O2IB_ON_OTHER : input, event);
	o2ib_conn_unlock(conn, scope);
	return 0;
}
