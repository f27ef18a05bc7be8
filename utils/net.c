// SPDX-License-Identifier: GPL-2.0
/* Adding, deleting and showing nets, peers and connections. */
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "proto/tunables.h"

static struct o2ib_name net_option(void)
{
	const char *wrong;
	u32 net;

	if (!option("net"))
		usage_error("name the net, as in --net o2ib0");
	wrong = o2ib_parse_net(option("net"), &net);
	if (wrong)
		usage_error("--net '%s': %s", option("net"), wrong);
	return o2ib_net_name(net);
}

/* Writes --net and --if as the module reads them: "o2ib1(eth0,eth1)". */
static void write_network(FILE *text)
{
	char *rest, *item, ifname[O2IB_IFNAME_SIZE];
	char separator = '(';

	fputs(net_option().s, text);
	if (!option("if"))
		return;
	for (rest = strdupa(option("if")); (item = strsep(&rest, ",")); separator = ',') {
		const char *wrong = text_to_ifname(item, ifname);

		if (wrong)
			usage_error("--if '%s': %s", option("if"), wrong);
		fprintf(text, "%c%s", separator, ifname);
	}
	fputc(')', text);
}

static void write_settings(FILE *text)
{
	static const char *const options[O2IB_TUNABLES] = {
		"peer-credits", "peer-credits-hiw", "conns-per-peer", "tos", "timeout"
	};

	for (int i = 0; i < O2IB_TUNABLES; i++) {
		const struct o2ib_range *range = &o2ib_tunable_ranges[i];

		if (option(options[i]))
			fprintf(text, " %s=%lld", range->name,
				option_number(options[i], range->min, range->max, 0));
	}
	if (option("wait"))
		fputs(" wait", text);
}

static int change_net(const char *verb)
{
	static char *request;
	static size_t length;
	FILE *text = open_memstream(&request, &length);

	if (!text)
		return fail(EXIT_FAILED, "out of memory");
	write_network(text);
	write_settings(text);
	fclose(text);
	return command("%s %s", verb, request);
}

int run_net_add(void)
{
	return change_net("add_net");
}

int run_net_del(void)
{
	return change_net("del_net");
}

#define MAX_COLUMNS	16

/*
 * Reports the objects at @pattern; if @wanted is set, those with it at @key. If only
 * a table of @columns will be printed, nothing else is read.
 */
static int gather(const char *title, const char *pattern, const struct column *columns,
		  const char *key, const char *wanted, void (*add_more)(json_object *, const char *))
{
	const char *keys[MAX_COLUMNS + 1] = {};
	json_object *all, *rows;
	int code = need_module();

	if (code)
		return code;
	if (columns && format == FORMAT_TABLE && !option("verbose"))
		for (int i = 0; i < MAX_COLUMNS && columns[i].title; i++)
			keys[i] = columns[i].key;
	all = read_directories(pattern, keys[0] ? keys : NULL);
	rows = set_array(report, title);
	for_each_item(row, all)
		if (!*wanted || has_text(row, key, wanted))
			json_object_array_add(rows, json_object_get(row));
	json_object_put(all);
	if (add_more)
		add_more(rows, wanted);

	if (*wanted && !json_object_array_length(rows))
		return fail(EXIT_NOT_FOUND, "%s is not among the %s", wanted, title);
	return EXIT_OK;
}

static int show(const char *title, const struct column *columns)
{
	json_object *rows = get(report, title);

	if (!option("verbose")) {
		table(rows, columns);
		return EXIT_OK;
	}
	for_each_item(row, rows) {
		listing(row, 0);
		say("\n");
	}
	return EXIT_OK;
}

/* Is any net's address on a network interface of another name than it was given? */
static bool any_net_is_elsewhere(void)
{
	for_each_item(net, get(report, "nets")) {
		const char *given = get_text(net, "interface"), *now = get_text(net, "netdev");
		size_t length = strcspn(given, ":");

		if (*now && (strlen(now) != length || strncmp(given, now, length)))
			return true;
	}
	return false;
}

