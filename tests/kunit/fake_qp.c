// SPDX-License-Identifier: GPL-2.0
/* The fake device's queues, and the engine that runs their requests. */
#include "fake_queues.h"

struct fake_cq {
	struct ib_cq cq;
	struct list_head entries;
	int count;
	bool armed;
};

struct fake_qp {
	struct ib_qp qp;
	struct list_head entry;
	struct ib_qp_cap cap;
	struct fake_qp *other_end;
	bool ready;
	bool dialled;
	bool has_heard;
	bool failed;
	bool stopped;		/* and has said so */
	struct list_head sends;
	struct list_head receives;
	unsigned int sq_used;
	unsigned int unsignalled;
	unsigned int rq_used;
};

static LIST_HEAD(qps);
static struct {
	int countdown;
	int again_after;
	enum fake_break how;
} coming_break;
static void run_engine(struct work_struct *work);
static DECLARE_WORK(engine, run_engine);

#define to_cq(ib)	container_of(ib, struct fake_cq, cq)
#define to_qp(ib)	container_of(ib, struct fake_qp, qp)

static void complete_wr(struct fake_qp *qp, struct fake_wr *wr,
			enum ib_wc_status status)
{
	struct fake_cq *cq = to_cq(wr->shared ? qp->qp.recv_cq : qp->qp.send_cq);

	wr->wc.status = status;
	wr->wc.qp = &qp->qp;
	list_move_tail(&wr->entry, &cq->entries);
	if (++cq->count > cq->cq.cqe)
		fake_violation("CQ overflow");
	if (cq->armed && !(wr->shared && fake.mute_shared_cqs))
		cq->cq.comp_handler(&cq->cq, cq->cq.cq_context);
	cq->armed = false;
}

static void complete_send(struct fake_qp *qp, struct fake_wr *wr,
			  enum ib_wc_status status)
{
	qp->unsignalled++;
	if (!status && !(wr->send.send_flags & IB_SEND_SIGNALED)) {
		list_del(&wr->entry);
		kfree(wr);
		return;
	}
	wr->slots = qp->unsignalled;
	qp->unsignalled = 0;
	complete_wr(qp, wr, status);
	qp->failed |= status;
}

static void scatter(struct fake_wr *receive, const void *bytes, u32 length)
{
	struct ib_sge *sge;
	void *sink;
	u32 part;

	for (sge = receive->sges; length && sge->length; sge++) {
		part = min(length, sge->length);
		sink = fake_dma_access(sge->addr, part, DMA_FROM_DEVICE);
		if (sink)
			memcpy(sink, bytes, part);
		bytes += part;
		length -= part;
	}
	if (length)
		fake_violation("a send was longer than its receive");
}

static enum ib_wc_status take_send(struct fake_qp *to,
				   const struct ib_send_wr *send,
				   const void *bytes, u32 length)
{
	struct fake_wr *receive = to->qp.srq ? fake_srq_take(to->qp.srq) : first_wr(&to->receives);

	if (!receive) {
		fake_violation("a send found no receive");
		return IB_WC_RNR_RETRY_EXC_ERR;
	}
	scatter(receive, bytes, length);
	if (send->opcode == IB_WR_SEND_WITH_INV) {
		fake_invalidate(send->ex.invalidate_rkey, true);
		receive->wc.wc_flags = IB_WC_WITH_INVALIDATE;
		receive->wc.ex.invalidate_rkey = send->ex.invalidate_rkey +
						 fake.misreport_invalidation;
	}
	receive->wc.opcode = fake.sends_arrive_as_writes ?
			     IB_WC_RECV_RDMA_WITH_IMM : IB_WC_RECV;
	receive->wc.byte_len = length;
	complete_wr(to, receive, IB_WC_SUCCESS);
	return IB_WC_SUCCESS;
}

static enum ib_wc_status deliver_send(struct fake_qp *to, const struct ib_send_wr *send,
				      const void *bytes, u32 length)
{
	enum ib_wc_status status = take_send(to, send, bytes, length);

	if (send->opcode == IB_WR_SEND && fake.repeat_send && !--fake.repeat_send)
		take_send(to, send, bytes, fake.repeat_is_empty ? 0 : length);
	return status;
}

static enum ib_wc_status transmit(struct fake_qp *qp, struct fake_wr *wr)
{
	static u8 gathered[SZ_8K];	/* under fake_lock */
	struct fake_qp *to = qp->other_end;
	u32 total = 0;
	struct ib_sge *sge = wr->sges;

	if (!to || to->failed)
		return IB_WC_RETRY_EXC_ERR;
	if (fake.swallows)
		return IB_WC_SUCCESS;
	to->has_heard = true;

