// SPDX-License-Identifier: GPL-2.0
/* What sysfs and /dev/o2iblnd can be told to do. */
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/nsproxy.h>
#include <o2iblnd/o2iblnd.h>

#include "control/internal.h"
#include "device/netdev.h"
#include "proto/ip2nets.h"
#include "portals/nets.h"

#define MAX_PING_NIDS	48

static DEFINE_MUTEX(nets_lock);		/* one addition or deletion at a time */
static DEFINE_SPINLOCK(tune_lock);
static DEFINE_SPINLOCK(refused_lock);
static struct o2ib_refused_net last_refused;

static void add_line(struct o2ib_answer *answer, const char *key, struct va_format *words)
{
	if (answer)
		answer->length += scnprintf(answer->text + answer->length,
					    sizeof(answer->text) - answer->length,
					    "%s %pV\n", key, words);
	else if (!strcmp(key, "error"))
		pr_err("%pV\n", words);
	else
		pr_notice("%pV\n", words);
}

void o2ib_answer(struct o2ib_answer *answer, const char *key, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_line(answer, key, &(struct va_format) { format, &args });
	va_end(args);
}

int o2ib_refuse(struct o2ib_answer *answer, int error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_line(answer, "error", &(struct va_format) { format, &args });
	va_end(args);
	return error;
}

static int with_request(int (*act)(struct o2ib_net_request *, struct o2ib_answer *),
			char *text, bool at_load, struct o2ib_answer *answer)
{
	struct o2ib_net_request *request = kzalloc(sizeof(*request), GFP_KERNEL);
	int error;

	if (!request)
		return -ENOMEM;
	request->wait = at_load;
	request->skip_other_nets = at_load;
	if (strchr(text, '['))
		o2ib_answer(answer, "notice", "CPU partitions are LNet's, and are ignored here");
	error = o2ib_parse_request(request, text, answer);
	if (!error) {
		mutex_lock(&nets_lock);
		error = act(request, answer);
		mutex_unlock(&nets_lock);
	}
	kfree(request);
	return error;
}

static struct o2ib_tunables grant(const struct o2ib_wishes *wishes,
				  const struct o2ib_tunables *otherwise,
				  struct o2ib_answer *answer)
{
	struct o2ib_lnet_params lnet;
	struct o2ib_remark remark;
	int values[O2IB_TUNABLES], i;

	o2ib_get_lnet_params(&lnet);
	o2ib_tunables_to_values(otherwise, values);
	o2ib_wishes_grant(wishes, lnet.credits, values);
	for (i = 0; i < O2IB_TUNABLES; i++)
		if (o2ib_wish_adjusted(wishes, values, i, &remark))
			o2ib_answer(answer, "notice", "%s", remark.s);
	return o2ib_tunables_from_values(values);
}

/* A net that failed to start leaves nothing else behind to be diagnosed. */
static void note_addition(const struct o2ib_network *network, int error)
{
	struct o2ib_refused_net refused = {};
	enum o2ib_link link;

	for (link = O2IB_LINK_NO_INTERFACE; link < O2IB_LINK_STOPPING; link++)
		if (error == o2ib_link_states[link].error && error != -EEXIST)
			refused = (struct o2ib_refused_net) { *network, link };
	spin_lock(&refused_lock);
	last_refused = refused;
	spin_unlock(&refused_lock);
}

bool o2ib_last_refused_net(struct o2ib_refused_net *refused)
{
	spin_lock(&refused_lock);
	*refused = last_refused;
	spin_unlock(&refused_lock);
	return refused->network.net;
}

static int add_nets(struct o2ib_net_request *request, struct o2ib_answer *answer)
{
	struct o2ib_ni_config config = {
		.netns = current->nsproxy->net_ns,
		.wait = request->wait,
	};
	struct o2ib_network *network;
	struct o2ib_why why = {};
	int error = 0;

	o2ib_default_tunables(&config.tunables);
	config.tunables = grant(&request->wishes, &config.tunables, answer);
	for (network = request->networks;
	     network < request->networks + request->count; network++) {
		if (!*network->ifname)
			strscpy(network->ifname, o2ib_params.ipif_name, O2IB_IFNAME_SIZE);
		config.net = network->net;
		config.ifname = network->ifname;
		error = o2ib_net_add(&config, &why);
		note_addition(network, error);
		if (error)
			break;
	}
	if (!error)
		return 0;

	while (network-- > request->networks)
		o2ib_net_del(network->net, network->ifname);
	return o2ib_refuse(answer, error, "%s", why.s);
}

int o2ib_do_add_net(char *text, struct o2ib_answer *answer)
{
	return with_request(add_nets, text, false, answer);
}

