// SPDX-License-Identifier: GPL-2.0
/* Shared receive queues. A and B are on one device, so both ends share each queue. */
#include "traffic.h"

#define DEPTH	8

/* One queue of @size buffers, for @conns connections that are all open on return. */
static struct o2ib_srq *start_sharing(struct kunit *test, u32 size, int conns, int depth)
{
	fake.device.num_comp_vectors = 1;
	fake.device.attrs.max_srq_wr = size;
	o2ib_params.shared_receive = 1;
	o2ib_params.tunables.conns_per_peer = conns;
	rig_start(test, depth, depth);
	rig_check_traffic(test);
	KUNIT_ASSERT_TRUE(test, eventually(o2ib_ni_stat(rig.b, O2IB_STAT_ESTABLISHED) == conns));
	KUNIT_ASSERT_NOT_NULL(test, rig_conn(rig.b)->rq.srq);
	return rig_conn(rig.b)->rq.srq;
}

static struct trip *small_put(struct kunit *test, enum manner manner, u8 seed)
{
	struct trip *trip = rig_trip(test, manner, area_new(test, PAGES, 0, 100));
	struct area *source = area_new(test, PAGES, 0, 100);

	area_fill(source, seed);
	rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, source, trip);
	return trip;
}

static void answer_late(struct kunit *test, struct trip *trip, u8 seed)
{
	KUNIT_EXPECT_EQ(test, o2ib_receive(trip->parked, &trip->pages->iter, &trip->received), 0);
	EXPECT_OUTCOME(test, trip->received, O2IB_OK, 100);
	KUNIT_EXPECT_TRUE(test, area_holds(trip->pages, seed, 100));
}

static void expect_none_closed(struct kunit *test, int conns)
{
	KUNIT_EXPECT_EQ(test, o2ib_ni_stat(rig.a, O2IB_STAT_DIALS), conns);
	KUNIT_EXPECT_NULL(test, memchr_inv(rig.closed, 0, sizeof(rig.closed)));
}

static void every_kind_of_message_arrives(struct kunit *test)
{
	struct shape largest = { GAPS, 1, O2IB_MAX_SHORT_GET };

	o2ib_params.pack_messages = 1;
	o2ib_params.large_messages = 1;
	o2ib_params.remote_invalidate = 1;
	o2ib_params.cksum = 1;
	start_sharing(test, 1000, 1, DEPTH);
	both_ways(test, largest, largest);
	saturate(test, 9000);
	/* So few members were promised no more than is posted. */
	KUNIT_EXPECT_EQ(test, fake.pauses, 0);
	expect_none_closed(test, 1);
}

static void a_burst_from_all_only_pauses(struct kunit *test)
{
	fake.device.ops.driver_id = RDMA_DRIVER_RXE;
	start_sharing(test, 4, 4, DEPTH);
	saturate(test, 9000);
	KUNIT_EXPECT_GT(test, fake.pauses, 0);
	expect_none_closed(test, 4);
}

static void parked_messages_starve_nobody(struct kunit *test)
{
	struct trip *parked[3 * DEPTH], *back = rig_trip(test, TAKE, area_new(test, PAGES, 0, 9000));
	int i;

	start_sharing(test, 4, 3, DEPTH);
	for (i = 0; i < ARRAY_SIZE(parked); i++)
		parked[i] = small_put(test, PARK, i);
	for (i = 0; i < ARRAY_SIZE(parked); i++)
		KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(parked[i]->parked)));
	rig_send(test, rig.b, NID_A, O2IB_HDR_PUT, area_new(test, PAGES, 0, 9000), back);
	EXPECT_OUTCOME(test, back->received, O2IB_OK, 9000);

	for (i = 0; i < ARRAY_SIZE(parked); i++)
		answer_late(test, parked[i], i);
	expect_none_closed(test, 3);
	KUNIT_EXPECT_TRUE(test, eventually(atomic_read(&o2ib_objects.shared_buffers) == 4));
}

