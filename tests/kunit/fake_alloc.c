// SPDX-License-Identifier: GPL-2.0
/* The allocator of a node that has no two free pages in a row, or none at all. */
#include "compat.h"
#include "fake.h"

bool fake_has_memory(gfp_t gfp)
{
	if (!READ_ONCE(fake.out_of_memory))
		return true;
	if (gfpflags_allow_blocking(gfp) && !(gfp & __GFP_NORETRY))
		fake_violation("an allocation that would loop until there is memory");
	return false;
}

void *fake_kmalloc(size_t size, gfp_t gfp)
{
	if (size > PAGE_SIZE)
		fake_violation("an allocation of two pages in a row");
	return fake_has_memory(gfp) ? kmalloc(size, gfp) : NULL;
}

void *fake_pool_alloc(gfp_t gfp, void *size)
{
	return fake_kmalloc((size_t)size, gfp);
}

void *fake_vmalloc(size_t size, gfp_t gfp)
{
	return fake_has_memory(gfp) ? o2ib_vmalloc(size, gfp) : NULL;
}

int fake_alloc_table(struct sg_table *table, unsigned int count, gfp_t gfp)
{
	return fake_has_memory(gfp) ? sg_alloc_table(table, count, gfp) : -ENOMEM;
}
