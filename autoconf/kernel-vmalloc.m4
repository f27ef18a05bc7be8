dnl SPDX-License-Identifier: GPL-2.0
dnl Until Linux 5.8, __vmalloc() also took the protection of its pages.
O2IB_PROBE([HAVE_VMALLOC_WITHOUT_PROT], [__vmalloc() with two arguments],
	[#include <linux/vmalloc.h>],
	[vfree(__vmalloc(1, GFP_KERNEL));],
	[probe\.c.*too few arguments to function])
