// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernel.h"
#include "text.h"

bool module_loaded(void)
{
	return !access(SYSFS_ROOT "/version", F_OK);
}

int need_module(void)
{
	if (module_loaded())
		return EXIT_OK;
	return fail(EXIT_NO_MODULE, "the o2iblnd module is not loaded: run modprobe o2iblnd");
}

int open_device(const char *module, int *fd)
{
	char path[64];

	snprintf(path, sizeof(path), "/dev/%s", module);
	*fd = open(path, O_RDWR | O_CLOEXEC);
	if (*fd >= 0)
		return EXIT_OK;
	if (errno == EACCES || errno == EPERM)
		return fail(EXIT_NO_PERMISSION, "this command needs root (CAP_NET_ADMIN)");
	if (errno != ENOENT && errno != ENODEV)
		return fail(EXIT_FAILED, "%s: %s", path, strerror(errno));

	snprintf(path, sizeof(path), "/sys/class/misc/%s", module);
	if (!access(path, F_OK))
		return fail(EXIT_FAILED, "/dev/%s is missing: is devtmpfs mounted?", module);
	return fail(EXIT_NO_MODULE, "the %s module is not loaded: run modprobe %s",
		    module, module);
}

bool read_value(const char *path, char value[MAX_VALUE])
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length;

	if (fd < 0)
		return false;
	length = read(fd, value, MAX_VALUE - 1);
	close(fd);
	if (length < 0)
		return false;
	if (length && value[length - 1] == '\n')
		length--;
	value[length] = '\0';
	return true;
}

/* An interface may be called "42", and is text all the same. */
json_object *typed_value(const char *name, const char *text)
{
	static const char *const names[] = { "interface", "device", "ipif_name" };
	long long number;
	char *end;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(name, names[i]))
			return json_object_new_string(text);

	errno = 0;
	number = strtoll(text, &end, 10);
	if (end == text || *end || errno)
		return json_object_new_string(text);
	return json_object_new_int64(number);
}

static int is_wanted(const struct dirent *entry)
{
	return entry->d_type == DT_REG || !strcmp(entry->d_name, "stats");
}

/* Returns the files and "stats", or NULL if one of them went away meanwhile. */
json_object *read_directory(const char *path)
{
	char file[PATH_MAX], text[MAX_VALUE];
	json_object *object, *value;
	struct dirent **entries;
	int count = scandir(path, &entries, is_wanted, alphasort);
	bool whole = true;

	if (count < 0)
		return NULL;
	object = json_object_new_object();
	for (int i = 0; i < count; free(entries[i++])) {
		const char *name = entries[i]->d_name;

		snprintf(file, sizeof(file), "%s/%s", path, name);
		if (entries[i]->d_type == DT_DIR)
			value = read_directory(file);
		else
			value = read_value(file, text) ? typed_value(name, text) : NULL;
		whole = whole && value;
		json_object_object_add(object, name, value);
	}
	free(entries);
	if (whole)
		return object;
	json_object_put(object);
	return NULL;
}

/* Returns only the files at @keys, or NULL if one of them went away meanwhile. */
static json_object *read_keys(const char *path, const char *const *keys)
{
	json_object *object = json_object_new_object();
	char file[PATH_MAX], text[MAX_VALUE];

	set_object(object, "stats");
	for (; *keys; keys++) {
		snprintf(file, sizeof(file), "%s/%s", path, *keys);
		if (!read_value(file, text)) {
			json_object_put(object);
			return NULL;
		}
		json_pointer_setf(&object, typed_value(*keys, text), "/%s", *keys);
	}
	return object;
}

/* An object's "state" comes last and goes first. */
static json_object *read_object(const char *path)
{
	char state[PATH_MAX];
	json_object *object;

	snprintf(state, sizeof(state), "%s/state", path);
	if (access(state, F_OK))
		return NULL;
	object = read_directory(path);
	if (get(object, "state") && !access(state, F_OK))
		return object;
	json_object_put(object);
	return NULL;
}

/* By number, with "o2ib:ib0" before "o2ib1:ib0". */
static int compare_paths(const void *a, const void *b)
{
	const char *first = *(char *const *)a, *second = *(char *const *)b;

	return !!strstr(second, "/o2ib:") - !!strstr(first, "/o2ib:") ?: strverscmp(first, second);
}

