// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps interfaces in step with their addresses, carriers and RDMA devices.
 * Events only prompt a check, which compares what is with what should be, so
 * their order and number do not matter.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/delay.h>
#include <linux/inetdevice.h>
#include <linux/netdevice.h>

#include "transport/peer.h"

/* No event says that a device's GID is ready, or that a port is free. */
#define RETRY_INTERVAL	(HZ / 2)
/* iWARP allocates for each place, and has net.iw_cm.default_backlog to set it. */
#define DEFAULT_BACKLOG	0
#define START_TRIES	4
#define START_PAUSE_MS	100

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
	[O2IB_LINK_NO_CARRIER] = {
		"no_carrier", "the link is down", -ENETDOWN },
	[O2IB_LINK_NO_DEVICE] = {
		"no_device", "the interface has no RDMA device", -ENXIO },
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

struct sighting {
	u32 addr;
	int ifindex;
};

/* By label, so that an alias such as "ib0:1" works. */
static struct net_device *find_by_label(struct o2ib_ni *ni, u32 *addr)
{
	const struct in_ifaddr *ifa;
	struct net_device *netdev;

	for_each_netdev_rcu(ni->netns, netdev) {
		struct in_device *in_dev = __in_dev_get_rcu(netdev);

		if (!in_dev)
			continue;
		in_dev_for_each_ifa_rcu(ifa, in_dev) {
			if (!strcmp(ifa->ifa_label, ni->ifname)) {
				*addr = be32_to_cpu(ifa->ifa_local);
				return netdev;
			}
		}
	}
	return NULL;
}

/* Once it has a NID, an interface follows that address wherever it goes. */
static enum o2ib_link look_at_netdev(struct o2ib_ni *ni, struct sighting *seen)
{
	enum o2ib_link link = O2IB_LINK_UP;
	struct net_device *netdev;

	seen->addr = o2ib_nid_addr(ni->nid);
	rcu_read_lock();
	if (ni->nid)
		netdev = __ip_dev_find(ni->netns, cpu_to_be32(seen->addr), false);
	else
		netdev = find_by_label(ni, &seen->addr);

	if (!netdev)
		link = dev_get_by_name_rcu(ni->netns, ni->ifname) ?
		       O2IB_LINK_NO_ADDRESS : O2IB_LINK_NO_INTERFACE;
	else if (!netif_running(netdev) || !netif_carrier_ok(netdev))
		link = O2IB_LINK_NO_CARRIER;
	seen->ifindex = netdev ? netdev->ifindex : 0;
	rcu_read_unlock();
	return link;
}

static enum o2ib_link start_listening(struct o2ib_listener *listener,
				      struct net *netns, u32 addr)
{
	struct sockaddr_in local = {
		.sin_family = AF_INET,
		.sin_addr.s_addr = cpu_to_be32(addr),
		.sin_port = cpu_to_be16(o2ib_params.service),
	};
	struct rdma_cm_id *id;
	int err;

	/* The CM would take this for the wildcard, and listen on every device. */
	if (ipv4_is_loopback(local.sin_addr.s_addr))
		return O2IB_LINK_NO_DEVICE;

	id = rdma_create_id(netns, o2ib_listener_handler, listener, RDMA_PS_TCP,
			    IB_QPT_RC);
	if (IS_ERR(id))
		return O2IB_LINK_LISTEN_FAILED;

	err = rdma_bind_addr(id, (struct sockaddr *)&local);
	if (!err)
		err = rdma_listen(id, DEFAULT_BACKLOG);
	if (!err) {
		listener->id = id;
		return O2IB_LINK_UP;
	}

	rdma_destroy_id(id);
	if (err == -EADDRINUSE || err == -EADDRNOTAVAIL)
		return O2IB_LINK_PORT_TAKEN;
	return err == -ENODEV ? O2IB_LINK_NO_DEVICE : O2IB_LINK_LISTEN_FAILED;
}

static enum o2ib_link get_listener(struct o2ib_ni *ni,
				   const struct sighting *seen,
				   struct o2ib_listener **listener)
{
	struct o2ib_ni *other;
	enum o2ib_link link;

	list_for_each_entry(other, &o2ib_nis, entry) {
		if (other->listener && net_eq(other->netns, ni->netns) &&
		    o2ib_nid_addr(other->nid) == seen->addr) {
			*listener = other->listener;
			(*listener)->users++;
			return O2IB_LINK_UP;
		}
	}

	*listener = kzalloc(sizeof(**listener), GFP_KERNEL);
	if (!*listener)
		return O2IB_LINK_LISTEN_FAILED;
	(*listener)->users = 1;
	(*listener)->ifindex = seen->ifindex;
	link = start_listening(*listener, ni->netns, seen->addr);
	if (link != O2IB_LINK_UP) {
		kfree(*listener);
		*listener = NULL;
	}
	return link;
}

static void put_listener(struct o2ib_listener *listener)
{
	if (listener && !--listener->users) {
		rdma_destroy_id(listener->id);
		kfree(listener);
	}
}

static void set_link(struct o2ib_ni *ni, enum o2ib_link link)
{
	if (ni->link == link)
		return;
	WRITE_ONCE(ni->link, link);
	queue_work(o2ib_control_wq, &ni->link_work);

	if (link == O2IB_LINK_UP)
		pr_info("%s is up on %s\n", o2ib_nid_name(ni->nid).s,
			ni->device_name);
	else if (link != O2IB_LINK_STOPPING && link != O2IB_LINK_STARTING)
		pr_notice("%s(%s) is down: %s\n", o2ib_net_name(ni->net).s,
			  ni->ifname, o2ib_link_states[link].text);
}

static void go_down(struct o2ib_ni *ni, enum o2ib_link link,
		    enum o2ib_reason reason)
{
	struct o2ib_listener *listener = ni->listener;

