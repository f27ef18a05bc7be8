// SPDX-License-Identifier: GPL-2.0
/* Matching and events, through o2iblnd.h. */
#include "rig.h"

#include <o2iblnd/o2iblnd.h>

#include "portals/match.h"
#include "portals/nets.h"
#include "portals/portals.h"

#define PUT		O2IB_BUFFER_PUT
#define GET		O2IB_BUFFER_GET
#define REMOTE		O2IB_BUFFER_REMOTE_OFFSET
#define TRUNCATE	O2IB_BUFFER_TRUNCATE
#define PORTAL		9
/* For a request that nothing will answer. */
#define SHORT_MS	200

/* Each line changes a matching @offer of 100 bytes, or what is @wanted. */
#define EXPECT_MATCH(change, verdict, at, bytes) do {			\
	struct o2ib_offer offer = {					\
		.config = { .match_bits = 0xf0, .flags = PUT, .data.count = 100 } \
	};								\
	struct o2ib_wanted wanted = { PUT, NID_A, 12345, PORTAL, 0xf0, 30, 10 }; \
	struct o2ib_extent range = {};					\
									\
	change;								\
	KUNIT_EXPECT_EQ_MSG(test, o2ib_match(&offer, &wanted, &range),	\
			    O2IB_MATCH_##verdict, "%s", #change);	\
	if (O2IB_MATCH_##verdict == O2IB_MATCH_TAKEN)			\
		KUNIT_EXPECT_TRUE_MSG(test, range.offset == (at) &&	\
				      range.length == (bytes), "%s", #change); \
} while (0)

static void match_filters(struct kunit *test)
{
	EXPECT_MATCH(wanted.operation = GET, NEXT, 0, 0);
	EXPECT_MATCH(wanted.match_bits |= 1ULL << 63, NEXT, 0, 0);
	EXPECT_MATCH((wanted.match_bits = 0xf3, offer.config.ignore_bits = 3), TAKEN, 0, 10);
	EXPECT_MATCH((wanted.match_bits = 0xf7, offer.config.ignore_bits = 3), NEXT, 0, 0);
	EXPECT_MATCH(offer.config.source_nid = NID_A, TAKEN, 0, 10);
	EXPECT_MATCH(offer.config.source_nid = NID_B, NEXT, 0, 0);
	EXPECT_MATCH(offer.config.source_pid = O2IB_PID_ANY, TAKEN, 0, 10);
	EXPECT_MATCH(offer.config.source_pid = 1, NEXT, 0, 0);
	EXPECT_MATCH((offer.config.uses = 2, offer.used = 2), NEXT, 0, 0);
}

static void match_ranges(struct kunit *test)
{
	EXPECT_MATCH(offer.running_offset = 90, TAKEN, 90, 10);
	EXPECT_MATCH(offer.running_offset = 91, DROP, 0, 0);
	EXPECT_MATCH(offer.running_offset = 100, NEXT, 0, 0);
	EXPECT_MATCH((offer.running_offset = 91, offer.config.flags |= TRUNCATE), TAKEN, 91, 9);
	EXPECT_MATCH(offer.config.flags |= REMOTE, TAKEN, 30, 10);
	EXPECT_MATCH((offer.config.flags |= REMOTE | TRUNCATE, wanted.offset = 100),
		     TAKEN, 100, 0);
	EXPECT_MATCH((offer.config.flags |= REMOTE | TRUNCATE, wanted.offset = ~0U),
		     DROP, 0, 0);
	EXPECT_MATCH((offer.config.flags |= TRUNCATE, offer.config.data.count = SZ_4M,
		      wanted.length = ~0U), TAKEN, 0, O2IB_MTU);
}

struct log {
	atomic_t count;
	struct o2ib_event events[4];
	bool ended;
};

static void record(const struct o2ib_event *event)
{
	struct log *log = event->context;

	log->events[atomic_fetch_inc(&log->count) % 4] = *event;
	if (log->ended)
		fake_violation("an event after the last");
	if (event->last)
		WRITE_ONCE(log->ended, true);
}

static struct log *new_log(struct kunit *test)
{
	struct log *log = kunit_kzalloc(test, sizeof(*log), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, log);
	return log;
}

static struct o2ib_endpoint *open_endpoint(struct kunit *test)
{
	struct o2ib_endpoint *endpoint = o2ib_open(record);

	KUNIT_ASSERT_FALSE(test, IS_ERR(endpoint));
	return endpoint;
}

/* Runs a request to its end, and returns its last event. */
static const struct o2ib_event *run(struct kunit *test,
				    struct o2ib_endpoint *endpoint, bool put,
				    struct o2ib_request request)
{
	struct log *log = new_log(test);

	request.nid = request.nid ?: O2IB_NID_LO;
	request.portal = PORTAL;
	request.context = log;
	KUNIT_ASSERT_EQ(test, (put ? o2ib_put : o2ib_get)(endpoint, &request), 0);
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(log->ended)));
	KUNIT_EXPECT_EQ(test, log->events[0].type, O2IB_EVENT_SENT);
	return &log->events[atomic_read(&log->count) - 1];
}

