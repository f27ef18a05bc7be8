// SPDX-License-Identifier: GPL-2.0
/* The protocol's extensions. The other suites run with none. */
#include "traffic.h"

#define ALL	(O2IB_EXT_PACK | O2IB_EXT_LARGE | O2IB_EXT_INVALIDATE)

static const struct shape one_page = { PAGES, 0, 4096 };
static const struct shape two_pages = { PAGES, 0, 8192 };

static void enable(u8 extensions)
{
	o2ib_params.pack_messages = !!(extensions & O2IB_EXT_PACK);
	o2ib_params.large_messages = !!(extensions & O2IB_EXT_LARGE);
	o2ib_params.remote_invalidate = !!(extensions & O2IB_EXT_INVALIDATE);
}

static void await_quiet(struct kunit *test)
{
	const struct o2ib_sq *a = &rig_conn(rig.a)->sq, *b = &rig_conn(rig.b)->sq;

	KUNIT_ASSERT_TRUE(test, eventually(a->done == a->next && b->done == b->next));
}

static void connect_with(struct kunit *test, u8 extensions)
{
	enable(extensions);
	rig_start(test, 8, 8);
	transfer(test, O2IB_HDR_PUT, (struct shape){}, (struct shape){});
	await_quiet(test);
	KUNIT_ASSERT_EQ(test, rig_conn(rig.a)->limits.extensions, extensions);
	KUNIT_ASSERT_EQ(test, rig_conn(rig.b)->limits.extensions, extensions);
}

static void every_combination(struct kunit *test)
{
	u8 extensions;

	o2ib_params.cksum = 1;
	rig_start(test, 8, 8);
	for (extensions = 1; extensions <= ALL; extensions++) {
		enable(extensions);
		saturate(test, extensions & O2IB_EXT_LARGE && extensions != ALL ?
			       4096 : 9000);
		KUNIT_EXPECT_EQ(test, rig_conn(rig.a)->limits.extensions, extensions);
		o2ib_disconnect(rig.a, NID_B);
		KUNIT_ASSERT_TRUE(test, rig_no_conns());
	}
}

static void a_page_needs_no_key(struct kunit *test)
{
	static const u32 sizes[] = { 3977, 4096, 4488 };
	int i;

	connect_with(test, ALL);
	for (i = 0; i < ARRAY_SIZE(sizes); i++)
		all_layouts(test, sizes[i]);
	both_ways(test, one_page, (struct shape){ GAPS, 1, 100 });
	both_ways(test, one_page, (struct shape){});
	KUNIT_EXPECT_EQ(test, atomic_read(&o2ib_objects.mrs), 0);

	all_layouts(test, 4489);
	KUNIT_EXPECT_EQ(test, atomic_read(&o2ib_objects.mrs), 2);
}

static void names(struct kunit *test)
{
	KUNIT_EXPECT_STREQ(test, o2ib_extension_names(0), "none");
	KUNIT_EXPECT_STREQ(test, o2ib_extension_names(O2IB_EXT_LARGE), "large");
	KUNIT_EXPECT_STREQ(test, o2ib_extension_names(ALL & ~O2IB_EXT_LARGE),
			   "pack invalidate");
}

static void a_short_get_can_miss(struct kunit *test)
{
	struct area *pages = area_new(test, PAGES, 0, 4096);
	struct trip *get = rig_trip(test, DISCARD, NULL);

	connect_with(test, ALL);
	rig_send(test, rig.a, NID_B, O2IB_HDR_GET, pages, get);
	EXPECT_OUTCOME(test, get->reply, O2IB_NO_MATCH, 0);
	KUNIT_EXPECT_TRUE(test, area_holds(pages, 0, 0));
}

/* Sends @trips, which wait for credits and then all get theirs at once. */
static void send_together(struct kunit *test, struct trip **trips, int count)
{
	struct trip *parked[8];
	int nr_parked = 0, i;

	while (READ_ONCE(rig_conn(rig.a)->credits.send)) {
		parked[nr_parked] = rig_trip(test, PARK, NULL);
		rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, NULL, parked[nr_parked]);
		KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(parked[nr_parked]->parked)));
		nr_parked++;
	}
	for (i = 0; i < count; i++) {
		struct area *source = area_new(test, PAGES, 0, 100 + i);

		area_fill(source, i);
		rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, source, trips[i]);
	}
	while (nr_parked--)
		o2ib_discard(parked[nr_parked]->parked);
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(trips[count - 1]->order)));
}

