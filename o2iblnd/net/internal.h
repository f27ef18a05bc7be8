/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of net/ offer one another. */
#ifndef O2IB_NET_INTERNAL_H
#define O2IB_NET_INTERNAL_H

#include "device/netdev.h"
#include "net/net.h"

/* Shared by the interfaces that have one address. */
struct o2ib_listener {
	struct rdma_cm_id *id;
	struct o2ib_device *device;
	unsigned int users;
	int ifindex;
	enum o2ib_reason stale;	/* set if its device has gone or changed */
};

/* iface.c */
void o2ib_iface_release(struct kref *ni_ref);

/* link.c */
int o2ib_link_init(void);
void o2ib_link_exit(void);
void o2ib_link_recheck(void);		/* in any context */
enum o2ib_link o2ib_link_start(struct o2ib_iface *iface);
void o2ib_link_stop(struct o2ib_iface *iface);

/* accept.c */
int o2ib_listener_handler(struct rdma_cm_id *id, struct rdma_cm_event *event);

/* listener.c: these need o2ib_ifaces_lock. */
bool o2ib_is_cut_off_by_vrf(const struct rdma_cm_id *id,
			    const struct o2ib_sighting *seen);
enum o2ib_link o2ib_probe_device(struct o2ib_iface *iface,
				 const struct o2ib_sighting *seen);
struct o2ib_listener *o2ib_listener_find(const struct o2ib_iface *iface);
struct o2ib_listener *o2ib_listener_create(struct o2ib_iface *iface,
					   const struct o2ib_sighting *seen,
					   enum o2ib_link *link);
void o2ib_listener_put(struct o2ib_listener *listener);

#endif
