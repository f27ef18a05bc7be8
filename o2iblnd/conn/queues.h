/* SPDX-License-Identifier: GPL-2.0 */
/* The send and receive queues of a connection. */
#ifndef O2IB_CONN_QUEUES_H
#define O2IB_CONN_QUEUES_H

#include <linux/kfifo.h>

#include "device/srq.h"
#include "proto/wire.h"

/* A connection counts as moving bulk data for so many requests after a write or a registration. */
#define O2IB_BULK_TRAIL	32

union o2ib_wr {
	struct ib_send_wr send;
	struct ib_rdma_wr rdma;
	struct ib_reg_wr reg;
};

/* Work requests are numbered, and complete in order. */
struct o2ib_sq {
	u32 depth;
	u32 max_inline;
	u32 next;			/* the next request's number */
	u32 done;			/* all before this have completed */
	unsigned long last_done;	/* when @done last moved, or the queue was empty */
	u8 bulk_trail;			/* what is left of O2IB_BULK_TRAIL */
	bool failed;			/* completions prove nothing more */
	bool cut_short;			/* a post was refused part-way */
	DECLARE_KFIFO_PTR(signals, u32);	/* @done after each signal */
	struct ib_cqe signalled;
	struct ib_cqe unsignalled;

	struct list_head free_buffers;
	struct list_head busy_buffers;
	struct list_head kept_buffers;	/* see send_buffer.c */
	unsigned int buffers_without_copies;
	unsigned int noops;		/* among the busy */

	/* The chain being built. It is empty whenever the lock is free. */
	unsigned int nr_wrs;
	unsigned int nr_sges;
	union o2ib_wr *wrs;
	struct ib_sge *sges;
	struct o2ib_send_buffer *open;	/* the last request's, while it fills */
};

/* Replay has to know what became of a request. Any other delivery is always "over". */
enum o2ib_delivery_state {
	O2IB_DELIVERY_OVER,
	O2IB_DELIVERY_OPEN,	/* the peer has been given no answer */
	O2IB_DELIVERY_REFUSED,	/* and the peer may not know */
};

/* A credited message. It keeps its buffer until the upper layer answers. */
struct o2ib_delivery {
	struct o2ib_conn *conn;
	struct o2ib_receive_buffer *buffer;	/* NULL if a shared queue took it back */
	struct list_head entry;		/* in a list of rq, or of replay */
	struct o2ib_msg msg;
	s32 refusal;			/* the status to answer with */
	enum o2ib_delivery_state state;
	u64 position;			/* of the refusal, once that is sent */
};

struct o2ib_rq {
	/* Either buffers of its own, */
	struct o2ib_receive_buffer *buffers;
	unsigned int nr_buffers;
	void *bytes;			/* of them all, side by side */
	size_t nr_bytes;
	unsigned int nr_posted;
	/* or a place in a shared queue. */
	struct o2ib_srq *srq;
	struct o2ib_srq_member member;

	u32 buffer_size;
	struct ib_recv_wr *reposts;	/* posted ahead of the next send */
	struct o2ib_delivery *deliveries;	/* one for each credit */
	unsigned int nr_deliveries;
	struct list_head unused;
	struct list_head arrivals;	/* for the upper layer */
	unsigned int nr_arrivals;
	struct list_head refusals;	/* requests to answer with no data */
};

static inline u32 o2ib_sq_room(const struct o2ib_sq *sq)
{
	return sq->depth - (sq->next - sq->done);
}

static inline bool o2ib_sq_completed(const struct o2ib_sq *sq, u32 end)
{
	return (s32)(sq->done - end) >= 0;
}

static inline bool o2ib_sq_is_empty(const struct o2ib_sq *sq)
{
	return sq->done == sq->next;
}

/* Unlike o2ib_sq_is_empty(), this also comes true if the requests were flushed. */
static inline bool o2ib_sq_is_back(struct o2ib_sq *sq)
{
	return kfifo_is_empty(&sq->signals);
}

#endif
