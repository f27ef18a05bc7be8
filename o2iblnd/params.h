/* SPDX-License-Identifier: GPL-2.0 */
/* The module parameters that the transport reads. control/ checks them. */
#ifndef O2IB_PARAMS_H
#define O2IB_PARAMS_H

#include <o2iblnd/lnd.h>

#include "proto/names.h"
#include "proto/tunables.h"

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
	int ack_timeout;	/* an exponent, as the device takes it; 0 for the CM's */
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
	int shared_receive;
	int pack_messages;
	int large_messages;
	int remote_invalidate;
	int replay;
	int replay_window;	/* seconds */
};

extern struct o2ib_params o2ib_params;

#define o2ib_param(name) READ_ONCE(o2ib_params.name)

void o2ib_set_default_tunables(const struct o2ib_tunables *tunables);

static inline void o2ib_tunables_to_values(const struct o2ib_tunables *tunables,
					   int values[O2IB_TUNABLES])
{
	values[O2IB_PEER_CREDITS] = tunables->peer_credits;
	values[O2IB_PEER_CREDITS_HIW] = tunables->peer_credits_hiw;
	values[O2IB_CONNS_PER_PEER] = READ_ONCE(tunables->conns_per_peer);
	values[O2IB_TOS] = READ_ONCE(tunables->tos);
	values[O2IB_TIMEOUT] = READ_ONCE(tunables->timeout);
}

static inline struct o2ib_tunables
o2ib_tunables_from_values(const int values[O2IB_TUNABLES])
{
	return (struct o2ib_tunables) {
		.peer_credits = values[O2IB_PEER_CREDITS],
		.peer_credits_hiw = values[O2IB_PEER_CREDITS_HIW],
		.conns_per_peer = values[O2IB_CONNS_PER_PEER],
		.tos = values[O2IB_TOS],
		.timeout = values[O2IB_TIMEOUT],
	};
}

#endif
