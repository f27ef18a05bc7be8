// SPDX-License-Identifier: GPL-2.0
/* Adapters' limits, events and regions. A and B share the one fake device. */
#include "traffic.h"

#include "device/internal.h"

static const struct shape mebibyte = { PAGES, 1, O2IB_MTU };

static struct o2ib_device_limits limits_for(u64 page_sizes, u32 pages, u32 host_page_size)
{
	struct ib_device_attr attrs = fake.device.attrs;

	attrs.page_size_cap = page_sizes;
	attrs.max_fast_reg_page_list_len = pages;
	return o2ib_device_limits(&attrs, RDMA_DRIVER_UNKNOWN, SZ_256K, host_page_size);
}

static void limits_suit_each_host_page_size(struct kunit *test)
{
	struct o2ib_device_limits limits = limits_for(SZ_4K | SZ_2M | SZ_1G, 262144, SZ_64K);

	KUNIT_EXPECT_EQ(test, limits.region_page_size, SZ_4K);
	KUNIT_EXPECT_EQ(test, limits.region_pages, 257);
	KUNIT_EXPECT_EQ(test, limits.max_sink, O2IB_MTU);
	KUNIT_EXPECT_EQ(test, limits.max_segment, SZ_256K);

	limits = limits_for(0x7ffff000, 512, SZ_64K);
	KUNIT_EXPECT_EQ(test, limits.region_page_size, SZ_64K);
	KUNIT_EXPECT_EQ(test, limits.region_pages, 17);

	KUNIT_EXPECT_EQ(test, limits_for(SZ_4K, 100, SZ_64K).max_sink, 6 * SZ_64K);
	KUNIT_EXPECT_EQ(test, limits_for(SZ_64K, 512, SZ_4K).region_page_size, 0);
}

static void device_pages_smaller_than_the_hosts(struct kunit *test)
{
	fake.device.attrs.page_size_cap = PAGE_SIZE / 4 | SZ_2M;
	fake.device.attrs.max_fast_reg_page_list_len = 262144;
	rig_start(test, 8, 8);
	all_layouts(test, 65537);
	both_ways(test, mebibyte, mebibyte);
}

static void swiotlb_splits_and_shifts_mappings(struct kunit *test)
{
	struct shape whole_pages = { CONTIGUOUS, 0, 16 * PAGE_SIZE };

	fake_use_swiotlb();
	rig_start(test, 8, 8);
	both_ways(test, whole_pages, whole_pages);
	KUNIT_EXPECT_EQ(test, o2ib_ni_stat(rig.b, O2IB_STAT_BOUNCES), 0);
	all_layouts(test, 65537);
}

static void a_transfer_too_large_for_a_region_fails_alone(struct kunit *test)
{
	static const char cause[] =
		"the transfer is larger than a memory region of the local RDMA device (64 KiB)";
	struct area *pages = area_new(test, PAGES, 0, SZ_64K + 1);
	struct trip *get = rig_trip(test, TAKE, pages), *put = rig_trip(test, TAKE, pages);
	struct shape largest = { PAGES, 1, SZ_64K };

	fake.device.attrs.max_fast_reg_page_list_len = SZ_64K / PAGE_SIZE;
	rig_start(test, 8, 8);
	rig_send(test, rig.a, NID_B, O2IB_HDR_GET, pages, get);
	rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, pages, put);
	EXPECT_OUTCOME(test, put->sent, O2IB_PEER_CANNOT_MAP, 0);
	KUNIT_EXPECT_TRUE(test, o2ib_peer_reported(&put->sent.result));
	KUNIT_ASSERT_TRUE(test, finished(get->reply) && finished(put->received));
	KUNIT_EXPECT_STREQ(test, get->reply.result.cause, cause);
	KUNIT_EXPECT_STREQ(test, put->received.result.cause, cause);
	KUNIT_EXPECT_EQ(test, get->reply.result.error, -EMSGSIZE);

	both_ways(test, largest, largest);
	KUNIT_EXPECT_EQ(test, o2ib_ni_stat(rig.a, O2IB_STAT_DIALS), 1);
}

