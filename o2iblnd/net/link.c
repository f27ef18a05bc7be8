// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps interfaces in step with their addresses, carriers and RDMA devices.
 * Events only prompt a check, which compares what is with what should be, so
 * their order and number do not matter.
 *
 * An interface that is down may still have its listener, its stamp and its
 * connections. That is an interruption, such as a loss of carrier, which the
 * adapter's retries can ride out. Only new connections wait for its end.
 */
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/delay.h>
#include <linux/inetdevice.h>
#include <linux/netdevice.h>

#include "net/internal.h"

/* No event says that a device's GID is ready, or that a port is free. */
#define RETRY_INTERVAL	(HZ / 2)
/* How long the RDMA core may take to move a bond's GIDs to its new device. */
#define FAILOVER_TIME	(10 * HZ)
#define START_TRIES	4
#define START_PAUSE_MS	100

/* Its own, so that a link that returns does not queue behind thousands of teardowns. */
static struct workqueue_struct *link_wq;
static unsigned long nr_checks;		/* changes under o2ib_ifaces_lock */
static DECLARE_WAIT_QUEUE_HEAD(checked);

const struct o2ib_link_info o2ib_link_states[O2IB_LINK_STATES] = {
	[O2IB_LINK_STARTING] = {
		"starting", "it is starting", -EAGAIN },
	[O2IB_LINK_UP] = {
		"up", "it is up", 0 },
	[O2IB_LINK_NO_INTERFACE] = {
		"no_interface", "there is no such network interface", -ENODEV },
	[O2IB_LINK_NO_ADDRESS] = {
		"no_address", "the interface lacks its IPv4 address",
		-EADDRNOTAVAIL },
	[O2IB_LINK_LINK_LOCAL] = {
		"link_local", "the interface has only a link-local address",
		-EAGAIN },
	[O2IB_LINK_NO_CARRIER] = {
		"no_carrier", "the link is down", -ENETDOWN },
	[O2IB_LINK_NO_DEVICE] = {
		"no_device", "the interface has no RDMA device", -ENXIO },
	[O2IB_LINK_NO_FAST_REG] = {
		"no_fast_reg", "the RDMA device has no fast memory registration",
		-EOPNOTSUPP },
	[O2IB_LINK_DEVICE_FAILED] = {
		"device_failed", "the RDMA device reported a fatal error", -EIO },
	[O2IB_LINK_POINT_TO_POINT] = {
		"point_to_point",
		"no RDMA device has the address: RoCE cannot use a point-to-point one",
		-EOPNOTSUPP },
	[O2IB_LINK_IN_VRF] = {
		"in_vrf", "the interface is in a VRF, where software RDMA cannot work",
		-EPROTONOSUPPORT },
	[O2IB_LINK_PORT_TAKEN] = {
		"port_taken", "the service port is taken: is ko2iblnd loaded?",
		-EADDRINUSE },
	[O2IB_LINK_NID_TAKEN] = {
		"nid_taken", "another interface has that NID", -EEXIST },
	[O2IB_LINK_LISTEN_FAILED] = {
		"listen_failed", "the RDMA device refused to listen", -EIO },
	[O2IB_LINK_STOPPING] = {
		"stopping", "it is being deleted", -ESHUTDOWN },
};

/* When a bond last failed over, or 0 if that is long past. */
static unsigned long failover_seen;

static struct o2ib_sighting look(const struct o2ib_iface *iface, int ifindex)
{
	return o2ib_netdev_look(iface->ni.netns, ifindex,
				o2ib_nid_addr(READ_ONCE(iface->ni.nid)));
}

/*
 * A host may have one address on several network interfaces. We stay where we
 * are, whatever that is now called, or go back to the one that we were given.
 * Any other counts only once both have lost the address, and only if it works.
 */
static struct o2ib_sighting locate(struct o2ib_iface *iface)
{
	struct o2ib_sighting here = look(iface, iface->ni.ifindex), given, other = {};
	int ifindex = 0;

