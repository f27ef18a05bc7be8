// SPDX-License-Identifier: GPL-2.0
/*
 * Memory regions, and how a device's domains share its budget of them.
 *
 * A domain gets regions when it finds none idle, and keeps them. Once the budget
 * is spent or the device refuses, the domain waits. Room is then made in two ways:
 * a domain that has been at rest loses an idle region, and a busy one gives up the
 * region that it returns if the first waiter has fewer. Room that appears goes to
 * the waiters at once, so nobody waits while there is any.
 *
 * A region that is given up is "doomed": it goes on a list of its own domain, whose
 * work item frees it. Only that work item, and the domain's owner after cancelling
 * it, ever create or free a domain's regions.
 */
#include <linux/log2.h>
#include <linux/sched/mm.h>

#include "device/internal.h"
#include "params.h"
#include "stats.h"

/* Nothing announces that another user of the device has freed a region. */
#define RETRY_INTERVAL	(HZ / 10)
/* A peer in mid-burst may well have an idle region for a moment. */
#define AT_REST_AFTER	(HZ / 10)

struct o2ib_domain {
	struct o2ib_device *device;
	struct ib_pd *pd;
	void (*region_ready)(void *context);
	void *context;
	struct work_struct work;

	/* Under device->lock. */
	struct list_head entry;		/* in device->domains, once it has had a region */
	struct list_head waiter;	/* in one of device->waiters, or empty */
	struct list_head doomed;
	bool granted;			/* room for one more region */
	bool dying;

	spinlock_t lock;		/* what follows */
	struct list_head idle;
	struct list_head busy;
	unsigned int held;		/* idle and busy; changes under both locks */
	unsigned int goal;		/* to hold, if the budget has room to spare */
	bool starved;			/* its user found none, and there is none yet */
	unsigned long last_used;
};

/* Receiving can depend on it, and so can writeback. */
static struct workqueue_struct *region_wq;

/* One that holds a region can go on with that, so those with none come first. */
static struct list_head *queue_for(struct o2ib_domain *domain)
{
	return &domain->device->waiters[!!domain->held];
}

static struct o2ib_domain *first_waiter(struct o2ib_device *device)
{
	lockdep_assert_held(&device->lock);
	return list_first_entry_or_null(&device->waiters[list_empty(&device->waiters[0])],
					struct o2ib_domain, waiter);
}

static unsigned int budget(const struct o2ib_device *device)
{
	return min3(device->limits.max_regions, device->ceiling, (u32)o2ib_param(max_regions));
}

static bool has_room(const struct o2ib_device *device)
{
	return device->nr_regions < budget(device);
}

static void stop_waiting_for_room(struct o2ib_domain *domain)
{
	lockdep_assert_held(&domain->device->lock);
	if (list_empty(&domain->waiter))
		return;
	list_del_init(&domain->waiter);
	WRITE_ONCE(domain->device->nr_waiters, domain->device->nr_waiters - 1);
}

static void grant_room(struct o2ib_device *device)
{
	struct o2ib_domain *domain;

	while (has_room(device) && (domain = first_waiter(device))) {
		stop_waiting_for_room(domain);
		domain->granted = true;
		device->nr_regions++;
		queue_work(region_wq, &domain->work);
	}
}

static void doom(struct o2ib_domain *domain, struct o2ib_region *region)
{
	lockdep_assert_held(&domain->device->lock);
	lockdep_assert_held(&domain->lock);
	list_move_tail(&region->entry, &domain->doomed);
	domain->goal = 0;
	if (!--domain->held && !list_empty(&domain->waiter))
		list_move_tail(&domain->waiter, queue_for(domain));
	domain->device->nr_doomed++;
	queue_work(region_wq, &domain->work);
}

static unsigned long doom_if_at_rest(struct o2ib_domain *domain, unsigned long count)
{
	unsigned long doomed = 0;

	spin_lock(&domain->lock);
	if (time_after(jiffies, domain->last_used + AT_REST_AFTER))
		for (; doomed < count && !list_empty(&domain->idle); doomed++)
			doom(domain, list_first_entry(&domain->idle, struct o2ib_region, entry));
	spin_unlock(&domain->lock);
	return doomed;
}

