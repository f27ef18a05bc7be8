// SPDX-License-Identifier: GPL-2.0
/* ko2iblnd's parameters and our own. What is shown is what is in force. */
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/capability.h>
#include <linux/log2.h>
#include <linux/module.h>

#include "control/internal.h"

#define MAX_RETRIES	7	/* the field has three bits */

struct o2ib_params o2ib_params = {
	.ipif_name = O2IB_DEFAULT_IFNAME,
	.service = 987,
	.timeout = O2IB_DEFAULT_TIMEOUT,
	.keepalive = 100,
	.retry_count = 5,
	.rnr_retry_count = 6,
	.use_privileged_port = 1,
	.max_conns = 65536,
	.max_peer_conns = 256,
	.max_half_open = 4096,
	.max_queued = 65536,
	.max_regions = 32768,
	.max_inline = O2IB_MAX_INLINE,
	.pack_messages = 1,
	.large_messages = 1,
	.remote_invalidate = 1,
	.replay = 1,
	.replay_window = 10,
};

/* As given. o2ib_params_settle() works out the defaults that are in force. */
static struct o2ib_tunables wished = {
	.peer_credits = O2IB_MIN_PEER_CREDITS,
	.conns_per_peer = 1,
	.tos = -1,
};

static struct o2ib_lnet_params lnet_params = {
	.credits = O2IB_DEFAULT_CREDITS,
	.peer_timeout = 180,
};

static char *networks = "";
module_param(networks, charp, 0);
MODULE_PARM_DESC(networks, "Nets to add, as in o2ib0(ib0),o2ib1(ib1)");

static char *ip2nets = "";
module_param(ip2nets, charp, 0);
MODULE_PARM_DESC(ip2nets, "Nets to add by IP address, as in o2ib0(ib0) 10.0.*.*");

module_param_string(ipif_name, o2ib_params.ipif_name, O2IB_IFNAME_SIZE, 0444);
MODULE_PARM_DESC(ipif_name, "Interface of a net that names none");

struct number {
	struct o2ib_range range;
	int *value;
	const int *shown;
	bool no_effect;
	bool given;
};

static bool loaded;

/*
 * Not kernel_param_lock(), which lockdep could not tell from that of the LNet
 * driver, whose parameters lead here.
 */
static DEFINE_MUTEX(params_lock);

/* Adjusts @value as ko2iblnd would, or refuses what a range cannot. */
static int apply_rule(const struct number *number, int *value,
		      struct o2ib_answer *answer)
{
	int wish = *value;

	if (number->value == &o2ib_params.ib_mtu && wish &&
	    (wish < 256 || !is_power_of_2(wish)))
		return o2ib_refuse(answer, -EINVAL,
				   "ib_mtu=%d is not 0, 256, 512, 1024, 2048 or 4096", wish);

	if (number->value == &o2ib_params.service && READ_ONCE(loaded) &&
	    wish != o2ib_params.service)
		return o2ib_refuse(answer, -EBUSY,
				   "service=%d cannot replace %d while " KBUILD_MODNAME " is loaded",
				   wish, o2ib_params.service);

	if (number->value == &o2ib_params.timeout) {
		WRITE_ONCE(lnet_params.timeout, wish);
		*value = wish ?: O2IB_DEFAULT_TIMEOUT;
		if (!wish)
			o2ib_answer(answer, "notice",
				    "timeout=0 is taken as %d, or under LNet as its own", *value);
	} else if ((number->value == &o2ib_params.retry_count ||
		    number->value == &o2ib_params.rnr_retry_count) && wish > MAX_RETRIES) {
		*value = MAX_RETRIES;
		o2ib_answer(answer, "notice", "%s=%d is taken as %d",
			    number->range.name, wish, *value);
	}
	return 0;
}

static int set_number(struct number *number, char *text, struct o2ib_answer *answer)
{
	const struct o2ib_range *range = &number->range;
	struct o2ib_remark remark;
	long long wish;
	int value, error;

	text = strim(text);
	if (kstrtoll(text, 0, &wish))
		return o2ib_refuse(answer, -EINVAL, "%s=%.32s is not a number from %d to %d",
				   range->name, text, range->min, range->max);
	if (!o2ib_range_check(range, wish, &remark))
		return o2ib_refuse(answer, -ERANGE, "%s", remark.s);

	value = wish;
	error = apply_rule(number, &value, answer);
	if (error)
		return error;
	number->given = true;
	WRITE_ONCE(*number->value, value);
	return 0;
}

