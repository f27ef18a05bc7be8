// SPDX-License-Identifier: GPL-2.0
/* The PUT and GET exchanges, from either end, as the protocol wants them. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "peer.h"

#define STATUS_NO_MATCH	(-61)

/* What a transfer may be waiting for. */
enum {
	WAIT_PUT_ACK	= 1,	/* or PUT_NAK */
	WAIT_PUT_DONE	= 2,
	WAIT_GET_DONE	= 4,
	WAIT_RESPONSE	= 8,	/* LNet's ACK or REPLY */
	WAIT_GET_DATA	= 16,	/* or a GET_DONE that tells of failure */
};

struct transfer {
	LIST_ENTRY(transfer) next;
	uint64_t id;		/* serves as its cookie and as its handle */
	unsigned int waits;
	struct region *memory;
	uint32_t length;
	struct request request;	/* if it is ours */
	struct message header;	/* if it is the target's PUT_REQ */
};

static struct transfer *transfer_new(struct link *link, unsigned int waits)
{
	/* No byte repeats, so a cookie that is swapped does not come back. */
	static uint64_t last_id = 0x0102030405060708;
	struct transfer *transfer = allocate(sizeof(*transfer));

	transfer->id = ++last_id;
	transfer->waits = waits;
	LIST_INSERT_HEAD(&link->transfers, transfer, next);
	return transfer;
}

static void transfer_free(struct transfer *transfer)
{
	LIST_REMOVE(transfer, next);
	region_put(transfer->memory);
	free(transfer);
}

void transfer_forget(struct link *link)
{
	while (!LIST_EMPTY(&link->transfers))
		transfer_free(LIST_FIRST(&link->transfers));
	link->open_requests = 0;
}

static struct transfer *find(struct link *link, uint64_t id, unsigned int wait)
{
	struct transfer *transfer;

	LIST_FOREACH(transfer, &link->transfers, next) {
		if (transfer->id == id && transfer->waits & wait) {
			transfer->waits &= ~wait;
			return transfer;
		}
	}
	fail("%s: the target answered %#lx, which we did not ask", link->name, id);
	return NULL;
}

static void finish(struct link *link, struct transfer *transfer, int status,
		   const uint8_t *bytes)
{
	if (transfer->request.done) {
		transfer->request.done(&transfer->request, status, bytes);
		link->open_requests--;
	}
	transfer_free(transfer);
}

static void offer_sink(struct link *link, struct transfer *transfer,
		       struct message *message, uint32_t length)
{
	transfer->memory = sink_new(length, link->pieces);
	if (link->extensions & INVALIDATE)
		link_open_window(link, transfer->memory);
	set_descriptor(message, &transfer->memory->sink);
}

static enum type request_type(const struct link *link,
			      const struct request *request)
{
	if (!request->rdma)
		return IMMEDIATE;
	if (request->operation == PUT)
		return PUT_REQ;
	return uses(link, LARGE) && request->size <= MOST_SHORT ? GET_SHORT : GET_REQ;
}

/* Sends a PUT or REPLY whose header is filled in. */
static void send_payload(struct link *link, struct transfer *transfer,
			 struct message *message, const uint8_t *bytes,
			 uint32_t length)
{
	set(message, F_PAYLOAD, length);
	if (message->type == IMMEDIATE) {
		memcpy(message->bytes + PAYLOAD_AT, bytes, length);
		set_length(message, PAYLOAD_AT + length);
	} else {
		transfer->waits |= WAIT_PUT_ACK;
		transfer->memory = region_get(length);
		transfer->length = length;
		memcpy(transfer->memory->bytes, bytes, length);
		set(message, F_REQUEST_COOKIE, transfer->id);
	}
	flow_queue(link, message);
}

