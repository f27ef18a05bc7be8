/* SPDX-License-Identifier: GPL-2.0 */
/* The rules for a net's settings. o2ibctl compiles them too, for dry runs. */
#ifndef O2IB_PROTO_TUNABLES_H
#define O2IB_PROTO_TUNABLES_H

#include <linux/types.h>

#define O2IB_MIN_PEER_CREDITS	8
#define O2IB_MAX_CONNS_PER_PEER	127
#define O2IB_MAX_TIMEOUT	86400
#define O2IB_DEFAULT_CREDITS	256
#define O2IB_DEFAULT_TIMEOUT	50
#define O2IB_DEFAULT_IFNAME	"ib0"

enum o2ib_tunable {
	O2IB_PEER_CREDITS,
	O2IB_PEER_CREDITS_HIW,
	O2IB_CONNS_PER_PEER,
	O2IB_TOS,
	O2IB_TIMEOUT,
	O2IB_TUNABLES
};

struct o2ib_range {
	const char *name;
	int min;
	int max;
	int initial;
};

extern const struct o2ib_range o2ib_tunable_ranges[O2IB_TUNABLES];

/* What was asked for; the rest follows the module's parameters. */
struct o2ib_wishes {
	bool given[O2IB_TUNABLES];
	int value[O2IB_TUNABLES];
};

struct o2ib_remark {
	char s[120];
};

bool o2ib_range_check(const struct o2ib_range *range, long long value,
		      struct o2ib_remark *remark);
void o2ib_wishes_grant(const struct o2ib_wishes *wishes, int credits,
		       int values[O2IB_TUNABLES]);
bool o2ib_wish_adjusted(const struct o2ib_wishes *wishes,
			const int values[O2IB_TUNABLES], enum o2ib_tunable which,
			struct o2ib_remark *remark);

#endif
