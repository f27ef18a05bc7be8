/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the RDMA device that has an interface's address, and listens there.
 * All of this needs o2ib_nis_lock. accept.c handles the requests.
 */
#ifndef O2IB_TRANSPORT_LISTENER_H
#define O2IB_TRANSPORT_LISTENER_H

#include "transport/netdev.h"
#include "transport/ni.h"

bool o2ib_is_cut_off_by_vrf(const struct rdma_cm_id *id,
			    const struct o2ib_sighting *seen);
enum o2ib_link o2ib_probe_device(struct o2ib_ni *ni,
				 const struct o2ib_sighting *seen);
struct o2ib_listener *o2ib_listener_find(const struct o2ib_ni *ni);
struct o2ib_listener *o2ib_listener_create(struct o2ib_ni *ni,
					   const struct o2ib_sighting *seen,
					   enum o2ib_link *link);
void o2ib_listener_put(struct o2ib_listener *listener);

#endif