int o2ib_add_networks(const char *text)
{
	char *copy;
	int error;

	if (!*skip_spaces(text))
		return 0;
	copy = kstrdup(text, GFP_KERNEL);
	if (!copy)
		return -ENOMEM;
	error = with_request(add_nets, copy, true, NULL);
	kfree(copy);
	return error ? o2ib_refuse(NULL, error, "networks=%.128s is refused", text) : 0;
}

#define MAX_ADDRESSES	1000

static int add_matching_nets(char *rules, u32 *list, struct o2ib_net_request *request)
{
	struct o2ib_addresses addresses = {
		list, o2ib_netdev_addresses(current->nsproxy->net_ns, list, MAX_ADDRESSES),
		o2ib_params.ipif_name
	};
	const char *wrong = o2ib_parse_ip2nets(rules, addresses, request->networks,
					       O2IB_MAX_NETWORKS, &request->count);
	int error;

	if (wrong || !request->count)
		return o2ib_refuse(NULL, -EINVAL, "ip2nets: %s",
				   wrong ?: "no rule for an o2ib net matches an address of this node");
	request->wait = true;
	mutex_lock(&nets_lock);
	error = add_nets(request, NULL);
	mutex_unlock(&nets_lock);
	return error;
}

int o2ib_add_ip2nets(const char *text)
{
	struct o2ib_net_request *request;
	u32 *addresses;
	char *rules;
	int error;

	if (!*skip_spaces(text))
		return 0;
	if (*skip_spaces(o2ib_params_networks()))
		return o2ib_refuse(NULL, -EINVAL, "give either networks or ip2nets, not both");
	request = kzalloc(sizeof(*request), GFP_KERNEL);
	addresses = kcalloc(MAX_ADDRESSES, sizeof(*addresses), GFP_KERNEL);
	rules = kstrdup(text, GFP_KERNEL);
	error = request && addresses && rules ? add_matching_nets(rules, addresses, request) : -ENOMEM;
	kfree(rules);
	kfree(addresses);
	kfree(request);
	return error;
}

static bool is_named(const struct o2ib_iface *iface, const struct o2ib_network *network)
{
	return iface->ni.net == network->net &&
	       (!*network->ifname || !strcmp(iface->ifname, network->ifname));
}

static int check_ours(const struct o2ib_ni *ni, struct o2ib_answer *answer)
{
	if (ni->upcalls == &o2ib_portals_upcalls)
		return 0;
	return o2ib_refuse(answer, -EBUSY, "%s(%s) belongs to %s, and is managed there",
			   o2ib_net_name(ni->net).s, o2ib_iface_of(ni)->ifname,
			   ni->upcalls->name);
}

static int check_network(const struct o2ib_network *network, struct o2ib_answer *answer)
{
	struct o2ib_iface *iface;
	bool found = false;
	int error = 0;

	mutex_lock(&o2ib_ifaces_lock);
	list_for_each_entry(iface, &o2ib_ifaces, entry) {
		if (!error && is_named(iface, network)) {
			found = true;
			error = check_ours(&iface->ni, answer);
		}
	}
	mutex_unlock(&o2ib_ifaces_lock);
	if (found)
		return error;
	return o2ib_refuse(answer, -ENOENT, "there is no net %s%s%s",
			   o2ib_net_name(network->net).s,
			   *network->ifname ? " on " : "", network->ifname);
}

static int check_networks(const struct o2ib_net_request *request, struct o2ib_answer *answer)
{
	unsigned int i;
	int error = 0;

	for (i = 0; !error && i < request->count; i++)
		error = check_network(&request->networks[i], answer);
	return error;
}

static int del_nets(struct o2ib_net_request *request, struct o2ib_answer *answer)
{
	int error = check_networks(request, answer);
	unsigned int i;

	if (!error && (request->wait || memchr_inv(request->wishes.given, 0,
						   sizeof(request->wishes.given))))
		error = o2ib_refuse(answer, -EINVAL, "deleting a net takes no settings");

	for (i = 0; !error && i < request->count; i++) {
		const struct o2ib_network *network = &request->networks[i];

		o2ib_net_del(network->net, *network->ifname ? network->ifname : NULL);
	}
	return error;
}

int o2ib_do_del_net(char *text, struct o2ib_answer *answer)
{
	return with_request(del_nets, text, false, answer);
}

static int tune(struct o2ib_ni *ni, const struct o2ib_wishes *wishes,
		struct o2ib_answer *answer)
{
	struct o2ib_tunables tunables;
	struct o2ib_why why;
	int error = check_ours(ni, answer);

	if (error)
		return error;
	spin_lock(&tune_lock);
	tunables = grant(wishes, &ni->tunables, answer);
	error = o2ib_ni_retune(ni, &tunables, &why);
	spin_unlock(&tune_lock);
	return error ? o2ib_refuse(answer, error, "%s", why.s) : 0;
}

