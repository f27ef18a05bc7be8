// SPDX-License-Identifier: GPL-2.0
/* A command to the module is refused in words, or else is within every bound. */
#include <stdarg.h>

#include "control/parse.h"
#include "fuzz.h"

struct o2ib_answer {
	char text[2000];
};

int o2ib_refuse(struct o2ib_answer *answer, int error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(answer->text, sizeof(answer->text), format, args);
	va_end(args);
	return error;
}

static void check_granted(const struct o2ib_wishes *wishes)
{
	int values[O2IB_TUNABLES] = { [O2IB_PEER_CREDITS] = 8, [O2IB_TOS] = -1 };
	struct o2ib_remark remark;

	o2ib_wishes_grant(wishes, 256, values);
	assert(values[O2IB_PEER_CREDITS] >= 8 && values[O2IB_PEER_CREDITS] <= 255);
	assert(values[O2IB_PEER_CREDITS_HIW] < values[O2IB_PEER_CREDITS]);
	assert(values[O2IB_CONNS_PER_PEER] >= 1);
	for (int i = 0; i < O2IB_TUNABLES; i++) {
		assert(o2ib_range_check(&o2ib_tunable_ranges[i], values[i], &remark));
		/* No wish is changed in silence, unless it asked for the default. */
		assert(o2ib_wish_adjusted(wishes, values, i, &remark) ||
		       !wishes->value[i] || wishes->value[i] == values[i]);
	}
}

static void fuzz_request(char *text)
{
	struct o2ib_net_request request = {};
	struct o2ib_answer answer = {};

	if (o2ib_parse_request(&request, text, &answer)) {
		assert(*answer.text);
		return;
	}
	assert(request.count && request.count <= O2IB_MAX_NETWORKS);
	check_granted(&request.wishes);
}

static void fuzz_rule(char *text)
{
	const char *action = o2ib_next_word(&text);
	struct o2ib_rule rule;

	if (o2ib_parse_rule(action, text, &rule))
		return;
	assert(!strcmp(action, o2ib_rule_actions[rule.action]));
	assert(rule.nid && rule.every && !rule.fired);
}

void fuzz(struct input *input)
{
	char *request = rest_as_text(input), *rule = rest_as_text(input);

	fuzz_request(request);
	fuzz_rule(rule);
	free(request);
	free(rule);
}
