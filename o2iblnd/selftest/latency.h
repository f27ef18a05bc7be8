/* SPDX-License-Identifier: GPL-2.0 */
/* A histogram of nanoseconds, with 32 buckets to each power of two. */
#ifndef O2IB_SELFTEST_LATENCY_H
#define O2IB_SELFTEST_LATENCY_H

#include <linux/seq_file.h>

#define LATENCY_STEP_BITS	5
#define LATENCY_BITS		42	/* over an hour */
#define LATENCY_BUCKETS \
	((LATENCY_BITS - LATENCY_STEP_BITS + 1) << LATENCY_STEP_BITS)

struct latency {
	u64 count;
	u64 sum;
	u64 min;
	u64 max;
	u64 buckets[LATENCY_BUCKETS];
};

void latency_add(struct latency *latency, u64 ns);
void latency_show(const struct latency *latency, struct seq_file *out);

#endif
