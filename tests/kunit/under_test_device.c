// SPDX-License-Identifier: GPL-2.0
#include "under_test.h"

#include "device/buffers.c"
#include "device/device.c"
#include "device/limits.c"
#include "device/mapping.c"
#include "device/regions.c"
#include "device/srq.c"
#include "device/srq_buffers.c"
