// SPDX-License-Identifier: GPL-2.0
/*
 * A sysfs directory for each interface, peer and connection. "state" comes
 * last and goes first, so a directory that has it is whole. Fields take no lock
 * of the transport's. Without memory for its directory an object works unseen.
 *
 * A change to sysfs can wait for any task that is reading it, and that task for
 * memory. Writeback may need a new connection, so a work item makes the directories
 * of peers and connections, a moment after them.
 */
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "control/internal.h"

/* The observer's side of an interface or, if @conn is set, of a connection. */
struct view {
	struct list_head entry;
	struct o2ib_ni *ni;
	struct o2ib_conn *conn;
	struct o2ib_node *dir;
	struct o2ib_node *peers;
	bool linked;			/* from conns_by_peer */
	struct work_struct show;
	u64 at_reset[O2IB_STATS];
};

/* It holds the peer's memory and its interface. */
struct peer_view {
	struct o2ib_peer *peer;
	struct o2ib_node *dir;
	struct work_struct show;
	struct work_struct hide;
};

static DEFINE_MUTEX(views_lock);	/* inside peer->lock, outside conn->lock */
static LIST_HEAD(views);

static unsigned int stat_count(const struct view *view)
{
	return view->conn ? O2IB_CONN_STATS : O2IB_STATS;
}

static u64 raw_stat(const struct view *view, enum o2ib_stat stat)
{
	return view->conn ? READ_ONCE(view->conn->stats[stat]) :
			    o2ib_ni_stat(view->ni, stat);
}

static int show_stat(void *object, int stat, char *page)
{
	const struct view *view = object;
	/* Read first, so that a reset meanwhile cannot make it the larger. */
	u64 at_reset = smp_load_acquire(&view->at_reset[stat]);

	return o2ib_emit(page, "%llu", raw_stat(view, stat) - at_reset);
}

void o2ib_reset_stats(void)
{
	struct view *view;
	unsigned int i;

	mutex_lock(&views_lock);
	list_for_each_entry(view, &views, entry)
		for (i = 0; i < stat_count(view); i++)
			/* Pairs with show_stat(). */
			smp_store_release(&view->at_reset[i], raw_stat(view, i));
	mutex_unlock(&views_lock);
}

