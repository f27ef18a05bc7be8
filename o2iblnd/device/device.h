/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An RDMA adapter: its limits, its events, buffers, DMA mapping and memory regions.
 * This layer knows nothing of NIDs, connections or messages.
 *
 * There is one struct o2ib_device for each ib_device that is in use. Whoever
 * holds a reference also holds a CM id on that device, and drops the reference
 * first. The CM then keeps the ib_device alive for as long as we use it.
 *
 * A region belongs to one protection domain, so the device keeps a budget and
 * not a pool. Creating or freeing a region is a firmware command. A domain's
 * work item does both, so no user of a region ever sleeps for one.
 *
 * Locks, outermost first: the list of devices, device->lock, a domain's lock.
 * Taking and returning a region needs only the last, unless some domain waits.
 * Every call is for process context, and may sleep unless it says otherwise.
 */
#ifndef O2IB_DEVICE_DEVICE_H
#define O2IB_DEVICE_DEVICE_H

#include <linux/kref.h>
#include <linux/scatterlist.h>
#include <o2iblnd/lnd.h>

#include "device/limits.h"
#include "proto/reason.h"

struct o2ib_device {
	struct ib_device *ib;
	struct o2ib_device_limits limits;
	u32 max_inline;			/* found by trying, as no attribute tells */
	/* Names limits.max_sink, and lasts until the module is unloaded. */
	const char *sink_too_large;

	/* The rest is private to this layer. */
	struct list_head entry;
	struct kref ref;
	struct ib_event_handler events;
	bool failed;
	u64 port_error_expires;		/* in jiffies */

	struct mutex srqs_lock;		/* the next two; held while a queue is created */
	struct list_head srqs;		/* see srq.h */
	bool sharing_announced;

	spinlock_t lock;		/* what follows */
	struct list_head domains;	/* the next to give up a region is first */
	struct list_head waiters[2];	/* domains with no region, and with some */
	unsigned int nr_waiters;
	unsigned int nr_regions;	/* with those being created or freed */
	unsigned int nr_doomed;		/* those being freed */
	u32 ceiling;			/* on nr_regions, since the device refused one */
	u32 ceiling_step;
	bool none_at_rest;		/* the last search for idle regions failed */
	struct delayed_work shortage;
};

enum o2ib_port_state {
	O2IB_PORT_ACTIVE,
	O2IB_PORT_DOWN,
	O2IB_PORT_FAILED,	/* the whole device has, until a port is active */
};

/* @changed is called, in any context, when a port's state may have changed. */
int o2ib_devices_init(void (*changed)(void));
void o2ib_devices_exit(void);

/* Fails with -EOPNOTSUPP if the device has no fast registration. */
struct o2ib_device *o2ib_device_get(struct ib_device *ib);
void o2ib_device_put(struct o2ib_device *device);
/* A port is down only for a while after its error, and no event marks the end. */
enum o2ib_port_state o2ib_port_state(const struct o2ib_device *device, u8 port);
/* The completion vector that interrupts @cpu or, if that is -1, the one whose @turn it is. */
unsigned int o2ib_device_vector(const struct o2ib_device *device, int cpu, unsigned int turn);
/* Logs that the device could not do @what, and returns the reason for @err. */
enum o2ib_reason o2ib_device_refused(const struct ib_device *ib, const char *what,
				     int err);

/* One round of reclaim at most. GFP_KERNEL alone would try for ever. */
#define O2IB_GFP_TRY	(GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN)
/* For the data path, which must go on polling so that memory can be freed. */
#define O2IB_GFP_NOW	(GFP_NOWAIT | __GFP_NOWARN)

/* Zeroed memory of any size, or soon NULL. It is freed with kvfree(). */
void *o2ib_alloc(size_t size);

/* Likewise on @node. Its pages may be adjacent for the CPU alone. */
void *o2ib_alloc_on_node(size_t size, int node);
void o2ib_free_on_node(void *bytes, size_t size);

