/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A strict RDMA device and connection manager, joined back to back. It enforces
 * what hardware does and soft providers forgive:
 *  - a send slot is free only once a later signalled request has been polled;
 *  - requests run some time after they are posted;
 *  - the device sees a copy of mapped memory, updated only by the DMA calls;
 *  - DMA addresses are no pointers, and inline addresses must be;
 *  - queues, gather lists and regions are no larger than was asked for;
 *  - a region's page size is one that the device lists;
 *  - a closing queue pair flushes nothing of a shared receive queue, and destroying it
 *    discards its completions;
 *  - regions are created and freed by slow commands, so under no lock of ours.
 */
#ifndef O2IB_KUNIT_FAKE_H
#define O2IB_KUNIT_FAKE_H

#include <rdma/ib_cm.h>
#include <rdma/rdma_cm.h>

#define FAKE_SWIOTLB_MAPPING	SZ_16K

/* What becomes of the request at which a queue pair breaks. */
enum fake_break {
	FAKE_BREAK_BEFORE,	/* it is lost, and fails */
	FAKE_BREAK_AFTER,	/* it arrives, and fails all the same */
	FAKE_BREAK_UNHEARD,	/* it is lost, and succeeds all the same */
	FAKE_BREAKS
};

struct fake_id {
	struct rdma_cm_id id;
	struct list_head entry;
	struct mutex handler_lock;	/* as the core's handler_mutex */
	struct fake_id *other_end;
	bool listening;
	bool connecting;
	bool accepted;
	bool disconnected;
	bool destroyed;
	bool notified;
	u8 reject[IB_CM_REJ_PRIVATE_DATA_SIZE];
};

struct fake {
	struct ib_device device;

	/* What a test may set. */
	bool iwarp;
	bool roce;		/* with neither, it is InfiniBand */
	bool a_lacks_carrier;
	bool a_lacks_address;
	bool neighbour_moved;
	bool silent_cm;		/* the test delivers every event itself */
	bool connect_blocks;	/* as TCP does for a silent host */
	bool requests_withdrawn;
	bool lose_established;	/* to the passive side */
	bool cm_is_behind;	/* it does not act on a notification */
	bool lose_disconnects;
	bool refuses_writes;
	bool swallows;		/* sends succeed and never arrive, as on iWARP they can */
	bool paused;		/* see fake_resume() */
	struct ib_cq *resuming_cq;	/* to poll it ends a pause */
	bool hold_writes;	/* the dialler's queue stops at an RDMA write */
	bool write_held;	/* it has met one */
	bool hold_destroy;	/* see fake_release_destroy() */
	bool hold_qp_destroy;	/* likewise */
	bool mute_shared_cqs;	/* they raise no interrupt */
	bool stops_silently;	/* no "last WQE reached" */
	bool misreport_invalidation;
	bool sends_arrive_as_writes;	/* with immediate data */
	bool merge_segments;	/* as an IOMMU does */
	bool short_mappings;
	bool out_of_memory;	/* for the code under test */
	enum ib_port_state port_state;	/* as the core has cached it */
	int max_regions;	/* a limit that no attribute shows; 0 for none */
	int qp_error;		/* what creating a queue pair fails with */
	u32 max_inline;
	bool grants_no_inline;	/* and yet succeeds, as mlx4 does */
	u32 max_qp_size;	/* larger ones get -ENOMEM */
	int fail_call;		/* counts down to one failing call */
	int repeat_send;	/* counts down to one plain send that arrives twice */
	bool repeat_is_empty;	/* the second time with no bytes */
	int fail_wr;		/* counts down to one refused request */

	/* What it may read. */
	struct fake_id *newest_id;
	atomic_t objects;	/* ids, PDs, CQs, QPs, MRs and mappings */
	struct ib_event_handler *events;
	atomic_t regions;
	atomic_t region_commands;
	atomic_t valid_keys;	/* that a peer could use */
	atomic_t held_destroys;	/* threads that wait for fake_release_destroy() */
	atomic_t violations;
	const char *first_violation;
	unsigned long resolve_ms;	/* the latest time limit for an address */
	unsigned int blocked_connects;
	unsigned int pauses;	/* of a sender, for an empty shared queue */
	unsigned int inline_sends;
	unsigned int inline_refusals;
	unsigned int signalled_writes;
	unsigned int local_invalidations;
	unsigned int longest_chain;
	u32 shortest_write;
};

extern struct fake fake;
extern struct mutex fake_lock;

void fake_reset(void);
void fake_verbs_reset(void);
void fake_violation(const char *what);
int fake_may_fail(void);

/* For tests. */
void fake_use_swiotlb(void);
void fake_device_event(enum ib_event_type type);
int fake_break_at(int request, enum fake_break how, int again_after);
void fake_resume(void);
void fake_finish_requests(void);
void fake_release_destroy(void);
void fake_await_release(const bool *hold);
void fake_settle(void);
int fake_event(struct fake_id *id, enum rdma_cm_event_type type, int status,
	       const void *data, u8 length);
