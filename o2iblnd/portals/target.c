// SPDX-License-Identifier: GPL-2.0
/* Serving a peer's PUT or GET, from a posted buffer or, on portal 0, a ping. */
#include "iter.h"
#include "portals/portals.h"
#include "reserve.h"

static struct o2ib_reserve incoming_reserve;

int o2ib_target_init(void)
{
	return o2ib_reserve_init(&incoming_reserve, O2IB_RESERVED_TRANSFERS,
				 sizeof(struct o2ib_incoming));
}

void o2ib_target_exit(void)
{
	o2ib_reserve_exit(&incoming_reserve);
}

static bool is_put(const struct o2ib_hdr *hdr)
{
	return le32_to_cpu(hdr->type) == O2IB_HDR_PUT;
}

static struct o2ib_wanted read_request(const struct o2ib_hdr *hdr)
{
	bool put = is_put(hdr);

	return (struct o2ib_wanted) {
		.operation = put ? O2IB_BUFFER_PUT : O2IB_BUFFER_GET,
		.nid = le64_to_cpu(hdr->src_nid),
		.pid = le32_to_cpu(hdr->src_pid),
		.portal = le32_to_cpu(put ? hdr->put.portal : hdr->get.portal),
		.match_bits = le64_to_cpu(hdr->match_bits),
		.offset = le32_to_cpu(put ? hdr->put.offset : hdr->get.offset),
		.length = le32_to_cpu(put ? hdr->payload_length :
					    hdr->get.sink_length),
	};
}

/* An ACK or REPLY goes back through whichever neighbour brought the request. */
static struct o2ib_message answer_to(const struct o2ib_hdr *request, u64 peer,
				     enum o2ib_hdr_type type)
{
	return (struct o2ib_message) {
		.peer = peer,
		.hdr.dst_nid = request->src_nid,
		.hdr.src_nid = request->dst_nid,
		.hdr.dst_pid = request->src_pid,
		.hdr.src_pid = cpu_to_le32(O2IB_PID_LUSTRE),
		.hdr.type = cpu_to_le32(type),
		.hdr.handle = request->handle,
	};
}

bool o2ib_incoming_wants_ack(const struct o2ib_incoming *incoming)
{
	const struct o2ib_hdr *request = &incoming->request;

	if (incoming->buffer &&
	    incoming->buffer->offer.config.flags & O2IB_BUFFER_NO_ACK)
		return false;
	return is_put(request) &&
	       (request->handle.opaque[0] & request->handle.opaque[1]) != ~0ULL;
}

static void send_ack(struct o2ib_ni *ni, const struct o2ib_hdr *request, u64 peer, u32 accepted)
{
	struct o2ib_message ack = answer_to(request, peer, O2IB_HDR_ACK);

	ack.hdr.match_bits = request->match_bits;
	ack.hdr.ack.accepted = cpu_to_le32(accepted);
	/* If this fails, the sender's deadline tells it. */
	o2ib_send(ni, &ack);
}

/* @ni is NULL if the request came from this node. */
static void incoming_finish(struct o2ib_token *token, struct o2ib_ni *ni,
			    const struct o2ib_result *result)
{
	struct o2ib_incoming *incoming = container_of(token, struct o2ib_incoming,
						      token);
	struct o2ib_transfer *transfer = &incoming->transfer;

	transfer->event.result = *result;
	if (transfer->endpoint)
		transfer->endpoint->handler(&transfer->event);
	if (ni && !result->error && o2ib_incoming_wants_ack(incoming))
		send_ack(ni, &incoming->request, token->peer, result->length);
	o2ib_transfer_put(transfer);
}

static struct o2ib_incoming *incoming_of(struct o2ib_transfer *transfer)
{
	return container_of(transfer, struct o2ib_incoming, transfer);
}

static void incoming_expire(struct o2ib_transfer *transfer)
{
	o2ib_token_abort(&incoming_of(transfer)->token);
}

