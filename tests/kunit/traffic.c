// SPDX-License-Identifier: GPL-2.0
#include "traffic.h"

/* Starts one message from A, with @length bytes at each end. */
struct trip *send_to_b(struct kunit *test, enum o2ib_hdr_type type, enum manner manner, u32 length)
{
	struct trip *trip = rig_trip(test, manner, area_new(test, PAGES, 0, length));

	rig_send(test, rig.a, NID_B, type, area_new(test, PAGES, 0, length), trip);
	return trip;
}

/* Moves one message from A's @ours to B's @theirs or, for a GET, back. */
void transfer(struct kunit *test, enum o2ib_hdr_type type,
	      struct shape ours, struct shape theirs)
{
	struct area *here = area_new(test, ours.layout, ours.offset, ours.length);
	struct area *there = area_new(test, theirs.layout, theirs.offset,
				      theirs.length);
	struct trip *trip = rig_trip(test, TAKE, there);
	u32 length = min(ours.length, theirs.length);
	bool get = type == O2IB_HDR_GET;

	area_fill(get ? there : here, 7);
	rig_send(test, rig.a, NID_B, type, here, trip);
	EXPECT_OUTCOME(test, trip->received, O2IB_OK, length);
	if (get) {
		EXPECT_OUTCOME(test, trip->reply, O2IB_OK, length);
		EXPECT_OUTCOME(test, trip->sent, O2IB_OK, 0);
	} else {
		u32 copied = o2ib_max_copied(o2ib_enabled_extensions());

		EXPECT_OUTCOME(test, trip->sent, O2IB_OK,
			       ours.length > copied ? length : ours.length);
	}
	KUNIT_EXPECT_EQ(test, get ? trip->reply.valid_keys :
				    trip->received.valid_keys, 0);
	KUNIT_EXPECT_TRUE_MSG(test, area_holds(get ? here : there, 7, length),
			      "type %d: %u at %u in layout %d, %u at %u in layout %d",
			      type, ours.length, ours.offset, ours.layout,
			      theirs.length, theirs.offset, theirs.layout);
	area_free(test, here);
	area_free(test, there);
}

void both_ways(struct kunit *test, struct shape ours, struct shape theirs)
{
	transfer(test, O2IB_HDR_PUT, ours, theirs);
	if (ours.length > O2IB_MAX_IMMEDIATE)
		transfer(test, O2IB_HDR_GET, ours, theirs);
}

void all_layouts(struct kunit *test, u32 length)
{
	static const u32 offsets[] = { 0, 1, 4095 };
	int ours, theirs;

	for (ours = 0; ours < LAYOUTS; ours++)
		for (theirs = 0; theirs < LAYOUTS; theirs++)
			both_ways(test,
				  (struct shape){ ours, offsets[theirs], length },
				  (struct shape){ theirs, offsets[ours], length });
}

/* Whatever went before, traffic flows, and A has never had to connect again. */
void expect_one_connection(struct kunit *test)
{
	rig_check_traffic(test);
	KUNIT_EXPECT_EQ(test, o2ib_ni_stat(rig.a, O2IB_STAT_DIALS), 1);
}

struct trip *flood_trips[FLOOD];
static struct area *flooded[FLOOD];	/* the senders' pages */

void flood(struct kunit *test, u32 bulk)
{
	int i;

	for (i = 0; i < FLOOD; i++) {
		u32 length = i % 3 ? bulk : 300;
		bool get = i % 3 == 2 && bulk > O2IB_MAX_IMMEDIATE;

		flooded[i] = area_new(test, GAPS, i, length);
		flood_trips[i] = rig_trip(test, TAKE,
					  area_new(test, PAGES, i, length));
		area_fill(get ? flood_trips[i]->pages : flooded[i], i);
		rig_send(test, i % 2 ? rig.a : rig.b, i % 2 ? NID_B : NID_A,
			 get ? O2IB_HDR_GET : O2IB_HDR_PUT, flooded[i], flood_trips[i]);
	}
}

void saturate(struct kunit *test, u32 bulk)
{
	int i;

	fake.paused = true;
	flood(test, bulk);
	fake_resume();
	for (i = 0; i < FLOOD; i++) {
		u32 length = iov_iter_count(&flooded[i]->iter);
		struct trip *trip = flood_trips[i];
		bool get = i % 3 == 2 && bulk > O2IB_MAX_IMMEDIATE;

		EXPECT_OUTCOME(test, trip->received, O2IB_OK, length);
		EXPECT_OUTCOME(test, *(get ? &trip->reply : &trip->sent), O2IB_OK,
			       length);
		KUNIT_EXPECT_TRUE(test, area_holds(get ? flooded[i] : trip->pages, i,
						   length));
	}
}
