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

#include <linux/in.h>
#include <linux/module.h>

#include "fake.h"

#undef EXPORT_SYMBOL_GPL
#define EXPORT_SYMBOL_GPL(...)

#undef rdma_create_id
#undef ib_alloc_pd
#undef ib_create_cq

#define rdma_create_id			fake_create_id
#define rdma_destroy_id			fake_destroy_id
#define rdma_bind_addr			fake_bind_addr
#define rdma_listen			fake_listen
#define rdma_set_reuseaddr(...)		fake_may_fail()
#define rdma_set_service_type(...)	((void)0)
#define rdma_resolve_addr		fake_resolve_addr
#define rdma_resolve_route(id, ...)	fake_resolve_route(id)
#define rdma_connect			fake_connect
#define rdma_connect_locked		fake_connect_locked
#define rdma_accept			fake_accept
#define rdma_reject			fake_reject
#define rdma_disconnect			fake_disconnect
#define rdma_notify(id, ...)		fake_notify(id)
#define rdma_create_qp			fake_create_qp
#define rdma_destroy_qp			fake_destroy_qp
#define rdma_protocol_iwarp(...)	(fake.iwarp)
#define rdma_protocol_roce(device, ...)	((void)(device), fake.roce)

#define ib_alloc_pd(...)		fake_alloc_pd()
#define ib_dealloc_pd			fake_dealloc_pd
#define ib_create_cq			fake_create_cq
#define ib_destroy_cq			fake_destroy_cq
#define ib_modify_qp(qp, attr, ...)	fake_modify_qp(qp, attr)
#define ib_alloc_mr			fake_alloc_mr
#define ib_dereg_mr			fake_dereg_mr
#define ib_map_mr_sg			fake_map_mr_sg

#define ib_dma_max_seg_size(...)	SZ_64K
#define ib_dma_map_single		fake_map_single
#define ib_dma_unmap_single		fake_unmap_single
#define ib_dma_mapping_error		fake_mapping_error
#define ib_dma_sync_single_for_cpu	fake_sync_for_cpu
#define ib_dma_sync_single_for_device	fake_sync_for_device
#define ib_dma_map_sg			fake_map_sg
#define ib_dma_unmap_sg			fake_unmap_sg

#endif
