/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the transport tells control/. All of these may sleep. An object stays
 * valid from its "added" until its "removed" returns, and has an @observer
 * pointer for control/ to use. A peer may be added again after that.
 *
 * A peer's lock is held for its two calls and for a lane's "added". Connecting
 * depends on those three, so they must not wait for memory or for sysfs. No
 * connection's lock is held.
 */
#ifndef O2IB_OBSERVER_H
#define O2IB_OBSERVER_H

#include "proto/reason.h"
#include "proto/wire.h"

struct o2ib_conn;
struct o2ib_iface;
struct o2ib_lane;
struct o2ib_peer;

void o2ib_observe_iface_added(struct o2ib_iface *iface);
void o2ib_observe_iface_removed(struct o2ib_iface *iface);
void o2ib_observe_peer_added(struct o2ib_peer *peer);
void o2ib_observe_peer_removed(struct o2ib_peer *peer);
void o2ib_observe_lane_added(struct o2ib_lane *lane);
/* By now conn->reason and conn->step are final, and lane->peer may be gone. */
void o2ib_observe_lane_removed(struct o2ib_lane *lane);

/* A request was refused before it had a connection. Unknown NIDs are 0. */
void o2ib_observe_refusal(u64 local_nid, u64 peer_nid, enum o2ib_reason reason);

enum o2ib_fate {
	O2IB_FATE_DELIVER,
	O2IB_FATE_DROP,
	O2IB_FATE_DISCONNECT,
	O2IB_FATE_BREAK,	/* the connection, and deliver all the same */
};

/*
 * For fault rules: called, with no lock held, before each delivery. Sleeping
 * here delays the connection's deliveries. @conn may have been removed.
 */
enum o2ib_fate o2ib_observe_arrival(const struct o2ib_conn *conn,
				    const struct o2ib_hdr *hdr);

#endif
