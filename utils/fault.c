// SPDX-License-Identifier: GPL-2.0
/* Rules that drop, delay, disconnect or break, for testing. */
#include <errno.h>
#include <string.h>

#include "commands.h"

#define MAX_DELAY_MS	3600000

static int open_rules(const char *mode, FILE **rules)
{
	int code = need_module();

	if (code)
		return code;
	*rules = fopen(DEBUGFS_ROOT "/faults", mode);
	if (*rules)
		return EXIT_OK;
	if (errno == EACCES || errno == EPERM)
		return fail(EXIT_NO_PERMISSION, "fault rules need root, and a kernel that is not locked down");
	return fail(EXIT_FAILED, "fault rules need debugfs: mount -t debugfs none /sys/kernel/debug");
}

static int tell(const char *words)
{
	FILE *rules;
	int code = open_rules("r+e", &rules);

	if (code)
		return code;
	fputs(words, rules);
	if (!fclose(rules))
		return EXIT_OK;
	if (errno == ENOENT)
		return fail(EXIT_NOT_FOUND, "there is no such rule; see o2ibctl fault list");
	if (errno == ENOSPC)
		return fail(EXIT_FAILED, "there are too many rules: delete some");
	return fail(errno == EPERM ? EXIT_NO_PERMISSION : EXIT_FAILED, "%s: %s", words,
		    strerror(errno));
}

int run_fault_add(void)
{
	struct o2ib_name action = choose("the action", operands[0], "drop|delay|disconnect|break");
	long long delay = option_milliseconds("delay", 0);
	char words[160];

	if (!strcmp(action.s, "delay") != !!delay)
		usage_error("--delay goes with a delay rule, and with no other");
	if (delay > MAX_DELAY_MS)
		usage_error("--delay is at most an hour");
	snprintf(words, sizeof(words), "%s %s every=%lld count=%lld delay_ms=%lld", action.s,
		 operand_nid_or_all(1).s, option_number("every", 1, UINT_MAX, 1),
		 option_number("count", 1, UINT_MAX, 0), delay);
	return tell(words);
}

int run_fault_del(void)
{
	char words[32] = "del all";
	long long id;

	if (!operand_is_all(0)) {
		if (text_to_number(operands[0], &id) || id < 1 || id > UINT_MAX)
			usage_error("'%s' is neither a rule's id nor 'all'", operands[0]);
		snprintf(words, sizeof(words), "del %lld", id);
	}
	return tell(words);
}

int run_fault_list(void)
{
	static const struct column columns[] = {
		{ "ID", "id" }, { "ACTION", "action" }, { "FROM", "nid" }, { "EVERY", "every" },
		{ "COUNT", "count" }, { "DELAY_MS", "delay_ms" }, { "MATCHED", "matched" },
		{ "FIRED", "fired" }, {}
	};
	char line[256], *rest, *value, *key;
	json_object *rows, *row;
	FILE *rules;
	int code = open_rules("re", &rules);

	if (code)
		return code;
	rows = set_array(report, "rules");
	while (fgets(line, sizeof(line), rules)) {
		row = append_object(rows);
		for (rest = text_trim(line); (value = strsep(&rest, " "));) {
			key = strsep(&value, "=");
			json_object_object_add(row, key, typed_value(key, value ?: ""));
		}
	}
	fclose(rules);
	table(rows, columns);
	return EXIT_OK;
}