static void saturate_with_at_most(struct kunit *test, int regions)
{
	rig_start(test, 32, 32);
	rig_check_traffic(test);
	saturate(test, 40000);
	KUNIT_EXPECT_LE(test, atomic_read(&fake.regions), regions);
	KUNIT_EXPECT_EQ(test, o2ib_ni_stat(rig.a, O2IB_STAT_DIALS), 1);
}

static void two_peers_take_turns_with_one_region(struct kunit *test)
{
	fake.device.attrs.max_mr = 1;
	saturate_with_at_most(test, 1);
}

static void regions_run_out_unannounced(struct kunit *test)
{
	fake.max_regions = 3;
	saturate_with_at_most(test, 3);
}

static void the_parameter_bounds_regions(struct kunit *test)
{
	o2ib_params.max_regions = 2;
	saturate_with_at_most(test, 2);
}

static void an_idle_peer_gives_up_its_region(struct kunit *test)
{
	struct shape shape = { PAGES, 0, 9000 };

	fake.device.attrs.max_mr = 1;
	rig_start(test, 8, 8);
	transfer(test, O2IB_HDR_PUT, shape, shape);
	transfer(test, O2IB_HDR_GET, shape, shape);
	KUNIT_EXPECT_EQ(test, atomic_read(&fake.region_commands), 3);
}

/* A's GET holds the device's only region until B answers it. */
static struct trip *hold_the_only_region(struct kunit *test)
{
	struct trip *trip = rig_trip(test, PARK, NULL);

	fake.device.attrs.max_mr = 1;
	rig_start(test, 8, 8);
	rig_send(test, rig.a, NID_B, O2IB_HDR_GET, area_new(test, PAGES, 0, 9000), trip);
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(trip->parked)));
	return trip;
}

static void the_wait_for_a_region_ends_alone(struct kunit *test)
{
	struct area *pages = area_new(test, PAGES, 0, 9000);
	struct trip *get = rig_trip(test, TAKE, pages), *put = rig_trip(test, TAKE, pages);
	struct trip *holder = hold_the_only_region(test);

	o2ib_params.timeout = 8;
	rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, pages, put);
	rig_send(test, rig.a, NID_B, O2IB_HDR_GET, pages, get);
	EXPECT_OUTCOME(test, put->received, O2IB_NO_REGION, 0);
	EXPECT_OUTCOME(test, put->sent, O2IB_PEER_FAILED, 0);
	EXPECT_OUTCOME(test, get->reply, O2IB_NO_REGION, 0);
	KUNIT_EXPECT_TRUE(test, get->sent.result.unsent);

	o2ib_discard(holder->parked);
	EXPECT_OUTCOME(test, holder->reply, O2IB_NO_MATCH, 0);
	KUNIT_EXPECT_TRUE(test, eventually(!READ_ONCE(rig_conn(rig.b)->refusing_offers)));
	rig_check_traffic(test);
	KUNIT_EXPECT_EQ(test, o2ib_ni_stat(rig.a, O2IB_STAT_DIALS), 1);
}

/* B wants none of the PUT's bytes, since it has no region either. */
static void a_put_passes_a_get_that_lacks_a_region(struct kunit *test)
{
	struct trip *holder = hold_the_only_region(test), *get, *put;

	o2ib_params.timeout = 300;
	o2ib_ni_allow_any_order(rig.a);
	get = send_to_b(test, O2IB_HDR_GET, TAKE, 9000);
	put = send_to_b(test, O2IB_HDR_PUT, DISCARD, 9000);
	KUNIT_EXPECT_TRUE(test, finished(put->sent));
	KUNIT_EXPECT_EQ(test, atomic_read(&get->sent.finishes), 0);

	o2ib_discard(holder->parked);
	EXPECT_OUTCOME(test, put->sent, O2IB_OK, 0);
	EXPECT_OUTCOME(test, get->reply, O2IB_OK, 9000);
}

static bool a_lacks_a_region(enum o2ib_step step)
{
	struct o2ib_conn *conn = rig_conn(rig.a);

	guard(mutex)(&conn->lock);
	return o2ib_shortage(conn, step) == O2IB_NO_REGION;
}

/* Returns how many it had. */
static unsigned int set_send_credits(struct o2ib_conn *conn, unsigned int count)
{
	unsigned int had = conn->credits.send;

	lockdep_assert_held(&conn->lock);
	conn->credits.send = count;
	o2ib_conn_push(conn, false);
	return had;
}

