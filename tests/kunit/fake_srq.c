// SPDX-License-Identifier: GPL-2.0
/* The fake device's shared receive queues. */
#include "fake_queues.h"

struct fake_srq {
	struct ib_srq srq;
	struct ib_srq_attr attr;
	struct list_head receives;
	unsigned int count;
};

#define to_srq(ib)	container_of(ib, struct fake_srq, srq)

struct ib_srq *fake_create_srq(struct ib_pd *pd, struct ib_srq_init_attr *attr)
{
	const struct ib_device_attr *limits = &fake.device.attrs;
	struct fake_srq *srq;

	if (!limits->max_srq || attr->attr.max_wr > limits->max_srq_wr ||
	    attr->attr.max_sge > limits->max_srq_sge)
		fake_violation("SRQ beyond the device's limits");
	srq = fake_may_fail() ? NULL : kzalloc(sizeof(*srq), GFP_KERNEL);
	if (!srq)
		return ERR_PTR(-ENOMEM);

	srq->srq.device = pd->device;
	srq->srq.pd = pd;
	srq->srq.event_handler = attr->event_handler;
	srq->srq.srq_context = attr->srq_context;
	srq->attr = attr->attr;
	INIT_LIST_HEAD(&srq->receives);
	atomic_inc(&pd->usecnt);
	atomic_inc(&fake.objects);
	return &srq->srq;
}

void fake_destroy_srq(struct ib_srq *srq)
{
	guard(mutex)(&fake_lock);
	if (atomic_read(&srq->usecnt))
		fake_violation("SRQ freed while in use");
	fake_free_wrs(&to_srq(srq)->receives);
	atomic_dec(&srq->pd->usecnt);
	kfree(to_srq(srq));
	atomic_dec(&fake.objects);
}

int fake_modify_srq(struct ib_srq *srq, const struct ib_srq_attr *attr)
{
	guard(mutex)(&fake_lock);
	to_srq(srq)->attr.srq_limit = attr->srq_limit;
	return 0;
}

int fake_post_srq_recv(struct ib_srq *ib_srq, const struct ib_recv_wr *posted,
		       const struct ib_recv_wr **refused)
{
	struct fake_srq *srq = to_srq(ib_srq);
	struct fake_wr *wr;

	guard(mutex)(&fake_lock);
	for (; posted; posted = posted->next) {
		if (++srq->count > srq->attr.max_wr)
			fake_violation("shared receive queue overflow");
		wr = fake_new_receive(posted, srq->attr.max_sge);
		wr->shared = true;
		list_add_tail(&wr->entry, &srq->receives);
	}
	fake_start_engine();
	return 0;
}

bool fake_srq_is_empty(struct ib_srq *srq)
{
	return !to_srq(srq)->count;
}

/* It is not empty. The caller moves the request off its list. */
struct fake_wr *fake_srq_take(struct ib_srq *ib_srq)
{
	struct ib_event event = { .event = IB_EVENT_SRQ_LIMIT_REACHED };
	struct fake_srq *srq = to_srq(ib_srq);

	if (--srq->count < srq->attr.srq_limit) {
		srq->attr.srq_limit = 0;
		ib_srq->event_handler(&event, ib_srq->srq_context);
	}
	return first_wr(&srq->receives);
}

/* As many peers fall silent in the middle of a message. */
void fake_half_fill(struct ib_srq *srq, unsigned int count)
{
	LIST_HEAD(taken);

	guard(mutex)(&fake_lock);
	while (count-- && !fake_srq_is_empty(srq))
		list_move(&fake_srq_take(srq)->entry, &taken);
	fake_free_wrs(&taken);
}
