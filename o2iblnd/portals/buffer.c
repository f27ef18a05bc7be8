// SPDX-License-Identifier: GPL-2.0
/* Posted buffers, and the portals that list them. */
#include <linux/module.h>
#include <linux/nospec.h>
#include <linux/slab.h>

#include "iter.h"
#include "portals/portals.h"

#define KNOWN_FLAGS	(O2IB_BUFFER_PUT | O2IB_BUFFER_GET |		\
			 O2IB_BUFFER_REMOTE_OFFSET | O2IB_BUFFER_TRUNCATE | \
			 O2IB_BUFFER_NO_ACK | O2IB_BUFFER_MIN_FREE |	\
			 O2IB_BUFFER_AUTO_UNLINK)

static struct portal {
	spinlock_t lock;	/* the list, and the offers on it */
	struct list_head buffers;
} ____cacheline_aligned_in_smp portals[O2IB_PORTALS];

void o2ib_buffers_init(void)
{
	int i;

	for (i = 0; i < O2IB_PORTALS; i++) {
		spin_lock_init(&portals[i].lock);
		INIT_LIST_HEAD(&portals[i].buffers);
	}
}

static void give_unlinked(struct work_struct *work)
{
	struct o2ib_buffer *buffer = container_of(work, struct o2ib_buffer,
						  last_event);
	struct o2ib_endpoint *endpoint = buffer->endpoint;
	struct o2ib_event event = {
		.type = O2IB_EVENT_UNLINKED,
		.context = buffer->offer.config.context,
		.last = true,
		.result = o2ib_make_result(O2IB_OK, 0),
		.portal = buffer->offer.config.portal,
		.match_bits = buffer->offer.config.match_bits,
	};

	spin_lock(&endpoint->lock);
	list_del(&buffer->endpoint_entry);
	spin_unlock(&endpoint->lock);

	endpoint->handler(&event);
	kfree(buffer);
	o2ib_endpoint_put(endpoint);
}

void o2ib_buffer_put(struct o2ib_buffer *buffer)
{
	if (refcount_dec_and_test(&buffer->ref))
		queue_work(o2ib_portals_wq, &buffer->last_event);
}

static bool config_valid(const struct o2ib_buffer_config *config)
{
	return config->portal && config->portal < O2IB_PORTALS &&
	       config->flags & (O2IB_BUFFER_PUT | O2IB_BUFFER_GET) &&
	       !(config->flags & ~KNOWN_FLAGS) &&
	       iov_iter_count(&config->data) <= INT_MAX &&
	       (!(config->flags & O2IB_BUFFER_MIN_FREE) ||
		(!(config->flags & O2IB_BUFFER_REMOTE_OFFSET) &&
		 config->min_free <= iov_iter_count(&config->data))) &&
	       o2ib_iter_valid(&config->data);
}

struct o2ib_buffer *o2ib_post(struct o2ib_endpoint *endpoint,
			      const struct o2ib_buffer_config *config)
{
	/* An event may free @config before this returns. */
	u32 number = config->portal;
	struct o2ib_buffer *buffer;
	struct portal *portal;

	if (!config_valid(config))
		return ERR_PTR(-EINVAL);
	buffer = kzalloc(sizeof(*buffer), GFP_NOIO);
	if (!buffer)
		return ERR_PTR(-ENOMEM);

	buffer->endpoint = endpoint;
	buffer->offer.config = *config;
	refcount_set(&buffer->ref, 1);
	INIT_WORK(&buffer->last_event, give_unlinked);
	portal = &portals[number];

	o2ib_holding_begin_post(number);
	spin_lock(&endpoint->lock);
	if (endpoint->closing) {
		spin_unlock(&endpoint->lock);
		o2ib_holding_end_post(number);
		kfree(buffer);
		return ERR_PTR(-ESHUTDOWN);
	}
	refcount_inc(&endpoint->users);
	list_add_tail(&buffer->endpoint_entry, &endpoint->buffers);
	spin_lock(&portal->lock);
	list_add_tail(&buffer->portal_entry, &portal->buffers);
	spin_unlock(&portal->lock);
	spin_unlock(&endpoint->lock);
	o2ib_holding_end_post(number);
	return buffer;
}
EXPORT_SYMBOL_GPL(o2ib_post);

/* Does not sleep. The owner and o2ib_close() may both get here. */
void o2ib_unlink(struct o2ib_buffer *buffer)
{
	struct portal *portal = &portals[buffer->offer.config.portal];
	bool first;

	spin_lock(&portal->lock);
	first = !buffer->unlinked;
	buffer->unlinked = true;
	list_del_init(&buffer->portal_entry);
	spin_unlock(&portal->lock);

	if (first)
		o2ib_buffer_put(buffer);
}
EXPORT_SYMBOL_GPL(o2ib_unlink);

void o2ib_buffers_unlink_all(struct o2ib_endpoint *endpoint)
{
	struct o2ib_buffer *buffer;

	spin_lock(&endpoint->lock);
	list_for_each_entry(buffer, &endpoint->buffers, endpoint_entry)
		o2ib_unlink(buffer);
	spin_unlock(&endpoint->lock);
}

/* Under its portal's lock. The transfer that used it up has a reference. */
static void retire(struct o2ib_buffer *buffer)
{
	list_del_init(&buffer->portal_entry);
	if (buffer->offer.config.flags & O2IB_BUFFER_AUTO_UNLINK) {
		buffer->unlinked = true;
		o2ib_buffer_put(buffer);
	}
}

/* Returns the buffer with a reference, -ENOENT if none matches, or -EMSGSIZE. */
struct o2ib_buffer *o2ib_buffer_match(const struct o2ib_wanted *wanted,
				      struct o2ib_extent *range)
{
	enum o2ib_match match = O2IB_MATCH_NEXT;
	struct o2ib_buffer *buffer;
	struct portal *portal;

	if (wanted->portal >= O2IB_PORTALS)
		return ERR_PTR(-ENOENT);
	portal = &portals[array_index_nospec(wanted->portal, O2IB_PORTALS)];

	spin_lock(&portal->lock);
	list_for_each_entry(buffer, &portal->buffers, portal_entry) {
		match = o2ib_match(&buffer->offer, wanted, range);
		if (match != O2IB_MATCH_NEXT)
			break;
	}
	if (match == O2IB_MATCH_TAKEN) {
		refcount_inc(&buffer->ref);
		if (o2ib_offer_used_up(&buffer->offer))
			retire(buffer);
	}
	spin_unlock(&portal->lock);
	if (match == O2IB_MATCH_TAKEN)
		return buffer;
	return ERR_PTR(match == O2IB_MATCH_DROP ? -EMSGSIZE : -ENOENT);
}
