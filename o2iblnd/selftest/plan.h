/* SPDX-License-Identifier: GPL-2.0 */
/* What a run is asked to do; docs/ABI/dev-o2iblnd has the words. */
#ifndef O2IB_SELFTEST_PLAN_H
#define O2IB_SELFTEST_PLAN_H

#include "area.h"

enum plan_op {
	PLAN_PUT,
	PLAN_GET,
	PLAN_PING,
};

struct plan {
	u64 nid;
	u64 source;	/* 0 for any */
	u32 op;
	struct area_shape local;
	struct area_shape remote;
	u32 concurrency;
	u32 count;		/* 0 for no limit */
	u32 duration_ms;	/* likewise */
	u32 timeout_ms;
	u32 verify;
	u32 miss;
	u32 full_reply;
	u32 keep_going;
};

int plan_parse(char *text, struct plan *plan);

#endif
