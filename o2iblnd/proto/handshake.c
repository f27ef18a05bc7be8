// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>

#include "proto/handshake.h"

/* Reject statuses of the InfiniBand CM. iWARP's are negative errnos. */
#define CM_INVALID_SERVICE_ID	8
#define CM_STALE_CONN		10
#define CM_CONSUMER_DEFINED	28

/* Stock gives up a tie-break after 20 rejects, so outlast that. */
#define MAX_RETRIES		40
#define RETRY_STEP_MS		10
#define PAUSE_STEPS		5

static bool limits_possible(const struct o2ib_limits *limits)
{
	return limits->depth && limits->frags &&
	       limits->msg_size <= O2IB_MSG_SIZE;
}

/*
 * The verdict depends on no earlier request, so a repeated one gets the same.
 * A new stamp is accepted at once, and retires old connections only when its
 * own is established, which a stale request never is.
 */
enum o2ib_reason o2ib_judge_request(const struct o2ib_msg *request,
				    const struct o2ib_passive *passive,
				    struct o2ib_limits *agreed)
{
	const struct o2ib_limits *offer = &request->limits;

	if (request->type != O2IB_CONNREQ)
		return O2IB_BAD_TYPE;
	if (!passive->self.nid)
		return O2IB_BAD_DESTINATION;
	if (passive->require_privileged_port &&
	    passive->src_port >= O2IB_PRIVILEGED_PORTS)
		return O2IB_BAD_PORT;
	if (o2ib_nid_net(request->src.nid) != o2ib_nid_net(passive->self.nid) ||
	    !request->src.stamp)
		return O2IB_BAD_SOURCE;
	if (o2ib_nid_addr(request->src.nid) != passive->src_addr &&
	    !passive->allow_nid_mismatch)
		return O2IB_BAD_ADDRESS;
	if (request->dst.stamp && request->dst.stamp != passive->self.stamp)
		return O2IB_BAD_STAMP;
	if (!limits_possible(offer))
		return O2IB_BAD_LIMITS;
	/* Stock takes a lower depth best from a reject, but not on iWARP. */
	if (offer->depth > passive->max_depth && !passive->iwarp)
		return O2IB_TOO_DEEP;

	agreed->depth = min(offer->depth, passive->max_depth);
	agreed->frags = min_t(u16, offer->frags, O2IB_MAX_FRAGS);
	agreed->msg_size = O2IB_MSG_SIZE;
	agreed->extensions = offer->extensions & passive->extensions;
	return O2IB_OK;
}

static enum o2ib_reject_code reject_code(enum o2ib_reason reason)
{
	if (reason == O2IB_TOO_DEEP)
		return O2IB_REJECT_QUEUE_SIZE;
	if (reason == O2IB_BAD_STAMP)
		return O2IB_REJECT_STALE;
	if (o2ib_reasons[reason].blame == O2IB_BLAME_LOCAL)
		return O2IB_REJECT_NO_RESOURCES;
	return O2IB_REJECT_FATAL;
}

struct o2ib_reject o2ib_make_reject(enum o2ib_reason reason,
				    const struct o2ib_passive *passive)
{
	return (struct o2ib_reject) {
		.version = O2IB_VERSION,
		.code = reject_code(reason),
		.stamp = passive->self.stamp,
		.limits.depth = passive->max_depth,
		.limits.frags = passive->self.nid ? O2IB_MAX_FRAGS : 0,
		.limits.msg_size = O2IB_MSG_SIZE,
	};
}

enum o2ib_reason o2ib_judge_accept(const struct o2ib_msg *accept,
				   const struct o2ib_end *self, u64 peer_nid,
				   const struct o2ib_limits *offer)
{
	if (accept->type != O2IB_CONNACK)
		return O2IB_BAD_TYPE;
	if (accept->src.nid != peer_nid)
		return O2IB_BAD_SOURCE;
	if (accept->dst.nid != self->nid)
		return O2IB_BAD_DESTINATION;
	if (accept->dst.stamp != self->stamp || !accept->src.stamp)
		return O2IB_BAD_STAMP;
	if (!limits_possible(&accept->limits) ||
	    accept->limits.depth > offer->depth ||
	    accept->limits.frags > offer->frags ||
	    accept->limits.extensions & ~offer->extensions)
		return O2IB_BAD_LIMITS;
	return O2IB_OK;
}

