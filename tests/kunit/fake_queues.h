/* SPDX-License-Identifier: GPL-2.0 */
/* What the fake queue pairs and shared receive queues have in common. It needs fake_lock. */
#ifndef O2IB_KUNIT_FAKE_QUEUES_H
#define O2IB_KUNIT_FAKE_QUEUES_H

#include "fake.h"

#define MAX_SGES	96

/* A work request and then, when it has run, its completion. */
struct fake_wr {
	struct list_head entry;
	struct ib_wc wc;
	unsigned int slots;	/* of the send queue, freed when it is polled */
	bool shared;		/* it was posted to a shared queue */
	union {
		struct ib_send_wr send;
		struct ib_rdma_wr rdma;
		struct ib_reg_wr reg;
	};
	struct ib_sge sges[MAX_SGES];
	u8 inline_data[];
};

#define first_wr(list)	list_first_entry_or_null(list, struct fake_wr, entry)

/* fake_qp.c */
struct fake_wr *fake_new_receive(const struct ib_recv_wr *posted, u32 max_sge);
void fake_free_wrs(struct list_head *list);
void fake_start_engine(void);

/* fake_srq.c */
bool fake_srq_is_empty(struct ib_srq *srq);
struct fake_wr *fake_srq_take(struct ib_srq *srq);
int fake_post_srq_recv(struct ib_srq *srq, const struct ib_recv_wr *posted,
		       const struct ib_recv_wr **refused);

#endif