	if (o2ib_is_live(&here) && iface->link != O2IB_LINK_NO_DEVICE)
		return here;
	given = look(iface, o2ib_netdev_named(iface->ni.netns, iface->ifname));
	if (here.has_address)
		return o2ib_is_live(&given) ? given : here;
	if (given.has_address)
		return given;

	while ((ifindex = o2ib_netdev_next_holder(iface->ni.netns, o2ib_nid_addr(iface->ni.nid),
						  ifindex))) {
		other = look(iface, ifindex);
		if (o2ib_is_live(&other) && o2ib_probe_device(iface, &other) == O2IB_LINK_UP)
			return other;
	}
	return here.ifindex ? here : given;
}

static void note_netdev(struct o2ib_iface *iface, const struct o2ib_sighting *seen)
{
	WRITE_ONCE(iface->ni.ifindex, seen->ifindex);
	if (!strcmp(iface->netdev_name, seen->name))
		return;
	if (*iface->netdev_name && *seen->name)
		pr_info("%s(%s): %s is now %s\n", o2ib_net_name(iface->ni.net).s,
			iface->ifname, iface->netdev_name, seen->name);
	strscpy(iface->netdev_name, seen->name, sizeof(iface->netdev_name));
}

static enum o2ib_link link_for_sighting(const struct o2ib_sighting *seen)
{
	if (!seen->ifindex)
		return O2IB_LINK_NO_INTERFACE;
	if (!seen->has_address)
		return O2IB_LINK_NO_ADDRESS;
	return seen->carrier ? O2IB_LINK_UP : O2IB_LINK_NO_CARRIER;
}

static enum o2ib_link link_for_port(const struct o2ib_listener *listener)
{
	switch (o2ib_port_state(listener->device, listener->id->port_num)) {
	case O2IB_PORT_FAILED:
		return O2IB_LINK_DEVICE_FAILED;
	case O2IB_PORT_DOWN:
		return O2IB_LINK_NO_CARRIER;
	default:
		return O2IB_LINK_UP;
	}
}

/* Messages wait through an interruption, and for a carrier even with no listener. */
static enum o2ib_reason refusal_for(const struct o2ib_listener *listener, enum o2ib_link link)
{
	if (listener || link == O2IB_LINK_NO_CARRIER)
		return O2IB_OK;
	return link == O2IB_LINK_STOPPING ? O2IB_SHUTDOWN : O2IB_LINK_DOWN;
}

/* Tells the sessions too, of this and of any change to the listener. */
static void set_link(struct o2ib_iface *iface, enum o2ib_link link)
{
	lockdep_assert_held(&iface->ni.lock);
	WRITE_ONCE(iface->ni.up, link == O2IB_LINK_UP);
	iface->ni.refusal = refusal_for(iface->listener, link);
	iface->ni.device = iface->listener ? iface->listener->id->device : NULL;
	if (iface->link == link)
		return;
	if (iface->link == O2IB_LINK_UP && link != O2IB_LINK_STOPPING)
		o2ib_stats_add(iface->ni.stats, O2IB_STAT_LINK_DOWNS, 1);
	WRITE_ONCE(iface->link, link);
	queue_work(link_wq, &iface->link_work);

	if (link == O2IB_LINK_UP)
		pr_info("%s is up on %s\n", o2ib_nid_name(iface->ni.nid).s,
			iface->device_name);
	else if (link != O2IB_LINK_STOPPING && link != O2IB_LINK_STARTING)
		pr_notice("%s(%s) is down: %s\n", o2ib_net_name(iface->ni.net).s,
			  iface->ifname, o2ib_link_states[link].text);
}

/* Changes the state, and closes nothing. */
static void pass_to(struct o2ib_iface *iface, enum o2ib_link link)
{
	bool back_up = link == O2IB_LINK_UP && iface->link != O2IB_LINK_UP;

	spin_lock(&iface->ni.lock);
	if (link == O2IB_LINK_UP)
		o2ib_lanes_say_goodbye(&iface->ni);
	set_link(iface, link);
	spin_unlock(&iface->ni.lock);
	if (back_up)
		o2ib_peers_kick(&iface->ni);
}

