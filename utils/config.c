// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <string.h>
#include <yaml.h>

#include "config.h"

#define MAX_DEPTH	16
#define MIN_CREDITS	8
#define NO_BREAK_SPACE	"\xc2\xa0"

/* Lists of words, for is_among(). */
#define OTHER_NETS	"lo|tcp|gni|gip|kfi|efa|bxi3f|ptlf"
#define STATUS_KEYS	"status|statistics|sent_stats|received_stats|dropped_stats|" \
			"health stats|udsp info|dev cpt|cpt|tcp bonding"
#define IDLE_TUNABLES	"peer_timeout|peer_buffer_credits|concurrent_sends|" \
			"map_on_demand|ntx|fmr_pool_size|fmr_flush_trigger|fmr_cache|cpt"

struct reader {
	struct config *config;
	yaml_document_t document;
	bool saw_nets;
	bool saw_idle_tunable;
};

static __printf(3, 4) bool wrong(struct reader *reader, size_t line,
				 const char *template, ...)
{
	struct config *config = reader->config;
	va_list args;

	va_start(args, template);
	vsnprintf(config->error, sizeof(config->error), template, args);
	va_end(args);
	config->error_line = line;
	return false;
}

static __printf(3, 4) void remark(struct reader *reader, size_t line,
				  const char *template, ...)
{
	char words[256];
	va_list args;

	va_start(args, template);
	vsnprintf(words, sizeof(words), template, args);
	va_end(args);
	if (reader->config->notice)
		reader->config->notice(line, words);
}

static bool is_word_among(const char *word, size_t length, const char *list)
{
	for (;; list++) {
		size_t size = strcspn(list, "|");

		if (size == length && !strncasecmp(word, list, size))
			return true;
		list += size;
		if (!*list)
			return false;
	}
}

static bool is_among(const char *word, const char *list)
{
	return is_word_among(word, strlen(word), list);
}

static size_t line_of(const yaml_node_t *node)
{
	return node->start_mark.line + 1;
}

static yaml_node_t *node_at(struct reader *reader, int index)
{
	return yaml_document_get_node(&reader->document, index);
}

/* A list or a mapping reads as words that no caller accepts. */
static const char *text_of(yaml_node_t *node)
{
	if (node->type != YAML_SCALAR_NODE)
		return "(a list or mapping)";
	return text_trim((char *)node->data.scalar.value);
}

static bool is_null(yaml_node_t *node)
{
	return is_among(text_of(node), "|~|null");
}

static bool expect(struct reader *reader, yaml_node_t *node, yaml_node_type_t type,
		   const char *what)
{
	return node->type == type ||
	       wrong(reader, line_of(node), "%s must be %s", what,
		     type == YAML_MAPPING_NODE ? "lines of 'name: value'" :
						 "a list, with '-' before each item");
}

#define for_each_pair(pair, node) \
	for (yaml_node_pair_t *pair = (node)->data.mapping.pairs.start; \
	     pair < (node)->data.mapping.pairs.top; pair++)
#define for_each_element(item, node) \
	for (yaml_node_item_t *item = (node)->data.sequence.items.start; \
	     item < (node)->data.sequence.items.top; item++)

/* Sets @value to that of one of @keys, or to NULL. Two are an error. */
static bool find(struct reader *reader, yaml_node_t *mapping, const char *keys,
		 yaml_node_t **value)
{
	*value = NULL;
	for_each_pair(pair, mapping) {
		yaml_node_t *key = node_at(reader, pair->key);

		if (!is_among(text_of(key), keys))
			continue;
		if (*value)
			return wrong(reader, line_of(key), "'%s' is given twice: is a '-' missing?",
				     text_of(key));
		*value = node_at(reader, pair->value);
	}
	return true;
}

static bool only_keys(struct reader *reader, yaml_node_t *mapping, const char *keys)
{
	for_each_pair(pair, mapping) {
		yaml_node_t *key = node_at(reader, pair->key);

		if (!is_among(text_of(key), keys))
			return wrong(reader, line_of(key),
				     "'%.40s' is unknown here: check its spelling and indentation",
				     text_of(key));
	}
	return true;
}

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

static bool add_interface(struct reader *reader, yaml_node_t *name,
			  struct config_entry entry)
{
	const char *problem = text_to_ifname(text_of(name), entry.network.ifname);
	struct config *config = reader->config;

	entry.line = line_of(name);
	if (!problem && entry.network.ifname[strspn(entry.network.ifname, "0123456789")] == ':')
		problem = "a space must follow the colon";
	if (problem)
		return wrong(reader, entry.line, "'%.40s': %s", text_of(name), problem);

