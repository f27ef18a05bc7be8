// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "document.h"
#include "proto/ip2nets.h"

#define MIN_CREDITS	8

/* Lists of words, for is_among(). */
#define NET_KEYS	"net type|net|ip2net|tunables|lnd tunables|cpt|seq_no"
#define STATUS_KEYS	"status|statistics|sent_stats|received_stats|dropped_stats|" \
			"health stats|udsp info|dev cpt|cpt|tcp bonding"
#define IDLE_TUNABLES	"peer_timeout|peer_buffer_credits|concurrent_sends|" \
			"map_on_demand|ntx|fmr_pool_size|fmr_flush_trigger|fmr_cache|cpt"

static bool read_number(struct reader *reader, yaml_node_t *node,
			const struct o2ib_range *range, int *value)
{
	struct o2ib_remark outside;
	long long number;
	const char *problem = text_to_number(text_of(node), &number);

	if (problem)
		return wrong(reader, line_of(node), "%s '%.40s': %s", range->name,
			     text_of(node), problem);
	if (!o2ib_range_check(range, number, &outside))
		return wrong(reader, line_of(node), "%s", outside.s);
	*value = number;
	return true;
}

static bool read_tunable(struct reader *reader, yaml_node_t *key, yaml_node_t *value,
			 struct config_entry *entry)
{
	static const struct o2ib_range credits = { "credits", MIN_CREDITS, INT_MAX };
	const char *name = text_of(key);
	int i;

	if (is_among(name, IDLE_TUNABLES)) {
		if (!reader->saw_idle_tunable)
			remark(reader, line_of(key),
			       "skipping %s, and other tunables with no effect here", name);
		reader->saw_idle_tunable = true;
		return true;
	}
	if (is_among(name, "credits"))
		return entry->credits ? wrong(reader, line_of(key), "credits is given twice") :
					read_number(reader, value, &credits, &entry->credits);
	if (is_among(name, "peercredits_hiw"))
		name = "peer_credits_hiw";

	for (i = 0; i < O2IB_TUNABLES && !is_among(name, o2ib_tunable_ranges[i].name); i++)
		;
	if (i == O2IB_TUNABLES)
		return wrong(reader, line_of(key), "there is no tunable '%.40s'", name);
	if (entry->wishes.given[i])
		return wrong(reader, line_of(key), "%s is given twice", name);
	entry->wishes.given[i] = true;
	return read_number(reader, value, &o2ib_tunable_ranges[i], &entry->wishes.value[i]);
}

static bool read_tunables(struct reader *reader, yaml_node_t *parent, const char *key,
			  struct config_entry *entry)
{
	yaml_node_t *tunables;

	if (!find(reader, parent, key, &tunables))
		return false;
	if (!tunables || is_null(tunables))
		return true;
	if (!expect(reader, tunables, YAML_MAPPING_NODE, key))
		return false;
	for_each_pair(pair, tunables)
		if (!read_tunable(reader, node_at(reader, pair->key),
				  node_at(reader, pair->value), entry))
			return false;
	return true;
}

static bool read_all_tunables(struct reader *reader, yaml_node_t *parent,
			      struct config_entry *entry)
{
	return read_tunables(reader, parent, "tunables", entry) &&
	       read_tunables(reader, parent, "lnd tunables", entry);
}

static struct config_entry *find_entry(struct config *config, const struct o2ib_network *network)
{
	for (unsigned int i = 0; i < config->count; i++)
		if (config->entries[i].network.net == network->net &&
		    !strcmp(config->entries[i].network.ifname, network->ifname))
			return &config->entries[i];
	return NULL;
}

/* Rules may overlap. A net that is written out wins, and otherwise the first rule does. */
static bool add_entry(struct reader *reader, const struct config_entry *entry)
{
	struct config *config = reader->config;
	struct config_entry *other = find_entry(config, &entry->network);

	if (other && !other->from_rule && !entry->from_rule)
		return wrong(reader, entry->line, "%s(%s) is already on line %zu",
			     o2ib_net_name(entry->network.net).s, entry->network.ifname, other->line);
	if (other) {
		size_t loser = entry->from_rule ? entry->line : other->line;

		if (!entry->from_rule)
			*other = *entry;
		remark(reader, loser, "%s(%s) takes its settings from line %zu",
		       o2ib_net_name(entry->network.net).s, entry->network.ifname, other->line);
		return true;
	}
	if (config->count == CONFIG_MAX_ENTRIES)
		return wrong(reader, entry->line, "there are more than %d interfaces",
			     CONFIG_MAX_ENTRIES);
	config->entries[config->count++] = *entry;
	return true;
}

static bool add_named(struct reader *reader, struct config_entry entry, const char *ifname)
{
	snprintf(entry.network.ifname, sizeof(entry.network.ifname), "%s", ifname);
	return add_entry(reader, &entry);
}