/* Each file is a system call or three, so name the @keys that are needed; NULL is all. */
json_object *read_directories(const char *pattern, const char *const *keys)
{
	json_object *array = json_object_new_array(), *object;
	glob_t found;

	if (glob(pattern, GLOB_NOSORT, NULL, &found))
		return array;
	qsort(found.gl_pathv, found.gl_pathc, sizeof(char *), compare_paths);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		object = keys ? read_keys(found.gl_pathv[i], keys) : read_object(found.gl_pathv[i]);
		if (object)
			json_object_array_add(array, object);
	}
	globfree(&found);
	return array;
}

json_object *read_nets(void)
{
	return read_directories(SYSFS_ROOT "/nets/*", NULL);
}

/* Those whose last connection failed, and that have none now. @nid may be "*". */
json_object *read_failed_peers(const char *nid)
{
	static const char *const keys[] = { "state", NULL };
	json_object *all, *live, *failed = json_object_new_array();
	char pattern[128];

	snprintf(pattern, sizeof(pattern), SYSFS_ROOT "/failed_peers/%s", nid);
	all = read_directories(pattern, NULL);
	for_each_item(peer, all) {
		bool down = has_text(peer, "state", "down");

		snprintf(pattern, sizeof(pattern), SYSFS_ROOT "/conns_by_peer/%s/*", get_text(peer, "nid"));
		live = read_directories(pattern, keys);
		for_each_item(conn, live)
			down = down && !has_text(conn, "state", "established");
		if (down)
			json_object_array_add(failed, json_object_get(peer));
		json_object_put(live);
	}
	json_object_put(all);
	return failed;
}

/* Is @nid on a net that this node has only through LNet? */
bool is_lnets(u64 nid)
{
	static const char *const keys[] = { "owner", NULL };
	json_object *nets;
	char pattern[128];
	bool lnets;

	snprintf(pattern, sizeof(pattern), SYSFS_ROOT "/nets/%s:*", o2ib_net_name(o2ib_nid_net(nid)).s);
	nets = read_directories(pattern, keys);
	lnets = json_object_array_length(nets);
	for_each_item(net, nets)
		lnets = lnets && !has_text(net, "owner", "portals");
	json_object_put(nets);
	return lnets;
}

static void parse_answer(char *text, json_object *answer)
{
	json_object *nids = set_array(answer, "nids");
	char *line, *key;

	while ((line = strsep(&text, "\n"))) {
		key = strsep(&line, " ");
		if (!line)
			continue;
		if (!strcmp(key, "notice"))
			notice("%s", line);
		else if (!strcmp(key, "nid"))
			json_object_array_add(nids, json_object_new_string(line));
		else
			json_object_object_add(answer, key, typed_value(key, line));
	}
}

static int transact_list(json_object **answer, const char *template, va_list args)
{
	char text[2 * MAX_VALUE];
	int fd, code, error;
	ssize_t length;

	*answer = NULL;
	code = open_device("o2iblnd", &fd);
	if (code)
		return code;

	vsnprintf(text, sizeof(text), template, args);
	error = write(fd, text, strlen(text)) < 0 ? errno : 0;
	length = read(fd, text, sizeof(text) - 1);
	close(fd);
	text[length > 0 ? length : 0] = '\0';

	*answer = json_object_new_object();
	parse_answer(text, *answer);
	set_number(*answer, "errno", error);
	if (error && !get(*answer, "error"))
		set_text(*answer, "error", strerror(error));
	return EXIT_OK;
}

/* A refusal is no failure here: it is in the answer, as "errno" and "error". */
int transact(json_object **answer, const char *template, ...)
{
	va_list args;
	int code;

	va_start(args, template);
	code = transact_list(answer, template, args);
	va_end(args);
	return code;
}

static enum exit_code exit_code_of(int error)
{
	switch (error) {
	case EINVAL:
	case ERANGE:
		return EXIT_USAGE;
	case EPERM:
		return EXIT_NO_PERMISSION;
	case ENOENT:
		return EXIT_NOT_FOUND;
	default:
		return EXIT_FAILED;
	}
}

int command(const char *template, ...)
{
	json_object *answer;
	va_list args;
	int code;

	va_start(args, template);
	code = transact_list(&answer, template, args);
	va_end(args);
	if (!code && get_number(answer, "errno"))
		code = fail(exit_code_of(get_number(answer, "errno")), "%s",
			    get_text(answer, "error"));
	json_object_put(answer);
	return code;
}
