/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Teaches older kernels the newest names. Nothing else reads a HAVE_ symbol of
 * the kernel's; each comes from the probe of that name in autoconf/.
 */
#ifndef O2IB_COMPAT_H
#define O2IB_COMPAT_H

#include <rdma/ib_cm.h>
#include <rdma/rdma_cm.h>

#ifdef HAVE_LINUX_UNALIGNED_H
#include <linux/unaligned.h>
#else
#include <asm/unaligned.h>
#endif

/* Where there is no locked variant, rdma_connect() takes no lock. */
#ifdef HAVE_RDMA_CONNECT_LOCKED
#define O2IB_CONNECT_VARIANT "rdma_connect_locked"
#else
#define O2IB_CONNECT_VARIANT "rdma_connect"
#define rdma_connect_locked(id, param) rdma_connect(id, param)
#endif

#ifndef HAVE_RDMA_REJECT_REASON
#define rdma_reject(id, data, length, reason) \
	((void)(reason), rdma_reject(id, data, length))
#endif

#endif
