// SPDX-License-Identifier: GPL-2.0
/* The part of /sys/kernel/o2iblnd that lasts as long as the module. */
#include "control/internal.h"

struct o2ib_node *o2ib_nets_dir, *o2ib_conns_dir, *o2ib_by_peer_dir, *o2ib_failed_dir;
struct workqueue_struct *o2ib_sysfs_wq;
static struct o2ib_node *root;

static int show_about(void *unused, int variant, char *page)
{
	return o2ib_emit(page, "%s", variant ? O2IB_CONNECT_VARIANT : O2IB_VERSION_STRING);
}

static struct attribute *about_attrs[] = {
	O2IB_FIELD("connect_variant", show_about, true),
	O2IB_FIELD("version", show_about, false),
	NULL
};

static int store_command(void *unused, int index, char *text)
{
	static o2ib_command_t *const commands[] = {
		o2ib_do_add_net, o2ib_do_del_net, o2ib_do_disconnect, o2ib_do_reset_stats
	};

	return commands[index](text, NULL);
}

#define CONTROL(word, number)	O2IB_FILE(word, 0200, NULL, store_command, number)

static struct attribute *control_attrs[] = {
	CONTROL("add_net", 0),
	CONTROL("del_net", 1),
	CONTROL("disconnect", 2),
	CONTROL("reset_stats", 3),
	NULL
};

static int show_objects(void *unused, int offset, char *page)
{
	return o2ib_emit(page, "%d", atomic_read((void *)&o2ib_objects + offset));
}

#define OBJECTS(kind) \
	O2IB_FIELD(#kind, show_objects, offsetof(struct o2ib_objects, kind))

static struct attribute *objects_attrs[] = {
	OBJECTS(peers),
	OBJECTS(conns),
	OBJECTS(half_open),
	OBJECTS(mrs),
	OBJECTS(shared_buffers),
	OBJECTS(conn_records),
	NULL
};

enum { REFUSED_NET, REFUSED_INTERFACE, REFUSED_LINK, REFUSED_PROBLEM };

static int show_refused_net(void *unused, int index, char *page)
{
	struct o2ib_refused_net refused;

	if (!o2ib_last_refused_net(&refused))
		return o2ib_emit(page, "%s", "");

	switch (index) {
	case REFUSED_NET:
		return o2ib_emit(page, "%s", o2ib_net_name(refused.network.net).s);
	case REFUSED_INTERFACE:
		return o2ib_emit(page, "%s", refused.network.ifname);
	case REFUSED_LINK:
		return o2ib_emit(page, "%s", o2ib_link_states[refused.link].name);
	default:
		return o2ib_emit(page, "%s", o2ib_link_states[refused.link].text);
	}
}

static struct attribute *refused_net_attrs[] = {
	O2IB_FIELD("net", show_refused_net, REFUSED_NET),
	O2IB_FIELD("interface", show_refused_net, REFUSED_INTERFACE),
	O2IB_FIELD("link", show_refused_net, REFUSED_LINK),
	O2IB_FIELD("problem", show_refused_net, REFUSED_PROBLEM),
	NULL
};

static int show_ending(void *unused, int index, char *page)
{
	return o2ib_emit(page, "%llu",
			 o2ib_history_count(index / O2IB_REASONS, index % O2IB_REASONS));
}

/* A file for each reason but O2IB_OK, which leaves room for the closing NULL. */
static struct attribute *ending_attrs[O2IB_ENDINGS][O2IB_REASONS];

static void list_endings(void)
{
	static struct o2ib_field fields[O2IB_ENDINGS * O2IB_REASONS];
	int i;

	for (i = 0; i < ARRAY_SIZE(fields); i++) {
		enum o2ib_reason reason = i % O2IB_REASONS;

		if (reason == O2IB_OK)
			continue;
		fields[i] = (struct o2ib_field) {
			{ .name = o2ib_reasons[reason].name, .mode = 0444 }, show_ending, NULL, i
		};
		ending_attrs[i / O2IB_REASONS][reason - 1] = &fields[i].attr;
	}
}

static const struct attribute_group control_group = { .attrs = control_attrs };

static const struct attribute_group *root_groups[] = {
	&(struct attribute_group) { .name = "objects", .attrs = objects_attrs },
	&(struct attribute_group) { .name = "refused_net", .attrs = refused_net_attrs },
	&(struct attribute_group) { .name = "closed", .attrs = ending_attrs[O2IB_ENDED_CLOSED] },
	&(struct attribute_group) { .name = "refused", .attrs = ending_attrs[O2IB_ENDED_REFUSED] },
	&(struct attribute_group) { .attrs = about_attrs },
	NULL
};

/* On failure, o2ib_sysfs_exit() removes what there is. */
int o2ib_sysfs_init(void)
{
	o2ib_sysfs_wq = alloc_ordered_workqueue(KBUILD_MODNAME "_sysfs", 0);
	if (!o2ib_sysfs_wq)
		return -ENOMEM;
	list_endings();
	root = o2ib_node_add(NULL, KBUILD_MODNAME, NULL, root_groups);
	if (!root)
		return -ENOMEM;

	o2ib_nets_dir = o2ib_node_add(root, "nets", NULL, NULL);
	o2ib_conns_dir = o2ib_node_add(root, "conns", NULL, NULL);
	o2ib_by_peer_dir = o2ib_node_add(root, "conns_by_peer", NULL, NULL);
	o2ib_failed_dir = o2ib_node_add(root, "failed_peers", NULL, NULL);
	if (!o2ib_nets_dir || !o2ib_conns_dir || !o2ib_by_peer_dir || !o2ib_failed_dir)
		return -ENOMEM;
	return sysfs_create_group(&root->kobj, &control_group);
}

void o2ib_sysfs_stop(void)
{
	if (root)
		sysfs_remove_group(&root->kobj, &control_group);
}

void o2ib_sysfs_exit(void)
{
	if (o2ib_sysfs_wq)
		destroy_workqueue(o2ib_sysfs_wq);
	o2ib_failed_peers_clear();
	o2ib_node_del(o2ib_failed_dir);
	o2ib_node_del(o2ib_by_peer_dir);
	o2ib_node_del(o2ib_conns_dir);
	o2ib_node_del(o2ib_nets_dir);
	o2ib_node_del(root);
}
