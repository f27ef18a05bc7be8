/* SPDX-License-Identifier: GPL-2.0 */
/* An adapter's attributes and its driver's quirks, as the numbers that we use. */
#ifndef O2IB_DEVICE_LIMITS_H
#define O2IB_DEVICE_LIMITS_H

#include <rdma/ib_verbs.h>

#define O2IB_MAX_SGES		96
#define O2IB_BUFFER_PIECES	2

/* What a driver does that its attributes do not tell. */
struct o2ib_quirks {
	/* The longest inline send that is worth asking for. */
	u32 max_inline;
	/* Likewise the longest gather list, which can set the size of every request. */
	u32 max_sges;
	/* A source that would take more writes than this is cheaper to register. */
	u32 max_gathered_writes;
	/* A signalled invalidation holds up what follows until all before it is done. */
	bool stalls_on_signalled_invalidation;
	/*
	 * When it retransmits, it runs every request after the lost one again,
	 * and a second registration of a valid region breaks the queue pair.
	 */
	bool repeats_registrations;
	/* A queue pair can stop for good, with no completion and no event. */
	bool hangs_silently;
	/* It may go on reading an unsignalled request's pages after later ones. */
	bool reads_unsignalled_late;
	/* It sends through sockets that belong to no VRF. */
	bool ignores_vrfs;
	/* It checks a shared buffer's key against the queue pair's domain, not the queue's. */
	bool shares_protection_domain;
};

struct o2ib_device_limits {
	int max_depth;		/* of a connection, in credits; may be below 1 */
	u32 max_wrs;
	u32 max_cqes;
	u32 max_sges;
	u32 buffer_pieces;	/* that a send and a receive can both have */
	u32 max_segment;	/* the longest DMA mapping, in whole host pages */
	u32 max_shared;		/* buffers posted to a shared queue; 0 if it has none */
	u32 max_regions;
	u32 region_page_size;	/* 0 if the device has no fast registration */
	u32 region_pages;
	u32 max_sink;		/* the bytes that one region can cover */
	struct o2ib_quirks quirks;
};

struct o2ib_quirks o2ib_driver_quirks(enum rdma_driver_id driver);
struct o2ib_device_limits o2ib_device_limits(const struct ib_device_attr *attrs,
					     enum rdma_driver_id driver,
					     size_t max_mapping, u32 host_page_size);
u32 o2ib_send_queue_depth(const struct o2ib_device_limits *limits, u16 depth, bool shared);

#endif