static void a_parked_message_outlives_the_queue(struct kunit *test)
{
	struct trip *trip;

	fake.stops_silently = true;
	start_sharing(test, 4, 1, DEPTH);
	trip = small_put(test, PARK, 9);
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(trip->parked)));
	o2ib_disconnect(rig.a, NID_B);
	KUNIT_ASSERT_TRUE(test, rig_no_conns());
	/* Only the two listeners. */
	KUNIT_EXPECT_EQ(test, atomic_read(&fake.objects), 2);
	answer_late(test, trip, 9);
}

static void with_no_memory_the_largest_holder_goes(struct kunit *test)
{
	struct trip *trips[30];
	int i, lost = 0;

	start_sharing(test, 4, 1, 32);
	WRITE_ONCE(fake.out_of_memory, true);
	for (i = 0; i < ARRAY_SIZE(trips); i++)
		trips[i] = small_put(test, PARK, i);
	KUNIT_EXPECT_TRUE(test, eventually(atomic_read(&rig.closed[O2IB_NO_MEMORY])));
	WRITE_ONCE(fake.out_of_memory, false);
	KUNIT_EXPECT_TRUE(test, rig_no_conns());
	/* Its parked messages gave their buffers back, or they would be here still. */
	KUNIT_EXPECT_EQ(test, atomic_read(&o2ib_objects.shared_buffers), 0);

	for (i = 0; i < ARRAY_SIZE(trips) && trips[i]->parked; i++, lost++) {
		o2ib_receive(trips[i]->parked, &trips[i]->pages->iter, &trips[i]->received);
		EXPECT_OUTCOME(test, trips[i]->received, O2IB_NO_MEMORY, 0);
	}
	KUNIT_EXPECT_GE(test, lost, 4);
	rig_check_traffic(test);
}

static void with_no_memory_the_buffers_go_round(struct kunit *test)
{
	struct trip *trips[30];
	int i;

	start_sharing(test, 4, 1, 32);
	WRITE_ONCE(fake.out_of_memory, true);
	for (i = 0; i < ARRAY_SIZE(trips); i++)
		trips[i] = small_put(test, TAKE, i);
	for (i = 0; i < ARRAY_SIZE(trips); i++)
		EXPECT_OUTCOME(test, trips[i]->received, O2IB_OK, 100);
	expect_one_connection(test);
}

static void send_noop(struct o2ib_conn *conn)
{
	guard(mutex)(&conn->lock);
	conn->keepalive_due = true;
	o2ib_conn_push(conn, false);
}

/* B cannot poll meanwhile. With a completion queue of its own, that would overrun it. */
static void a_flood_closes_only_its_sender(struct kunit *test)
{
	struct o2ib_srq *srq = start_sharing(test, 8, 1, DEPTH);
	struct o2ib_conn *from = rig_conn(rig.a), *to = rig_conn(rig.b);
	bool expelled;

	mutex_lock_nested(&to->lock, SINGLE_DEPTH_NESTING);
	expelled = eventually((send_noop(from), READ_ONCE(to->rq.member.expelled)));
	KUNIT_EXPECT_TRUE(test, eventually(READ_ONCE(srq->nr_posted) == 8));
	mutex_unlock(&to->lock);

	KUNIT_EXPECT_TRUE(test, expelled);
	KUNIT_EXPECT_TRUE(test, eventually(atomic_read(&rig.closed[O2IB_BAD_OVERSPEND])));
	KUNIT_EXPECT_TRUE(test, rig_no_conns());
	rig_check_traffic(test);
}

