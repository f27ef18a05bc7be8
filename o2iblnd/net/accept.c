// SPDX-License-Identifier: GPL-2.0
/* The listener's event handler: accepting and refusing connection requests. */
#include "net/internal.h"
#include "observer.h"
#include "proto/handshake.h"

static void send_reject(struct rdma_cm_id *id, enum o2ib_reason reason,
			const struct o2ib_passive *passive)
{
	struct o2ib_reject reject = o2ib_make_reject(reason, passive);
	u8 bytes[O2IB_REJECT_SIZE];

	o2ib_encode_reject(&reject, bytes);
	o2ib_rdma_reject(id, bytes, sizeof(bytes));
}

static struct o2ib_ni *hold_ni(const struct o2ib_listener *listener, u64 nid)
{
	struct o2ib_ni *found = NULL;
	struct o2ib_iface *iface;

	rcu_read_lock();
	list_for_each_entry_rcu(iface, &o2ib_ifaces, entry) {
		if (READ_ONCE(iface->listener) == listener &&
		    READ_ONCE(iface->ni.nid) == nid &&
		    percpu_ref_tryget_live(&iface->ni.active)) {
			found = &iface->ni;
			break;
		}
	}
	rcu_read_unlock();
	return found;
}

static struct o2ib_passive describe_request(const struct rdma_cm_id *id)
{
	const struct sockaddr_in *source = (void *)&id->route.addr.dst_addr;

	return (struct o2ib_passive) {
		.src_addr = be32_to_cpu(source->sin_addr.s_addr),
		.src_port = be16_to_cpu(source->sin_port),
		.iwarp = rdma_protocol_iwarp(id->device, id->port_num),
		.require_privileged_port = o2ib_param(require_privileged_port),
		.allow_nid_mismatch = o2ib_param(allow_nid_mismatch),
		.extensions = o2ib_enabled_extensions(),
	};
}

static enum o2ib_reason judge(struct o2ib_ni *ni, const struct o2ib_msg *request,
			      struct o2ib_passive *passive, struct o2ib_limits *agreed)
{
	spin_lock(&ni->lock);
	passive->self = ni->device ? (struct o2ib_end) { ni->nid, ni->stamp } :
				     (struct o2ib_end) {};
	spin_unlock(&ni->lock);
	passive->max_depth = passive->self.nid ? ni->tunables.peer_credits : 0;
	return o2ib_judge_request(request, passive, agreed);
}

/* On success the new connection owns @id. */
static struct o2ib_conn *admit(struct o2ib_ni *ni, struct rdma_cm_id *id,
			       const struct o2ib_msg *request,
			       struct o2ib_passive *passive,
			       enum o2ib_reason *reason)
{
	struct o2ib_lane *lane = NULL;
	struct o2ib_limits agreed;
	struct o2ib_peer *peer;

	*reason = judge(ni, request, passive, &agreed);
	if (*reason)
		return NULL;
	peer = o2ib_peer_lock_or_add(ni, request->src.nid);
	if (!peer) {
		*reason = O2IB_NO_MEMORY;
		return NULL;
	}

	/* The interface may have gone down meanwhile, and passed this peer by. */
	*reason = judge(ni, request, passive, &agreed);
	if (!*reason)
		lane = o2ib_lane_create(peer, id, request->src.stamp, reason);
	if (lane)
		lane->conn.limits = agreed;
	else
		o2ib_peer_kick(peer);
	o2ib_peer_unlock(peer);
	return lane ? &lane->conn : NULL;
}

static enum o2ib_reason prepare(struct o2ib_conn *conn,
				struct o2ib_passive *passive)
{
	u16 wanted = conn->limits.depth;
	enum o2ib_reason reason;

	if (conn->state == O2IB_CLOSING)
		return conn->reason;
	reason = o2ib_conn_create_queues(conn);
	if (reason || conn->limits.depth == wanted || conn->iwarp)
		return reason;

	/* The device gave us less: have the peer ask for that. */
	passive->max_depth = conn->limits.depth;
	return O2IB_TOO_DEEP;
}

static void accept(struct o2ib_conn *conn, struct o2ib_passive *passive)
{
	unsigned int scope = o2ib_conn_lock(conn);
	enum o2ib_reason reason = prepare(conn, passive);

	if (reason) {
		o2ib_stats_add(conn->totals, O2IB_STAT_REFUSED, 1);
		send_reject(conn->id, reason, passive);
		o2ib_conn_close_locked(conn, reason);
	} else {
		o2ib_conn_accept(conn);
	}
	o2ib_conn_unlock(conn, scope);
}

static void refuse_request(struct rdma_cm_id *id, const struct o2ib_msg *request,
			   const struct o2ib_passive *passive,
			   enum o2ib_reason reason)
{
	const struct sockaddr_in *local = (void *)&id->route.addr.src_addr;
	u64 net = o2ib_make_nid(o2ib_make_net(0), 0);

	/* These two only tell the peer what to ask for next. */
	if (reason != O2IB_TOO_DEEP && reason != O2IB_BAD_STAMP)
		o2ib_log_failure(request->dst.nid ?:
				 net | be32_to_cpu(local->sin_addr.s_addr),
				 request->src.nid ?: net | passive->src_addr,
				 o2ib_state_names[O2IB_ACCEPTING], jiffies,
				 reason);
	o2ib_observe_refusal(request->dst.nid, request->src.nid, reason);
	send_reject(id, reason, passive);
}

/* Non-zero makes the core destroy @id, so only if no connection has taken it. */
static int handle_request(struct o2ib_listener *listener, struct rdma_cm_id *id,
			  const struct rdma_conn_param *param)
{
	struct o2ib_passive passive = describe_request(id);
	struct o2ib_conn *conn = NULL;
	struct o2ib_ni *ni = NULL;
	enum o2ib_reason reason;
	struct o2ib_msg request;

	reason = o2ib_decode(param->private_data, param->private_data_len,
			     &request);
	if (!reason) {
		reason = O2IB_BAD_DESTINATION;
		ni = hold_ni(listener, request.dst.nid);
	}
	if (ni) {
		conn = admit(ni, id, &request, &passive, &reason);
		o2ib_stats_add(ni->stats, O2IB_STAT_REFUSED, !conn);
		percpu_ref_put(&ni->active);
	}

	if (!conn) {
		refuse_request(id, &request, &passive, reason);
		return -ECONNREFUSED;
	}
	accept(conn, &passive);
	return 0;
}

int o2ib_listener_handler(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct o2ib_listener *listener = id->context;
	unsigned int scope;
	int err;

	switch (event->event) {
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		scope = memalloc_noio_save();
		err = handle_request(listener, id, &event->param.conn);
		memalloc_noio_restore(scope);
		return err;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		WRITE_ONCE(listener->stale, O2IB_DEVICE_REMOVED);
		break;
	case RDMA_CM_EVENT_ADDR_CHANGE:
		WRITE_ONCE(listener->stale, O2IB_DEVICE_CHANGED);
		break;
	default:
		return 0;
	}
	o2ib_link_recheck();
	return 0;
}