static void go_down(struct o2ib_iface *iface, enum o2ib_link link,
		    enum o2ib_reason reason)
{
	struct o2ib_listener *listener = iface->listener;

	spin_lock(&iface->ni.lock);
	WRITE_ONCE(iface->listener, NULL);
	set_link(iface, link);
	WRITE_ONCE(iface->device_name[0], '\0');
	o2ib_lanes_say_goodbye(&iface->ni);
	spin_unlock(&iface->ni.lock);

	o2ib_peers_close(&iface->ni, reason);
	o2ib_listener_put(listener);
}

/*
 * Peers may not have heard that our last connections closed. A new stamp makes
 * them drop those at the next handshake, and not at some later timeout.
 */
static void renew_stamp(struct o2ib_iface *iface)
{
	lockdep_assert_held(&iface->ni.lock);
	iface->ni.stamp = max_t(u64, ktime_to_us(ktime_get_real()), iface->ni.stamp + 1);
}

static void warn_of_small_regions(const struct o2ib_iface *iface,
				  const struct o2ib_device *device)
{
	if (device->limits.max_sink < O2IB_MTU)
		pr_warn("%s: a memory region of %s covers %u KiB, so no larger transfer can be received\n",
			o2ib_nid_name(iface->ni.nid).s, device->ib->name,
			device->limits.max_sink / SZ_1K);
}

static void go_up(struct o2ib_iface *iface, struct o2ib_listener *listener)
{
	struct rdma_cm_id *id = listener->id;
	enum o2ib_link link = link_for_port(listener);

	listener->users++;
	iface->cut_off = false;
	warn_of_small_regions(iface, listener->device);
	spin_lock(&iface->ni.lock);
	renew_stamp(iface);
	iface->ni.iwarp = rdma_protocol_iwarp(id->device, id->port_num);
	WRITE_ONCE(iface->ni.numa_node, dev_to_node(&id->device->dev));
	strscpy(iface->device_name, id->device->name, sizeof(iface->device_name));
	WRITE_ONCE(iface->listener, listener);
	set_link(iface, link);
	spin_unlock(&iface->ni.lock);
	o2ib_peers_kick(&iface->ni);
}

static enum o2ib_link claim_nid(struct o2ib_iface *iface, u64 nid)
{
	struct o2ib_iface *other;

	list_for_each_entry(other, &o2ib_ifaces, entry)
		if (other->ni.nid == nid && net_eq(other->ni.netns, iface->ni.netns))
			return O2IB_LINK_NID_TAKEN;

	/* No message that waits may leave under another NID than it was given. */
	go_down(iface, O2IB_LINK_STARTING, O2IB_LINK_DOWN);
	WRITE_ONCE(iface->ni.nid, nid);
	WRITE_ONCE(iface->ni.ifindex, 0);
	return O2IB_LINK_UP;
}

/*
 * While a host boots, an interface may hold an address that it will not keep.
 * So a net that waits takes no link-local one, and chooses again until it has
 * first been up. Returns O2IB_LINK_UP if nothing is in the way.
 */
static enum o2ib_link choose_nid(struct o2ib_iface *iface)
{
	bool link_local;
	u32 addr;

	if (iface->ni.nid && (iface->ni.stamp || !iface->waits))
		return O2IB_LINK_UP;

	addr = o2ib_netdev_best_address(iface->ni.netns, iface->ifname, &link_local);
	if (link_local && iface->waits)
		return O2IB_LINK_LINK_LOCAL;
	if (!addr || addr == o2ib_nid_addr(iface->ni.nid))
		return O2IB_LINK_UP;
	return claim_nid(iface, o2ib_make_nid(iface->ni.net, addr));
}

/*
 * A RoCE connection uses a GID, which goes when the address is removed or the
 * interface is set down. Other connections outlive both.
 */
static bool has_lost_gid(const struct o2ib_iface *iface, const struct o2ib_sighting *seen)
{
	const struct rdma_cm_id *id = iface->listener->id;

	return rdma_protocol_roce(id->device, id->port_num) &&
	       !(seen->running && seen->has_address);
}

