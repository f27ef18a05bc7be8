// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "document.h"

#define MAX_DEPTH	16
#define NO_BREAK_SPACE	"\xc2\xa0"

bool wrong(struct reader *reader, size_t line, const char *template, ...)
{
	struct config *config = reader->config;
	va_list args;

	va_start(args, template);
	vsnprintf(config->error, sizeof(config->error), template, args);
	va_end(args);
	config->error_line = line;
	return false;
}

void remark(struct reader *reader, size_t line, const char *template, ...)
{
	char words[256];
	va_list args;

	va_start(args, template);
	vsnprintf(words, sizeof(words), template, args);
	va_end(args);
	if (reader->config->notice)
		reader->config->notice(line, words);
}

/* @list is as "one|another". Case does not matter. */
bool is_among(const char *word, const char *list)
{
	for (;; list++) {
		size_t size = strcspn(list, "|");

		if (size == strlen(word) && !strncasecmp(word, list, size))
			return true;
		list += size;
		if (!*list)
			return false;
	}
}

size_t line_of(const yaml_node_t *node)
{
	return node->start_mark.line + 1;
}

yaml_node_t *node_at(struct reader *reader, int index)
{
	return yaml_document_get_node(&reader->document, index);
}

/* A list or a mapping reads as words that no caller accepts. */
const char *text_of(yaml_node_t *node)
{
	if (node->type != YAML_SCALAR_NODE)
		return "(a list or mapping)";
	return text_trim((char *)node->data.scalar.value);
}

bool is_null(yaml_node_t *node)
{
	return is_among(text_of(node), "|~|null");
}

bool expect(struct reader *reader, yaml_node_t *node, yaml_node_type_t type, const char *what)
{
	return node->type == type ||
	       wrong(reader, line_of(node), "%s must be %s", what,
		     type == YAML_MAPPING_NODE ? "lines of 'name: value'" :
						 "a list, with '-' before each item");
}

/* Sets @value to that of one of @keys, or to NULL. Two are an error. */
bool find(struct reader *reader, yaml_node_t *mapping, const char *keys, yaml_node_t **value)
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

bool only_keys(struct reader *reader, yaml_node_t *mapping, const char *keys)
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
		right = !root || reader->read_root(reader, root);
		yaml_document_delete(&reader->document);
	}
	return right;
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

bool read_documents(struct reader *reader, const char *text, size_t length)
{
	return pass(reader, text, length, screen) && pass(reader, text, length, load);
}
