// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "commands.h"
#include "selftest.h"
#include "selftest/protocol.h"

#define MAX_LIST		64
#define DEFAULT_DURATION_MS	5000
#define MISS_TIMEOUT_MS		2000
#define BAR_WIDTH		40
#define LAYOUTS			"pages|contiguous|gaps"

struct list {
	long long values[MAX_LIST];
	unsigned int count;
};

struct bench {
	struct o2ib_name op;
	struct o2ib_name nid;
	struct list sizes;
	struct list offsets;
	struct list remote_offsets;
	long long remote_size;	/* -1 to follow the size */
	long long concurrency;
	char common[256];	/* the part of the plan that every run shares */
};

static void read_list(struct list *list, const char *name, const char *otherwise,
		      long long max)
{
	list->count = option_sizes(name, otherwise, max, list->values, MAX_LIST);
}

static void ignore_buffer_options(void)
{
	static const char *const names[] = {
		"size", "offset", "layout", "remote-size", "remote-offset", "remote-layout"
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (option(names[i]))
			notice("a ping's size and layout are fixed, so --%s has no effect",
			       names[i]);
}

static void read_bench(struct bench *bench)
{
	long long count = option_number("count", 1, UINT_MAX, 0);

	bench->op = choose("the operation", operands[0], "put|get|ping");
	bench->nid = o2ib_nid_name(operand_nid(1));
	read_list(&bench->sizes, "size", "1M", O2IB_MTU);
	read_list(&bench->offsets, "offset", "0", SELFTEST_MAX_OFFSET);
	read_list(&bench->remote_offsets, "remote-offset", "0", SELFTEST_MAX_OFFSET);
	bench->remote_size = -1;
	if (option("remote-size"))
		option_sizes("remote-size", NULL, O2IB_MTU, &bench->remote_size, 1);
	bench->concurrency = option_number("concurrency", 1, SELFTEST_MAX_SLOTS, 8);
	if (!strcmp(bench->op.s, "ping")) {
		ignore_buffer_options();
		bench->sizes = (struct list) { .count = 1 };
		bench->offsets = bench->sizes;
		bench->remote_offsets = bench->sizes;
	}

	snprintf(bench->common, sizeof(bench->common),
		 "layout=%s remote_layout=%s count=%lld duration_ms=%lld timeout_ms=%lld verify=%d miss=%d full_reply=%d keep_going=%d",
		 choose("--layout", option("layout") ?: "pages", LAYOUTS).s,
		 choose("--remote-layout", option("remote-layout") ?: "pages", LAYOUTS).s,
		 count, option_milliseconds("duration", count ? 0 : DEFAULT_DURATION_MS),
		 option_milliseconds("timeout", option("miss") ? MISS_TIMEOUT_MS : 0),
		 !!option("verify"), !!option("miss"), !option("no-full-reply"),
		 !!option("keep-going"));
}

/* One bar for each power of two microseconds. */
static void show_histogram(json_object *run)
{
	static const char bar[BAR_WIDTH + 1] = "########################################";
	long long counts[64] = {}, most = 1;
	int first = 63, last = 0, power;

	for_each_item(bucket, get(run, "histogram")) {
		double top = json_object_get_double(get(bucket, "le_us"));

		for (power = 0; (1LL << power) < top; power++)
			;
		counts[power] += get_number(bucket, "count");
		most = counts[power] > most ? counts[power] : most;
		first = power < first ? power : first;
		last = power;
	}
	for (power = first; power <= last; power++)
		say("  up to %9lld us %10lld %.*s\n", 1LL << power, counts[power],
		    (int)((counts[power] * BAR_WIDTH + most - 1) / most), bar);
}

static double real(json_object *run, const char *path)
{
	return json_object_get_double(get(run, path));
}

static void show_run(const struct bench *bench, json_object *run, bool first)
{
	char offsets[32];

	if (first)
		say("%-4s %7s %9s %9s %9s %9s %9s %9s %9s %6s  %s\n", "OP", "SIZE",
		    "OFFSETS", "MESSAGES", "MSG/S", "MIB/S", "P50_US", "P99_US",
		    "MAX_US", "FAILED", "BYTES");
	snprintf(offsets, sizeof(offsets), "%lld/%lld", get_number(run, "offset"),
		 get_number(run, "remote_offset"));
	say("%-4s %7s %9s %9lld %9.0f %9.2f %9.1f %9.1f %9.1f %6lld  %s\n",
	    bench->op.s, text_of_size(get_number(run, "size")).s, offsets,
	    get_number(run, "messages"), real(run, "msgs_per_s"), real(run, "mib_per_s"),
	    real(run, "latency_us/p50"), real(run, "latency_us/p99"),
	    real(run, "latency_us/max"), get_number(run, "failed"),
	    get_number(run, "wrong") ? "WRONG" :
	    get_number(run, "verified") ? "verified" :
	    option("verify") ? "partly checked" : "unchecked");
	if (option("histogram"))
		show_histogram(run);
}

static int judge_run(const struct bench *bench, json_object *run)
{
	long long wrong = get_number(run, "wrong"), failed = get_number(run, "failed");

	if (wrong)
		return fail(EXIT_WRONG_BYTES, "%s %s: %lld checks found wrong bytes, %lld of them at the peer; the kernel log says where",
			    bench->op.s, bench->nid.s, wrong, get_number(run, "remote_wrong"));
	if (interrupted)
		return EXIT_INTERRUPTED;
	if (!failed)
		return EXIT_OK;
	if (!option("keep-going") || !get_number(run, "messages"))
		return fail(EXIT_FAILED, "%s %s: %s (blame: %s)", bench->op.s, bench->nid.s,
			    get_text(run, "error"), get_text(run, "blame"));
	notice("%lld messages failed; the first: %s", failed, get_text(run, "error"));
	return EXIT_OK;
}

/* A failure or an interrupt may have kept the target's last findings from us. */
static bool is_verified(json_object *run)
{
	return option("verify") && get_number(run, "messages") && !interrupted &&
	       !get_number(run, "failed") && !get_number(run, "wrong");
}

static int run_once(const struct bench *bench, long long size, long long offset,
		    long long remote_offset)
{
	json_object *runs = get(report, "runs"), *run = json_object_new_object();
	char plan[512];
	int code;

	snprintf(plan, sizeof(plan),
		 "op=%s nid=%s size=%lld offset=%lld remote_size=%lld remote_offset=%lld concurrency=%lld %s",
		 bench->op.s, bench->nid.s, size, offset,
		 bench->remote_size < 0 ? size : bench->remote_size, remote_offset,
		 bench->concurrency, bench->common);
	set_number(run, "size", size);
	set_number(run, "offset", offset);
	set_number(run, "remote_offset", remote_offset);
	set_number(run, "concurrency", bench->concurrency);
	code = selftest_run(plan, run);
	if (code) {
		json_object_put(run);
		return code;
	}

	json_object_object_add(run, "verified", json_object_new_boolean(is_verified(run)));
	json_object_array_add(runs, run);
	show_run(bench, run, json_object_array_length(runs) == 1);
	return judge_run(bench, run);
}

int run_bench(void)
{
	struct bench bench;
	int code = EXIT_OK;

	read_bench(&bench);
	set_text(report, "op", bench.op.s);
	set_text(report, "nid", bench.nid.s);
	set_array(report, "runs");
	if (strcmp(bench.op.s, "ping") && is_lnets(operand_nid(1)))
		return fail(EXIT_FAILED, "LNet owns that net, so only pings can use it: try 'bench ping', or lst");
	catch_interrupts();

	for (unsigned int s = 0; s < bench.sizes.count; s++)
		for (unsigned int o = 0; o < bench.offsets.count; o++)
			for (unsigned int r = 0; r < bench.remote_offsets.count && !code; r++)
				code = run_once(&bench, bench.sizes.values[s],
						bench.offsets.values[o],
						bench.remote_offsets.values[r]);
	return code;
}
