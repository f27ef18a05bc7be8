/* SPDX-License-Identifier: GPL-2.0 */
/* The active end of a self-test: run.c leads it, and traffic.c is its load. */
#ifndef O2IB_SELFTEST_RUN_H
#define O2IB_SELFTEST_RUN_H

#include <linux/wait.h>
#include <linux/workqueue.h>
#include <o2iblnd/o2iblnd.h>

#include "latency.h"
#include "plan.h"

/* Carries one message at a time. */
struct lane {
	struct run *run;
	struct area area;
	u64 seed;
	u64 started_ns;
};

struct run {
	struct plan plan;
	struct work_struct work;
	wait_queue_head_t wait;
	struct o2ib_endpoint *endpoint;	/* one for each attempt */
	u32 id;
	u8 attempt;
	struct lane *lanes;
	struct lane control;

	spinlock_t lock;		/* for all below */
	bool stopping;
	bool done;
	bool halted;			/* this attempt issues nothing more */
	bool control_done;
	enum o2ib_event_type control_event;
	struct o2ib_result control_result;
	u64 in_flight;
	u64 issued;
	u64 messages;
	u64 bytes;
	u64 failed;
	u64 wrong;
	u64 remote_wrong;
	u64 sessions;
	u64 start_ns;
	u64 end_ns;
	struct o2ib_result first_failure;
	struct latency latency;
};

void run_init(struct run *run);
void run_start(struct run *run);
void run_stop(struct run *run);
void run_show(struct run *run, struct seq_file *out);

bool traffic_wanted(struct run *run);
void traffic_start(struct run *run);
void traffic_event(struct lane *lane, const struct o2ib_event *event);
void traffic_fail(struct run *run, const struct o2ib_result *result);
struct o2ib_result traffic_refusal(int error);

static inline unsigned int run_remote_slots(const struct run *run)
{
	return run->plan.verify && run->plan.op == PLAN_PUT ? run->plan.concurrency : 1;
}

#endif
