// SPDX-License-Identifier: GPL-2.0
/* A message's record, and its one finish upcall. */
#include <linux/module.h>

#include "conn/trace.h"
#include "reserve.h"
#include "session/internal.h"

/* Lets open connections go on answering when memory has run out. */
#define RESERVED_OPS	256
#define COPY_PIECES	ARRAY_SIZE(((struct o2ib_copy *)NULL)->payload)

static struct o2ib_reserve op_reserve;
/* Not the workers' queue, whose every slot these upcalls could block. */
static struct workqueue_struct *finish_wq;
/*
 * Messages whose upcall has yet to start. Only the first is on finish_wq: when
 * threads are slow to come, a workqueue's rescuer takes all that is queued and
 * runs it in turn, so one upcall that blocked would hold up the rest.
 */
static LIST_HEAD(ended);
static DEFINE_SPINLOCK(ended_lock);

int o2ib_ops_init(void)
{
	finish_wq = alloc_workqueue(KBUILD_MODNAME "_finish", WQ_UNBOUND |
				    WQ_MEM_RECLAIM | WQ_SYSFS, 0);
	if (!finish_wq)
		return -ENOMEM;
	if (!o2ib_reserve_init(&op_reserve, RESERVED_OPS, sizeof(struct o2ib_op)))
		return 0;
	destroy_workqueue(finish_wq);
	return -ENOMEM;
}

void o2ib_ops_exit(void)
{
	destroy_workqueue(finish_wq);
	o2ib_reserve_exit(&op_reserve);
}

/* From here on the message will finish, exactly once. */
struct o2ib_op *o2ib_op_create(struct o2ib_ni *ni, u64 peer, void *token)
{
	struct o2ib_op *op;

	if (!percpu_ref_tryget_live(&ni->active))
		return ERR_PTR(-ESHUTDOWN);

	op = o2ib_reserve_take(&op_reserve);
	if (!op) {
		percpu_ref_put(&ni->active);
		return ERR_PTR(-ENOMEM);
	}

	*op = (struct o2ib_op) {
		.ni = ni,
		.peer = peer,
		.token = token,
		.attempt.started = jiffies,
		.deadline = o2ib_ni_deadline(ni),
	};
	o2ib_stats_add(ni->stats, O2IB_STAT_ACCEPTED, 1);
	return op;
}

static void free_copy(struct bio_vec *copy)
{
	int i;

	for (i = 0; i < COPY_PIECES; i++)
		if (copy[i].bv_page)
			__free_page(copy[i].bv_page);
	kfree(copy);
}

/* Pages, since the next connection may not agree to copy as much. */
static struct bio_vec *duplicate_payload(const struct o2ib_copy *copy)
{
	struct bio_vec *vec = kcalloc(COPY_PIECES, sizeof(*vec), O2IB_GFP_TRY);
	int i;

	for (i = 0; vec && i < COPY_PIECES && copy->payload[i].iov_len; i++) {
		vec[i].bv_len = copy->payload[i].iov_len;
		vec[i].bv_page = alloc_page(O2IB_GFP_TRY);
		if (!vec[i].bv_page) {
			free_copy(vec);
			return NULL;
		}
		memcpy(page_address(vec[i].bv_page), copy->payload[i].iov_base, vec[i].bv_len);
	}
	return vec;
}

/* An orphan that sends again what was reported as sent. The caller's peer holds @ni. */
struct o2ib_op *o2ib_op_from_copy(struct o2ib_ni *ni, u64 peer, const struct o2ib_copy *copy)
{
	struct o2ib_op *op = o2ib_reserve_try(&op_reserve);

	if (!op)
		return NULL;
	*op = (struct o2ib_op) {
		.ni = ni,
		.peer = peer,
		.orphan = true,
		.copy = duplicate_payload(copy),
		.deadline = o2ib_ni_deadline(ni),
		.attempt.kind = O2IB_KIND_SEND,
		.attempt.hdr = *copy->hdr,
		.attempt.length = le32_to_cpu(copy->hdr->payload_length),
		.attempt.started = jiffies,
		.attempt.progress = { .request = copy->position, .last = copy->position },
	};
	if (!op->copy) {
		o2ib_reserve_give(&op_reserve, op);
		return NULL;
	}
	iov_iter_bvec(&op->attempt.data, WRITE, op->copy, COPY_PIECES, op->attempt.length);
	percpu_ref_get(&ni->active);
	return op;
}

bool o2ib_op_waits_for_replay(const struct o2ib_op *op)
{
	o2ib_replay_filter_fn filter = READ_ONCE(op->ni->replay_filter);

	return op->orphan || !filter || filter(op->ni, op->token);
}

