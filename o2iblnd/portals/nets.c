// SPDX-License-Identifier: GPL-2.0
/* The interfaces that the portals layer owns or borrows for pings, and their upcalls. */
#include <linux/async.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/rculist.h>
#include <linux/slab.h>
#include <linux/srcu.h>

#include "portals/nets.h"
#include "portals/portals.h"

struct owned_ni {
	struct list_head entry;
	struct list_head doomed;
	struct o2ib_ni *ni;
	struct net *netns;
	bool borrowed;
	bool up;		/* as the transport last said */
	struct work_struct announce;
	u64 announced_nid;	/* what watchers know to be up, or 0 */
};

struct workqueue_struct *o2ib_portals_wq;

/* Senders sleep while they use an interface, hence SRCU. */
static struct srcu_struct owned_srcu;
static DEFINE_MUTEX(owned_lock);
static LIST_HEAD(owned_nis);

#define for_each_owned(owned) \
	list_for_each_entry_rcu(owned, &owned_nis, entry, \
				srcu_read_lock_held(&owned_srcu))

int o2ib_nets_lock(void)
	__acquires(&owned_srcu)
{
	return srcu_read_lock(&owned_srcu);
}

void o2ib_nets_unlock(int cookie)
	__releases(&owned_srcu)
{
	srcu_read_unlock(&owned_srcu, cookie);
}

static struct o2ib_ni_info info_of(const struct o2ib_ni *ni)
{
	struct o2ib_ni_info info;

	o2ib_ni_query(ni, &info);
	return info;
}

struct o2ib_ni *o2ib_ni_with_nid(u64 nid)
{
	struct owned_ni *owned;

	for_each_owned(owned)
		if (!owned->borrowed && info_of(owned->ni).nid == nid)
			return owned->ni;
	return NULL;
}

/*
 * The first that is up; failing that, one whose sends will say that it is down.
 * If @source is not 0, only the one with that NID will do.
 */
struct o2ib_ni *o2ib_choose_ni(u32 net, u64 source, bool for_ping)
{
	struct o2ib_ni *down = NULL;
	struct owned_ni *owned;

	for_each_owned(owned) {
		struct o2ib_ni_info info = info_of(owned->ni);

		if (info.net != net || (source && info.nid != source) ||
		    (owned->borrowed && !for_ping))
			continue;
		if (info.up)
			return owned->ni;
		down = owned->ni;
	}
	return down;
}

unsigned int o2ib_list_nids(u64 *nids, unsigned int max_nids)
{
	int cookie = o2ib_nets_lock();
	unsigned int count = 0;
	struct owned_ni *owned;

	for_each_owned(owned) {
		u64 nid = info_of(owned->ni).nid;

		if (nid && !owned->borrowed && count++ < max_nids)
			nids[count - 1] = nid;
	}
	o2ib_nets_unlock(cookie);
	return count;
}
EXPORT_SYMBOL_GPL(o2ib_list_nids);

static struct owned_ni *find_owned(struct o2ib_ni *ni)
{
	struct owned_ni *owned;

	for_each_owned(owned)
		if (owned->ni == ni)
			return owned;
	return NULL;
}

/* @ni may be gone. */
bool o2ib_ni_still_has(struct o2ib_ni *ni, u64 nid)
{
	return find_owned(ni) && info_of(ni).nid == nid;
}

/*
 * Writes the answer to a ping, with up to @room NIDs, and says how many. That of @asked
 * is first, since LNet takes the first for the peer's name. The rest are of its namespace.
 */
unsigned int o2ib_describe_nets(struct o2ib_ni *asked, void *ping, unsigned int room)
{
	int cookie = o2ib_nets_lock();
	struct owned_ni *first = find_owned(asked);
	struct net *netns = first ? first->netns : NULL;
	unsigned int count = 0;
	struct owned_ni *owned;

	o2ib_encode_ping(ping);
	if (asked)
		o2ib_add_to_ping(ping, count++, info_of(asked).nid, true);
	for_each_owned(owned) {
		struct o2ib_ni_info info = info_of(owned->ni);

		if (count < room && info.nid && !owned->borrowed && owned->ni != asked &&
		    (!asked || owned->netns == netns))
			o2ib_add_to_ping(ping, count++, info.nid, info.up);
	}
	o2ib_nets_unlock(cookie);
	return count;
}

