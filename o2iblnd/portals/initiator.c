// SPDX-License-Identifier: GPL-2.0
/*
 * Our own PUTs and GETs. A request has one reference for its send and one for
 * its response, which may end in either order. The second belongs to whoever
 * takes the request out of endpoint->awaiting: the ACK or REPLY, the deadline,
 * or a failed send.
 */
#include <linux/module.h>
#include <linux/random.h>

#include "iter.h"
#include "portals/portals.h"
#include "reserve.h"

struct outgoing {
	struct o2ib_transfer transfer;
	struct o2ib_message message;
	struct o2ib_token sent;
	struct o2ib_token reply;
	struct o2ib_result sent_result;
	struct o2ib_result response;
	bool wants_response;
	bool tell_miss;
	bool withdrawn;		/* refused after all: no event is due */
	struct work_struct loopback;	/* for a request to this node */
	struct o2ib_pending pending;	/* likewise */
};

static struct o2ib_reserve outgoing_reserve;

int o2ib_initiator_init(void)
{
	return o2ib_reserve_init(&outgoing_reserve, O2IB_RESERVED_TRANSFERS,
				 sizeof(struct outgoing));
}

void o2ib_initiator_exit(void)
{
	o2ib_reserve_exit(&outgoing_reserve);
}

static bool is_get(const struct outgoing *request)
{
	return le32_to_cpu(request->message.hdr.type) == O2IB_HDR_GET;
}

static void give_event(struct outgoing *request, enum o2ib_event_type type,
		       const struct o2ib_result *result, bool last)
{
	struct o2ib_endpoint *endpoint = request->transfer.endpoint;
	struct o2ib_event event = request->transfer.event;

	event.type = type;
	event.last = last;
	event.result = *result;
	if (result->error && (READ_ONCE(endpoint->closing) || READ_ONCE(request->transfer.cancelled)))
		event.result = o2ib_make_result(O2IB_CANCELLED, 0);
	endpoint->handler(&event);
}

static void give_last_event(struct outgoing *request)
{
	if (request->sent_result.error || !request->wants_response)
		give_event(request, O2IB_EVENT_SENT, &request->sent_result, true);
	else if (is_get(request))
		give_event(request, O2IB_EVENT_REPLY, &request->response, true);
	else
		give_event(request, O2IB_EVENT_ACK, &request->response, true);
}

static void request_complete(struct o2ib_transfer *transfer)
{
	struct outgoing *request = container_of(transfer, struct outgoing, transfer);

	if (!request->withdrawn)
		give_last_event(request);
	o2ib_reserve_give(&outgoing_reserve, request);
}

static bool is_miss(const struct o2ib_hdr *response)
{
	return le32_to_cpu(response->type) == O2IB_HDR_ACK && o2ib_tells_miss(&response->handle) &&
	       le32_to_cpu(response->ack.accepted) == O2IB_ACK_MISSED;
}

/* A handle is room for a mark, an endpoint's id, a request's id, and a number hard to guess. */
static struct outgoing *claim(const struct o2ib_handle *handle,
			      const struct o2ib_hdr *response)
{
	struct o2ib_endpoint *endpoint;
	struct outgoing *request = NULL;
	u32 id = o2ib_handle_head(handle);

	rcu_read_lock();
	endpoint = o2ib_endpoint_find((u16)(o2ib_handle_head(handle) >> 32));
	if (!endpoint)
		goto out;

	xa_lock(&endpoint->awaiting);
	request = xa_load(&endpoint->awaiting, id);
	if (request && memcmp(&request->message.hdr.handle, handle, sizeof(*handle)))
		request = NULL;
	if (request && response && !is_miss(response) &&
	    is_get(request) != (le32_to_cpu(response->type) == O2IB_HDR_REPLY))
		request = NULL;
	if (request)
		__xa_erase(&endpoint->awaiting, id);
	xa_unlock(&endpoint->awaiting);
out:
	rcu_read_unlock();
	return request;
}