static void count_finish(struct o2ib_ni *ni, enum o2ib_blame blame)
{
	o2ib_stats_add(ni->stats, O2IB_STAT_FINISHED, 1);
	if (blame == O2IB_BLAME_LOCAL)
		o2ib_stats_add(ni->stats, O2IB_STAT_FAILED_LOCAL, 1);
	else if (blame == O2IB_BLAME_REMOTE)
		o2ib_stats_add(ni->stats, O2IB_STAT_FAILED_REMOTE, 1);
	else if (blame == O2IB_BLAME_NETWORK)
		o2ib_stats_add(ni->stats, O2IB_STAT_FAILED_NETWORK, 1);
}

/* By the clock's ticks, which cost nothing to read. */
static void count_latency(struct o2ib_ni *ni, unsigned long ticks)
{
	unsigned int ms = jiffies_to_msecs(ticks), limit = 10;
	enum o2ib_stat stat = O2IB_STAT_TOOK_10MS;

	o2ib_stats_add(ni->stats, O2IB_STAT_LATENCY_MS, ms);
	for (; stat < O2IB_STAT_TOOK_LONGER && ms > limit; limit *= 10)
		stat++;
	o2ib_stats_add(ni->stats, stat, 1);
}

bool o2ib_peer_reported(const struct o2ib_result *result)
{
	return result->cause == o2ib_reasons[O2IB_NO_MATCH].text ||
	       result->cause == o2ib_reasons[O2IB_PEER_FAILED].text ||
	       result->cause == o2ib_reasons[O2IB_PEER_CANNOT_MAP].text;
}
EXPORT_SYMBOL_GPL(o2ib_peer_reported);

static void tell_owner(struct o2ib_op *op)
{
	struct o2ib_result result = o2ib_make_result(op->attempt.reason, op->attempt.length);
	struct o2ib_ni *ni = op->ni;
	void *token = op->token;

	result.cause = op->attempt.cause ?: result.cause;
	result.unsent = op->attempt.unsent && result.error;
	trace_o2ib_op_finish(&op->attempt, 0, o2ib_reasons[op->attempt.reason].name);
	count_finish(ni, result.blame);
	count_latency(ni, jiffies - op->attempt.started);

	if (op->attempt.kind == O2IB_KIND_GET_SINK) {
		struct o2ib_result request = result;

		/* Any GET_DONE shows that the request itself got through. */
		if (op->attempt.reason == O2IB_OK || o2ib_peer_reported(&result))
			request = o2ib_make_result(O2IB_OK, 0);
		ni->upcalls->finish(ni, token, &request);
		token = op->reply_token;
	}
	ni->upcalls->finish(ni, token, &result);
}

/* Makes the upcall, so no lock may be held. The pages are unmapped by now. */
void o2ib_op_finish(struct o2ib_op *op)
{
	struct o2ib_ni *ni = op->ni;

	if (!op->orphan)
		tell_owner(op);
	if (op->copy)
		free_copy(op->copy);
	/* Reused any sooner, its work item would queue behind that upcall. */
	o2ib_reserve_give(&op_reserve, op);
	percpu_ref_put(&ni->active);
}

static void finish_work(struct work_struct *work)
{
	struct o2ib_op *op = container_of(work, struct o2ib_op, finish_work);
	struct o2ib_op *next;

	spin_lock(&ended_lock);
	list_del(&op->attempt.entry);
	next = list_first_entry_or_null(&ended, struct o2ib_op, attempt.entry);
	if (next)
		queue_work(finish_wq, &next->finish_work);
	spin_unlock(&ended_lock);

	o2ib_op_finish(op);
}

/*
 * Ends a message that is on no list, from under any lock. Each has its own
 * work item, so that one upcall that blocks holds up no other.
 */
void o2ib_op_finish_later(struct o2ib_op *op, enum o2ib_reason reason)
{
	o2ib_attempt_settle(&op->attempt, reason);
	INIT_WORK(&op->finish_work, finish_work);

	spin_lock(&ended_lock);
	if (list_empty(&ended))
		queue_work(finish_wq, &op->finish_work);
	list_add_tail(&op->attempt.entry, &ended);
	spin_unlock(&ended_lock);
}

/*
 * Ends the message, which is settled and unmapped, but leaves its record where it
 * is: an orphan, whose abandoned attempt ends later with no upcall. False if there
 * is no memory for that.
 */
bool o2ib_op_finish_early(struct o2ib_op *op)
{
	struct o2ib_op *message = o2ib_reserve_try(&op_reserve);

	if (!message)
		return false;
	*message = *op;
	op->orphan = true;
	percpu_ref_get(&op->ni->active);
	o2ib_op_finish_later(message, op->attempt.reason);
	return true;
}