	mutex_lock(&ni->lock);
	set_link(ni, link);
	WRITE_ONCE(ni->listener, NULL);
	WRITE_ONCE(ni->device_name[0], '\0');
	o2ib_peers_close(ni, reason);
	mutex_unlock(&ni->lock);

	/* This waits for the listener's handler, which takes ni->lock. */
	put_listener(listener);
}

/*
 * Peers may not have heard that our last connections closed. A new stamp makes
 * them drop those at the next handshake, and not at some later timeout.
 */
static void go_up(struct o2ib_ni *ni, struct o2ib_listener *listener)
{
	struct rdma_cm_id *id = listener->id;
	struct device *parent = id->device->dev.parent;

	mutex_lock(&ni->lock);
	ni->stamp = max_t(u64, ktime_to_us(ktime_get_real()), ni->stamp + 1);
	ni->iwarp = rdma_protocol_iwarp(id->device, id->port_num);
	WRITE_ONCE(ni->numa_node, parent ? dev_to_node(parent) : NUMA_NO_NODE);
	strscpy(ni->device_name, id->device->name, sizeof(ni->device_name));
	WRITE_ONCE(ni->listener, listener);
	set_link(ni, O2IB_LINK_UP);
	mutex_unlock(&ni->lock);
}

static bool claim_nid(struct o2ib_ni *ni, u32 addr)
{
	u64 nid = o2ib_make_nid(ni->net, addr);
	struct o2ib_ni *other;

	list_for_each_entry(other, &o2ib_nis, entry)
		if (other->nid == nid && net_eq(other->netns, ni->netns))
			return false;
	WRITE_ONCE(ni->nid, nid);
	return true;
}

static void check_up_link(struct o2ib_ni *ni)
{
	struct sighting seen;
	enum o2ib_link link = look_at_netdev(ni, &seen);

	if (link != O2IB_LINK_UP)
		go_down(ni, link, O2IB_LINK_DOWN);
	else if (seen.ifindex != ni->listener->ifindex)
		go_down(ni, O2IB_LINK_STARTING, O2IB_DEVICE_CHANGED);
	else if (READ_ONCE(ni->listener->stale))
		go_down(ni, O2IB_LINK_STARTING, READ_ONCE(ni->listener->stale));
}

static void check_down_link(struct o2ib_ni *ni)
{
	struct o2ib_listener *listener = NULL;
	struct sighting seen;
	enum o2ib_link link = look_at_netdev(ni, &seen);

	if (!ni->nid && seen.addr && !claim_nid(ni, seen.addr))
		link = O2IB_LINK_NID_TAKEN;
	if (link == O2IB_LINK_UP)
		link = get_listener(ni, &seen, &listener);

	if (listener)
		go_up(ni, listener);
	else
		go_down(ni, link, O2IB_LINK_DOWN);
}

static bool worth_retrying(enum o2ib_link link)
{
	return link == O2IB_LINK_NO_DEVICE || link == O2IB_LINK_PORT_TAKEN ||
	       link == O2IB_LINK_NID_TAKEN || link == O2IB_LINK_LISTEN_FAILED;
}

static void check_links(struct work_struct *work)
{
	struct o2ib_ni *ni;
	bool retry = false;

	mutex_lock(&o2ib_nis_lock);
	/* All must let go of a stale listener before its port can be reused. */
	list_for_each_entry(ni, &o2ib_nis, entry)
		if (ni->link == O2IB_LINK_UP)
			check_up_link(ni);

	list_for_each_entry(ni, &o2ib_nis, entry) {
		if (ni->started && ni->link != O2IB_LINK_UP)
			check_down_link(ni);
		retry |= worth_retrying(ni->link);
	}
	mutex_unlock(&o2ib_nis_lock);

	if (retry)
		queue_delayed_work(o2ib_control_wq, to_delayed_work(work),
				   RETRY_INTERVAL);
}

static DECLARE_DELAYED_WORK(link_check, check_links);

void o2ib_link_recheck(void)
{
	mod_delayed_work(o2ib_control_wq, &link_check, 0);
}

/* The worker listens, since the caller may lack the right to a low port. */
enum o2ib_link o2ib_link_start(struct o2ib_ni *ni)
{
	enum o2ib_link link;
	int tries = 0;

	mutex_lock(&o2ib_nis_lock);
	ni->started = true;
	mutex_unlock(&o2ib_nis_lock);

	do {
		if (tries)
			msleep(START_PAUSE_MS);
		o2ib_link_recheck();
		flush_delayed_work(&link_check);

		mutex_lock(&o2ib_nis_lock);
		link = ni->link;
		mutex_unlock(&o2ib_nis_lock);
	} while (link == O2IB_LINK_STARTING ||
		 (link == O2IB_LINK_NO_DEVICE && ++tries < START_TRIES));
	return link;
}

void o2ib_link_stop(struct o2ib_ni *ni)
{
	mutex_lock(&o2ib_nis_lock);
	ni->started = false;
	go_down(ni, O2IB_LINK_STOPPING, O2IB_SHUTDOWN);
	mutex_unlock(&o2ib_nis_lock);
}

static int network_changed(struct notifier_block *block, unsigned long event,
			   void *data)
{
	if (!list_empty(&o2ib_nis))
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
	int err = register_netdevice_notifier(&netdev_notifier);

	if (err)
		return err;
	err = register_inetaddr_notifier(&address_notifier);
	if (err)
		unregister_netdevice_notifier(&netdev_notifier);
	return err;
}

void o2ib_link_exit(void)
{
	unregister_inetaddr_notifier(&address_notifier);
	unregister_netdevice_notifier(&netdev_notifier);
	cancel_delayed_work_sync(&link_check);
}
