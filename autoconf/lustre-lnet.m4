dnl SPDX-License-Identifier: GPL-2.0
dnl What differs in LNet's driver interface; see o2iblnd/lnet/lnet_compat.h.

O2IB_REQUIRE([HAVE_LNET], [the LNet of Lustre 2.15 or later, built for this kernel],
	[#include LIB_LNET],
	[lnet_hdr_from_nid4(NULL, NULL); lnet_register_lnd(NULL);])

O2IB_PROBE([HAVE_LNET_RECV_ITER], [an iterator argument to lnd_recv],
	[#include LIB_LNET],
	[the_lnet.ln_lnds[0]->lnd_recv(NULL, NULL, NULL, 0, (struct iov_iter *)NULL, 0);],
	[probe\.c.*(too few arguments|makes integer from pointer)])

O2IB_PROBE([HAVE_LNET_GET_TIMEOUT], [lnd_get_timeout],
	[#include LIB_LNET],
	[the_lnet.ln_lnds[0]->lnd_get_timeout();],
	[probe\.c.*no member named .*lnd_get_timeout])

O2IB_PROBE([HAVE_LNET_TUN_DEFAULTS], [lnd_tun_defaults],
	[#include LIB_LNET],
	[the_lnet.ln_lnds[0]->lnd_tun_defaults(NULL, NULL);],
	[probe\.c.*no member named .*lnd_tun_defaults])

O2IB_PROBE([HAVE_LNET_NETLINK], [driver tunables over netlink],
	[#include LIB_LNET],
	[(void)the_lnet.ln_lnds[0]->lnd_nl_get;],
	[probe\.c.*no member named .*lnd_nl_get])

O2IB_PROBE([HAVE_LNET_NETLINK_BACKUP], [a backup argument to lnd_nl_get],
	[#include LIB_LNET],
	[the_lnet.ln_lnds[0]->lnd_nl_get(0, NULL, 0, NULL, false);],
	[probe\.c.*(no member named .*lnd_nl_get|too many arguments)])

O2IB_PROBE([HAVE_LNET_TOS], [a type of service among the o2ib tunables],
	[#include LIB_LNET],
	[(void)sizeof_field(struct lnet_ioctl_config_o2iblnd_tunables, lnd_tos);],
	[no member named .*lnd_tos])

O2IB_PROBE([HAVE_LNET_NOTIFY_LARGE_NID], [a large NID argument to lnet_notify()],
	[#include LIB_LNET],
	[lnet_notify(NULL, (struct lnet_nid *)NULL, false, false, 0);],
	[probe\.c.*(makes integer from pointer|pointer to integer conversion)])

O2IB_PROBE([HAVE_LNET_LINK_STATE], [lnet_set_link_fatal_state()],
	[#include LIB_LNET],
	[lnet_set_link_fatal_state(NULL, 0); lnet_mark_ping_buffer_for_update();],
	[(implicit declaration of|undeclared) function .*lnet_(set_link_fatal|mark_ping)])
