// SPDX-License-Identifier: GPL-2.0
/* What an owner that allows any order gains, and what any other keeps. */
#include "traffic.h"

#define DEPTH	8

static void deliveries_pass_those_that_block(struct kunit *test)
{
	struct trip *blocked[3];
	int i;

	rig_start(test, DEPTH, DEPTH);
	o2ib_ni_allow_any_order(rig.b);
	for (i = 0; i < ARRAY_SIZE(blocked); i++)
		blocked[i] = send_to_b(test, O2IB_HDR_PUT, BLOCK, 100);
	for (i = 0; i < 2 * DEPTH; i++)
		EXPECT_OUTCOME(test, send_to_b(test, O2IB_HDR_PUT, TAKE, 9000)->received,
			       O2IB_OK, 9000);

	complete_all(&rig.unblock);
	for (i = 0; i < ARRAY_SIZE(blocked); i++)
		EXPECT_OUTCOME(test, blocked[i]->received, O2IB_OK, 100);
}

static void by_default_they_wait(struct kunit *test)
{
	struct trip *first, *second;

	rig_start(test, DEPTH, DEPTH);
	first = send_to_b(test, O2IB_HDR_PUT, BLOCK, 100);
	second = send_to_b(test, O2IB_HDR_PUT, TAKE, 100);
	EXPECT_OUTCOME(test, second->sent, O2IB_OK, 100);
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(o2ib_lane_of(rig_conn(rig.b))->held_up)));
	msleep(200);
	KUNIT_EXPECT_EQ(test, READ_ONCE(second->order), 0);

	complete_all(&rig.unblock);
	EXPECT_OUTCOME(test, second->received, O2IB_OK, 100);
	KUNIT_EXPECT_LT(test, first->order, second->order);
}

static void a_flood_is_delivered_once_by_helpers(struct kunit *test)
{
	rig_start(test, 32, 32);
	o2ib_ni_allow_any_order(rig.a);
	o2ib_ni_allow_any_order(rig.b);
	rig.delivery_ms = 1;
	rig_check_traffic(test);
	KUNIT_EXPECT_EQ(test, atomic_read(&rig.by_helpers), 0);
	saturate(test, 9000);
	KUNIT_EXPECT_GT(test, atomic_read(&rig.by_helpers), FLOOD / 8);
}

/* As if a full window of A's requests were still unanswered. */
static struct trip *small_behind_bulk(struct kunit *test)
{
	struct o2ib_conn *conn;

	rig_check_traffic(test);
	conn = rig_conn(rig.a);
	scoped_guard(mutex, &conn->lock)
		conn->credits.reserved = 0;
	send_to_b(test, O2IB_HDR_PUT, TAKE, 9000);
	return send_to_b(test, O2IB_HDR_PUT, TAKE, 100);
}

static void return_reserved_credits(void)
{
	struct o2ib_conn *conn = rig_conn(rig.a);

	guard(mutex)(&conn->lock);
	conn->credits.reserved = DEPTH;
	o2ib_lane_push(o2ib_lane_of(conn));
}

static void a_small_message_passes_a_request(struct kunit *test)
{
	rig_start(test, DEPTH, DEPTH);
	o2ib_ni_allow_any_order(rig.a);
	EXPECT_OUTCOME(test, small_behind_bulk(test)->received, O2IB_OK, 100);
	KUNIT_EXPECT_EQ(test, rig_conn(rig.a)->queued[O2IB_STEP_CREDIT], 1);
	return_reserved_credits();
}

static void by_default_it_does_not(struct kunit *test)
{
	struct trip *small;

	rig_start(test, DEPTH, DEPTH);
	small = small_behind_bulk(test);
	KUNIT_EXPECT_EQ(test, rig_conn(rig.a)->queued[O2IB_STEP_CREDIT], 2);
	return_reserved_credits();
	EXPECT_OUTCOME(test, small->received, O2IB_OK, 100);
}

static struct kunit_case order_cases[] = {
	KUNIT_CASE_SLOW(deliveries_pass_those_that_block),
	KUNIT_CASE_SLOW(by_default_they_wait),
	KUNIT_CASE_SLOW(a_flood_is_delivered_once_by_helpers),
	KUNIT_CASE_SLOW(a_small_message_passes_a_request),
	KUNIT_CASE_SLOW(by_default_it_does_not),
	{}
};

RIG_SUITE("o2iblnd_order", order_cases);