/* Goes round the domains at most once, from where the last call stopped. */
static unsigned long doom_idle_regions(struct o2ib_device *device, unsigned long count)
{
	struct list_head *last = device->domains.prev;
	struct o2ib_domain *domain;
	unsigned long doomed = 0;

	lockdep_assert_held(&device->lock);
	if (list_empty(&device->domains))
		return 0;
	do {
		domain = list_first_entry(&device->domains, struct o2ib_domain, entry);
		list_rotate_left(&device->domains);
		doomed += doom_if_at_rest(domain, count - doomed);
	} while (doomed < count && &domain->entry != last);
	return doomed;
}

unsigned long o2ib_regions_shrink(struct o2ib_device *device, unsigned long count)
{
	spin_lock(&device->lock);
	count = doom_idle_regions(device, count);
	spin_unlock(&device->lock);
	return count;
}

/* How many more must go for every waiter to have room. The budget may have shrunk. */
static unsigned int shortfall(const struct o2ib_device *device)
{
	unsigned int needed = device->nr_regions - device->nr_doomed + device->nr_waiters;

	return device->nr_waiters ? needed - min(budget(device), needed) : 0;
}

/* A search that fails has visited every domain, so the next waits for the timer. */
static void make_room(struct o2ib_device *device)
{
	unsigned int wanted = shortfall(device);

	if (wanted && !device->none_at_rest)
		device->none_at_rest = doom_idle_regions(device, wanted) < wanted;
	queue_delayed_work(region_wq, &device->shortage, RETRY_INTERVAL);
}

/* A ceiling rises ever faster until the next refusal, and goes once nobody waits. */
static void review_shortage(struct work_struct *work)
{
	struct o2ib_device *device = container_of(work, struct o2ib_device, shortage.work);

	spin_lock(&device->lock);
	device->none_at_rest = false;
	if (device->nr_waiters && device->ceiling < INT_MAX) {
		device->ceiling += device->ceiling_step;
		device->ceiling_step *= 2;
	} else {
		device->ceiling = U32_MAX;
	}
	grant_room(device);
	if (device->nr_waiters || device->ceiling != U32_MAX)
		make_room(device);
	spin_unlock(&device->lock);
}

/* It gets no region now, and waits only if its user does. */
static void turn_away(struct o2ib_domain *domain)
{
	struct o2ib_device *device = domain->device;
	bool starved;

	spin_lock(&domain->lock);
	domain->goal = 0;
	starved = domain->starved;
	spin_unlock(&domain->lock);

	if (!starved || domain->dying || !list_empty(&domain->waiter))
		return;
	list_add_tail(&domain->waiter, queue_for(domain));
	WRITE_ONCE(device->nr_waiters, device->nr_waiters + 1);
	make_room(device);
}

static bool wants_region(struct o2ib_domain *domain)
{
	bool wants;

	spin_lock(&domain->lock);
	wants = domain->starved || domain->held < domain->goal;
	spin_unlock(&domain->lock);
	return wants;
}

/* True if the domain should have another region, which is then in the budget. */
static bool claim_room(struct o2ib_domain *domain)
{
	struct o2ib_device *device = domain->device;
	bool claimed = true;

	spin_lock(&device->lock);
	if (domain->granted) {
		domain->granted = false;
	} else if (!domain->dying && !device->nr_waiters && has_room(device) &&
		   wants_region(domain)) {
		device->nr_regions++;
	} else {
		turn_away(domain);
		claimed = false;
	}
	spin_unlock(&device->lock);
	return claimed;
}

static struct o2ib_region *region_create(struct o2ib_domain *domain)
{
	static DEFINE_RATELIMIT_STATE(complaints, 60 * HZ, 1);
	struct o2ib_region *region = kmalloc(sizeof(*region), O2IB_GFP_TRY);