int o2ib_tune_one(struct o2ib_ni *ni, enum o2ib_tunable which, char *text)
{
	struct o2ib_wishes wishes = {};

	return o2ib_parse_wish(&wishes, which, text, NULL) ?: tune(ni, &wishes, NULL);
}

static int tune_nets(struct o2ib_net_request *request, struct o2ib_answer *answer)
{
	const struct o2ib_wishes *wishes = &request->wishes;
	int error = check_networks(request, answer);
	struct o2ib_iface *iface;
	unsigned int i;

	if (!error && (wishes->given[O2IB_PEER_CREDITS] ||
		       wishes->given[O2IB_PEER_CREDITS_HIW]))
		error = o2ib_refuse(answer, -EROFS, "a net's credits are set only when it is added");

	mutex_lock(&o2ib_ifaces_lock);
	list_for_each_entry(iface, &o2ib_ifaces, entry)
		for (i = 0; !error && i < request->count; i++)
			if (is_named(iface, &request->networks[i]))
				error = tune(&iface->ni, wishes, answer);
	mutex_unlock(&o2ib_ifaces_lock);
	return error;
}

int o2ib_do_tune_net(char *text, struct o2ib_answer *answer)
{
	return with_request(tune_nets, text, false, answer);
}

static int parse_nid(char *text, u64 *nid, struct o2ib_answer *answer)
{
	const char *wrong = o2ib_parse_nid(text, nid);

	return wrong ? o2ib_refuse(answer, -EINVAL, "\"%.64s\": %s", strim(text), wrong) : 0;
}

int o2ib_do_disconnect(char *text, struct o2ib_answer *answer)
{
	u64 nid = O2IB_NID_ANY;
	struct o2ib_iface *iface;
	bool found = false;

	if (strcasecmp(strim(text), "all") && parse_nid(text, &nid, answer))
		return -EINVAL;

	mutex_lock(&o2ib_ifaces_lock);
	list_for_each_entry(iface, &o2ib_ifaces, entry)
		found |= !o2ib_disconnect(&iface->ni, nid);
	mutex_unlock(&o2ib_ifaces_lock);

	if (found || nid == O2IB_NID_ANY)
		return 0;
	return o2ib_refuse(answer, -ENOENT, "%s is not a peer", o2ib_nid_name(nid).s);
}

int o2ib_do_reset_stats(char *text, struct o2ib_answer *answer)
{
	if (strcmp(strim(text), "1"))
		return o2ib_refuse(answer, -EINVAL, "reset_stats takes 1");
	o2ib_reset_stats();
	o2ib_history_reset_counts();
	o2ib_failed_peers_clear();
	return 0;
}

int o2ib_do_set(char *text, struct o2ib_answer *answer)
{
	const char *name = o2ib_next_word(&text);

	return o2ib_params_set(name, text, answer);
}

static int ping_failed(int error, const struct o2ib_result *result,
		       struct o2ib_answer *answer)
{
	static const char *const blames[] = { "none", "local", "remote", "network" };
	enum o2ib_reason reason;

	for (reason = O2IB_OK; reason < O2IB_REASONS; reason++)
		if (result->cause == o2ib_reasons[reason].text)
			o2ib_answer(answer, "reason", "%s", o2ib_reasons[reason].name);
	o2ib_answer(answer, "blame", "%s", blames[result->blame]);
	return result->cause ? o2ib_refuse(answer, error, "%s", result->cause) : error;
}

int o2ib_do_ping(char *text, struct o2ib_answer *answer)
{
	struct o2ib_result result = {};
	u64 nids[MAX_PING_NIDS], nid, source = 0, started;
	unsigned int timeout_ms = 0;
	char *word;
	int count, i;

	if (parse_nid(o2ib_next_word(&text), &nid, answer))
		return -EINVAL;
	word = o2ib_next_word(&text);
	if (*word && kstrtouint(word, 10, &timeout_ms))
		return o2ib_refuse(answer, -EINVAL, "the timeout is in milliseconds");
	if (*strim(text) && parse_nid(text, &source, answer))
		return -EINVAL;

	started = ktime_get_ns();
	count = o2ib_ping_from(source, nid, timeout_ms, nids, ARRAY_SIZE(nids), &result);
	if (count < 0)
		return ping_failed(count, &result, answer);

	o2ib_answer(answer, "rtt_ns", "%llu", ktime_get_ns() - started);
	for (i = 0; i < count; i++)
		o2ib_answer(answer, "nid", "%s", o2ib_nid_name(nids[i]).s);
	return 0;
}