/* Closes the connections, once, when an interruption is one that they cannot outlive. */
static void check_cut_off(struct o2ib_iface *iface, const struct o2ib_sighting *seen)
{
	bool failed = iface->link == O2IB_LINK_DEVICE_FAILED;
	bool cut_off = failed || has_lost_gid(iface, seen);

	if (cut_off && !iface->cut_off) {
		spin_lock(&iface->ni.lock);
		renew_stamp(iface);
		spin_unlock(&iface->ni.lock);
		o2ib_peers_close(&iface->ni, failed ? O2IB_DEVICE_ERROR : O2IB_LINK_DOWN);
	}
	iface->cut_off = cut_off;
}

static void check_listening(struct o2ib_iface *iface, bool after_failover)
{
	struct o2ib_listener *listener = iface->listener;
	struct o2ib_sighting seen = locate(iface);
	enum o2ib_link link = link_for_sighting(&seen);
	enum o2ib_link port = link_for_port(listener);

	note_netdev(iface, &seen);
	/* The CM tells a listener of a failover only if the MAC address changes. */
	if (link == O2IB_LINK_UP && (iface->link != O2IB_LINK_UP || after_failover))
		link = o2ib_probe_device(iface, &seen);
	/* A fatal error takes the carrier with it, and is the truer cause. */
	if (link == O2IB_LINK_UP || port == O2IB_LINK_DEVICE_FAILED)
		link = port;

	if (READ_ONCE(listener->stale)) {
		go_down(iface, O2IB_LINK_STARTING, READ_ONCE(listener->stale));
	} else if (o2ib_is_cut_off_by_vrf(listener->id, &seen)) {
		go_down(iface, O2IB_LINK_IN_VRF, O2IB_LINK_DOWN);
	} else if (!seen.ifindex) {
		go_down(iface, link, O2IB_LINK_DOWN);
	} else if (seen.ifindex != listener->ifindex) {
		go_down(iface, O2IB_LINK_STARTING, O2IB_DEVICE_CHANGED);
	} else {
		pass_to(iface, link);
		check_cut_off(iface, &seen);
	}
}

static enum o2ib_link try_to_listen(struct o2ib_iface *iface)
{
	struct o2ib_listener *listener = o2ib_listener_find(iface);
	struct o2ib_sighting seen;
	enum o2ib_link link;

	/* An address has one service port, so its nets must stay together. */
	seen = listener ? look(iface, listener->ifindex) : locate(iface);
	note_netdev(iface, &seen);
	link = link_for_sighting(&seen);
	if (link != O2IB_LINK_UP)
		return link;

	listener = listener ?: o2ib_listener_create(iface, &seen, &link);
	if (listener)
		go_up(iface, listener);
	return link;
}

static void check_not_listening(struct o2ib_iface *iface)
{
	enum o2ib_link link = choose_nid(iface);

	if (link == O2IB_LINK_UP)
		link = try_to_listen(iface);

	/* Messages wait for a carrier, and one retry more for its GID. */
	if (link == O2IB_LINK_NO_CARRIER ||
	    (link == O2IB_LINK_NO_DEVICE && iface->link == O2IB_LINK_NO_CARRIER))
		pass_to(iface, link);
	else if (link != O2IB_LINK_UP)
		go_down(iface, link, O2IB_LINK_DOWN);
}

static bool worth_retrying(const struct o2ib_iface *iface)
{
	switch (iface->link) {
	case O2IB_LINK_NO_INTERFACE:
	case O2IB_LINK_NO_ADDRESS:
		/* The address may have moved, and its GID be yet to follow. */
		return o2ib_netdev_next_holder(iface->ni.netns, o2ib_nid_addr(iface->ni.nid), 0);
	case O2IB_LINK_NO_CARRIER:
		/* With a carrier, it is the port's error, which expires. */
		return iface->listener && o2ib_link_is_live(&iface->ni);
	case O2IB_LINK_NO_DEVICE:
	case O2IB_LINK_POINT_TO_POINT:
	case O2IB_LINK_PORT_TAKEN:
	case O2IB_LINK_NID_TAKEN:
	case O2IB_LINK_LISTEN_FAILED:
		return true;
	default:
		return false;
	}
}

