/* SPDX-License-Identifier: GPL-2.0 */
/* One message of the upper layer, from its acceptance to its finish upcall. */
#ifndef O2IB_TRANSPORT_OP_H
#define O2IB_TRANSPORT_OP_H

#include "proto/wire.h"
#include "transport/ni.h"

enum o2ib_op_kind {
	O2IB_OP_SEND,		/* we send an IMMEDIATE */
	O2IB_OP_RECEIVE,	/* we took one, or took no bytes */
	O2IB_OP_PUT_SOURCE,
	O2IB_OP_PUT_SINK,
	O2IB_OP_GET_SOURCE,
	O2IB_OP_GET_SINK,
};

/* What an operation waits for. It is on the one list of that name. */
enum o2ib_step {
	O2IB_STEP_CREDIT,
	O2IB_STEP_OFFER,	/* a region, and room to post its PUT_ACK */
	O2IB_STEP_WRITE,	/* room to post its writes and DONE */
	O2IB_STEP_INVALIDATE,	/* room to post its key's invalidation */
	O2IB_STEP_ANSWER,
	O2IB_STEP_COMPLETION,	/* of its last work request */
	O2IB_STEP_UPCALL,
	O2IB_CONN_STEPS,
	O2IB_STEP_CONNECT = O2IB_CONN_STEPS,	/* on peer->waiting */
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

struct o2ib_op {
	struct list_head entry;
	struct work_struct finish_work;
	struct o2ib_ni *ni;
	u64 peer;
	enum o2ib_op_kind kind;
	enum o2ib_step step;
	void *token;
	void *reply_token;
	unsigned long started;
	unsigned long deadline;

	struct o2ib_hdr hdr;
	struct iov_iter data;
	u64 cookie;
	u64 peer_cookie;
	u32 sq_end;		/* just past its latest work request */
	struct o2ib_delivery *request;	/* a PUT_REQ that is yet to be answered */
	struct o2ib_mapping map;
	struct o2ib_region *region;
	enum o2ib_reason lacks;		/* a region or memory, to be mapped */
	bool exposed;			/* the region's key may be valid */
	struct o2ib_writer writer;

	bool short_get;		/* its bytes travel in the answer */
	bool unsent;
	bool in_grace;		/* given up, but the device still has its pages */
	bool orphan;		/* its message has finished; see o2ib_op_finish_early() */
	bool settled;		/* @reason and @length are final */
	enum o2ib_reason reason;
	const char *cause;	/* if set, it says more than the text of @reason */
	u32 length;
};

static inline bool o2ib_op_is_sink(const struct o2ib_op *op)
{
	return op->kind == O2IB_OP_PUT_SINK || op->kind == O2IB_OP_GET_SINK;
}

/* The first outcome stands. */
static inline void o2ib_op_settle(struct o2ib_op *op, enum o2ib_reason reason)
{
	if (!op->settled)
		op->reason = reason;
	op->settled = true;
}

int o2ib_ops_init(void);
void o2ib_ops_exit(void);
struct o2ib_op *o2ib_op_create(struct o2ib_ni *ni, u64 peer, void *token);
void o2ib_op_finish(struct o2ib_op *op);
void o2ib_op_finish_later(struct o2ib_op *op, enum o2ib_reason reason);
bool o2ib_op_finish_early(struct o2ib_op *op);

#endif