#define EXPECT_EVENT(event, kind, code, bytes) do {			\
	const struct o2ib_event *e = event;				\
									\
	KUNIT_EXPECT_EQ(test, e->type, O2IB_EVENT_##kind);		\
	KUNIT_EXPECT_EQ(test, e->result.error, code);			\
	KUNIT_EXPECT_EQ(test, e->result.length, bytes);			\
} while (0)

static void put_and_get_to_oneself(struct kunit *test)
{
	struct area *ours = area_new(test, GAPS, 1, 9000);
	struct area *posted = area_new(test, CONTIGUOUS, 5, 8100);
	struct o2ib_endpoint *endpoint = open_endpoint(test);
	struct log *log = new_log(test);
	struct o2ib_buffer_config config = {
		.portal = PORTAL, .flags = PUT | GET | REMOTE | TRUNCATE,
		.data = posted->iter, .context = log,
	};
	struct o2ib_request request = {
		.offset = 100, .hdr_data = 42, .flags = O2IB_REQUEST_ACK,
		.data = ours->iter,
	};

	KUNIT_ASSERT_FALSE(test, IS_ERR(o2ib_post(endpoint, &config)));
	area_fill(ours, 5);
	EXPECT_EVENT(run(test, endpoint, true, request), ACK, 0, 8000);
	EXPECT_EVENT(&log->events[0], PUT, 0, 8000);
	KUNIT_EXPECT_EQ(test, log->events[0].hdr_data, 42);
	KUNIT_EXPECT_EQ(test, log->events[0].requested, 9000);
	KUNIT_EXPECT_EQ(test, log->events[0].offset, 100);

	KUNIT_EXPECT_TRUE(test, area_holds(ours, 5, 9000));
	request.flags = O2IB_REQUEST_FULL_REPLY;
	EXPECT_EVENT(run(test, endpoint, false, request), REPLY, 0, 8000);
	EXPECT_EVENT(&log->events[1], GET, 0, 8000);
	KUNIT_EXPECT_TRUE(test, area_holds(ours, 5, 8000));
	iov_iter_advance(&posted->iter, 100);
	KUNIT_EXPECT_TRUE(test, area_holds(posted, 5, 8000));

	o2ib_close(endpoint);
	EXPECT_EVENT(&log->events[2], UNLINKED, 0, 0);
}

static void buffers_match_in_order_until_unlinked(struct kunit *test)
{
	struct o2ib_endpoint *endpoint = open_endpoint(test);
	struct log *once = new_log(test), *silent = new_log(test);
	struct o2ib_buffer_config config = {
		.portal = PORTAL, .flags = PUT, .uses = 1, .context = once,
	};
	struct o2ib_request acked = { .flags = O2IB_REQUEST_ACK };
	struct o2ib_buffer *first = o2ib_post(endpoint, &config), *second;

	config.uses = 0;
	config.flags |= O2IB_BUFFER_NO_ACK;
	config.context = silent;
	second = o2ib_post(endpoint, &config);

	EXPECT_EVENT(run(test, endpoint, true, acked), ACK, 0, 0);
	acked.timeout_ms = SHORT_MS;
	EXPECT_EVENT(run(test, endpoint, true, acked), ACK, -ETIMEDOUT, 0);
	EXPECT_EVENT(run(test, endpoint, true, (struct o2ib_request){}), SENT, 0, 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&once->count), 1);
	KUNIT_EXPECT_EQ(test, atomic_read(&silent->count), 2);

	o2ib_unlink(first);
	o2ib_unlink(second);
	run(test, endpoint, true, (struct o2ib_request){});
	KUNIT_EXPECT_TRUE(test, eventually(once->ended && silent->ended));
	KUNIT_EXPECT_EQ(test, atomic_read(&silent->count), 3);
	o2ib_close(endpoint);
}