static void half_filled_buffers_are_replaced(struct kunit *test)
{
	struct o2ib_srq *srq = start_sharing(test, 100, 1, DEPTH);
	unsigned int promised = 2 * o2ib_receive_buffers(DEPTH);
	struct o2ib_conn *newest;

	fake_half_fill(srq->ib, 30);
	rig_check_traffic(test);
	KUNIT_EXPECT_TRUE(test, eventually(READ_ONCE(srq->nr_posted) == promised));
	KUNIT_EXPECT_EQ(test, srq->nr_half_filled, 30);

	/* With half of it taken for good, a new connection gets a new queue. */
	fake_half_fill(srq->ib, 30);
	rig_check_traffic(test);
	rig_send(test, rig.b, NID_B, O2IB_HDR_PUT, NULL, rig_trip(test, DISCARD, NULL));
	KUNIT_ASSERT_TRUE(test, eventually(o2ib_ni_stat(rig.b, O2IB_STAT_ESTABLISHED) == 3));
	newest = READ_ONCE(rig.newest_conn);
	KUNIT_EXPECT_NOT_NULL(test, newest->rq.srq);
	KUNIT_EXPECT_PTR_NE(test, newest->rq.srq, srq);
}

static void a_queue_that_runs_low_grows(struct kunit *test)
{
	struct o2ib_srq *srq = start_sharing(test, 1000, 1, 70);

	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(srq->limit) == 64));
	flush_delayed_work(&srq->refill);
	KUNIT_EXPECT_EQ(test, srq->goal, 256);
	/* No completion shows this. */
	fake_half_fill(srq->ib, 256);
	rig_check_traffic(test);
	KUNIT_EXPECT_EQ(test, srq->goal, 512);
}

static void a_queue_that_is_emptied_unseen_is_refilled(struct kunit *test)
{
	struct o2ib_srq *srq = start_sharing(test, 1000, 1, DEPTH);

	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(srq->limit) == 1));
	msleep(200);
	fake_half_fill(srq->ib, 1000);
	expect_one_connection(test);
}

/* It has them all, and closes with no memory to replace them. */
static void a_closing_holder_leaves_the_queue_its_buffers(struct kunit *test)
{
	struct o2ib_srq *srq = start_sharing(test, 4, 1, 32);
	struct o2ib_conn *holder = rig_conn(rig.b);
	struct trip *trips[30], *other = rig_trip(test, DISCARD, NULL);
	int i;

	rig_send(test, rig.a, NID_A, O2IB_HDR_PUT, NULL, other);
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(other->order)));
	WRITE_ONCE(fake.out_of_memory, true);
	for (i = 0; i < ARRAY_SIZE(trips); i++)
		trips[i] = small_put(test, PARK, i);
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(srq->starved) && !READ_ONCE(srq->nr_posted)));
	o2ib_conn_close(holder, O2IB_OPERATOR);

	other = rig_trip(test, DISCARD, NULL);
	rig_send(test, rig.a, NID_A, O2IB_HDR_PUT, NULL, other);
	KUNIT_EXPECT_TRUE(test, eventually(READ_ONCE(other->order)));
	WRITE_ONCE(fake.out_of_memory, false);
	KUNIT_EXPECT_TRUE(test, eventually(atomic_read(&o2ib_objects.conns) == 2));
	for (i = 0; i < ARRAY_SIZE(trips) && trips[i]->parked; i++)
		o2ib_discard(trips[i]->parked);
}

static void a_broken_queue_pair_is_noticed(struct kunit *test)
{
	start_sharing(test, 100, 1, DEPTH);
	fake_fail_qp(rig_conn(rig.b)->qp, IB_WC_WR_FLUSH_ERR);
	KUNIT_EXPECT_TRUE(test, eventually(atomic_read(&rig.closed[O2IB_BROKEN])));
}

static void a_broken_queue_is_replaced(struct kunit *test)
{
	struct ib_srq *broken = start_sharing(test, 100, 2, DEPTH)->ib;

	broken->event_handler(&(struct ib_event) { .event = IB_EVENT_SRQ_ERR }, broken->srq_context);
	KUNIT_EXPECT_TRUE(test, rig_no_conns());
	KUNIT_EXPECT_GE(test, atomic_read(&rig.closed[O2IB_DEVICE_ERROR]), 2);
	rig_check_traffic(test);
}

/* B's device has it, so A is told that it was sent. But no poller has run. */
static struct trip *arrived_unseen(struct kunit *test)
{
	struct o2ib_srq *srq = start_sharing(test, 100, 1, DEPTH);
	struct trip *trip;

