// SPDX-License-Identifier: GPL-2.0
/* A command to the self-test is refused, or else is within every bound. */
#include "fuzz.h"
#include <o2iblnd/types.h>
#include "selftest/plan.h"

static void check_shape(const struct area_shape *shape)
{
	assert(shape->size <= O2IB_MTU && shape->offset <= SELFTEST_MAX_OFFSET);
	assert(shape->layout < SELFTEST_LAYOUTS);
}

void fuzz(struct input *input)
{
	char *text = rest_as_text(input);
	struct plan plan;

	if (!plan_parse(text, &plan)) {
		assert(plan.nid && plan.op <= PLAN_PING);
		assert(plan.concurrency && plan.concurrency <= SELFTEST_MAX_SLOTS);
		check_shape(&plan.local);
		check_shape(&plan.remote);
	}
	free(text);
}
