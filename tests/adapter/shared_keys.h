/* SPDX-License-Identifier: GPL-2.0 */
#ifndef O2IB_ADAPTER_SHARED_KEYS_H
#define O2IB_ADAPTER_SHARED_KEYS_H

struct ib_pd;

int shared_keys_start(void);
void shared_keys_stop(void);
/* @pd is that of a shared receive queue. */
int shared_keys_note(struct ib_pd *pd);
void shared_keys_forget(struct ib_pd *pd);

#endif
