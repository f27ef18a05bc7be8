/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Hides the differences between kernels, and between RDMA stacks. Each
 * O2IB_HAVE_ symbol comes from a probe in autoconf/. Every name here is our own,
 * since a vendor's headers bring backports under the kernel's names.
 */
#ifndef O2IB_COMPAT_H
#define O2IB_COMPAT_H

#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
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

#ifdef O2IB_HAVE_VMALLOC_WITHOUT_PROT
#define o2ib_vmalloc __vmalloc
#else
#define o2ib_vmalloc(size, gfp) __vmalloc(size, gfp, PAGE_KERNEL)
#endif

typedef unsigned long (*o2ib_shrinker_fn)(struct shrinker *, struct shrink_control *);

#ifdef O2IB_HAVE_SHRINKER_ALLOC
static inline struct shrinker *o2ib_shrinker_create(const char *name, o2ib_shrinker_fn count,
						    o2ib_shrinker_fn scan)
{
	struct shrinker *shrinker = shrinker_alloc(0, "%s", name);

	if (!shrinker)
		return NULL;
	shrinker->count_objects = count;
	shrinker->scan_objects = scan;
	shrinker_register(shrinker);
	return shrinker;
}

#define o2ib_shrinker_destroy shrinker_free
#else
static inline int o2ib_register_shrinker(struct shrinker *shrinker, const char *name)
{
#ifdef O2IB_HAVE_SHRINKER_NAME
	return register_shrinker(shrinker, "%s", name);
#else
	return register_shrinker(shrinker);
#endif
}

static inline struct shrinker *o2ib_shrinker_create(const char *name, o2ib_shrinker_fn count,
						    o2ib_shrinker_fn scan)
{
	struct shrinker *shrinker = kzalloc(sizeof(*shrinker), GFP_KERNEL);

	if (!shrinker)
		return NULL;
	shrinker->count_objects = count;
	shrinker->scan_objects = scan;
	shrinker->seeks = DEFAULT_SEEKS;
	if (!o2ib_register_shrinker(shrinker, name))
		return shrinker;
	kfree(shrinker);
	return NULL;
}

static inline void o2ib_shrinker_destroy(struct shrinker *shrinker)
{
	unregister_shrinker(shrinker);
	kfree(shrinker);
}
#endif

#endif
