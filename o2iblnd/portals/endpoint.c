// SPDX-License-Identifier: GPL-2.0
/* Endpoints, and the deadlines of their transfers. Closing only moves those. */
#include <linux/module.h>
#include <linux/slab.h>

#include "portals/portals.h"

#define CLOSE_GRACE	HZ
/* An expiry can miss a message that is just being handed over, so repeat it. */
#define EXPIRE_AGAIN	(HZ / 4)

static DEFINE_XARRAY_ALLOC1(endpoints);

/* Under RCU. */
struct o2ib_endpoint *o2ib_endpoint_find(u32 id)
{
	return xa_load(&endpoints, id);
}

void o2ib_endpoint_put(struct o2ib_endpoint *endpoint)
{
	if (refcount_dec_and_test(&endpoint->users))
		complete(&endpoint->unused);
}

/* At most a second ahead, because longer timers fire late. */
static void reap_by(struct o2ib_endpoint *endpoint, unsigned long deadline)
{
	long delay = clamp_t(long, deadline - jiffies, 0, HZ);

	lockdep_assert_held(&endpoint->lock);
	if (endpoint->reaping && !time_before(jiffies + delay, endpoint->next_reap))
		return;
	endpoint->reaping = true;
	endpoint->next_reap = jiffies + delay;
	mod_delayed_work(o2ib_portals_wq, &endpoint->reaper, delay);
}

static void watch(struct o2ib_transfer *transfer)
{
	struct o2ib_endpoint *endpoint = transfer->endpoint;

	if (endpoint->closing &&
	    time_after(transfer->deadline, endpoint->cancel_at))
		transfer->deadline = endpoint->cancel_at;
	reap_by(endpoint, transfer->deadline);
}

/* The caller has a hold on the endpoint. */
void o2ib_transfer_start(struct o2ib_transfer *transfer)
{
	struct o2ib_endpoint *endpoint = transfer->endpoint;

	refcount_inc(&endpoint->users);
	spin_lock(&endpoint->lock);
	list_add_tail(&transfer->entry, &endpoint->transfers);
	watch(transfer);
	spin_unlock(&endpoint->lock);
}

void o2ib_transfer_put(struct o2ib_transfer *transfer)
{
	struct o2ib_endpoint *endpoint = transfer->endpoint;

	if (!refcount_dec_and_test(&transfer->ref))
		return;
	if (endpoint) {
		spin_lock(&endpoint->lock);
		list_del(&transfer->entry);
		spin_unlock(&endpoint->lock);
	}
	transfer->complete(transfer);
	if (endpoint)
		o2ib_endpoint_put(endpoint);
}

/* Returns one with a reference or, if none is due, sets the timer. */
static struct o2ib_transfer *next_expired(struct o2ib_endpoint *endpoint)
{
	unsigned long earliest = jiffies + HZ;
	struct o2ib_transfer *transfer;

	list_for_each_entry(transfer, &endpoint->transfers, entry) {
		if (time_before(jiffies, transfer->deadline)) {
			if (time_before(transfer->deadline, earliest))
				earliest = transfer->deadline;
		} else if (refcount_inc_not_zero(&transfer->ref)) {
			transfer->deadline = jiffies + EXPIRE_AGAIN;
			list_move_tail(&transfer->entry, &endpoint->transfers);
			return transfer;
		}
	}

	endpoint->reaping = false;
	if (!list_empty(&endpoint->transfers))
		reap_by(endpoint, earliest);
	return NULL;
}

static void reap(struct work_struct *work)
{
	struct o2ib_endpoint *endpoint = container_of(work, struct o2ib_endpoint,
						      reaper.work);
	struct o2ib_transfer *transfer;

	for (;;) {
		spin_lock(&endpoint->lock);
		transfer = next_expired(endpoint);
		spin_unlock(&endpoint->lock);
		if (!transfer)
			return;
		transfer->expire(transfer);
		o2ib_transfer_put(transfer);
		cond_resched();
	}
}

