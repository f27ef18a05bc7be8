// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps a shared receive queue supplied. It aims to have FIRST_GOAL buffers posted, and
 * twice as many after each time that the device says it has run low. With few members it
 * posts only what they were promised, as queues of their own would.
 */
#include <linux/sched/mm.h>

#include "device/internal.h"
#include "proto/wire.h"
#include "stats.h"

#define FIRST_GOAL	256
#define TRIM_INTERVAL	(5 * HZ)
/* Nothing announces that there is memory again. */
#define REFILL_RETRY	DIV_ROUND_UP(HZ, 50)
/* Until then, an upper layer that is only slow may give a buffer back. */
#define EXPEL_AFTER	HZ

/* If @pd is NULL, they have been unmapped. */
static void free_shared_buffers(struct list_head *buffers, struct ib_pd *pd)
{
	struct o2ib_shared_buffer *buffer, *next;

	list_for_each_entry_safe(buffer, next, buffers, entry) {
		o2ib_dma_unmap(&buffer->receive.dma, pd);
		o2ib_free_on_node(buffer->receive.bytes, O2IB_LARGE_MSG_SIZE);
		kfree(buffer);
		atomic_dec(&o2ib_objects.shared_buffers);
	}
}

void o2ib_srq_free_held(struct o2ib_srq_member *member)
{
	free_shared_buffers(&member->held, NULL);
}

static struct o2ib_shared_buffer *create_shared_buffer(struct o2ib_srq *srq)
{
	struct o2ib_shared_buffer *buffer = kzalloc_node(sizeof(*buffer), O2IB_GFP_TRY, srq->node);
	LIST_HEAD(unusable);
	void *bytes;

	if (!buffer)
		return NULL;
	atomic_inc(&o2ib_objects.shared_buffers);
	bytes = o2ib_alloc_on_node(O2IB_LARGE_MSG_SIZE, srq->node);
	if (bytes && !o2ib_map_receive_buffer(&buffer->receive, srq->pd, bytes, O2IB_LARGE_MSG_SIZE))
		return buffer;

	list_add(&buffer->entry, &unusable);
	free_shared_buffers(&unusable, srq->pd);
	return NULL;
}

/* The device owns it, and it is on no list. */
void o2ib_srq_add_spare(struct o2ib_srq *srq, struct o2ib_shared_buffer *buffer)
{
	lockdep_assert_held(&srq->lock);
	list_add(&buffer->entry, &srq->spare);
	srq->nr_spare++;
}

static void note_move(struct o2ib_srq *srq)
{
	WRITE_ONCE(srq->moves, srq->moves + 1);
	srq->last_moved = jiffies;
}

static void note_oldest_taken(struct o2ib_srq *srq)
{
	struct o2ib_shared_buffer *oldest = list_first_entry(&srq->posted, typeof(*oldest), entry);

	oldest->half_filled = true;
	list_move_tail(&oldest->entry, &srq->half_filled);
	srq->nr_posted--;
	srq->nr_half_filled++;
}

/*
 * A device takes buffers in the order of their posting. So one that is passed over is
 * with a queue pair whose message has not all arrived, and perhaps never will.
 */
void o2ib_srq_note_completed(struct o2ib_srq *srq, struct o2ib_shared_buffer *buffer)
{
	lockdep_assert_held(&srq->lock);
	while (!buffer->half_filled)
		note_oldest_taken(srq);
	buffer->half_filled = false;
	list_del(&buffer->entry);
	srq->nr_half_filled--;
	note_move(srq);
}

/* How many more should be posted. */
static unsigned int deficit(const struct o2ib_srq *srq)
{
	unsigned int wanted = min3(srq->goal, srq->promised,
				   srq->device->limits.max_shared - srq->nr_half_filled);

	return srq->dying || READ_ONCE(srq->failed) ? 0 : wanted - min(wanted, srq->nr_posted);
}

/*
 * A queue that cannot grow still has to hear when it is empty. Messages that never
 * finish can take its last buffers, and then no completion shows that they are gone.
 */
static unsigned int wanted_limit(const struct o2ib_srq *srq)
{
	bool may_grow = srq->goal < min(srq->promised, srq->device->limits.max_shared);

	return may_grow ? srq->goal / 4 : 1;
}

static bool needs_limit(const struct o2ib_srq *srq)
{
	return !srq->dying && srq->limit < wanted_limit(srq);
}

static void post_some_spares(struct o2ib_srq *srq, unsigned int count)
{
	struct ib_recv_wr *chain, **link = &chain;
	const struct ib_recv_wr *refused;
	struct o2ib_shared_buffer *buffer;
	int err;

	srq->nr_spare -= count;
	srq->fewest_spare = min(srq->fewest_spare, srq->nr_spare);
	srq->nr_posted += count;
	note_move(srq);
	while (count--) {
		buffer = list_first_entry(&srq->spare, typeof(*buffer), entry);
		list_move_tail(&buffer->entry, &srq->posted);
		*link = &buffer->receive.wr;
		link = &buffer->receive.wr.next;
	}
	*link = NULL;

	err = ib_post_srq_recv(srq->ib, chain, &refused);
	if (err) {
		o2ib_device_refused(srq->device->ib, "post to a shared receive queue", err);
		o2ib_srq_fail(srq);
	}
}

