/* SPDX-License-Identifier: GPL-2.0 */
/* Records of messages, which must be had even when memory has run out. */
#ifndef O2IB_RESERVE_H
#define O2IB_RESERVE_H

#include <linux/mempool.h>
#include <linux/slab.h>

struct o2ib_reserve {
	mempool_t *pool;
	size_t size;		/* of a record */
};

static inline int o2ib_reserve_init(struct o2ib_reserve *reserve, int count, size_t size)
{
	reserve->size = size;
	reserve->pool = mempool_create_kmalloc_pool(count, size);
	return reserve->pool ? 0 : -ENOMEM;
}

static inline void o2ib_reserve_exit(struct o2ib_reserve *reserve)
{
	mempool_destroy(reserve->pool);
}

/* It does not sleep. Never wait on the pool: the caller may be who would refill it. */
static inline void *o2ib_reserve_try(struct o2ib_reserve *reserve)
{
	return mempool_alloc(reserve->pool, GFP_NOWAIT | __GFP_NOWARN);
}

/* The reserve comes before reclaim, which may need this very message. */
static inline void *o2ib_reserve_take(struct o2ib_reserve *reserve)
{
	return o2ib_reserve_try(reserve) ?: kmalloc(reserve->size, GFP_NOIO | __GFP_NOWARN);
}

static inline void o2ib_reserve_give(struct o2ib_reserve *reserve, void *record)
{
	mempool_free(record, reserve->pool);
}

#endif
