// SPDX-License-Identifier: GPL-2.0
/* In place of device/netdev.c: two network interfaces, "a" and "b". */
#include "rig.h"

#include "device/netdev.h"

static u32 address_on(int ifindex)
{
	return ifindex == 1 ? ADDR_A : ifindex == 2 ? ADDR_B : 0;
}

struct o2ib_sighting o2ib_netdev_look(struct net *netns, int ifindex, u32 addr)
{
	bool is_a = ifindex == 1;

	if (!address_on(ifindex))
		return (struct o2ib_sighting) {};
	return (struct o2ib_sighting) {
		.ifindex = ifindex,
		.name = { is_a ? 'a' : 'b' },
		.running = true,
		.carrier = !(is_a && READ_ONCE(fake.a_lacks_carrier)),
		.has_address = addr == address_on(ifindex) &&
			       !(is_a && READ_ONCE(fake.a_lacks_address)),
	};
}

int o2ib_netdev_named(struct net *netns, const char *name)
{
	return !strcmp(name, "a") ? 1 : !strcmp(name, "b") ? 2 : 0;
}

int o2ib_netdev_next_holder(struct net *netns, u32 addr, int after)
{
	return 0;
}

bool o2ib_netdev_neighbour_moved(struct net *netns, int ifindex, u32 addr,
				 const u8 *known)
{
	return fake.neighbour_moved;
}

u32 o2ib_netdev_best_address(struct net *netns, const char *name,
			     bool *link_local)
{
	*link_local = false;
	return address_on(o2ib_netdev_named(netns, name));
}