/* It allocates nothing, and leaves the rest to the work items. */
void o2ib_srq_post_spares(struct o2ib_srq *srq)
{
	unsigned int count = min(deficit(srq), srq->nr_spare);

	lockdep_assert_held(&srq->lock);
	if (count)
		post_some_spares(srq, count);
	if (deficit(srq) || needs_limit(srq))
		queue_delayed_work(o2ib_refill_wq, &srq->refill, 0);
	if (srq->nr_spare)
		queue_delayed_work(o2ib_refill_wq, &srq->trim, TRIM_INTERVAL);
}

/* Allocates and posts what is missing. False if memory ran out first. */
bool o2ib_srq_fill(struct o2ib_srq *srq)
{
	struct o2ib_shared_buffer *buffer = NULL;
	bool full;

	do {
		mutex_lock(&srq->lock);
		if (buffer)
			o2ib_srq_add_spare(srq, buffer);
		if (srq->nr_spare && deficit(srq))
			post_some_spares(srq, min(deficit(srq), srq->nr_spare));
		full = !deficit(srq);
		srq->starved &= !full;
		if (full)
			o2ib_srq_post_spares(srq);
		mutex_unlock(&srq->lock);
	} while (!full && (buffer = create_shared_buffer(srq)));
	return full;
}

/* In any context. */
void o2ib_srq_ran_low(struct o2ib_srq *srq)
{
	WRITE_ONCE(srq->moves_when_low, READ_ONCE(srq->moves));
	WRITE_ONCE(srq->ran_low, true);
	queue_delayed_work(o2ib_refill_wq, &srq->refill, 0);
}

static void heed_limit(struct o2ib_srq *srq)
{
	mutex_lock(&srq->lock);
	WRITE_ONCE(srq->ran_low, false);
	if (srq->limit > 1)
		srq->goal = min(2 * srq->goal, srq->device->limits.max_shared);
	else if (srq->moves == READ_ONCE(srq->moves_when_low))
		while (srq->nr_posted)
			note_oldest_taken(srq);
	srq->limit = 0;
	mutex_unlock(&srq->lock);
}

/* The event comes once. If a device cannot give it, the goal goes straight to the top. */
static void arm_limit(struct o2ib_srq *srq)
{
	struct ib_srq_attr attr = {};

	mutex_lock(&srq->lock);
	if (needs_limit(srq)) {
		srq->limit = wanted_limit(srq);
		attr.srq_limit = srq->limit;
	}
	mutex_unlock(&srq->lock);
	if (!attr.srq_limit || !ib_modify_srq(srq->ib, &attr, IB_SRQ_LIMIT))
		return;

	mutex_lock(&srq->lock);
	srq->goal = srq->device->limits.max_shared;
	o2ib_srq_post_spares(srq);
	mutex_unlock(&srq->lock);
}

/* The answers that would free memory need a buffer to arrive in. */
static void expel_if_stuck(struct o2ib_srq *srq)
{
	struct o2ib_srq_member *member, *largest = NULL;

	mutex_lock(&srq->lock);
	srq->starved = true;
	if (!srq->nr_posted && time_after(jiffies, srq->last_moved + EXPEL_AFTER)) {
		srq->last_moved = jiffies;
		list_for_each_entry(member, &srq->members, entry)
			if (!member->expelled && member->nr_buffers > (largest ? largest->nr_buffers : 0))
				largest = member;
	}
	if (largest)
		o2ib_srq_expel(largest, O2IB_NO_MEMORY);
	mutex_unlock(&srq->lock);
}

static void refill_srq(struct work_struct *work)
{
	struct o2ib_srq *srq = container_of(work, struct o2ib_srq, refill.work);
	unsigned int scope = memalloc_noio_save();

	if (READ_ONCE(srq->ran_low))
		heed_limit(srq);
	if (o2ib_srq_fill(srq)) {
		arm_limit(srq);
	} else {
		expel_if_stuck(srq);
		queue_delayed_work(o2ib_refill_wq, &srq->refill, REFILL_RETRY);
	}
	memalloc_noio_restore(scope);
}

/* Frees as many as have lain unused since the last time. */
static void trim_spares(struct work_struct *work)
{
	struct o2ib_srq *srq = container_of(work, struct o2ib_srq, trim.work);
	LIST_HEAD(unused);

	mutex_lock(&srq->lock);
	srq->nr_spare -= srq->fewest_spare;
	while (srq->fewest_spare--)
		list_move(srq->spare.prev, &unused);
	srq->fewest_spare = srq->nr_spare;
	if (srq->nr_spare)
		queue_delayed_work(o2ib_refill_wq, &srq->trim, TRIM_INTERVAL);
	mutex_unlock(&srq->lock);
	free_shared_buffers(&unused, srq->pd);
}

void o2ib_srq_buffers_init(struct o2ib_srq *srq)
{
	srq->goal = min_t(u32, FIRST_GOAL, srq->device->limits.max_shared);
	INIT_LIST_HEAD(&srq->posted);
	INIT_LIST_HEAD(&srq->half_filled);
	INIT_LIST_HEAD(&srq->spare);
	INIT_DELAYED_WORK(&srq->refill, refill_srq);
	INIT_DELAYED_WORK(&srq->trim, trim_spares);
}

/* The device's queue is gone, and the poller has stopped. A refill can start a trim. */
void o2ib_srq_buffers_exit(struct o2ib_srq *srq)
{
	cancel_delayed_work_sync(&srq->refill);
	cancel_delayed_work_sync(&srq->trim);
	free_shared_buffers(&srq->posted, srq->pd);
	free_shared_buffers(&srq->half_filled, srq->pd);
	free_shared_buffers(&srq->spare, srq->pd);
}
