// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>

#include "proto/credits.h"

static bool is_request(u8 type)
{
	return type == O2IB_PUT_REQ || o2ib_is_get_request(type);
}

static bool is_answer(u8 type)
{
	return type == O2IB_PUT_ACK || type == O2IB_PUT_NAK ||
	       type == O2IB_GET_DONE || type == O2IB_GET_DATA;
}

static bool is_credited(u8 type)
{
	return type == O2IB_IMMEDIATE || type == O2IB_WITHDRAW || is_request(type);
}

/*
 * @hiw is a share of @peer_credits, and is scaled to the agreed depth. With
 * less than half, more NOOPs could be in flight than the peer has room for.
 */
void o2ib_credits_init(struct o2ib_credits *credits, u16 depth,
		       unsigned int hiw, unsigned int peer_credits)
{
	*credits = (struct o2ib_credits) {
		.depth = depth,
		.high_water = clamp_t(unsigned int, depth * hiw / peer_credits,
				      DIV_ROUND_UP(depth, 2), depth),
		.send = depth,
		.reserved = depth,
	};
}

bool o2ib_credits_allow(const struct o2ib_credits *credits, u8 type)
{
	if (is_request(type) && !credits->reserved)
		return false;
	return !is_credited(type) || credits->send;
}

/* Pays for a message that is allowed. Returns the credits that it carries. */
u8 o2ib_credits_spend(struct o2ib_credits *credits, u8 type)
{
	u8 returned = credits->owed;

	credits->send -= is_credited(type);
	credits->reserved -= is_request(type);
	credits->unanswered -= is_answer(type);
	credits->owed = 0;
	return returned;
}

/* Holding the peer to its credits bounds what it can make us allocate. */
enum o2ib_reason o2ib_credits_receive(struct o2ib_credits *credits, u8 type,
				      u8 returned)
{
	if (credits->send + returned > credits->depth)
		return O2IB_BAD_CREDITS;
	if (is_credited(type) &&
	    credits->held + credits->owed >= credits->depth)
		return O2IB_BAD_OVERSPEND;
	if (is_request(type) && credits->unanswered >= credits->depth)
		return O2IB_BAD_OVERSPEND;

	credits->send += returned;
	credits->held += is_credited(type);
	credits->unanswered += is_request(type);
	return O2IB_OK;
}

/*
 * A received message has let go of its buffer. The caller has matched an
 * answer or a PUT_DONE with its request. A PUT_REQ that we acknowledge keeps
 * its credit, as room for the PUT_DONE. A buffer that is shared is posted again
 * by its last message, whose credit covers it until then.
 */
void o2ib_credits_repost(struct o2ib_credits *credits, u8 type, bool put_acked)
{
	if (is_answer(type)) {
		credits->reserved++;
	} else if ((is_credited(type) || type == O2IB_PUT_DONE) && !put_acked) {
		credits->held--;
		credits->owed++;
	}
}
