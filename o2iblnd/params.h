/* SPDX-License-Identifier: GPL-2.0 */
/* The module parameters that the transport reads. control/ checks them. */
#ifndef O2IB_PARAMS_H
#define O2IB_PARAMS_H

#include <o2iblnd/lnd.h>

#include "proto/names.h"

#define O2IB_MIN_PEER_CREDITS	8
#define O2IB_MAX_CONNS_PER_PEER	127
#define O2IB_MAX_TIMEOUT	86400
#define O2IB_MAX_INLINE		256

struct o2ib_params {
	/* Use o2ib_default_tunables(). Their timeout is 0. */
	struct o2ib_tunables tunables;

	/* Fixed at load. */
	char ipif_name[O2IB_IFNAME_SIZE];
	int service;

	/* These may change at any time: use o2ib_param(). */
	int ib_mtu;
	int timeout;		/* seconds, at least 1 */
	int keepalive;		/* seconds; off unless positive */
	int cksum;
	int retry_count;
	int rnr_retry_count;
	int require_privileged_port;
	int use_privileged_port;
	int allow_nid_mismatch;
	int max_conns;
	int max_peer_conns;
	int max_half_open;
	int max_queued;
	int max_regions;
	int max_inline;
	int pack_messages;
	int large_messages;
	int remote_invalidate;
};

extern struct o2ib_params o2ib_params;

#define o2ib_param(name) READ_ONCE(o2ib_params.name)

void o2ib_set_default_tunables(const struct o2ib_tunables *tunables);

#endif
