// SPDX-License-Identifier: GPL-2.0
/* Envelopes and credits: keeps our own account, and audits the target's. */
#include <stdlib.h>

#include "peer.h"

static bool is_request(enum type type)
{
	return type == PUT_REQ || type == GET_REQ || type == GET_SHORT;
}

static bool costs_credit(enum type type)
{
	return type == IMMEDIATE || type == WITHDRAW || is_request(type);
}

struct message *compose(const struct link *link, enum type type)
{
	struct message *message = message_new(type, link->big_endian);

	set(message, F_SRC_NID, link->nid);
	set(message, F_SRC_STAMP, link->stamp);
	set(message, F_DST_NID, target_nid);
	set(message, F_DST_STAMP, link->target_stamp);
	return message;
}

struct message *compose_header(const struct link *link, enum type type,
			       enum operation operation)
{
	struct message *message = compose(link, type);

	message->operation = operation;
	set(message, F_OPERATION, operation);
	set(message, F_TO_NID, target_nid);
	set(message, F_FROM_NID, link->nid);
	set(message, F_TO_PID, LUSTRE_PID);
	set(message, F_FROM_PID, LUSTRE_PID);
	return message;
}

void flow_start(struct link *link, int depth)
{
	link->depth = depth;
	link->credits = depth;
	link->reserved = depth;
	link->target_credits = depth;
}

/* With replay, a position and a count stand in their place. */
static bool has_right_stamps(struct link *link, uint64_t theirs, uint64_t ours)
{
	uint64_t before = link->acknowledged;

	if (!(link->extensions & REPLAY))
		return theirs == link->target_stamp && ours == link->stamp;
	link->acknowledged = ours;
	return theirs == link->seen.messages && ours >= before && ours <= link->sent;
}

static const char *flaw_on_link(struct link *link, const struct message *message)
{
	const char *flaw = message_flaw(message);

	if (flaw)
		return flaw;
	if (get(message, F_SRC_NID) != target_nid ||
	    get(message, F_DST_NID) != link->nid ||
	    !has_right_stamps(link, get(message, F_SRC_STAMP), get(message, F_DST_STAMP)))
		return "a wrong NID, stamp, position or count";
	if (link->credits > link->depth)
		return "credits that it did not hold";
	if (link->target_credits < 0)
		return "no credit to pay for it";
	return NULL;
}

void flow_arrived(struct link *link, struct message *message)
{
	const char *flaw;

	link->seen.messages++;
	link->seen.noops += message->type == NOOP;
	link->seen.summed += !!get(message, F_CHECKSUM);
	link->credits += get(message, F_CREDITS);
	link->target_credits -= costs_credit(message->type);

	flaw = flaw_on_link(link, message);
	if (flaw) {
		fail("%s: the target sent type %#x with %s", link->name,
		     message->type, flaw);
		free(message);
		return;
	}
	STAILQ_INSERT_TAIL(&link->inbox, message, next);
}

/* A PUT_REQ's credit goes back with our PUT_NAK, or after its PUT_DONE. */
struct message *flow_take(struct link *link)
{
	struct message *message = STAILQ_FIRST(&link->inbox);

	if (!message)
		return NULL;
	STAILQ_REMOVE_HEAD(&link->inbox, next);
	switch (message->type) {
	case IMMEDIATE:
	case WITHDRAW:
	case GET_REQ:
	case GET_SHORT:
	case PUT_DONE:
		link->owed++;
		break;
	case PUT_ACK:
	case PUT_NAK:
	case GET_DONE:
	case GET_DATA:
		link->reserved++;
		break;
	default:
		break;
	}
	return message;
}

void flow_spend(struct link *link, struct message *message)
{
	link->credits -= costs_credit(message->type);
	link->reserved -= is_request(message->type);
	link->owed += message->type == PUT_NAK;
	set(message, F_CREDITS, link->owed);
	link->target_credits += link->owed;
	link->owed = 0;
	link->sent++;
	if (link->extensions & REPLAY) {
		set(message, F_SRC_STAMP, link->sent);
		set(message, F_DST_STAMP, link->seen.messages);
	}
}

static void transmit(struct link *link, struct message *message)
{
	flow_spend(link, message);
	set(message, F_CHECKSUM, message_sum(message, link->sum));
	if (!pack_has_room(link, message))
		pack_flush(link);
	pack_add(link, message, 0);
	if (!uses(link, PACK))
		pack_flush(link);
	free(message);
}

/* Takes the message over. One that costs nothing never waits for others. */
void flow_queue(struct link *link, struct message *message)
{
	if (costs_credit(message->type))
		STAILQ_INSERT_TAIL(&link->outbox, message, next);
	else
		transmit(link, message);
}

static bool serve_one(struct link *link)
{
	struct message *message = STAILQ_FIRST(&link->outbox);

	if (message && link->credits > 0 &&
	    (link->reserved > 0 || !is_request(message->type))) {
		STAILQ_REMOVE_HEAD(&link->outbox, next);
		transmit(link, message);
		return true;
	}
	message = STAILQ_FIRST(&link->inbox);
	if (message && message->type == link->stop_at) {
		link->manual = true;
		return false;
	}
	if (flow_take(link)) {
		transfer_handle(link, message);
		free(message);
		return true;
	}
	if (link->owed && 2 * link->owed >= link->depth) {
		transmit(link, compose(link, NOOP));
		return true;
	}
	return false;
}

void flow_serve(struct link *link)
{
	if (link->manual || (link->state != ESTABLISHED && link->state != HELD))
		return;
	/* More may arrive while a send waits for room. */
	do {
		while (serve_one(link))
			;
		pack_flush(link);
	} while (!link->manual && !STAILQ_EMPTY(&link->inbox));
}
