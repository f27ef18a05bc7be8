// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <yaml.h>

#include "output.h"

#define MAX_COLUMNS	16

enum format format;
json_object *report;

void say(const char *template, ...)
{
	va_list args;

	if (format != FORMAT_TABLE)
		return;
	va_start(args, template);
	vprintf(template, args);
	va_end(args);
	fflush(stdout);
}

void notice(const char *template, ...)
{
	va_list args;

	fputs("o2ibctl: ", stderr);
	va_start(args, template);
	vfprintf(stderr, template, args);
	va_end(args);
	fputc('\n', stderr);
}

int fail(enum exit_code code, const char *template, ...)
{
	char words[1024];
	va_list args;

	va_start(args, template);
	vsnprintf(words, sizeof(words), template, args);
	va_end(args);
	notice("%s", words);
	if (!get(report, "error"))
		set_text(report, "error", words);
	return code;
}

static const char *cell(json_object *row, const struct column *column)
{
	const char *text = row ? get_text(row, column->key) : column->title;

	return *text ? text : "-";
}

static void print_row(json_object *row, const struct column *columns,
		      const int *widths)
{
	for (int i = 0; columns[i].title; i++)
		printf("%s%*s", i ? "  " : "", widths[i], cell(row, &columns[i]));
	putchar('\n');
}

void table(json_object *rows, const struct column *columns)
{
	json_object *first = json_object_array_get_idx(rows, 0);
	int widths[MAX_COLUMNS];

	if (format != FORMAT_TABLE)
		return;

	for (int i = 0; columns[i].title; i++) {
		json_object *sample = get(first, columns[i].key);

		widths[i] = strlen(columns[i].title);
		for_each_item(row, rows)
			if ((int)strlen(cell(row, &columns[i])) > widths[i])
				widths[i] = strlen(cell(row, &columns[i]));
		/* Text goes to the left, and leaves no space at a line's end. */
		if (!sample || json_object_is_type(sample, json_type_string))
			widths[i] = columns[i + 1].title ? -widths[i] : 0;
	}
	print_row(NULL, columns, widths);
	for_each_item(row, rows)
		print_row(row, columns, widths);
}

void listing(json_object *object, int indent)
{
	json_object_object_foreach(object, key, value) {
		if (json_object_is_type(value, json_type_object)) {
			say("%*s%s:\n", indent, "", key);
			listing(value, indent + 2);
		} else {
			say("%*s%-*s %s\n", indent, "", 24 - indent, key,
			    json_object_get_string(value));
		}
	}
}

static int yaml_scalar(yaml_document_t *yaml, const char *text, bool quoted)
{
	return yaml_document_add_scalar(yaml, NULL, (yaml_char_t *)text, -1,
					quoted ? YAML_DOUBLE_QUOTED_SCALAR_STYLE :
						 YAML_ANY_SCALAR_STYLE);
}

/* Returns the node's number, or 0. Text is quoted so that it stays text. */
static int yaml_node(yaml_document_t *yaml, json_object *value)
{
	int node, name, child;

	if (json_object_is_type(value, json_type_array)) {
		node = yaml_document_add_sequence(yaml, NULL, YAML_BLOCK_SEQUENCE_STYLE);
		for_each_item(item, value) {
			child = yaml_node(yaml, item);
			if (!node || !child ||
			    !yaml_document_append_sequence_item(yaml, node, child))
				return 0;
		}
		return node;
	}
	if (!json_object_is_type(value, json_type_object))
		return yaml_scalar(yaml, json_object_get_string(value),
				   json_object_is_type(value, json_type_string));

	node = yaml_document_add_mapping(yaml, NULL, YAML_BLOCK_MAPPING_STYLE);
	json_object_object_foreach(value, key, member) {
		name = yaml_scalar(yaml, key, false);
		child = yaml_node(yaml, member);
		if (!node || !name || !child ||
		    !yaml_document_append_mapping_pair(yaml, node, name, child))
			return 0;
	}
	return node;
}

static int print_yaml(json_object *document)
{
	yaml_emitter_t emitter;
	yaml_document_t yaml;
	bool printed;

	if (!yaml_document_initialize(&yaml, NULL, NULL, NULL, 1, 1))
		return fail(EXIT_FAILED, "out of memory");
	if (!yaml_node(&yaml, document) || !yaml_emitter_initialize(&emitter)) {
		yaml_document_delete(&yaml);
		return fail(EXIT_FAILED, "cannot write YAML: a name is not UTF-8");
	}
	yaml_emitter_set_output_file(&emitter, stdout);
	yaml_emitter_set_unicode(&emitter, 1);
	yaml_emitter_set_width(&emitter, -1);
	printed = yaml_emitter_dump(&emitter, &yaml) && yaml_emitter_close(&emitter);
	yaml_emitter_delete(&emitter);
	return printed ? EXIT_OK : fail(EXIT_FAILED, "cannot write the output");
}

int print_document(json_object *document, enum format as)
{
	const int style = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
			  JSON_C_TO_STRING_NOSLASHESCAPE;

	if (as == FORMAT_YAML)
		return print_yaml(document);
	if (as == FORMAT_JSON)
		puts(json_object_to_json_string_ext(document, style));
	return EXIT_OK;
}

json_object *next_item(json_object *array, json_object ***at)
{
	struct array_list *list = json_object_get_array(array);
	json_object **first = list ? (json_object **)list->array : NULL;

	*at = *at ? *at + 1 : first;
	return first && *at < first + list->length ? **at : NULL;
}

json_object *get(json_object *object, const char *path)
{
	json_object *value;

	return object && !json_pointer_getf(object, &value, "/%s", path) ? value : NULL;
}

const char *get_text(json_object *object, const char *path)
{
	return json_object_get_string(get(object, path)) ?: "";
}

long long get_number(json_object *object, const char *path)
{
	return json_object_get_int64(get(object, path));
}

bool has_text(json_object *object, const char *path, const char *text)
{
	return !strcmp(get_text(object, path), text);
}

static json_object *set(json_object *object, const char *key, json_object *value)
{
	if (!value || json_object_object_add(object, key, value)) {
		notice("out of memory");
		exit(EXIT_FAILED);
	}
	return value;
}

void set_text(json_object *object, const char *key, const char *text)
{
	set(object, key, json_object_new_string(text));
}

void set_number(json_object *object, const char *key, long long number)
{
	set(object, key, json_object_new_int64(number));
}

void set_real(json_object *object, const char *key, double real, int decimals)
{
	char text[64];

	snprintf(text, sizeof(text), "%.*f", decimals, real);
	set(object, key, json_object_new_double_s(real, text));
}

json_object *set_object(json_object *object, const char *key)
{
	return set(object, key, json_object_new_object());
}

json_object *set_array(json_object *object, const char *key)
{
	return set(object, key, json_object_new_array());
}

json_object *append_object(json_object *array)
{
	json_object *object = json_object_new_object();

	json_object_array_add(array, object);
	return object;
}
