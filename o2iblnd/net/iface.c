// SPDX-License-Identifier: GPL-2.0
/* Creating and destroying interfaces. link.c brings them up and down. */
#include <linux/module.h>
#include <linux/nls.h>
#include <linux/random.h>
#include <net/net_namespace.h>

#include "net/internal.h"
#include "observer.h"

DEFINE_MUTEX(o2ib_ifaces_lock);	/* the list, and the listeners of all on it */
LIST_HEAD(o2ib_ifaces);

static __printf(3, 4) int refuse(struct o2ib_why *why, int error,
				 const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(why->s, sizeof(why->s), format, args);
	va_end(args);
	return error;
}

/* The default tunables depend on each other, so they change all at once. */
static DEFINE_SPINLOCK(defaults_lock);

void o2ib_default_tunables(struct o2ib_tunables *tunables)
{
	unsigned long flags;

	spin_lock_irqsave(&defaults_lock, flags);
	*tunables = o2ib_params.tunables;
	spin_unlock_irqrestore(&defaults_lock, flags);
}
EXPORT_SYMBOL_GPL(o2ib_default_tunables);

int o2ib_default_timeout(void)
{
	return o2ib_param(timeout);
}
EXPORT_SYMBOL_GPL(o2ib_default_timeout);

void o2ib_set_default_tunables(const struct o2ib_tunables *tunables)
{
	spin_lock_irq(&defaults_lock);
	o2ib_params.tunables = *tunables;
	spin_unlock_irq(&defaults_lock);
}

/* Adjusts what ko2iblnd would adjust, and refuses what makes no sense. */
static int settle_tunables(struct o2ib_tunables *tunables, struct o2ib_why *why)
{
	struct o2ib_wishes wishes;
	struct o2ib_remark remark;
	int values[O2IB_TUNABLES], i;

	o2ib_tunables_to_values(tunables, values);
	for (i = 0; i < O2IB_TUNABLES; i++) {
		if (!o2ib_range_check(&o2ib_tunable_ranges[i], values[i], &remark))
			return refuse(why, -ERANGE, "%s", remark.s);
		wishes.given[i] = true;
		wishes.value[i] = values[i];
	}
	o2ib_wishes_grant(&wishes, INT_MAX, values);
	*tunables = o2ib_tunables_from_values(values);
	return 0;
}

static void iface_idle(struct percpu_ref *active)
{
	complete(&container_of(active, struct o2ib_iface, ni.active)->idle);
}

void o2ib_iface_release(struct kref *ni_ref)
{
	struct o2ib_iface *iface = container_of(ni_ref, struct o2ib_iface, ni.ref);

	percpu_ref_exit(&iface->ni.active);
	free_percpu(iface->ni.stats);
	free_cpumask_var(iface->ni.cpus);
	kfree(iface);
}

static void tell_link(struct work_struct *work)
{
	struct o2ib_iface *iface = container_of(work, struct o2ib_iface, link_work);
	enum o2ib_link link = READ_ONCE(iface->link);
	bool up = link == O2IB_LINK_UP;

	if (up == iface->told_up || link == O2IB_LINK_STOPPING)
		return;
	iface->told_up = up;
	if (iface->ni.upcalls->link_changed)
		iface->ni.upcalls->link_changed(&iface->ni, up);
}

static struct o2ib_iface *iface_alloc(const struct o2ib_ni_config *config)
{
	struct o2ib_iface *iface = kzalloc(sizeof(*iface), GFP_KERNEL);

	if (!iface)
		return NULL;

	iface->ni.net = config->net;
	iface->ni.upcalls = config->upcalls;
	iface->ni.context = config->context;
	iface->ni.identity = get_random_u64() ?: 1;
	iface->ni.refusal = O2IB_LINK_DOWN;
	iface->waits = config->wait;
	iface->ni.numa_node = NUMA_NO_NODE;
	kref_init(&iface->ni.ref);
	spin_lock_init(&iface->ni.lock);
	xa_init(&iface->ni.peers);
	init_completion(&iface->idle);
	INIT_LIST_HEAD(&iface->ni.goodbyes);
	INIT_WORK(&iface->link_work, tell_link);