/*
 * Two network namespaces can have the same NID. An interface that has left the list
 * is already ending its messages.
 */
void o2ib_token_abort(struct o2ib_token *token)
{
	u64 local_nid = READ_ONCE(token->local_nid);
	int cookie = o2ib_nets_lock();
	struct owned_ni *owned;

	for_each_owned(owned)
		if (local_nid && info_of(owned->ni).nid == local_nid)
			o2ib_abort(owned->ni, READ_ONCE(token->peer), o2ib_token_handle(token));
	o2ib_nets_unlock(cookie);
}

/* We are no router. */
static bool is_for(struct o2ib_ni *ni, const struct o2ib_arrival *arrival)
{
	return le64_to_cpu(arrival->hdr->dst_nid) == info_of(ni).nid;
}

static int deliver(struct o2ib_ni *ni, struct o2ib_delivery *delivery,
		   const struct o2ib_arrival *arrival)
{
	u32 type = le32_to_cpu(arrival->hdr->type);

	if (!is_for(ni, arrival))
		o2ib_discard(delivery);
	else if (type == O2IB_HDR_PUT || type == O2IB_HDR_GET)
		o2ib_serve_request(ni, delivery, arrival);
	else if (!o2ib_take_response(delivery, arrival))
		o2ib_discard(delivery);
	return 0;
}

bool o2ib_pings_deliver(struct o2ib_ni *ni, struct o2ib_delivery *delivery,
			const struct o2ib_arrival *arrival)
{
	return le32_to_cpu(arrival->hdr->type) == O2IB_HDR_REPLY && is_for(ni, arrival) &&
	       o2ib_take_response(delivery, arrival);
}
EXPORT_SYMBOL_GPL(o2ib_pings_deliver);

bool o2ib_pings_finish(struct o2ib_ni *ni, void *handle, const struct o2ib_result *result)
{
	struct o2ib_token *token = handle - 1;

	if (!((uintptr_t)handle & 1))
		return false;
	token->finish(token, ni, result);
	return true;
}
EXPORT_SYMBOL_GPL(o2ib_pings_finish);

/* An ACK has no token. */
static void finish(struct o2ib_ni *ni, void *handle, const struct o2ib_result *result)
{
	o2ib_pings_finish(ni, handle, result);
}

static void announce(struct owned_ni *owned, u64 usable_nid)
{
	if (owned->announced_nid == usable_nid)
		return;
	if (owned->announced_nid)
		o2ib_tell_watchers(O2IB_EVENT_LINK_DOWN, owned->announced_nid);
	if (usable_nid)
		o2ib_tell_watchers(O2IB_EVENT_LINK_UP, usable_nid);
	owned->announced_nid = usable_nid;
}

static void announce_state(struct work_struct *work)
{
	struct owned_ni *owned = container_of(work, struct owned_ni, announce);

	announce(owned, READ_ONCE(owned->up) ? info_of(owned->ni).nid : 0);
}

/* An interface that is not listed yet cannot be sent from, and is announced once it is. */
static void link_changed(struct o2ib_ni *ni, bool up)
{
	struct owned_ni *owned = o2ib_ni_context(ni);
	int cookie;

	/* Before the list is read, so that either we or o2ib_net_add() queue the work after it. */
	smp_store_mb(owned->up, up);
	cookie = o2ib_nets_lock();
	if (find_owned(ni))
		queue_work(o2ib_portals_wq, &owned->announce);
	o2ib_nets_unlock(cookie);
}

static void peer_lost(struct o2ib_ni *ni, u64 peer, s64 last_heard)
{
	o2ib_tell_watchers(O2IB_EVENT_PEER_LOST, peer);
}

const struct o2ib_upcalls o2ib_portals_upcalls = {
	.name = "portals",
	.deliver = deliver,
	.finish = finish,
	.link_changed = link_changed,
};

