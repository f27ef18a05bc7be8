// SPDX-License-Identifier: GPL-2.0
/* The part of /sys/kernel/o2iblnd that lasts as long as the module. */
#include "control/internal.h"

struct o2ib_node *o2ib_nets_dir, *o2ib_conns_dir;
static struct o2ib_node *root, *objects_dir, *refused_net_dir, *ending_dirs[O2IB_ENDINGS];

static int show_about(void *unused, int variant, char *page)
{
	return o2ib_emit(page, "%s", variant ? O2IB_CONNECT_VARIANT : O2IB_VERSION_STRING);
}

static struct o2ib_field about[] = {
	O2IB_FIELD("connect_variant", show_about, true),
	O2IB_FIELD("version", show_about, false),
};

static int store_command(void *unused, int index, char *text)
{
	static o2ib_command_t *const commands[] = {
		o2ib_do_add_net, o2ib_do_del_net, o2ib_do_disconnect, o2ib_do_reset_stats
	};

	return commands[index](text, NULL);
}

#define CONTROL(word, number) \
	{ { .name = word, .mode = 0200 }, NULL, store_command, number }

static struct o2ib_field controls[] = {
	CONTROL("add_net", 0),
	CONTROL("del_net", 1),
	CONTROL("disconnect", 2),
	CONTROL("reset_stats", 3),
};

static int show_objects(void *objects, int offset, char *page)
{
	return o2ib_emit(page, "%d", atomic_read(objects + offset));
}

#define OBJECTS(kind) \
	O2IB_FIELD(#kind, show_objects, offsetof(struct o2ib_objects, kind))

static struct o2ib_field objects[] = {
	OBJECTS(peers),
	OBJECTS(conns),
	OBJECTS(half_open),
	OBJECTS(mrs),
	OBJECTS(conn_records),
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

static struct o2ib_field refused_net[] = {
	O2IB_FIELD("net", show_refused_net, REFUSED_NET),
	O2IB_FIELD("interface", show_refused_net, REFUSED_INTERFACE),
	O2IB_FIELD("link", show_refused_net, REFUSED_LINK),
	O2IB_FIELD("problem", show_refused_net, REFUSED_PROBLEM),
};

static int show_ending(void *dir, int reason, char *page)
{
	enum o2ib_ending ending = (struct o2ib_node **)dir - ending_dirs;

	return o2ib_emit(page, "%llu", o2ib_history_count(ending, reason));
}

static int add_endings(void)
{
	static const char *const names[O2IB_ENDINGS] = { "closed", "refused" };
	static struct o2ib_field reasons[O2IB_REASONS];
	int i, error = 0;

	for (i = 0; i < O2IB_REASONS; i++)
		reasons[i] = (struct o2ib_field)O2IB_FIELD(o2ib_reasons[i].name, show_ending, i);
	for (i = 0; !error && i < O2IB_ENDINGS; i++) {
		ending_dirs[i] = o2ib_node_add(root, names[i], &ending_dirs[i]);
		error = o2ib_node_fill(ending_dirs[i], reasons + 1, O2IB_REASONS - 1);
	}
	return error;
}

/* On failure, o2ib_sysfs_exit() removes what there is. */
int o2ib_sysfs_init(void)
{
	root = o2ib_node_add(NULL, KBUILD_MODNAME, NULL);
	if (!root)
		return -ENOMEM;

	o2ib_nets_dir = o2ib_node_add(root, "nets", NULL);
	o2ib_conns_dir = o2ib_node_add(root, "conns", NULL);
	objects_dir = o2ib_node_add(root, "objects", &o2ib_objects);
	refused_net_dir = o2ib_node_add(root, "refused_net", NULL);
	if (!o2ib_nets_dir || !o2ib_conns_dir)
		return -ENOMEM;

	return o2ib_node_fill(objects_dir, objects, ARRAY_SIZE(objects)) ?:
	       o2ib_node_fill(refused_net_dir, refused_net, ARRAY_SIZE(refused_net)) ?:
	       add_endings() ?:
	       o2ib_node_fill(root, controls, ARRAY_SIZE(controls)) ?:
	       o2ib_node_fill(root, about, ARRAY_SIZE(about));
}

void o2ib_sysfs_stop(void)
{
	unsigned int i;

	for (i = 0; root && i < ARRAY_SIZE(controls); i++)
		sysfs_remove_file(&root->kobj, &controls[i].attr);
}

void o2ib_sysfs_exit(void)
{
	int i;

	for (i = 0; i < O2IB_ENDINGS; i++)
		o2ib_node_del(ending_dirs[i]);
	o2ib_node_del(refused_net_dir);
	o2ib_node_del(objects_dir);
	o2ib_node_del(o2ib_conns_dir);
	o2ib_node_del(o2ib_nets_dir);
	o2ib_node_del(root);
}
