// SPDX-License-Identifier: GPL-2.0
/* Each lane sends its next message from the last event of the one before. */
#include <linux/ktime.h>
#include <linux/random.h>
#include <linux/swab.h>

#include "run.h"

#define PING_MAGIC	0x70696e67
#define PING_MIN_SIZE	32

static bool wanted_at(struct run *run, u64 now)
{
	const struct plan *plan = &run->plan;

	lockdep_assert_held(&run->lock);
	if (run->stopping || run->wrong || run->remote_wrong ||
	    (run->failed && !plan->keep_going))
		return false;
	if (plan->count && run->issued >= plan->count)
		return false;
	return !plan->duration_ms || !run->start_ns ||
	       now - run->start_ns < (u64)plan->duration_ms * NSEC_PER_MSEC;
}

bool traffic_wanted(struct run *run)
{
	bool wanted;

	spin_lock(&run->lock);
	wanted = wanted_at(run, ktime_get_ns());
	spin_unlock(&run->lock);
	return wanted;
}

static bool claim_message(struct run *run, u64 now)
{
	if (run->halted || !wanted_at(run, now))
		return false;
	run->issued++;
	run->in_flight++;
	return true;
}

static void note_failure(struct run *run, const struct o2ib_result *result)
{
	run->halted = true;
	if (run->stopping && result->error == -ECANCELED)
		return;
	if (!run->failed++)
		run->first_failure = *result;
}

/* A step outside the lanes failed. It uses up a message, so --count ends. */
void traffic_fail(struct run *run, const struct o2ib_result *result)
{
	spin_lock(&run->lock);
	run->issued++;
	note_failure(run, result);
	run->end_ns = ktime_get_ns();
	if (!run->start_ns)
		run->start_ns = run->end_ns;
	spin_unlock(&run->lock);
}

struct o2ib_result traffic_refusal(int error)
{
	struct o2ib_result result = { .error = error, .blame = O2IB_BLAME_LOCAL };

	if (error == -ENETUNREACH)
		result.cause = "this node has no interface on that net";
	else if (error == -ENOMEM)
		result.cause = "this node is out of memory";
	else
		result.cause = "this node could not send the message";
	return result;
}

static int send_message(struct lane *lane)
{
	struct run *run = lane->run;
	const struct plan *plan = &run->plan;
	unsigned int slot = (lane - run->lanes) % run_remote_slots(run);
	struct o2ib_request request = {
		.nid = plan->nid,
		.source = plan->source,
		.flags = O2IB_REQUEST_SOURCE,
		.portal = SELFTEST_PORTAL,
		.match_bits = selftest_match(plan->miss ? SELFTEST_MISS : SELFTEST_DATA,
					     run->id, run->attempt, slot),
		.timeout_ms = plan->timeout_ms,
		.context = lane,
	};

	area_iter(&lane->area, &request.data);
	if (plan->op == PLAN_PUT) {
		if (plan->verify) {
			lane->seed = get_random_u64();
			area_fill(&lane->area, lane->seed);
			request.hdr_data = (__force u64)cpu_to_le64(lane->seed);
		}
		request.flags |= O2IB_REQUEST_ACK;
		lane->started_ns = ktime_get_ns();
		return o2ib_put(run->endpoint, &request);
	}

	if (plan->op == PLAN_GET && plan->full_reply)
		request.flags |= O2IB_REQUEST_FULL_REPLY;
	if (plan->op == PLAN_PING && !plan->miss) {
		request.portal = 0;
		request.match_bits = O2IB_PING_MATCH_BITS;
	}
	if (plan->verify)
		area_wipe(&lane->area);
	lane->started_ns = ktime_get_ns();
	return o2ib_get(run->endpoint, &request);
}

static void issue(struct lane *lane)
{
	struct run *run = lane->run;
	struct o2ib_result result;
	int error = send_message(lane);

	if (!error)
		return;

	result = traffic_refusal(error);
	spin_lock(&run->lock);
	note_failure(run, &result);
	run->end_ns = ktime_get_ns();
	run->in_flight--;
	wake_up(&run->wait);
	spin_unlock(&run->lock);
}

void traffic_start(struct run *run)
{
	unsigned int i;
	bool claimed;

	for (i = 0; i < run->plan.concurrency; i++) {
		u64 now = ktime_get_ns();

		spin_lock(&run->lock);
		if (!run->start_ns)
			run->start_ns = now;
		claimed = claim_message(run, now);
		spin_unlock(&run->lock);
		if (!claimed)
			break;
		issue(&run->lanes[i]);
	}
}

static bool is_miss(const struct o2ib_event *event)
{
	return event->result.error == -ENODATA ||
	       (event->result.error == -ETIMEDOUT && event->type != O2IB_EVENT_SENT &&
		event->result.blame == O2IB_BLAME_REMOTE);
}

/* The message's result, measured against what the plan expects. */
static struct o2ib_result judge(const struct plan *plan,
				const struct o2ib_event *event)
{
	struct o2ib_result unexpected = { .error = -EPROTO, .blame = O2IB_BLAME_REMOTE };

	if (plan->miss && is_miss(event))
		return (struct o2ib_result) {};
	if (event->result.error)
		return event->result;

	if (plan->miss)
		unexpected.cause = "a message that should have missed was accepted";
	else if (plan->op != PLAN_PING &&
		 event->result.length != min(plan->local.size, plan->remote.size))
		unexpected.cause = "the peer reported a wrong length";
	return unexpected.cause ? unexpected : event->result;
}

static bool bytes_right(const struct lane *lane, const struct o2ib_result *result)
{
	const struct plan *plan = &lane->run->plan;
	const struct area *area = &lane->area;
	u32 magic;

	if (plan->op == PLAN_PUT)
		return area_holds(area, lane->seed, area->size);
	if (result->error)
		return area_untouched_after(area, area->size);
	if (plan->op == PLAN_GET || plan->miss)
		return area_holds(area, lane->run->id, result->length);

	magic = *(u32 *)area_start(area);
	return result->length >= PING_MIN_SIZE &&
	       (magic == PING_MAGIC || magic == swab32(PING_MAGIC)) &&
	       area_untouched_after(area, result->length);
}

void traffic_event(struct lane *lane, const struct o2ib_event *event)
{
	struct run *run = lane->run;
	struct o2ib_result result = judge(&run->plan, event);
	u64 now = ktime_get_ns();
	bool wrong = run->plan.verify && !bytes_right(lane, &result);
	bool again;

	spin_lock(&run->lock);
	if (result.error) {
		note_failure(run, &result);
	} else {
		run->messages++;
		run->bytes += result.length;
		latency_add(&run->latency, now - lane->started_ns);
	}
	run->wrong += wrong;
	run->end_ns = max(run->end_ns, now);
	run->in_flight--;
	again = claim_message(run, now);
	if (!again)
		wake_up(&run->wait);
	spin_unlock(&run->lock);

	if (again)
		issue(lane);
}