int o2ib_net_add(const struct o2ib_ni_config *config, struct o2ib_why *why)
{
	struct owned_ni *owned = kzalloc(sizeof(*owned), GFP_KERNEL);
	struct o2ib_ni_config ours = *config;
	int err;

	if (!owned) {
		strscpy(why->s, "out of memory", sizeof(why->s));
		return -ENOMEM;
	}
	ours.upcalls = &o2ib_portals_upcalls;
	ours.context = owned;
	owned->netns = config->netns;
	INIT_WORK(&owned->announce, announce_state);

	mutex_lock(&owned_lock);
	owned->ni = o2ib_ni_create(&ours, why);
	err = PTR_ERR_OR_ZERO(owned->ni);
	if (err) {
		kfree(owned);
	} else {
		o2ib_ni_report_lost_peers(owned->ni, peer_lost);
		list_add_tail_rcu(&owned->entry, &owned_nis);
		queue_work(o2ib_portals_wq, &owned->announce);
	}
	mutex_unlock(&owned_lock);
	return err;
}

static void destroy_owned(void *data, async_cookie_t cookie)
{
	struct owned_ni *owned = data;

	cancel_work_sync(&owned->announce);
	announce(owned, 0);
	o2ib_ni_destroy(owned->ni);
	kfree(owned);
}

/* A @net of 0 stands for all. Each waits for RCU twice, so they go side by side. */
static int delete_nis(u32 net, const char *ifname)
{
	static ASYNC_DOMAIN_EXCLUSIVE(destroying);
	struct owned_ni *owned, *next;
	LIST_HEAD(doomed);
	int err;

	mutex_lock(&owned_lock);
	list_for_each_entry_safe(owned, next, &owned_nis, entry) {
		struct o2ib_ni_info info = info_of(owned->ni);

		if (owned->borrowed || (net && info.net != net) ||
		    (ifname && strcmp(info.ifname, ifname)))
			continue;
		list_del_rcu(&owned->entry);
		list_add_tail(&owned->doomed, &doomed);
	}
	err = list_empty(&doomed) ? -ENOENT : 0;
	if (!err)
		synchronize_srcu(&owned_srcu);

	list_for_each_entry_safe(owned, next, &doomed, doomed)
		async_schedule_domain(destroy_owned, owned, &destroying);
	async_synchronize_full_domain(&destroying);
	mutex_unlock(&owned_lock);
	return err;
}

int o2ib_net_del(u32 net, const char *ifname)
{
	return net ? delete_nis(net, ifname) : -ENOENT;
}

void o2ib_nets_del_all(void)
{
	delete_nis(0, NULL);
}

int o2ib_pings_allow(struct o2ib_ni *ni)
{
	struct owned_ni *owned = kzalloc(sizeof(*owned), GFP_KERNEL);

	if (!owned)
		return -ENOMEM;
	owned->ni = ni;
	owned->borrowed = true;
	mutex_lock(&owned_lock);
	list_add_tail_rcu(&owned->entry, &owned_nis);
	mutex_unlock(&owned_lock);
	return 0;
}
EXPORT_SYMBOL_GPL(o2ib_pings_allow);

void o2ib_pings_forbid(struct o2ib_ni *ni)
{
	struct owned_ni *owned, *found = NULL;

	mutex_lock(&owned_lock);
	list_for_each_entry(owned, &owned_nis, entry)
		if (owned->ni == ni)
			found = owned;
	if (found)
		list_del_rcu(&found->entry);
	mutex_unlock(&owned_lock);
	synchronize_srcu(&owned_srcu);
	kfree(found);
}
EXPORT_SYMBOL_GPL(o2ib_pings_forbid);

int o2ib_portals_init(void)
{
	int err = init_srcu_struct(&owned_srcu);

	if (err)
		return err;
	o2ib_buffers_init();
	o2ib_holding_init();
	err = o2ib_initiator_init();
	if (err)
		goto exit_srcu;
	err = o2ib_target_init();
	if (err)
		goto exit_initiator;
	o2ib_portals_wq = alloc_workqueue(KBUILD_MODNAME "_portals", WQ_UNBOUND, 0);
	if (o2ib_portals_wq)
		return 0;

	err = -ENOMEM;
	o2ib_target_exit();
exit_initiator:
	o2ib_initiator_exit();
exit_srcu:
	cleanup_srcu_struct(&owned_srcu);
	return err;
}

void o2ib_portals_exit(void)
{
	o2ib_nets_del_all();
	o2ib_holding_exit();
	destroy_workqueue(o2ib_portals_wq);
	o2ib_target_exit();
	o2ib_initiator_exit();
	cleanup_srcu_struct(&owned_srcu);
}