static void incoming_complete(struct o2ib_transfer *transfer)
{
	struct o2ib_incoming *incoming = incoming_of(transfer);

	if (incoming->buffer)
		o2ib_buffer_put(incoming->buffer);
	kfree(incoming->long_ping);
	o2ib_reserve_give(&incoming_reserve, incoming);
}

/* Without memory it lists one NID, so that a ping is still answered. */
static void write_ping_answer(struct o2ib_incoming *incoming, struct o2ib_ni *ni)
{
	unsigned int room = min_t(unsigned int, o2ib_list_nids(NULL, 0), O2IB_PING_MAX_NIDS);
	struct bio_vec *vec = &incoming->ping_vec;
	void *answer;

	if (room > 1)
		incoming->long_ping = kmalloc(O2IB_PING_SIZE(room), GFP_NOWAIT | __GFP_NOWARN);
	answer = incoming->long_ping ?: incoming->short_ping;
	vec->bv_len = O2IB_PING_SIZE(o2ib_describe_nets(ni, answer, incoming->long_ping ? room : 1));
	vec->bv_page = virt_to_page(answer);
	vec->bv_offset = offset_in_page(answer);
}

/* A push is acknowledged, so that its sender goes on, but its data is unused. */
static int match_ping(struct o2ib_incoming *incoming, const struct o2ib_wanted *wanted,
		      struct o2ib_ni *ni)
{
	if (wanted->match_bits != O2IB_PING_MATCH_BITS)
		return -ENOENT;
	if (!is_put(&incoming->request))
		write_ping_answer(incoming, ni);
	iov_iter_bvec(&incoming->data, WRITE, &incoming->ping_vec, 1,
		      min(wanted->length, incoming->ping_vec.bv_len));
	return 0;
}

static int match_buffer(struct o2ib_incoming *incoming,
			const struct o2ib_wanted *wanted)
{
	struct o2ib_transfer *transfer = &incoming->transfer;
	bool put = is_put(&incoming->request);
	struct o2ib_buffer *buffer;
	struct o2ib_extent range;

	buffer = o2ib_buffer_match(wanted, &range);
	if (IS_ERR(buffer))
		return PTR_ERR(buffer);

	incoming->buffer = buffer;
	incoming->data = o2ib_iter_slice(&buffer->offer.config.data,
					 put ? READ : WRITE, range.offset,
					 range.length);
	transfer->event = (struct o2ib_event) {
		.type = put ? O2IB_EVENT_PUT : O2IB_EVENT_GET,
		.context = buffer->offer.config.context,
		.nid = wanted->nid,
		.pid = wanted->pid,
		.portal = wanted->portal,
		.match_bits = wanted->match_bits,
		.hdr_data = put ? incoming->request.put.hdr_data : 0,
		.requested = wanted->length,
		.offset = range.offset,
	};
	transfer->endpoint = buffer->endpoint;
	/* The transport's own deadline applies, until the endpoint closes. */
	transfer->deadline = jiffies + MAX_JIFFY_OFFSET;
	o2ib_transfer_start(transfer);
	return 0;
}

/*
 * Its token must be finished. Of the errors, -ENOENT means that no buffer matches yet.
 * Only a ping needs @ni, where it arrived; that is NULL for one from this node.
 */
struct o2ib_incoming *o2ib_incoming_match(const struct o2ib_hdr *hdr, struct o2ib_ni *ni)
{
	struct o2ib_wanted wanted = read_request(hdr);
	struct o2ib_incoming *incoming = o2ib_reserve_take(&incoming_reserve);
	int err;

	if (!incoming)
		return ERR_PTR(-ENOMEM);

	memset(incoming, 0, sizeof(*incoming));
	incoming->request = *hdr;
	incoming->token.finish = incoming_finish;
	incoming->transfer.expire = incoming_expire;
	incoming->transfer.complete = incoming_complete;
	refcount_set(&incoming->transfer.ref, 1);
	err = wanted.portal ? match_buffer(incoming, &wanted) : match_ping(incoming, &wanted, ni);
	if (!err)
		return incoming;

