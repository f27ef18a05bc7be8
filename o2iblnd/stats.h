/* SPDX-License-Identifier: GPL-2.0 */
/* Counters, kept for each connection and, per CPU, for each interface. */
#ifndef O2IB_STATS_H
#define O2IB_STATS_H

#include <linux/atomic.h>
#include <linux/percpu.h>

enum o2ib_stat {
	O2IB_STAT_WIRE_SENT,		/* protocol messages of any type */
	O2IB_STAT_WIRE_RECEIVED,
	O2IB_STAT_NOOPS_SENT,
	O2IB_STAT_PACKED,		/* sent behind another, in its send */
	O2IB_STAT_BYTES_SENT,		/* payload */
	O2IB_STAT_BYTES_RECEIVED,
	O2IB_STAT_POSTS,		/* calls of ib_post_send() */
	O2IB_STAT_WORK_REQUESTS,
	O2IB_STAT_COMPLETIONS,
	O2IB_STAT_CREDIT_STALLS,
	O2IB_STAT_BOUNCES,
	O2IB_STAT_STRAY_EVENTS,
	O2IB_CONN_STATS,

	/* The rest are kept for interfaces only. */
	O2IB_STAT_ACCEPTED = O2IB_CONN_STATS, /* by o2ib_send(), o2ib_receive() */
	O2IB_STAT_FINISHED,
	O2IB_STAT_FAILED_LOCAL,
	O2IB_STAT_FAILED_REMOTE,
	O2IB_STAT_FAILED_NETWORK,
	O2IB_STAT_DISCARDED,
	O2IB_STAT_DIALS,
	O2IB_STAT_ESTABLISHED,
	O2IB_STAT_REFUSED,		/* requests that we rejected */
	O2IB_STAT_LINK_DOWNS,
	O2IB_STAT_RESUMES,		/* closed connections whose counts were exchanged */
	O2IB_STAT_REPLAYED,		/* messages sent again, or continued */
	O2IB_STAT_WINDOWS_EXPIRED,
	O2IB_STAT_LATENCY_MS,		/* of all that finished */
	O2IB_STAT_TOOK_10MS,		/* at most; each limit is ten times the last */
	O2IB_STAT_TOOK_100MS,
	O2IB_STAT_TOOK_1S,
	O2IB_STAT_TOOK_10S,
	O2IB_STAT_TOOK_LONGER,
	O2IB_STATS
};

struct o2ib_stats {
	u64 count[O2IB_STATS];
};

static inline void o2ib_stats_add(struct o2ib_stats __percpu *stats, enum o2ib_stat stat, u64 n)
{
	this_cpu_add(stats->count[stat], n);
}

/* What exists now, in the whole module. */
struct o2ib_objects {
	atomic_t peers;
	atomic_t conns;		/* not yet torn down */
	atomic_t half_open;
	atomic_t mrs;
	atomic_t shared_buffers;
	atomic_t conn_records;	/* also those kept by an unanswered delivery */
};

extern struct o2ib_objects o2ib_objects;

#endif
