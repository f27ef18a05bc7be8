dnl SPDX-License-Identifier: GPL-2.0
dnl Find LNet's headers and symbols under $LUSTRE, and queue the probes of it.
m4_define([O2IB_LUSTRE], [
AC_ARG_WITH([lustre-symvers],
	[AS_HELP_STRING([--with-lustre-symvers=FILE],
		[Lustre's Module.symvers, if it is not at the top of its directory])],
	[LUSTRE_SYMVERS=$(realpath -m "$withval")
	 CONFIGURE_ARGS="$CONFIGURE_ARGS --with-lustre-symvers=$LUSTRE_SYMVERS"],
	[LUSTRE_SYMVERS=$LUSTRE/Module.symvers])

AS_IF([test ! -f "$LUSTRE/config.h"],
	[AC_MSG_ERROR([$LUSTRE has no config.h: name a built Lustre tree or its development headers])])
AS_IF([! grep -qsw lnet_register_lnd "$LUSTRE_SYMVERS"],
	[AC_MSG_ERROR([$LUSTRE_SYMVERS does not list LNet's symbols: build Lustre's modules, or use --with-lustre-symvers=FILE])])

dnl As system headers, so that their warnings are not taken for ours.
LUSTRE_CFLAGS="-include $LUSTRE/config.h"
for dir in include include/uapi libcfs/include lnet/include lnet/include/uapi; do
	AS_IF([test -d "$LUSTRE/$dir"],
		[LUSTRE_CFLAGS="$LUSTRE_CFLAGS -isystem $LUSTRE/$dir"])
done
probe_cflags=$LUSTRE_CFLAGS
probe_symvers=$LUSTRE_SYMVERS

O2IB_PROBE([HAVE_LNET_LINUX_HEADERS], [LNet's headers in <linux/lnet/>],
	[#include <linux/lnet/lib-lnet.h>],
	[],
	[probe\.c.*linux/lnet/lib-lnet\.h.*(No such file|not found)])
O2IB_PROBE_RUN
AS_IF([test "$o2ib_cv_HAVE_LNET_LINUX_HEADERS" = yes],
	[probe_cflags="$probe_cflags -DLIB_LNET='\"linux/lnet/lib-lnet.h\"'"],
	[probe_cflags="$probe_cflags -DLIB_LNET='\"lnet/lib-lnet.h\"'"])

m4_include([autoconf/lustre-lnet.m4])
])
