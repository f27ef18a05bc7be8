// SPDX-License-Identifier: GPL-2.0
/*
 * Thousands of connections can close at once. If all their teardowns began together, they
 * would take the CPUs and fill the CM's queues, and every new connect would wait.
 *
 * So a connection that was quiet, and that no message depends on, waits its turn. About
 * one teardown for each CPU is under way. Whenever none ends for a moment they are asleep,
 * perhaps on a dead adapter, and twice as many are let in. So they cannot hold up the rest.
 */
#include "session/internal.h"

#define PACE_INTERVAL	DIV_ROUND_UP(HZ, 100)

static void review_pace(struct work_struct *work);

static DECLARE_DELAYED_WORK(pace_review, review_pace);
static DEFINE_SPINLOCK(pace_lock);	/* what follows; it is inside conn->lock */
static LIST_HEAD(awaiting_turn);
static unsigned int nr_under_way, extra_turns;
static bool any_ended;

static void give_turn(struct o2ib_lane *lane)
{
	list_del_init(&lane->turn_entry);
	nr_under_way++;
	queue_work(o2ib_close_wq, &lane->teardown);
}

static void give_turns(void)
{
	lockdep_assert_held(&pace_lock);
	while (!list_empty(&awaiting_turn) && nr_under_way < num_online_cpus() + extra_turns)
		give_turn(list_first_entry(&awaiting_turn, struct o2ib_lane, turn_entry));
	if (list_empty(&awaiting_turn))
		extra_turns = 0;
	else
		queue_delayed_work(o2ib_deadline_wq, &pace_review, PACE_INTERVAL);
}

static void review_pace(struct work_struct *work)
{
	spin_lock(&pace_lock);
	extra_turns = any_ended ? extra_turns / 2 : 2 * nr_under_way;
	any_ended = false;
	give_turns();
	spin_unlock(&pace_lock);
}

void o2ib_teardown_await_turn(struct o2ib_lane *lane)
{
	spin_lock(&pace_lock);
	list_add_tail(&lane->turn_entry, &awaiting_turn);
	if (lane->hurried)
		give_turn(lane);
	give_turns();
	spin_unlock(&pace_lock);
}

/* A new connection waits for its count. It may be just about to join the queue. */
void o2ib_teardown_hurry(struct o2ib_lane *lane)
{
	spin_lock(&pace_lock);
	lane->hurried = true;
	if (!list_empty(&lane->turn_entry))
		give_turn(lane);
	spin_unlock(&pace_lock);
}

void o2ib_teardown_end_turn(void)
{
	spin_lock(&pace_lock);
	nr_under_way--;
	any_ended = true;
	give_turns();
	spin_unlock(&pace_lock);
}

/* No lane is left, so nothing starts the timer again. */
void o2ib_pacing_exit(void)
{
	cancel_delayed_work_sync(&pace_review);
}
