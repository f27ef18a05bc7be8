// SPDX-License-Identifier: GPL-2.0
/*
 * Leaves a guest as months of uptime might: with some memory free, but no two free
 * pages side by side. The pages that it holds cannot be moved, so compaction is no help.
 */
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/sizes.h>

static uint leave_mb = 150;
module_param(leave_mb, uint, 0444);

static LIST_HEAD(held);

static void give_back(unsigned long count, bool only_even)
{
	struct page *page, *next;

	list_for_each_entry_safe(page, next, &held, lru) {
		if (only_even && page_to_pfn(page) % 2)
			continue;
		if (!count--)
			break;
		list_del(&page->lru);
		__free_page(page);
	}
}

static int __init pressure_init(void)
{
	struct page *page;

	while ((page = alloc_page(GFP_NOWAIT | __GFP_NOWARN))) {
		list_add_tail(&page->lru, &held);
		cond_resched();
	}
	give_back(leave_mb * (SZ_1M / PAGE_SIZE), true);
	return 0;
}
module_init(pressure_init);

static void __exit pressure_exit(void)
{
	give_back(ULONG_MAX, false);
}
module_exit(pressure_exit);

MODULE_DESCRIPTION("Fragments a test guest's free memory");
MODULE_LICENSE("GPL");
