// SPDX-License-Identifier: GPL-2.0
/*
 * Portals on which a PUT that matches nothing waits for a buffer. Every PUT to such a
 * portal is matched under its mutex, and behind those that already wait, to keep their order.
 */
#include <linux/module.h>
#include <linux/nospec.h>

#include "portals/portals.h"

static struct holding {
	struct mutex lock;	/* all of it; outside an endpoint's lock */
	struct o2ib_endpoint *holder;
	bool buffer_posted;	/* since the held PUTs were last tried */
	unsigned int max_held;
	struct list_head held;
	unsigned int nr_held;
	struct delayed_work retry;
} holdings[O2IB_PORTALS];

static struct holding *holding_of(const struct o2ib_hdr *hdr)
{
	u32 portal = le32_to_cpu(hdr->put.portal);

	if (le32_to_cpu(hdr->type) != O2IB_HDR_PUT || portal >= O2IB_PORTALS)
		return NULL;
	return &holdings[array_index_nospec(portal, O2IB_PORTALS)];
}

bool o2ib_is_holding(const struct o2ib_hdr *hdr)
{
	struct holding *holding = holding_of(hdr);

	return holding && READ_ONCE(holding->holder);
}

/* True if it waits no longer, either because it matched or because it never will. */
static bool try_to_match(struct o2ib_pending *pending)
{
	struct o2ib_incoming *incoming = o2ib_incoming_match(&pending->hdr, NULL);

	pending->incoming = IS_ERR(incoming) ? NULL : incoming;
	return PTR_ERR_OR_ZERO(incoming) != -ENOENT;
}

static void release_pending(struct holding *holding, struct o2ib_pending *pending,
			    struct list_head *released)
{
	lockdep_assert_held(&holding->lock);
	pending->held = false;
	holding->nr_held--;
	list_move_tail(&pending->entry, released);
}

static void resume_all(struct list_head *released)
{
	struct o2ib_pending *pending, *next;

	list_for_each_entry_safe(pending, next, released, entry)
		pending->resume(pending, pending->incoming);
}

static void review_held(struct holding *holding, struct list_head *released)
{
	struct o2ib_pending *pending, *next;

	holding->buffer_posted = false;
	list_for_each_entry_safe(pending, next, &holding->held, entry)
		if (!holding->holder || time_after(jiffies, pending->deadline) ||
		    try_to_match(pending))
			release_pending(holding, pending, released);
	if (holding->nr_held)
		queue_delayed_work(o2ib_portals_wq, &holding->retry, HZ);
}

static void retry_held(struct work_struct *work)
{
	struct holding *holding = container_of(work, struct holding, retry.work);
	LIST_HEAD(released);

	mutex_lock(&holding->lock);
	review_held(holding, &released);
	mutex_unlock(&holding->lock);
	resume_all(&released);
}

/* A buffer is linked between these two, so that no new PUT takes it ahead of those that wait. */
void o2ib_holding_begin_post(u32 portal)
{
	mutex_lock(&holdings[portal].lock);
}

void o2ib_holding_end_post(u32 portal)
{
	struct holding *holding = &holdings[portal];

	if (holding->nr_held) {
		holding->buffer_posted = true;
		mod_delayed_work(o2ib_portals_wq, &holding->retry, 0);
	}
	mutex_unlock(&holding->lock);
}

/* o2ib_is_holding() has said yes. */
void o2ib_match_or_hold(struct o2ib_pending *pending)
{
	struct holding *holding = holding_of(&pending->hdr);
	LIST_HEAD(released);

	/* A sender with the same timeout must hear of the miss before it gives up on us. */
	pending->deadline = jiffies + (unsigned long)o2ib_default_timeout() * HZ / 3;
	mutex_lock(&holding->lock);
	if (holding->buffer_posted)
		review_held(holding, &released);
	if (try_to_match(pending) || !holding->holder || holding->nr_held >= holding->max_held) {
		list_add_tail(&pending->entry, &released);
	} else {
		pending->held = true;
		holding->nr_held++;
		list_add_tail(&pending->entry, &holding->held);
		queue_delayed_work(o2ib_portals_wq, &holding->retry, HZ);
	}
	mutex_unlock(&holding->lock);
	resume_all(&released);
}

/* Drops it, if it is waiting. */
void o2ib_withdraw_pending(struct o2ib_pending *pending)
{
	struct holding *holding = holding_of(&pending->hdr);
	LIST_HEAD(released);

	if (!holding)
		return;
	mutex_lock(&holding->lock);
	if (pending->held)
		release_pending(holding, pending, &released);
	mutex_unlock(&holding->lock);
	resume_all(&released);
}

int o2ib_hold_requests(struct o2ib_endpoint *endpoint, u32 portal, unsigned int max_held)
{
	struct holding *holding;
	int err = 0;

	if (!portal || portal >= O2IB_PORTALS || !max_held)
		return -EINVAL;
	holding = &holdings[portal];

	mutex_lock(&holding->lock);
	if (READ_ONCE(endpoint->closing)) {
		err = -ESHUTDOWN;
	} else if (holding->holder && holding->holder != endpoint) {
		err = -EBUSY;
	} else {
		WRITE_ONCE(holding->holder, endpoint);
		holding->max_held = max_held;
	}
	mutex_unlock(&holding->lock);
	return err;
}
EXPORT_SYMBOL_GPL(o2ib_hold_requests);

/* The endpoint is closing. A work item drops the PUTs, as that can give events. */
void o2ib_holding_stop(struct o2ib_endpoint *endpoint)
{
	struct holding *holding;

	for (holding = holdings; holding < holdings + O2IB_PORTALS; holding++) {
		mutex_lock(&holding->lock);
		if (holding->holder == endpoint) {
			WRITE_ONCE(holding->holder, NULL);
			mod_delayed_work(o2ib_portals_wq, &holding->retry, 0);
		}
		mutex_unlock(&holding->lock);
	}
}

void o2ib_holding_init(void)
{
	struct holding *holding;

	for (holding = holdings; holding < holdings + O2IB_PORTALS; holding++) {
		mutex_init(&holding->lock);
		INIT_LIST_HEAD(&holding->held);
		INIT_DELAYED_WORK(&holding->retry, retry_held);
	}
}

/* Every endpoint has closed. What is still held must be answered before the transport goes. */
void o2ib_holding_exit(void)
{
	struct holding *holding;

	for (holding = holdings; holding < holdings + O2IB_PORTALS; holding++)
		flush_delayed_work(&holding->retry);
}