	if (wr->send.send_flags & IB_SEND_INLINE)
		return deliver_send(to, &wr->send, wr->inline_data, sge->length);

	for (; sge < wr->sges + wr->send.num_sge; sge += !sge->length) {
		u32 length;
		void *from = fake_local_read(qp->qp.pd, sge, &length);

		if (!from || !length)
			return IB_WC_LOC_PROT_ERR;
		if (wr->send.opcode != IB_WR_RDMA_WRITE)
			memcpy(gathered + total, from, length);
		else if (fake.refuses_writes ||
			 !fake_remote_write(to->qp.pd, wr->rdma.rkey,
					    wr->rdma.remote_addr + total, from, length))
			return IB_WC_REM_ACCESS_ERR;
		total += length;
	}
	if (wr->send.opcode != IB_WR_RDMA_WRITE)
		return deliver_send(to, &wr->send, gathered, total);
	fake.shortest_write = min_not_zero(fake.shortest_write, total);
	return IB_WC_SUCCESS;
}

static enum ib_wc_status execute(struct fake_qp *qp, struct fake_wr *wr)
{
	if (wr->send.opcode == IB_WR_REG_MR)
		fake_register(wr->reg.mr, wr->reg.key, wr->reg.access);
	else if (wr->send.opcode == IB_WR_LOCAL_INV)
		fake_invalidate(wr->send.ex.invalidate_rkey, false);
	else
		return transmit(qp, wr);
	return IB_WC_SUCCESS;
}

static bool finds_shared_queue_empty(const struct fake_qp *to, const struct fake_wr *wr)
{
	return (wr->send.opcode == IB_WR_SEND || wr->send.opcode == IB_WR_SEND_WITH_INV) &&
	       to && !to->failed && to->qp.srq && fake_srq_is_empty(to->qp.srq);
}

static bool held(const struct fake_qp *qp, const struct fake_wr *wr)
{
	if (finds_shared_queue_empty(qp->other_end, wr)) {
		WRITE_ONCE(fake.pauses, fake.pauses + 1);
		return true;
	}
	if (fake.hold_writes && qp->dialled &&
	    wr->send.opcode == IB_WR_RDMA_WRITE) {
		WRITE_ONCE(fake.write_held, true);
		return true;
	}
	return fake.paused;
}

/*
 * A queue pair breaks at the @request-th work request from now, on any of them, and
 * one more @again_after that. 0 is never. Returns what was left of the last plan.
 */
int fake_break_at(int request, enum fake_break how, int again_after)
{
	int left;

	guard(mutex)(&fake_lock);
	left = coming_break.countdown;
	coming_break.countdown = request;
	coming_break.again_after = again_after;
	coming_break.how = how;
	return left;
}

static void break_qp(struct fake_qp *qp, struct fake_wr *wr)
{
	bool local = wr->send.opcode == IB_WR_REG_MR || wr->send.opcode == IB_WR_LOCAL_INV;
	bool unheard = coming_break.how == FAKE_BREAK_UNHEARD;

	if (coming_break.how == FAKE_BREAK_AFTER || (unheard && local))
		execute(qp, wr);
	complete_send(qp, wr, unheard ? IB_WC_SUCCESS : IB_WC_RETRY_EXC_ERR);
	qp->failed = true;
	coming_break.countdown = coming_break.again_after;
	coming_break.again_after = 0;
}

static void run_qp(struct fake_qp *qp)
{
	struct fake_wr *wr;

	while (!qp->failed && (wr = first_wr(&qp->sends)) && !held(qp, wr)) {
		if (coming_break.countdown && !--coming_break.countdown)
			break_qp(qp, wr);
		else
			complete_send(qp, wr, execute(qp, wr));
	}
	while (qp->failed && (wr = first_wr(&qp->receives)))
		complete_wr(qp, wr, IB_WC_WR_FLUSH_ERR);
	while (qp->failed && (wr = first_wr(&qp->sends)))
		complete_send(qp, wr, IB_WC_WR_FLUSH_ERR);
	if (qp->failed && qp->qp.srq && !qp->stopped && !fake.stops_silently) {
		qp->stopped = true;
		qp->qp.event_handler(&(struct ib_event) { .event = IB_EVENT_QP_LAST_WQE_REACHED },
				     qp->qp.qp_context);
	}
}

static void run_engine(struct work_struct *work)
{
	struct fake_qp *qp;

	guard(mutex)(&fake_lock);
	list_for_each_entry(qp, &qps, entry)
		run_qp(qp);
}