static enum o2ib_reason judge_reject_data(const struct o2ib_reject *reject,
					  struct o2ib_limits *offer,
					  bool *retry)
{
	const struct o2ib_limits *theirs = &reject->limits;

	if (reject->version != O2IB_VERSION)
		return O2IB_REFUSED_VERSION;

	switch (reject->code) {
	case O2IB_REJECT_RACE:
		*retry = true;
		return O2IB_REFUSED_RACE;
	case O2IB_REJECT_STALE:
		*retry = true;
		return O2IB_REFUSED_STALE;
	case O2IB_REJECT_QUEUE_SIZE:
		*retry = theirs->depth && theirs->depth < offer->depth;
		if (*retry)
			offer->depth = theirs->depth;
		return O2IB_REFUSED_DEPTH;
	case O2IB_REJECT_FRAGS:
		/* A stack that cannot register memory asks for more. */
		*retry = theirs->frags && theirs->frags != offer->frags &&
			 theirs->frags <= O2IB_MAX_FRAGS;
		if (*retry)
			offer->frags = theirs->frags;
		return O2IB_REFUSED_FRAGS;
	case O2IB_REJECT_NO_RESOURCES:
		return O2IB_REFUSED_RESOURCES;
	case O2IB_REJECT_INCOMPATIBLE:
		return O2IB_REFUSED_VERSION;
	case O2IB_REJECT_EARLY:
		return O2IB_REFUSED_NID;
	case O2IB_REJECT_FATAL:
		/* No stamp means that it found no interface for the request. */
		return reject->stamp ? O2IB_REFUSED : O2IB_REFUSED_NID;
	default:
		return O2IB_REFUSED;
	}
}

/* Names a reject. If @retry is set, @offer is the one to try next. */
enum o2ib_reason o2ib_judge_reject(int cm_status, const void *data, size_t size,
				   struct o2ib_limits *offer, bool *retry)
{
	struct o2ib_reject reject;

	*retry = false;
	/* Trust the magic and not the status, which differs among drivers. */
	if (o2ib_decode_reject(data, size, &reject))
		return judge_reject_data(&reject, offer, retry);

	if (cm_status == CM_STALE_CONN) {
		*retry = true;
		return O2IB_REFUSED_STALE;
	}
	/* The CM itself sends the second if the port is open elsewhere. */
	if (cm_status == CM_INVALID_SERVICE_ID ||
	    cm_status == CM_CONSUMER_DEFINED || cm_status < 0)
		return O2IB_NO_LISTENER;
	return O2IB_REFUSED;
}

/* How long to wait after so many rejects in a row; negative to give up. */
int o2ib_retry_delay_ms(unsigned int failures)
{
	if (failures > MAX_RETRIES)
		return -1;
	/* Depth, fragments and stamp may each need one prompt retry. */
	return failures <= 3 ? 0 : failures * RETRY_STEP_MS;
}

/* How long to leave a peer alone after so many failed connects in a row. */
unsigned int o2ib_dial_pause_ms(unsigned int failures)
{
	return failures < PAUSE_STEPS ?
	       O2IB_MAX_PAUSE_MS >> (PAUSE_STEPS - failures) : O2IB_MAX_PAUSE_MS;
}

/* Does a message belong on the established connection between these ends? */
enum o2ib_reason o2ib_judge_message(const struct o2ib_msg *msg,
				    const struct o2ib_end *self,
				    const struct o2ib_end *peer)
{
	if (msg->src.nid != peer->nid)
		return O2IB_BAD_SOURCE;
	if (msg->dst.nid != self->nid)
		return O2IB_BAD_DESTINATION;
	if (msg->src.stamp != peer->stamp || msg->dst.stamp != self->stamp)
		return O2IB_BAD_STAMP;
	if (o2ib_is_handshake(msg->type))
		return O2IB_BAD_TYPE;
	return O2IB_OK;
}
