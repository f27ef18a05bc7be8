// SPDX-License-Identifier: GPL-2.0
#include <linux/log2.h>

#include "device/limits.h"
#include "params.h"
#include "proto/credits.h"

/* A registration and the message that advertises it. */
#define MIN_SQ_DEPTH	2
/* Half a window of scattered megabytes keeps any link busy; the rest waits. */
#define SQ_PER_CREDIT	8
/* A node that shares receive queues has thousands of peers to keep its link busy. */
#define SHARED_SQ_PER_CREDIT	4
#define MAX_SQ_DEPTH	1024
/* One short of a power of two, as providers add a slot and round up. */
#define SRQ_DEPTH	2047
#define BNXT_MAX_INLINE	96
#define USUAL_SGES	16
/* A registration, one write, an invalidation, and a second completion. */
#define REGISTERED_COST	4

struct o2ib_quirks o2ib_driver_quirks(enum rdma_driver_id driver)
{
	struct o2ib_quirks quirks = {
		.max_inline = O2IB_MAX_INLINE,
		.max_sges = USUAL_SGES,
		.max_gathered_writes = REGISTERED_COST,
	};

	switch (driver) {
	case RDMA_DRIVER_RXE:
		/*
		 * It sends the wrong bytes for inline data in Linux 6.4 to 6.9 and
		 * in EL 9.4 to 9.6, and nothing tells those from the sound ones.
		 */
		quirks.max_inline = 0;
		quirks.repeats_registrations = true;
		/* For that reason each registration waits for an empty send queue. */
		quirks.max_gathered_writes = 8 * REGISTERED_COST;
		/* In Linux 6.1, if it cannot build a packet while an earlier one is lost. */
		quirks.hangs_silently = true;
		quirks.shares_protection_domain = true;
		quirks.ignores_vrfs = true;
		break;
	case RDMA_DRIVER_SIW:
		/* An inline send that also invalidates a key breaks its queue pair. */
		quirks.max_inline = 0;
		quirks.reads_unsignalled_late = true;
		/* It hands TCP one page at a time either way. */
		quirks.max_gathered_writes = U32_MAX;
		quirks.ignores_vrfs = true;
		break;
	case RDMA_DRIVER_HFI1:
		/* Its fast path, TID RDMA, is only for writes of 256 KiB or more. */
		quirks.max_sges = O2IB_MAX_SGES;
		quirks.stalls_on_signalled_invalidation = true;
		break;
	case RDMA_DRIVER_BNXT_RE:
		/* It can grant more than a post accepts, and logs each refusal. */
		quirks.max_inline = BNXT_MAX_INLINE;
		break;
	default:
		break;
	}
	return quirks;
}

/*
 * The host's page size where the device lists it, since some work with no other.
 * Otherwise the largest below that: a larger one would leave gaps between pages.
 */
static u32 region_page_size(const struct ib_device_attr *attrs, u32 host_page_size)
{
	u32 sizes = attrs->page_size_cap & (2 * host_page_size - 1);

	if (!(attrs->device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS) ||
	    !attrs->max_fast_reg_page_list_len || !sizes)
		return 0;
	return rounddown_pow_of_two(sizes);
}

struct o2ib_device_limits o2ib_device_limits(const struct ib_device_attr *attrs,
					     enum rdma_driver_id driver,
					     size_t max_mapping, u32 host_page_size)
{
	int receives = min_t(int, attrs->max_qp_wr, attrs->max_cqe - MIN_SQ_DEPTH);
	u32 page_size = region_page_size(attrs, host_page_size);
	struct o2ib_quirks quirks = o2ib_driver_quirks(driver);
	struct o2ib_device_limits limits = {
		.max_depth = (receives - (int)o2ib_receive_buffers(0)) / 2,
		.max_wrs = attrs->max_qp_wr,
		.max_cqes = attrs->max_cqe,
		.max_sges = min_t(u32, attrs->max_send_sge, quirks.max_sges),
		.buffer_pieces = min_t(u32, min(attrs->max_send_sge, attrs->max_recv_sge),
				       O2IB_BUFFER_PIECES),
		.max_segment = round_down(clamp_t(size_t, max_mapping, host_page_size,
						  2 * O2IB_MTU), host_page_size),
		.max_regions = attrs->max_mr > 0 ? attrs->max_mr : U32_MAX,
		.region_page_size = page_size,
		.quirks = quirks,
	};

	if (attrs->max_srq > 0 && attrs->max_srq_sge >= O2IB_BUFFER_PIECES)
		limits.max_shared = min3(SRQ_DEPTH, attrs->max_srq_wr, attrs->max_cqe);
	if (page_size) {
		/* An unaligned start costs one more page. */
		limits.region_pages = min_t(u32, DIV_ROUND_UP(O2IB_MTU, page_size) + 1,
					    attrs->max_fast_reg_page_list_len);
		limits.max_sink = min_t(u32, round_down(limits.region_pages * page_size,
							host_page_size), O2IB_MTU);
	}
	return limits;
}

/* Its completion queue may also take the receives, and must hold a flush of both. */
u32 o2ib_send_queue_depth(const struct o2ib_device_limits *limits, u16 depth, bool shared)
{
	/* Like SRQ_DEPTH, one short of a power of two. */
	u32 wanted = min(depth * (shared ? SHARED_SQ_PER_CREDIT : SQ_PER_CREDIT), MAX_SQ_DEPTH) - 1;

	return min3(wanted, limits->max_wrs,
		    limits->max_cqes - (u32)o2ib_receive_buffers(depth));
}
