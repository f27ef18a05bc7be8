/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The tests compile their own copy of the module's sources, with the RDMA core
 * swapped for fake.h. So the module itself needs no hook and no extra export.
 */
#ifndef O2IB_KUNIT_UNDER_TEST_H
#define O2IB_KUNIT_UNDER_TEST_H

#define NOTRACE
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/dma-mapping.h>
#include <linux/highmem.h>
#include <linux/in.h>
#include <linux/mempool.h>
#include <linux/module.h>
#include <linux/rhashtable.h>
#include <linux/vmalloc.h>
#include <rdma/ib_cache.h>

#include "fake.h"

#undef EXPORT_SYMBOL_GPL
#define EXPORT_SYMBOL_GPL(...)

#undef rdma_create_id
#undef ib_alloc_pd
#undef ib_create_cq
#undef ib_create_qp

#define rdma_create_id			fake_create_id
#define rdma_destroy_id			fake_destroy_id
#define rdma_bind_addr			fake_bind_addr
#define rdma_listen			fake_listen
#define rdma_set_reuseaddr(...)		fake_may_fail()
#define rdma_set_service_type(...)	((void)0)
#define rdma_set_ack_timeout(...)	fake_may_fail()
#define rdma_resolve_addr		fake_resolve_addr
#define rdma_resolve_route(id, ...)	fake_resolve_route(id)
#define rdma_connect			fake_connect
#define rdma_connect_locked		fake_connect_locked
#define rdma_accept			fake_accept
#define rdma_reject			fake_reject
#define rdma_disconnect			fake_disconnect
#define rdma_notify(id, ...)		fake_notify(id)
#define rdma_init_qp_attr(id, attr, mask) \
	((void)(id), (void)(attr), (void)(mask), fake.requests_withdrawn ? -EINVAL : 0)
#define rdma_create_qp			fake_create_qp
#define rdma_destroy_qp			fake_destroy_qp
#define rdma_protocol_iwarp(...)	(fake.iwarp)
#define rdma_protocol_roce(device, ...)	((void)(device), fake.roce)

#define ib_alloc_pd(...)		fake_alloc_pd()
#define ib_dealloc_pd			fake_dealloc_pd
#define ib_create_cq			fake_create_cq
#define ib_destroy_cq			fake_destroy_cq
#define ib_create_qp			fake_create_bare_qp
#define ib_destroy_qp			fake_destroy_bare_qp
#define ib_modify_qp(qp, attr, ...)	fake_modify_qp(qp, attr)
#define ib_create_srq			fake_create_srq
#define ib_destroy_srq			fake_destroy_srq
#define ib_modify_srq(srq, attr, ...)	fake_modify_srq(srq, attr)
#define ib_alloc_mr			fake_alloc_mr
#define ib_dereg_mr			fake_dereg_mr
#define ib_map_mr_sg			fake_map_mr_sg

#define ib_register_event_handler(handler) WRITE_ONCE(fake.events, handler)
#define ib_unregister_event_handler(...) WRITE_ONCE(fake.events, NULL)
#define ib_get_cached_port_state(device, port, state) \
	((void)(device), (void)(port), *(state) = READ_ONCE(fake.port_state), 0)

#define ib_dma_max_seg_size(...)	SZ_64K
#define dma_max_mapping_size(...)	((size_t)FAKE_SWIOTLB_MAPPING)
#define ib_dma_map_page			fake_map_page
#define ib_dma_unmap_page		fake_unmap_page
#define ib_dma_mapping_error		fake_mapping_error
#define ib_dma_sync_single_for_cpu	fake_sync_for_cpu
#define ib_dma_sync_single_for_device	fake_sync_for_device
#define ib_dma_map_sg			fake_map_sg
#define ib_dma_unmap_sg			fake_unmap_sg

#undef kmalloc
#undef kzalloc
#undef kmalloc_node
#undef kzalloc_node
#undef kcalloc
#undef alloc_page
#undef alloc_pages_node
#undef __vmalloc
#undef mempool_create_kmalloc_pool

#define kmalloc				fake_kmalloc
#define kzalloc(size, gfp)		fake_kmalloc(size, (gfp) | __GFP_ZERO)
#define kmalloc_node(size, gfp, ...)	kmalloc(size, gfp)
#define kzalloc_node(size, gfp, ...)	kzalloc(size, gfp)
#define alloc_pages_node(node, gfp, ...) ((void)(node), alloc_page(gfp))
#define kcalloc(count, size, gfp)	kzalloc((count) * (size), gfp)
#define alloc_page(gfp)			(fake_has_memory(gfp) ? alloc_pages(gfp, 0) : NULL)
#define __vmalloc(size, gfp, ...)	fake_vmalloc(size, gfp)
#define mempool_create_kmalloc_pool(count, size) \
	mempool_create(count, fake_pool_alloc, mempool_kfree, (void *)(size))
#define sg_alloc_table			fake_alloc_table

#endif