/* CPU partitions may follow it, as in "ib0[0,1]". */
static bool read_ifname(struct reader *reader, yaml_node_t *node, struct config_entry *entry)
{
	char *name = (char *)text_of(node), *cpts = strchr(name, '['), *ifname = entry->network.ifname;
	const char *problem;

	entry->line = line_of(node);
	if (cpts) {
		if (strcmp(cpts + 1 + strspn(cpts + 1, "0123456789,-/ "), "]"))
			return wrong(reader, entry->line,
				     "'%.40s': a list of CPU partitions looks like [0,2-3]", name);
		remark(reader, entry->line, "skipping the CPU partitions of %.40s", name);
		*cpts = '\0';
	}
	problem = text_to_ifname(name, ifname);
	if (!problem && ifname[strspn(ifname, "0123456789")] == ':')
		problem = "a space must follow the colon";
	return !problem || wrong(reader, entry->line, "'%.40s': %s", name, problem);
}

struct items {
	yaml_node_t *nodes[CONFIG_MAX_ENTRIES];
	unsigned int count;
};

static bool add_item(struct reader *reader, struct items *items, yaml_node_t *node)
{
	if (items->count == ARRAY_SIZE(items->nodes))
		return wrong(reader, line_of(node), "there are more than %d interfaces or patterns",
			     CONFIG_MAX_ENTRIES);
	items->nodes[items->count++] = node;
	return true;
}

/* lnetctl numbers them, as in "0: ib0"; people also write a list, or just one. */
static bool find_items(struct reader *reader, yaml_node_t *parent, const char *name,
		       struct items *items)
{
	yaml_node_t *node;
	long long index;

	items->count = 0;
	if (!find(reader, parent, name, &node))
		return false;
	if (!node || node->type == YAML_SCALAR_NODE)
		return !node || add_item(reader, items, node);

	if (node->type == YAML_SEQUENCE_NODE) {
		for_each_element(item, node)
			if (!add_item(reader, items, node_at(reader, *item)))
				return false;
	} else {
		for_each_pair(pair, node) {
			yaml_node_t *key = node_at(reader, pair->key);

			if (text_to_number(text_of(key), &index))
				return wrong(reader, line_of(key),
					     "'%.40s' is no number of an item under '%s': check its indentation",
					     text_of(key), name);
			if (!add_item(reader, items, node_at(reader, pair->value)))
				return false;
		}
	}
	return items->count || wrong(reader, line_of(node), "'%s' is empty", name);
}

static bool read_nid(struct reader *reader, yaml_node_t *node, u32 net, u64 *nid)
{
	const char *problem = o2ib_parse_nid(text_of(node), nid);

	if (!problem && o2ib_nid_net(*nid) != net)
		problem = "it is not on this net";
	return !problem || wrong(reader, line_of(node), "nid '%.40s': %s", text_of(node), problem);
}

static bool add_holder_of(struct reader *reader, const struct config_entry *entry, u64 nid)
{
	const struct config *config = reader->config;

	for (unsigned int i = 0; i < config->address_count; i++)
		if (config->addresses[i] == o2ib_nid_addr(nid))
			return add_named(reader, *entry, config->holders[i]);
	return wrong(reader, entry->line, "no interface has the address of %s: add 'interfaces:'",
		     o2ib_nid_name(nid).s);
}

/* What @ni does not set itself, it takes from @net. */
static bool read_settings(struct reader *reader, yaml_node_t *ni, const struct config_entry *net,
			  struct config_entry *entry)
{
	*entry = (struct config_entry) { .network = net->network, .line = line_of(ni) };
	if (!read_all_tunables(reader, ni, entry))
		return false;
	entry->credits = entry->credits ?: net->credits;
	for (int i = 0; i < O2IB_TUNABLES; i++) {
		if (!entry->wishes.given[i]) {
			entry->wishes.given[i] = net->wishes.given[i];
			entry->wishes.value[i] = net->wishes.value[i];
		}
	}
	return true;
}

/* The nets of LNet's parameter ip2nets, each with the settings of @entry. */
static bool add_by_rules(struct reader *reader, yaml_node_t *rules, struct config_entry entry)
{
	const struct config *config = reader->config;
	struct o2ib_addresses addresses = {
		config->addresses, config->address_count, config->default_ifname
	};
	struct o2ib_network list[CONFIG_MAX_ENTRIES];
	const char *problem = "the rules go on one line";
	unsigned int count = 0;

	if (rules->type == YAML_SCALAR_NODE) {
		char *copy = strdup(text_of(rules));

		problem = copy ? o2ib_parse_ip2nets(copy, addresses, list, ARRAY_SIZE(list), &count) :
				 "out of memory";
		free(copy);
	}
	entry.line = line_of(rules);
	entry.from_rule = true;
	reader->config->has_rules = true;
	if (problem)
		return wrong(reader, entry.line, "ip2net: %s", problem);
	if (!count)
		remark(reader, entry.line, "skipping these rules, as none for o2ib matches this node");
	for (unsigned int i = 0; i < count; i++) {
		entry.network = list[i];
		if (!add_entry(reader, &entry))
			return false;
	}
	return true;
}