void fake_start_engine(void)
{
	schedule_work(&engine);
}

void fake_finish_requests(void)
{
	while (flush_work(&engine))
		;
}

void fake_resume(void)
{
	fake.paused = false;
	schedule_work(&engine);
}

/*
 * Soft-RoCE would run it again if a request ahead of it were lost. Another registration
 * cannot be, and an invalidation waits for all that is ahead of it.
 */
static bool could_be_repeated(struct fake_qp *qp, const struct ib_send_wr *wr)
{
	struct fake_wr *ahead;

	if (fake.device.ops.driver_id != RDMA_DRIVER_RXE || wr->opcode != IB_WR_REG_MR)
		return false;
	list_for_each_entry_reverse(ahead, &qp->sends, entry)
		if (ahead->send.opcode != IB_WR_REG_MR)
			return ahead->send.opcode != IB_WR_LOCAL_INV;
	return false;
}

static const char *what_is_wrong(struct fake_qp *qp, const struct ib_send_wr *wr)
{
	if (fake.device.ops.driver_id == RDMA_DRIVER_HFI1 && wr->opcode == IB_WR_LOCAL_INV &&
	    wr->send_flags & IB_SEND_SIGNALED && wr->next)
		return "hfi1 would stall behind a signalled invalidation";
	if (!qp->ready)
		return "send posted before the connection was ready";
	if (fake.iwarp && !qp->dialled && !qp->has_heard)
		return "on iWARP the accepting side spoke first";
	if (could_be_repeated(qp, wr))
		return "a registration that a retransmission would repeat";
	if (qp->sq_used == qp->cap.max_send_wr)
		return "send queue overflow";
	if (wr->num_sge > qp->cap.max_send_sge)
		return "too many gather entries";
	if (!wr->wr_cqe || (!wr->next && !(wr->send_flags & IB_SEND_SIGNALED)))
		return "a post that does not end in a signalled request";
	if (wr->send_flags & IB_SEND_INLINE)
		return wr->sg_list->length <= qp->cap.max_inline_data &&
		       virt_addr_valid((void *)(uintptr_t)wr->sg_list->addr) ?
		       NULL : "bad inline send";
	return NULL;
}

static int queue_send(struct fake_qp *qp, const struct ib_send_wr *posted)
{
	u32 size = posted->send_flags & IB_SEND_INLINE ? posted->sg_list->length : 0;
	const char *wrong = what_is_wrong(qp, posted);
	struct fake_wr *wr;

	if (wrong)
		fake_violation(wrong);
	if (wrong || (fake.fail_wr && !--fake.fail_wr))
		return -EINVAL;
	wr = kzalloc(struct_size(wr, inline_data, size), GFP_KERNEL);
	if (!wr)
		return -ENOMEM;

	if (posted->opcode == IB_WR_RDMA_WRITE)
		wr->rdma = *rdma_wr(posted);
	else if (posted->opcode == IB_WR_REG_MR)
		wr->reg = *reg_wr(posted);
	else
		wr->send = *posted;
	memcpy(wr->sges, posted->sg_list, posted->num_sge * sizeof(struct ib_sge));
	memcpy(wr->inline_data, (void *)(uintptr_t)wr->sges[0].addr, size);
	wr->wc.wr_cqe = posted->wr_cqe;
	list_add_tail(&wr->entry, &qp->sends);
	qp->sq_used++;
	fake.inline_sends += !!size;
	fake.signalled_writes += posted->opcode == IB_WR_RDMA_WRITE &&
				 posted->send_flags & IB_SEND_SIGNALED;
	return 0;
}

static int post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
		     const struct ib_send_wr **refused)
{
	unsigned int count = 0;
	int err = 0;

	guard(mutex)(&fake_lock);
	for (; wr && !err; wr = wr->next, count++) {
		err = queue_send(to_qp(qp), wr);
		if (err)
			*refused = wr;
	}
	fake.longest_chain = max(fake.longest_chain, count);
	schedule_work(&engine);
	return err;
}

struct fake_wr *fake_new_receive(const struct ib_recv_wr *posted, u32 max_sge)
{
	struct fake_wr *wr = kzalloc(sizeof(*wr), GFP_KERNEL | __GFP_NOFAIL);

	if (posted->num_sge > max_sge)
		fake_violation("too many scatter entries");
	memcpy(wr->sges, posted->sg_list, posted->num_sge * sizeof(struct ib_sge));
	wr->wc.wr_cqe = posted->wr_cqe;
	return wr;
}