static void bad_calls_are_refused(struct kunit *test)
{
	struct o2ib_endpoint *endpoint = open_endpoint(test);
	struct o2ib_buffer_config config = { .flags = PUT };
	struct o2ib_request request = { .nid = NID_B, .portal = O2IB_PORTALS };

	KUNIT_EXPECT_EQ(test, PTR_ERR(o2ib_open(NULL)), -EINVAL);
	KUNIT_EXPECT_EQ(test, PTR_ERR(o2ib_post(endpoint, &config)), -EINVAL);
	config = (struct o2ib_buffer_config) { .portal = PORTAL };
	KUNIT_EXPECT_EQ(test, PTR_ERR(o2ib_post(endpoint, &config)), -EINVAL);

	KUNIT_EXPECT_EQ(test, o2ib_put(endpoint, &request), -EINVAL);
	request.portal = PORTAL;
	KUNIT_EXPECT_EQ(test, o2ib_put(endpoint, &request), -ENETUNREACH);
	request.flags = O2IB_REQUEST_ACK;
	KUNIT_EXPECT_EQ(test, o2ib_get(endpoint, &request), -EINVAL);
	request.data = area_new(test, CONTIGUOUS, 0, O2IB_MTU + 1)->iter;
	KUNIT_EXPECT_EQ(test, o2ib_put(endpoint, &request), -EMSGSIZE);
	o2ib_close(endpoint);
}

/* A is the portals layer's, and B the rig's, which sees raw headers. */
static void start_portals_and_rig(struct kunit *test)
{
	struct o2ib_ni_config config = {
		.net = o2ib_make_net(0), .ifname = "a", .netns = &init_net,
	};
	struct o2ib_why why;

	o2ib_default_tunables(&config.tunables);
	KUNIT_ASSERT_EQ(test, o2ib_net_add(&config, &why), 0);
	rig.b = rig_try_ni("b", 8, &why);
	KUNIT_ASSERT_FALSE(test, IS_ERR(rig.b));
}

static void a_gateway_gets_no_direct_get(struct kunit *test)
{
	struct o2ib_endpoint *endpoint = open_endpoint(test);
	struct trip *trip = rig_trip(test, PARK, NULL);
	struct log *log = new_log(test);
	struct o2ib_request request = {
		.nid = 0x00020000c0000201, .gateway = NID_B,
		.match_bits = (uintptr_t)trip, .flags = O2IB_REQUEST_FULL_REPLY,
		.data = area_new(test, PAGES, 0, 8192)->iter, .context = log,
	};

	start_portals_and_rig(test);
	KUNIT_ASSERT_EQ(test, o2ib_get(endpoint, &request), 0);
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(trip->parked)));
	KUNIT_EXPECT_EQ(test, trip->parked->msg.type, O2IB_IMMEDIATE);
	KUNIT_EXPECT_EQ(test, le64_to_cpu(trip->parked->msg.hdr->dst_nid), request.nid);
	o2ib_discard(trip->parked);
	o2ib_close(endpoint);
	EXPECT_EVENT(&log->events[1], REPLY, -ECANCELED, 0);
}

