// SPDX-License-Identifier: GPL-2.0
/*
 * Takes a guest's memory away, in pages that cannot be moved or reclaimed.
 *
 * With leave_mb, it leaves the guest as months of uptime might: with some memory
 * free, but no two free pages side by side. With starve_seconds, loading takes that
 * long, and all that while it seizes every page that comes free.
 *
 * Where the kernel would kill a process for memory, it gets some from here instead.
 * Only an allocation that would otherwise loop gets that far.
 */
#include <linux/delay.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/oom.h>
#include <linux/sched.h>
#include <linux/sizes.h>

#define RESCUE_PAGES	64

static uint leave_mb;
module_param(leave_mb, uint, 0444);
static uint starve_seconds;
module_param(starve_seconds, uint, 0444);
static uint rescues;
module_param(rescues, uint, 0444);

static LIST_HEAD(held);
static DEFINE_MUTEX(held_lock);		/* nothing under it may wait for memory */

static void take_all(void)
{
	struct page *page;

	mutex_lock(&held_lock);
	while ((page = alloc_page(GFP_NOWAIT | __GFP_NOWARN))) {
		list_add_tail(&page->lru, &held);
		cond_resched();
	}
	mutex_unlock(&held_lock);
}

static unsigned long give_back(unsigned long count, bool only_even)
{
	struct page *page, *next;
	unsigned long given = 0;

	mutex_lock(&held_lock);
	list_for_each_entry_safe_reverse(page, next, &held, lru) {
		if (given == count)
			break;
		if (only_even && page_to_pfn(page) % 2)
			continue;
		list_del(&page->lru);
		__free_page(page);
		given++;
	}
	mutex_unlock(&held_lock);
	return given;
}

static bool page_can_be_had(void)
{
	struct page *page = alloc_page(GFP_NOWAIT | __GFP_NOWARN);

	if (page)
		__free_page(page);
	return page;
}

/*
 * A few freed pages stay on a per-CPU list, where the allocator's watermarks do not count
 * them. If those were all, starve() would have them back before the caller could use one.
 */
static int rescue(struct notifier_block *block, unsigned long unused, void *freed)
{
	unsigned long given;

	rescues++;
	do {
		given = give_back(RESCUE_PAGES, false);
		*(unsigned long *)freed += given;
	} while (given && !page_can_be_had());
	return NOTIFY_OK;
}

static struct notifier_block rescuer = { .notifier_call = rescue };

static void starve(void)
{
	unsigned long end = jiffies + starve_seconds * HZ;

	pr_warn("o2iblnd_pressure: no memory is free\n");
	while (time_before(jiffies, end)) {
		take_all();
		msleep(20);
	}
	pr_warn("o2iblnd_pressure: memory is back\n");
	give_back(ULONG_MAX, false);
}

static int __init pressure_init(void)
{
	register_oom_notifier(&rescuer);
	take_all();
	if (starve_seconds)
		starve();
	give_back(leave_mb * (SZ_1M / PAGE_SIZE), true);
	return 0;
}
module_init(pressure_init);

static void __exit pressure_exit(void)
{
	unregister_oom_notifier(&rescuer);
	give_back(ULONG_MAX, false);
}
module_exit(pressure_exit);

MODULE_DESCRIPTION("Fragments or exhausts a test guest's free memory");
MODULE_LICENSE("GPL");