	for (unsigned int i = 0; i < config->count; i++) {
		const struct config_entry *other = &config->entries[i];

		if (other->network.net == entry.network.net &&
		    !strcmp(other->network.ifname, entry.network.ifname))
			return wrong(reader, entry.line, "%s(%s) is already on line %zu",
				     o2ib_net_name(entry.network.net).s,
				     entry.network.ifname, other->line);
	}
	if (config->count == CONFIG_MAX_ENTRIES)
		return wrong(reader, entry.line, "there are more than %d interfaces",
			     CONFIG_MAX_ENTRIES);
	config->entries[config->count++] = entry;
	return true;
}

/* lnetctl numbers them, as in "0: ib0"; people also write a list or one name. */
static bool read_interfaces(struct reader *reader, yaml_node_t *names,
			    const struct config_entry *entry)
{
	unsigned int before = reader->config->count;
	long long index;

	if (names->type == YAML_SCALAR_NODE)
		return add_interface(reader, names, *entry);

	if (names->type == YAML_SEQUENCE_NODE) {
		for_each_element(item, names)
			if (!add_interface(reader, node_at(reader, *item), *entry))
				return false;
	} else {
		for_each_pair(pair, names) {
			yaml_node_t *key = node_at(reader, pair->key);

			if (text_to_number(text_of(key), &index))
				return wrong(reader, line_of(key),
					     "'%.40s' is no interface's number: check its indentation",
					     text_of(key));
			if (!add_interface(reader, node_at(reader, pair->value), *entry))
				return false;
		}
	}
	return reader->config->count > before ||
	       wrong(reader, line_of(names), "an interface name is missing");
}

static bool check_nid(struct reader *reader, yaml_node_t *node, u32 net)
{
	const char *problem;
	u64 nid;

	if (!node)
		return true;
	problem = o2ib_parse_nid(text_of(node), &nid);
	if (!problem && o2ib_nid_net(nid) != net)
		problem = "it is not on this net";
	return !problem || wrong(reader, line_of(node), "nid '%.40s': %s", text_of(node), problem);
}

/* What it does not set itself, it takes from @net. */
static bool read_ni(struct reader *reader, yaml_node_t *ni, const struct config_entry *net)
{
	struct config_entry entry = { .network = net->network };
	yaml_node_t *names, *nid;

	if (!read_all_tunables(reader, ni, &entry) || !find(reader, ni, "nid", &nid) ||
	    !check_nid(reader, nid, net->network.net) ||
	    !find(reader, ni, "interfaces", &names))
		return false;
	if (!names)
		return wrong(reader, line_of(ni), "%s needs 'interfaces:', with '0: NAME' under it",
			     o2ib_net_name(net->network.net).s);

	entry.credits = entry.credits ?: net->credits;
	for (int i = 0; i < O2IB_TUNABLES; i++) {
		if (!entry.wishes.given[i]) {
			entry.wishes.given[i] = net->wishes.given[i];
			entry.wishes.value[i] = net->wishes.value[i];
		}
	}
	return read_interfaces(reader, names, &entry);
}

static bool read_nis(struct reader *reader, yaml_node_t *nis, const struct config_entry *net)
{
	if (!expect(reader, nis, YAML_SEQUENCE_NODE, "'local NI(s)'"))
		return false;
	for_each_element(item, nis) {
		yaml_node_t *ni = node_at(reader, *item);

		if (!expect(reader, ni, YAML_MAPPING_NODE, "a local NI") ||
		    !only_keys(reader, ni, "nid|interfaces|tunables|lnd tunables|" STATUS_KEYS) ||
		    !read_ni(reader, ni, net))
			return false;
	}
	return true;
}

static bool is_other_net(const char *name)
{
	size_t length = strlen(name);

	while (length && isdigit((unsigned char)name[length - 1]))
		length--;
	return is_word_among(name, length, OTHER_NETS);
}

static bool read_net(struct reader *reader, yaml_node_t *item)
{
	struct config_entry net = {};
	yaml_node_t *type, *nis;
	const char *problem;

	if (!expect(reader, item, YAML_MAPPING_NODE, "a net") ||
	    !find(reader, item, "net type|net", &type) ||
	    !find(reader, item, "local NI(s)", &nis))
		return false;
	if (!type)
		return wrong(reader, line_of(item), "a net needs its 'net type:'");
	if (is_other_net(text_of(type))) {
		remark(reader, line_of(type), "skipping net %.40s, which is not o2ib", text_of(type));
		return true;
	}
	problem = o2ib_parse_net(text_of(type), &net.network.net);
	if (problem)
		return wrong(reader, line_of(type), "'%.40s': %s", text_of(type), problem);

	/* Before multi-rail, a net was its one interface. */
	if (!nis)
		return only_keys(reader, item,
				 "net type|net|nid|interfaces|tunables|lnd tunables|" STATUS_KEYS) &&
		       read_ni(reader, item, &net);
	return only_keys(reader, item, "net type|net|local NI(s)|tunables|lnd tunables|cpt") &&
	       read_all_tunables(reader, item, &net) && read_nis(reader, nis, &net);
}