static int make_claimable(struct outgoing *request)
{
	struct o2ib_endpoint *endpoint = request->transfer.endpoint;
	struct o2ib_handle *handle = &request->message.hdr.handle;
	u64 mark = request->tell_miss ? O2IB_TELL_MISS_MARK : 0;
	u32 id;
	int err;

	handle->opaque[1] = get_random_u64();
	err = xa_alloc(&endpoint->awaiting, &id, request, xa_limit_31b, GFP_NOIO);
	if (!err)
		handle->opaque[0] = (__force u64)cpu_to_le64(mark | (u64)endpoint->id << 32 | id);
	return err;
}

static void respond(struct outgoing *request, struct o2ib_result result)
{
	request->response = result;
	o2ib_transfer_put(&request->transfer);
}

/* The caller has a reference. Does nothing if a response got there first. */
static void stop_awaiting(struct outgoing *request)
{
	if (claim(&request->message.hdr.handle, NULL))
		respond(request, o2ib_make_result(O2IB_NO_RESPONSE, 0));
}

static void request_expire(struct o2ib_transfer *transfer)
{
	struct outgoing *request = container_of(transfer, struct outgoing, transfer);

	stop_awaiting(request);
	o2ib_withdraw_pending(&request->pending);
	o2ib_token_abort(&request->sent);
	o2ib_token_abort(&request->reply);
}

static void sent_finish(struct o2ib_token *token, struct o2ib_ni *ni,
			const struct o2ib_result *result)
{
	struct outgoing *request = container_of(token, struct outgoing, sent);

	request->sent_result = *result;
	if (result->error)
		stop_awaiting(request);
	else if (request->wants_response)
		give_event(request, O2IB_EVENT_SENT, result, false);
	o2ib_transfer_put(&request->transfer);
}

static void reply_finish(struct o2ib_token *token, struct o2ib_ni *ni,
			 const struct o2ib_result *result)
{
	respond(container_of(token, struct outgoing, reply), *result);
}

static struct o2ib_result read_ack(const struct outgoing *request, const struct o2ib_hdr *ack)
{
	u32 accepted = le32_to_cpu(ack->ack.accepted);

	if (is_miss(ack))
		return o2ib_make_result(O2IB_NO_MATCH, 0);
	if (accepted > request->transfer.event.requested)
		return o2ib_make_result(O2IB_BAD_STATUS, 0);
	return o2ib_make_result(O2IB_OK, accepted);
}

/* False if no request awaits it, and the delivery is then still the caller's. */
bool o2ib_take_response(struct o2ib_delivery *delivery,
			const struct o2ib_arrival *arrival)
{
	const struct o2ib_hdr *hdr = arrival->hdr;
	struct outgoing *request = claim(&hdr->handle, hdr);
	struct o2ib_result result;
	int err;

	if (!request)
		return false;
	if (le32_to_cpu(hdr->type) == O2IB_HDR_REPLY) {
		o2ib_token_route(&request->reply, le64_to_cpu(hdr->dst_nid),
				 arrival->peer);
		err = o2ib_receive(delivery, &request->message.data,
				   o2ib_token_handle(&request->reply));
		if (err)
			respond(request, o2ib_refusal(err));
		return true;
	}

	result = read_ack(request, hdr);
	o2ib_discard(delivery);
	respond(request, result);
	return true;
}

static void copy_locally(struct outgoing *request, struct o2ib_incoming *incoming)
{
	bool answered = is_get(request) || o2ib_incoming_wants_ack(incoming);
	struct o2ib_message *message = &request->message;
	u32 length = iov_iter_count(&incoming->data);
	struct o2ib_result result = o2ib_make_result(O2IB_OK, length);
	struct iov_iter ours = o2ib_iter_slice(&message->data, is_get(request) ? READ : WRITE,
					       0, length);

	if (is_get(request))
		o2ib_iter_copy(ours, &incoming->data);
	else
		o2ib_iter_copy(incoming->data, &ours);
	incoming->token.finish(&incoming->token, NULL, &result);
	if (answered && claim(&message->hdr.handle, NULL))
		respond(request, result);
}

