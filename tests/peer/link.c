// SPDX-License-Identifier: GPL-2.0
/* Connections, memory and events: all that touches verbs or the CM. */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "peer.h"

#define SEND_BUFFERS	8
#define SEND_QUEUE	64
#define SLOT_SIZE	sizeof(((struct message *)0)->bytes)
/* Work request ids; those below are receive buffers. */
#define ID_SEND		1000
#define ID_WRITE	1001
/* rxe passes on the kernel's bit for this, which libibverbs names otherwise. */
#define WITH_INVALIDATE	(IBV_WC_WITH_INV | IBV_WC_IP_CSUM_OK)

struct link_list links = TAILQ_HEAD_INITIALIZER(links);

static struct rdma_event_channel *cm_channel;
static struct ibv_comp_channel *completions;
static struct ibv_pd *pd;
static struct rdma_cm_id *listeners[16];
static unsigned int listener_count;
static SLIST_HEAD(, region) spare_regions;

static void must(bool ok, const char *what)
{
	if (!ok)
		die("%s: %s", what, strerror(errno));
}

/* Registering is slow in an emulated guest, so regions are used again. */
struct region *region_get(size_t size)
{
	struct region *region;

	size = roundup(size + 1, 16384);
	SLIST_FOREACH(region, &spare_regions, next) {
		if (region->mr->length == size) {
			SLIST_REMOVE(&spare_regions, region, region, next);
			return region;
		}
	}
	region = allocate(sizeof(*region));
	region->bytes = aligned_alloc(4096, size);
	must(region->bytes, "allocate a region");
	region->mr = ibv_reg_mr(pd, region->bytes, size,
				IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND |
				IBV_ACCESS_REMOTE_WRITE);
	must(region->mr, "register a region");
	return region;
}

void region_put(struct region *region)
{
	if (!region)
		return;
	if (region->window)
		must(!ibv_dealloc_mw(region->window), "free a memory window");
	region->window = NULL;
	SLIST_INSERT_HEAD(&spare_regions, region, next);
}

static struct sockaddr_in socket_address(uint32_t address, uint16_t port)
{
	return (struct sockaddr_in) {
		.sin_family = AF_INET,
		.sin_port = htons(port),
		.sin_addr.s_addr = htonl(address),
	};
}

static struct rdma_cm_id *bound_id(uint32_t address, uint16_t port)
{
	struct sockaddr_in local = socket_address(address, port);
	struct rdma_cm_id *id;

	if (!cm_channel)
		cm_channel = rdma_create_event_channel();
	must(cm_channel, "open the connection manager");
	must(!rdma_create_id(cm_channel, &id, NULL, RDMA_PS_TCP), "create an id");
	must(!rdma_bind_addr(id, (struct sockaddr *)&local) && id->verbs,
	     "bind to the local address");
	if (!pd) {
		pd = ibv_alloc_pd(id->verbs);
		completions = ibv_create_comp_channel(id->verbs);
		must(pd && completions, "open the device");
		fcntl(completions->fd, F_SETFL, O_NONBLOCK);
	}
	return id;
}

void listen_on(uint32_t address)
{
	if (listener_count == ARRAY_SIZE(listeners))
		die("too many listeners");
	listeners[listener_count] = bound_id(address, SERVICE_PORT);
	must(!rdma_listen(listeners[listener_count++], 64), "listen");
}

void stop_listening(void)
{
	while (listener_count)
		rdma_destroy_id(listeners[--listener_count]);
}

static struct link *link_new(struct rdma_cm_id *id, enum link_state state)
{
	struct sockaddr_in *local = (void *)rdma_get_local_addr(id);
	struct link *link = allocate(sizeof(*link));

	link->id = id;
	link->state = state;
	link->nid = (target_nid >> 32 << 32) | ntohl(local->sin_addr.s_addr);
	STAILQ_INIT(&link->inbox);
	STAILQ_INIT(&link->outbox);
	TAILQ_INSERT_TAIL(&links, link, next);
	id->context = link;
	return link;
}

