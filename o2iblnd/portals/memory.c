// SPDX-License-Identifier: GPL-2.0
/* Iterators for memory that a caller knows only by its address. */
#include <linux/module.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "portals/portals.h"

/* A stack may itself come from vmalloc(), but no device may write to it. */
static bool suits_a_device(void *memory)
{
	return !object_is_on_stack(memory) && (is_vmalloc_addr(memory) || virt_addr_valid(memory));
}

int o2ib_iter_create(struct iov_iter *iter, void *memory, size_t length)
{
	size_t count = DIV_ROUND_UP(offset_in_page(memory) + length, PAGE_SIZE), left = length;
	struct bio_vec *vecs, *vec;

	iov_iter_bvec(iter, READ, NULL, 0, 0);
	if (!length)
		return 0;
	if (length > INT_MAX || !suits_a_device(memory))
		return -EINVAL;
	vecs = kvmalloc_array(count, sizeof(*vecs), GFP_KERNEL);
	if (!vecs)
		return -ENOMEM;

	for (vec = vecs; left; memory += vec->bv_len, left -= vec->bv_len, vec++) {
		vec->bv_page = is_vmalloc_addr(memory) ? vmalloc_to_page(memory) :
							 virt_to_page(memory);
		vec->bv_offset = offset_in_page(memory);
		vec->bv_len = min_t(size_t, left, PAGE_SIZE - vec->bv_offset);
	}
	iov_iter_bvec(iter, READ, vecs, count, length);
	return 0;
}
EXPORT_SYMBOL_GPL(o2ib_iter_create);

void o2ib_iter_destroy(struct iov_iter *iter)
{
	kvfree(iter->bvec);
	iov_iter_bvec(iter, READ, NULL, 0, 0);
}
EXPORT_SYMBOL_GPL(o2ib_iter_destroy);
