/* SPDX-License-Identifier: GPL-2.0 */
/* Two interfaces, A and B, of the real transport on the fake device. */
#ifndef O2IB_KUNIT_RIG_H
#define O2IB_KUNIT_RIG_H

#define NOTRACE

#include <linux/delay.h>

#include "area.h"
#include "fake.h"
#include "net/internal.h"
#include "session/ledger.h"

#define ADDR_A		0xc0000201
#define ADDR_B		0xc0000202
#define ADDR_PLAYED	0xc0000203	/* a peer that the test plays */
#define NID(addr)	((u64)O2IB_NET_TYPE_O2IB << 48 | (addr))
#define NID_A		NID(ADDR_A)
#define NID_B		NID(ADDR_B)
#define NID_PLAYED	NID(ADDR_PLAYED)

/* A token. */
struct outcome {
	atomic_t finishes;
	struct o2ib_result result;
	bool blocks;		/* its upcall waits for rig.unblock */
	int valid_keys;		/* when it finished */
};

enum manner {
	TAKE,		/* answer at once, with @pages */
	DISCARD,
	PARK,		/* leave it in rig.parked */
	REFUSE,		/* return @refusal */
	BLOCK,		/* wait in the upcall for rig.unblock, then take */
};

/* One message; a pointer to it travels in the match bits. */
struct trip {
	enum manner manner;
	int refusal;
	struct area *pages;	/* the receiver's */
	const struct o2ib_mapper *senders_mapper;
	struct outcome sent;
	struct outcome reply;
	struct outcome received;
	struct o2ib_delivery *parked;
	int order;		/* of its delivery, from 1 */
};

struct rig {
	struct o2ib_ni *a;
	struct o2ib_ni *b;
	atomic_t deliveries;
	atomic_t by_helpers;		/* of those */
	unsigned int delivery_ms;	/* each sleeps so long */
	atomic_t link_changes;
	atomic_t losses;
	u64 lost_peer;
	time64_t last_heard;
	void *impatient;		/* a token that does not wait for a replay */
	struct completion unblock;
	struct o2ib_conn *newest_conn;
	atomic_t closed[O2IB_REASONS];
	atomic_t refused[O2IB_REASONS];
};

extern struct rig rig;
extern struct delayed_work *const rig_pace_review;

/* Evaluates to whether @condition came true in time. */
#define eventually(condition) ({				\
	unsigned long give_up = jiffies + 30 * HZ;		\
	bool met;						\
								\
	while (!(met = (condition)) && time_before(jiffies, give_up)) \
		usleep_range(500, 1000);			\
	met;							\
})

#define finished(outcome)	eventually(atomic_read(&(outcome).finishes))

#define EXPECT_OUTCOME(test, outcome, reason, bytes) \
	rig_expect(test, &(outcome), reason, bytes, #outcome, __LINE__)

int rig_suite_init(struct kunit_suite *suite);
void rig_suite_exit(struct kunit_suite *suite);
int rig_init(struct kunit *test);
void rig_exit(struct kunit *test);

struct o2ib_ni *rig_try_ni(const char *name, int depth, struct o2ib_why *why);
void rig_start(struct kunit *test, int depth_a, int depth_b);
struct trip *rig_trip(struct kunit *test, enum manner manner, struct area *pages);
void rig_send(struct kunit *test, struct o2ib_ni *from, u64 to,
	      enum o2ib_hdr_type type, struct area *pages, struct trip *trip);
void rig_expect(struct kunit *test, struct outcome *outcome,
		enum o2ib_reason reason, u32 length, const char *name, int line);
void rig_check_upcall_context(void);
void rig_check_traffic(struct kunit *test);
struct o2ib_conn *rig_conn(struct o2ib_ni *ni);
bool rig_no_conns(void);

/* Needs the connection's lock. NULL if no message is at that step. */
static inline struct o2ib_op *rig_first_op(struct o2ib_conn *conn, enum o2ib_step step)
{
	return list_first_entry_or_null(&conn->queues[step], struct o2ib_op, attempt.entry);
}

/* For good: no message asks for an earlier look than one that is overdue. */
static inline void rig_stop_watchdog(struct o2ib_conn *conn)
{
	cancel_delayed_work_sync(&o2ib_lane_of(conn)->watchdog);
	scoped_guard(mutex, &conn->lock)
		o2ib_lane_of(conn)->next_check = jiffies - HZ;
}

/* Needs the connection's lock. It gets no allowance for having been posted late. */
static inline void rig_make_late(struct o2ib_op *op)
{
	op->attempt.posted = 0;
	op->deadline = jiffies;
}

#define RIG_SUITE(suite_name, cases)					\
	static struct kunit_suite cases##_suite = {			\
		.name = suite_name,					\
		.suite_init = rig_suite_init,				\
		.suite_exit = rig_suite_exit,				\
		.init = rig_init,					\
		.exit = rig_exit,					\
		.test_cases = cases,					\
	};								\
	kunit_test_suite(cases##_suite)

#endif
