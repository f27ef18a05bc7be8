// SPDX-License-Identifier: GPL-2.0
/* The data path, on a device that enforces the rules of real hardware. */
#include "traffic.h"

static void full_size(struct kunit *test, enum layout layout, u32 offset)
{
	struct shape shape = { layout, offset, O2IB_MTU };

	both_ways(test, shape, shape);
}

static void sizes_and_layouts(struct kunit *test)
{
	static const u32 sizes[] = { 0, 1, 3976, 3977, 4096, 65537 };
	int i;

	rig_start(test, 8, 8);
	for (i = 0; i < ARRAY_SIZE(sizes); i++)
		all_layouts(test, sizes[i]);
	KUNIT_EXPECT_GT(test, fake.inline_sends, 0);
	KUNIT_EXPECT_GT(test, fake.longest_chain, 2);
}

static void only_awkward_sinks_bounce(struct kunit *test)
{
	rig_start(test, 8, 8);
	full_size(test, PAGES, 4095);
	full_size(test, CONTIGUOUS, 1);
	transfer(test, O2IB_HDR_PUT, (struct shape){ GAPS, 1, 65537 },
		 (struct shape){ PAGES, 1, 65537 });
	KUNIT_EXPECT_EQ(test, o2ib_ni_stat(rig.a, O2IB_STAT_BOUNCES), 0);
	KUNIT_EXPECT_EQ(test, o2ib_ni_stat(rig.b, O2IB_STAT_BOUNCES), 0);

	full_size(test, GAPS, 1);
	KUNIT_EXPECT_EQ(test, o2ib_ni_stat(rig.a, O2IB_STAT_BOUNCES), 1);
	KUNIT_EXPECT_EQ(test, o2ib_ni_stat(rig.b, O2IB_STAT_BOUNCES), 1);
}

static void merged_mappings_and_checksums(struct kunit *test)
{
	fake.merge_segments = true;
	o2ib_params.cksum = 1;
	rig_start(test, 8, 8);
	all_layouts(test, 1000);
	all_layouts(test, 65537);
}

static void truncation(struct kunit *test)
{
	static const u32 sizes[] = { 0, 100, 5000, 20000 };
	int ours, theirs;

	rig_start(test, 8, 8);
	for (ours = 1; ours < ARRAY_SIZE(sizes); ours++)
		for (theirs = 0; theirs < ARRAY_SIZE(sizes); theirs++)
			both_ways(test, (struct shape){ GAPS, 5, sizes[ours] },
				  (struct shape){ PAGES, 9, sizes[theirs] });
}

static void no_match(struct kunit *test)
{
	struct area *pages = area_new(test, PAGES, 0, 8192);
	struct trip *put = rig_trip(test, DISCARD, NULL);
	struct trip *get = rig_trip(test, DISCARD, NULL);

	rig_start(test, 8, 8);
	rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, pages, put);
	EXPECT_OUTCOME(test, put->sent, O2IB_OK, 0);
	rig_send(test, rig.a, NID_B, O2IB_HDR_GET, pages, get);
	EXPECT_OUTCOME(test, get->reply, O2IB_NO_MATCH, 0);
	EXPECT_OUTCOME(test, get->sent, O2IB_OK, 0);
	KUNIT_EXPECT_TRUE(test, area_holds(pages, 0, 0));
}

static void both_directions_saturated(struct kunit *test)
{
	rig_start(test, 128, 8);
	rig_check_traffic(test);
	saturate(test, 40000);
	KUNIT_EXPECT_EQ(test, rig_conn(rig.a)->limits.depth, 8);
	KUNIT_EXPECT_GT(test, o2ib_ni_stat(rig.a, O2IB_STAT_CREDIT_STALLS), 0);
	KUNIT_EXPECT_EQ(test, o2ib_ni_stat(rig.a, O2IB_STAT_DIALS), 2);
}

