// SPDX-License-Identifier: GPL-2.0
/* Prometheus text. Connections come and go, so they appear only as counts. */
#include <string.h>

#include "commands.h"

/* Those that share a name follow one another. */
static const struct metric {
	const char *name;
	const char *key;
	const char *help;
	const char *label;
} net_metrics[] = {
	{ "net_queue_depth", "peer_credits", "The largest queue depth of a connection" },
	{ "net_timeout_seconds", "timeout", "How long a message may take" },
	{ "sent_bytes_total", "stats/bytes_sent", "Payload sent" },
	{ "received_bytes_total", "stats/bytes_received", "Payload received" },
	{ "wire_messages_sent_total", "stats/wire_sent", "Protocol messages sent" },
	{ "wire_messages_received_total", "stats/wire_received", "Protocol messages received" },
	{ "noops_sent_total", "stats/noops_sent", "NOOP messages sent" },
	{ "packed_total", "stats/packed", "Messages that shared an earlier one's send" },
	{ "posts_total", "stats/posts", "Posts to send queues" },
	{ "work_requests_total", "stats/work_requests", "Work requests posted to send queues" },
	{ "completions_total", "stats/completions", "Work completions" },
	{ "credit_stalls_total", "stats/credit_stalls", "Times that sending stopped for a credit" },
	{ "bounces_total", "stats/bounces", "Transfers copied through a bounce buffer" },
	{ "stray_events_total", "stats/stray_events", "Connection events that were ignored" },
	{ "messages_accepted_total", "stats/accepted", "Messages taken from the upper layer" },
	{ "messages_finished_total", "stats/finished", "Messages that ended, well or not" },
	{ "messages_discarded_total", "stats/discarded", "Arrivals that nothing wanted" },
	{ "messages_failed_total", "stats/failed_local", "Messages that failed", ",blame=\"local\"" },
	{ "messages_failed_total", "stats/failed_remote", NULL, ",blame=\"remote\"" },
	{ "messages_failed_total", "stats/failed_network", NULL, ",blame=\"network\"" },
	{ "dials_total", "stats/dials", "Connections that we tried to open" },
	{ "connections_established_total", "stats/established", "Connections established" },
};

static void print_header(const char *name, const char *help)
{
	printf("# HELP o2iblnd_%s %s.\n# TYPE o2iblnd_%s %s\n", name, help, name,
	       strstr(name, "_total") ? "counter" : "gauge");
}

static void print_label(const char *name, const char *value)
{
	printf("%s=\"", name);
	for (; *value; value++) {
		if (*value == '"' || *value == '\\')
			putchar('\\');
		putchar(*value);
	}
	putchar('"');
}

static void print_net_name(const char *name, json_object *net, const char *label)
{
	printf("o2iblnd_%s{", name);
	print_label("net", get_text(net, "net"));
	print_label(",interface", get_text(net, "interface"));
	printf("%s} ", label ?: "");
}

static void print_net_sample(const char *name, json_object *net, const char *label,
			     long long value)
{
	print_net_name(name, net, label);
	printf("%lld\n", value);
}

static void print_net_seconds(const char *name, json_object *net, const char *ms_key)
{
	print_net_name(name, net, NULL);
	printf("%.3f\n", get_number(net, ms_key) / 1e3);
}

/* No table is longer than net_metrics. */
static json_object *read_net_metrics(const struct metric *metrics, size_t count)
{
	const char *keys[ARRAY_SIZE(net_metrics) + 4] = { "net", "interface", "state" };

	for (size_t i = 0; i < count; i++)
		keys[i + 3] = metrics[i].key;
	return read_directories(SYSFS_ROOT "/nets/*", keys);
}

static void print_net_metrics(json_object *nets, const struct metric *metrics, size_t count)
{
	for (const struct metric *metric = metrics; metric < metrics + count; metric++) {
		if (metric->help)
			print_header(metric->name, metric->help);
		for_each_item(net, nets)
			print_net_sample(metric->name, net, metric->label,
					 get_number(net, metric->key));
	}
}

static void print_nets(void)
{
	json_object *nets = read_net_metrics(net_metrics, ARRAY_SIZE(net_metrics));

	print_header("net_up", "Whether the net can send and receive");
	for_each_item(net, nets)
		print_net_sample("net_up", net, NULL, has_text(net, "state", "up"));

	print_net_metrics(nets, net_metrics, ARRAY_SIZE(net_metrics));
	json_object_put(nets);
}

