// SPDX-License-Identifier: GPL-2.0
/*
 * LNet keeps tunables for each net, where -1 means "not given", and for each
 * interface, where 0 does, except that a ToS of 0 is a real one and -1 is none.
 * It shows whatever is left there, so the values in force are written back.
 */
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "lnet/adapter.h"

int o2ib_lnet_timeout(void)
{
	struct o2ib_lnet_params params;

	o2ib_get_lnet_params(&params);
	return params.timeout ?: max(lnet_get_lnd_timeout(), 1U);
}

static void fill_net_defaults(struct lnet_ioctl_config_lnd_cmn_tunables *net)
{
	struct o2ib_lnet_params params;
	struct o2ib_tunables defaults;

	o2ib_get_lnet_params(&params);
	o2ib_default_tunables(&defaults);
	if (net->lct_peer_timeout < 0)
		net->lct_peer_timeout = max(params.peer_timeout, 0);
	if (net->lct_peer_rtr_credits < 0)
		net->lct_peer_rtr_credits = params.peer_buffer_credits;
	if (net->lct_max_tx_credits < 0)
		net->lct_max_tx_credits = params.credits;
	if (net->lct_peer_tx_credits < 0)
		net->lct_peer_tx_credits = defaults.peer_credits;
}

/* What a request from lnetctl starts from. */
int o2ib_lnet_defaults(struct lnet_lnd_tunables *driver,
		       struct lnet_ioctl_config_lnd_cmn_tunables *net)
{
	fill_net_defaults(net);
	o2ib_lnet_set_tos(&driver->lnd_tun_u.lnd_o2ib, -1);
	return 0;
}

void o2ib_lnet_choose_tunables(struct o2ib_rail *rail,
			       struct o2ib_tunables *tunables)
{
	struct lnet_ioctl_config_lnd_cmn_tunables *net;
	struct lnet_ioctl_config_o2iblnd_tunables *given;
	struct lnet_ni *ni = rail->lnet;

	net = &ni->ni_net->net_tunables;
	fill_net_defaults(net);
	rail->timeout = o2ib_lnet_timeout();

	o2ib_default_tunables(tunables);
	tunables->timeout = rail->timeout;
	tunables->peer_credits = min(net->lct_peer_tx_credits,
				     net->lct_max_tx_credits);
	if (!ni->ni_lnd_tunables_set)
		return;

	given = &ni->ni_lnd_tunables.lnd_tun_u.lnd_o2ib;
	if (given->lnd_peercredits_hiw)
		tunables->peer_credits_hiw = given->lnd_peercredits_hiw;
	if (given->lnd_conns_per_peer)
		tunables->conns_per_peer = given->lnd_conns_per_peer;
	if (o2ib_lnet_get_tos(given) != -1)
		tunables->tos = o2ib_lnet_get_tos(given);
}

/* The tunables that size ko2iblnd's pools mean nothing here, and read 0. */
void o2ib_lnet_publish_tunables(struct o2ib_rail *rail,
				const struct o2ib_tunables *tunables)
{
	struct lnet_ioctl_config_o2iblnd_tunables shown = {
		.lnd_peercredits_hiw = tunables->peer_credits_hiw,
		.lnd_conns_per_peer = tunables->conns_per_peer,
	};
	struct lnet_ni *ni = rail->lnet;

	rail->conns_per_peer = tunables->conns_per_peer;
	o2ib_lnet_set_tos(&shown, tunables->tos);
	ni->ni_lnd_tunables.lnd_tun_u.lnd_o2ib = shown;
	ni->ni_net->net_tunables.lct_peer_tx_credits = tunables->peer_credits;
	ni->ni_net->net_tunables_set = true;
}

/*
 * lnetctl changes conns_per_peer and the timeout without a word to us, and
 * sysfs can change the transport's without a word to LNet.
 */
void o2ib_lnet_follow_tunables(struct o2ib_rail *rail)
{
	struct lnet_lnd_tunables *driver = &rail->lnet->ni_lnd_tunables;
	u16 *shown_conns = &driver->lnd_tun_u.lnd_o2ib.lnd_conns_per_peer;
	int timeout = o2ib_lnet_timeout();
	struct o2ib_ni_info info;
	struct o2ib_why why;
	u16 conns = READ_ONCE(*shown_conns);

	o2ib_ni_query(rail->transport, &info);
	if (conns != rail->conns_per_peer)
		info.tunables.conns_per_peer = conns;
	if (timeout != rail->timeout)
		info.tunables.timeout = timeout;
	if ((conns != rail->conns_per_peer || timeout != rail->timeout) &&
	    o2ib_ni_retune(rail->transport, &info.tunables, &why))
		pr_err("%s: %s\n", o2ib_nid_name(info.nid).s, why.s);
	rail->timeout = timeout;

	o2ib_ni_query(rail->transport, &info);
	rail->conns_per_peer = info.tunables.conns_per_peer;
	if (rail->conns_per_peer != conns)
		WRITE_ONCE(*shown_conns, rail->conns_per_peer);
}