static u64 posts_of(struct o2ib_ni *ni)
{
	return o2ib_ni_stat(ni, O2IB_STAT_POSTS);
}

static void send_empty(struct kunit *test, struct trip **trips, int count)
{
	int i;

	for (i = 0; i < count; i++) {
		trips[i] = rig_trip(test, DISCARD, NULL);
		rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, NULL, trips[i]);
	}
}

static void only_a_busy_device_delays_a_message(struct kunit *test)
{
	struct trip *trips[6];
	u64 posts;
	int i;

	connect_with(test, O2IB_EXT_PACK);
	posts = posts_of(rig.a);
	fake.paused = true;
	send_empty(test, trips, 2);
	KUNIT_EXPECT_EQ(test, posts_of(rig.a), posts + 2);
	send_empty(test, trips + 2, 4);
	/* Only the watchdog, which looks once a second, may have sent them. */
	KUNIT_EXPECT_LE(test, posts_of(rig.a), posts + 3);

	fake_resume();
	for (i = 0; i < ARRAY_SIZE(trips); i++) {
		KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(trips[i]->order)));
		KUNIT_EXPECT_EQ(test, trips[i]->order, trips[0]->order + i);
	}
	KUNIT_EXPECT_GE(test, o2ib_ni_stat(rig.a, O2IB_STAT_PACKED), 2);
}

/* All but the last burst are there to make regions. Soft-RoCE is the strictest about order. */
static void bulk_requests_share_a_send(struct kunit *test)
{
	struct trip *ahead[2], *trips[4];
	struct area *sinks[4];
	u64 packed;
	int burst, i;

	fake.device.ops.driver_id = RDMA_DRIVER_RXE;
	connect_with(test, O2IB_EXT_PACK);
	saturate(test, 9000);
	for (burst = 0; burst < 2; burst++) {
		await_quiet(test);
		packed = o2ib_ni_stat(rig.a, O2IB_STAT_PACKED);
		fake.paused = true;
		send_empty(test, ahead, ARRAY_SIZE(ahead));
		for (i = 0; i < ARRAY_SIZE(trips); i++) {
			sinks[i] = area_new(test, PAGES, 0, 9000);
			trips[i] = rig_trip(test, TAKE, area_new(test, PAGES, 0, 9000));
			area_fill(trips[i]->pages, i);
			rig_send(test, rig.a, NID_B, O2IB_HDR_GET, sinks[i], trips[i]);
		}
		fake_resume();
		for (i = 0; i < ARRAY_SIZE(trips); i++) {
			EXPECT_OUTCOME(test, trips[i]->reply, O2IB_OK, 9000);
			KUNIT_EXPECT_TRUE(test, area_holds(sinks[i], i, 9000));
		}
	}
	KUNIT_EXPECT_GT(test, o2ib_ni_stat(rig.a, O2IB_STAT_PACKED), packed);
}

/* Leaves A's device paused with a message in its queue, and a GET sent after that. */
static struct trip *get_behind_a_send(struct kunit *test)
{
	struct trip *get = rig_trip(test, TAKE, area_new(test, PAGES, 0, 9000)), *ahead;

	enable(O2IB_EXT_PACK);
	rig_start(test, 32, 32);
	transfer(test, O2IB_HDR_GET, two_pages, two_pages);
	await_quiet(test);
	fake.paused = true;
	send_empty(test, &ahead, 1);
	rig_send(test, rig.a, NID_B, O2IB_HDR_GET, area_new(test, PAGES, 0, 9000), get);
	return get;
}

static unsigned int unsent(struct o2ib_ni *ni)
{
	struct o2ib_conn *conn = rig_conn(ni);

	guard(mutex)(&conn->lock);
	return conn->queued[O2IB_STEP_CREDIT];
}

/* As the watchdog would, within a second. */
static void push(struct o2ib_ni *ni)
{
	struct o2ib_conn *conn = rig_conn(ni);

	guard(mutex)(&conn->lock);
	o2ib_lane_push(o2ib_lane_of(conn));
}