struct fake_id *fake_request(u32 from, u32 to, const void *data, u8 length);
struct fake_id *fake_listener(u32 addr);
void fake_qp_event(struct ib_qp *qp, enum ib_event_type type);
void fake_fail_qp(struct ib_qp *qp, enum ib_wc_status status);
void fake_half_fill(struct ib_srq *srq, unsigned int count);

/* fake_srq.c */
struct ib_srq *fake_create_srq(struct ib_pd *pd, struct ib_srq_init_attr *attr);
void fake_destroy_srq(struct ib_srq *srq);
int fake_modify_srq(struct ib_srq *srq, const struct ib_srq_attr *attr);

/* fake_alloc.c */
bool fake_has_memory(gfp_t gfp);
void *fake_kmalloc(size_t size, gfp_t gfp);
void *fake_pool_alloc(gfp_t gfp, void *size);
void *fake_vmalloc(size_t size, gfp_t gfp);
int fake_alloc_table(struct sg_table *table, unsigned int count, gfp_t gfp);

/* fake_cm.c */
struct rdma_cm_id *fake_create_id(struct net *net, rdma_cm_event_handler handler,
				  void *context, enum rdma_ucm_port_space space,
				  enum ib_qp_type type);
void fake_destroy_id(struct rdma_cm_id *id);
int fake_bind_addr(struct rdma_cm_id *id, struct sockaddr *addr);
int fake_listen(struct rdma_cm_id *id, int backlog);
int fake_resolve_addr(struct rdma_cm_id *id, struct sockaddr *from,
		      const struct sockaddr *to, unsigned long timeout_ms);
int fake_resolve_route(struct rdma_cm_id *id);
int fake_connect(struct rdma_cm_id *id, struct rdma_conn_param *param);
int fake_connect_locked(struct rdma_cm_id *id, struct rdma_conn_param *param);
int fake_accept(struct rdma_cm_id *id, struct rdma_conn_param *param);
int fake_reject(struct rdma_cm_id *id, const void *data, u8 length, u8 reason);
int fake_disconnect(struct rdma_cm_id *id);
int fake_notify(struct rdma_cm_id *id);

/* fake_qp.c */
struct ib_cq *fake_create_cq(struct ib_device *device, ib_comp_handler handler,
			     void (*event)(struct ib_event *, void *),
			     void *context, const struct ib_cq_init_attr *attr);
void fake_destroy_cq(struct ib_cq *cq);
struct ib_qp *fake_create_bare_qp(struct ib_pd *pd, struct ib_qp_init_attr *attr);
void fake_destroy_bare_qp(struct ib_qp *qp);
int fake_create_qp(struct rdma_cm_id *id, struct ib_pd *pd,
		   struct ib_qp_init_attr *attr);
void fake_destroy_qp(struct rdma_cm_id *id);
int fake_modify_qp(struct ib_qp *qp, const struct ib_qp_attr *attr);
void fake_join_qps(struct ib_qp *one, struct ib_qp *other);

/* fake_memory.c; the last five need fake_lock. */
struct ib_pd *fake_alloc_pd(void);
void fake_dealloc_pd(struct ib_pd *pd);
struct ib_mr *fake_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 pages);
int fake_dereg_mr(struct ib_mr *mr);
int fake_map_mr_sg(struct ib_mr *mr, struct scatterlist *sg, int count,
		   unsigned int *offset, unsigned int page_size);
u64 fake_map_page(struct ib_device *device, struct page *page, unsigned long offset,
		  size_t size, enum dma_data_direction direction);
bool fake_mapping_error(struct ib_device *device, u64 dma);
void fake_unmap_page(struct ib_device *device, u64 dma, size_t size,
		     enum dma_data_direction direction);
void fake_sync_for_cpu(struct ib_device *device, u64 dma, size_t size,
		       enum dma_data_direction direction);
void fake_sync_for_device(struct ib_device *device, u64 dma, size_t size,
			  enum dma_data_direction direction);
int fake_map_sg(struct ib_device *device, struct scatterlist *sg, int count,
		enum dma_data_direction direction);
void fake_unmap_sg(struct ib_device *device, struct scatterlist *sg, int count,
		   enum dma_data_direction direction);
void *fake_dma_access(u64 dma, u32 length, enum dma_data_direction direction);
void *fake_local_read(struct ib_pd *pd, struct ib_sge *sge, u32 *length);
void fake_register(struct ib_mr *mr, u32 key, int access);
void fake_invalidate(u32 key, bool remotely);
bool fake_remote_write(struct ib_pd *pd, u32 key, u64 addr, const void *bytes,
		       u32 length);

#endif
