/* SPDX-License-Identifier: GPL-2.0 */
#ifndef O2IBCTL_SHIM_KERNEL_H
#define O2IBCTL_SHIM_KERNEL_H

#include <limits.h>
#include <linux/types.h>
#include <stdarg.h>
#include <stdio.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))

#endif
