// SPDX-License-Identifier: GPL-2.0
/*
 * conns_by_peer/<nid>/<id>: a link to each connection, so that a tool finds one peer's
 * among thousands. A closing connection has left its peer, but keeps its link.
 */
#include <linux/hashtable.h>

#include "control/internal.h"

struct nid_dir {
	struct hlist_node entry;
	u64 nid;
	struct o2ib_node *node;
	unsigned int nr_links;
};

static DEFINE_HASHTABLE(nid_dirs, 10);
static DEFINE_MUTEX(nid_dirs_lock);	/* held across changes to sysfs */

static struct nid_dir *find_dir(u64 nid)
{
	struct nid_dir *dir;

	lockdep_assert_held(&nid_dirs_lock);
	hash_for_each_possible(nid_dirs, dir, entry, nid)
		if (dir->nid == nid)
			return dir;
	return NULL;
}

static struct nid_dir *add_dir(u64 nid)
{
	struct nid_dir *dir = kzalloc(sizeof(*dir), GFP_KERNEL);

	if (!dir)
		return NULL;
	dir->nid = nid;
	dir->node = o2ib_node_add(o2ib_by_peer_dir, o2ib_nid_name(nid).s, NULL, NULL);
	if (!dir->node) {
		kfree(dir);
		return NULL;
	}
	hash_add(nid_dirs, &dir->entry, nid);
	return dir;
}

static void remove_if_empty(struct nid_dir *dir)
{
	if (dir->nr_links)
		return;
	hash_del(&dir->entry);
	o2ib_node_del(dir->node);
	kfree(dir);
}

int o2ib_by_peer_link(u64 nid, struct o2ib_node *conn)
{
	struct nid_dir *dir;
	int error = -ENOMEM;

	mutex_lock(&nid_dirs_lock);
	dir = find_dir(nid) ?: add_dir(nid);
	if (dir) {
		error = sysfs_create_link(&dir->node->kobj, &conn->kobj, kobject_name(&conn->kobj));
		dir->nr_links += !error;
		remove_if_empty(dir);
	}
	mutex_unlock(&nid_dirs_lock);
	return error;
}

void o2ib_by_peer_unlink(u64 nid, struct o2ib_node *conn)
{
	struct nid_dir *dir;

	mutex_lock(&nid_dirs_lock);
	dir = find_dir(nid);
	sysfs_remove_link(&dir->node->kobj, kobject_name(&conn->kobj));
	dir->nr_links--;
	remove_if_empty(dir);
	mutex_unlock(&nid_dirs_lock);
}