static void push_without_reserved_credits(struct o2ib_ni *ni)
{
	struct o2ib_conn *conn = rig_conn(ni);
	unsigned int reserved;

	guard(mutex)(&conn->lock);
	reserved = conn->credits.reserved;
	conn->credits.reserved = 0;
	o2ib_lane_push(o2ib_lane_of(conn));
	conn->credits.reserved = reserved;
}

static void an_adapter_holds_no_sink(struct kunit *test)
{
	struct trip *get = get_behind_a_send(test);

	KUNIT_EXPECT_EQ(test, unsent(rig.a), 0);
	fake_resume();
	EXPECT_OUTCOME(test, get->reply, O2IB_OK, 9000);
}

static void a_held_sink_keeps_its_place(struct kunit *test)
{
	struct trip *get, *small;

	fake.device.ops.driver_id = RDMA_DRIVER_RXE;
	get = get_behind_a_send(test);
	send_empty(test, &small, 1);
	KUNIT_EXPECT_EQ(test, unsent(rig.a), 2);

	fake_resume();
	EXPECT_OUTCOME(test, get->reply, O2IB_OK, 9000);
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(small->order)));
	KUNIT_EXPECT_LT(test, get->order, small->order);
}

static void only_a_few_requests_pass_a_held_sink(struct kunit *test)
{
	struct trip *get, *small;
	int passed;

	fake.device.ops.driver_id = RDMA_DRIVER_RXE;
	get = get_behind_a_send(test);
	o2ib_ni_allow_any_order(rig.a);
	for (passed = 0; passed < 30 && unsent(rig.a) == 1; passed++) {
		/* A moment in which it could not have gone must not start the count again. */
		push_without_reserved_credits(rig.a);
		send_empty(test, &small, 1);
		push(rig.a);
	}
	KUNIT_EXPECT_EQ(test, unsent(rig.a), 0);
	KUNIT_EXPECT_GE(test, passed, 24);

	fake_resume();
	EXPECT_OUTCOME(test, get->reply, O2IB_OK, 9000);
}

static void a_held_sink_fills_no_queue(struct kunit *test)
{
	struct trip *get, *small;

	fake.device.ops.driver_id = RDMA_DRIVER_RXE;
	get = get_behind_a_send(test);
	o2ib_params.max_queued = 1;
	send_empty(test, &small, 1);
	fake_resume();
	EXPECT_OUTCOME(test, get->reply, O2IB_OK, 9000);
	EXPECT_OUTCOME(test, small->sent, O2IB_OK, 0);
}

/* How many of four small messages wait, when the device takes none. */
static unsigned int gathered_of_four(struct kunit *test)
{
	struct trip *trips[4];
	unsigned int gathered;

	await_quiet(test);
	flush_workqueue(o2ib_data_wq);
	fake.paused = true;
	send_empty(test, trips, ARRAY_SIZE(trips));
	gathered = unsent(rig.a);
	fake_resume();
	EXPECT_OUTCOME(test, trips[3]->sent, O2IB_OK, 0);
	return gathered;
}

static void nothing_is_gathered_near_bulk_data(struct kunit *test)
{
	static const enum o2ib_hdr_type types[] = { O2IB_HDR_PUT, O2IB_HDR_GET };
	int i, small;

	enable(O2IB_EXT_PACK);
	rig_start(test, 32, 32);
	for (i = 0; i < ARRAY_SIZE(types); i++) {
		transfer(test, types[i], two_pages, two_pages);
		rig_stop_watchdog(rig_conn(rig.a));
		KUNIT_EXPECT_EQ(test, gathered_of_four(test), 0);

		for (small = 0; small < O2IB_BULK_TRAIL; small++)
			transfer(test, O2IB_HDR_PUT, (struct shape){}, (struct shape){});
		KUNIT_EXPECT_EQ(test, gathered_of_four(test), 2);
	}
}