static void a_get_that_is_passed_keeps_a_credit(struct kunit *test)
{
	struct trip *holder = hold_the_only_region(test);
	struct o2ib_conn *conn = rig_conn(rig.a);
	unsigned int credits;

	send_to_b(test, O2IB_HDR_GET, DISCARD, 9000);
	send_to_b(test, O2IB_HDR_PUT, DISCARD, 9000);
	KUNIT_ASSERT_TRUE(test, eventually(a_lacks_a_region(O2IB_STEP_CREDIT)));
	scoped_guard(mutex, &conn->lock) {
		o2ib_ni_allow_any_order(rig.a);
		credits = set_send_credits(conn, 1);
		KUNIT_EXPECT_EQ(test, conn->queued[O2IB_STEP_CREDIT], 2);
		set_send_credits(conn, credits - 1 + conn->credits.send);
	}
	o2ib_discard(holder->parked);
}

static void a_get_without_a_credit_blames_no_region(struct kunit *test)
{
	struct trip *holder = hold_the_only_region(test);
	struct o2ib_conn *conn = rig_conn(rig.a);
	unsigned int credits;

	send_to_b(test, O2IB_HDR_GET, DISCARD, 9000);
	KUNIT_ASSERT_TRUE(test, eventually(a_lacks_a_region(O2IB_STEP_CREDIT)));
	scoped_guard(mutex, &conn->lock) {
		credits = set_send_credits(conn, 0);
		KUNIT_EXPECT_EQ(test, o2ib_attempt_awaits(conn, o2ib_first(conn, O2IB_STEP_CREDIT)),
				O2IB_CREDIT_TIMEOUT);
		set_send_credits(conn, credits);
	}
	o2ib_discard(holder->parked);
}

/* The GET is made to look as it would after a replay. Without that extension, B cannot tell. */
static void a_get_that_is_continued_keeps_its_turn(struct kunit *test)
{
	struct trip *put = rig_trip(test, TAKE, area_new(test, PAGES, 0, 9000));
	struct trip *holder = hold_the_only_region(test), *get;
	struct o2ib_conn *conn = rig_conn(rig.a);

	get = send_to_b(test, O2IB_HDR_GET, PARK, 9000);
	KUNIT_ASSERT_TRUE(test, eventually(a_lacks_a_region(O2IB_STEP_CREDIT)));
	scoped_guard(mutex, &conn->lock) {
		o2ib_first(conn, O2IB_STEP_CREDIT)->progress.continued = true;
		o2ib_first(conn, O2IB_STEP_CREDIT)->cookie |= O2IB_COOKIE_AGAIN;
	}
	rig_send(test, rig.b, NID_A, O2IB_HDR_PUT, area_new(test, PAGES, 0, 9000), put);
	KUNIT_ASSERT_TRUE(test, eventually(a_lacks_a_region(O2IB_STEP_OFFER)));

	o2ib_discard(holder->parked);
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(get->parked)));
	KUNIT_EXPECT_TRUE(test, a_lacks_a_region(O2IB_STEP_OFFER));
	o2ib_discard(get->parked);
	EXPECT_OUTCOME(test, put->received, O2IB_OK, 9000);
}

static void puts_beyond_the_credits_fail_alone_too(struct kunit *test)
{
	struct area *pages = area_new(test, PAGES, 0, 9000);
	struct trip *holder = hold_the_only_region(test), *puts[20];
	int i;

	o2ib_params.timeout = 8;
	for (i = 0; i < ARRAY_SIZE(puts); i++) {
		puts[i] = rig_trip(test, TAKE, pages);
		rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, pages, puts[i]);
	}
	for (i = 0; i < ARRAY_SIZE(puts); i++)
		EXPECT_OUTCOME(test, puts[i]->sent, O2IB_PEER_FAILED, 0);
	o2ib_discard(holder->parked);
	EXPECT_OUTCOME(test, holder->reply, O2IB_NO_MATCH, 0);
}

