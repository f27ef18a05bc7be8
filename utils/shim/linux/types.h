/* SPDX-License-Identifier: GPL-2.0 */
/* With its neighbours, lets o2ibctl share the module's own parsers and rules. */
#ifndef O2IBCTL_SHIM_TYPES_H
#define O2IBCTL_SHIM_TYPES_H

#include_next <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define u8	uint8_t
#define u16	uint16_t
#define u32	uint32_t
#define u64	uint64_t
#define s64	int64_t
#define ATTRIBUTE(what)	__attribute__((what))
#define __packed	ATTRIBUTE(__packed__)
#define __printf(a, b)	ATTRIBUTE(__format__(printf, a, b))

#endif