static int param_set(const char *text, const struct kernel_param *param)
{
	char *copy;
	int error;

	if (READ_ONCE(loaded) && !capable(CAP_NET_ADMIN))
		return -EPERM;
	copy = kstrdup(text, GFP_KERNEL);
	if (!copy)
		return -ENOMEM;
	mutex_lock(&params_lock);
	error = set_number(param->arg, copy, NULL);
	mutex_unlock(&params_lock);
	kfree(copy);
	return error;
}

static int param_get(char *page, const struct kernel_param *param)
{
	const struct number *number = param->arg;

	return o2ib_emit(page, "%d", READ_ONCE(*number->shown));
}

static const struct kernel_param_ops number_ops = {
	.set = param_set,
	.get = param_get,
};

#define NUMBER(name, min, max, mode, description, ...)			\
	static struct number name##_number = { { #name, min, max }, __VA_ARGS__ }; \
	module_param_cb(name, &number_ops, &name##_number, mode);	\
	__MODULE_PARM_TYPE(name, "int");				\
	MODULE_PARM_DESC(name, description)

#define LIVE(name, min, max, description) \
	NUMBER(name, min, max, 0644, description, &o2ib_params.name, &o2ib_params.name)
#define FIXED(name, owner, min, max, description) \
	NUMBER(name, min, max, 0444, description, &(owner).name, &(owner).name)
#define TUNABLE(name, min, max, description) \
	NUMBER(name, min, max, 0444, description, &wished.name, &o2ib_params.tunables.name)
#define UNUSED(name, max)						\
	static int unused_##name;					\
	NUMBER(name, 0, max, 0, "Accepted for ko2iblnd's sake; no effect", \
	       &unused_##name, &unused_##name, true)

TUNABLE(peer_credits, 0, INT_MAX, "Largest queue depth");
TUNABLE(peer_credits_hiw, 0, INT_MAX, "Credits owed at which they are returned unasked");
TUNABLE(conns_per_peer, 0, O2IB_MAX_CONNS_PER_PEER, "Connections to open to each peer");
TUNABLE(tos, -1, U8_MAX, "Type of service; -1 leaves it");

FIXED(service, o2ib_params, 1, U16_MAX, "Port to listen on and to dial");
FIXED(ib_mtu, o2ib_params, 0, 4096, "Path MTU; 0 keeps the path's");
FIXED(credits, lnet_params, O2IB_MIN_PEER_CREDITS, INT_MAX,
	"Limit of peer_credits; under LNet, concurrent sends of an interface");
FIXED(peer_buffer_credits, lnet_params, 0, INT_MAX,
	"Under LNet, router buffers for each peer");
FIXED(peer_timeout, lnet_params, INT_MIN, INT_MAX,
	"Under LNet, seconds of silence before a peer counts as dead");

LIVE(timeout, 0, O2IB_MAX_TIMEOUT, "Seconds that a message may take");
LIVE(keepalive, INT_MIN, O2IB_MAX_TIMEOUT, "Idle seconds before a NOOP; 0 for never");
LIVE(cksum, INT_MIN, INT_MAX, "Put checksums on messages");
LIVE(ack_timeout, 0, 31, "Retransmit after 4.096 us times 2 to this power; 0 leaves it");
LIVE(retry_count, 0, INT_MAX, "Retries of an unacknowledged packet; at most 7");
LIVE(rnr_retry_count, 0, INT_MAX, "Retries when the receiver is not ready; 7 is endless");
LIVE(require_privileged_port, INT_MIN, INT_MAX, "Refuse source ports above 1023");
LIVE(use_privileged_port, INT_MIN, INT_MAX, "Dial from a port below 1024");
LIVE(allow_nid_mismatch, 0, 1, "Accept a peer whose NID is not its address");
LIVE(max_conns, 1, INT_MAX, "Most connections in all");
LIVE(max_peer_conns, 1, INT_MAX, "Most connections with one peer");
LIVE(max_half_open, 1, INT_MAX, "Most unfinished incoming handshakes");
LIVE(max_queued, 1, INT_MAX, "Most messages that may wait for one peer");
LIVE(max_regions, 1, INT_MAX, "Most memory regions to create on one device");
LIVE(max_inline, 0, O2IB_MAX_INLINE, "Longest send to post inline, in bytes; 0 for none");
LIVE(shared_receive, 0, 1, "New connections share receive queues, to save memory on a server");
LIVE(pack_messages, 0, 1, "Extension: waiting messages share one send");
LIVE(large_messages, 0, 1, "Extension: a 4 KiB page needs no rendezvous");
LIVE(remote_invalidate, 0, 1, "Extension: a transfer's last message kills its key");
LIVE(replay, 0, 1, "Extension: messages outlive a broken connection");
LIVE(replay_window, 1, 3600, "Seconds that they wait for a new one");

UNUSED(concurrent_sends, INT_MAX);
UNUSED(dev_failover, 2);
UNUSED(fmr_cache, INT_MAX);
UNUSED(fmr_flush_trigger, INT_MAX);
UNUSED(fmr_pool_size, INT_MAX);
UNUSED(map_on_demand, INT_MAX);
UNUSED(nscheds, INT_MAX);
UNUSED(ntx, INT_MAX);
UNUSED(use_fastreg_gaps, INT_MAX);
UNUSED(wrq_sge, INT_MAX);

static void mention_unused(void)
{
	char names[160];
	unsigned int i, length = 0;

	for (i = 0; i < THIS_MODULE->num_kp; i++) {
		const struct kernel_param *param = &THIS_MODULE->kp[i];
		const struct number *number = param->arg;

		if (param->ops == &number_ops && number->given && number->no_effect)
			length += scnprintf(names + length, sizeof(names) - length,
					    " %s", param->name);
	}
	if (length)
		pr_notice("accepted, but with no effect here:%s\n", names);
}

int o2ib_params_settle(void)
{
	struct o2ib_wishes wishes = { .given = { true, true, true, true, true } };
	struct o2ib_tunables tunables;
	struct o2ib_remark remark;
	int values[O2IB_TUNABLES] = {}, i;

	if (!*o2ib_params.ipif_name)
		return o2ib_refuse(NULL, -EINVAL, "ipif_name is empty");

	mutex_lock(&params_lock);
	o2ib_tunables_to_values(&wished, wishes.value);
	o2ib_wishes_grant(&wishes, lnet_params.credits, values);
	for (i = 0; i < O2IB_TUNABLES; i++)
		if (o2ib_wish_adjusted(&wishes, values, i, &remark))
			pr_notice("%s\n", remark.s);
	tunables = o2ib_tunables_from_values(values);
	o2ib_set_default_tunables(&tunables);

	mention_unused();
	WRITE_ONCE(loaded, true);
	mutex_unlock(&params_lock);
	return 0;
}
EXPORT_SYMBOL_GPL(o2ib_params_settle);

const char *o2ib_params_networks(void)
{
	return networks;
}

const char *o2ib_params_ip2nets(void)
{
	return ip2nets;
}

static const struct kernel_param *find_param(const char *name)
{
	unsigned int i;

	for (i = 0; i < THIS_MODULE->num_kp; i++)
		if (!strcmp(THIS_MODULE->kp[i].name, name))
			return &THIS_MODULE->kp[i];
	return NULL;
}

int o2ib_params_set(const char *name, char *value, struct o2ib_answer *answer)
{
	const struct kernel_param *param = find_param(name);
	int error;

	if (!param)
		return o2ib_refuse(answer, -ENOENT, "there is no parameter %.32s", name);
	if (!(param->perm & 0200))
		return o2ib_refuse(answer, -EROFS, "%s is set only at load", name);
	mutex_lock(&params_lock);
	error = set_number(param->arg, value, answer);
	mutex_unlock(&params_lock);
	return error;
}

int o2ib_param_show(const char *name, char *page)
{
	const struct kernel_param *param = find_param(name);

	return param ? param->ops->get(page, param) : -ENOENT;
}
EXPORT_SYMBOL_GPL(o2ib_param_show);

int o2ib_param_store(const char *name, const char *text)
{
	const struct kernel_param *param = find_param(name);

	if (!strcmp(name, "ipif_name") && sysfs_streq(text, o2ib_params.ipif_name))
		return 0;
	if (!param || param->ops != &number_ops)
		return o2ib_refuse(NULL, -EBUSY,
				   "%.32s cannot change while " KBUILD_MODNAME " is loaded", name);
	return param_set(text, param);
}
EXPORT_SYMBOL_GPL(o2ib_param_store);

void o2ib_get_lnet_params(struct o2ib_lnet_params *params)
{
	params->credits = READ_ONCE(lnet_params.credits);
	params->peer_buffer_credits = READ_ONCE(lnet_params.peer_buffer_credits);
	params->peer_timeout = READ_ONCE(lnet_params.peer_timeout);
	params->timeout = READ_ONCE(lnet_params.timeout);
}
EXPORT_SYMBOL_GPL(o2ib_get_lnet_params);