static void closing_ends_the_wait_for_a_region(struct kunit *test)
{
	struct area *pages = area_new(test, PAGES, 0, 9000);
	struct trip *put = rig_trip(test, TAKE, pages);
	struct trip *holder = hold_the_only_region(test);

	rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, pages, put);
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(o2ib_iface_of(rig.b)->listener->device->nr_waiters)));
	o2ib_disconnect(rig.b, NID_A);
	EXPECT_OUTCOME(test, put->received, O2IB_OPERATOR, 0);
	KUNIT_ASSERT_TRUE(test, finished(put->sent) && finished(holder->reply));
	o2ib_discard(holder->parked);
	KUNIT_ASSERT_TRUE(test, rig_no_conns());
	rig_check_traffic(test);
}

static void a_new_region_is_used_while_an_upcall_blocks(struct kunit *test)
{
	struct area *pages = area_new(test, PAGES, 0, 9000);
	struct trip *blocker = rig_trip(test, BLOCK, NULL), *get = rig_trip(test, PARK, NULL);

	rig_start(test, 8, 8);
	rig_send(test, rig.b, NID_A, O2IB_HDR_PUT, NULL, blocker);
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(blocker->order)));
	/* The watchdog would post it too, so it is stopped, and left looking due. */
	cancel_delayed_work_sync(&o2ib_lane_of(rig_conn(rig.a))->watchdog);
	WRITE_ONCE(o2ib_lane_of(rig_conn(rig.a))->next_check, jiffies);
	rig_send(test, rig.a, NID_B, O2IB_HDR_GET, pages, get);
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(get->parked)));
	o2ib_discard(get->parked);
}

/* Domains of the test's own, which hold their regions for as long as it likes. */
struct tenant {
	struct ib_pd *pd;
	struct o2ib_domain *domain;
};

static void ignore_region(void *context) {}

static void evict(struct tenant *tenant)
{
	o2ib_domain_revoke(tenant->domain);
	o2ib_domain_destroy(tenant->domain);
	fake_dealloc_pd(tenant->pd);
}

static struct o2ib_domain *admit_tenant(struct tenant *tenant)
{
	tenant->pd = fake_alloc_pd();
	tenant->domain = o2ib_domain_create(o2ib_iface_of(rig.a)->listener->device, tenant->pd,
					    ignore_region, NULL);
	return tenant->domain;
}

static struct o2ib_region *await_region(struct o2ib_domain *domain)
{
	struct o2ib_region *region;

	return eventually((region = o2ib_region_take(domain))) ? region : NULL;
}

static bool waiters_become(unsigned int count)
{
	return eventually(READ_ONCE(o2ib_iface_of(rig.a)->listener->device->nr_waiters) == count);
}

static void a_stuck_waiter_hides_none_that_has_nothing(struct kunit *test)
{
	struct o2ib_domain *stuck, *busy, *newcomer;
	struct o2ib_region *region;
	struct tenant tenants[3];
	int i;

	fake.device.attrs.max_mr = 2;
	rig_start(test, 8, 8);
	stuck = admit_tenant(&tenants[0]);
	busy = admit_tenant(&tenants[1]);
	newcomer = admit_tenant(&tenants[2]);
	KUNIT_EXPECT_NOT_NULL(test, await_region(stuck));
	region = await_region(busy);
	KUNIT_EXPECT_NULL(test, o2ib_region_take(stuck));
	KUNIT_EXPECT_TRUE(test, waiters_become(1));
	KUNIT_EXPECT_NULL(test, o2ib_region_take(newcomer));
	KUNIT_EXPECT_TRUE(test, waiters_become(2));

	if (region)
		o2ib_region_return(busy, region);
	KUNIT_EXPECT_NOT_NULL(test, await_region(newcomer));
	for (i = 0; i < ARRAY_SIZE(tenants); i++)
		evict(&tenants[i]);
}

static void a_lowered_budget_is_met_in_one_step(struct kunit *test)
{
	struct o2ib_region *regions[16];
	struct o2ib_device *device;
	struct tenant tenants[2];
	int i;

	rig_start(test, 8, 8);
	device = o2ib_iface_of(rig.a)->listener->device;
	admit_tenant(&tenants[0]);
	for (i = 0; i < ARRAY_SIZE(regions); i++)
		regions[i] = await_region(tenants[0].domain);
	for (i = 0; i < ARRAY_SIZE(regions) && regions[i]; i++)
		o2ib_region_return(tenants[0].domain, regions[i]);
	msleep(MSEC_PER_SEC / 2);

	/* Without the timer, only the first search makes room. */
	queue_delayed_work(system_wq, &device->shortage, 300 * HZ);
	o2ib_params.max_regions = 2;
	KUNIT_EXPECT_NOT_NULL(test, await_region(admit_tenant(&tenants[1])));
	KUNIT_EXPECT_EQ(test, atomic_read(&fake.regions), 2);
	for (i = 0; i < ARRAY_SIZE(tenants); i++)
		evict(&tenants[i]);
}

