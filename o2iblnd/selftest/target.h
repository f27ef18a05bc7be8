/* SPDX-License-Identifier: GPL-2.0 */
/* The passive end of a self-test. */
#ifndef O2IB_SELFTEST_TARGET_H
#define O2IB_SELFTEST_TARGET_H

int target_start(void);
void target_stop(void);

#endif