#define STAT(word, which) \
	[O2IB_STAT_##which] = O2IB_FIELD(word, show_stat, O2IB_STAT_##which)

static struct attribute *stat_attrs[] = {
	STAT("wire_sent", WIRE_SENT),
	STAT("wire_received", WIRE_RECEIVED),
	STAT("noops_sent", NOOPS_SENT),
	STAT("packed", PACKED),
	STAT("bytes_sent", BYTES_SENT),
	STAT("bytes_received", BYTES_RECEIVED),
	STAT("posts", POSTS),
	STAT("work_requests", WORK_REQUESTS),
	STAT("completions", COMPLETIONS),
	STAT("credit_stalls", CREDIT_STALLS),
	STAT("bounces", BOUNCES),
	STAT("stray_events", STRAY_EVENTS),
	STAT("accepted", ACCEPTED),
	STAT("finished", FINISHED),
	STAT("failed_local", FAILED_LOCAL),
	STAT("failed_remote", FAILED_REMOTE),
	STAT("failed_network", FAILED_NETWORK),
	STAT("discarded", DISCARDED),
	STAT("dials", DIALS),
	STAT("established", ESTABLISHED),
	STAT("refused", REFUSED),
	STAT("link_downs", LINK_DOWNS),
	STAT("resumes", RESUMES),
	STAT("replayed", REPLAYED),
	STAT("windows_expired", WINDOWS_EXPIRED),
	STAT("latency_ms", LATENCY_MS),
	STAT("took_10ms", TOOK_10MS),
	STAT("took_100ms", TOOK_100MS),
	STAT("took_1s", TOOK_1S),
	STAT("took_10s", TOOK_10S),
	STAT("took_longer", TOOK_LONGER),
	NULL
};

static_assert(ARRAY_SIZE(stat_attrs) == O2IB_STATS + 1);

static umode_t stat_mode(struct kobject *kobj, struct attribute *attr, int stat)
{
	return stat < stat_count(container_of(kobj, struct o2ib_node, kobj)->object) ?
	       attr->mode : 0;
}

static const struct attribute_group stat_group = {
	.name = "stats",
	.attrs = stat_attrs,
	.is_visible = stat_mode,
};

static struct view *view_create(struct o2ib_ni *ni, struct o2ib_conn *conn, gfp_t gfp)
{
	struct view *view = kzalloc(sizeof(*view), gfp);

	if (!view)
		return NULL;
	view->ni = ni;
	view->conn = conn;
	mutex_lock(&views_lock);
	list_add_tail(&view->entry, &views);
	mutex_unlock(&views_lock);
	return view;
}

static void view_hide(struct view *view)
{
	if (view->dir)
		sysfs_remove_file(&view->dir->kobj, &(struct attribute) { .name = "state" });
	if (view->linked)
		o2ib_by_peer_unlink(view->conn->remote.nid, view->dir);
	o2ib_node_del(view->peers);
	o2ib_node_del(view->dir);
	view->linked = false;
	view->peers = NULL;
	view->dir = NULL;
}

static void view_destroy(struct view *view)
{
	if (!view)
		return;
	mutex_lock(&views_lock);
	list_del(&view->entry);
	mutex_unlock(&views_lock);
	view_hide(view);
	kfree(view);
}

static int view_fill(struct view *view, const struct attribute_group *files)
{
	if (!view->dir)
		return -ENOMEM;
	if (view->conn)
		view->linked = !o2ib_by_peer_link(view->conn->remote.nid, view->dir);
	else
		view->peers = o2ib_node_add(view->dir, "peers", NULL, NULL);
	if (!view->linked && !view->peers)
		return -ENOMEM;
	return sysfs_create_group(&view->dir->kobj, &stat_group) ?:
	       sysfs_create_group(&view->dir->kobj, files);
}

static void log_unseen(const char *what, const char *name)
{
	pr_notice_ratelimited("no memory to show %s %s in sysfs\n", what, name);
}

static void view_show(struct view *view, const char *name, const struct attribute_group *files)
{
	view->dir = o2ib_node_add(view->conn ? o2ib_conns_dir : o2ib_nets_dir, name, view, NULL);
	if (!view_fill(view, files))
		return;
	view_hide(view);
	log_unseen(view->conn ? "connection" : "net", name);
}

static int emit_nid(char *page, u64 nid)
{
	return o2ib_emit(page, "%s", nid ? o2ib_nid_name(nid).s : "");
}

enum {
	NI_NET, NI_INTERFACE, NI_NID, NI_OWNER, NI_DEVICE, NI_LINK, NI_PROBLEM,
	NI_OWN_TIMEOUT, NI_NETDEV, NI_LONGEST_WAIT, NI_STATE
};

static int show_ni(void *object, int index, char *page)
{
	struct o2ib_ni *ni = ((struct view *)object)->ni;
	const struct o2ib_iface *iface = o2ib_iface_of(ni);
	enum o2ib_link link = READ_ONCE(iface->link);
	bool up = link == O2IB_LINK_UP;

	switch (index) {
	case NI_NET:
		return o2ib_emit(page, "%s", o2ib_net_name(ni->net).s);
	case NI_INTERFACE:
		return o2ib_emit(page, "%s", iface->ifname);
	case NI_NID:
		return emit_nid(page, READ_ONCE(ni->nid));
	case NI_OWNER:
		return o2ib_emit(page, "%s", ni->upcalls->name);
	case NI_DEVICE:
		return o2ib_emit(page, "%.*s", up ? IB_DEVICE_NAME_MAX : 0,
				 iface->device_name);
	case NI_NETDEV:
		return o2ib_emit(page, "%.*s", IFNAMSIZ, iface->netdev_name);
	case NI_LINK:
		return o2ib_emit(page, "%s", o2ib_link_states[link].name);
	case NI_PROBLEM:
		return o2ib_emit(page, "%s", up ? "" : o2ib_link_states[link].text);
	case NI_LONGEST_WAIT:
		return o2ib_emit(page, "%u", jiffies_to_msecs(o2ib_peers_longest_wait(ni)));
	case NI_OWN_TIMEOUT:
		return o2ib_emit(page, "%d", !!READ_ONCE(ni->tunables.timeout));
	default:
		return o2ib_emit(page, "%s", up ? "up" : "down");
	}
}

static int show_tunable(void *object, int which, char *page)
{
	int values[O2IB_TUNABLES];
	struct o2ib_ni_info info;

	o2ib_ni_query(((struct view *)object)->ni, &info);
	o2ib_tunables_to_values(&info.tunables, values);
	return o2ib_emit(page, "%d", values[which]);
}

static int store_tunable(void *object, int which, char *text)
{
	return o2ib_tune_one(((struct view *)object)->ni, which, text);
}

#define LIVE_TUNABLE(word, which) O2IB_FILE(word, 0644, show_tunable, store_tunable, which)

static struct attribute *ni_attrs[] = {
	O2IB_FIELD("net", show_ni, NI_NET),
	O2IB_FIELD("interface", show_ni, NI_INTERFACE),
	O2IB_FIELD("nid", show_ni, NI_NID),
	O2IB_FIELD("owner", show_ni, NI_OWNER),
	O2IB_FIELD("netdev", show_ni, NI_NETDEV),
	O2IB_FIELD("device", show_ni, NI_DEVICE),
	O2IB_FIELD("link", show_ni, NI_LINK),
	O2IB_FIELD("problem", show_ni, NI_PROBLEM),
	O2IB_FIELD("peer_credits", show_tunable, O2IB_PEER_CREDITS),
	O2IB_FIELD("peer_credits_hiw", show_tunable, O2IB_PEER_CREDITS_HIW),
	LIVE_TUNABLE("conns_per_peer", O2IB_CONNS_PER_PEER),
	LIVE_TUNABLE("tos", O2IB_TOS),
	LIVE_TUNABLE("timeout", O2IB_TIMEOUT),
	O2IB_FIELD("own_timeout", show_ni, NI_OWN_TIMEOUT),
	O2IB_FIELD("longest_wait_ms", show_ni, NI_LONGEST_WAIT),
	O2IB_FIELD("state", show_ni, NI_STATE),
	NULL
};

static const struct attribute_group ni_group = { .attrs = ni_attrs };

void o2ib_observe_iface_added(struct o2ib_iface *iface)
{
	struct o2ib_ni *ni = &iface->ni;
	char name[2 * O2IB_IFNAME_SIZE];

	snprintf(name, sizeof(name), "%.15s:%s", o2ib_net_name(ni->net).s, iface->ifname);
	ni->observer = view_create(ni, NULL, GFP_KERNEL);
	if (ni->observer)
		view_show(ni->observer, name, &ni_group);
	else
		log_unseen("net", name);
}

void o2ib_observe_iface_removed(struct o2ib_iface *iface)
{
	view_destroy(iface->ni.observer);
}

static unsigned int count_established(const struct o2ib_peer *peer)
{
	const struct o2ib_lane *lane;
	unsigned int count = 0;

	rcu_read_lock();
	list_for_each_entry_rcu(lane, &peer->lanes, entry)
		count += o2ib_conn_is_up(&lane->conn);
	rcu_read_unlock();
	return count;
}

enum { PEER_NID, PEER_LOCAL_NID, PEER_CONNS, PEER_WAITING, PEER_FAILURE, PEER_STATE };

static int show_peer(void *object, int index, char *page)
{
	const struct o2ib_peer *peer = object;
	enum o2ib_reason failure = READ_ONCE(peer->last_failure);

	switch (index) {
	case PEER_NID:
		return emit_nid(page, peer->nid);
	case PEER_LOCAL_NID:
		return emit_nid(page, READ_ONCE(peer->ni->nid));
	case PEER_CONNS:
		return o2ib_emit(page, "%u", count_established(peer));
	case PEER_WAITING:
		return o2ib_emit(page, "%u", READ_ONCE(peer->nr_waiting));
	case PEER_FAILURE:
		return o2ib_emit(page, "%s", failure ? o2ib_reasons[failure].name : "");
	default:
		return o2ib_emit(page, "%s", count_established(peer) ? "up" : "down");
	}
}

static struct attribute *peer_attrs[] = {
	O2IB_FIELD("nid", show_peer, PEER_NID),
	O2IB_FIELD("local_nid", show_peer, PEER_LOCAL_NID),
	O2IB_FIELD("connections", show_peer, PEER_CONNS),
	O2IB_FIELD("waiting", show_peer, PEER_WAITING),
	O2IB_FIELD("last_failure", show_peer, PEER_FAILURE),
	O2IB_FIELD("state", show_peer, PEER_STATE),
	NULL
};

ATTRIBUTE_GROUPS(peer);

static void show_peer_dir(struct work_struct *work)
{
	struct peer_view *view = container_of(work, struct peer_view, show);
	struct o2ib_peer *peer = view->peer;
	struct view *net = peer->ni->observer;

	if (net && net->peers && READ_ONCE(peer->listed))
		view->dir = o2ib_node_add(net->peers, o2ib_nid_name(peer->nid).s, peer,
					  peer_groups);
}

/* The queue is ordered, so this follows its own "show", and precedes a namesake's. */
static void hide_peer_dir(struct work_struct *work)
{
	struct peer_view *view = container_of(work, struct peer_view, hide);
	struct o2ib_ni *ni = view->peer->ni;

	o2ib_node_del(view->dir);
	o2ib_peer_put(view->peer);
	kfree(view);
	percpu_ref_put(&ni->active);
}

void o2ib_observe_peer_added(struct o2ib_peer *peer)
{
	struct peer_view *view = kzalloc(sizeof(*view), O2IB_GFP_TRY);

	if (!view) {
		log_unseen("peer", o2ib_nid_name(peer->nid).s);
		return;
	}
	view->peer = peer;
	kref_get(&peer->ref);
	percpu_ref_get(&peer->ni->active);
	INIT_WORK(&view->show, show_peer_dir);
	INIT_WORK(&view->hide, hide_peer_dir);
	peer->observer = view;
	queue_work(o2ib_sysfs_wq, &view->show);
}

void o2ib_observe_peer_removed(struct o2ib_peer *peer)
{
	struct peer_view *view = peer->observer;

	peer->observer = NULL;
	if (view)
		queue_work(o2ib_sysfs_wq, &view->hide);
}

enum {
	CONN_LOCAL_NID, CONN_PEER_NID, CONN_ROLE, CONN_EXTENSIONS, CONN_STATE,
	CONN_ID, CONN_AGE, CONN_DEPTH, CONN_FRAGS, CONN_MSG_SIZE, CONN_TOS,
	CONN_PATH_MTU, CONN_LOCAL_PORT, CONN_PEER_PORT, CONN_CREDITS, CONN_OWED,
	CONN_QUEUED, CONN_NUMBERS
};

static u8 agreed_extensions(const struct o2ib_conn *conn)
{
	return READ_ONCE(conn->was_established) ? READ_ONCE(conn->limits.extensions) : 0;
}

static int show_conn_text(void *object, int index, char *page)
{
	const struct o2ib_conn *conn = ((struct view *)object)->conn;

	switch (index) {
	case CONN_LOCAL_NID:
		return emit_nid(page, conn->self.nid);
	case CONN_PEER_NID:
		return emit_nid(page, conn->remote.nid);
	case CONN_ROLE:
		return o2ib_emit(page, "%s", conn->active ? "active" : "passive");
	case CONN_EXTENSIONS:
		return o2ib_emit(page, "%s", o2ib_extension_names(agreed_extensions(conn)));
	default:
		return o2ib_emit(page, "%s", o2ib_state_names[READ_ONCE(conn->state)]);
	}
}

static int show_conn_number(void *object, int index, char *page)
{
	const struct o2ib_conn *conn = ((struct view *)object)->conn;
	const s64 numbers[CONN_NUMBERS] = {
		[CONN_ID] = conn->number,
		[CONN_AGE] = (jiffies - conn->created) / HZ,
		[CONN_DEPTH] = READ_ONCE(conn->limits.depth),
		[CONN_FRAGS] = READ_ONCE(conn->limits.frags),
		[CONN_MSG_SIZE] = o2ib_max_send(agreed_extensions(conn)),
		[CONN_TOS] = READ_ONCE(conn->tos),
		[CONN_PATH_MTU] = READ_ONCE(conn->path_mtu),
		[CONN_LOCAL_PORT] = READ_ONCE(conn->local_port),
		[CONN_PEER_PORT] = READ_ONCE(conn->remote_port),
		[CONN_CREDITS] = READ_ONCE(conn->credits.send),
		[CONN_OWED] = READ_ONCE(conn->credits.owed),
		[CONN_QUEUED] = READ_ONCE(conn->queued[O2IB_STEP_CREDIT]),
	};

	return o2ib_emit(page, "%lld", numbers[index]);
}

static struct attribute *conn_attrs[] = {
	O2IB_FIELD("id", show_conn_number, CONN_ID),
	O2IB_FIELD("local_nid", show_conn_text, CONN_LOCAL_NID),
	O2IB_FIELD("peer_nid", show_conn_text, CONN_PEER_NID),
	O2IB_FIELD("role", show_conn_text, CONN_ROLE),
	O2IB_FIELD("age", show_conn_number, CONN_AGE),
	O2IB_FIELD("queue_depth", show_conn_number, CONN_DEPTH),
	O2IB_FIELD("max_frags", show_conn_number, CONN_FRAGS),
	O2IB_FIELD("max_msg_size", show_conn_number, CONN_MSG_SIZE),
	O2IB_FIELD("extensions", show_conn_text, CONN_EXTENSIONS),
	O2IB_FIELD("tos", show_conn_number, CONN_TOS),
	O2IB_FIELD("path_mtu", show_conn_number, CONN_PATH_MTU),
	O2IB_FIELD("local_port", show_conn_number, CONN_LOCAL_PORT),
	O2IB_FIELD("peer_port", show_conn_number, CONN_PEER_PORT),
	O2IB_FIELD("credits", show_conn_number, CONN_CREDITS),
	O2IB_FIELD("credits_owed", show_conn_number, CONN_OWED),
	O2IB_FIELD("queued", show_conn_number, CONN_QUEUED),
	O2IB_FIELD("state", show_conn_text, CONN_STATE),
	NULL
};

static const struct attribute_group conn_group = { .attrs = conn_attrs };

static void show_conn_dir(struct work_struct *work)
{
	struct view *view = container_of(work, struct view, show);
	char name[24];

	snprintf(name, sizeof(name), "%llu", view->conn->number);
	view_show(view, name, &conn_group);
}

void o2ib_observe_lane_added(struct o2ib_lane *lane)
{
	struct view *view = view_create(lane->ni, &lane->conn, O2IB_GFP_TRY);

	if (!view) {
		log_unseen("a connection to", o2ib_nid_name(lane->conn.remote.nid).s);
		return;
	}
	lane->observer = view;
	INIT_WORK(&view->show, show_conn_dir);
	queue_work(o2ib_sysfs_wq, &view->show);
}

void o2ib_observe_lane_removed(struct o2ib_lane *lane)
{
	struct view *view = lane->observer;

	o2ib_history_add(&lane->conn);
	o2ib_failed_peers_note(&lane->conn);
	if (view)
		cancel_work_sync(&view->show);
	view_destroy(view);
}

static void *conns_start(struct seq_file *out, loff_t *position)
{
	mutex_lock(&views_lock);
	return seq_list_start(&views, *position);
}

static void *conns_next(struct seq_file *out, void *entry, loff_t *position)
{
	return seq_list_next(entry, &views, position);
}

static void conns_stop(struct seq_file *out, void *entry)
{
	mutex_unlock(&views_lock);
}

static int conns_show(struct seq_file *out, void *entry)
{
	struct view *view = list_entry(entry, struct view, entry);

	if (view->conn)
		o2ib_conn_describe(out, view->conn);
	return 0;
}

const struct seq_operations o2ib_conns_sops = {
	.start = conns_start,
	.next = conns_next,
	.stop = conns_stop,
	.show = conns_show,
};
