// SPDX-License-Identifier: GPL-2.0
/* lctl's lists of peers and connections, and its commands to close them. */
#include "lnet/adapter.h"

/*
 * lctl asks for entry 0, then 1, and so on, so each search starts where the last one
 * ended. A peer has an entry, or with @by_conn one for each of its connections.
 */
static int find_entry(struct o2ib_rail *rail, bool by_conn, unsigned int index,
		      struct o2ib_peer_info *peer)
{
	struct o2ib_bookmark *mark = &rail->bookmarks[by_conn];
	unsigned int entries;
	int err;

	mutex_lock(&rail->listing_lock);
	if (!index || index < mark->entries)
		*mark = (struct o2ib_bookmark) {};
	while (!(err = o2ib_peer_next(rail->transport, mark->peer, peer))) {
		entries = mark->entries + (by_conn ? peer->connections : 1);
		if (index < entries)
			break;
		*mark = (struct o2ib_bookmark) { peer->nid, entries };
	}
	mutex_unlock(&rail->listing_lock);
	return err;
}

static int describe_entry(struct o2ib_rail *rail, bool by_conn, struct libcfs_ioctl_data *data)
{
	struct o2ib_peer_info peer;
	int err = find_entry(rail, by_conn, data->ioc_count, &peer);

	if (err)
		return err;
	data->ioc_nid = peer.nid;
	if (by_conn)
		data->ioc_u32[0] = peer.path_mtu;
	else
		data->ioc_count = peer.connections;
	return 0;
}

int o2ib_lnet_ctl(struct lnet_ni *ni, unsigned int command, void *argument)
{
	struct libcfs_ioctl_data *data = argument;
	struct o2ib_rail *rail = ni->ni_data;

	switch (command) {
	case IOC_LIBCFS_GET_PEER:
	case IOC_LIBCFS_GET_CONN:
		return describe_entry(rail, command == IOC_LIBCFS_GET_CONN, data);
	case IOC_LIBCFS_DEL_PEER:
	case IOC_LIBCFS_CLOSE_CONNECTION:
		return o2ib_disconnect(rail->transport, data->ioc_nid);
	default:
		return -EINVAL;
	}
}
