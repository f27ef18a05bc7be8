dnl SPDX-License-Identifier: GPL-2.0
dnl Choose the RDMA stack, for every later probe and for the modules.
m4_define([O2IB_STACK], [
AC_ARG_WITH([o2ib],
	[AS_HELP_STRING([--with-o2ib=DIR],
		[headers and Module.symvers of a vendor's RDMA stack, or "kernel" for the kernel's own (default: the one that the target kernel loads)])],
	[], [with_o2ib=auto])
AS_CASE([$with_o2ib],
	[yes], [with_o2ib=auto],
	[no|''], [AC_MSG_ERROR([--with-o2ib takes a directory, "kernel" or "auto"])])

RDMA_STACK=$("$srcdir/autoconf/stack.sh" "$KDIR" "$with_o2ib") ||
	AC_MSG_ERROR([found no RDMA stack to build against])
AC_MSG_CHECKING([for the RDMA stack])
AC_MSG_RESULT([$RDMA_STACK])
AS_IF([test "$with_o2ib" != auto],
	[CONFIGURE_ARGS="$CONFIGURE_ARGS --with-o2ib=$RDMA_STACK"])

RDMA_INCLUDES= RDMA_CFLAGS= RDMA_SYMVERS=
AS_IF([test "$RDMA_STACK" != kernel], [
	RDMA_INCLUDES="-I$RDMA_STACK/include -I$RDMA_STACK/include/uapi"
	RDMA_SYMVERS=$RDMA_STACK/Module.symvers
	# A vendor's headers count on its backports having been read first.
	AS_IF([test -f "$RDMA_STACK/include/linux/compat-2.6.h"],
		[RDMA_CFLAGS="-include $RDMA_STACK/include/linux/compat-2.6.h"])
	# Kbuild would take from the kernel's stack whatever the vendor's lacks.
	awk 'NR == FNR { vendor@<:@$[]2@:>@; next }
		/drivers\/infiniband\// && !($[]2 in vendor) { print $[]2 }' \
		"$RDMA_SYMVERS" "$KDIR/Module.symvers" >probes/displaced
])
AC_SUBST([RDMA_STACK])
AC_SUBST([RDMA_INCLUDES])
AC_SUBST([RDMA_CFLAGS])
AC_SUBST([RDMA_SYMVERS])
])
