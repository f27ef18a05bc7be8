// SPDX-License-Identifier: GPL-2.0
/* Commands that open connections, from either side. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "peer.h"

#define DEFAULT_STAMP	0x0005112233445566
#define MOST_DEPTH	255
#define CROWD_BATCH	16

static void adopt(struct link *link, const char *name)
{
	snprintf(link->name, sizeof(link->name), "%s", name);
	link->nid = option("nid", link->nid);
	link->stamp = option("stamp", DEFAULT_STAMP);
	link->pieces = 1;
	configure(link);
}

static struct message *offer(struct link *link, enum type type, int depth,
			     int frags)
{
	struct message *message = compose(link, type);

	set(message, F_DEPTH, depth);
	set(message, F_FRAGS, frags);
	set(message, F_MSG_SIZE, BUFFER_SIZE);
	set(message, F_CREDITS, option("extensions", 0));
	finish_message(link, message);
	link->extensions = get(message, F_CREDITS);
	flow_start(link, MIN(get(message, F_DEPTH), MOST_DEPTH));
	return message;
}

static struct link *dial(const char *name, uint32_t address)
{
	struct link *link = link_resolve(address, option("port", 0));
	struct message *request;

	adopt(link, name);
	request = offer(link, CONNREQ, 8, 256);
	link_connect(link, request, option("hold", false));
	free(request);
	return link;
}

static bool read_accept(struct link *link)
{
	const struct message *accept = link->handshake;
	const char *flaw = message_flaw(accept);

	if (flaw)
		return fail("the target accepted with %s", flaw);
	if (accept->type != CONNACK || get(accept, F_SRC_NID) != target_nid ||
	    get(accept, F_DST_NID) != link->nid ||
	    get(accept, F_DST_STAMP) != link->stamp ||
	    get(accept, F_DEPTH) > (uint64_t)link->depth ||
	    get(accept, F_CREDITS) & ~link->extensions)
		return fail("the target's CONNACK does not suit our request");
	link->target_stamp = get(accept, F_SRC_STAMP);
	link->extensions = get(accept, F_CREDITS);
	flow_start(link, get(accept, F_DEPTH));
	return check_target(link->target_stamp);
}

static bool await_verdict(struct link *link)
{
	if (!await(link->state != CONNECTING, PATIENCE_MS))
		return fail("the target neither accepts nor rejects");
	if (!link->handshake)
		return fail("connecting failed with status %d", link->cm_status);
	return link->handshake->type == REJECT || read_accept(link);
}

bool run_connect(const char *name)
{
	struct link *link;

	drop_links(name);
	link = dial(name, option("from", 0));
	if (option_text("vanish_us")) {
		usleep(option("vanish_us", 0));
		link_free(link);
		return true;
	}
	if (!await_verdict(link))
		return false;
	say(" verdict=%s", type_name(link->handshake->type));
	describe(link->handshake);
	return true;
}

/* Many connections under one name, from "addresses" consecutive addresses. */
bool run_crowd(const char *name)
{
	unsigned int count = option("count", 1), accepted = 0;
	struct link *batch[CROWD_BATCH];

	for (unsigned int first = 0; first < count; first += CROWD_BATCH) {
		unsigned int size = MIN(CROWD_BATCH, count - first);

		for (unsigned int i = 0; i < size; i++)
			batch[i] = dial(name, option("from", 0) +
					(first + i) % option("addresses", 1));
		for (unsigned int i = 0; i < size; i++) {
			if (!await_verdict(batch[i]))
				return false;
			accepted += batch[i]->handshake->type == CONNACK;
		}
	}
	say(" accepted=%u rejected=%u", accepted, count - accepted);
	return true;
}

static struct link *unclaimed_request(uint32_t address)
{
	struct link *link;

	TAILQ_FOREACH(link, &links, next)
		if (!*link->name && (!address || (uint32_t)link->nid == address))
			return link;
	return NULL;
}

bool run_request(const char *name)
{
	uint32_t address = option("to", 0);
	const struct message *request;
	struct link *link;

	drop_links(name);
	if (!await(unclaimed_request(address), option("ms", PATIENCE_MS))) {
		say(" type=none");
		return true;
	}
	link = unclaimed_request(address);
	request = link->handshake;
	adopt(link, name);
	link->target_stamp = get(request, F_SRC_STAMP);
	if (!check_target(link->target_stamp)) {
		link_free(link);
		return false;
	}
	if (message_flaw(request))
		return fail("the target dialled with %s", message_flaw(request));
	if (request->type != CONNREQ || get(request, F_SRC_NID) != target_nid ||
	    get(request, F_DST_NID) != link->nid)
		return fail("the target's CONNREQ has a wrong type or NID");
	say(" port=%u", be16toh(rdma_get_dst_port(link->id)));
	describe(request);
	return true;
}

bool run_accept(struct link *link)
{
	struct message *accept;

	if (link->state != REQUESTED)
		return fail("%s has no request to accept", link->name);
	link->stamp = option("stamp", link->stamp);
	configure(link);
	accept = offer(link, CONNACK, get(link->handshake, F_DEPTH),
		       get(link->handshake, F_FRAGS));
	link_accept(link, accept);
	free(accept);
	return await(link->state != CONNECTING, PATIENCE_MS) ||
	       fail("the target does not finish the handshake");
}

bool run_reject(struct link *link)
{
	struct message *reject;
	int error;

	configure(link);
	reject = message_new(REJECT, link->big_endian);
	set(reject, F_REJECT_STAMP, link->stamp);
	set(reject, F_REJECT_DEPTH, 8);
	set(reject, F_REJECT_FRAGS, 256);
	set(reject, F_REJECT_MSG_SIZE, BUFFER_SIZE);
	finish_message(link, reject);
	error = rdma_reject(link->id, reject->bytes, reject->size);
	free(reject);
	link_free(link);
	return !error || fail("cannot reject: %m");
}

bool run_establish(struct link *link)
{
	if (link->state != HELD || rdma_establish(link->id))
		return fail("%s cannot be established", link->name);
	link->state = ESTABLISHED;
	return true;
}