static bool read_nets(struct reader *reader, yaml_node_t *nets)
{
	reader->saw_nets = true;
	if (is_null(nets))
		return true;
	if (!expect(reader, nets, YAML_SEQUENCE_NODE, "'net'"))
		return false;
	for_each_element(item, nets)
		if (!read_net(reader, node_at(reader, *item)))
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
			if (!read_nets(reader, node_at(reader, pair->value)))
				return false;
		} else if (is_among(name, "net type|local NI(s)|interfaces|tunables|lnd tunables")) {
			return wrong(reader, line_of(key), "'%s' must be indented under its net", name);
		} else if (!is_among(name, "o2iblnd")) {
			remark(reader, line_of(key), "skipping the section '%.40s'", name);
		}
	}
	return true;
}

static bool syntax_error(struct reader *reader, const yaml_parser_t *parser)
{
	if (parser->error == YAML_READER_ERROR)
		return wrong(reader, 0, "this is not UTF-8 text: %s at byte %zu",
			     parser->problem, parser->problem_offset);
	return wrong(reader, parser->problem_mark.line + 1,
		     "this is not YAML: %s (indent with spaces, not tabs)",
		     parser->problem ?: "out of memory");
}

static const char *judge_token(const yaml_token_t *token, int *depth)
{
	switch (token->type) {
	case YAML_BLOCK_SEQUENCE_START_TOKEN:
	case YAML_BLOCK_MAPPING_START_TOKEN:
	case YAML_FLOW_SEQUENCE_START_TOKEN:
	case YAML_FLOW_MAPPING_START_TOKEN:
		return ++*depth > MAX_DEPTH ? "it is nested too deep" : NULL;
	case YAML_BLOCK_END_TOKEN:
	case YAML_FLOW_SEQUENCE_END_TOKEN:
	case YAML_FLOW_MAPPING_END_TOKEN:
		return --*depth < 0 ? "a bracket is closed that was not opened" : NULL;
	case YAML_ANCHOR_TOKEN:
	case YAML_ALIAS_TOKEN:
	case YAML_TAG_DIRECTIVE_TOKEN:
		return "anchors, aliases and %TAG are not read: write the values out";
	case YAML_SCALAR_TOKEN:
		if (memchr(token->data.scalar.value, 0, token->data.scalar.length))
			return "a value holds a NUL character";
		return strstr((char *)token->data.scalar.value, NO_BREAK_SPACE) ?
		       "there is a no-break space, as pasted from a web page: type a plain one" :
		       NULL;
	default:
		return NULL;
	}
}

/* Refuses what would make loading slow, before any of it is loaded. */
static bool screen(struct reader *reader, yaml_parser_t *parser)
{
	const char *problem = NULL;
	yaml_token_t token;
	bool end = false;
	size_t line = 0;
	int depth = 0;

	while (!end && !problem) {
		if (!yaml_parser_scan(parser, &token))
			return syntax_error(reader, parser);
		problem = judge_token(&token, &depth);
		line = token.start_mark.line + 1;
		end = token.type == YAML_STREAM_END_TOKEN;
		yaml_token_delete(&token);
	}
	return !problem || wrong(reader, line, "%s", problem);
}

static bool load(struct reader *reader, yaml_parser_t *parser)
{
	bool more = true, right = true;

	while (more && right) {
		yaml_node_t *root;

		if (!yaml_parser_load(parser, &reader->document))
			return syntax_error(reader, parser);
		root = yaml_document_get_root_node(&reader->document);
		more = root;
		right = !root || read_sections(reader, root);
		yaml_document_delete(&reader->document);
	}
	return right && (reader->saw_nets || wrong(reader, 0, "there is no 'net:' section"));
}

static bool pass(struct reader *reader, const char *text, size_t length,
		 bool (*step)(struct reader *, yaml_parser_t *))
{
	yaml_parser_t parser;
	bool right;

	if (!yaml_parser_initialize(&parser))
		return wrong(reader, 0, "out of memory");
	yaml_parser_set_input_string(&parser, (const unsigned char *)text, length);
	right = step(reader, &parser);
	yaml_parser_delete(&parser);
	return right;
}

bool config_parse(const char *text, size_t length, struct config *config)
{
	struct reader reader = { .config = config };

	if (length > CONFIG_MAX_BYTES)
		return wrong(&reader, 0, "it is larger than 1 MiB");
	return pass(&reader, text, length, screen) && pass(&reader, text, length, load);
}