	WRITE_ONCE(fake.mute_shared_cqs, true);
	fake_finish_requests();
	flush_work(&srq->poller);
	trip = small_put(test, TAKE, 1);
	EXPECT_OUTCOME(test, trip->sent, O2IB_OK, 100);
	return trip;
}

static void what_came_before_a_disconnect_is_delivered(struct kunit *test)
{
	struct trip *trip = arrived_unseen(test);

	fake_event(container_of(rig_conn(rig.b)->id, struct fake_id, id),
		   RDMA_CM_EVENT_DISCONNECTED, 0, NULL, 0);
	EXPECT_OUTCOME(test, trip->received, O2IB_OK, 100);
}

static void so_is_what_came_before_a_failed_send(struct kunit *test)
{
	struct trip *trip = arrived_unseen(test);

	fake.paused = true;
	send_noop(rig_conn(rig.b));
	fake_fail_qp(rig_conn(rig.b)->qp, IB_WC_RETRY_EXC_ERR);
	EXPECT_OUTCOME(test, trip->received, O2IB_OK, 100);
}

static void expect_own_queues(struct kunit *test)
{
	o2ib_params.shared_receive = 1;
	rig_start(test, DEPTH, DEPTH);
	rig_check_traffic(test);
	KUNIT_EXPECT_EQ(test, atomic_read(&o2ib_objects.shared_buffers), 0);
}

static void iwarp_does_not_share(struct kunit *test)
{
	fake.iwarp = true;
	expect_own_queues(test);
}

static void nor_does_a_device_that_cannot(struct kunit *test)
{
	fake.device.attrs.max_srq = 0;
	expect_own_queues(test);
}

/* Up to the mapping of its first buffers. rig_exit() finds whatever is left. */
static void each_call_of_a_connect_may_fail(struct kunit *test)
{
	struct trip *trip;
	int call;

	fake.device.attrs.max_srq_wr = 2;
	o2ib_params.shared_receive = 1;
	rig_start(test, DEPTH, DEPTH);
	for (call = 1; call <= 20; call++) {
		fake.fail_call = call;
		trip = small_put(test, TAKE, call);
		KUNIT_ASSERT_TRUE(test, finished(trip->sent));
		KUNIT_EXPECT_EQ(test, fake.fail_call, 0);
		o2ib_disconnect(rig.a, NID_B);
		KUNIT_ASSERT_TRUE(test, rig_no_conns());
	}
	rig_check_traffic(test);
}

static struct kunit_case shared_cases[] = {
	KUNIT_CASE_SLOW(every_kind_of_message_arrives),
	KUNIT_CASE_SLOW(a_burst_from_all_only_pauses),
	KUNIT_CASE_SLOW(parked_messages_starve_nobody),
	KUNIT_CASE_SLOW(a_parked_message_outlives_the_queue),
	KUNIT_CASE_SLOW(with_no_memory_the_buffers_go_round),
	KUNIT_CASE_SLOW(with_no_memory_the_largest_holder_goes),
	KUNIT_CASE_SLOW(a_flood_closes_only_its_sender),
	KUNIT_CASE_SLOW(half_filled_buffers_are_replaced),
	KUNIT_CASE_SLOW(a_queue_that_runs_low_grows),
	KUNIT_CASE_SLOW(a_queue_that_is_emptied_unseen_is_refilled),
	KUNIT_CASE_SLOW(a_closing_holder_leaves_the_queue_its_buffers),
	KUNIT_CASE_SLOW(a_broken_queue_pair_is_noticed),
	KUNIT_CASE_SLOW(a_broken_queue_is_replaced),
	KUNIT_CASE_SLOW(what_came_before_a_disconnect_is_delivered),
	KUNIT_CASE_SLOW(so_is_what_came_before_a_failed_send),
	KUNIT_CASE_SLOW(iwarp_does_not_share),
	KUNIT_CASE_SLOW(nor_does_a_device_that_cannot),
	KUNIT_CASE_SLOW(each_call_of_a_connect_may_fail),
	{}
};

RIG_SUITE("o2iblnd_shared", shared_cases);
