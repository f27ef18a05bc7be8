dnl SPDX-License-Identifier: GPL-2.0
dnl Find LNet's headers and symbols, and queue the probes of it. $LUSTRE is a
dnl directory, or "yes" for the Lustre that is installed.
m4_define([O2IB_LUSTRE], [
found=$("$srcdir/autoconf/lustre.sh" "$KDIR" "$LUSTRE") ||
	AC_MSG_ERROR([found no Lustre to build against])
lustre_headers=$(echo "$found" | head -n 1)
lustre_build=$(echo "$found" | tail -n 1)
LUSTRE_VERSION=$(sed -n 's/.*define LUSTRE_VERSION_STRING "\(.*\)"/\1/p' "$lustre_build/config.h")
AC_MSG_CHECKING([for Lustre])
AC_MSG_RESULT([$LUSTRE_VERSION, in $lustre_headers])

AC_ARG_WITH([lustre-symvers],
	[AS_HELP_STRING([--with-lustre-symvers=FILE],
		[Lustre's Module.symvers, if it is not beside its config.h])],
	[LUSTRE_SYMVERS=$(realpath -m "$withval")
	 CONFIGURE_ARGS="$CONFIGURE_ARGS --with-lustre-symvers=$LUSTRE_SYMVERS"],
	[LUSTRE_SYMVERS=$lustre_build/Module.symvers])
AS_IF([! grep -qsw lnet_register_lnd "$LUSTRE_SYMVERS"],
	[AC_MSG_ERROR([$LUSTRE_SYMVERS does not list LNet's symbols: build Lustre's modules, or use --with-lustre-symvers=FILE])])

dnl As system headers, so that their warnings are not taken for ours.
LUSTRE_CFLAGS="-include $lustre_build/config.h"
for dir in include include/uapi libcfs/include lnet/include lnet/include/uapi; do
	AS_IF([test -d "$lustre_headers/$dir"],
		[LUSTRE_CFLAGS="$LUSTRE_CFLAGS -isystem $lustre_headers/$dir"])
done
dnl A development package has them all at its top.
AS_IF([test -d "$lustre_headers/uapi"],
	[LUSTRE_CFLAGS="$LUSTRE_CFLAGS -isystem $lustre_headers -isystem $lustre_headers/uapi"])

dnl That of 2.17 leaves out lustre_compat/, whose headers each add backports to the
dnl kernel's of the same name. A driver needs none of them.
rm -rf remade/include
for header in $(grep -rhos 'lustre_compat/.*\.h' "$lustre_headers/linux" | sort -u); do
	mkdir -p "remade/include/$(dirname "$header")"
	echo "@%:@include <${header@%:@*/}>" >"remade/include/$header"
done
AS_IF([test -d remade/include], [LUSTRE_CFLAGS="$LUSTRE_CFLAGS -isystem $PWD/remade/include"])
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
