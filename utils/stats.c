// SPDX-License-Identifier: GPL-2.0
/* Counters: as they stand, and as rates. */
#include <string.h>
#include <unistd.h>

#include "commands.h"

static void add_nonzero(const char *title, const char *path)
{
	json_object *all = read_directory(path), *some = set_object(report, title);

	if (!all)
		return;
	json_object_object_foreach(all, reason, count)
		if (json_object_get_int64(count))
			set_number(some, reason, json_object_get_int64(count));
	json_object_put(all);
}

int run_stats(void)
{
	json_object *nets, *totals;
	int code = need_module();

	if (code)
		return code;
	nets = read_nets();
	totals = set_object(report, "totals");
	for_each_item(net, nets) {
		if (!get(net, "stats"))
			continue;
		json_object_object_foreach(get(net, "stats"), name, count)
			set_number(totals, name,
				   get_number(totals, name) + json_object_get_int64(count));
	}
	json_object_put(nets);

	add_nonzero("closed", SYSFS_ROOT "/closed");
	add_nonzero("refused", SYSFS_ROOT "/refused");
	json_object_object_add(report, "objects",
			       read_directory(SYSFS_ROOT "/objects") ?: json_object_new_object());
	listing(report, 0);
	return EXIT_OK;
}

int run_stats_reset(void)
{
	return command("reset_stats 1");
}

static double growth(json_object *now, json_object *before, const char *key)
{
	long long count = get_number(now, key), earlier = get_number(before, key);

	return count >= earlier ? count - earlier : count;	/* it was reset */
}

static double bandwidth(json_object *row)
{
	return json_object_get_double(get(row, "sent_mib_per_s")) +
	       json_object_get_double(get(row, "received_mib_per_s"));
}

static int busiest_first(const void *a, const void *b)
{
	double first = bandwidth(*(json_object *const *)a);
	double second = bandwidth(*(json_object *const *)b);

	return (first < second) - (first > second);
}

static void add_rates(json_object *rows, json_object *conn, json_object *before, double seconds)
{
	json_object *row = append_object(rows);

	set_number(row, "id", get_number(conn, "id"));
	set_text(row, "peer_nid", get_text(conn, "peer_nid"));
	set_text(row, "state", get_text(conn, "state"));
	set_real(row, "sent_mib_per_s",
		 growth(conn, before, "stats/bytes_sent") / seconds / (1 << 20), 2);
	set_real(row, "received_mib_per_s",
		 growth(conn, before, "stats/bytes_received") / seconds / (1 << 20), 2);
	set_real(row, "wire_sent_per_s", growth(conn, before, "stats/wire_sent") / seconds, 0);
	set_real(row, "wire_received_per_s",
		 growth(conn, before, "stats/wire_received") / seconds, 0);
	set_real(row, "stalls_per_s", growth(conn, before, "stats/credit_stalls") / seconds, 0);
	set_number(row, "credits", get_number(conn, "credits"));
	set_number(row, "queued", get_number(conn, "queued"));
}

/* Both arrays are in the order of their ids. */
static void show_rates(json_object *conns, json_object *earlier, double seconds)
{
	static const struct column columns[] = {
		{ "ID", "id" }, { "PEER", "peer_nid" }, { "STATE", "state" },
		{ "TX_MIB/S", "sent_mib_per_s" }, { "RX_MIB/S", "received_mib_per_s" },
		{ "TX/S", "wire_sent_per_s" }, { "RX/S", "wire_received_per_s" },
		{ "STALLS/S", "stalls_per_s" }, { "CREDITS", "credits" },
		{ "QUEUED", "queued" }, {}
	};
	json_object *rows = set_array(report, "conns"), *before;
	size_t at = 0;

	for_each_item(conn, conns) {
		long long id = get_number(conn, "id");

		while ((before = json_object_array_get_idx(earlier, at)) &&
		       get_number(before, "id") < id)
			at++;
		add_rates(rows, conn, get_number(before, "id") == id ? before : NULL, seconds);
	}
	json_object_array_sort(rows, busiest_first);
	if (isatty(STDOUT_FILENO))
		say("\033[H\033[J");
	table(rows, columns);
	say("\n");
}

static json_object *read_conns(void)
{
	static const char *const keys[] = {
		"id", "peer_nid", "state", "credits", "queued", "stats/bytes_sent",
		"stats/bytes_received", "stats/wire_sent", "stats/wire_received",
		"stats/credit_stalls", NULL
	};

	return read_directories(SYSFS_ROOT "/conns/*", keys);
}

int run_top(void)
{
	long long interval = option_milliseconds("interval", 1000);
	long long left = option_number("count", 1, INT_MAX, format == FORMAT_TABLE ? LLONG_MAX : 1);
	json_object *earlier = read_conns(), *conns;
	double then = now_seconds(), now;
	int code;

	catch_interrupts();
	while (!(code = need_module()) && left--) {
		pause_for(interval);
		if (interrupted)
			break;
		conns = read_conns();
		now = now_seconds();
		show_rates(conns, earlier, now - then);
		json_object_put(earlier);
		earlier = conns;
		then = now;
	}
	json_object_put(earlier);
	return code;
}
