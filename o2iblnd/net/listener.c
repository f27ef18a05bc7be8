// SPDX-License-Identifier: GPL-2.0
/* Finds the RDMA device that has an interface's address, and listens there. */
#include <linux/in.h>

#include "net/internal.h"

/* iWARP allocates for each place, and has net.iw_cm.default_backlog to set it. */
#define DEFAULT_BACKLOG	0

bool o2ib_is_cut_off_by_vrf(const struct rdma_cm_id *id,
			    const struct o2ib_sighting *seen)
{
	return seen->in_vrf && o2ib_driver_quirks(id->device->ops.driver_id).ignores_vrfs;
}

/* Returns an id that is bound to the interface's address where that was seen. */
static struct rdma_cm_id *bind_id(struct o2ib_iface *iface,
				  const struct o2ib_sighting *seen, u16 port,
				  rdma_cm_event_handler handler, void *context)
{
	struct rdma_cm_id *id;
	int err;

	/* The CM would take this for the wildcard, and listen on every device. */
	if (ipv4_is_loopback(cpu_to_be32(o2ib_nid_addr(iface->ni.nid))))
		return ERR_PTR(-ENODEV);

	id = rdma_create_id(iface->ni.netns, handler, context, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return id;
	err = o2ib_cm_bind(id, iface->ni.nid, seen->ifindex, port);
	if (!err && o2ib_is_cut_off_by_vrf(id, seen))
		err = -EPROTONOSUPPORT;
	if (!err)
		return id;
	rdma_destroy_id(id);
	return ERR_PTR(err);
}

static enum o2ib_link link_for_errno(int err, const struct o2ib_sighting *seen)
{
	if (err == -EADDRINUSE || err == -EADDRNOTAVAIL)
		return O2IB_LINK_PORT_TAKEN;
	if (err == -EPROTONOSUPPORT)
		return O2IB_LINK_IN_VRF;
	if (err == -EOPNOTSUPP)
		return O2IB_LINK_NO_FAST_REG;
	if (err != -ENODEV)
		return O2IB_LINK_LISTEN_FAILED;
	return seen->point_to_point ? O2IB_LINK_POINT_TO_POINT : O2IB_LINK_NO_DEVICE;
}

static int ignore_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	return 0;
}

/*
 * Has an RDMA device got the address on that network interface? If it is not
 * the listener's device and port, the listener is marked as stale.
 */
enum o2ib_link o2ib_probe_device(struct o2ib_iface *iface,
				 const struct o2ib_sighting *seen)
{
	struct rdma_cm_id *id = bind_id(iface, seen, 0, ignore_event, NULL);
	struct o2ib_listener *listener = iface->listener;

	if (IS_ERR(id))
		return link_for_errno(PTR_ERR(id), seen);
	if (listener && (id->device != listener->id->device ||
			 id->port_num != listener->id->port_num)) {
		WRITE_ONCE(listener->stale, O2IB_DEVICE_CHANGED);
		/* For the nets that share it, and have had their turn. */
		o2ib_link_recheck();
	}
	rdma_destroy_id(id);
	return O2IB_LINK_UP;
}

/* The one that some net with the same address already has, or NULL. */
struct o2ib_listener *o2ib_listener_find(const struct o2ib_iface *iface)
{
	struct o2ib_iface *other;

	list_for_each_entry(other, &o2ib_ifaces, entry)
		if (other->listener && net_eq(other->ni.netns, iface->ni.netns) &&
		    o2ib_nid_addr(other->ni.nid) == o2ib_nid_addr(iface->ni.nid))
			return other->listener;
	return NULL;
}

static int start_listening(struct o2ib_listener *listener)
{
	struct o2ib_device *device = o2ib_device_get(listener->id->device);
	int err;

	if (IS_ERR(device))
		return PTR_ERR(device);
	err = rdma_listen(listener->id, DEFAULT_BACKLOG);
	if (err) {
		o2ib_device_put(device);
		/* That errno is kept for a device without fast registration. */
		return err == -EOPNOTSUPP ? -EIO : err;
	}
	listener->device = device;
	return 0;
}

/* It has no user yet. On failure, returns NULL and says why in @link. */
struct o2ib_listener *o2ib_listener_create(struct o2ib_iface *iface,
					   const struct o2ib_sighting *seen,
					   enum o2ib_link *link)
{
	struct o2ib_listener *listener = kzalloc(sizeof(*listener), GFP_KERNEL);
	int err;

	if (!listener) {
		*link = O2IB_LINK_LISTEN_FAILED;
		return NULL;
	}
	listener->ifindex = seen->ifindex;
	listener->id = bind_id(iface, seen, o2ib_params.service,
			       o2ib_listener_handler, listener);
	err = PTR_ERR_OR_ZERO(listener->id) ?: start_listening(listener);
	if (!err)
		return listener;

	if (!IS_ERR(listener->id))
		rdma_destroy_id(listener->id);
	kfree(listener);
	*link = link_for_errno(err, seen);
	return NULL;
}

void o2ib_listener_put(struct o2ib_listener *listener)
{
	if (listener && !--listener->users) {
		o2ib_device_put(listener->device);
		rdma_destroy_id(listener->id);
		kfree(listener);
	}
}
