// SPDX-License-Identifier: GPL-2.0
/*
 * get_param and set_param. A name is a module parameter's, or a path under
 * /sys/kernel/o2iblnd with dots for its slashes.
 */
#include <fnmatch.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>

#include "commands.h"

#define NETS_PREFIX	"nets."

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strverscmp((*a)->fts_name, (*b)->fts_name);
}

static char *dotted(char *path)
{
	for (char *slash = path; (slash = strchr(slash, '/'));)
		*slash = '.';
	return path;
}

/* The module writes net 0 without its number. */
static char *clean_pattern(char *pattern)
{
	pattern = dotted(text_trim(pattern));
	for (char *at = pattern; (at = strcasestr(at, "o2ib0")); at++)
		if (!at[5] || strchr(".:*", at[5]))
			memmove(at + 4, at + 5, strlen(at + 5) + 1);
	return pattern;
}

static void add_if_matching(json_object *matches, const char *pattern, const FTSENT *file)
{
	const FTSENT *root = file;
	char name[PATH_MAX], below[PATH_MAX], text[MAX_VALUE];
	json_object *match;

	while (root->fts_level)
		root = root->fts_parent;
	snprintf(name, sizeof(name), "%s", file->fts_path + root->fts_pathlen + 1);
	snprintf(below, sizeof(below), "%s.*", pattern);
	dotted(name);
	if (!(file->fts_statp->st_mode & 0400) ||
	    (fnmatch(pattern, name, FNM_CASEFOLD) && fnmatch(below, name, FNM_CASEFOLD)) ||
	    !read_value(file->fts_path, text))
		return;

	match = append_object(matches);
	set_text(match, "name", name);
	set_text(match, "path", file->fts_path);
	set_number(match, "writable", file->fts_statp->st_mode & 0200);
	json_object_object_add(match, "value", typed_value(file->fts_name, text));
}

static json_object *find_matches(const char *pattern)
{
	char *const roots[] = { PARAMETERS, SYSFS_ROOT, NULL };
	FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR, by_name);
	json_object *matches = json_object_new_array();
	FTSENT *file;

	if (!tree)
		return matches;
	while ((file = fts_read(tree)))
		if (file->fts_info == FTS_F)
			add_if_matching(matches, pattern, file);
	fts_close(tree);
	return matches;
}

static void show_param(const char *name, json_object *value)
{
	json_object_object_add(get(report, "params"), name, value);
	if (option("values"))
		say("%s\n", json_object_get_string(value));
	else
		say("%s=%s\n", name, json_object_get_string(value));
}

int run_get_param(void)
{
	int code = need_module();

	if (code)
		return code;
	set_object(report, "params");
	for (int i = 0; i < operand_count; i++) {
		const char *pattern = clean_pattern(operands[i]);
		json_object *matches = find_matches(pattern);

		if (!json_object_array_length(matches))
			code = fail(EXIT_NOT_FOUND, "no parameter matches '%s'", pattern);
		for_each_item(match, matches)
			show_param(get_text(match, "name"), json_object_get(get(match, "value")));
		json_object_put(matches);
	}
	return code;
}

/* Through the device, which says in words why it refuses. */
static int set_one(json_object *change, const char *value_key)
{
	long long value = get_number(change, value_key);
	char *name = strdupa(get_text(change, "name")), *net, *setting;

	if (strncmp(name, NETS_PREFIX, strlen(NETS_PREFIX)))
		return command("set %s %lld", name, value);

	setting = strrchr(name, '.');
	*setting++ = '\0';
	name += strlen(NETS_PREFIX);
	net = strsep(&name, ":");
	return command("tune_net %s(%s) %s=%lld", net, name, setting, value);
}

/* A net that follows the module's timeout shows that, but is put back with 0. */
static void note_old_value(json_object *change)
{
	char path[PATH_MAX], own[MAX_VALUE];
	const char *file = strrchr(get_text(change, "path"), '/');

	snprintf(path, sizeof(path), "%.*s/own_%s", (int)(file - get_text(change, "path")),
		 get_text(change, "path"), file + 1);
	set_number(change, "old",
		   read_value(path, own) && !atoi(own) ? 0 : get_number(change, "value"));
}

static int plan_changes(json_object *changes, char *assignment)
{
	const char *pattern = clean_pattern(strsep(&assignment, "=")), *wrong;
	size_t before = json_object_array_length(changes);
	json_object *matches;
	long long value;
	int code;

	if (!assignment)
		return fail(EXIT_USAGE, "'%s' needs a value, as in timeout=30", pattern);
	matches = find_matches(pattern);
	wrong = text_to_number(assignment, &value);
	for_each_item(match, matches) {
		if (get_number(match, "writable")) {
			set_number(match, "new", wrong ? 0 : value);
			note_old_value(match);
			json_object_array_add(changes, json_object_get(match));
		}
	}

	if (!json_object_array_length(matches))
		code = fail(EXIT_NOT_FOUND, "no parameter matches '%s'", pattern);
	else if (json_object_array_length(changes) == before)
		code = fail(EXIT_USAGE, "%s cannot be changed while running", pattern);
	else
		code = wrong ? fail(EXIT_USAGE, "%s='%s': %s", pattern, assignment, wrong) : 0;
	json_object_put(matches);
	return code;
}

/* Setting it overrides LNet's for good, so it must never need undoing. */
static int module_timeout_last(const void *a, const void *b)
{
	return has_text(*(json_object *const *)a, "name", "timeout") -
	       has_text(*(json_object *const *)b, "name", "timeout");
}

static int make_changes(json_object *changes)
{
	size_t done = 0;
	int code;

	json_object_array_sort(changes, module_timeout_last);
	for_each_item(change, changes) {
		code = set_one(change, "new");
		if (code) {
			while (done--)
				set_one(json_object_array_get_idx(changes, done), "old");
			return code;
		}
		done++;
	}
	return EXIT_OK;
}

int run_set_param(void)
{
	json_object *changes = json_object_new_array();
	char text[MAX_VALUE];
	int code = need_module();

	for (int i = 0; i < operand_count && !code; i++)
		code = plan_changes(changes, operands[i]);
	code = code ?: make_changes(changes);
	if (!code) {
		set_object(report, "params");
		for_each_item(change, changes)
			if (read_value(get_text(change, "path"), text))
				show_param(get_text(change, "name"), typed_value("", text));
	}
	json_object_put(changes);
	return code;
}