static void finish_loopback(struct o2ib_pending *pending, struct o2ib_incoming *incoming)
{
	struct outgoing *request = container_of(pending, struct outgoing, pending);
	struct o2ib_result sent = o2ib_make_result(O2IB_OK, le32_to_cpu(pending->hdr.payload_length));

	if (incoming)
		copy_locally(request, incoming);
	else if (request->tell_miss && claim(&pending->hdr.handle, NULL))
		respond(request, o2ib_make_result(O2IB_NO_MATCH, 0));
	sent_finish(&request->sent, NULL, &sent);
}

/* To one of our own NIDs: the same matching and events, and a plain copy. */
static void loop_back(struct work_struct *work)
{
	struct outgoing *request = container_of(work, struct outgoing, loopback);
	struct o2ib_pending *pending = &request->pending;
	struct o2ib_incoming *incoming;

	pending->resume = finish_loopback;
	if (o2ib_is_holding(&pending->hdr)) {
		o2ib_match_or_hold(pending);
		return;
	}
	incoming = o2ib_incoming_match(&pending->hdr, NULL);
	finish_loopback(pending, IS_ERR(incoming) ? NULL : incoming);
}

static void fill_message(struct o2ib_message *message,
			 const struct o2ib_request *wish, enum o2ib_hdr_type type)
{
	__le32 length = cpu_to_le32(iov_iter_count(&wish->data));
	struct o2ib_hdr *hdr = &message->hdr;

	message->peer = wish->gateway ?: wish->nid;
	message->data = wish->data;
	message->full_reply = wish->flags & O2IB_REQUEST_FULL_REPLY;
	hdr->dst_nid = cpu_to_le64(wish->nid);
	hdr->src_nid = hdr->dst_nid;
	hdr->dst_pid = cpu_to_le32(O2IB_PID_LUSTRE);
	hdr->src_pid = hdr->dst_pid;
	hdr->type = cpu_to_le32(type);
	hdr->match_bits = cpu_to_le64(wish->match_bits);
	memset(&hdr->handle, 0xff, sizeof(hdr->handle));

	if (type == O2IB_HDR_PUT) {
		hdr->payload_length = length;
		hdr->put.hdr_data = wish->hdr_data;
		hdr->put.portal = cpu_to_le32(wish->portal);
		hdr->put.offset = cpu_to_le32(wish->offset);
	} else {
		hdr->get.sink_length = length;
		hdr->get.portal = cpu_to_le32(wish->portal);
		hdr->get.offset = cpu_to_le32(wish->offset);
	}
}

static struct outgoing *request_alloc(struct o2ib_endpoint *endpoint,
				      const struct o2ib_request *wish,
				      enum o2ib_hdr_type type)
{
	struct outgoing *request = o2ib_reserve_take(&outgoing_reserve);

	if (!request)
		return NULL;

	memset(request, 0, sizeof(*request));
	fill_message(&request->message, wish, type);
	request->message.token = o2ib_token_handle(&request->sent);
	request->message.reply_token = o2ib_token_handle(&request->reply);
	request->sent.finish = sent_finish;
	request->reply.finish = reply_finish;
	request->wants_response = type == O2IB_HDR_GET ||
				  wish->flags & O2IB_REQUEST_ACK;
	request->tell_miss = request->wants_response && wish->flags & O2IB_REQUEST_TELL_MISS;
	request->transfer = (struct o2ib_transfer) {
		.endpoint = endpoint,
		.ref = REFCOUNT_INIT(1 + request->wants_response),
		.is_request = true,
		.expire = request_expire,
		.complete = request_complete,
		.event.context = wish->context,
		.event.nid = wish->nid,
		.event.pid = O2IB_PID_LUSTRE,
		.event.portal = wish->portal,
		.event.match_bits = wish->match_bits,
		.event.hdr_data = wish->hdr_data,
		.event.requested = iov_iter_count(&wish->data),
		.event.offset = wish->offset,
	};
	return request;
}

