// SPDX-License-Identifier: GPL-2.0
/* Pages that stand in for a GPU's memory go by RDMA, or not at all. */
#include "traffic.h"

static atomic_t mappings;

static int map(struct device *device, struct scatterlist *sg, int count,
	       enum dma_data_direction direction)
{
	atomic_inc(&mappings);
	return fake_map_sg(NULL, sg, count, direction);
}

static void unmap(struct device *device, struct scatterlist *sg, int count,
		  enum dma_data_direction direction)
{
	fake_unmap_sg(NULL, sg, count, direction);
}

static const struct o2ib_mapper gpu = { map, unmap };

static void start(struct kunit *test)
{
	atomic_set(&mappings, 0);
	o2ib_params.large_messages = 1;
	rig_start(test, 8, 8);
}

static void a_short_message_is_not_copied(struct kunit *test)
{
	struct area *source = area_new(test, PAGES, 0, 100), *sink = area_new(test, PAGES, 0, 100);
	struct trip *put = rig_trip(test, TAKE, area_new(test, PAGES, 0, 100));
	struct trip *get = rig_trip(test, TAKE, put->pages);

	start(test);
	area_fill(source, 4);
	put->senders_mapper = &gpu;
	rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, source, put);
	EXPECT_OUTCOME(test, put->received, O2IB_OK, 100);

	get->senders_mapper = &gpu;
	rig_send(test, rig.a, NID_B, O2IB_HDR_GET, sink, get);
	EXPECT_OUTCOME(test, get->reply, O2IB_OK, 100);
	KUNIT_EXPECT_TRUE(test, area_holds(sink, 4, 100));
	KUNIT_EXPECT_EQ(test, atomic_read(&mappings), 2);
}

/* B answers with @layout in GPU memory, and that must stay as it was. */
static struct trip *expect_refusal(struct kunit *test, enum o2ib_hdr_type type, enum layout layout,
				   u32 length, enum o2ib_reason reason)
{
	struct trip *trip = rig_trip(test, PARK, area_new(test, layout, 0, length));
	struct area *theirs = area_new(test, PAGES, 0, length);

	area_fill(type == O2IB_HDR_PUT ? theirs : trip->pages, 4);
	rig_send(test, rig.a, NID_B, type, theirs, trip);
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(trip->parked)));
	KUNIT_ASSERT_EQ(test, o2ib_receive_with(trip->parked, &trip->pages->iter, &trip->received,
						&gpu), 0);
	EXPECT_OUTCOME(test, trip->received, reason, 0);
	KUNIT_EXPECT_TRUE(test, area_holds(type == O2IB_HDR_PUT ? trip->pages : theirs, 4, 0));
	return trip;
}

static void what_needs_a_copy_fails_alone(struct kunit *test)
{
	struct trip *trip;

	start(test);
	expect_refusal(test, O2IB_HDR_PUT, PAGES, 4096, O2IB_CANNOT_COPY);
	trip = expect_refusal(test, O2IB_HDR_GET, PAGES, 4096, O2IB_CANNOT_COPY);
	EXPECT_OUTCOME(test, trip->reply, O2IB_PEER_FAILED, 0);
	trip = expect_refusal(test, O2IB_HDR_PUT, GAPS, 9000, O2IB_MAP_FAILED);
	EXPECT_OUTCOME(test, trip->sent, O2IB_PEER_FAILED, 0);

	rig_check_traffic(test);
	KUNIT_EXPECT_EQ(test, o2ib_ni_stat(rig.b, O2IB_STAT_ESTABLISHED), 1);
}

static unsigned int measure(struct device *device, unsigned int other)
{
	return other + 1;
}

static void the_owner_measures_the_distance(struct kunit *test)
{
	start(test);
	KUNIT_EXPECT_EQ(test, o2ib_ni_distance(rig.a, measure, 6), 7);
}

static struct kunit_case mapper_cases[] = {
	KUNIT_CASE_SLOW(a_short_message_is_not_copied),
	KUNIT_CASE_SLOW(what_needs_a_copy_fails_alone),
	KUNIT_CASE_SLOW(the_owner_measures_the_distance),
	{}
};

RIG_SUITE("o2iblnd_mapper", mapper_cases);
