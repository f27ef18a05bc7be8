/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Hides the differences between releases of LNet. Each O2IB_HAVE_LNET_ symbol
 * comes from a probe in autoconf/lustre*.m4.
 */
#ifndef O2IB_LNET_COMPAT_H
#define O2IB_LNET_COMPAT_H

/* It would bring in the GPU driver's own header, which is not on our path or needed. */
#undef WITH_EXTERNAL_GDS_HEADER

#ifdef O2IB_HAVE_LNET_LINUX_HEADERS
#include <linux/lnet/lib-lnet.h>
#include <linux/lnet/lnet_rdma.h>
#else
#include <lnet/lib-lnet.h>
#include <lnet/lnet_rdma.h>
#endif

/* The part of a page vector that starts at @offset. */
static inline void o2ib_lnet_slice(struct iov_iter *iter,
				   const struct bio_vec *pages,
				   unsigned int count, size_t offset,
				   size_t length)
{
	if (!length)
		count = offset = 0;
	iov_iter_bvec(iter, READ, pages, count, offset + length);
	iov_iter_advance(iter, offset);
}

int o2ib_lnet_receive(void *delivery, struct lnet_msg *msg,
		      const struct iov_iter *data);

#ifdef O2IB_HAVE_LNET_RECV_ITER
static inline int o2ib_lnet_recv_op(struct lnet_ni *ni, void *delivery,
				    struct lnet_msg *msg, int delayed,
				    struct iov_iter *data, unsigned int offered)
{
	return o2ib_lnet_receive(delivery, msg, data);
}
#else
static inline int o2ib_lnet_recv_op(struct lnet_ni *ni, void *delivery,
				    struct lnet_msg *msg, int delayed,
				    unsigned int count, struct bio_vec *pages,
				    unsigned int offset, unsigned int wanted,
				    unsigned int offered)
{
	struct iov_iter data;

	o2ib_lnet_slice(&data, pages, count, offset, wanted);
	return o2ib_lnet_receive(delivery, msg, &data);
}
#endif

/* Initialisers for the operations that not every struct lnet_lnd has. */
#ifdef O2IB_HAVE_LNET_GET_TIMEOUT
#define O2IB_LNET_TIMEOUT_OP .lnd_get_timeout = o2ib_lnet_timeout,
#else
#define O2IB_LNET_TIMEOUT_OP
#endif

#ifdef O2IB_HAVE_LNET_TUN_DEFAULTS
#define O2IB_LNET_DEFAULTS_OP .lnd_tun_defaults = o2ib_lnet_defaults,
#else
#define O2IB_LNET_DEFAULTS_OP
#endif

#ifdef O2IB_HAVE_LNET_NETLINK
#define O2IB_LNET_NETLINK 1
int o2ib_lnet_netlink_get(int command, struct sk_buff *reply, int type,
			  void *data, bool backup);

#ifdef O2IB_HAVE_LNET_NETLINK_BACKUP
#define o2ib_lnet_netlink_get_op o2ib_lnet_netlink_get
#else
static inline int o2ib_lnet_netlink_get_op(int command, struct sk_buff *reply,
					   int type, void *data)
{
	return o2ib_lnet_netlink_get(command, reply, type, data, false);
}
#endif
#endif

static inline int
o2ib_lnet_get_tos(const struct lnet_ioctl_config_o2iblnd_tunables *tunables)
{
#ifdef O2IB_HAVE_LNET_TOS
	return tunables->lnd_tos;
#else
	return -1;
#endif
}

static inline void
o2ib_lnet_set_tos(struct lnet_ioctl_config_o2iblnd_tunables *tunables, int tos)
{
#ifdef O2IB_HAVE_LNET_TOS
	tunables->lnd_tos = tos;
#endif
}

static inline void o2ib_lnet_peer_down(struct lnet_ni *ni, lnet_nid_t peer,
				       time64_t last_heard)
{
#ifdef O2IB_HAVE_LNET_NOTIFY_LARGE_NID
	struct lnet_nid nid;

	lnet_nid4_to_nid(peer, &nid);
	lnet_notify(ni, &nid, false, false, last_heard);
#else
	lnet_notify(ni, peer, false, false, last_heard);
#endif
}

static inline void o2ib_lnet_set_link(struct lnet_ni *ni, bool up)
{
#ifdef O2IB_HAVE_LNET_LINK_STATE
	bool was_up = !lnet_set_link_fatal_state(ni, !up);

	/* Peers learn of it from the ping data, which the monitor rewrites. */
	if (up != was_up && the_lnet.ln_mt_state == LNET_MT_STATE_RUNNING)
		lnet_mark_ping_buffer_for_update();
#else
	atomic_set(&ni->ni_fatal_error_on, !up);
#endif
}

static inline bool o2ib_lnet_in_gpu(struct lnet_msg *msg)
{
#ifdef LNET_MD_FLAG_GPU
	return lnet_md_is_gpu(msg->msg_md);
#else
	/* msg_rdma_force is set only on sends whose interface LNet chooses. */
	const struct lnet_libmd *md = msg->msg_md;

	return md && md->md_niov && lnet_is_rdma_only_page(md->md_kiov[0].bv_page);
#endif
}

#endif
