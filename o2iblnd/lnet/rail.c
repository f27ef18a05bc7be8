// SPDX-License-Identifier: GPL-2.0
/* The life of an interface. */
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/delay.h>
#include <linux/inetdevice.h>
#include <linux/module.h>
#include <linux/rtnetlink.h>
#include <linux/slab.h>

#include "lnet/adapter.h"

#define WATCH_PERIOD	HZ
/* Longer than the second that LNet waits before it counts its messages again. */
#define LEAVING_GRACE	(3 * HZ / 2)
#define QUIET_MS	200
#define QUIET_TRIES	5
#define RELEASE_POLL_MS	20

static void report_link(struct o2ib_rail *rail, struct o2ib_ni *transport)
{
	struct o2ib_ni_info info;

	mutex_lock(&rail->link_lock);
	o2ib_ni_query(transport, &info);
	o2ib_lnet_set_link(rail->lnet, info.up);
	mutex_unlock(&rail->link_lock);
}

static void link_changed(struct o2ib_ni *transport, bool up)
{
	report_link(o2ib_ni_context(transport), transport);
}

/* This is how LNet learns of a dead router before it next pings it. */
static void peer_lost(struct o2ib_ni *transport, u64 peer, time64_t last_heard)
{
	struct o2ib_rail *rail = o2ib_ni_context(transport);

	o2ib_lnet_peer_down(rail->lnet, peer, last_heard);
}

static const struct o2ib_upcalls upcalls = {
	.name = "lnet",
	.deliver = o2ib_lnet_deliver,
	.finish = o2ib_lnet_finish,
	.link_changed = link_changed,
};

/*
 * LNet shuts an interface down only after its messages have ended. Those for a
 * peer that answers get time to do so. Those for a silent one would take the
 * whole timeout, and so are then cut off.
 */
static void watch(struct work_struct *work)
{
	struct o2ib_rail *rail = container_of(work, typeof(*rail), watch.work);
	unsigned long delay = WATCH_PERIOD;

	if (!o2ib_lnet_is_leaving(rail)) {
		o2ib_lnet_follow_tunables(rail);
	} else if (!rail->had_grace) {
		rail->had_grace = true;
		delay = LEAVING_GRACE;
	} else {
		WRITE_ONCE(rail->cut_off, true);
		o2ib_disconnect(rail->transport, O2IB_NID_ANY);
	}
	queue_delayed_work(system_long_wq, &rail->watch, delay);
}

/* LNet shows the name, deletes by it, and frees it with its own allocator. */
static int set_interface(struct lnet_ni *ni, const char *name)
{
	size_t size = strlen(name) + 1;

	LIBCFS_ALLOC(ni->ni_interface, size);
	if (!ni->ni_interface)
		return -ENOMEM;
	memcpy(ni->ni_interface, name, size);
	return 0;
}

static bool is_stub(const struct net_device *netdev)
{
	return netdev->flags & (IFF_LOOPBACK | IFF_NOARP) && !netdev->dev.parent;
}

/* A routed host also keeps its address on loopback or a dummy, so those come last. */
static int find_interface(struct lnet_ni *ni)
{
	const struct in_ifaddr *address, *found = NULL;
	struct net_device *netdev;
	struct in_device *inet;

	ASSERT_RTNL();
	for_each_netdev(ni->ni_net_ns, netdev) {
		inet = __in_dev_get_rtnl(netdev);
		if (!inet || (found && is_stub(netdev)))
			continue;
		in_dev_for_each_ifa_rtnl(address, inet)
			if (address->ifa_local == ni->ni_nid.nid_addr[0] &&
			    (!found || is_stub(found->ifa_dev->dev)))
				found = address;
	}
	if (found)
		return set_interface(ni, found->ifa_label);
	pr_err("%s: no interface has that address\n",
	       libcfs_nidstr(&ni->ni_nid));
	return -EADDRNOTAVAIL;
}

/* "lnetctl net add --nid" gives an address in place of a name. */
static int resolve_requested_nid(struct lnet_ni *ni)
{
	int err;

	if (!nid_is_nid4(&ni->ni_nid)) {
		pr_err("%s: only IPv4 addresses are supported\n",
		       libcfs_nidstr(&ni->ni_nid));
		return -EAFNOSUPPORT;
	}
	if (ni->ni_interface || !ni->ni_nid.nid_addr[0])
		return 0;
	rtnl_lock();
	err = find_interface(ni);
	rtnl_unlock();
	return err;
}

static int create_transport(struct o2ib_rail *rail)
{
	struct lnet_ni *ni = rail->lnet;
	struct o2ib_ni_config config = {
		.net = ni->ni_net->net_id,
		.ifname = ni->ni_interface,
		.netns = ni->ni_net_ns,
		.upcalls = &upcalls,
		.context = rail,
	};
	struct o2ib_why why;

	o2ib_lnet_choose_tunables(rail, &config.tunables);
	rail->transport = o2ib_ni_create(&config, &why);
	if (IS_ERR(rail->transport))
		pr_err("cannot start %s: %s\n", libcfs_net2str(config.net), why.s);
	return PTR_ERR_OR_ZERO(rail->transport);
}