/* The queue is far shorter than one transfer, and regions are as siw's. */
static void small_device(struct kunit *test)
{
	fake.device.attrs.max_qp_wr = 10;
	fake.device.attrs.max_cqe = 12;
	fake.device.attrs.max_send_sge = 1;
	fake.device.attrs.max_fast_reg_page_list_len = O2IB_MTU / PAGE_SIZE;
	fake.max_inline = 0;
	rig_start(test, 32, 32);
	full_size(test, PAGES, 1);
	KUNIT_EXPECT_EQ(test, rig_conn(rig.a)->limits.depth, 3);
	KUNIT_EXPECT_EQ(test, o2ib_ni_stat(rig.b, O2IB_STAT_BOUNCES), 1);
	saturate(test, 40000);
}

static void inline_is_used_only_if_granted(struct kunit *test)
{
	fake.grants_no_inline = true;
	rig_start(test, 8, 8);
	rig_check_traffic(test);
	KUNIT_EXPECT_EQ(test, fake.inline_sends, 0);
}

static void soft_roce_gets_nothing_inline(struct kunit *test)
{
	fake.device.ops.driver_id = RDMA_DRIVER_RXE;
	rig_start(test, 8, 8);
	rig_check_traffic(test);
	KUNIT_EXPECT_EQ(test, fake.inline_sends, 0);
}

static void iwarp(struct kunit *test)
{
	fake.iwarp = true;
	rig_start(test, 32, 8);
	all_layouts(test, 3976);
	saturate(test, 40000);
	KUNIT_EXPECT_EQ(test, rig_conn(rig.a)->limits.depth, 8);
	KUNIT_EXPECT_EQ(test, o2ib_ni_stat(rig.a, O2IB_STAT_DIALS), 1);
}

static void await_all(struct kunit *test)
{
	int i;

	for (i = 0; i < FLOOD; i++)
		KUNIT_ASSERT_TRUE(test, finished(flood_trips[i]->sent));
	KUNIT_ASSERT_TRUE(test, rig_no_conns());
}

/* The completion queue holds a flush of both queues when they are full. */
static void error_with_a_full_window(struct kunit *test)
{
	fake.device.attrs.max_qp_wr = 20;
	fake.device.attrs.max_send_sge = 1;
	rig_start(test, 8, 8);
	rig_check_traffic(test);
	fake.paused = true;
	flood(test, 100000);
	fake.hold_writes = true;
	fake_resume();
	/* Slots are counted before they are posted, and the error needs a request. */
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(fake.write_held)));
	KUNIT_ASSERT_TRUE(test, eventually(!o2ib_sq_room(&rig_conn(rig.a)->sq)));
	fake_fail_qp(rig_conn(rig.a)->qp, IB_WC_RETRY_EXC_ERR);
	await_all(test);
	/* One of A's bulk PUTs. B's sends may meet the same error, or a disconnect. */
	EXPECT_OUTCOME(test, flood_trips[1]->sent, O2IB_SEND_TIMEOUT, 0);
	fake.hold_writes = false;
	rig_check_traffic(test);
}

static void failed_post_at_each_position(struct kunit *test)
{
	struct area *source = area_new(test, GAPS, 0, 20000);
	struct area *sink = area_new(test, PAGES, 0, 20000);
	int position;

	fake.device.attrs.max_send_sge = 2;
	rig_start(test, 8, 8);
	for (position = 1; !fake.fail_wr; position++) {
		struct trip *trip = rig_trip(test, TAKE, sink);

		fake.fail_wr = position;
		rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, source, trip);
		KUNIT_ASSERT_TRUE(test, finished(trip->sent));
		KUNIT_ASSERT_TRUE(test, position == 1 || finished(trip->received));
		if (!fake.fail_wr)
			KUNIT_ASSERT_TRUE(test, rig_no_conns());
	}
	/* A request, a registration, an offer, four writes, DONE, invalidate. */
	KUNIT_EXPECT_EQ(test, atomic_read(&rig.closed[O2IB_DEVICE_ERROR]), 9);
	fake.fail_wr = 0;
	rig_check_traffic(test);
}

