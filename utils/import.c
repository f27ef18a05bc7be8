// SPDX-License-Identifier: GPL-2.0
/* import and export. */
#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <string.h>

#include "commands.h"
#include "config.h"

/* In the order they are made: what is likeliest to fail disturbs nothing. */
enum action { ADD, TUNE, REPLACE, KEEP };

struct change {
	struct o2ib_network network;
	enum action action;
	int old[O2IB_TUNABLES];
	int new[O2IB_TUNABLES];
	bool done;
};

static const char *file_name;

static void notice_at(size_t line, const char *words)
{
	notice("%s:%zu: %s", file_name, line, words);
}

static int describe_node(struct config *config)
{
	static char ipif_name[MAX_VALUE];
	struct ifaddrs *all;

	config->default_ifname = read_value(PARAMETERS "/ipif_name", ipif_name) ? ipif_name : "ib0";
	if (getifaddrs(&all))
		return fail(EXIT_FAILED, "cannot list this node's addresses: %s", strerror(errno));
	for (struct ifaddrs *each = all; each && config->address_count < CONFIG_MAX_ADDRESSES;
	     each = each->ifa_next) {
		const struct sockaddr_in *address = (void *)each->ifa_addr;

		if (!address || address->sin_family != AF_INET ||
		    (each->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP)
			continue;
		snprintf(config->holders[config->address_count], O2IB_IFNAME_SIZE, "%s", each->ifa_name);
		config->addresses[config->address_count++] = ntohl(address->sin_addr.s_addr);
	}
	freeifaddrs(all);
	return EXIT_OK;
}

static int read_config(struct config *config)
{
	static char text[CONFIG_MAX_BYTES + 1];
	bool piped = !operand_count || !strcmp(operands[0], "-");
	FILE *file = piped ? stdin : fopen(operands[0], "re");
	size_t length = file ? fread(text, 1, sizeof(text), file) : 0;

	file_name = piped ? "<stdin>" : operands[0];
	if (!file || ferror(file))
		return fail(EXIT_USAGE, "%s: %s", file_name, strerror(errno));
	fclose(file);

	config->notice = notice_at;
	if (config_parse(text, length, config))
		return EXIT_OK;
	if (!config->error_line)
		return fail(EXIT_USAGE, "%s: %s", file_name, config->error);
	return fail(EXIT_USAGE, "%s:%zu: %s", file_name, config->error_line, config->error);
}

static int parameter(const char *name, int without_module)
{
	char path[PATH_MAX], value[MAX_VALUE];

	snprintf(path, sizeof(path), PARAMETERS "/%s", name);
	return read_value(path, value) ? atoi(value) : without_module;
}

static void settle(const struct config_entry *entry, int values[O2IB_TUNABLES])
{
	int credits = parameter("credits", O2IB_DEFAULT_CREDITS);
	struct o2ib_remark remark;

	for (int i = 0; i < O2IB_TUNABLES; i++)
		values[i] = parameter(o2ib_tunable_ranges[i].name, o2ib_tunable_ranges[i].initial);
	values[O2IB_TIMEOUT] = 0;
	if (entry->credits && entry->credits < credits)
		credits = entry->credits;

	o2ib_wishes_grant(&entry->wishes, credits, values);
	for (int i = 0; i < O2IB_TUNABLES; i++)
		if (o2ib_wish_adjusted(&entry->wishes, values, i, &remark))
			notice_at(entry->line, remark.s);
}

static bool is_ours(json_object *net)
{
	return has_text(net, "owner", "portals");
}

/* A net's NID is fixed, so it stays down once its interface has only other addresses. */
static bool was_readdressed(json_object *net, const struct config *config)
{
	bool has_another = false;
	u64 nid;

	if (has_text(net, "link", "up") || o2ib_parse_nid(get_text(net, "nid"), &nid))
		return false;
	for (unsigned int i = 0; i < config->address_count; i++) {
		if (config->addresses[i] == o2ib_nid_addr(nid))
			return false;
		has_another |= has_text(net, "interface", config->holders[i]);
	}
	return has_another;
}

static void plan(struct change *change, const struct config_entry *entry, json_object *nets,
		 const struct config *config)
{
	int *old = change->old, *new = change->new;

	change->network = entry->network;
	change->action = ADD;
	settle(entry, new);

	for_each_item(net, nets) {
		if (!is_ours(net) || !has_text(net, "net", o2ib_net_name(entry->network.net).s) ||
		    !has_text(net, "interface", entry->network.ifname))
			continue;
		for (int i = 0; i < O2IB_TUNABLES; i++)
			old[i] = get_number(net, o2ib_tunable_ranges[i].name);
		if (!get_number(net, "own_timeout"))
			old[O2IB_TIMEOUT] = 0;

		if (was_readdressed(net, config) || old[O2IB_PEER_CREDITS] != new[O2IB_PEER_CREDITS] ||
		    old[O2IB_PEER_CREDITS_HIW] != new[O2IB_PEER_CREDITS_HIW])
			change->action = REPLACE;
		else
			change->action = memcmp(old, new, sizeof(change->old)) ? TUNE : KEEP;
	}
}

static int ask_add(const struct change *change, const int *values, bool wait)
{
	return command("add_net %s(%s) peer_credits=%d peer_credits_hiw=%d conns_per_peer=%d tos=%d timeout=%d%s",
		       o2ib_net_name(change->network.net).s, change->network.ifname,
		       values[O2IB_PEER_CREDITS], values[O2IB_PEER_CREDITS_HIW],
		       values[O2IB_CONNS_PER_PEER], values[O2IB_TOS], values[O2IB_TIMEOUT],
		       wait ? " wait" : "");
}

static int ask_del(const struct change *change)
{
	return command("del_net %s(%s)", o2ib_net_name(change->network.net).s,
		       change->network.ifname);
}

static int ask_tune(const struct change *change, const int *values)
{
	return command("tune_net %s(%s) conns_per_peer=%d tos=%d timeout=%d",
		       o2ib_net_name(change->network.net).s, change->network.ifname,
		       values[O2IB_CONNS_PER_PEER], values[O2IB_TOS], values[O2IB_TIMEOUT]);
}

static int make(const struct change *change)
{
	int code;

	if (change->action == ADD)
		return ask_add(change, change->new, option("wait"));
	if (change->action == TUNE)
		return ask_tune(change, change->new);

	/* It was accepted once, so it may be down now without that being news. */
	code = ask_del(change);
	if (code)
		return code;
	code = ask_add(change, change->new, true);
	if (code)
		ask_add(change, change->old, true);
	return code;
}

static int undo(const struct change *change)
{
	if (change->action == TUNE)
		return ask_tune(change, change->old);
	return ask_del(change) ?: change->action == REPLACE ? ask_add(change, change->old, true) : 0;
}

static int make_all(struct change *changes, unsigned int count)
{
	int code = EXIT_OK;
	bool undone = true;

	catch_interrupts();
	for (enum action action = ADD; action < KEEP; action++) {
		for (unsigned int i = 0; i < count && !code; i++) {
			if (changes[i].action != action)
				continue;
			code = interrupted ? EXIT_INTERRUPTED : make(&changes[i]);
			changes[i].done = !code;
		}
	}
	if (!code)
		return EXIT_OK;

	while (count--)
		if (changes[count].done && undo(&changes[count]))
			undone = false;
	notice("%s", undone ? "nothing was imported" :
			      "part of the import could not be undone: see o2ibctl net show");
	return code;
}

static void show_changes(const struct change *changes, unsigned int count)
{
	static const char *const actions[] = { "add", "tune", "replace", "keep" };
	static const struct column columns[] = {
		{ "ACTION", "action" }, { "NET", "net" }, { "INTERFACE", "interface" },
		{ "DEPTH", "peer_credits" }, { "HIW", "peer_credits_hiw" },
		{ "CONNS", "conns_per_peer" }, { "TOS", "tos" }, { "TIMEOUT", "timeout" }, {}
	};
	json_object *rows = set_array(report, "nets");

	for (const struct change *change = changes; change < changes + count; change++) {
		json_object *row = append_object(rows);

		set_text(row, "action", actions[change->action]);
		set_text(row, "net", o2ib_net_name(change->network.net).s);
		set_text(row, "interface", change->network.ifname);
		for (int i = 0; i < O2IB_TUNABLES; i++)
			set_number(row, o2ib_tunable_ranges[i].name, change->new[i]);
		if (!change->new[O2IB_TIMEOUT])
			set_number(row, "timeout", parameter("timeout", O2IB_DEFAULT_TIMEOUT));
	}
	table(rows, columns);
}

int run_import(void)
{
	static struct change changes[CONFIG_MAX_ENTRIES];
	static struct config config;
	json_object *nets;
	int code = describe_node(&config) ?: read_config(&config);

	if (!code && config.has_rules && !config.count)
		code = fail(EXIT_FAILED, "%s: no rule matches an address of this node", file_name);
	if (!code && !option("dry-run"))
		code = need_module();
	if (code)
		return code;

	nets = read_nets();
	for (unsigned int i = 0; i < config.count; i++)
		plan(&changes[i], &config.entries[i], nets, &config);
	json_object_put(nets);

	if (!option("dry-run"))
		code = make_all(changes, config.count);
	if (!code)
		show_changes(changes, config.count);
	return code;
}

static json_object *nis_of(json_object *section, const char *name)
{
	json_object *item;

	for_each_item(net, section)
		if (has_text(net, "net type", name))
			return get(net, "local NI(s)");
	item = append_object(section);
	set_text(item, "net type", name);
	return set_array(item, "local NI(s)");
}

static void export_net(json_object *section, json_object *net)
{
	json_object *ni = append_object(nis_of(section, get_text(net, "net"))), *lnd;

	set_text(set_object(ni, "interfaces"), "0", get_text(net, "interface"));
	set_number(set_object(ni, "tunables"), "peer_credits", get_number(net, "peer_credits"));
	lnd = set_object(ni, "lnd tunables");
	set_number(lnd, "peercredits_hiw", get_number(net, "peer_credits_hiw"));
	set_number(lnd, "conns_per_peer", get_number(net, "conns_per_peer"));
	set_number(lnd, "tos", get_number(net, "tos"));
	if (get_number(net, "own_timeout"))
		set_number(lnd, "timeout", get_number(net, "timeout"));
}

int run_export(void)
{
	json_object *nets, *section;
	int code = need_module();

	if (code)
		return code;
	if (format == FORMAT_TABLE)
		format = FORMAT_YAML;
	set_number(set_object(report, "o2iblnd"), "format", CONFIG_FORMAT);
	section = set_array(report, "net");
	nets = read_nets();
	for_each_item(net, nets)
		if (is_ours(net))
			export_net(section, net);
	json_object_put(nets);
	return EXIT_OK;
}
