/* SPDX-License-Identifier: GPL-2.0 */
/* One run of o2iblnd_selftest.ko. */
#ifndef O2IBCTL_SELFTEST_H
#define O2IBCTL_SELFTEST_H

#include "output.h"

int selftest_run(const char *plan, struct json_object *result);

#endif