static void a_shortage_ends_with_its_cause(struct kunit *test)
{
	struct tenant tenants[32];
	int i;

	fake.max_regions = 1;
	rig_start(test, 8, 8);
	KUNIT_EXPECT_NOT_NULL(test, await_region(admit_tenant(&tenants[0])));
	for (i = 1; i < ARRAY_SIZE(tenants); i++)
		KUNIT_EXPECT_NULL(test, o2ib_region_take(admit_tenant(&tenants[i])));
	KUNIT_EXPECT_TRUE(test, waiters_become(ARRAY_SIZE(tenants) - 1));

	WRITE_ONCE(fake.max_regions, 0);
	for (i = 1; i < ARRAY_SIZE(tenants); i++)
		KUNIT_EXPECT_NOT_NULL(test, await_region(tenants[i].domain));
	KUNIT_EXPECT_TRUE(test, eventually(o2ib_iface_of(rig.a)->listener->device->ceiling == U32_MAX));
	for (i = 0; i < ARRAY_SIZE(tenants); i++)
		evict(&tenants[i]);
}

static void shrinking_spares_a_region_in_use(struct kunit *test)
{
	struct trip *holder = hold_the_only_region(test);
	struct o2ib_device *device = o2ib_iface_of(rig.a)->listener->device;

	msleep(MSEC_PER_SEC / 2);
	KUNIT_EXPECT_EQ(test, o2ib_regions_shrink(device, 10), 0);
	o2ib_discard(holder->parked);
	EXPECT_OUTCOME(test, holder->reply, O2IB_NO_MATCH, 0);
	KUNIT_EXPECT_EQ(test, o2ib_regions_shrink(device, 10), 1);
	KUNIT_EXPECT_TRUE(test, eventually(!atomic_read(&fake.regions)));
	rig_check_traffic(test);
}

static void the_largest_inline_is_found_once(struct kunit *test)
{
	unsigned int refusals;

	fake.max_inline = 101;
	rig_start(test, 8, 8);
	refusals = fake.inline_refusals;
	rig_check_traffic(test);
	KUNIT_EXPECT_EQ(test, rig_conn(rig.a)->sq.max_inline, 101);
	KUNIT_EXPECT_GT(test, fake.inline_sends, 0);
	KUNIT_EXPECT_EQ(test, fake.inline_refusals, refusals);
}

static void bnxt_is_never_refused_its_inline_size(struct kunit *test)
{
	fake.device.ops.driver_id = RDMA_DRIVER_BNXT_RE;
	fake.max_inline = 96;
	rig_start(test, 8, 8);
	rig_check_traffic(test);
	KUNIT_EXPECT_EQ(test, rig_conn(rig.a)->sq.max_inline, 96);
	KUNIT_EXPECT_EQ(test, fake.inline_refusals, 0);
}

static void the_parameter_turns_inline_off(struct kunit *test)
{
	o2ib_params.max_inline = 0;
	rig_start(test, 8, 8);
	rig_check_traffic(test);
	KUNIT_EXPECT_EQ(test, fake.inline_sends, 0);
}

static void a_device_without_fast_registration_is_refused(struct kunit *test)
{
	struct o2ib_why why;

	fake.device.attrs.device_cap_flags = 0;
	rig.a = rig_try_ni("a", 8, &why);
	KUNIT_ASSERT_EQ(test, PTR_ERR_OR_ZERO(rig.a), -EOPNOTSUPP);
	KUNIT_EXPECT_STREQ(test, why.s,
			   "o2ib(a): the RDMA device has no fast memory registration");
}

