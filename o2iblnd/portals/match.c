// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>

#include "portals/match.h"

bool o2ib_offer_used_up(const struct o2ib_offer *offer)
{
	const struct o2ib_buffer_config *config = &offer->config;
	u32 min_free = config->flags & O2IB_BUFFER_MIN_FREE ? max(config->min_free, 1U) : 1;

	if (config->uses && offer->used >= config->uses)
		return true;
	return offer->running_offset &&
	       iov_iter_count(&config->data) - offer->running_offset < min_free;
}

static bool source_allowed(const struct o2ib_buffer_config *config,
			   const struct o2ib_wanted *wanted)
{
	u64 nid = config->source_nid ?: O2IB_NID_ANY;
	u32 pid = config->source_pid ?: O2IB_PID_ANY;

	return (nid == O2IB_NID_ANY || nid == wanted->nid) &&
	       (pid == O2IB_PID_ANY || pid == wanted->pid);
}

/* When it is taken, @offer is charged for @range. */
enum o2ib_match o2ib_match(struct o2ib_offer *offer,
			   const struct o2ib_wanted *wanted,
			   struct o2ib_extent *range)
{
	const struct o2ib_buffer_config *config = &offer->config;
	bool remote_offset = config->flags & O2IB_BUFFER_REMOTE_OFFSET;
	u32 size = iov_iter_count(&config->data);

	if (!(config->flags & wanted->operation) || o2ib_offer_used_up(offer) ||
	    (config->match_bits ^ wanted->match_bits) & ~config->ignore_bits ||
	    !source_allowed(config, wanted))
		return O2IB_MATCH_NEXT;

	range->offset = remote_offset ? wanted->offset : offer->running_offset;
	if (range->offset > size)
		return O2IB_MATCH_DROP;
	/* A GET may name a sink larger than any one reply. */
	range->length = min3(wanted->length, size - range->offset, O2IB_MTU);
	if (range->length < wanted->length &&
	    !(config->flags & O2IB_BUFFER_TRUNCATE))
		return O2IB_MATCH_DROP;

	offer->used++;
	if (!remote_offset)
		offer->running_offset += range->length;
	return O2IB_MATCH_TAKEN;
}
