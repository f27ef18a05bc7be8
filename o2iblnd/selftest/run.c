// SPDX-License-Identifier: GPL-2.0
/*
 * A run is one attempt or, if it keeps going, one after each failure. Each has
 * its own session, since a message that failed here may yet land at the
 * target, and its own endpoint, whose closing ends whatever is left of it.
 */
#include <linux/mm.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "run.h"

#define OPEN_TIMEOUT_MS		20000
#define CLOSE_TIMEOUT_MS	2000
#define RETRY_PAUSE		(HZ / 4)
#define CHECK_INTERVAL		(3 * HZ)

static bool is_set(struct run *run, const bool *flag)
{
	bool set;

	spin_lock(&run->lock);
	set = *flag;
	spin_unlock(&run->lock);
	return set;
}

static u64 count_of(struct run *run, const u64 *counter)
{
	u64 count;

	spin_lock(&run->lock);
	count = *counter;
	spin_unlock(&run->lock);
	return count;
}

static void handle_event(const struct o2ib_event *event)
{
	struct lane *lane = event->context;
	struct run *run = lane->run;

	if (!event->last)
		return;
	if (lane != &run->control) {
		traffic_event(lane, event);
		return;
	}
	spin_lock(&run->lock);
	run->control_result = event->result;
	run->control_event = event->type;
	run->control_done = true;
	wake_up(&run->wait);
	spin_unlock(&run->lock);
}

/*
 * Sends one control message and waits for it. A stopping run waits only
 * briefly; after -ECANCELED the control lane is busy until the attempt ends.
 */
static struct o2ib_result exchange(struct run *run, enum selftest_kind kind,
				   u16 slot, u64 hdr_data, unsigned int timeout_ms)
{
	struct o2ib_request request = {
		.nid = run->plan.nid,
		.source = run->plan.source,
		.flags = O2IB_REQUEST_SOURCE,
		.portal = SELFTEST_PORTAL,
		.match_bits = selftest_match(kind, run->id, run->attempt, slot),
		.hdr_data = hdr_data,
		.timeout_ms = timeout_ms,
		.context = &run->control,
	};
	int error;

	run->control_done = false;
	run->control_event = O2IB_EVENT_SENT;
	if (kind == SELFTEST_STATUS) {
		area_wipe(&run->control.area);
		area_iter(&run->control.area, &request.data);
		error = o2ib_get(run->endpoint, &request);
	} else {
		request.flags |= O2IB_REQUEST_ACK;
		error = o2ib_put(run->endpoint, &request);
	}
	if (error)
		return traffic_refusal(error);

	wait_event_idle(run->wait, is_set(run, &run->control_done) ||
				   is_set(run, &run->stopping));
	if (!wait_event_idle_timeout(run->wait, is_set(run, &run->control_done),
				     CHECK_INTERVAL))
		return (struct o2ib_result) { .error = -ECANCELED };
	return run->control_result;
}

static struct o2ib_result target_failure(int error, const char *cause)
{
	return (struct o2ib_result) {
		.error = error, .blame = O2IB_BLAME_REMOTE, .cause = cause
	};
}

/* A run that expects misses has a deadline too short for anything else. */
static unsigned int control_timeout(const struct run *run)
{
	return run->plan.miss ? 0 : run->plan.timeout_ms;
}

/* Also takes in the target's findings, since each status may be the last. */
static struct o2ib_result fetch_status(struct run *run,
				       struct selftest_status *status)
{
	struct o2ib_result result;

	result = exchange(run, SELFTEST_STATUS, 0, 0, control_timeout(run));
	if (result.error)
		return result;

	memcpy(status, area_start(&run->control.area), sizeof(*status));
	if (result.length != sizeof(*status) ||
	    status->magic != cpu_to_le32(SELFTEST_MAGIC))
		return target_failure(-EPROTO, "the peer's self-test speaks another protocol");
	if (status->wrong) {
		spin_lock(&run->lock);
		run->remote_wrong = le64_to_cpu(status->wrong);
		spin_unlock(&run->lock);
	}
	if (status->verdict == cpu_to_le32(SELFTEST_NO_MEMORY))
		return target_failure(-ENOMEM, "the peer's self-test has no room for this run (target_memory_mb)");
	if (status->verdict)
		return target_failure(-EINVAL, "the peer's self-test refused this run");
	return result;
}

static struct o2ib_result open_session(struct run *run)
{
	const struct plan *plan = &run->plan;
	struct selftest_open open = {
		.size = cpu_to_le32(plan->remote.size),
		.offset = cpu_to_le16(plan->remote.offset),
		.layout = plan->remote.layout,
		.flags = (plan->verify ? SELFTEST_VERIFY : 0) |
			 (plan->op == PLAN_GET ? SELFTEST_GET : 0),
	};
	struct selftest_status status;
	struct o2ib_result result;
	u64 hdr_data;

	memcpy(&hdr_data, &open, sizeof(hdr_data));
	result = exchange(run, SELFTEST_OPEN, run_remote_slots(run), hdr_data,
			  control_timeout(run) ?: OPEN_TIMEOUT_MS);
	if (result.error == -ETIMEDOUT && result.blame == O2IB_BLAME_REMOTE &&
	    run->control_event == O2IB_EVENT_ACK)
		return target_failure(-ENOPKG, "the peer is connected, but its self-test does not answer: is o2iblnd_selftest loaded there?");
	if (result.error)
		return result;

	result = fetch_status(run, &status);
	if (!result.error) {
		spin_lock(&run->lock);
		run->sessions++;
		spin_unlock(&run->lock);
	}
	return result;
}

/* Adds in the target's findings. @taken, if given, is what it must have had. */
static struct o2ib_result collect_findings(struct run *run, const u64 *taken)
{
	struct selftest_status status = {};
	struct o2ib_result result = fetch_status(run, &status);

