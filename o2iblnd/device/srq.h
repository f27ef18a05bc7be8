/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A shared receive queue (SRQ). A device has one for each completion vector, for as
 * long as any queue pair uses it. Those queue pairs are its members.
 *
 * Credits promise the members more buffers than the queue has, and an empty queue
 * stalls all their peers. So nothing that one member does may keep it empty:
 *
 *  - It has a completion queue and a poller of its own. The poller moves each filled
 *    buffer to its member's inbox and posts a spare, however slow that member is. The
 *    completion queue has an entry for every posted buffer, so no peer can overrun it.
 *  - A member keeps a buffer for as long as it needs it, and a work item allocates
 *    another. Spares that go unused are freed.
 *  - A member is expelled if it takes far more than it was promised. So is the largest
 *    holder, if the queue stays empty because there is no memory.
 *
 * srq->lock is inside the members' own locks. Nothing is allocated under it but the
 * table of members, and no firmware command is issued.
 */
#ifndef O2IB_DEVICE_SRQ_H
#define O2IB_DEVICE_SRQ_H

#include <linux/rhashtable-types.h>

#include "device/device.h"

struct o2ib_srq {
	/* For creating a queue pair. */
	struct ib_srq *ib;
	struct ib_cq *cq;
	struct ib_pd *pd;

	/* The rest is private to this layer. */
	struct o2ib_device *device;
	struct list_head entry;		/* in device->srqs */
	struct kref ref;
	unsigned int vector;
	int node;
	struct work_struct poller;
	struct delayed_work refill;
	struct delayed_work trim;
	bool failed;			/* no lock: set in interrupts */
	bool ran_low;			/* likewise */
	unsigned int moves_when_low;	/* likewise */
	bool stops_silently;		/* no lock: see await_stop() */

	struct mutex lock;		/* what follows */
	bool dying;
	struct rhashtable by_qp;
	struct list_head members;
	unsigned int promised;		/* to them all */
	unsigned int goal;		/* to keep posted, if so many are promised */
	unsigned int limit;		/* the device tells us when fewer are posted */
	bool starved;			/* the last refill found no memory */
	struct list_head posted;	/* oldest first */
	unsigned int nr_posted;
	struct list_head half_filled;	/* posted, but a later one has completed */
	unsigned int nr_half_filled;
	struct list_head spare;
	unsigned int nr_spare;
	unsigned int fewest_spare;	/* since the last trim */
	unsigned int moves;		/* posts and completions */
	unsigned long last_moved;
};

struct o2ib_shared_buffer {
	struct o2ib_receive_buffer receive;
	struct ib_wc wc;		/* its completion */
	struct list_head entry;
	bool half_filled;
};

struct o2ib_srq_member {
	/* Called in any context, when one of the next three changes. */
	void (*wake)(struct o2ib_srq_member *member);
	struct list_head inbox;		/* srq->lock */
	enum o2ib_reason expelled;	/* if set, what arrives for it is dropped */
	struct completion stopped;	/* its queue pair takes no more buffers */
	/* Under the member's own lock: what it has collected and not given back. */
	struct list_head held;

	/* The rest is private to this layer, and under srq->lock. */
	struct o2ib_srq *srq;
	struct ib_qp *qp;
	struct rhash_head node;
	struct list_head entry;
	unsigned int promised;
	unsigned int nr_buffers;	/* in @inbox and @held */
};

/* NULL if the device has no such queues, or cannot create one now. */
struct o2ib_srq *o2ib_srq_get(struct o2ib_device *device, unsigned int vector, int node);
/* The caller has destroyed its queue pair, and holds no lock. */
void o2ib_srq_put(struct o2ib_srq *srq);
/* On return, all that had completed is in the inboxes. */
void o2ib_srq_poll(struct o2ib_srq *srq);

void o2ib_srq_member_init(struct o2ib_srq_member *member,
			  void (*wake)(struct o2ib_srq_member *member));
/* @qp is not connected yet. Credits will let its peer fill @promised buffers. */
int o2ib_srq_join(struct o2ib_srq *srq, struct o2ib_srq_member *member, struct ib_qp *qp,
		  unsigned int promised);
/* Empties the inbox into @arrived. The member moves each to its @held list. */
void o2ib_srq_collect(struct o2ib_srq_member *member, struct list_head *arrived);
/* Takes back the held buffers whose work requests are in @chain. */
void o2ib_srq_give_back(struct o2ib_srq_member *member, const struct ib_recv_wr *chain);
/* Drops all that arrives for it. True if the queue needs its held buffers back as well. */
bool o2ib_srq_resign(struct o2ib_srq_member *member);
/*
 * It has resigned. The queue pair is in the error state, and is destroyed next. This waits
 * until @deadline for it to stop. The held buffers stay readable, even without the device.
 */
void o2ib_srq_leave(struct o2ib_srq_member *member, unsigned long deadline);
/* It has left, or never joined. */
void o2ib_srq_free_held(struct o2ib_srq_member *member);

#endif
