// SPDX-License-Identifier: GPL-2.0
/* The module and the options that modprobe would load now. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "installed.h"
#include "kernel.h"
#include "text.h"

/* An ordinary user's path may lack them. */
#define WITH_KMOD	"PATH=$PATH:/usr/sbin:/sbin 2>/dev/null "

static void compare_module(void (*differs)(const char *, const char *))
{
	FILE *modinfo = popen(WITH_KMOD "modinfo -F srcversion o2iblnd", "re");
	char loaded[MAX_VALUE], installed[64] = "";

	if (!modinfo)
		return;
	if (!fgets(installed, sizeof(installed), modinfo))
		differs("installed", "modprobe finds no o2iblnd for this kernel, so it could not be loaded again");
	else if (read_value("/sys/module/o2iblnd/srcversion", loaded) &&
		 strcmp(loaded, text_trim(installed)))
		differs("installed", "the module on disk is not the one that is loaded");
	pclose(modinfo);
}

/* The last value of a name wins, as it does in the kernel. */
static void read_options(json_object *options, char *words)
{
	char *value, *name;

	while ((value = strsep(&words, " \t\n"))) {
		name = strsep(&value, "=");
		for (char *dash = name; (dash = strchr(dash, '-'));)
			*dash = '_';
		if (value && !strchr(name, '/'))
			set_text(options, name, value);
	}
}

/* Under LNet, ko2iblnd's options follow our own. */
static json_object *configured_options(void)
{
	static const char *const prefixes[] = { "options o2iblnd ", "options ko2iblnd " };
	size_t count = access("/sys/module/o2iblnd_lnet", F_OK) ? 1 : 2, room = 0;
	json_object *options = json_object_new_object();
	char *line = NULL;

	for (size_t i = 0; i < count; i++) {
		FILE *config = popen(WITH_KMOD "modprobe --showconfig | sed '/^# End of config/q'", "re");

		while (config && getline(&line, &room, config) > 0)
			if (!strncmp(line, prefixes[i], strlen(prefixes[i])))
				read_options(options, line + strlen(prefixes[i]));
		if (config)
			pclose(config);
	}
	free(line);
	return options;
}

static bool same_value(const char *loaded, const char *configured)
{
	char *end;
	long long number = strtoll(configured, &end, 0);

	return end > configured && !*end ? number == atoll(loaded) : !strcmp(loaded, configured);
}

void compare_with_installed(void (*differs)(const char *step, const char *words))
{
	json_object *options = configured_options();
	char path[PATH_MAX], loaded[MAX_VALUE], words[256];

	compare_module(differs);
	json_object_object_foreach(options, name, value) {
		const char *configured = json_object_get_string(value);

		snprintf(path, sizeof(path), PARAMETERS "/%s", name);
		if (!read_value(path, loaded) || same_value(loaded, configured))
			continue;
		snprintf(words, sizeof(words), "%.64s is %.64s, but modprobe's configuration has %.64s",
			 name, loaded, configured);
		differs("options", words);
	}
	json_object_put(options);
}