unsigned int o2ib_cancel(struct o2ib_endpoint *endpoint, const void *context)
{
	struct o2ib_transfer *transfer;
	unsigned int count = 0;

	spin_lock(&endpoint->lock);
	list_for_each_entry(transfer, &endpoint->transfers, entry) {
		if (!transfer->is_request || transfer->event.context != context)
			continue;
		WRITE_ONCE(transfer->cancelled, true);
		transfer->deadline = jiffies;
		watch(transfer);
		count++;
	}
	spin_unlock(&endpoint->lock);
	return count;
}
EXPORT_SYMBOL_GPL(o2ib_cancel);

void o2ib_watch(struct o2ib_endpoint *endpoint, void *context)
{
	spin_lock(&endpoint->lock);
	endpoint->watch_context = context;
	endpoint->watches = true;
	spin_unlock(&endpoint->lock);
}
EXPORT_SYMBOL_GPL(o2ib_watch);

/* True if it watches, and is then held. One that is not closing has its owner's hold. */
static bool hold_watcher(struct o2ib_endpoint *endpoint, void **context)
{
	bool watches;

	spin_lock(&endpoint->lock);
	watches = endpoint->watches && !endpoint->closing;
	if (watches)
		refcount_inc(&endpoint->users);
	*context = endpoint->watch_context;
	spin_unlock(&endpoint->lock);
	return watches;
}

void o2ib_tell_watchers(enum o2ib_event_type type, u64 nid)
{
	struct o2ib_event event = { .type = type, .nid = nid, .result = o2ib_make_result(O2IB_OK, 0) };
	struct o2ib_endpoint *endpoint;
	unsigned long id;

	rcu_read_lock();
	xa_for_each(&endpoints, id, endpoint) {
		if (!hold_watcher(endpoint, &event.context))
			continue;
		rcu_read_unlock();
		endpoint->handler(&event);
		o2ib_endpoint_put(endpoint);
		rcu_read_lock();
	}
	rcu_read_unlock();
}

struct o2ib_endpoint *o2ib_open(void (*handler)(const struct o2ib_event *))
{
	struct o2ib_endpoint *endpoint;
	int err;

	if (!handler)
		return ERR_PTR(-EINVAL);
	endpoint = kzalloc(sizeof(*endpoint), GFP_KERNEL);
	if (!endpoint)
		return ERR_PTR(-ENOMEM);

	endpoint->handler = handler;
	refcount_set(&endpoint->users, 1);
	init_completion(&endpoint->unused);
	xa_init_flags(&endpoint->awaiting, XA_FLAGS_ALLOC);
	spin_lock_init(&endpoint->lock);
	INIT_LIST_HEAD(&endpoint->buffers);
	INIT_LIST_HEAD(&endpoint->transfers);
	INIT_DELAYED_WORK(&endpoint->reaper, reap);

	/* Holding its last slot keeps the first node, so that the ids in it need no memory. */
	err = xa_reserve(&endpoint->awaiting, XA_CHUNK_SIZE - 1, GFP_KERNEL) ?:
	      xa_alloc(&endpoints, &endpoint->id, endpoint, XA_LIMIT(0, U16_MAX), GFP_KERNEL);
	if (err) {
		xa_destroy(&endpoint->awaiting);
		kfree(endpoint);
		return ERR_PTR(err);
	}
	return endpoint;
}
EXPORT_SYMBOL_GPL(o2ib_open);

void o2ib_endpoint_close(struct o2ib_endpoint *endpoint, unsigned long grace)
{
	struct o2ib_transfer *transfer;

	spin_lock(&endpoint->lock);
	WRITE_ONCE(endpoint->closing, true);
	endpoint->cancel_at = jiffies + grace;
	list_for_each_entry(transfer, &endpoint->transfers, entry)
		watch(transfer);
	spin_unlock(&endpoint->lock);

	o2ib_holding_stop(endpoint);
	o2ib_buffers_unlink_all(endpoint);
	o2ib_endpoint_put(endpoint);
	wait_for_completion(&endpoint->unused);

	cancel_delayed_work_sync(&endpoint->reaper);
	xa_erase(&endpoints, endpoint->id);
	xa_destroy(&endpoint->awaiting);
	kfree_rcu(endpoint, rcu);
}

void o2ib_close(struct o2ib_endpoint *endpoint)
{
	o2ib_endpoint_close(endpoint, CLOSE_GRACE);
}
EXPORT_SYMBOL_GPL(o2ib_close);
