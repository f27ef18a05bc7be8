// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "commands.h"

#define PING_TIMEOUT_MS		10000
#define PING_INTERVAL_MS	200

struct tally {
	long long sent;
	long long received;
	double min_us;
	double max_us;
	double sum_us;
};

static void note_answer(struct tally *tally, const char *nid, json_object *answer)
{
	double us = get_number(answer, "rtt_ns") / 1e3;

	if (!tally->received++ || us < tally->min_us)
		tally->min_us = us;
	if (us > tally->max_us)
		tally->max_us = us;
	tally->sum_us += us;
	json_object_object_add(report, "nids", json_object_get(get(answer, "nids")));
	say("answer from %s: seq=%lld time=%.3f ms\n", nid, tally->sent, us / 1e3);
}

static int note_failure(const char *nid, json_object *answer)
{
	const char *blame = get_text(answer, "blame");

	set_number(report, "errno", get_number(answer, "errno"));
	set_text(report, "blame", blame);
	set_text(report, "reason", get_text(answer, "reason"));
	set_text(report, "error", get_text(answer, "error"));
	return fail(EXIT_FAILED, "ping %s: %s (blame: %s)", nid,
		    get_text(answer, "error"), blame);
}

static void summarise(const struct tally *tally)
{
	json_object *rtt;

	set_number(report, "sent", tally->sent);
	set_number(report, "received", tally->received);
	if (!tally->received)
		return;

	rtt = set_object(report, "rtt_us");
	set_real(rtt, "min", tally->min_us, 1);
	set_real(rtt, "mean", tally->sum_us / tally->received, 1);
	set_real(rtt, "max", tally->max_us, 1);
	say("NIDs:");
	for_each_item(nid, get(report, "nids"))
		say(" %s", json_object_get_string(nid));
	say("\n");
	if (tally->sent > 1)
		say("%lld sent, %lld answered; min/mean/max %.3f/%.3f/%.3f ms\n",
		    tally->sent, tally->received, tally->min_us / 1e3,
		    tally->sum_us / tally->received / 1e3, tally->max_us / 1e3);
}

int run_ping(void)
{
	struct o2ib_name nid = o2ib_nid_name(operand_nid(0));
	long long count = option_number("count", 1, INT_MAX, 1);
	long long timeout = option_milliseconds("timeout", PING_TIMEOUT_MS);
	long long interval = option_milliseconds("interval", PING_INTERVAL_MS);
	u64 source = option_nid("source");
	struct tally tally = {};
	json_object *answer;
	int code = EXIT_OK;

	set_text(report, "nid", nid.s);
	set_array(report, "nids");
	catch_interrupts();
	while (tally.sent < count && !interrupted) {
		int refused = transact(&answer, "ping %s %lld %s", nid.s, timeout,
				       source ? o2ib_nid_name(source).s : "");

		if (refused)
			return refused;
		tally.sent++;
		if (!get_number(answer, "errno"))
			note_answer(&tally, nid.s, answer);
		else if (!interrupted)
			code = note_failure(nid.s, answer);
		json_object_put(answer);
		if (tally.sent < count)
			pause_for(interval);
	}
	summarise(&tally);
	return interrupted ? EXIT_INTERRUPTED : code;
}