struct link *link_resolve(uint32_t address, uint16_t port)
{
	struct sockaddr_in remote = socket_address(target_nid, SERVICE_PORT);
	struct link *link = link_new(bound_id(address, port), RESOLVING);

	/* The RDMA core can miss an ARP answer, and then finds it only at this limit. */
	must(!rdma_resolve_addr(link->id, NULL, (struct sockaddr *)&remote,
				PATIENCE_MS / 2), "resolve the target");
	if (!await(link->state != RESOLVING, PATIENCE_MS) ||
	    link->state != RESOLVED)
		die("no route to the target");
	return link;
}

static struct ibv_sge slot(const struct link *link, unsigned int index)
{
	return (struct ibv_sge) {
		.addr = (uintptr_t)link->buffers->bytes + index * SLOT_SIZE,
		.length = LARGE_SIZE,
		.lkey = link->buffers->mr->lkey,
	};
}

static void post_receive(struct link *link, unsigned int index)
{
	struct ibv_sge sge = slot(link, index);
	struct ibv_recv_wr wr = { .wr_id = index, .sg_list = &sge, .num_sge = 1 };
	struct ibv_recv_wr *bad;

	/* This fails only on a connection that is ending. */
	ibv_post_recv(link->qp, &wr, &bad);
}

static void move_qp(struct link *link, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state };
	int mask;

	must(!rdma_init_qp_attr(link->id, &attr, &mask) &&
	     !ibv_modify_qp(link->qp, &attr, mask), "change the QP's state");
}

/* librdmacm finishes the handshake by itself only if it knows of the QP. */
static void create_qp(struct link *link, bool hidden)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC,
		.sq_sig_all = 1,
		.cap = { SEND_QUEUE, 2 * link->depth + 2, 1, 1, 0 },
	};

	link->receive_buffers = attr.cap.max_recv_wr;
	link->buffers = region_get((link->receive_buffers + SEND_BUFFERS) *
				   SLOT_SIZE);
	link->cq = ibv_create_cq(pd->context, SEND_QUEUE + link->receive_buffers,
				 link, completions, 0);
	must(link->cq && !ibv_req_notify_cq(link->cq, 0), "create a CQ");
	attr.send_cq = link->cq;
	attr.recv_cq = link->cq;
	if (hidden)
		link->qp = ibv_create_qp(pd, &attr);
	else if (!rdma_create_qp(link->id, pd, &attr))
		link->qp = link->id->qp;
	must(link->qp, "create a QP");
	if (hidden)
		move_qp(link, IBV_QPS_INIT);
	for (unsigned int i = 0; i < link->receive_buffers; i++)
		post_receive(link, i);
}

/* With no retry for it, a send that finds us without a buffer is fatal. */
static struct rdma_conn_param cm_parameters(const struct link *link,
					    const struct message *message)
{
	return (struct rdma_conn_param) {
		.private_data = message->bytes,
		.private_data_len = message->size,
		.flow_control = 1,
		.retry_count = 5,
		.rnr_retry_count = 0,
		.qp_num = link->qp->qp_num,
	};
}

void link_connect(struct link *link, const struct message *request, bool hold)
{
	struct rdma_conn_param parameters;

	create_qp(link, hold);
	parameters = cm_parameters(link, request);
	link->state = CONNECTING;
	must(!rdma_connect(link->id, &parameters), "connect");
}

void link_accept(struct link *link, const struct message *accept)
{
	struct rdma_conn_param parameters;

	create_qp(link, false);
	parameters = cm_parameters(link, accept);
	link->state = CONNECTING;
	if (rdma_accept(link->id, &parameters))
		fail("accept: %s", strerror(errno));
}