static void a_verbs_errno_chooses_the_reason(struct kunit *test)
{
	struct trip *broken = rig_trip(test, DISCARD, NULL), *full = rig_trip(test, DISCARD, NULL);

	rig_start(test, 8, 8);
	fake.qp_error = -EIO;
	rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, NULL, broken);
	EXPECT_OUTCOME(test, broken->sent, O2IB_DEVICE_ERROR, 0);
	fake.qp_error = -ENOMEM;
	rig_send(test, rig.a, NID_B, O2IB_HDR_PUT, NULL, full);
	EXPECT_OUTCOME(test, full->sent, O2IB_NO_MEMORY, 0);
}

static bool links_become(enum o2ib_link link)
{
	return eventually(READ_ONCE(o2ib_iface_of(rig.a)->link) == link && READ_ONCE(o2ib_iface_of(rig.b)->link) == link);
}

static void a_port_error_keeps_the_connections(struct kunit *test)
{
	rig_start(test, 8, 8);
	rig_check_traffic(test);
	fake.port_state = IB_PORT_DOWN;
	fake_device_event(IB_EVENT_PORT_ERR);
	KUNIT_ASSERT_TRUE(test, links_become(O2IB_LINK_NO_CARRIER));
	fake.port_state = IB_PORT_ACTIVE;
	fake_device_event(IB_EVENT_PORT_ACTIVE);
	KUNIT_ASSERT_TRUE(test, links_become(O2IB_LINK_UP));
	rig_check_traffic(test);
	KUNIT_EXPECT_EQ(test, o2ib_ni_stat(rig.a, O2IB_STAT_DIALS), 1);
}

static void a_stale_port_error_gives_way_to_the_carrier(struct kunit *test)
{
	rig_start(test, 8, 8);
	fake.port_state = IB_PORT_DOWN;
	fake_device_event(IB_EVENT_PORT_ACTIVE);
	fake_device_event(IB_EVENT_PORT_ERR);
	KUNIT_ASSERT_TRUE(test, links_become(O2IB_LINK_NO_CARRIER));
	KUNIT_EXPECT_TRUE(test, links_become(O2IB_LINK_UP));
}

static void a_fatal_error_closes_them_until_a_port_is_active(struct kunit *test)
{
	rig_start(test, 8, 8);
	rig_check_traffic(test);
	fake_device_event(IB_EVENT_DEVICE_FATAL);
	KUNIT_ASSERT_TRUE(test, links_become(O2IB_LINK_DEVICE_FAILED));
	KUNIT_ASSERT_TRUE(test, rig_no_conns());
	KUNIT_EXPECT_GT(test, atomic_read(&rig.closed[O2IB_DEVICE_ERROR]), 0);

	fake_device_event(IB_EVENT_PORT_ACTIVE);
	KUNIT_ASSERT_TRUE(test, links_become(O2IB_LINK_UP));
	rig_check_traffic(test);
}

static unsigned int signalled_writes_on(struct kunit *test, enum rdma_driver_id driver)
{
	fake.iwarp = true;
	fake.device.ops.driver_id = driver;
	rig_start(test, 8, 8);
	rig_check_traffic(test);
	return fake.signalled_writes;
}

static void siw_has_every_write_signalled(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, signalled_writes_on(test, RDMA_DRIVER_SIW), 1);
}

static void an_iwarp_adapter_has_not(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, signalled_writes_on(test, RDMA_DRIVER_CXGB4), 0);
}

/* The work requests of a scattered MiB's source. */
static u64 requests_to_write(struct kunit *test)
{
	u64 before = o2ib_ni_stat(rig.a, O2IB_STAT_WORK_REQUESTS) -
		     o2ib_ni_stat(rig.a, O2IB_STAT_NOOPS_SENT);

	transfer(test, O2IB_HDR_PUT, (struct shape){ PAGES, 0, O2IB_MTU }, mebibyte);
	return o2ib_ni_stat(rig.a, O2IB_STAT_WORK_REQUESTS) -
	       o2ib_ni_stat(rig.a, O2IB_STAT_NOOPS_SENT) - before;
}

