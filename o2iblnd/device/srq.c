// SPDX-License-Identifier: GPL-2.0
/* A shared receive queue's life, its members and its poller. See srq.h. */
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/rhashtable.h>

#include "device/internal.h"

#define SRQ_POLL_BATCH	8
#define BRIEF_WAIT	DIV_ROUND_UP(HZ, 50)

static struct workqueue_struct *poller_wq;
/* Not the pollers' queue, whose rescuer a refill could keep waiting for memory. */
struct workqueue_struct *o2ib_refill_wq;

/* By address alone: Soft-RoCE keeps the completions of a queue pair that is freed. */
static const struct rhashtable_params by_qp_params = {
	.key_len = sizeof(struct ib_qp *),
	.key_offset = offsetof(struct o2ib_srq_member, qp),
	.head_offset = offsetof(struct o2ib_srq_member, node),
	.automatic_shrinking = true,
};

void o2ib_srq_expel(struct o2ib_srq_member *member, enum o2ib_reason reason)
{
	lockdep_assert_held(&member->srq->lock);
	if (member->expelled)
		return;
	WRITE_ONCE(member->expelled, reason);
	member->wake(member);
}

/* In any context. The poller expels the members. */
void o2ib_srq_fail(struct o2ib_srq *srq)
{
	WRITE_ONCE(srq->failed, true);
	queue_work(poller_wq, &srq->poller);
}

static void sort_completion(struct o2ib_srq *srq, const struct ib_wc *wc)
{
	struct o2ib_shared_buffer *buffer = container_of(wc->wr_cqe, typeof(*buffer), receive.cqe);
	struct o2ib_srq_member *member = rhashtable_lookup_fast(&srq->by_qp, &wc->qp, by_qp_params);

	o2ib_srq_note_completed(srq, buffer);
	/* Twice the promise, since NOOPs cost no credit and can pile up in an inbox. */
	if (member && member->nr_buffers >= 2 * member->promised)
		o2ib_srq_expel(member, O2IB_BAD_OVERSPEND);
	if (!member || member->expelled) {
		o2ib_srq_add_spare(srq, buffer);
		return;
	}

	buffer->wc = *wc;
	member->nr_buffers++;
	list_add_tail(&buffer->entry, &member->inbox);
	if (list_is_singular(&member->inbox))
		member->wake(member);
}

/* True if there may be more. */
static bool poll_srq_batch(struct o2ib_srq *srq)
{
	struct ib_wc wcs[SRQ_POLL_BATCH];
	int count = 0, i;

	mutex_lock(&srq->lock);
	if (!srq->dying)
		count = ib_poll_cq(srq->cq, SRQ_POLL_BATCH, wcs);
	if (count < 0 && !READ_ONCE(srq->failed))
		o2ib_srq_fail(srq);
	for (i = 0; i < count; i++)
		sort_completion(srq, &wcs[i]);
	if (count > 0)
		o2ib_srq_post_spares(srq);
	mutex_unlock(&srq->lock);
	return count == SRQ_POLL_BATCH;
}

void o2ib_srq_poll(struct o2ib_srq *srq)
{
	int left = srq->device->limits.max_shared;

	while (left > 0 && poll_srq_batch(srq))
		left -= SRQ_POLL_BATCH;
}

static void run_poller(struct work_struct *work)
{
	struct o2ib_srq *srq = container_of(work, struct o2ib_srq, poller);
	struct o2ib_srq_member *member;

	o2ib_srq_poll(srq);
	mutex_lock(&srq->lock);
	if (READ_ONCE(srq->failed))
		list_for_each_entry(member, &srq->members, entry)
			o2ib_srq_expel(member, O2IB_DEVICE_ERROR);
	else if (!srq->dying &&
		 ib_req_notify_cq(srq->cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS) > 0)
		queue_work_node(srq->node, poller_wq, &srq->poller);
	mutex_unlock(&srq->lock);
}

static void srq_interrupt(struct ib_cq *cq, void *context)
{
	struct o2ib_srq *srq = context;

	queue_work_node(srq->node, poller_wq, &srq->poller);
}

static void srq_event(struct ib_event *event, void *context)
{
	struct o2ib_srq *srq = context;

	if (event->event == IB_EVENT_SRQ_LIMIT_REACHED)
		o2ib_srq_ran_low(srq);
	else if (event->event == IB_EVENT_SRQ_ERR || event->event == IB_EVENT_CQ_ERR)
		o2ib_srq_fail(srq);
}

void o2ib_srq_member_init(struct o2ib_srq_member *member,
			  void (*wake)(struct o2ib_srq_member *member))
{
	member->wake = wake;
	INIT_LIST_HEAD(&member->inbox);
	INIT_LIST_HEAD(&member->held);
	init_completion(&member->stopped);
}