static void reap(struct link *link)
{
	struct ibv_wc wc;

	while (ibv_poll_cq(link->cq, 1, &wc) == 1) {
		if (wc.wr_id >= ID_SEND) {
			link->sends_done++;
			if (!link->send_status)
				link->send_status = wc.status;
		} else if (!wc.status) {
			unpack(link, (void *)slot(link, wc.wr_id).addr, wc.byte_len,
			       wc.wc_flags & WITH_INVALIDATE ? wc.invalidated_rkey : 0);
			post_receive(link, wc.wr_id);
		}
	}
}

/* Leaves the CQ's event pending, so that what arrives here is served later. */
static bool wait_for_room(struct link *link, unsigned int most_posted)
{
	uint64_t deadline = now_ms() + PATIENCE_MS;

	while (link->sends_posted - link->sends_done >= most_posted) {
		if (now_ms() > deadline)
			return fail("%s: sends do not complete", link->name);
		usleep(500);
		reap(link);
	}
	return true;
}

static void post_send(struct link *link, struct ibv_send_wr *wr)
{
	struct ibv_send_wr *bad;

	if (!ibv_post_send(link->qp, wr, &bad))
		link->sends_posted++;
	else if (!link->send_status)
		link->send_status = IBV_WC_WR_FLUSH_ERR;
}

void link_send(struct link *link, const struct message *message)
{
	struct ibv_sge sge = slot(link, link->receive_buffers +
					link->sends_made++ % SEND_BUFFERS);
	struct ibv_send_wr wr = {
		.wr_id = ID_SEND,
		.opcode = message->invalidates ? IBV_WR_SEND_WITH_INV : IBV_WR_SEND,
		.invalidate_rkey = message->invalidates,
		.sg_list = &sge,
		.num_sge = !!message->size,
	};

	if (!wait_for_room(link, SEND_BUFFERS))
		return;
	sge.length = message->size;
	memcpy((void *)sge.addr, message->bytes, message->size);
	post_send(link, &wr);
}

/* Returns once the writes have completed, so that @from is free again. */
void link_write(struct link *link, const struct region *from, uint32_t length,
		const struct descriptor *to)
{
	struct ibv_sge sge = {
		.addr = (uintptr_t)from->bytes,
		.lkey = from->mr->lkey,
	};
	struct ibv_send_wr wr = {
		.wr_id = ID_WRITE,
		.opcode = IBV_WR_RDMA_WRITE,
		.sg_list = &sge,
		.num_sge = 1,
		.wr.rdma.rkey = to->rkey,
	};

	for (uint32_t i = 0; i < to->count && length; i++) {
		if (!wait_for_room(link, SEND_QUEUE))
			return;
		sge.length = MIN(length, to->fragments[i].length);
		wr.wr.rdma.remote_addr = to->fragments[i].address;
		post_send(link, &wr);
		sge.addr += sge.length;
		length -= sge.length;
	}
	wait_for_room(link, 1);
}

/* A peer can invalidate no region of user space's, but it can a window on one. */
void link_open_window(struct link *link, struct region *sink)
{
	struct ibv_send_wr wr = {
		.wr_id = ID_WRITE,
		.opcode = IBV_WR_BIND_MW,
		.bind_mw.bind_info = {
			.mr = sink->mr,
			.addr = (uintptr_t)sink->bytes,
			.length = sink->mr->length,
			.mw_access_flags = IBV_ACCESS_REMOTE_WRITE,
		},
	};

	sink->window = ibv_alloc_mw(pd, IBV_MW_TYPE_2);
	must(sink->window, "allocate a memory window");
	sink->sink.rkey = ibv_inc_rkey(sink->window->rkey);
	wr.bind_mw.mw = sink->window;
	wr.bind_mw.rkey = sink->sink.rkey;
	if (wait_for_room(link, SEND_QUEUE))
		post_send(link, &wr);
}