static bool read_ni(struct reader *reader, yaml_node_t *ni, const struct config_entry *net,
		    yaml_node_t *rules)
{
	struct config_entry entry;
	struct items names;
	yaml_node_t *node;
	u64 nid = 0;

	if (!read_settings(reader, ni, net, &entry))
		return false;
	if (rules)
		return add_by_rules(reader, rules, entry);
	if (!find(reader, ni, "nid", &node) ||
	    (node && !read_nid(reader, node, net->network.net, &nid)) ||
	    !find_items(reader, ni, "interfaces", &names))
		return false;
	if (!names.count)
		return nid ? add_holder_of(reader, &entry, nid) :
		       wrong(reader, line_of(ni), "%s needs 'interfaces:', with '0: NAME' under it",
			     o2ib_net_name(net->network.net).s);

	for (unsigned int i = 0; i < names.count; i++)
		if (!read_ifname(reader, names.nodes[i], &entry) || !add_entry(reader, &entry))
			return false;
	return true;
}

static bool read_nis(struct reader *reader, yaml_node_t *nis, const struct config_entry *net,
		     yaml_node_t *rules)
{
	if (!expect(reader, nis, YAML_SEQUENCE_NODE, "'local NI(s)'"))
		return false;
	for_each_element(item, nis) {
		yaml_node_t *ni = node_at(reader, *item);

		if (!expect(reader, ni, YAML_MAPPING_NODE, "a local NI") ||
		    !only_keys(reader, ni, "nid|interfaces|tunables|lnd tunables|" STATUS_KEYS) ||
		    !read_ni(reader, ni, net, rules))
			return false;
	}
	return true;
}

/* Leaves @net at 0 for a net of another type. */
static bool read_type(struct reader *reader, yaml_node_t *type, u32 *net)
{
	const char *name = text_of(type), *problem = NULL;

	if (*name && o2ib_other_net_length(name) == strlen(name))
		remark(reader, line_of(type), "skipping net %.40s, which is not o2ib", name);
	else
		problem = o2ib_parse_net(name, net);
	return !problem || wrong(reader, line_of(type), "'%.40s': %s", name, problem);
}

static bool read_net(struct reader *reader, yaml_node_t *item)
{
	yaml_node_t *type, *nis, *rules;
	struct config_entry net = {};

	if (!expect(reader, item, YAML_MAPPING_NODE, "a net") ||
	    !find(reader, item, "net type|net", &type) || !find(reader, item, "ip2net", &rules) ||
	    !find(reader, item, "local NI(s)", &nis))
		return false;
	if (!type && !rules)
		return wrong(reader, line_of(item), "a net needs its 'net type:'");
	if (!rules && !read_type(reader, type, &net.network.net))
		return false;
	if (!rules && !net.network.net)
		return true;

	/* Before multi-rail, a net was its one interface. */
	if (!nis)
		return only_keys(reader, item, NET_KEYS "|nid|interfaces|" STATUS_KEYS) &&
		       read_ni(reader, item, &net, rules);
	return only_keys(reader, item, NET_KEYS "|local NI(s)") &&
	       read_all_tunables(reader, item, &net) && read_nis(reader, nis, &net, rules);
}

/* Does the node's address number @index fit? With no patterns, any does. */
static bool fits(const struct config *config, unsigned int index, const struct items *patterns)
{
	struct o2ib_addresses address = { &config->addresses[index], 1 };
	bool matched = !patterns->count;

	for (unsigned int i = 0; i < patterns->count; i++)
		o2ib_match_pattern(text_of(patterns->nodes[i]), address, &matched);
	return matched;
}

static bool interface_fits(const struct config *config, const char *ifname,
			   const struct items *patterns)
{
	for (unsigned int i = 0; i < config->address_count; i++)
		if (!strcmp(config->holders[i], ifname) && fits(config, i, patterns))
			return true;
	return false;
}

/* A rule that names interfaces applies only if all of them fit. */
static bool add_if_all_fit(struct reader *reader, struct config_entry *entry,
			   const struct items *names, const struct items *patterns)
{
	unsigned int before = reader->config->count;
	size_t line = entry->line;
	bool all = true;

	for (unsigned int i = 0; i < names->count; i++) {
		if (!read_ifname(reader, names->nodes[i], entry) || !add_entry(reader, entry))
			return false;
		if (all && !interface_fits(reader->config, entry->network.ifname, patterns)) {
			remark(reader, line, "skipping this rule, as %s has no address that fits",
			       entry->network.ifname);
			all = false;
		}
	}
	if (!all)
		reader->config->count = before;
	return true;
}