int o2ib_srq_join(struct o2ib_srq *srq, struct o2ib_srq_member *member, struct ib_qp *qp,
		  unsigned int promised)
{
	int err;

	/* A queue pair that had the same address may have left completions behind. */
	o2ib_srq_poll(srq);

	member->qp = qp;
	member->promised = promised;
	mutex_lock(&srq->lock);
	err = READ_ONCE(srq->failed) ? -EIO :
	      rhashtable_insert_fast(&srq->by_qp, &member->node, by_qp_params);
	if (!err) {
		member->srq = srq;
		list_add_tail(&member->entry, &srq->members);
		srq->promised += promised;
	}
	mutex_unlock(&srq->lock);

	if (err)
		return err;
	return o2ib_srq_fill(srq) || READ_ONCE(srq->nr_posted) ? 0 : -ENOMEM;
}

void o2ib_srq_collect(struct o2ib_srq_member *member, struct list_head *arrived)
{
	mutex_lock(&member->srq->lock);
	list_splice_init(&member->inbox, arrived);
	mutex_unlock(&member->srq->lock);
}

static void take_back(struct o2ib_srq_member *member, struct o2ib_shared_buffer *buffer)
{
	list_del(&buffer->entry);
	member->nr_buffers--;
	o2ib_srq_add_spare(member->srq, buffer);
}

void o2ib_srq_give_back(struct o2ib_srq_member *member, const struct ib_recv_wr *chain)
{
	struct o2ib_srq *srq = member->srq;

	mutex_lock(&srq->lock);
	for (; chain; chain = chain->next)
		take_back(member, container_of(chain->wr_cqe, struct o2ib_shared_buffer,
					       receive.cqe));
	o2ib_srq_post_spares(srq);
	mutex_unlock(&srq->lock);
}

bool o2ib_srq_resign(struct o2ib_srq_member *member)
{
	struct o2ib_shared_buffer *buffer, *next;
	struct o2ib_srq *srq = member->srq;
	bool needed;

	mutex_lock(&srq->lock);
	list_for_each_entry_safe(buffer, next, &member->inbox, entry)
		take_back(member, buffer);
	o2ib_srq_post_spares(srq);
	needed = member->expelled == O2IB_NO_MEMORY || (srq->starved && !srq->nr_posted);
	WRITE_ONCE(member->expelled, O2IB_SHUTDOWN);
	mutex_unlock(&srq->lock);
	return needed;
}

/*
 * Destroying a queue pair can discard its last completions, and their buffers with them.
 * A dead device never says that it has stopped, nor does an old Soft-RoCE. So after one
 * member has waited in vain, the next waits only briefly.
 */
static void await_stop(struct o2ib_srq_member *member, unsigned long deadline)
{
	struct o2ib_srq *srq = member->srq;

	if (READ_ONCE(srq->stops_silently))
		deadline = jiffies + BRIEF_WAIT;
	wait_for_completion_timeout(&member->stopped, max_t(long, deadline - jiffies, 0));
	WRITE_ONCE(srq->stops_silently, !completion_done(&member->stopped));
}

void o2ib_srq_leave(struct o2ib_srq_member *member, unsigned long deadline)
{
	struct o2ib_srq *srq = member->srq;
	struct o2ib_shared_buffer *buffer;

	if (!srq)
		return;
	await_stop(member, deadline);
	o2ib_srq_poll(srq);

	mutex_lock(&srq->lock);
	rhashtable_remove_fast(&srq->by_qp, &member->node, by_qp_params);
	list_del(&member->entry);
	srq->promised -= member->promised;
	o2ib_srq_post_spares(srq);
	mutex_unlock(&srq->lock);

	member->srq = NULL;
	list_for_each_entry(buffer, &member->held, entry)
		o2ib_dma_unmap(&buffer->receive.dma, srq->pd);
}

static int create_srq_verbs(struct o2ib_srq *srq)
{
	u32 size = srq->device->limits.max_shared;
	struct ib_cq_init_attr cq_attr = { .cqe = size, .comp_vector = srq->vector };
	struct ib_srq_init_attr attr = {
		.event_handler = srq_event,
		.srq_context = srq,
		.attr = { .max_wr = size, .max_sge = O2IB_BUFFER_PIECES },
		.srq_type = IB_SRQT_BASIC,
	};

	srq->pd = ib_alloc_pd(srq->device->ib, 0);
	if (IS_ERR(srq->pd))
		return PTR_ERR(srq->pd);
	srq->cq = ib_create_cq(srq->device->ib, srq_interrupt, srq_event, srq, &cq_attr);
	if (IS_ERR(srq->cq))
		return PTR_ERR(srq->cq);
	srq->ib = ib_create_srq(srq->pd, &attr);
	return PTR_ERR_OR_ZERO(srq->ib) ?: ib_req_notify_cq(srq->cq, IB_CQ_NEXT_COMP);
}

