// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>

#include "proto/tunables.h"

#define MAX_PEER_CREDITS	255

const struct o2ib_range o2ib_tunable_ranges[O2IB_TUNABLES] = {
	[O2IB_PEER_CREDITS] = { "peer_credits", 0, INT_MAX, O2IB_MIN_PEER_CREDITS },
	[O2IB_PEER_CREDITS_HIW] = { "peer_credits_hiw", 0, INT_MAX, 0 },
	[O2IB_CONNS_PER_PEER] = { "conns_per_peer", 0, O2IB_MAX_CONNS_PER_PEER, 1 },
	[O2IB_TOS] = { "tos", -1, 255, -1 },
	[O2IB_TIMEOUT] = { "timeout", 0, O2IB_MAX_TIMEOUT, 0 },
};

bool o2ib_range_check(const struct o2ib_range *range, long long value,
		      struct o2ib_remark *remark)
{
	if (value >= range->min && value <= range->max)
		return true;
	snprintf(remark->s, sizeof(remark->s), "%s=%lld is outside %d to %d",
		 range->name, value, range->min, range->max);
	return false;
}

static int within(int value, int low, int high)
{
	return value < low ? low : value > high ? high : value;
}

/* Turns @values from the defaults into what will be in force. */
void o2ib_wishes_grant(const struct o2ib_wishes *wishes, int credits,
		       int values[O2IB_TUNABLES])
{
	int default_depth = values[O2IB_PEER_CREDITS], depth, i;

	for (i = 0; i < O2IB_TUNABLES; i++)
		if (wishes->given[i])
			values[i] = wishes->value[i];

	depth = within(values[O2IB_PEER_CREDITS], O2IB_MIN_PEER_CREDITS,
		       within(credits, O2IB_MIN_PEER_CREDITS, MAX_PEER_CREDITS));
	/* The default mark was chosen for the default depth. */
	if (depth != default_depth && !wishes->given[O2IB_PEER_CREDITS_HIW])
		values[O2IB_PEER_CREDITS_HIW] = 0;

	values[O2IB_PEER_CREDITS] = depth;
	values[O2IB_PEER_CREDITS_HIW] = within(values[O2IB_PEER_CREDITS_HIW],
					       depth / 2, depth - 1);
	values[O2IB_CONNS_PER_PEER] = values[O2IB_CONNS_PER_PEER] ?: 1;
}

bool o2ib_wish_adjusted(const struct o2ib_wishes *wishes,
			const int values[O2IB_TUNABLES], enum o2ib_tunable which,
			struct o2ib_remark *remark)
{
	static const char *const rules[O2IB_TUNABLES] = {
		[O2IB_PEER_CREDITS] = "8 to 255, and at most credits",
		[O2IB_PEER_CREDITS_HIW] = "from half of peer_credits to one below it",
		[O2IB_CONNS_PER_PEER] = "at least 1",
	};
	int wish = wishes->value[which];

	if (!wishes->given[which] || wish == values[which] ||
	    (which == O2IB_PEER_CREDITS_HIW && !wish))
		return false;
	snprintf(remark->s, sizeof(remark->s), "%s=%d is taken as %d (%s)",
		 o2ib_tunable_ranges[which].name, wish, values[which], rules[which]);
	return true;
}
