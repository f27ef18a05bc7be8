/* SPDX-License-Identifier: GPL-2.0 */
/* Checked traffic between the rig's two interfaces. */
#ifndef O2IB_KUNIT_TRAFFIC_H
#define O2IB_KUNIT_TRAFFIC_H

#include "rig.h"

#define FLOOD	48

struct shape {
	enum layout layout;
	u32 offset;
	u32 length;
};

/* Those of the latest flood; A sent the odd ones. */
extern struct trip *flood_trips[FLOOD];

struct trip *send_to_b(struct kunit *test, enum o2ib_hdr_type type, enum manner manner, u32 length);
void transfer(struct kunit *test, enum o2ib_hdr_type type, struct shape ours,
	      struct shape theirs);
void both_ways(struct kunit *test, struct shape ours, struct shape theirs);
void all_layouts(struct kunit *test, u32 length);
void expect_one_connection(struct kunit *test);
void flood(struct kunit *test, u32 bulk);
void saturate(struct kunit *test, u32 bulk);

#endif