int run_net_show(void)
{
	int code = gather("nets", SYSFS_ROOT "/nets/*", NULL, "net",
			  option("net") ? net_option().s : "", NULL);
	const struct column columns[] = {
		{ "NET", "net" }, { "INTERFACE", "interface" }, { "NID", "nid" },
		{ "STATE", "state" }, { "DEVICE", "device" }, { "OWNER", "owner" },
		{ "DEPTH", "peer_credits" }, { "CONNS", "conns_per_peer" },
		{ "TOS", "tos" }, { "TIMEOUT", "timeout" }, { "PROBLEM", "problem" },
		{ !code && any_net_is_elsewhere() ? "NETDEV" : NULL, "netdev" }, {}
	};

	return code ?: show("nets", columns);
}

static struct o2ib_name optional_nid(void)
{
	return operand_count ? o2ib_nid_name(operand_nid(0)) : (struct o2ib_name) {};
}

/* With --failed, such a peer is listed even after the module has let go of it. */
static void add_failures(json_object *rows, const char *wanted)
{
	json_object *failed = read_failed_peers(*wanted ? wanted : "*"), *listed = json_object_new_object();

	for_each_item(row, rows)
		json_object_object_add(listed, get_text(row, "nid"), json_object_get(row));
	for_each_item(peer, failed) {
		json_object *row = json_object_object_get(listed, get_text(peer, "nid"));

		if (!row && !option("failed")) {
			if (*wanted)
				say("It failed %lld s ago (%s): see 'peer show --failed'.\n",
				    get_number(peer, "age"), get_text(peer, "last_failure"));
			continue;
		}
		if (!row) {
			row = append_object(rows);
			set_number(row, "connections", 0);
			set_text(row, "local_nid", get_text(peer, "local_nid"));
			set_text(row, "nid", get_text(peer, "nid"));
			set_text(row, "state", "down");
			set_number(row, "waiting", 0);
		}
		if (!*get_text(row, "last_failure"))
			set_text(row, "last_failure", get_text(peer, "last_failure"));
		set_text(row, "recent_failures", get_text(peer, "recent_failures"));
		set_number(row, "failure_age", get_number(peer, "age"));
	}
	json_object_put(listed);
	json_object_put(failed);
}

int run_peer_show(void)
{
	static const struct column columns[] = {
		{ "NID", "nid" }, { "LOCAL", "local_nid" }, { "STATE", "state" },
		{ "CONNS", "connections" }, { "WAITING", "waiting" },
		{ "LAST_FAILURE", "last_failure" }, {}
	};
	struct o2ib_name nid = optional_nid();
	char pattern[128];

	snprintf(pattern, sizeof(pattern), SYSFS_ROOT "/nets/*/peers/%s", *nid.s ? nid.s : "*");
	return gather("peers", pattern, columns, "nid", nid.s, add_failures) ?: show("peers", columns);
}

int run_conn_show(void)
{
	static const struct column columns[] = {
		{ "ID", "id" }, { "LOCAL", "local_nid" }, { "PEER", "peer_nid" },
		{ "STATE", "state" }, { "ROLE", "role" }, { "AGE", "age" },
		{ "DEPTH", "queue_depth" }, { "CREDITS", "credits" }, { "TOS", "tos" },
		{ "SENT", "stats/bytes_sent" }, { "RECEIVED", "stats/bytes_received" }, {}
	};
	char pattern[128] = SYSFS_ROOT "/conns/*";
	struct o2ib_name nid = optional_nid();

	/* After an upgrade, the module that is still loaded may lack these links. */
	if (*nid.s && !access(SYSFS_ROOT "/conns_by_peer", F_OK))
		snprintf(pattern, sizeof(pattern), SYSFS_ROOT "/conns_by_peer/%s/*", nid.s);
	return gather("conns", pattern, columns, "peer_nid", nid.s, NULL) ?: show("conns", columns);
}

int run_list_nids(void)
{
	json_object *nets, *nids;
	int code = need_module();

	if (code)
		return code;
	nets = read_nets();
	nids = set_array(report, "nids");
	for_each_item(net, nets) {
		if (has_text(net, "nid", ""))
			continue;
		json_object_array_add(nids, json_object_get(get(net, "nid")));
		say("%s\n", get_text(net, "nid"));
	}
	json_object_put(nets);
	return EXIT_OK;
}

int run_disconnect(void)
{
	return command("disconnect %s", operand_nid_or_all(0).s);
}