static void gathering_fills_no_queue(struct kunit *test)
{
	struct trip *trips[6];
	int i;

	connect_with(test, O2IB_EXT_PACK);
	o2ib_params.max_queued = 1;
	fake.paused = true;
	send_empty(test, trips, ARRAY_SIZE(trips));
	fake_resume();
	for (i = 0; i < ARRAY_SIZE(trips); i++)
		EXPECT_OUTCOME(test, trips[i]->sent, O2IB_OK, 0);
}

static void gathering_strands_no_credit(struct kunit *test)
{
	struct trip *parked[4], *trips[2];
	int i;

	connect_with(test, O2IB_EXT_PACK);
	for (i = 0; i < ARRAY_SIZE(parked); i++) {
		parked[i] = rig_trip(test, PARK, NULL);
		rig_send(test, rig.b, NID_A, O2IB_HDR_PUT, NULL, parked[i]);
		KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(parked[i]->parked)));
	}
	flush_workqueue(o2ib_data_wq);
	fake.paused = true;
	send_empty(test, trips, ARRAY_SIZE(trips));
	for (i = 0; i < ARRAY_SIZE(parked); i++)
		o2ib_discard(parked[i]->parked);
	KUNIT_EXPECT_EQ(test, o2ib_ni_stat(rig.a, O2IB_STAT_NOOPS_SENT), 1);
}

static void a_blocked_upcall_delays_no_message(struct kunit *test)
{
	struct trip *first = rig_trip(test, DISCARD, NULL), *trips[5];
	struct o2ib_conn *conn;
	u64 posts;

	connect_with(test, O2IB_EXT_PACK);
	conn = rig_conn(rig.a);
	first->sent.blocks = true;
	fake.paused = true;
	rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, NULL, first);
	send_empty(test, trips, 2);
	fake_resume();

	/* What was held back has gone before the upcall began. */
	KUNIT_ASSERT_TRUE(test, finished(first->sent));
	mutex_lock(&conn->lock);
	KUNIT_EXPECT_EQ(test, conn->queued[O2IB_STEP_CREDIT], 0);
	mutex_unlock(&conn->lock);

	fake.paused = true;
	posts = posts_of(rig.a);
	send_empty(test, trips + 2, 3);
	KUNIT_EXPECT_EQ(test, posts_of(rig.a), posts + 3);
	complete_all(&rig.unblock);
}

/* The fake device would see a buffer posted twice, or a send that finds none. */
static void a_parked_message_keeps_its_bytes(struct kunit *test)
{
	struct trip *trips[4];
	int i;

	connect_with(test, ALL);
	for (i = 0; i < ARRAY_SIZE(trips); i++)
		trips[i] = rig_trip(test, i % 2 ? PARK : TAKE,
				    area_new(test, PAGES, 0, 100 + i));
	send_together(test, trips, ARRAY_SIZE(trips));
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(trips[3]->parked)));
	KUNIT_EXPECT_EQ(test, o2ib_ni_stat(rig.a, O2IB_STAT_PACKED), 3);
	KUNIT_EXPECT_PTR_EQ(test, trips[1]->parked->buffer, trips[3]->parked->buffer);
	for (i = 0; i < ARRAY_SIZE(trips); i++)
		KUNIT_EXPECT_EQ(test, trips[i]->order, trips[0]->order + i);

	for (i = 3; i > 0; i -= 2) {
		saturate(test, 200);
		KUNIT_EXPECT_EQ(test, o2ib_receive(trips[i]->parked,
						   &trips[i]->pages->iter,
						   &trips[i]->received), 0);
		EXPECT_OUTCOME(test, trips[i]->received, O2IB_OK, 100 + i);
		KUNIT_EXPECT_TRUE(test, area_holds(trips[i]->pages, i, 100 + i));
	}
}

/* transfer() checks that no key is valid when the sink's pages go back. */
static void the_done_kills_the_key(struct kunit *test)
{
	connect_with(test, O2IB_EXT_INVALIDATE);
	both_ways(test, two_pages, two_pages);
	both_ways(test, two_pages, (struct shape){ GAPS, 1, 100 });
	KUNIT_EXPECT_EQ(test, fake.local_invalidations, 0);

	/* An empty reply follows no write, and leaves the key to its owner. */
	transfer(test, O2IB_HDR_GET, two_pages, (struct shape){});
	KUNIT_EXPECT_EQ(test, fake.local_invalidations, 1);
}