/*
 * The device can queue the work items until its objects are gone, so they are cancelled
 * last. Once the queue is dying they call no verb, except for a refill that is under way.
 */
static void srq_free(struct o2ib_srq *srq)
{
	mutex_lock(&srq->lock);
	srq->dying = true;
	mutex_unlock(&srq->lock);
	cancel_delayed_work_sync(&srq->refill);

	if (!IS_ERR_OR_NULL(srq->ib))
		ib_destroy_srq(srq->ib);
	if (!IS_ERR_OR_NULL(srq->cq))
		ib_destroy_cq(srq->cq);
	cancel_work_sync(&srq->poller);
	o2ib_srq_buffers_exit(srq);
	if (!IS_ERR_OR_NULL(srq->pd))
		ib_dealloc_pd(srq->pd);
	rhashtable_destroy(&srq->by_qp);
	kfree(srq);
}

static struct o2ib_srq *srq_create(struct o2ib_device *device, unsigned int vector, int node)
{
	struct o2ib_srq *srq = kzalloc_node(sizeof(*srq), O2IB_GFP_TRY, node);
	int err;

	if (!srq || rhashtable_init(&srq->by_qp, &by_qp_params)) {
		kfree(srq);
		return NULL;
	}
	srq->device = device;
	srq->vector = vector;
	srq->node = node;
	kref_init(&srq->ref);
	mutex_init(&srq->lock);
	INIT_LIST_HEAD(&srq->members);
	INIT_WORK(&srq->poller, run_poller);
	o2ib_srq_buffers_init(srq);

	err = create_srq_verbs(srq);
	if (err) {
		o2ib_device_refused(device->ib, "create a shared receive queue", err);
		srq_free(srq);
		return NULL;
	}
	list_add(&srq->entry, &device->srqs);
	return srq;
}

/*
 * Soft-RoCE never completes a buffer that was half filled when its queue pair closed,
 * and only destroying the queue makes that memory safe to free.
 */
static bool takes_members(const struct o2ib_srq *srq)
{
	return !READ_ONCE(srq->failed) &&
	       READ_ONCE(srq->nr_half_filled) <= srq->device->limits.max_shared / 2;
}

static void announce_sharing(struct o2ib_device *device)
{
	if (device->sharing_announced)
		return;
	device->sharing_announced = true;
	if (!device->limits.max_shared)
		pr_notice("%s has no shared receive queues, so each connection has its own\n",
			  device->ib->name);
	else if (device->limits.quirks.shares_protection_domain)
		pr_warn("on %s, peers that share a receive queue can use each other's rkeys\n",
			device->ib->name);
}

struct o2ib_srq *o2ib_srq_get(struct o2ib_device *device, unsigned int vector, int node)
{
	struct o2ib_srq *srq, *found = NULL;

	mutex_lock(&device->srqs_lock);
	announce_sharing(device);
	list_for_each_entry(srq, &device->srqs, entry)
		if (srq->vector == vector && takes_members(srq))
			found = srq;
	if (found)
		kref_get(&found->ref);
	else if (device->limits.max_shared)
		found = srq_create(device, vector, node);
	mutex_unlock(&device->srqs_lock);
	return found;
}

static void srq_release(struct kref *ref)
{
	struct o2ib_srq *srq = container_of(ref, struct o2ib_srq, ref);

	list_del(&srq->entry);
	mutex_unlock(&srq->device->srqs_lock);
	srq_free(srq);
}

void o2ib_srq_put(struct o2ib_srq *srq)
{
	kref_put_mutex(&srq->ref, srq_release, &srq->device->srqs_lock);
}

/* At a high priority a poller would preempt the workers for each message, and never batch. */
int o2ib_srqs_init(void)
{
	poller_wq = alloc_workqueue(KBUILD_MODNAME "_srq",
				    WQ_UNBOUND | WQ_MEM_RECLAIM | WQ_SYSFS, 0);
	if (!poller_wq)
		return -ENOMEM;
	o2ib_refill_wq = alloc_workqueue(KBUILD_MODNAME "_refill", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (o2ib_refill_wq)
		return 0;
	destroy_workqueue(poller_wq);
	return -ENOMEM;
}

void o2ib_srqs_exit(void)
{
	destroy_workqueue(o2ib_refill_wq);
	destroy_workqueue(poller_wq);
}