static void a_scattered_source_is_registered_once_it_can_be(struct kunit *test)
{
	rig_start(test, 8, 8);
	/* With no region yet: the request, sixteen writes and the DONE. */
	KUNIT_EXPECT_EQ(test, requests_to_write(test), 18);
	KUNIT_ASSERT_TRUE(test, eventually(atomic_read(&o2ib_objects.mrs) == 2));
	KUNIT_EXPECT_TRUE(test, eventually(requests_to_write(test) == 5));
	transfer(test, O2IB_HDR_GET, mebibyte, (struct shape){ PAGES, 1, O2IB_MTU });
	both_ways(test, (struct shape){ GAPS, 0, O2IB_MTU }, mebibyte);
}

static void a_source_takes_no_region_that_a_sink_needs(struct kunit *test)
{
	int i;

	o2ib_params.max_regions = 1;
	rig_start(test, 8, 8);
	for (i = 0; i < 3; i++)
		KUNIT_EXPECT_EQ(test, requests_to_write(test), 18);
}

static void omni_path_gets_long_writes(struct kunit *test)
{
	fake.device.ops.driver_id = RDMA_DRIVER_HFI1;
	fake.device.attrs.max_send_sge = 96;
	rig_start(test, 8, 8);
	KUNIT_EXPECT_EQ(test, requests_to_write(test), 5);
	KUNIT_EXPECT_EQ(test, fake.shortest_write, SZ_256K);
	/* The fake objects to a signalled invalidation with more behind it. */
	saturate(test, 40000);
}

static struct kunit_case device_cases[] = {
	KUNIT_CASE(limits_suit_each_host_page_size),
	KUNIT_CASE_SLOW(device_pages_smaller_than_the_hosts),
	KUNIT_CASE_SLOW(swiotlb_splits_and_shifts_mappings),
	KUNIT_CASE_SLOW(a_transfer_too_large_for_a_region_fails_alone),
	KUNIT_CASE_SLOW(two_peers_take_turns_with_one_region),
	KUNIT_CASE_SLOW(regions_run_out_unannounced),
	KUNIT_CASE_SLOW(the_parameter_bounds_regions),
	KUNIT_CASE_SLOW(an_idle_peer_gives_up_its_region),
	KUNIT_CASE_SLOW(the_wait_for_a_region_ends_alone),
	KUNIT_CASE_SLOW(a_put_passes_a_get_that_lacks_a_region),
	KUNIT_CASE_SLOW(a_get_that_is_passed_keeps_a_credit),
	KUNIT_CASE_SLOW(a_get_without_a_credit_blames_no_region),
	KUNIT_CASE_SLOW(a_get_that_is_continued_keeps_its_turn),
	KUNIT_CASE_SLOW(puts_beyond_the_credits_fail_alone_too),
	KUNIT_CASE_SLOW(closing_ends_the_wait_for_a_region),
	KUNIT_CASE_SLOW(a_new_region_is_used_while_an_upcall_blocks),
	KUNIT_CASE_SLOW(a_stuck_waiter_hides_none_that_has_nothing),
	KUNIT_CASE_SLOW(a_lowered_budget_is_met_in_one_step),
	KUNIT_CASE_SLOW(a_shortage_ends_with_its_cause),
	KUNIT_CASE_SLOW(shrinking_spares_a_region_in_use),
	KUNIT_CASE_SLOW(the_largest_inline_is_found_once),
	KUNIT_CASE_SLOW(bnxt_is_never_refused_its_inline_size),
	KUNIT_CASE_SLOW(the_parameter_turns_inline_off),
	KUNIT_CASE_SLOW(a_device_without_fast_registration_is_refused),
	KUNIT_CASE_SLOW(a_verbs_errno_chooses_the_reason),
	KUNIT_CASE_SLOW(a_port_error_keeps_the_connections),
	KUNIT_CASE_SLOW(a_stale_port_error_gives_way_to_the_carrier),
	KUNIT_CASE_SLOW(a_fatal_error_closes_them_until_a_port_is_active),
	KUNIT_CASE_SLOW(a_scattered_source_is_registered_once_it_can_be),
	KUNIT_CASE_SLOW(a_source_takes_no_region_that_a_sink_needs),
	KUNIT_CASE_SLOW(omni_path_gets_long_writes),
	KUNIT_CASE_SLOW(siw_has_every_write_signalled),
	KUNIT_CASE_SLOW(an_iwarp_adapter_has_not),
	{}
};

RIG_SUITE("o2iblnd_device", device_cases);