static const struct {
	const char *seconds;
	const char *key;
} latency_buckets[] = {
	{ ",le=\"0.01\"", "stats/took_10ms" },
	{ ",le=\"0.1\"", "stats/took_100ms" },
	{ ",le=\"1\"", "stats/took_1s" },
	{ ",le=\"10\"", "stats/took_10s" },
	{ ",le=\"+Inf\"", "stats/took_longer" },
};

static void print_latency(json_object *net)
{
	long long within = 0;

	for (size_t i = 0; i < ARRAY_SIZE(latency_buckets); i++) {
		within += get_number(net, latency_buckets[i].key);
		print_net_sample("message_seconds_bucket", net, latency_buckets[i].seconds, within);
	}
	print_net_seconds("message_seconds_sum", net, "stats/latency_ms");
	print_net_sample("message_seconds_count", net, NULL, within);
}

/* Apart from the rest, since a module that was loaded before an upgrade lacks these files. */
static void print_health(void)
{
	static const char *const keys[] = {
		"net", "interface", "longest_wait_ms", "stats/link_downs", "stats/latency_ms",
		"stats/took_10ms", "stats/took_100ms", "stats/took_1s", "stats/took_10s",
		"stats/took_longer", NULL
	};
	json_object *nets = read_directories(SYSFS_ROOT "/nets/*", keys), *failed;
	int down = 0;

	print_header("link_downs_total", "Times that the net went down");
	for_each_item(net, nets)
		print_net_sample("link_downs_total", net, NULL, get_number(net, "stats/link_downs"));
	print_header("longest_wait_seconds", "The age of the oldest unfinished message");
	for_each_item(net, nets)
		print_net_seconds("longest_wait_seconds", net, "longest_wait_ms");
	puts("# HELP o2iblnd_message_seconds How long messages took, well or not.\n"
	     "# TYPE o2iblnd_message_seconds histogram");
	for_each_item(net, nets)
		print_latency(net);
	json_object_put(nets);

	failed = read_failed_peers("*");
	for_each_item(peer, failed)
		down += get_number(peer, "age") < FAILURE_COUNTS_FOR;
	print_header("peers_down", "Peers that failed in the last hour and are not back");
	printf("o2iblnd_peers_down %d\n", down);
	json_object_put(failed);
}

/* Apart, for the same reason. */
static void print_replays(void)
{
	static const struct metric metrics[] = {
		{ "resumes_total", "stats/resumes", "Closed connections whose session went on" },
		{ "replayed_total", "stats/replayed", "Messages sent again on a new connection" },
		{ "replay_windows_expired_total", "stats/windows_expired",
		  "Times that messages waited in vain for a new connection" },
	};
	json_object *nets = read_net_metrics(metrics, ARRAY_SIZE(metrics));

	print_net_metrics(nets, metrics, ARRAY_SIZE(metrics));
	json_object_put(nets);
}

static void print_directory(const char *name, const char *help, const char *label,
			    const char *path)
{
	json_object *counts = read_directory(path);

	if (!counts)
		return;
	print_header(name, help);
	json_object_object_foreach(counts, key, count)
		printf("o2iblnd_%s{%s=\"%s\"} %s\n", name, label, key,
		       json_object_get_string(count));
	json_object_put(counts);
}

int run_metrics(void)
{
	char version[MAX_VALUE] = "";
	int code;

	if (format != FORMAT_TABLE)
		usage_error("metrics prints only Prometheus text; try o2ibctl stats");
	code = need_module();
	if (code)
		return code;

	read_value(SYSFS_ROOT "/version", version);
	print_header("build_info", "The module's version");
	printf("o2iblnd_build_info{version=\"%s\"} 1\n", version);
	print_nets();
	print_health();
	print_replays();
	print_directory("objects", "What exists now", "kind", SYSFS_ROOT "/objects");
	print_directory("connections_closed_total", "Connections that ended", "reason",
			SYSFS_ROOT "/closed");
	print_directory("requests_refused_total", "Connection requests that we refused",
			"reason", SYSFS_ROOT "/refused");
	return EXIT_OK;
}