/* With no patterns either, a rule takes the node's first interface. */
static bool add_those_that_fit(struct reader *reader, const struct config_entry *entry,
			       const struct items *patterns)
{
	const struct config *config = reader->config;
	bool any = false;

	for (unsigned int i = 0; i < config->address_count && (patterns->count || !any); i++) {
		if (!fits(config, i, patterns))
			continue;
		if (!add_named(reader, *entry, config->holders[i]))
			return false;
		any = true;
	}
	if (!any)
		remark(reader, entry->line, "skipping this rule, as no address of this node fits");
	return true;
}

/* An item of the section "ip2nets". */
static bool read_rule(struct reader *reader, yaml_node_t *rule)
{
	struct config_entry entry = { .line = line_of(rule), .from_rule = true };
	struct items names, patterns;
	yaml_node_t *type;

	if (!expect(reader, rule, YAML_MAPPING_NODE, "a rule") ||
	    !find(reader, rule, "net-spec", &type))
		return false;
	if (!type)
		return wrong(reader, entry.line, "a rule needs its 'net-spec:'");
	if (!read_type(reader, type, &entry.network.net))
		return false;
	if (!entry.network.net)
		return true;
	reader->config->has_rules = true;
	if (!only_keys(reader, rule, "net-spec|interfaces|ip-range|tunables|lnd tunables|cpt|seq_no") ||
	    !read_all_tunables(reader, rule, &entry) ||
	    !find_items(reader, rule, "interfaces", &names) ||
	    !find_items(reader, rule, "ip-range", &patterns))
		return false;

	for (unsigned int i = 0; i < patterns.count; i++) {
		yaml_node_t *pattern = patterns.nodes[i];
		const char *problem = o2ib_match_pattern(text_of(pattern), (struct o2ib_addresses) {},
							 NULL);

		if (problem)
			return wrong(reader, line_of(pattern), "'%.40s': %s", text_of(pattern), problem);
	}
	return names.count ? add_if_all_fit(reader, &entry, &names, &patterns) :
			     add_those_that_fit(reader, &entry, &patterns);
}

static bool read_list(struct reader *reader, yaml_node_t *list, const char *what,
		      bool (*read_item)(struct reader *, yaml_node_t *))
{
	reader->saw_nets = true;
	if (is_null(list))
		return true;
	if (!expect(reader, list, YAML_SEQUENCE_NODE, what))
		return false;
	for_each_element(item, list)
		if (!read_item(reader, node_at(reader, *item)))
			return false;
	return true;
}

static bool read_header(struct reader *reader, yaml_node_t *header)
{
	static const struct o2ib_range range = { "format", 1, INT_MAX };
	yaml_node_t *node;
	int version = CONFIG_FORMAT;

	if (!expect(reader, header, YAML_MAPPING_NODE, "'o2iblnd'") ||
	    !find(reader, header, "format", &node) ||
	    (node && !read_number(reader, node, &range, &version)))
		return false;
	if (version > CONFIG_FORMAT)
		return wrong(reader, line_of(node),
			     "format %d is from a later release; this one reads up to %d",
			     version, CONFIG_FORMAT);
	return only_keys(reader, header, "format");
}

static bool read_sections(struct reader *reader, yaml_node_t *root)
{
	yaml_node_t *header;

	if (is_null(root))
		return true;
	if (!expect(reader, root, YAML_MAPPING_NODE, "the file") ||
	    !find(reader, root, "o2iblnd", &header) ||
	    (header && !read_header(reader, header)))
		return false;

	for_each_pair(pair, root) {
		yaml_node_t *key = node_at(reader, pair->key);
		const char *name = text_of(key);

		if (is_among(name, "net")) {
			if (!read_list(reader, node_at(reader, pair->value), "'net'", read_net))
				return false;
		} else if (is_among(name, "ip2nets")) {
			if (!read_list(reader, node_at(reader, pair->value), "'ip2nets'", read_rule))
				return false;
		} else if (is_among(name, "net type|local NI(s)|interfaces|tunables|lnd tunables")) {
			return wrong(reader, line_of(key), "'%s' must be indented under its net", name);
		} else if (!is_among(name, "o2iblnd")) {
			remark(reader, line_of(key), "skipping the section '%.40s'", name);
		}
	}
	return true;
}

bool config_parse(const char *text, size_t length, struct config *config)
{
	struct reader reader = { .config = config, .read_root = read_sections };

	if (length > CONFIG_MAX_BYTES)
		return wrong(&reader, 0, "it is larger than 1 MiB");
	return read_documents(&reader, text, length) &&
	       (reader.saw_nets || wrong(&reader, 0, "there is no 'net:' section, nor 'ip2nets:'"));
}