static int describe_to_lnet(struct o2ib_rail *rail)
{
	struct lnet_ni *ni = rail->lnet;
	__be32 requested = ni->ni_nid.nid_addr[0];
	struct o2ib_ni_info info;

	o2ib_ni_query(rail->transport, &info);
	if (requested && ntohl(requested) != o2ib_nid_addr(info.nid)) {
		pr_err("%s: the NID of %s is %s\n", libcfs_nidstr(&ni->ni_nid),
		       info.ifname, o2ib_nid_name(info.nid).s);
		return -EADDRNOTAVAIL;
	}
	if (!ni->ni_interface && set_interface(ni, info.ifname))
		return -ENOMEM;
	lnet_nid4_to_nid(info.nid, &ni->ni_nid);
	ni->ni_dev_cpt = cfs_cpt_of_node(lnet_cpt_table(), info.numa_node);
	o2ib_lnet_publish_tunables(rail, &info.tunables);
	report_link(rail, rail->transport);
	return 0;
}

/*
 * With "--cpt", the CPUs of those partitions. The transport's default, the device's
 * node, is better than all CPUs.
 */
static int follow_partitions(struct o2ib_rail *rail)
{
	struct lnet_ni *ni = rail->lnet;
	cpumask_var_t cpus;
	int i;

	if (!ni->ni_cpts)
		return 0;
	if (!zalloc_cpumask_var(&cpus, GFP_KERNEL))
		return -ENOMEM;
	for (i = 0; i < ni->ni_ncpts; i++)
		cpumask_or(cpus, cpus, *cfs_cpt_cpumask(lnet_cpt_table(), ni->ni_cpts[i]));
	o2ib_ni_set_cpus(rail->transport, cpus);
	free_cpumask_var(cpus);
	return 0;
}

static int start_rail(struct o2ib_rail *rail)
{
	int err = resolve_requested_nid(rail->lnet) ?: create_transport(rail);

	if (err)
		return err;
	err = follow_partitions(rail) ?: describe_to_lnet(rail) ?: o2ib_pings_allow(rail->transport);
	if (err) {
		o2ib_ni_destroy(rail->transport);
		return err;
	}
	o2ib_ni_enable_failover(rail->transport, peer_lost);
	o2ib_ni_filter_replay(rail->transport, o2ib_lnet_should_wait);
	o2ib_ni_allow_any_order(rail->transport);
	rail->lnet->ni_data = rail;
	queue_delayed_work(system_long_wq, &rail->watch, WATCH_PERIOD);
	return 0;
}

int o2ib_lnet_startup(struct lnet_ni *ni)
{
	struct o2ib_rail *rail;
	int err = -ENOMEM;

	/* LNet takes no reference to its drivers. */
	if (!try_module_get(THIS_MODULE))
		return -ENODEV;
	rail = kzalloc(sizeof(*rail), GFP_KERNEL);
	if (rail) {
		rail->lnet = ni;
		mutex_init(&rail->link_lock);
		mutex_init(&rail->listing_lock);
		INIT_DELAYED_WORK(&rail->watch, watch);
		err = start_rail(rail);
	}
	if (err) {
		kfree(rail);
		module_put(THIS_MODULE);
	}
	/* To LNet, -EEXIST means an interface that has started and must be stopped. */
	return err == -EEXIST ? -EADDRINUSE : err;
}

static bool is_referenced(struct lnet_ni *ni)
{
	int *count, cpt, total = 0;

	lnet_net_lock(LNET_LOCK_EX);
	cfs_percpt_for_each(count, cpt, ni->ni_refs)
		total += *count;
	lnet_net_unlock(LNET_LOCK_EX);
	return total > 0;
}

/* Closing while a peer still sends would fail those sends in its adapter. */
static void await_quiet(struct o2ib_rail *rail)
{
	struct o2ib_peer_info peer;
	int tries = QUIET_TRIES;

	if (rail->cut_off || o2ib_peer_query(rail->transport, 0, &peer))
		return;
	do {
		WRITE_ONCE(rail->heard, false);
		msleep(QUIET_MS);
	} while (READ_ONCE(rail->heard) && --tries);
}

void o2ib_lnet_shutdown(struct lnet_ni *ni)
{
	struct o2ib_rail *rail = ni->ni_data;

	o2ib_pings_forbid(rail->transport);
	WRITE_ONCE(rail->shutting_down, true);
	cancel_delayed_work_sync(&rail->watch);
	await_quiet(rail);
	WRITE_ONCE(rail->cut_off, true);
	o2ib_ni_destroy(rail->transport);

	/*
	 * LNet frees @ni next. A delivery that came after it last
	 * counted may have become a message that another thread is finishing.
	 */
	while (is_referenced(ni))
		msleep(RELEASE_POLL_MS);

	ni->ni_data = NULL;
	kfree(rail);
	module_put(THIS_MODULE);
}