static int post_recv(struct ib_qp *ib_qp, const struct ib_recv_wr *posted,
		     const struct ib_recv_wr **refused)
{
	struct fake_qp *qp = to_qp(ib_qp);

	guard(mutex)(&fake_lock);
	for (; posted; posted = posted->next) {
		if (++qp->rq_used > qp->cap.max_recv_wr)
			fake_violation("receive queue overflow");
		list_add_tail(&fake_new_receive(posted, qp->cap.max_recv_sge)->entry, &qp->receives);
	}
	if (qp->failed)
		schedule_work(&engine);
	return 0;
}

static int poll_cq(struct ib_cq *ib_cq, int room, struct ib_wc *wcs)
{
	struct fake_cq *cq = to_cq(ib_cq);
	struct fake_wr *wr;
	int count;

	if (READ_ONCE(fake.resuming_cq) == ib_cq) {
		WRITE_ONCE(fake.resuming_cq, NULL);
		WRITE_ONCE(fake.paused, false);
		run_engine(NULL);
	}
	guard(mutex)(&fake_lock);
	for (count = 0; count < room && (wr = first_wr(&cq->entries)); count++) {
		to_qp(wr->wc.qp)->sq_used -= wr->slots;
		to_qp(wr->wc.qp)->rq_used -= !wr->slots && !wr->shared;
		wcs[count] = wr->wc;
		list_del(&wr->entry);
		kfree(wr);
		cq->count--;
	}
	return count;
}

/* As on hardware, entries that are already there raise no interrupt. */
static int arm_cq(struct ib_cq *cq, enum ib_cq_notify_flags flags)
{
	guard(mutex)(&fake_lock);
	to_cq(cq)->armed = true;
	return flags & IB_CQ_REPORT_MISSED_EVENTS && to_cq(cq)->count;
}

struct ib_cq *fake_create_cq(struct ib_device *device, ib_comp_handler handler,
			     void (*event)(struct ib_event *, void *),
			     void *context, const struct ib_cq_init_attr *attr)
{
	struct fake_cq *cq;

	if (attr->cqe > device->attrs.max_cqe ||
	    attr->comp_vector >= device->num_comp_vectors)
		fake_violation("CQ beyond the device's limits");
	cq = fake_may_fail() ? NULL : kzalloc(sizeof(*cq), GFP_KERNEL);
	if (!cq)
		return ERR_PTR(-ENOMEM);

	cq->cq.device = device;
	cq->cq.cqe = attr->cqe;
	cq->cq.comp_vector = attr->comp_vector;
	cq->cq.comp_handler = handler;
	cq->cq.cq_context = context;
	INIT_LIST_HEAD(&cq->entries);
	atomic_inc(&fake.objects);
	return &cq->cq;
}

void fake_free_wrs(struct list_head *list)
{
	struct fake_wr *wr, *next;

	list_for_each_entry_safe(wr, next, list, entry)
		kfree(wr);
}

void fake_destroy_cq(struct ib_cq *cq)
{
	guard(mutex)(&fake_lock);
	if (atomic_read(&cq->usecnt))
		fake_violation("CQ freed while in use");
	fake_free_wrs(&to_cq(cq)->entries);
	kfree(to_cq(cq));
	atomic_dec(&fake.objects);
}

struct ib_qp *fake_create_bare_qp(struct ib_pd *pd, struct ib_qp_init_attr *attr)
{
	const struct ib_device_attr *limits = &fake.device.attrs;
	const struct ib_qp_cap *cap = &attr->cap;
	struct fake_qp *qp;

	if (max(cap->max_send_wr, cap->max_recv_wr) > limits->max_qp_wr ||
	    cap->max_send_sge > limits->max_send_sge || cap->max_recv_sge > limits->max_recv_sge)
		fake_violation("QP beyond the device's limits");
	if (attr->srq && fake.iwarp)
		fake_violation("a shared receive queue on iWARP");
	if (attr->srq && (attr->srq->pd == pd) != (fake.device.ops.driver_id == RDMA_DRIVER_RXE))
		fake_violation("a shared queue's domain is for its members on Soft-RoCE, and only there");
	if (cap->max_inline_data > fake.max_inline) {
		fake.inline_refusals++;
		return ERR_PTR(-EINVAL);
	}
	if (fake.qp_error)
		return ERR_PTR(fake.qp_error);
	if (cap->max_send_wr + cap->max_recv_wr > fake.max_qp_size)
		return ERR_PTR(-ENOMEM);
	qp = fake_may_fail() ? NULL : kzalloc(sizeof(*qp), GFP_KERNEL);
	if (!qp)
		return ERR_PTR(-ENOMEM);