	iface->ni.stats = alloc_percpu(struct o2ib_stats);
	if (!iface->ni.stats || !zalloc_cpumask_var(&iface->ni.cpus, GFP_KERNEL) ||
	    percpu_ref_init(&iface->ni.active, iface_idle, 0, GFP_KERNEL)) {
		kref_put(&iface->ni.ref, o2ib_iface_release);
		return NULL;
	}
	iface->ni.netns = get_net(config->netns);
	return iface;
}

static void iface_free(struct o2ib_iface *iface)
{
	xa_destroy(&iface->ni.peers);
	put_net(iface->ni.netns);
	kref_put(&iface->ni.ref, o2ib_iface_release);
}

static int iface_enlist(struct o2ib_iface *iface, struct o2ib_why *why)
{
	struct o2ib_iface *other;
	int err = 0;

	mutex_lock(&o2ib_ifaces_lock);
	list_for_each_entry(other, &o2ib_ifaces, entry)
		if (other->ni.net == iface->ni.net && !strcmp(other->ifname, iface->ifname))
			err = refuse(why, -EEXIST, "%s is already on %s",
				     iface->ifname, o2ib_net_name(iface->ni.net).s);
	if (!err)
		list_add_tail_rcu(&iface->entry, &o2ib_ifaces);
	mutex_unlock(&o2ib_ifaces_lock);
	return err;
}

static int iface_start(struct o2ib_iface *iface, struct o2ib_why *why)
{
	enum o2ib_link link;

	o2ib_observe_iface_added(iface);
	link = o2ib_link_start(iface);
	if (iface->waits || link == O2IB_LINK_UP || link == O2IB_LINK_NO_CARRIER)
		return 0;
	return refuse(why, o2ib_link_states[link].error, "%s(%s): %s",
		      o2ib_net_name(iface->ni.net).s, iface->ifname,
		      o2ib_link_states[link].text);
}

/* A name goes into logs, JSON, YAML and metrics. */
static bool is_printable_utf8(const char *name)
{
	unicode_t letter;
	int length;

	for (; *name; name += length) {
		length = utf8_to_utf32((const u8 *)name, strlen(name), &letter);
		if (length < 0 || letter < ' ' || (letter >= 0x7f && letter < 0xa0))
			return false;
	}
	return true;
}

static int check_config(const struct o2ib_ni_config *config, const char *ifname,
			struct o2ib_why *why)
{
	if (config->net >> 16 != O2IB_NET_TYPE_O2IB)
		return refuse(why, -EINVAL, "%s is not an o2ib net",
			      o2ib_net_name(config->net).s);
	if (!is_printable_utf8(ifname))
		return refuse(why, -EINVAL,
			      "\"%*pE\" has a control character, or is not UTF-8",
			      (int)strnlen(ifname, O2IB_IFNAME_SIZE), ifname);
	if (!*ifname || strlen(ifname) >= O2IB_IFNAME_SIZE || strchr(ifname, '/'))
		return refuse(why, -EINVAL, "\"%.32s\" is no interface name",
			      ifname);
	if (!config->netns || !config->upcalls)
		return refuse(why, -EINVAL, "a namespace and an owner are needed");
	return 0;
}

struct o2ib_ni *o2ib_ni_create(const struct o2ib_ni_config *config,
			       struct o2ib_why *why)
{
	const char *ifname = config->ifname ?: o2ib_params.ipif_name;
	struct o2ib_tunables tunables = config->tunables;
	struct o2ib_iface *iface;
	int err;

	err = check_config(config, ifname, why) ?:
	      settle_tunables(&tunables, why);
	if (err)
		return ERR_PTR(err);

	iface = iface_alloc(config);
	if (!iface)
		return ERR_PTR(refuse(why, -ENOMEM, "out of memory"));
	strscpy(iface->ifname, ifname, sizeof(iface->ifname));
	iface->ni.tunables = tunables;

	err = iface_enlist(iface, why);
	if (err) {
		iface_free(iface);
		return ERR_PTR(err);
	}
	err = iface_start(iface, why);
	if (err) {
		o2ib_ni_destroy(&iface->ni);
		return ERR_PTR(err);
	}
	return &iface->ni;
}
EXPORT_SYMBOL_GPL(o2ib_ni_create);

