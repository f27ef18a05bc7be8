// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>
#include <linux/string.h>
#include <o2iblnd/o2iblnd.h>

#include "plan.h"

#define PING_SINK_SIZE	272

static const char *const ops[] = { "put", "get", "ping" };
static const char *const layouts[] = { "pages", "contiguous", "gaps" };

static const struct setting {
	const char *name;
	size_t field;
	u32 max;
	const char *const *words;
} settings[] = {
	{ "op", offsetof(struct plan, op), PLAN_PING, ops },
	{ "size", offsetof(struct plan, local.size), O2IB_MTU },
	{ "offset", offsetof(struct plan, local.offset), SELFTEST_MAX_OFFSET },
	{ "layout", offsetof(struct plan, local.layout), SELFTEST_GAPS, layouts },
	{ "remote_size", offsetof(struct plan, remote.size), O2IB_MTU },
	{ "remote_offset", offsetof(struct plan, remote.offset), SELFTEST_MAX_OFFSET },
	{ "remote_layout", offsetof(struct plan, remote.layout), SELFTEST_GAPS, layouts },
	{ "concurrency", offsetof(struct plan, concurrency), SELFTEST_MAX_SLOTS },
	{ "count", offsetof(struct plan, count), U32_MAX },
	{ "duration_ms", offsetof(struct plan, duration_ms), U32_MAX },
	{ "timeout_ms", offsetof(struct plan, timeout_ms), U32_MAX },
	{ "verify", offsetof(struct plan, verify), 1 },
	{ "miss", offsetof(struct plan, miss), 1 },
	{ "full_reply", offsetof(struct plan, full_reply), 1 },
	{ "keep_going", offsetof(struct plan, keep_going), 1 },
};

static int parse_value(const struct setting *setting, const char *text, u32 *value)
{
	int index;

	if (!setting->words)
		return kstrtou32(text, 10, value) || *value > setting->max ? -EINVAL : 0;

	index = match_string(setting->words, setting->max + 1, text);
	if (index < 0)
		return index;
	*value = index;
	return 0;
}

static int parse_setting(char *text, struct plan *plan)
{
	const char *name = strsep(&text, "=");
	unsigned int i;

	if (!text)
		return -EINVAL;
	if (!strcmp(name, "nid"))
		return o2ib_parse_nid(text, &plan->nid) ? -EINVAL : 0;
	if (!strcmp(name, "source"))
		return o2ib_parse_nid(text, &plan->source) ? -EINVAL : 0;

	for (i = 0; i < ARRAY_SIZE(settings); i++)
		if (!strcmp(name, settings[i].name))
			return parse_value(&settings[i], text,
					   (void *)plan + settings[i].field);
	return -EINVAL;
}

int plan_parse(char *text, struct plan *plan)
{
	char *word;

	*plan = (struct plan) {
		.remote.size = U32_MAX,
		.concurrency = 1,
		.full_reply = 1,
	};
	while ((word = strsep(&text, " \t\r\n")))
		if (*word && parse_setting(word, plan))
			return -EINVAL;

	if (!plan->nid || !plan->concurrency)
		return -EINVAL;
	if (plan->op == PLAN_PING)
		plan->local = (struct area_shape) { .size = PING_SINK_SIZE };
	if (plan->remote.size == U32_MAX)
		plan->remote.size = plan->local.size;
	if (plan->count)
		plan->concurrency = min(plan->concurrency, plan->count);
	return 0;
}
