// SPDX-License-Identifier: GPL-2.0
/*
 * failed_peers/<nid>: a peer's recent failures, which outlast its connections and the
 * peer itself. They are noted at the end of a teardown, which may wait for sysfs.
 */
#include <linux/hashtable.h>

#include "control/internal.h"

#define MAX_FAILED_PEERS	4096
#define RECENT_FAILURES		4

/* Its files take no lock. */
struct failed_peer {
	struct hlist_node node;
	struct list_head entry;		/* in by_age */
	struct o2ib_node *dir;
	u64 nid;
	u64 local_nid;
	u64 failures;
	enum o2ib_reason recent[RECENT_FAILURES];	/* the latest first */
	time64_t failed_at;
	time64_t down_since;		/* the first failure since a connection last worked */
	bool recovered;			/* it was heard later, on a connection that closed well */
};

static DEFINE_MUTEX(failed_lock);	/* all below; held across changes to sysfs */
static DEFINE_HASHTABLE(failed_peers, 10);
static LIST_HEAD(by_age);
static unsigned int nr_failed_peers;

enum {
	FAILED_NID, FAILED_LOCAL_NID, FAILED_COUNT, FAILED_AGE, FAILED_DOWN_FOR, FAILED_LAST,
	FAILED_RECENT, FAILED_STATE,
};

static int show_recent(const struct failed_peer *peer, unsigned int count, char *page)
{
	enum o2ib_reason reason;
	int length = 0, i;

	for (i = 0; i < count && (reason = READ_ONCE(peer->recent[i])); i++)
		length += scnprintf(page + length, PAGE_SIZE - length, "%s%s", i ? " " : "",
				    o2ib_reasons[reason].name);
	return length + scnprintf(page + length, PAGE_SIZE - length, "\n");
}

static int show_failed(void *object, int index, char *page)
{
	const struct failed_peer *peer = object;

	switch (index) {
	case FAILED_NID:
		return o2ib_emit(page, "%s", o2ib_nid_name(peer->nid).s);
	case FAILED_LOCAL_NID:
		return o2ib_emit(page, "%s", o2ib_nid_name(READ_ONCE(peer->local_nid)).s);
	case FAILED_COUNT:
		return o2ib_emit(page, "%llu", READ_ONCE(peer->failures));
	case FAILED_AGE:
		return o2ib_emit(page, "%lld", ktime_get_seconds() - READ_ONCE(peer->failed_at));
	case FAILED_DOWN_FOR:
		return o2ib_emit(page, "%lld", ktime_get_seconds() - READ_ONCE(peer->down_since));
	case FAILED_LAST:
		return show_recent(peer, 1, page);
	case FAILED_RECENT:
		return show_recent(peer, RECENT_FAILURES, page);
	default:
		return o2ib_emit(page, "%s", READ_ONCE(peer->recovered) ? "recovered" : "down");
	}
}

static struct attribute *failed_attrs[] = {
	O2IB_FIELD("nid", show_failed, FAILED_NID),
	O2IB_FIELD("local_nid", show_failed, FAILED_LOCAL_NID),
	O2IB_FIELD("failures", show_failed, FAILED_COUNT),
	O2IB_FIELD("age", show_failed, FAILED_AGE),
	O2IB_FIELD("down_for", show_failed, FAILED_DOWN_FOR),
	O2IB_FIELD("last_failure", show_failed, FAILED_LAST),
	O2IB_FIELD("recent_failures", show_failed, FAILED_RECENT),
	O2IB_FIELD("state", show_failed, FAILED_STATE),
	NULL
};

ATTRIBUTE_GROUPS(failed);

static void forget(struct failed_peer *peer)
{
	o2ib_node_del(peer->dir);
	hash_del(&peer->node);
	list_del(&peer->entry);
	nr_failed_peers--;
	kfree(peer);
}

static struct failed_peer *find_failed(u64 nid)
{
	struct failed_peer *peer;

	hash_for_each_possible(failed_peers, peer, node, nid)
		if (peer->nid == nid)
			return peer;
	return NULL;
}

static struct failed_peer *add_failed(u64 nid)
{
	struct failed_peer *peer = kzalloc(sizeof(*peer), O2IB_GFP_TRY);

	if (!peer)
		return NULL;
	if (nr_failed_peers == MAX_FAILED_PEERS)
		forget(list_first_entry(&by_age, struct failed_peer, entry));
	peer->nid = nid;
	hash_add(failed_peers, &peer->node, nid);
	list_add_tail(&peer->entry, &by_age);
	nr_failed_peers++;
	return peer;
}

static void add_failure(struct failed_peer *peer, const struct o2ib_conn *conn)
{
	int i;

	for (i = RECENT_FAILURES - 1; i; i--)
		WRITE_ONCE(peer->recent[i], peer->recent[i - 1]);
	WRITE_ONCE(peer->recent[0], conn->reason);
	if (!peer->failures || peer->recovered || conn->was_established)
		WRITE_ONCE(peer->down_since, ktime_get_seconds());
	WRITE_ONCE(peer->local_nid, conn->self.nid);
	WRITE_ONCE(peer->failures, peer->failures + 1);
	WRITE_ONCE(peer->failed_at, ktime_get_seconds());
	WRITE_ONCE(peer->recovered, false);
	list_move_tail(&peer->entry, &by_age);
	if (!peer->dir)
		peer->dir = o2ib_node_add(o2ib_failed_dir, o2ib_nid_name(peer->nid).s, peer,
					  failed_groups);
}

/* Not if this node is to blame, nor a step of the handshake, nor a peer that left when idle. */
static bool peer_failed_it(const struct o2ib_conn *conn)
{
	bool left = conn->reason == O2IB_DISCONNECTED || conn->reason == O2IB_PEER_RESTARTED;

	return o2ib_reasons[conn->reason].blame > O2IB_BLAME_LOCAL && !conn->retry &&
	       conn->reason != O2IB_TOO_DEEP && (conn->was_busy || !left);
}

void o2ib_failed_peers_note(const struct o2ib_conn *conn)
{
	struct failed_peer *peer;

	mutex_lock(&failed_lock);
	peer = find_failed(conn->remote.nid);
	if (peer_failed_it(conn)) {
		peer = peer ?: add_failed(conn->remote.nid);
		if (peer)
			add_failure(peer, conn);
	} else if (peer && conn->was_established && conn->last_heard >= peer->failed_at) {
		WRITE_ONCE(peer->recovered, true);
	}
	mutex_unlock(&failed_lock);
}

void o2ib_failed_peers_clear(void)
{
	struct failed_peer *peer, *next;

	mutex_lock(&failed_lock);
	list_for_each_entry_safe(peer, next, &by_age, entry)
		forget(peer);
	mutex_unlock(&failed_lock);
}