/* A message buffer as the device sees it: one piece, or two that need not adjoin. */
struct o2ib_dma_buffer {
	struct ib_sge pieces[O2IB_BUFFER_PIECES];
	unsigned int nr_pieces;
	enum dma_data_direction direction;	/* set by the owner, at the start */
};

/* Maps one more piece, which lies within a page. The device then owns it. */
int o2ib_dma_add(struct o2ib_dma_buffer *buffer, struct ib_pd *pd, void *bytes, u32 length);
void o2ib_dma_unmap(struct o2ib_dma_buffer *buffer, struct ib_pd *pd);
/* These hand over the first @length bytes. */
void o2ib_dma_to_cpu(const struct o2ib_dma_buffer *buffer, struct ib_pd *pd, u32 length);
void o2ib_dma_to_device(const struct o2ib_dma_buffer *buffer, struct ib_pd *pd, u32 length);

struct o2ib_receive_buffer {
	struct ib_cqe cqe;
	struct ib_recv_wr wr;
	struct o2ib_dma_buffer dma;
	void *bytes;
	unsigned int users;		/* posted again when none is left */
};

/* Makes it ready to post. @bytes spans two pages at most. Unmap it after a failure too. */
int o2ib_map_receive_buffer(struct o2ib_receive_buffer *buffer, struct ib_pd *pd, void *bytes,
			    u32 size);

/* A protection domain and its regions. */
struct o2ib_domain;

struct o2ib_region {
	struct ib_mr *mr;
	struct list_head entry;		/* private to the domain */
};

/* @region_ready is called from a work item, with no lock held. */
struct o2ib_domain *o2ib_domain_create(struct o2ib_device *device, struct ib_pd *pd,
				       void (*region_ready)(void *context),
				       void *context);
/*
 * Frees the regions that are in use, so that their keys are dead and their pages
 * safe. Nobody may take or return one from here on, nor hold a lock that
 * region_ready() takes.
 */
void o2ib_domain_revoke(struct o2ib_domain *domain);
/* It has been revoked. @pd stays the caller's. */
void o2ib_domain_destroy(struct o2ib_domain *domain);
/*
 * Neither of these sleeps. If there is no region to take, try again after the
 * next region_ready() or o2ib_region_return(). A returned region's key is dead.
 */
struct o2ib_region *o2ib_region_take(struct o2ib_domain *domain);
void o2ib_region_return(struct o2ib_domain *domain, struct o2ib_region *region);
/* For a user that can do without. It takes no region from anyone who waits. */
struct o2ib_region *o2ib_region_borrow(struct o2ib_domain *domain);

/* Pages as the device sees them. It starts as zeros, but for @mapper. */
struct o2ib_mapping {
	const struct o2ib_mapper *mapper;	/* if set, the CPU must not touch them */
	struct sg_table table;		/* no list: not mapped */
	bool reserved;			/* the list is from the reserve */
	int nr_mapped;
	enum dma_data_direction direction;
	struct bio_vec *bounce;		/* stands in for an awkward sink */
	unsigned int nr_bounce_pages;
};

/*
 * @pages is not empty. After a failure, too, o2ib_unmap_pages() must follow.
 * O2IB_NO_MEMORY means that there is none at this moment.
 */
enum o2ib_reason o2ib_map_source(struct o2ib_device *device, struct o2ib_mapping *map,
				 const struct iov_iter *pages);
/* Likewise, and makes @mr ready to be registered for exactly those bytes. */
enum o2ib_reason o2ib_map_sink(struct o2ib_device *device, struct o2ib_mapping *map,
			       const struct iov_iter *pages, struct ib_mr *mr);
/* Would a source that is mapped cost the device less if it were registered? */
bool o2ib_worth_registering(const struct o2ib_device *device, const struct o2ib_mapping *map);
/* Makes @mr ready to be registered for the first @length bytes, if it can cover them. */
bool o2ib_region_covers(struct o2ib_device *device, struct o2ib_mapping *map,
			struct ib_mr *mr, size_t length);
/* Of a sink, the first @written bytes are to be kept. */
void o2ib_unmap_pages(struct o2ib_device *device, struct o2ib_mapping *map,
		      const struct iov_iter *pages, size_t written);

#endif