	o2ib_reserve_give(&incoming_reserve, incoming);
	return ERR_PTR(err);
}

static int send_reply(struct o2ib_incoming *incoming, struct o2ib_ni *ni)
{
	struct o2ib_message reply = answer_to(&incoming->request, incoming->token.peer,
					      O2IB_HDR_REPLY);

	reply.hdr.payload_length = cpu_to_le32(iov_iter_count(&incoming->data));
	reply.data = incoming->data;
	reply.token = o2ib_token_handle(&incoming->token);
	return o2ib_send(ni, &reply);
}

static void refuse_incoming(struct o2ib_incoming *incoming, int err)
{
	struct o2ib_result refusal = o2ib_refusal(err);

	incoming_finish(&incoming->token, NULL, &refusal);
}

/* For a PUT, or a GET that is answered with pages. */
static void move_data(struct o2ib_incoming *incoming, struct o2ib_delivery *delivery, u64 peer)
{
	int err;

	o2ib_token_route(&incoming->token, le64_to_cpu(incoming->request.dst_nid), peer);
	err = o2ib_receive(delivery, &incoming->data, o2ib_token_handle(&incoming->token));
	if (err)
		refuse_incoming(incoming, err);
}

/* A delivery may outlive its interface, so @ni is looked up before it is used. */
static void drop_unmatched(struct o2ib_ni *ni, struct o2ib_delivery *delivery,
			   const struct o2ib_hdr *request, u64 peer)
{
	if (o2ib_tells_miss(&request->handle)) {
		int cookie = o2ib_nets_lock();

		if (o2ib_ni_still_has(ni, le64_to_cpu(request->dst_nid)))
			send_ack(ni, request, peer, O2IB_ACK_MISSED);
		o2ib_nets_unlock(cookie);
	}
	o2ib_discard(delivery);
}

struct pending_delivery {
	struct o2ib_ni *ni;
	struct o2ib_pending pending;
	struct o2ib_delivery *delivery;
	u64 peer;
};

static void resume_delivery(struct o2ib_pending *pending, struct o2ib_incoming *incoming)
{
	struct pending_delivery *put = container_of(pending, struct pending_delivery, pending);

	if (incoming)
		move_data(incoming, put->delivery, put->peer);
	else
		drop_unmatched(put->ni, put->delivery, &pending->hdr, put->peer);
	kfree(put);
}

/* False if there is no memory for that. */
static bool offer_to_holder(struct o2ib_ni *ni, struct o2ib_delivery *delivery,
			    const struct o2ib_arrival *arrival)
{
	struct pending_delivery *put = kzalloc(sizeof(*put), GFP_NOIO | __GFP_NORETRY | __GFP_NOWARN);

	if (!put)
		return false;
	put->pending.hdr = *arrival->hdr;
	put->pending.resume = resume_delivery;
	put->ni = ni;
	put->delivery = delivery;
	put->peer = arrival->peer;
	o2ib_match_or_hold(&put->pending);
	return true;
}

void o2ib_serve_request(struct o2ib_ni *ni, struct o2ib_delivery *delivery,
			const struct o2ib_arrival *arrival)
{
	struct o2ib_incoming *incoming;
	int err;

	if (o2ib_is_holding(arrival->hdr) && offer_to_holder(ni, delivery, arrival))
		return;

	incoming = o2ib_incoming_match(arrival->hdr, ni);
	if (IS_ERR(incoming)) {
		drop_unmatched(ni, delivery, arrival->hdr, arrival->peer);
	} else if (is_put(arrival->hdr) || arrival->direct) {
		move_data(incoming, delivery, arrival->peer);
	} else {
		o2ib_discard(delivery);
		o2ib_token_route(&incoming->token, le64_to_cpu(incoming->request.dst_nid),
				 arrival->peer);
		err = send_reply(incoming, ni);
		if (err)
			refuse_incoming(incoming, err);
	}
}
