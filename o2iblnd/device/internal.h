/* SPDX-License-Identifier: GPL-2.0 */
/* What device.c needs of its neighbours. Other layers use device.h. */
#ifndef O2IB_DEVICE_INTERNAL_H
#define O2IB_DEVICE_INTERNAL_H

#include "device/device.h"

int o2ib_mapping_init(void);
void o2ib_mapping_exit(void);

int o2ib_regions_init(void);
void o2ib_regions_exit(void);
void o2ib_budget_init(struct o2ib_device *device);
/* Every domain has been destroyed. */
void o2ib_budget_exit(struct o2ib_device *device);
/* Has up to @count idle regions freed soon, and says how many. It does not sleep. */
unsigned long o2ib_regions_shrink(struct o2ib_device *device, unsigned long count);

#endif
