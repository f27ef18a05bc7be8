/* SPDX-License-Identifier: GPL-2.0 */
/* Records of messages, which must be had even when memory has run out. */
#ifndef O2IB_RESERVE_H
#define O2IB_RESERVE_H

#include <linux/mempool.h>
#include <linux/slab.h>

/*
 * The reserve comes before reclaim, which may need this very message. Never wait on
 * the pool itself: the caller may be who would refill it. Free with mempool_free().
 */
static inline void *o2ib_reserve_take(mempool_t *pool, size_t size)
{
	return mempool_alloc(pool, GFP_NOWAIT | __GFP_NOWARN) ?:
	       kmalloc(size, GFP_NOIO | __GFP_NOWARN);
}

#endif