static int send_or_withdraw(struct outgoing *request, struct o2ib_ni *ni)
{
	bool direct = o2ib_is_direct_get(&request->message);
	int err = o2ib_send(ni, &request->message);

	if (!err)
		return 0;
	request->withdrawn = true;
	if (direct)
		o2ib_transfer_put(&request->transfer);
	stop_awaiting(request);
	o2ib_transfer_put(&request->transfer);
	return err;
}

/* Sends from @ni, or loops back if that is NULL. Takes over @request. */
static int launch(struct outgoing *request, struct o2ib_ni *ni,
		  unsigned int timeout_ms)
{
	struct o2ib_ni_info info = { .tunables.timeout = o2ib_default_timeout() };
	struct o2ib_message *message = &request->message;

	if (ni) {
		o2ib_ni_query(ni, &info);
		message->hdr.src_nid = cpu_to_le64(info.nid);
		o2ib_token_route(&request->sent, info.nid, message->peer);
	} else {
		message->full_reply = false;
	}
	if (request->wants_response && !o2ib_is_direct_get(message) &&
	    make_claimable(request)) {
		o2ib_reserve_give(&outgoing_reserve, request);
		return -ENOMEM;
	}

	if (!ni)
		request->pending.hdr = message->hdr;
	timeout_ms = timeout_ms ?: info.tunables.timeout * MSEC_PER_SEC;
	request->transfer.deadline = jiffies + msecs_to_jiffies(timeout_ms);
	o2ib_transfer_start(&request->transfer);
	if (ni)
		return send_or_withdraw(request, ni);

	INIT_WORK(&request->loopback, loop_back);
	queue_work(o2ib_portals_wq, &request->loopback);
	return 0;
}

static int start_request(struct o2ib_endpoint *endpoint,
			 const struct o2ib_request *wish,
			 enum o2ib_hdr_type type, unsigned int known_flags)
{
	bool ping = type == O2IB_HDR_GET && !wish->portal && wish->match_bits == O2IB_PING_MATCH_BITS;
	u64 source = wish->flags & O2IB_REQUEST_SOURCE ? wish->source : 0;
	struct outgoing *request;
	struct o2ib_ni *ni = NULL;
	int err, cookie;

	known_flags |= O2IB_REQUEST_SOURCE | O2IB_REQUEST_TELL_MISS;
	if (wish->portal >= O2IB_PORTALS || wish->flags & ~known_flags ||
	    !wish->nid || wish->nid == O2IB_NID_ANY || !o2ib_iter_valid(&wish->data))
		return -EINVAL;
	if (iov_iter_count(&wish->data) > O2IB_MTU)
		return -EMSGSIZE;
	if (READ_ONCE(endpoint->closing))
		return -ESHUTDOWN;

	cookie = o2ib_nets_lock();
	if (wish->nid != O2IB_NID_LO && !o2ib_ni_with_nid(wish->nid)) {
		ni = o2ib_choose_ni(o2ib_nid_net(wish->gateway ?: wish->nid), source, ping);
		err = -ENETUNREACH;
		if (!ni)
			goto out;
	}
	request = request_alloc(endpoint, wish, type);
	err = request ? launch(request, ni, wish->timeout_ms) : -ENOMEM;
out:
	o2ib_nets_unlock(cookie);
	return err;
}

int o2ib_put(struct o2ib_endpoint *endpoint, const struct o2ib_request *request)
{
	return start_request(endpoint, request, O2IB_HDR_PUT, O2IB_REQUEST_ACK);
}
EXPORT_SYMBOL_GPL(o2ib_put);

int o2ib_get(struct o2ib_endpoint *endpoint, const struct o2ib_request *request)
{
	return start_request(endpoint, request, O2IB_HDR_GET,
			     O2IB_REQUEST_FULL_REPLY);
}
EXPORT_SYMBOL_GPL(o2ib_get);