	if (!region)
		return NULL;
	region->mr = ib_alloc_mr(domain->pd, IB_MR_TYPE_MEM_REG,
				 domain->device->limits.region_pages);
	if (!IS_ERR(region->mr)) {
		atomic_inc(&o2ib_objects.mrs);
		return region;
	}
	if (__ratelimit(&complaints))
		o2ib_device_refused(domain->device->ib, "create a memory region",
				    PTR_ERR(region->mr));
	kfree(region);
	return NULL;
}

static void add_region(struct o2ib_domain *domain, struct o2ib_region *region)
{
	struct o2ib_device *device = domain->device;
	bool was_starved;

	spin_lock(&device->lock);
	if (!domain->dying)
		list_move_tail(&domain->entry, &device->domains);

	spin_lock(&domain->lock);
	list_add(&region->entry, &domain->idle);
	domain->held++;
	domain->last_used = jiffies;
	was_starved = domain->starved;
	domain->starved = false;
	spin_unlock(&domain->lock);
	spin_unlock(&device->lock);

	if (was_starved)
		domain->region_ready(domain->context);
}

/*
 * Drivers do not agree on the errno for "none left", so every refusal is taken for
 * that: for now, the device has room for no more regions than it has.
 */
static void note_refusal(struct o2ib_domain *domain)
{
	struct o2ib_device *device = domain->device;

	spin_lock(&device->lock);
	device->ceiling = --device->nr_regions;
	device->ceiling_step = 1;
	queue_delayed_work(region_wq, &device->shortage, RETRY_INTERVAL);
	turn_away(domain);
	spin_unlock(&device->lock);
}

static void free_doomed(struct o2ib_domain *domain)
{
	struct o2ib_device *device = domain->device;
	struct o2ib_region *region;

	spin_lock(&device->lock);
	while ((region = list_first_entry_or_null(&domain->doomed, struct o2ib_region, entry))) {
		list_del(&region->entry);
		spin_unlock(&device->lock);

		ib_dereg_mr(region->mr);
		kfree(region);
		atomic_dec(&o2ib_objects.mrs);

		spin_lock(&device->lock);
		device->nr_doomed--;
		device->nr_regions--;
		grant_room(device);
	}
	spin_unlock(&device->lock);
}

static void domain_work(struct work_struct *work)
{
	struct o2ib_domain *domain = container_of(work, struct o2ib_domain, work);
	unsigned int scope = memalloc_noio_save();
	struct o2ib_region *region;

	free_doomed(domain);
	while (claim_room(domain)) {
		region = region_create(domain);
		if (!region) {
			note_refusal(domain);
			break;
		}
		add_region(domain, region);
	}
	memalloc_noio_restore(scope);
}

static struct o2ib_region *take_idle(struct o2ib_domain *domain)
{
	struct o2ib_region *region;

	lockdep_assert_held(&domain->lock);
	domain->last_used = jiffies;
	region = list_first_entry_or_null(&domain->idle, struct o2ib_region, entry);
	if (region)
		list_move(&region->entry, &domain->busy);
	return region;
}

/* Doubling lets the same load come again without a command. */
static void ask_for_more(struct o2ib_domain *domain)
{
	domain->goal = roundup_pow_of_two(domain->held + 1);
	queue_work(region_wq, &domain->work);
}

struct o2ib_region *o2ib_region_take(struct o2ib_domain *domain)
{
	struct o2ib_region *region;

	spin_lock(&domain->lock);
	region = take_idle(domain);
	if (!region && !domain->starved) {
		domain->starved = true;
		ask_for_more(domain);
	}
	spin_unlock(&domain->lock);
	return region;
}

struct o2ib_region *o2ib_region_borrow(struct o2ib_domain *domain)
{
	struct o2ib_device *device = domain->device;
	struct o2ib_region *region;

	if (READ_ONCE(device->nr_waiters))
		return NULL;
	spin_lock(&domain->lock);
	region = take_idle(domain);
	/* The work item has the last word on whether there is room. */
	if (!region && domain->goal <= domain->held && has_room(device))
		ask_for_more(domain);
	spin_unlock(&domain->lock);
	return region;
}

/* Last in line, so that a key comes round again as late as it can. */
static void keep(struct o2ib_domain *domain, struct o2ib_region *region)
{
	lockdep_assert_held(&domain->lock);
	list_move_tail(&region->entry, &domain->idle);
	domain->starved = false;
}

