/* SPDX-License-Identifier: GPL-2.0 */
/* One try at moving a message on one connection. */
#ifndef O2IB_CONN_ATTEMPT_H
#define O2IB_CONN_ATTEMPT_H

#include <o2iblnd/lnd.h>

#include "device/device.h"
#include "proto/replay.h"

enum o2ib_kind {
	O2IB_KIND_SEND,		/* we send an IMMEDIATE */
	O2IB_KIND_RECEIVE,	/* we took one, or took no bytes */
	O2IB_KIND_PUT_SOURCE,
	O2IB_KIND_PUT_SINK,
	O2IB_KIND_GET_SOURCE,
	O2IB_KIND_GET_SINK,
	O2IB_KIND_WITHDRAW,	/* we will not continue a request that has failed */
};

/* What an attempt waits for. It is on the one list of that name. */
enum o2ib_step {
	O2IB_STEP_CREDIT,
	O2IB_STEP_OFFER,	/* a region, and room to post its PUT_ACK */
	O2IB_STEP_WRITE,	/* room to post its writes and DONE */
	O2IB_STEP_INVALIDATE,	/* room to post its key's invalidation */
	O2IB_STEP_ANSWER,
	O2IB_STEP_COMPLETION,	/* of its last work request */
	O2IB_STEP_RECEIPT,	/* the peer's acknowledgement of its DONE */
	O2IB_STEP_ENDED,	/* the owner, to take it back */
	O2IB_STEP_REPLAY,	/* another connection, since this one has closed */
	O2IB_CONN_STEPS,
	O2IB_STEP_CONNECT = O2IB_CONN_STEPS,	/* a connection; it is the owner's */
	O2IB_STEPS
};

extern const char *const o2ib_step_names[O2IB_STEPS];

/* How far a source has got with its writes. */
struct o2ib_writer {
	u32 rkey;
	u32 left;
	bool started;
	bool registered;	/* and its key is yet to be invalidated */
	struct o2ib_frag *frags;
	struct o2ib_frag *frag;
	struct o2ib_frag only_frag;
	struct scatterlist *sg;
	struct scatterlist whole;	/* a registered source */
	u32 sg_offset;
};

struct o2ib_attempt {
	struct list_head entry;
	enum o2ib_step step;

	/* What to move. The owner sets these, except for an answer to a delivery. */
	enum o2ib_kind kind;
	struct o2ib_hdr hdr;
	struct iov_iter data;
	u32 length;
	unsigned long started;

	/* How far it got. */
	bool unsent;
	unsigned long posted;		/* when its request was; the owner may clear it */
	bool settled;			/* @reason and @length are final */
	enum o2ib_reason reason;
	const char *cause;		/* if set, it says more than the text of @reason */
	enum o2ib_reason lacks;		/* a region or memory, to be mapped */
	struct o2ib_progress progress;
	bool abandoned;			/* it has no pages, and only sees the exchange out */

	/* The rest is private to this layer. */
	u64 cookie;
	u64 peer_cookie;
	u32 sq_end;			/* just past its latest work request */
	bool short_get;			/* its bytes travel in the answer */
	bool exposed;			/* a peer may have a valid key to its pages */
	struct o2ib_delivery *request;	/* a PUT_REQ that is yet to be answered */
	struct o2ib_mapping map;
	struct o2ib_region *region;
	struct o2ib_writer writer;
};

static inline bool o2ib_attempt_is_sink(const struct o2ib_attempt *attempt)
{
	return attempt->kind == O2IB_KIND_PUT_SINK || attempt->kind == O2IB_KIND_GET_SINK;
}

/* A transfer that the peer's request began. */
static inline bool o2ib_attempt_is_answer(const struct o2ib_attempt *attempt)
{
	return attempt->kind == O2IB_KIND_PUT_SINK || attempt->kind == O2IB_KIND_GET_SOURCE;
}

/* The first outcome stands. */
static inline void o2ib_attempt_settle(struct o2ib_attempt *attempt, enum o2ib_reason reason)
{
	if (!attempt->settled)
		attempt->reason = reason;
	attempt->settled = true;
}

#endif
