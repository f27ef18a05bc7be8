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
static struct o2ib_message answer_to(const struct o2ib_incoming *incoming,
				     enum o2ib_hdr_type type)
{
	const struct o2ib_hdr *request = &incoming->request;

	return (struct o2ib_message) {
		.peer = incoming->token.peer,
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

static void send_ack(const struct o2ib_incoming *incoming, struct o2ib_ni *ni,
		     u32 accepted)
{
	struct o2ib_message ack = answer_to(incoming, O2IB_HDR_ACK);

	ack.hdr.match_bits = incoming->request.match_bits;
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
		send_ack(incoming, ni, result->length);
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
	o2ib_reserve_give(&incoming_reserve, incoming);
}

/* A push is acknowledged, so that its sender goes on, but its data is unused. */
static bool match_ping(struct o2ib_incoming *incoming,
		       const struct o2ib_wanted *wanted)
{
	u32 length = min_t(u32, wanted->length, sizeof(incoming->ping));

	o2ib_encode_ping(le64_to_cpu(incoming->request.dst_nid), incoming->ping);
	incoming->ping_vec.bv_page = virt_to_page(incoming->ping);
	incoming->ping_vec.bv_offset = offset_in_page(incoming->ping);
	incoming->ping_vec.bv_len = sizeof(incoming->ping);
	iov_iter_bvec(&incoming->data, WRITE, &incoming->ping_vec, 1,
		      is_put(&incoming->request) ? 0 : length);
	return wanted->match_bits == O2IB_PING_MATCH_BITS;
}

static bool match_buffer(struct o2ib_incoming *incoming,
			 const struct o2ib_wanted *wanted)
{
	struct o2ib_transfer *transfer = &incoming->transfer;
	bool put = is_put(&incoming->request);
	struct o2ib_buffer *buffer;
	struct o2ib_extent range;

	buffer = o2ib_buffer_match(wanted, &range);
	if (!buffer)
		return false;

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
	return true;
}

/* NULL to drop the request. Otherwise its token must be finished. */
struct o2ib_incoming *o2ib_incoming_match(const struct o2ib_hdr *hdr)
{
	struct o2ib_wanted wanted = read_request(hdr);
	struct o2ib_incoming *incoming = o2ib_reserve_take(&incoming_reserve);

	if (!incoming)
		return NULL;

	memset(incoming, 0, sizeof(*incoming));
	incoming->request = *hdr;
	incoming->token.finish = incoming_finish;
	incoming->transfer.expire = incoming_expire;
	incoming->transfer.complete = incoming_complete;
	refcount_set(&incoming->transfer.ref, 1);
	if (wanted.portal ? match_buffer(incoming, &wanted) :
			    match_ping(incoming, &wanted))
		return incoming;

	o2ib_reserve_give(&incoming_reserve, incoming);
	return NULL;
}

static int send_reply(struct o2ib_incoming *incoming, struct o2ib_ni *ni)
{
	struct o2ib_message reply = answer_to(incoming, O2IB_HDR_REPLY);

	reply.hdr.payload_length = cpu_to_le32(iov_iter_count(&incoming->data));
	reply.data = incoming->data;
	reply.token = &incoming->token;
	return o2ib_send(ni, &reply);
}

void o2ib_serve_request(struct o2ib_ni *ni, struct o2ib_delivery *delivery,
			const struct o2ib_arrival *arrival)
{
	struct o2ib_incoming *incoming = o2ib_incoming_match(arrival->hdr);
	struct o2ib_result refusal;
	int err;

	if (!incoming) {
		o2ib_discard(delivery);
		return;
	}

	o2ib_token_route(&incoming->token, le64_to_cpu(arrival->hdr->dst_nid),
			 arrival->peer);
	if (is_put(arrival->hdr) || arrival->direct) {
		err = o2ib_receive(delivery, &incoming->data, &incoming->token);
	} else {
		o2ib_discard(delivery);
		err = send_reply(incoming, ni);
	}
	if (err) {
		refusal = o2ib_refusal(err);
		incoming_finish(&incoming->token, ni, &refusal);
	}
}
