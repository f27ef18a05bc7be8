/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Hides the differences between kernels, and between RDMA stacks. Each
 * O2IB_HAVE_ symbol comes from a probe in autoconf/. Every name here is our own,
 * since a vendor's headers bring backports under the kernel's names.
 */
#ifndef O2IB_COMPAT_H
#define O2IB_COMPAT_H

#include <rdma/ib_cm.h>
#include <rdma/rdma_cm.h>

#ifdef O2IB_HAVE_LINUX_UNALIGNED_H
#include <linux/unaligned.h>
#else
#include <asm/unaligned.h>
#endif

/* For a CM handler. Where there is no locked variant, rdma_connect() takes no lock. */
#ifdef O2IB_HAVE_RDMA_CONNECT_LOCKED
#define O2IB_CONNECT_VARIANT "rdma_connect_locked"
#define o2ib_rdma_connect_locked rdma_connect_locked
#else
#define O2IB_CONNECT_VARIANT "rdma_connect"
#define o2ib_rdma_connect_locked rdma_connect
#endif

#ifdef O2IB_HAVE_RDMA_REJECT_REASON
#define o2ib_rdma_reject(id, data, length) \
	rdma_reject(id, data, length, IB_CM_REJ_CONSUMER_DEFINED)
#else
#define o2ib_rdma_reject rdma_reject
#endif

#endif