void transfer_start(struct link *link, const struct request *request)
{
	struct transfer *transfer = transfer_new(link, WAIT_RESPONSE);
	struct message *message;

	message = compose_header(link, request_type(link, request),
				 request->operation);
	transfer->request = *request;
	link->open_requests++;
	set(message, F_FROM_NID, request->from_nid);
	set(message, F_HANDLE, transfer->id);
	set(message, F_HANDLE2, ~transfer->id >> 1);
	set(message, F_MATCH, request->match);

	if (request->operation == PUT) {
		set(message, F_PUT_DATA, request->hdr_data);
		set(message, F_PUT_PORTAL, request->portal);
		set(message, F_PUT_OFFSET, request->offset);
		send_payload(link, transfer, message, request->source,
			     request->size);
		return;
	}
	set(message, F_GET_PORTAL, request->portal);
	set(message, F_GET_OFFSET, request->offset);
	set(message, F_GET_LENGTH, request->size);
	if (request->rdma)
		set(message, F_REQUEST_COOKIE, transfer->id);
	if (message->type == GET_SHORT) {
		transfer->waits = WAIT_GET_DATA;
	} else if (message->type == GET_REQ) {
		transfer->waits = WAIT_GET_DONE;
		offer_sink(link, transfer, message, request->size);
	}
	flow_queue(link, message);
}

static void send_outcome(struct link *link, enum type type, uint64_t cookie,
			 int status, uint32_t rkey)
{
	struct message *message = compose(link, type);

	if (status > 0 && uses(link, INVALIDATE))
		message->invalidates = rkey;
	set(message, F_COOKIE, cookie);
	set(message, F_STATUS, status);
	flow_queue(link, message);
}

static struct message *compose_response(const struct link *link,
					const struct message *to,
					enum type type, enum operation operation)
{
	struct message *message = compose_header(link, type, operation);

	set(message, F_TO_NID, get(to, F_FROM_NID));
	set(message, F_HANDLE, get(to, F_HANDLE));
	set(message, F_HANDLE2, get(to, F_HANDLE2));
	return message;
}

static void take_put(struct link *link, const struct message *put,
		     const uint8_t *bytes, uint32_t length)
{
	struct message *ack;

	if (!service_put(put, bytes, length))
		return;
	link->seen.puts++;
	if ((get(put, F_HANDLE) & get(put, F_HANDLE2)) == NO_ACK)
		return;
	ack = compose_response(link, put, IMMEDIATE, ACK);
	set(ack, F_MATCH, get(put, F_MATCH));
	set(ack, F_ACCEPTED, length);
	flow_queue(link, ack);
}

static void take_response(struct link *link, const struct message *response,
			  const uint8_t *bytes, uint32_t length)
{
	struct transfer *transfer = find(link, get(response, F_HANDLE),
					 WAIT_RESPONSE);
	const struct request *request;

	if (!transfer)
		return;
	request = &transfer->request;
	if (get(response, F_HANDLE2) != ~transfer->id >> 1 ||
	    get(response, F_TO_NID) != request->from_nid ||
	    get(response, F_FROM_NID) != target_nid ||
	    response->operation != (request->operation == PUT ? ACK : REPLY) ||
	    transfer->waits)
		fail("%s: a response does not suit its request", link->name);
	if (response->operation == ACK)
		length = get(response, F_ACCEPTED);
	finish(link, transfer, length, bytes);
}

static void take_payload(struct link *link, const struct message *header,
			 const uint8_t *bytes, uint32_t length)
{
	if (header->operation == PUT)
		take_put(link, header, bytes, length);
	else
		take_response(link, header, bytes, length);
}

static void answer_get(struct link *link, const struct message *request)
{
	static uint8_t bytes[MOST_PAYLOAD];
	int length = service_get(link, request, bytes);
	enum type type = length > (int)most_immediate(link) ? PUT_REQ : IMMEDIATE;

	if (length < 0)
		return;
	link->seen.gets++;
	send_payload(link, type == PUT_REQ ? transfer_new(link, 0) : NULL,
		     compose_response(link, request, type, REPLY), bytes, length);
}

static void on_get_req(struct link *link, const struct message *request)
{
	struct region *source = region_get(get(request, F_GET_LENGTH));
	int length = service_get(link, request, source->bytes);
	struct descriptor sink;

	get_descriptor(request, &sink);
	if (length >= 0) {
		link->seen.gets++;
		link_write(link, source, length, &sink);
	}
	region_put(source);
	send_outcome(link, GET_DONE, get(request, F_REQUEST_COOKIE),
		     length < 0 ? STATUS_NO_MATCH : length, sink.rkey);
}