	if (result.error)
		return result;
	if (taken && le64_to_cpu(status.messages) != *taken)
		return target_failure(-EPROTO, "the peer took a different number of messages than it acknowledged");
	return result;
}

static bool has_session(const struct run *run)
{
	return run->plan.op != PLAN_PING;
}

/*
 * Waits for the lanes, and says whether all went well. Once the attempt is
 * over, messages that make no progress are left for o2ib_close() to cancel.
 */
static bool await_traffic(struct run *run)
{
	bool watch = has_session(run) && run->plan.verify && run->plan.keep_going;
	u64 seen = count_of(run, &run->messages), last;
	struct o2ib_result result;

	while (!wait_event_idle_timeout(run->wait, !count_of(run, &run->in_flight),
					CHECK_INTERVAL)) {
		last = seen;
		seen = count_of(run, &run->messages);
		if (is_set(run, &run->halted) || is_set(run, &run->stopping)) {
			if (seen == last)
				return false;
		} else if (watch) {
			/* The session may not live to be asked at its end. */
			result = collect_findings(run, NULL);
			if (result.error)
				traffic_fail(run, &result);
		}
	}
	return !is_set(run, &run->halted);
}

static struct o2ib_result audit_session(struct run *run, u64 messages)
{
	const u64 taken = run->plan.miss ? 0 : messages;
	struct o2ib_result result;

	result = exchange(run, SELFTEST_AUDIT, 0, 0, control_timeout(run));
	if (result.error)
		return result;
	/* A GET's event at the target may come after its reply. */
	return collect_findings(run, run->plan.op == PLAN_PUT || !taken ? &taken : NULL);
}

static void attempt_traffic(struct run *run)
{
	u64 before = run->messages;
	struct o2ib_result result = {};

	if (has_session(run))
		result = open_session(run);
	if (!result.error) {
		traffic_start(run);
		if (!await_traffic(run) || !has_session(run))
			return;
		if (run->plan.verify)
			result = audit_session(run, run->messages - before);
	}

	if (result.error)
		traffic_fail(run, &result);
	else
		exchange(run, SELFTEST_CLOSE, 0, 0, CLOSE_TIMEOUT_MS);
}

static void attempt(struct run *run)
{
	run->endpoint = o2ib_open(handle_event);
	if (IS_ERR(run->endpoint)) {
		struct o2ib_result result = traffic_refusal(PTR_ERR(run->endpoint));

		traffic_fail(run, &result);
		return;
	}
	run->halted = false;
	attempt_traffic(run);
	o2ib_close(run->endpoint);
	run->attempt++;
}

static int alloc_lanes(struct run *run)
{
	const struct area_shape status = { .size = sizeof(struct selftest_status) };
	const struct plan *plan = &run->plan;
	unsigned int i;

	if (plan->concurrency * (area_footprint(&plan->local) >> PAGE_SHIFT) >
	    totalram_pages() / 2)
		return -ENOMEM;
	run->lanes = kvcalloc(plan->concurrency, sizeof(*run->lanes), GFP_KERNEL);
	if (!run->lanes)
		return -ENOMEM;

	for (i = 0; i < plan->concurrency; i++) {
		run->lanes[i].run = run;
		if (area_alloc(&run->lanes[i].area, &plan->local))
			return -ENOMEM;
	}
	run->control.run = run;
	return area_alloc(&run->control.area, &status);
}

static void free_lanes(struct run *run)
{
	unsigned int i;

	for (i = 0; run->lanes && i < run->plan.concurrency; i++)
		area_free(&run->lanes[i].area);
	area_free(&run->control.area);
	kvfree(run->lanes);
}

static void lead(struct work_struct *work)
{
	struct run *run = container_of(work, struct run, work);

	if (alloc_lanes(run)) {
		struct o2ib_result result = traffic_refusal(-ENOMEM);

		traffic_fail(run, &result);
	} else {
		attempt(run);
		while (traffic_wanted(run)) {
			if (!wait_event_idle_timeout(run->wait, is_set(run, &run->stopping),
						     RETRY_PAUSE))
				attempt(run);
		}
	}
	free_lanes(run);

	spin_lock(&run->lock);
	run->done = true;
	wake_up(&run->wait);
	spin_unlock(&run->lock);
}

void run_init(struct run *run)
{
	INIT_WORK(&run->work, lead);
	init_waitqueue_head(&run->wait);
	spin_lock_init(&run->lock);
	run->id = get_random_u32();
}

void run_start(struct run *run)
{
	queue_work(system_long_wq, &run->work);
}

void run_stop(struct run *run)
{
	spin_lock(&run->lock);
	run->stopping = true;
	wake_up(&run->wait);
	spin_unlock(&run->lock);
}

void run_show(struct run *run, struct seq_file *out)
{
	static const char *const blames[] = { "none", "local", "remote", "network" };
	const struct o2ib_result *failure = &run->first_failure;

	spin_lock(&run->lock);
	seq_printf(out, "done %d\nmessages %llu\nbytes %llu\nfailed %llu\n",
		   run->done, run->messages, run->bytes, run->failed);
	seq_printf(out, "wrong %llu\nremote_wrong %llu\nsessions %llu\n",
		   run->wrong, run->remote_wrong, run->sessions);
	seq_printf(out, "elapsed_ns %llu\n", run->end_ns ? run->end_ns - run->start_ns : 0);
	if (run->failed)
		seq_printf(out, "errno %d\nblame %s\ncause %s\n", -failure->error,
			   blames[failure->blame], failure->cause ?: "unknown");
	latency_show(&run->latency, out);
	spin_unlock(&run->lock);
}
