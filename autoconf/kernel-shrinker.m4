dnl SPDX-License-Identifier: GPL-2.0
dnl Linux 6.0 gave a shrinker a name, and since 6.7 the kernel allocates it.
O2IB_PROBE([HAVE_SHRINKER_ALLOC], [shrinker_alloc()],
	[#include <linux/mm.h>],
	[shrinker_free(shrinker_alloc(0, "probe"));],
	[(implicit declaration of|undeclared) function .shrinker_(alloc|free)])
O2IB_PROBE([HAVE_SHRINKER_NAME], [a name argument to register_shrinker()],
	[#include <linux/mm.h>],
	[if (register_shrinker(NULL, "probe")) return 1;],
	[probe\.c.*(too many arguments to function|(implicit declaration of|undeclared) function .register_shrinker)])
