// SPDX-License-Identifier: GPL-2.0
/*
 * The "lnd tunables" of an lnetctl that speaks netlink. LNet skips keys that
 * are not listed here, so ko2iblnd's others are accepted and never shown.
 */
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "lnet/adapter.h"

#ifdef O2IB_LNET_NETLINK

enum {
	KEY_HIW = 1,
	KEY_CONNS,
	KEY_TIMEOUT,
	KEY_TOS,
};

#define NUMBER(name) { .lkp_value = name, .lkp_data_type = NLA_S32 }

const struct ln_key_list o2ib_lnet_keys = {
	.lkl_maxattr = KEY_TOS,
	.lkl_list = {
		[KEY_HIW] = NUMBER("peercredits_hiw"),
		[KEY_CONNS] = NUMBER("conns_per_peer"),
		[KEY_TIMEOUT] = NUMBER("timeout"),
		[KEY_TOS] = NUMBER("tos"),
	},
};

/* Runs under LNet's spinlock. */
int o2ib_lnet_netlink_get(int command, struct sk_buff *reply, int type,
			  void *data, bool backup)
{
	const struct lnet_ni *ni = data;
	struct o2ib_rail *rail = ni->ni_data;
	struct o2ib_ni_info info;
	int err;

	if (command != LNET_CMD_NETS ||
	    type != LNET_NET_LOCAL_NI_ATTR_LND_TUNABLES)
		return -EOPNOTSUPP;

	o2ib_ni_query(rail->transport, &info);
	err = nla_put_s32(reply, KEY_HIW, info.tunables.peer_credits_hiw) ?:
	      nla_put_s32(reply, KEY_CONNS, info.tunables.conns_per_peer);
	/* LNet has one timeout for each driver, so a net cannot import one. */
	if (!err && !backup)
		err = nla_put_s32(reply, KEY_TIMEOUT, info.tunables.timeout);
	return err ?: nla_put_s32(reply, KEY_TOS, info.tunables.tos);
}

/* The transport judges the value; this only keeps it from being cut to fit. */
static int read_number(const struct nlattr *attr, int key, s64 least,
		       s64 *value)
{
	const char *name = o2ib_lnet_keys.lkl_list[key].lkp_value;

	if (nla_type(attr) != LN_SCALAR_ATTR_INT_VALUE) {
		pr_err("%s must be a number\n", name);
		return -EINVAL;
	}
	*value = nla_get_s64(attr);
	/* The lnetctl of Lustre 2.16 writes -1 as unsigned. */
	if (*value == U32_MAX)
		*value = -1;
	if (*value < least || *value > S16_MAX) {
		pr_err("%s=%lld is out of range\n", name, *value);
		return -ERANGE;
	}
	return 0;
}

int o2ib_lnet_netlink_set(int command, struct nlattr *attr, int key, void *data)
{
	struct lnet_ioctl_config_o2iblnd_tunables *given;
	struct lnet_lnd_tunables *driver = data;
	s64 unset = key == KEY_TOS ? -1 : 0, value = unset;
	int err;

	if (command != LNET_CMD_NETS)
		return -EOPNOTSUPP;
	/* Lustre 2.16 asks for a key's default by giving no attribute. */
	err = attr ? read_number(attr, key, unset, &value) : 0;
	if (err)
		return err;

	given = &driver->lnd_tun_u.lnd_o2ib;
	if (key == KEY_HIW)
		given->lnd_peercredits_hiw = value;
	else if (key == KEY_CONNS)
		given->lnd_conns_per_peer = value;
	else if (key == KEY_TOS)
		o2ib_lnet_set_tos(given, value);
	return 0;
}

#endif
