/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Questions to the network stack about its interfaces and their addresses.
 * They take only RCU: a driver may hold the RTNL lock while it waits for us to
 * let go of its RDMA device.
 */
#ifndef O2IB_DEVICE_NETDEV_H
#define O2IB_DEVICE_NETDEV_H

#include <linux/if.h>
#include <linux/types.h>

struct net;

/* One network interface, with regard to one address. All zero if it is absent. */
struct o2ib_sighting {
	int ifindex;
	char name[IFNAMSIZ];
	bool running;		/* it has been set up */
	bool carrier;
	bool in_vrf;
	bool has_address;
	bool point_to_point;	/* that address has a peer */
};

static inline bool o2ib_is_live(const struct o2ib_sighting *seen)
{
	return seen->has_address && seen->carrier;
}

struct o2ib_sighting o2ib_netdev_look(struct net *netns, int ifindex, u32 addr);
int o2ib_netdev_named(struct net *netns, const char *name);
int o2ib_netdev_next_holder(struct net *netns, u32 addr, int after);
bool o2ib_netdev_neighbour_moved(struct net *netns, int ifindex, u32 addr,
				 const u8 *known);
u32 o2ib_netdev_best_address(struct net *netns, const char *name,
			     bool *link_local);
unsigned int o2ib_netdev_addresses(struct net *netns, u32 *list, unsigned int room);

#endif
