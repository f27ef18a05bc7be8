/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An interface: one NID, and what its address, carrier and RDMA device are now. This
 * layer listens, hands connection requests to session/, and tells that when the
 * link has changed. It knows nothing of messages.
 *
 * o2ib_ifaces_lock guards the list of interfaces, their states and their listeners.
 * It and an id's handler mutex are taken outside every lock of the layers below.
 * Every call is for process context, and may sleep unless it says otherwise.
 */
#ifndef O2IB_NET_NET_H
#define O2IB_NET_NET_H

#include "session/session.h"

enum o2ib_link {
	O2IB_LINK_STARTING,
	O2IB_LINK_UP,
	O2IB_LINK_NO_INTERFACE,
	O2IB_LINK_NO_ADDRESS,
	O2IB_LINK_LINK_LOCAL,
	O2IB_LINK_NO_CARRIER,
	O2IB_LINK_NO_DEVICE,
	O2IB_LINK_NO_FAST_REG,
	O2IB_LINK_DEVICE_FAILED,
	O2IB_LINK_POINT_TO_POINT,
	O2IB_LINK_IN_VRF,
	O2IB_LINK_PORT_TAKEN,
	O2IB_LINK_NID_TAKEN,
	O2IB_LINK_LISTEN_FAILED,
	O2IB_LINK_STOPPING,
	O2IB_LINK_STATES
};

struct o2ib_link_info {
	const char *name;
	const char *text;
	int error;
};

extern const struct o2ib_link_info o2ib_link_states[O2IB_LINK_STATES];

struct o2ib_iface {
	struct o2ib_ni ni;		/* what the owner and the sessions know it by */
	struct list_head entry;		/* in o2ib_ifaces */
	char ifname[O2IB_IFNAME_SIZE];
	struct completion idle;		/* nothing holds ni.active any more */

	/* Once @started, link.c keeps it up if it can. */
	bool started;
	bool waits;			/* for whatever is missing at its start */
	bool cut_off;			/* its connections cannot last, and were closed */
	enum o2ib_link link;
	struct o2ib_listener *listener;	/* kept through an interruption */
	char netdev_name[IFNAMSIZ];	/* what ni.ifindex is called now */
	char device_name[IB_DEVICE_NAME_MAX];	/* the listener's, or empty */

	struct work_struct link_work;
	bool told_up;
};

#define o2ib_iface_of(its_ni)	container_of(its_ni, struct o2ib_iface, ni)

extern struct mutex o2ib_ifaces_lock;
extern struct list_head o2ib_ifaces;	/* also readable under RCU */

/* These start and stop the layers below as well. */
int o2ib_transport_init(void);
void o2ib_transport_exit(void);

/* Does not sleep. */
u64 o2ib_ni_stat(const struct o2ib_ni *ni, enum o2ib_stat stat);

#endif