static void on_get_short(struct link *link, const struct message *request)
{
	struct message *data = compose(link, GET_DATA);
	int length = service_get(link, request, data->bytes + DATA_AT);
	uint64_t cookie = get(request, F_REQUEST_COOKIE);

	if (length < 0) {
		free(data);
		send_outcome(link, GET_DONE, cookie, STATUS_NO_MATCH, 0);
		return;
	}
	link->seen.gets++;
	set(data, F_COOKIE, cookie);
	set(data, F_STATUS, length);
	set_length(data, DATA_AT + length);
	flow_queue(link, data);
}

static void on_put_req(struct link *link, const struct message *request)
{
	struct transfer *transfer = transfer_new(link, WAIT_PUT_DONE);
	struct message *ack = compose(link, PUT_ACK);

	transfer->header = *request;
	set(ack, F_COOKIE, get(request, F_REQUEST_COOKIE));
	set(ack, F_SINK_COOKIE, transfer->id);
	offer_sink(link, transfer, ack, get(request, F_PAYLOAD));
	flow_queue(link, ack);
}

static void on_put_ack(struct link *link, const struct message *ack)
{
	struct transfer *transfer = find(link, get(ack, F_COOKIE), WAIT_PUT_ACK);
	struct descriptor sink;
	uint32_t length = 0;

	if (!transfer)
		return;
	get_descriptor(ack, &sink);
	for (uint32_t i = 0; i < sink.count; i++)
		length += sink.fragments[i].length;
	if (length > transfer->length) {
		fail("%s: the target's sink exceeds the payload", link->name);
		return;
	}
	link_write(link, transfer->memory, length, &sink);
	send_outcome(link, PUT_DONE, get(ack, F_SINK_COOKIE), length, sink.rkey);
	if (!transfer->waits)
		transfer_free(transfer);
}

static void on_outcome(struct link *link, const struct message *outcome,
		       unsigned int wait)
{
	struct transfer *transfer = find(link, get(outcome, F_COOKIE), wait);
	int status = get(outcome, F_STATUS);
	const uint8_t *bytes = NULL;

	/* A PUT that is cut to nothing is still acknowledged. */
	if (!transfer || (transfer->waits && !status))
		return;
	if (outcome->invalidates &&
	    (!transfer->memory || outcome->invalidates != transfer->memory->sink.rkey))
		fail("%s: the target invalidated another's key", link->name);
	if (outcome->type == GET_DATA) {
		bytes = outcome->bytes + DATA_AT;
		if (status > (int)transfer->request.size)
			fail("%s: the target sent more than we asked", link->name);
	} else if (!transfer->memory) {
		if (status > 0)
			fail("%s: the target claims bytes that it did not send", link->name);
		status = MIN(status, 0);
	} else if (wait != WAIT_PUT_ACK) {
		bytes = sink_gather(transfer->memory, MAX(status, 0));
	}
	if (wait == WAIT_PUT_DONE && status >= 0)
		take_payload(link, &transfer->header, bytes, status);
	finish(link, transfer, status, bytes);
}

void transfer_handle(struct link *link, const struct message *message)
{
	switch (message->type) {
	case IMMEDIATE:
		if (message->operation == GET)
			answer_get(link, message);
		else
			take_payload(link, message, message->bytes + PAYLOAD_AT,
				     get(message, F_PAYLOAD));
		break;
	case PUT_REQ:
		on_put_req(link, message);
		break;
	case GET_REQ:
		on_get_req(link, message);
		break;
	case GET_SHORT:
		on_get_short(link, message);
		break;
	case PUT_ACK:
		on_put_ack(link, message);
		break;
	case PUT_NAK:
		on_outcome(link, message, WAIT_PUT_ACK);
		break;
	case PUT_DONE:
		on_outcome(link, message, WAIT_PUT_DONE);
		break;
	case GET_DONE:
		on_outcome(link, message, WAIT_GET_DONE | WAIT_GET_DATA);
		break;
	case GET_DATA:
		on_outcome(link, message, WAIT_GET_DATA);
		break;
	default:
		break;
	}
}