void o2ib_ni_destroy(struct o2ib_ni *ni)
{
	struct o2ib_iface *iface = o2ib_iface_of(ni);

	/* No message or delivery starts after this, and no peer after that. */
	percpu_ref_kill(&iface->ni.active);
	o2ib_link_stop(iface);
	wait_for_completion(&iface->idle);
	cancel_work_sync(&iface->link_work);

	/* It stays listed until its name in sysfs is free for the next. */
	o2ib_observe_iface_removed(iface);
	mutex_lock(&o2ib_ifaces_lock);
	list_del_rcu(&iface->entry);
	mutex_unlock(&o2ib_ifaces_lock);
	synchronize_rcu();
	iface_free(iface);
}
EXPORT_SYMBOL_GPL(o2ib_ni_destroy);

int o2ib_ni_retune(struct o2ib_ni *ni, const struct o2ib_tunables *tunables,
		   struct o2ib_why *why)
{
	struct o2ib_tunables wanted = {
		.conns_per_peer = tunables->conns_per_peer,
		.tos = tunables->tos,
		.timeout = tunables->timeout,
	};
	int err = settle_tunables(&wanted, why);

	if (err)
		return err;
	WRITE_ONCE(ni->tunables.conns_per_peer, wanted.conns_per_peer);
	WRITE_ONCE(ni->tunables.tos, wanted.tos);
	WRITE_ONCE(ni->tunables.timeout, wanted.timeout);
	return 0;
}
EXPORT_SYMBOL_GPL(o2ib_ni_retune);

void o2ib_ni_report_lost_peers(struct o2ib_ni *ni, o2ib_peer_lost_fn peer_lost)
{
	WRITE_ONCE(ni->peer_lost, peer_lost);
}
EXPORT_SYMBOL_GPL(o2ib_ni_report_lost_peers);

void o2ib_ni_enable_failover(struct o2ib_ni *ni, o2ib_peer_lost_fn peer_lost)
{
	WRITE_ONCE(ni->fails_over, !!peer_lost);
	o2ib_ni_report_lost_peers(ni, peer_lost);
}
EXPORT_SYMBOL_GPL(o2ib_ni_enable_failover);

void o2ib_ni_filter_replay(struct o2ib_ni *ni, o2ib_replay_filter_fn should_wait)
{
	WRITE_ONCE(ni->replay_filter, should_wait);
}
EXPORT_SYMBOL_GPL(o2ib_ni_filter_replay);

void o2ib_ni_allow_any_order(struct o2ib_ni *ni)
{
	WRITE_ONCE(ni->any_order, true);
}
EXPORT_SYMBOL_GPL(o2ib_ni_allow_any_order);

void o2ib_ni_set_cpus(struct o2ib_ni *ni, const struct cpumask *cpus)
{
	spin_lock(&ni->lock);
	cpumask_copy(ni->cpus, cpus);
	spin_unlock(&ni->lock);
}
EXPORT_SYMBOL_GPL(o2ib_ni_set_cpus);

unsigned int o2ib_ni_distance(struct o2ib_ni *ni,
			      unsigned int (*measure)(struct device *, unsigned int),
			      unsigned int other)
{
	unsigned int distance;

	spin_lock(&ni->lock);
	distance = ni->device ? measure(ni->device->dma_device, other) : UINT_MAX;
	spin_unlock(&ni->lock);
	return distance;
}
EXPORT_SYMBOL_GPL(o2ib_ni_distance);

void *o2ib_ni_context(const struct o2ib_ni *ni)
{
	return ni->context;
}
EXPORT_SYMBOL_GPL(o2ib_ni_context);

void o2ib_ni_query(const struct o2ib_ni *ni, struct o2ib_ni_info *info)
{
	const struct o2ib_iface *iface = o2ib_iface_of(ni);

	info->nid = READ_ONCE(ni->nid);
	info->net = ni->net;
	info->ifname = iface->ifname;
	info->up = READ_ONCE(iface->link) == O2IB_LINK_UP;
	info->numa_node = READ_ONCE(ni->numa_node);
	info->tunables = ni->tunables;
	info->tunables.timeout = o2ib_ni_timeout(ni);
}
EXPORT_SYMBOL_GPL(o2ib_ni_query);

u64 o2ib_ni_stat(const struct o2ib_ni *ni, enum o2ib_stat stat)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu_ptr(ni->stats, cpu)->count[stat]);
	return sum;
}