static void deadlines_and_closing_need_no_peer(struct kunit *test)
{
	struct o2ib_endpoint *endpoint = open_endpoint(test);
	struct trip *trip = rig_trip(test, PARK, NULL);
	struct log *log = new_log(test);
	struct o2ib_request request = {
		.nid = NID_B, .match_bits = (uintptr_t)trip, .context = log,
		.flags = O2IB_REQUEST_FULL_REPLY,
		.data = area_new(test, PAGES, 0, 8192)->iter,
	};

	start_portals_and_rig(test);
	KUNIT_ASSERT_EQ(test, o2ib_get(endpoint, &request), 0);
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(trip->parked)));
	KUNIT_EXPECT_EQ(test, atomic_read(&fake.valid_keys), 1);
	o2ib_close(endpoint);
	KUNIT_EXPECT_EQ(test, atomic_read(&fake.valid_keys), 0);
	EXPECT_EVENT(&log->events[0], SENT, -ECANCELED, 0);
	o2ib_discard(trip->parked);
	KUNIT_ASSERT_TRUE(test, rig_no_conns());

	fake.silent_cm = true;
	endpoint = open_endpoint(test);
	request.timeout_ms = SHORT_MS;
	EXPECT_EVENT(run(test, endpoint, false, request), SENT, -EHOSTUNREACH, 0);
	o2ib_close(endpoint);
}

static void requests_need_no_free_memory(struct kunit *test)
{
	struct area *posted = area_new(test, PAGES, 0, O2IB_MTU);
	struct area *ours = area_new(test, PAGES, 0, O2IB_MTU);
	struct o2ib_endpoint *endpoint = open_endpoint(test);
	struct o2ib_buffer_config config = {
		.portal = PORTAL, .flags = PUT | GET | REMOTE,
		.data = posted->iter, .context = new_log(test),
	};
	struct o2ib_request request = { .flags = O2IB_REQUEST_ACK, .data = ours->iter };
	int i;

	KUNIT_ASSERT_FALSE(test, IS_ERR(o2ib_post(endpoint, &config)));
	area_fill(ours, 5);
	WRITE_ONCE(fake.out_of_memory, true);
	EXPECT_EVENT(run(test, endpoint, true, request), ACK, 0, O2IB_MTU);
	KUNIT_EXPECT_TRUE(test, area_holds(posted, 5, O2IB_MTU));

	/* The records go back to the reserve. */
	request = (struct o2ib_request) { .data = area_new(test, PAGES, 0, 8)->iter };
	for (i = 0; i < 2 * O2IB_RESERVED_TRANSFERS; i++)
		EXPECT_EVENT(run(test, endpoint, false, request), REPLY, 0, 8);
	WRITE_ONCE(fake.out_of_memory, false);
	o2ib_close(endpoint);
}

static void pinging_oneself(struct kunit *test)
{
	struct o2ib_result result;
	u64 nids[4];

	KUNIT_EXPECT_EQ(test, o2ib_ping(NID_A, 0, nids, 4, &result), -ENETUNREACH);
	start_portals_and_rig(test);
	KUNIT_EXPECT_EQ(test, o2ib_ping(NID_A, 0, nids, 4, &result), 2);
	KUNIT_EXPECT_EQ(test, nids[1], NID_A);
	KUNIT_EXPECT_EQ(test, o2ib_ping(NID_PLAYED, 0, nids, 4, &result), -ECONNREFUSED);
	KUNIT_EXPECT_EQ(test, result.blame, O2IB_BLAME_REMOTE);
	KUNIT_EXPECT_EQ(test, o2ib_net_del(o2ib_make_net(0), "b"), -ENOENT);
	KUNIT_EXPECT_EQ(test, o2ib_net_del(o2ib_make_net(0), "a"), 0);
}

static struct kunit_case portals_cases[] = {
	KUNIT_CASE(match_filters),
	KUNIT_CASE(match_ranges),
	KUNIT_CASE_SLOW(put_and_get_to_oneself),
	KUNIT_CASE_SLOW(buffers_match_in_order_until_unlinked),
	KUNIT_CASE_SLOW(bad_calls_are_refused),
	KUNIT_CASE_SLOW(a_gateway_gets_no_direct_get),
	KUNIT_CASE_SLOW(deadlines_and_closing_need_no_peer),
	KUNIT_CASE_SLOW(requests_need_no_free_memory),
	KUNIT_CASE_SLOW(pinging_oneself),
	{}
};

RIG_SUITE("o2iblnd_portals", portals_cases);