static void check_links(struct work_struct *work)
{
	unsigned long failover = READ_ONCE(failover_seen);
	bool retry = failover;
	struct o2ib_iface *iface;

	if (failover && time_after(jiffies, failover + FAILOVER_TIME))
		cmpxchg(&failover_seen, failover, 0);

	mutex_lock(&o2ib_ifaces_lock);
	/* All must let go of a stale listener before its port can be reused. */
	list_for_each_entry(iface, &o2ib_ifaces, entry)
		if (iface->listener)
			check_listening(iface, failover);

	list_for_each_entry(iface, &o2ib_ifaces, entry) {
		if (iface->started && !iface->listener)
			check_not_listening(iface);
		retry |= worth_retrying(iface);
	}
	WRITE_ONCE(nr_checks, nr_checks + 1);
	mutex_unlock(&o2ib_ifaces_lock);
	wake_up_all(&checked);

	if (retry)
		queue_delayed_work(link_wq, to_delayed_work(work), RETRY_INTERVAL);
}

static DECLARE_DELAYED_WORK(link_check, check_links);

void o2ib_link_recheck(void)
{
	mod_delayed_work(link_wq, &link_check, 0);
}

/* An upcall may call this, and from a queue with a rescuer it may not flush ours. */
static void await_check(void)
{
	unsigned long seen = READ_ONCE(nr_checks);

	o2ib_link_recheck();
	wait_event(checked, READ_ONCE(nr_checks) != seen);
}

/* The worker listens, since the caller may lack the right to a low port. */
enum o2ib_link o2ib_link_start(struct o2ib_iface *iface)
{
	enum o2ib_link link;
	int tries = 0;

	mutex_lock(&o2ib_ifaces_lock);
	iface->started = true;
	mutex_unlock(&o2ib_ifaces_lock);

	do {
		if (tries)
			msleep(START_PAUSE_MS);
		await_check();

		mutex_lock(&o2ib_ifaces_lock);
		link = iface->link;
		mutex_unlock(&o2ib_ifaces_lock);
	} while (link == O2IB_LINK_STARTING ||
		 (link == O2IB_LINK_NO_DEVICE && ++tries < START_TRIES));
	return link;
}

void o2ib_link_stop(struct o2ib_iface *iface)
{
	mutex_lock(&o2ib_ifaces_lock);
	iface->started = false;
	go_down(iface, O2IB_LINK_STOPPING, O2IB_SHUTDOWN);
	mutex_unlock(&o2ib_ifaces_lock);
}

static int network_changed(struct notifier_block *block, unsigned long event,
			   void *data)
{
	if (event == NETDEV_BONDING_FAILOVER)
		WRITE_ONCE(failover_seen, jiffies | 1);
	if (!list_empty(&o2ib_ifaces))
		o2ib_link_recheck();
	return NOTIFY_DONE;
}

static struct notifier_block netdev_notifier = {
	.notifier_call = network_changed,
};

static struct notifier_block address_notifier = {
	.notifier_call = network_changed,
};

int o2ib_link_init(void)
{
	int err;

	link_wq = alloc_workqueue(KBUILD_MODNAME "_link", WQ_UNBOUND, 0);
	if (!link_wq)
		return -ENOMEM;
	err = register_netdevice_notifier(&netdev_notifier);
	if (err)
		goto destroy_queue;
	err = register_inetaddr_notifier(&address_notifier);
	if (!err)
		return 0;

	unregister_netdevice_notifier(&netdev_notifier);
destroy_queue:
	destroy_workqueue(link_wq);
	return err;
}

void o2ib_link_exit(void)
{
	unregister_inetaddr_notifier(&address_notifier);
	unregister_netdevice_notifier(&netdev_notifier);
	cancel_delayed_work_sync(&link_check);
	destroy_workqueue(link_wq);
}