	if (fake.grants_no_inline)
		attr->cap.max_inline_data = 0;
	qp->cap = *cap;
	qp->qp.device = &fake.device;
	qp->qp.pd = pd;
	qp->qp.send_cq = attr->send_cq;
	qp->qp.recv_cq = attr->recv_cq;
	qp->qp.srq = attr->srq;
	qp->qp.event_handler = attr->event_handler;
	qp->qp.qp_context = attr->qp_context;
	INIT_LIST_HEAD(&qp->sends);
	INIT_LIST_HEAD(&qp->receives);
	atomic_inc(&pd->usecnt);
	atomic_inc(&attr->send_cq->usecnt);
	if (attr->srq)
		atomic_inc(&attr->srq->usecnt);
	atomic_inc(&fake.objects);

	guard(mutex)(&fake_lock);
	list_add_tail(&qp->entry, &qps);
	return &qp->qp;
}

static void leave_shared_queue(struct ib_qp *qp)
{
	struct fake_wr *wr;

	list_for_each_entry(wr, &to_cq(qp->recv_cq)->entries, entry)
		if (wr->wc.qp == qp)
			fake_violation("a shared buffer was lost with its completion");
	atomic_dec(&qp->srq->usecnt);
}

void fake_destroy_bare_qp(struct ib_qp *ib_qp)
{
	struct fake_qp *qp = to_qp(ib_qp);

	guard(mutex)(&fake_lock);
	if (qp->other_end)
		qp->other_end->other_end = NULL;
	if (ib_qp->srq)
		leave_shared_queue(ib_qp);
	list_del(&qp->entry);
	fake_free_wrs(&qp->sends);
	fake_free_wrs(&qp->receives);
	atomic_dec(&qp->qp.pd->usecnt);
	atomic_dec(&qp->qp.send_cq->usecnt);
	kfree(qp);
	atomic_dec(&fake.objects);
}

int fake_create_qp(struct rdma_cm_id *id, struct ib_pd *pd,
		   struct ib_qp_init_attr *attr)
{
	struct ib_qp *qp = fake_create_bare_qp(pd, attr);

	guard(mutex)(&fake_lock);
	id->qp = IS_ERR(qp) ? NULL : qp;
	return PTR_ERR_OR_ZERO(qp);
}

void fake_destroy_qp(struct rdma_cm_id *id)
{
	struct ib_qp *qp = id->qp;

	fake_await_release(&fake.hold_qp_destroy);
	scoped_guard(mutex, &fake_lock)
		id->qp = NULL;
	fake_destroy_bare_qp(qp);
}

int fake_modify_qp(struct ib_qp *qp, const struct ib_qp_attr *attr)
{
	guard(mutex)(&fake_lock);
	to_qp(qp)->failed |= attr->qp_state == IB_QPS_ERR;
	schedule_work(&engine);
	return 0;
}

/* Needs fake_lock. @other dialled, or is NULL for a peer that the test plays. */
void fake_join_qps(struct ib_qp *one, struct ib_qp *other)
{
	to_qp(one)->ready = true;
	if (!other)
		return;
	to_qp(other)->ready = true;
	to_qp(other)->dialled = true;
	to_qp(one)->other_end = to_qp(other);
	to_qp(other)->other_end = to_qp(one);
}

void fake_qp_event(struct ib_qp *qp, enum ib_event_type type)
{
	struct ib_event event = { .event = type };

	guard(mutex)(&fake_lock);
	qp->event_handler(&event, qp->qp_context);
}

void fake_device_event(enum ib_event_type type)
{
	struct ib_event event = { .device = &fake.device, .event = type };

	fake.events->handler(fake.events, &event);
}

/* The flushed receives come first, and then the send that explains them. */
void fake_fail_qp(struct ib_qp *ib_qp, enum ib_wc_status status)
{
	struct fake_qp *qp = to_qp(ib_qp);
	struct fake_wr *wr;

	guard(mutex)(&fake_lock);
	while ((wr = first_wr(&qp->receives)))
		complete_wr(qp, wr, IB_WC_WR_FLUSH_ERR);
	wr = first_wr(&qp->sends);
	if (wr)
		complete_send(qp, wr, status);
	qp->failed = true;
	run_qp(qp);
}

void fake_verbs_reset(void)
{
	cancel_work_sync(&engine);
	fake_break_at(0, 0, 0);
	fake.device.ops.post_send = post_send;
	fake.device.ops.post_recv = post_recv;
	fake.device.ops.post_srq_recv = fake_post_srq_recv;
	fake.device.ops.poll_cq = poll_cq;
	fake.device.ops.req_notify_cq = arm_cq;
}
