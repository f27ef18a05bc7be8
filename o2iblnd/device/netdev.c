// SPDX-License-Identifier: GPL-2.0
#include <linux/if_arp.h>
#include <linux/inetdevice.h>
#include <linux/netdevice.h>
#include <net/arp.h>
#include <net/bonding.h>

#include "device/netdev.h"

/* How well an address would serve as a NID. */
enum rank { UNUSABLE, LINK_LOCAL, NO_ROCE, ORDINARY };

static const struct in_ifaddr *first_ifa(const struct net_device *netdev)
{
	struct in_device *in_dev = __in_dev_get_rcu(netdev);

	return in_dev ? rcu_dereference(in_dev->ifa_list) : NULL;
}

#define for_each_ifa(ifa, netdev) \
	for (ifa = first_ifa(netdev); ifa; ifa = rcu_dereference(ifa->ifa_next))

static bool has_peer(const struct in_ifaddr *ifa)
{
	return ifa->ifa_address != ifa->ifa_local;
}

static const struct in_ifaddr *find_ifa(const struct net_device *netdev, u32 addr)
{
	const struct in_ifaddr *ifa, *found = NULL;

	for_each_ifa(ifa, netdev) {
		if (be32_to_cpu(ifa->ifa_local) != addr)
			continue;
		found = ifa;
		if (!has_peer(ifa))
			break;
	}
	return found;
}

/* The carrier bit falls first, and the operational state rises last. */
static bool has_own_carrier(const struct net_device *netdev)
{
	return netif_carrier_ok(netdev) && netif_oper_up(netdev);
}

/* A bond goes on sending into a dead port until its monitor notices. */
static bool has_carrier(struct net_device *netdev)
{
	struct net_device *port = NULL;

	if (netif_is_bond_master(netdev))
		port = bond_option_active_slave_get_rcu(netdev_priv(netdev));
	return has_own_carrier(netdev) && (!port || has_own_carrier(port));
}

struct o2ib_sighting o2ib_netdev_look(struct net *netns, int ifindex, u32 addr)
{
	struct o2ib_sighting seen = {};
	const struct in_ifaddr *ifa;
	struct net_device *netdev;

	rcu_read_lock();
	netdev = dev_get_by_index_rcu(netns, ifindex);
	if (netdev) {
		ifa = find_ifa(netdev, addr);
		seen.ifindex = ifindex;
		strscpy(seen.name, netdev->name, sizeof(seen.name));
		seen.running = netif_running(netdev);
		seen.carrier = seen.running && has_carrier(netdev);
		seen.in_vrf = netif_is_l3_slave(netdev);
		seen.has_address = ifa;
		seen.point_to_point = ifa && has_peer(ifa);
	}
	rcu_read_unlock();
	return seen;
}

/* A name is an interface's own, an alternative one, or a label such as "ib0:1". */
static struct net_device *find_netdev(struct net *netns, const char *name)
{
	struct net_device *netdev = dev_get_by_name_rcu(netns, name);
	const struct in_ifaddr *ifa;
	char base[IFNAMSIZ];

	if (netdev)
		return netdev;
	for_each_netdev_rcu(netns, netdev)
		for_each_ifa(ifa, netdev)
			if (!strcmp(ifa->ifa_label, name))
				return netdev;

	strscpy(base, name, sizeof(base));
	base[strcspn(base, ":")] = '\0';
	return dev_get_by_name_rcu(netns, base);
}

/* Returns its index, or 0. */
int o2ib_netdev_named(struct net *netns, const char *name)
{
	struct net_device *netdev;
	int ifindex;

	rcu_read_lock();
	netdev = find_netdev(netns, name);
	ifindex = netdev ? netdev->ifindex : 0;
	rcu_read_unlock();
	return ifindex;
}

/* The lowest index above @after of an interface that has @addr, or 0. */
int o2ib_netdev_next_holder(struct net *netns, u32 addr, int after)
{
	struct net_device *netdev;
	int next = 0;

	rcu_read_lock();
	for_each_netdev_rcu(netns, netdev)
		if (netdev->ifindex > after && (!next || netdev->ifindex < next) &&
		    find_ifa(netdev, addr))
			next = netdev->ifindex;
	rcu_read_unlock();
	return next;
}

/* Has ARP found the neighbour @addr at another hardware address than @known? */
bool o2ib_netdev_neighbour_moved(struct net *netns, int ifindex, u32 addr,
				 const u8 *known)
{
	__be32 key = cpu_to_be32(addr);
	struct neighbour *neighbour;
	struct net_device *netdev;
	char now[MAX_ADDR_LEN];
	bool moved = false;

	rcu_read_lock();
	netdev = dev_get_by_index_rcu(netns, ifindex);
	neighbour = netdev ? neigh_lookup(&arp_tbl, &key, netdev) : NULL;
	if (neighbour) {
		neigh_ha_snapshot(now, neighbour, netdev);
		moved = READ_ONCE(neighbour->nud_state) & NUD_VALID &&
			memcmp(now, known, netdev->addr_len);
		neigh_release(neighbour);
	}
	rcu_read_unlock();
	return moved;
}

static enum rank rank_of(const struct net_device *netdev,
			 const struct in_ifaddr *ifa)
{
	if (ipv4_is_linklocal_169(ifa->ifa_local) ||
	    (ifa->ifa_scope >= RT_SCOPE_LINK && !(netdev->flags & IFF_LOOPBACK)))
		return LINK_LOCAL;
	return netdev->type == ARPHRD_ETHER && has_peer(ifa) ? NO_ROCE : ORDINARY;
}

/*
 * The first of the best addresses that @name stands for, or 0. An address with
 * a label of its own goes only by that label, as it does for ko2iblnd.
 */
u32 o2ib_netdev_best_address(struct net *netns, const char *name,
			     bool *link_local)
{
	const struct in_ifaddr *ifa;
	struct net_device *netdev;
	enum rank best = UNUSABLE;
	u32 addr = 0;

	rcu_read_lock();
	netdev = dev_get_by_name_rcu(netns, name);
	if (netdev)
		name = netdev->name;
	else
		netdev = find_netdev(netns, name);

	if (netdev) {
		for_each_ifa(ifa, netdev) {
			if (strcmp(ifa->ifa_label, name) || rank_of(netdev, ifa) <= best)
				continue;
			best = rank_of(netdev, ifa);
			addr = be32_to_cpu(ifa->ifa_local);
		}
	}
	rcu_read_unlock();
	*link_local = best == LINK_LOCAL;
	return addr;
}

/* Those of the interfaces that have been set up, but for the loopback. Returns how many fit. */
unsigned int o2ib_netdev_addresses(struct net *netns, u32 *list, unsigned int room)
{
	const struct in_ifaddr *ifa;
	struct net_device *netdev;
	unsigned int count = 0;

	rcu_read_lock();
	for_each_netdev_rcu(netns, netdev) {
		if (!netif_running(netdev) || netdev->flags & IFF_LOOPBACK)
			continue;
		for_each_ifa(ifa, netdev)
			if (count < room)
				list[count++] = be32_to_cpu(ifa->ifa_local);
	}
	rcu_read_unlock();
	return count;
}
