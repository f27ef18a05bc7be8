/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A command puts its results into the report, which is printed at exit under
 * --json or --yaml. Otherwise what it says with say() and table() is printed.
 */
#ifndef O2IBCTL_OUTPUT_H
#define O2IBCTL_OUTPUT_H

#include <json.h>
#include <linux/kernel.h>

enum exit_code {
	EXIT_OK,
	EXIT_FAILED,
	EXIT_USAGE,
	EXIT_NO_MODULE,
	EXIT_NO_PERMISSION,
	EXIT_NOT_FOUND,
	EXIT_WRONG_BYTES,
	EXIT_UNCHECKED,
	EXIT_INTERRUPTED = 130,
};

enum format {
	FORMAT_TABLE,
	FORMAT_JSON,
	FORMAT_YAML,
	FORMAT_NONE,	/* the command has printed a document of its own */
};

struct column {
	const char *title;
	const char *key;	/* may be a path, as in "stats/tx_bytes" */
};

extern enum format format;
extern json_object *report;

__printf(1, 2) void say(const char *template, ...);
__printf(1, 2) void notice(const char *template, ...);
__printf(2, 3) int fail(enum exit_code code, const char *template, ...);
void table(json_object *rows, const struct column *columns);
void listing(json_object *object, int indent);
int print_document(json_object *document, enum format as);

/* @array may be NULL, and must not change meanwhile. */
#define for_each_item(item, array)						\
	for (json_object *item, *all_##item = (array), **at_##item = NULL;	\
	     (item = next_item(all_##item, &at_##item));)

json_object *next_item(json_object *array, json_object ***at);
json_object *get(json_object *object, const char *path);
const char *get_text(json_object *object, const char *path);
long long get_number(json_object *object, const char *path);
bool has_text(json_object *object, const char *path, const char *text);
void set_text(json_object *object, const char *key, const char *text);
void set_number(json_object *object, const char *key, long long number);
void set_real(json_object *object, const char *key, double real, int decimals);
json_object *set_object(json_object *object, const char *key);
json_object *set_array(json_object *object, const char *key);
json_object *append_object(json_object *array);

#endif