/* Shares even out, and a waiter that has nothing gets a turn with anyone's last. */
static bool must_give_way(struct o2ib_domain *domain)
{
	struct o2ib_domain *first = first_waiter(domain->device);

	return first && first != domain && shortfall(domain->device) &&
	       (!first->held || first->held + 1 < domain->held);
}

static void return_while_short(struct o2ib_domain *domain, struct o2ib_region *region)
{
	spin_lock(&domain->device->lock);
	spin_lock(&domain->lock);
	if (must_give_way(domain)) {
		doom(domain, region);
	} else {
		keep(domain, region);
		stop_waiting_for_room(domain);
	}
	spin_unlock(&domain->lock);
	spin_unlock(&domain->device->lock);
}

void o2ib_region_return(struct o2ib_domain *domain, struct o2ib_region *region)
{
	/* If this misses a waiter, the timer finds the region. */
	if (READ_ONCE(domain->device->nr_waiters)) {
		return_while_short(domain, region);
		return;
	}
	spin_lock(&domain->lock);
	keep(domain, region);
	spin_unlock(&domain->lock);
}

struct o2ib_domain *o2ib_domain_create(struct o2ib_device *device, struct ib_pd *pd,
				       void (*region_ready)(void *context),
				       void *context)
{
	struct o2ib_domain *domain = kzalloc(sizeof(*domain), O2IB_GFP_TRY);

	if (!domain)
		return NULL;
	domain->device = device;
	domain->pd = pd;
	domain->region_ready = region_ready;
	domain->context = context;
	INIT_WORK(&domain->work, domain_work);
	INIT_LIST_HEAD(&domain->entry);
	INIT_LIST_HEAD(&domain->waiter);
	INIT_LIST_HEAD(&domain->doomed);
	spin_lock_init(&domain->lock);
	INIT_LIST_HEAD(&domain->idle);
	INIT_LIST_HEAD(&domain->busy);
	return domain;
}

static void free_list(struct o2ib_domain *domain, struct list_head *regions)
{
	struct o2ib_region *region, *next;

	spin_lock(&domain->device->lock);
	list_for_each_entry_safe(region, next, regions, entry) {
		list_move_tail(&region->entry, &domain->doomed);
		domain->device->nr_doomed++;
	}
	spin_unlock(&domain->device->lock);
	free_doomed(domain);
}

/*
 * Other domains, the timer and the shrinker find this one, and queue its work, only
 * through the device's lists. A dying domain's work does not put it back on any. So
 * once that work is cancelled, nobody but the owner can reach the domain.
 */
void o2ib_domain_revoke(struct o2ib_domain *domain)
{
	struct o2ib_device *device = domain->device;

	spin_lock(&device->lock);
	domain->dying = true;
	list_del_init(&domain->entry);
	stop_waiting_for_room(domain);
	device->nr_regions -= domain->granted;
	domain->granted = false;
	grant_room(device);
	spin_unlock(&device->lock);

	cancel_work_sync(&domain->work);
	free_list(domain, &domain->busy);
}

void o2ib_domain_destroy(struct o2ib_domain *domain)
{
	free_list(domain, &domain->idle);
	kfree(domain);
}

void o2ib_budget_init(struct o2ib_device *device)
{
	spin_lock_init(&device->lock);
	INIT_LIST_HEAD(&device->domains);
	INIT_LIST_HEAD(&device->waiters[0]);
	INIT_LIST_HEAD(&device->waiters[1]);
	device->ceiling = U32_MAX;
	INIT_DELAYED_WORK(&device->shortage, review_shortage);
}

void o2ib_budget_exit(struct o2ib_device *device)
{
	cancel_delayed_work_sync(&device->shortage);
}

int o2ib_regions_init(void)
{
	region_wq = alloc_workqueue(KBUILD_MODNAME "_mr", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	return region_wq ? 0 : -ENOMEM;
}

void o2ib_regions_exit(void)
{
	destroy_workqueue(region_wq);
}