static void free_messages(struct message_queue *queue)
{
	struct message *message;

	while ((message = STAILQ_FIRST(queue))) {
		STAILQ_REMOVE_HEAD(queue, next);
		free(message);
	}
}

void link_free(struct link *link)
{
	/* First, since a bound window holds the QP. */
	transfer_forget(link);
	if (link->id->qp)
		rdma_destroy_qp(link->id);
	else if (link->qp)
		ibv_destroy_qp(link->qp);
	rdma_destroy_id(link->id);
	if (link->cq)
		ibv_destroy_cq(link->cq);
	region_put(link->buffers);
	free(link->pack);
	free_messages(&link->inbox);
	free_messages(&link->outbox);
	free(link->handshake);
	TAILQ_REMOVE(&links, link, next);
	free(link);
}

static void keep_handshake(struct link *link, const struct rdma_cm_event *event)
{
	if (link->handshake)
		return;
	link->handshake = message_parse(event->param.conn.private_data,
					event->param.conn.private_data_len,
					event->event == RDMA_CM_EVENT_REJECTED);
}

static void end_link(struct link *link, enum link_state state, int status)
{
	if (link->state == CLOSED || link->state == REJECTED)
		return;
	link->state = state;
	link->cm_status = status;
	link->closed_at = now_ms();
}

static void link_event(struct link *link, const struct rdma_cm_event *event)
{
	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		must(!rdma_resolve_route(link->id, PATIENCE_MS), "find a route");
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		link->state = RESOLVED;
		break;
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
		keep_handshake(link, event);
		/* Only now does the CM grant remote writes. */
		move_qp(link, IBV_QPS_INIT);
		move_qp(link, IBV_QPS_RTR);
		move_qp(link, IBV_QPS_RTS);
		link->state = HELD;
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		keep_handshake(link, event);
		link->state = ESTABLISHED;
		break;
	case RDMA_CM_EVENT_REJECTED:
		keep_handshake(link, event);
		end_link(link, REJECTED, event->status);
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		end_link(link, CLOSED, event->status);
		rdma_disconnect(link->id);
		break;
	case RDMA_CM_EVENT_TIMEWAIT_EXIT:
		break;
	default:
		end_link(link, CLOSED, event->status);
	}
}

static bool from_target(struct rdma_cm_id *id)
{
	struct sockaddr_in *remote = (void *)rdma_get_peer_addr(id);

	return ntohl(remote->sin_addr.s_addr) == (uint32_t)target_nid;
}

static void read_cm_event(void)
{
	struct rdma_cm_id *stranger = NULL;
	struct rdma_cm_event *event;

	must(!rdma_get_cm_event(cm_channel, &event), "read a CM event");
	if (event->event != RDMA_CM_EVENT_CONNECT_REQUEST) {
		if (event->id->context)
			link_event(event->id->context, event);
	} else if (from_target(event->id)) {
		keep_handshake(link_new(event->id, REQUESTED), event);
	} else {
		stranger = event->id;
	}
	rdma_ack_cm_event(event);
	if (stranger)
		rdma_destroy_id(stranger);
}

static void read_completions(void)
{
	struct ibv_cq *cq;
	void *link;

	while (!ibv_get_cq_event(completions, &cq, &link)) {
		ibv_ack_cq_events(cq, 1);
		ibv_req_notify_cq(cq, 0);
		reap(link);
	}
}

/* Waits for events and records them. True if there is input to read. */
bool pump(int timeout_ms, bool watch_input)
{
	struct pollfd fds[] = {
		{ completions ? completions->fd : -1, POLLIN, 0 },
		{ cm_channel ? cm_channel->fd : -1, POLLIN, 0 },
		{ watch_input ? STDIN_FILENO : -1, POLLIN, 0 },
	};

	poll(fds, ARRAY_SIZE(fds), timeout_ms);
	if (fds[0].revents)
		read_completions();
	if (fds[1].revents)
		read_cm_event();
	return fds[2].revents;
}
