/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of device/ offer one another. */
#ifndef O2IB_DEVICE_INTERNAL_H
#define O2IB_DEVICE_INTERNAL_H

#include "device/srq.h"

/* mapping.c */
int o2ib_mapping_init(void);
void o2ib_mapping_exit(void);

/* regions.c */
int o2ib_regions_init(void);
void o2ib_regions_exit(void);
void o2ib_budget_init(struct o2ib_device *device);
/* Every domain has been destroyed. */
void o2ib_budget_exit(struct o2ib_device *device);
/* Has up to @count idle regions freed soon, and says how many. It does not sleep. */
unsigned long o2ib_regions_shrink(struct o2ib_device *device, unsigned long count);

/* srq.c */
extern struct workqueue_struct *o2ib_refill_wq;
int o2ib_srqs_init(void);
void o2ib_srqs_exit(void);
void o2ib_srq_expel(struct o2ib_srq_member *member, enum o2ib_reason reason);
void o2ib_srq_fail(struct o2ib_srq *srq);

/* srq_buffers.c: the last three need srq->lock. */
void o2ib_srq_buffers_init(struct o2ib_srq *srq);
void o2ib_srq_buffers_exit(struct o2ib_srq *srq);
bool o2ib_srq_fill(struct o2ib_srq *srq);
void o2ib_srq_ran_low(struct o2ib_srq *srq);
void o2ib_srq_note_completed(struct o2ib_srq *srq, struct o2ib_shared_buffer *buffer);
void o2ib_srq_add_spare(struct o2ib_srq *srq, struct o2ib_shared_buffer *buffer);
void o2ib_srq_post_spares(struct o2ib_srq *srq);

#endif
