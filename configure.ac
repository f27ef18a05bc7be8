# SPDX-License-Identifier: GPL-2.0
AC_PREREQ([2.69])
AC_INIT([o2iblnd], m4_esyscmd_s([cat VERSION]))
AC_CONFIG_SRCDIR([o2iblnd/compat.h])
m4_include([autoconf/probe.m4])
m4_include([autoconf/stack.m4])
m4_sinclude([autoconf/lustre.m4])

AC_ARG_WITH([kernel],
	[AS_HELP_STRING([--with-kernel=DIR],
		[build directory of the target kernel (default: the running one's)])],
	[KDIR=$withval], [KDIR=/lib/modules/$(uname -r)/build])
AC_ARG_WITH([lustre],
	[AS_HELP_STRING([--with-lustre@<:@=DIR@:>@],
		[also build the LNet driver, against the Lustre in DIR (default: the one that is installed for the target kernel)])],
	[], [with_lustre=no])

AS_IF([test ! -f "$KDIR/Makefile"],
	[AC_MSG_ERROR([no kernel build directory at $KDIR: install the kernel's headers, or name one with --with-kernel=DIR])])
KDIR=$(cd "$KDIR" && pwd)

# What the Makefile must repeat when it runs configure in a build directory.
CONFIGURE_ARGS=

O2IB_PROBE_INIT
O2IB_STACK
O2IB_INCLUDE([kernel-*.m4])
O2IB_PROBE_RUN

AS_IF([test "$with_lustre" != no], [
	AS_IF([test "$with_lustre" = yes], [LUSTRE=yes],
		[test -d "$with_lustre"], [LUSTRE=$(cd "$with_lustre" && pwd)],
		[AC_MSG_ERROR([--with-lustre takes a directory or nothing, and $with_lustre is neither])])
	m4_ifdef([O2IB_LUSTRE], [O2IB_LUSTRE])
	O2IB_PROBE_RUN
])

AC_SUBST([CONFIGURE_ARGS])
AC_SUBST([KDIR])
AC_SUBST([LUSTRE])
AC_SUBST([LUSTRE_VERSION])
AC_SUBST([LUSTRE_CFLAGS])
AC_SUBST([LUSTRE_SYMVERS])
AC_CONFIG_FILES([config.mk:autoconf/config.mk.in])
AC_OUTPUT
O2IB_PROBE_FINISH
