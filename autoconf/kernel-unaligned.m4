dnl SPDX-License-Identifier: GPL-2.0
dnl Linux 6.12 moved <asm/unaligned.h>.
O2IB_PROBE([HAVE_LINUX_UNALIGNED_H], [<linux/unaligned.h>],
	[#include <linux/unaligned.h>],
	[],
	[probe\.c.*linux/unaligned\.h.*(No such file|not found)])