static void failed_mappings_leak_nothing(struct kunit *test)
{
	struct area *pages = area_new(test, PAGES, 0, 8192);
	int objects, i;

	rig_start(test, 8, 8);
	both_ways(test, (struct shape){ PAGES, 0, 8192 },
		  (struct shape){ PAGES, 0, 8192 });
	objects = atomic_read(&o2ib_objects.mrs);

	fake.short_mappings = true;
	for (i = 0; i < 2000; i++) {
		struct trip *trip = rig_trip(test, TAKE, pages);

		if (i % 50) {
			rig_send(test, rig.a, NID_B, O2IB_HDR_GET, pages, trip);
			EXPECT_OUTCOME(test, trip->reply, O2IB_MAP_FAILED, 0);
			KUNIT_EXPECT_TRUE(test, trip->sent.result.unsent);
		} else {
			rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, pages, trip);
			EXPECT_OUTCOME(test, trip->sent, O2IB_PEER_FAILED, 0);
			EXPECT_OUTCOME(test, trip->received, O2IB_MAP_FAILED, 0);
		}
	}
	fake.short_mappings = false;
	KUNIT_EXPECT_LE(test, atomic_read(&o2ib_objects.mrs), objects);
	expect_one_connection(test);
}

static void only_a_send_fills_a_buffer(struct kunit *test)
{
	struct trip *trip = rig_trip(test, DISCARD, NULL);

	rig_start(test, 8, 8);
	rig_check_traffic(test);
	fake.sends_arrive_as_writes = true;
	rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, NULL, trip);
	KUNIT_ASSERT_TRUE(test, rig_no_conns());
	KUNIT_EXPECT_EQ(test, atomic_read(&rig.closed[O2IB_BAD_TYPE]), 1);
	KUNIT_EXPECT_EQ(test, trip->order, 0);
}

static void malformed_messages_are_refused(struct kunit *test)
{
	struct o2ib_message message = {
		.peer = NID_B,
		.hdr.type = cpu_to_le32(O2IB_HDR_PUT),
		.hdr.payload_length = cpu_to_le32(101),
		.data = area_new(test, PAGES, 0, 100)->iter,
	};

	rig_start(test, 8, 8);
	KUNIT_EXPECT_EQ(test, o2ib_send(rig.a, &message), -EINVAL);
	message.data.count = O2IB_MTU;
	KUNIT_EXPECT_EQ(test, o2ib_send(rig.a, &message), -EINVAL);
	message.hdr.payload_length = 0;
	message.peer = O2IB_NID_LO;
	KUNIT_EXPECT_EQ(test, o2ib_send(rig.a, &message), -EINVAL);
	message.peer = NID_B;
	message.hdr.type = cpu_to_le32(4);
	KUNIT_EXPECT_EQ(test, o2ib_send(rig.a, &message), -EINVAL);
}

static struct kunit_case transfer_cases[] = {
	KUNIT_CASE_SLOW(sizes_and_layouts),
	KUNIT_CASE_SLOW(only_awkward_sinks_bounce),
	KUNIT_CASE_SLOW(merged_mappings_and_checksums),
	KUNIT_CASE_SLOW(truncation),
	KUNIT_CASE_SLOW(no_match),
	KUNIT_CASE_SLOW(both_directions_saturated),
	KUNIT_CASE_SLOW(small_device),
	KUNIT_CASE_SLOW(inline_is_used_only_if_granted),
	KUNIT_CASE_SLOW(soft_roce_gets_nothing_inline),
	KUNIT_CASE_SLOW(iwarp),
	KUNIT_CASE_SLOW(error_with_a_full_window),
	KUNIT_CASE_SLOW(failed_post_at_each_position),
	KUNIT_CASE_SLOW(failed_mappings_leak_nothing),
	KUNIT_CASE_SLOW(only_a_send_fills_a_buffer),
	KUNIT_CASE_SLOW(malformed_messages_are_refused),
	{}
};

RIG_SUITE("o2iblnd_transfer", transfer_cases);