static void expect_refused(struct kunit *test, enum o2ib_hdr_type type,
			   struct shape shape, enum o2ib_reason reason)
{
	struct area *pages = area_new(test, shape.layout, 0, shape.length);
	struct trip *trip = rig_trip(test, TAKE,
				     area_new(test, shape.layout, 0, shape.length));

	rig_send(test, rig.a, NID_B, type, pages, trip);
	KUNIT_ASSERT_TRUE(test, rig_no_conns());
	KUNIT_EXPECT_EQ(test, atomic_read(&rig.closed[reason]), 1);
}

static void the_wrong_key_is_refused(struct kunit *test)
{
	connect_with(test, ALL);
	fake.misreport_invalidation = true;
	expect_refused(test, O2IB_HDR_PUT, two_pages, O2IB_BAD_INVALIDATION);
}

/* A acts as if all had been agreed. */
static void overstep(struct kunit *test)
{
	transfer(test, O2IB_HDR_PUT, (struct shape){}, (struct shape){});
	WRITE_ONCE(rig_conn(rig.a)->limits.extensions, ALL);
}

static void what_was_not_agreed_is_refused(struct kunit *test)
{
	/* This one needs large buffers at both ends, so here it is B that forgets. */
	connect_with(test, O2IB_EXT_LARGE);
	WRITE_ONCE(rig_conn(rig.b)->limits.extensions, 0);
	enable(0);
	expect_refused(test, O2IB_HDR_PUT, one_page, O2IB_BAD_LENGTH);
	overstep(test);
	expect_refused(test, O2IB_HDR_GET, one_page, O2IB_BAD_TYPE);
	overstep(test);
	expect_refused(test, O2IB_HDR_PUT, two_pages, O2IB_BAD_INVALIDATION);
}

static void on_iwarp_and_a_small_device(struct kunit *test)
{
	fake.iwarp = true;
	fake.device.attrs.max_qp_wr = 10;
	fake.device.attrs.max_send_sge = 2;
	connect_with(test, ALL);
	saturate(test, 4096);
	saturate(test, 40000);
}

/* A large message lies in two pieces. */
static void one_gather_entry_rules_out_large_messages(struct kunit *test)
{
	fake.device.attrs.max_send_sge = 1;
	enable(ALL);
	rig_start(test, 8, 8);
	saturate(test, 4096);
	KUNIT_EXPECT_EQ(test, rig_conn(rig.a)->limits.extensions, ALL & ~O2IB_EXT_LARGE);
}

static struct kunit_case extension_cases[] = {
	KUNIT_CASE(names),
	KUNIT_CASE_SLOW(every_combination),
	KUNIT_CASE_SLOW(a_page_needs_no_key),
	KUNIT_CASE_SLOW(a_short_get_can_miss),
	KUNIT_CASE_SLOW(only_a_busy_device_delays_a_message),
	KUNIT_CASE_SLOW(bulk_requests_share_a_send),
	KUNIT_CASE_SLOW(an_adapter_holds_no_sink),
	KUNIT_CASE_SLOW(a_held_sink_keeps_its_place),
	KUNIT_CASE_SLOW(only_a_few_requests_pass_a_held_sink),
	KUNIT_CASE_SLOW(a_held_sink_fills_no_queue),
	KUNIT_CASE_SLOW(nothing_is_gathered_near_bulk_data),
	KUNIT_CASE_SLOW(gathering_fills_no_queue),
	KUNIT_CASE_SLOW(gathering_strands_no_credit),
	KUNIT_CASE_SLOW(a_blocked_upcall_delays_no_message),
	KUNIT_CASE_SLOW(a_parked_message_keeps_its_bytes),
	KUNIT_CASE_SLOW(the_done_kills_the_key),
	KUNIT_CASE_SLOW(the_wrong_key_is_refused),
	KUNIT_CASE_SLOW(what_was_not_agreed_is_refused),
	KUNIT_CASE_SLOW(on_iwarp_and_a_small_device),
	KUNIT_CASE_SLOW(one_gather_entry_rules_out_large_messages),
	{}
};

RIG_SUITE("o2iblnd_extensions", extension_cases);
