// SPDX-License-Identifier: GPL-2.0
/* What works when memory has run out. Every suite checks for large allocations. */
#include "traffic.h"

static const struct shape megabyte = { PAGES, 0, O2IB_MTU };

static void an_open_connection_moves_a_megabyte(struct kunit *test)
{
	rig_start(test, 32, 32);
	both_ways(test, megabyte, megabyte);
	WRITE_ONCE(fake.out_of_memory, true);
	both_ways(test, megabyte, megabyte);
	both_ways(test, (struct shape){ PAGES, 1, O2IB_MTU }, megabyte);
	both_ways(test, (struct shape){ GAPS, 0, 100 }, (struct shape){ GAPS, 0, 100 });
}

/* B has one region, and A has more PUTs under way than there are reserved lists. */
static void transfers_take_turns_with_the_reserve(struct kunit *test)
{
	struct trip *trips[80];
	int i;

	rig_start(test, 128, 128);
	rig_check_traffic(test);
	WRITE_ONCE(fake.out_of_memory, true);
	for (i = 0; i < ARRAY_SIZE(trips); i++) {
		trips[i] = rig_trip(test, TAKE, area_new(test, PAGES, 0, 9000));
		rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, area_new(test, PAGES, 0, 9000),
			 trips[i]);
	}
	for (i = 0; i < ARRAY_SIZE(trips); i++)
		EXPECT_OUTCOME(test, trips[i]->sent, O2IB_OK, 9000);
}

/* A sink with gaps needs pages to bounce through, and no reserve has those. */
static void a_transfer_waits_for_memory(struct kunit *test)
{
	struct trip *trip = rig_trip(test, TAKE, area_new(test, GAPS, 0, 9000));
	struct area *source = area_new(test, PAGES, 0, 9000);

	rig_start(test, 8, 8);
	rig_check_traffic(test);
	WRITE_ONCE(fake.out_of_memory, true);
	area_fill(source, 5);
	rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, source, trip);
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(rig_conn(rig.b)->short_of_memory)));
	KUNIT_EXPECT_EQ(test, atomic_read(&trip->received.finishes), 0);

	WRITE_ONCE(fake.out_of_memory, false);
	EXPECT_OUTCOME(test, trip->received, O2IB_OK, 9000);
	KUNIT_EXPECT_TRUE(test, area_holds(trip->pages, 5, 9000));
}

static void dialling_fails_cleanly_and_recovers(struct kunit *test)
{
	struct trip *trip = rig_trip(test, DISCARD, NULL);

	rig_start(test, 8, 8);
	WRITE_ONCE(fake.out_of_memory, true);
	rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, NULL, trip);
	EXPECT_OUTCOME(test, trip->sent, O2IB_NO_MEMORY, 0);
	KUNIT_EXPECT_TRUE(test, trip->sent.result.unsent);

	WRITE_ONCE(fake.out_of_memory, false);
	rig_check_traffic(test);
}

/* Their ends lie in the second piece of a buffer, at both nodes. */
static void the_largest_messages_are_summed_whole(struct kunit *test)
{
	struct shape shape = { GAPS, 0, O2IB_MAX_SHORT_GET };
	int i;

	o2ib_params.large_messages = 1;
	o2ib_params.cksum = 1;
	rig_start(test, 8, 8);
	for (i = 0; i < o2ib_receive_buffers(8); i++, shape.length -= 31)
		both_ways(test, shape, shape);
	KUNIT_EXPECT_EQ(test, atomic_read(&fake.regions), 0);
}

static struct kunit_case memory_cases[] = {
	KUNIT_CASE_SLOW(an_open_connection_moves_a_megabyte),
	KUNIT_CASE_SLOW(transfers_take_turns_with_the_reserve),
	KUNIT_CASE_SLOW(a_transfer_waits_for_memory),
	KUNIT_CASE_SLOW(dialling_fails_cleanly_and_recovers),
	KUNIT_CASE_SLOW(the_largest_messages_are_summed_whole),
	{}
};

RIG_SUITE("o2iblnd_memory", memory_cases);
