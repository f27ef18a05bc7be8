dnl SPDX-License-Identifier: GPL-2.0
dnl A probe is a tiny module, compiled and linked for the target kernel.
dnl Probes are queued, built side by side, and answered in config.h.

dnl O2IB_INCLUDE(GLOB): expand every file of autoconf/ that matches.
m4_define([O2IB_INCLUDE],
	[m4_map_args_w(m4_esyscmd([echo autoconf/$1]), [m4_include(], [)])])

m4_define([O2IB_PROBE_INIT], [
rm -rf probes
mkdir probes
: >probes/summary
echo '/* Written by configure. */' >probes/config.h
probe_queue=
probe_cflags=
probe_symvers=
])

dnl O2IB_PROBE(SYMBOL, WHAT, INCLUDES, STATEMENTS, ABSENT)
dnl
dnl Define O2IB_SYMBOL if STATEMENTS build. The prefix keeps it apart from the
dnl HAVE_ symbols of Lustre and of vendors' stacks. The answer is "no" only if the
dnl first error matches the extended regular expression ABSENT; any other failure
dnl stops configure, since a false "no" builds a module that is wrong.
dnl $probe_cflags and $probe_symvers, as they are now, apply to this probe.
dnl Setting o2ib_cv_SYMBOL to yes or no overrides it.
m4_define([O2IB_PROBE], [
mkdir probes/$1
cat >probes/$1/probe.c <<'_O2IB_EOF'
[#include <linux/module.h>
$3
int o2ib_probe(void);
int o2ib_probe(void)
{
$4
	return 0;
}
MODULE_DESCRIPTION("probe");
MODULE_LICENSE("GPL");]
_O2IB_EOF
cat >probes/$1/Kbuild <<_O2IB_EOF
obj-m := probe.o
NOSTDINC_FLAGS += $RDMA_INCLUDES
ccflags-y := -Werror=implicit-function-declaration -Werror=incompatible-pointer-types -Werror=int-conversion $RDMA_CFLAGS $probe_cflags
KBUILD_EXTRA_SYMBOLS := $RDMA_SYMVERS $probe_symvers
_O2IB_EOF
cat >probes/$1/absent <<'_O2IB_EOF'
[$5]
_O2IB_EOF
cat >probes/$1/what <<'_O2IB_EOF'
[$2]
_O2IB_EOF
probe_queue="$probe_queue $1"
])

dnl O2IB_REQUIRE(SYMBOL, WHAT, INCLUDES, STATEMENTS): a probe that must build.
m4_define([O2IB_REQUIRE], [O2IB_PROBE([$1], [$2], [$3], [$4], [])])

dnl O2IB_PROBE_RUN: build what is queued. Each answer is then in $o2ib_cv_SYMBOL.
m4_define([O2IB_PROBE_RUN], [
for probe in $probe_queue; do
	echo "$PWD/probes/$probe"
done | xargs -r -d '\n' -n 1 -P "$(nproc)" "$srcdir/autoconf/probe.sh" "$KDIR"
for probe in $probe_queue; do
	what=$(cat "probes/$probe/what")
	AC_MSG_CHECKING([for $what])
	cat "probes/$probe/log" >&AS_MESSAGE_LOG_FD
	answer=$(cat "probes/$probe/answer")
	AS_CASE([$answer], [yes|no], [], [
		AC_MSG_RESULT([error])
		tail -n 20 "probes/$probe/log" >&2
		AC_MSG_ERROR([cannot tell whether there is $what: the probe failed for another reason. Check the headers in $KDIR and the compiler. The log is $PWD/probes/$probe/log])])
	AS_VAR_SET_IF([o2ib_cv_$probe], [AS_VAR_COPY([answer], [o2ib_cv_$probe])])
	AS_VAR_SET([o2ib_cv_$probe], [$answer])
	AC_MSG_RESULT([$answer])
	AS_IF([test "$answer" = yes], [echo "[#]define O2IB_$probe 1" >>probes/config.h])
	printf '  %-3s  %s\n' "$answer" "$what" >>probes/summary
done
probe_queue=
])

dnl An unchanged config.h keeps its age, so that nothing is rebuilt for it.
m4_define([O2IB_PROBE_FINISH], [
cmp -s probes/config.h config.h || cp probes/config.h config.h
cat >&AS_MESSAGE_FD <<_O2IB_EOF

$PACKAGE_STRING
  kernel: $KDIR
  RDMA:   $RDMA_STACK
  Lustre: ${lustre_headers:-none}
$(cat probes/summary)

_O2IB_EOF
])
