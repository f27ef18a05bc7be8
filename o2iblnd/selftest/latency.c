// SPDX-License-Identifier: GPL-2.0
#include <linux/bitops.h>
#include <linux/math64.h>

#include "latency.h"

#define STEPS	(1U << LATENCY_STEP_BITS)

static unsigned int bucket_of(u64 ns)
{
	unsigned int shift = fls64(ns | STEPS) - 1 - LATENCY_STEP_BITS;

	return min_t(u64, shift * STEPS + (ns >> shift), LATENCY_BUCKETS - 1);
}

static u64 bucket_top(unsigned int bucket)
{
	unsigned int shift = max(bucket / STEPS, 1U) - 1;

	return ((u64)(bucket - shift * STEPS + 1) << shift) - 1;
}

void latency_add(struct latency *latency, u64 ns)
{
	latency->min = latency->count++ ? min(latency->min, ns) : ns;
	latency->max = max(latency->max, ns);
	latency->sum += ns;
	latency->buckets[bucket_of(ns)]++;
}

static u64 percentile(const struct latency *latency, unsigned int permille)
{
	u64 rank = div_u64(latency->count * permille + 999, 1000), seen = 0;
	unsigned int i;

	for (i = 0; i < LATENCY_BUCKETS - 1; i++) {
		seen += latency->buckets[i];
		if (seen >= rank)
			break;
	}
	return min(bucket_top(i), latency->max);
}

void latency_show(const struct latency *latency, struct seq_file *out)
{
	unsigned int i;

	seq_printf(out, "min_ns %llu\nmean_ns %llu\nmax_ns %llu\n", latency->min,
		   div64_u64(latency->sum, latency->count ?: 1), latency->max);
	seq_printf(out, "p50_ns %llu\np90_ns %llu\np99_ns %llu\np999_ns %llu\n",
		   percentile(latency, 500), percentile(latency, 900),
		   percentile(latency, 990), percentile(latency, 999));
	for (i = 0; i < LATENCY_BUCKETS; i++)
		if (latency->buckets[i])
			seq_printf(out, "bucket %llu %llu\n", bucket_top(i),
				   latency->buckets[i]);
}
