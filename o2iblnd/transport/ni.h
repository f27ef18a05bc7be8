/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An interface: one NID, its owner and its peers.
 *
 * Lock order: an id's handler mutex or o2ib_nis_lock, then peer->lock, then
 * conn->lock or ni->lock. No upcall is made under any of them.
 */
#ifndef O2IB_TRANSPORT_NI_H
#define O2IB_TRANSPORT_NI_H

#include <linux/kref.h>
#include <linux/percpu-refcount.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>
#include <o2iblnd/lnd.h>

#include "compat.h"
#include "device/device.h"
#include "params.h"
#include "proto/extensions.h"
#include "stats.h"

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

/* Shared by the interfaces that have one address. */
struct o2ib_listener {
	struct rdma_cm_id *id;
	struct o2ib_device *device;
	unsigned int users;
	int ifindex;
	enum o2ib_reason stale;	/* set if its device has gone or changed */
};

struct o2ib_ni {
	struct list_head entry;		/* in o2ib_nis */
	u32 net;
	char ifname[O2IB_IFNAME_SIZE];
	struct net *netns;
	struct o2ib_tunables tunables;
	const struct o2ib_upcalls *upcalls;
	o2ib_peer_lost_fn peer_lost;	/* set if the owner can fail over */
	void *context;
	void *observer;
	struct o2ib_stats __percpu *stats;

	/* Held by every message, upcall, peer and open connection. */
	struct percpu_ref active;
	struct completion idle;
	/* Keeps only the memory, for deliveries that are answered late. */
	struct kref ref;

	/* Under o2ib_nis_lock. Once @started, link.c keeps it up if it can. */
	bool started;
	bool waits;			/* for whatever is missing at its start */
	bool cut_off;			/* its connections cannot last, and were closed */
	u64 nid;
	int ifindex;			/* where the address is, or last was */
	char netdev_name[IFNAMSIZ];	/* what that is called now */

	/* Changed under both o2ib_nis_lock and @lock. */
	u64 stamp;			/* 0 until it has first been up */
	enum o2ib_link link;
	struct o2ib_listener *listener;	/* kept through an interruption */
	char device_name[IB_DEVICE_NAME_MAX];	/* the listener's, or empty */
	bool iwarp;
	int numa_node;

	spinlock_t lock;		/* as above, and @goodbyes */
	struct list_head goodbyes;	/* closed connections that await the link */
	struct xarray peers;		/* by address */

	struct work_struct link_work;
	bool told_up;
};

extern struct mutex o2ib_nis_lock;
extern struct list_head o2ib_nis;	/* also readable under RCU */

/*
 * Each kind of work has its own queue, so that a storm of one delays no other.
 * Writeback can depend on all but the last, and so those have rescuers.
 */
extern struct workqueue_struct *o2ib_data_wq;		/* completions and upcalls */
extern struct workqueue_struct *o2ib_deadline_wq;	/* watchdogs and stand-ins */
extern struct workqueue_struct *o2ib_dial_wq;
extern struct workqueue_struct *o2ib_close_wq;
/* Destroying a CM id can flush a queue that has no rescuer. Links do that too. */
extern struct workqueue_struct *o2ib_control_wq;

int o2ib_transport_init(void);
void o2ib_transport_exit(void);

void o2ib_ni_put(struct o2ib_ni *ni);
u64 o2ib_ni_stat(const struct o2ib_ni *ni, enum o2ib_stat stat);

static inline void o2ib_ni_count(struct o2ib_ni *ni, enum o2ib_stat stat, u64 n)
{
	this_cpu_add(ni->stats->count[stat], n);
}

static inline int o2ib_ni_timeout(const struct o2ib_ni *ni)
{
	return READ_ONCE(ni->tunables.timeout) ?: o2ib_param(timeout);
}

static inline unsigned long o2ib_ni_deadline(const struct o2ib_ni *ni)
{
	return jiffies + (unsigned long)o2ib_ni_timeout(ni) * HZ;
}

/*
 * How long a connection may take to open, in jiffies. An owner that can fail
 * over needs time left to do so, but the CM must be able to repeat a request.
 */
static inline unsigned long o2ib_ni_connect_time(const struct o2ib_ni *ni)
{
	unsigned long timeout = (unsigned long)o2ib_ni_timeout(ni) * HZ;

	if (!READ_ONCE(ni->peer_lost))
		return timeout;
	return min(timeout, max(timeout / 4, 10UL * HZ));
}

/* Long timers fire up to an eighth late, so approach a deadline in steps. */
static inline unsigned long o2ib_step_towards(unsigned long deadline)
{
	return clamp_t(long, deadline - jiffies, 0, HZ);
}

static inline u8 o2ib_enabled_extensions(void)
{
	return (o2ib_param(pack_messages) ? O2IB_EXT_PACK : 0) |
	       (o2ib_param(large_messages) ? O2IB_EXT_LARGE : 0) |
	       (o2ib_param(remote_invalidate) ? O2IB_EXT_INVALIDATE : 0);
}

/* link.c */
int o2ib_link_init(void);
void o2ib_link_exit(void);
void o2ib_link_recheck(void);
bool o2ib_link_is_live(const struct o2ib_ni *ni);
enum o2ib_reason o2ib_link_refusal(struct o2ib_ni *ni);
struct o2ib_end o2ib_link_identity(struct o2ib_ni *ni);
enum o2ib_link o2ib_link_start(struct o2ib_ni *ni);
void o2ib_link_stop(struct o2ib_ni *ni);

/* accept.c */
int o2ib_listener_handler(struct rdma_cm_id *id, struct rdma_cm_event *event);

#endif
