// SPDX-License-Identifier: GPL-2.0
#include <linux/ctype.h>
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "control/parse.h"

#define SPACE		" \t\r\n\v\f"
#define MAX_DELAY_MS	3600000

const char *const o2ib_rule_actions[O2IB_RULE_ACTIONS] = {
	"drop", "delay", "disconnect", "break"
};

/* All that was written must be read. A program may end its string with NULs. */
int o2ib_check_text(const char *text, size_t length, struct o2ib_answer *answer)
{
	while (length && !text[length - 1])
		length--;
	return memchr(text, 0, length) ? o2ib_refuse(answer, -EINVAL, "text follows a NUL") : 0;
}

/* Returns "" at the end, and leaves @text at an empty string, never NULL. */
char *o2ib_next_word(char **text)
{
	char *word = *text + strspn(*text, SPACE);

	*text = word + strcspn(word, SPACE);
	if (**text)
		*(*text)++ = '\0';
	return word;
}

int o2ib_parse_wish(struct o2ib_wishes *wishes, enum o2ib_tunable which,
		    char *text, struct o2ib_answer *answer)
{
	const struct o2ib_range *range = &o2ib_tunable_ranges[which];
	struct o2ib_remark remark;
	long long value;

	text = strim(text);
	if (kstrtoll(text, 0, &value))
		return o2ib_refuse(answer, -EINVAL, "%s=%.32s is not a number",
				   range->name, text);
	if (!o2ib_range_check(range, value, &remark))
		return o2ib_refuse(answer, -ERANGE, "%s", remark.s);
	if (wishes->given[which] && wishes->value[which] != value)
		return o2ib_refuse(answer, -EINVAL, "%s is given twice", range->name);
	wishes->given[which] = true;
	wishes->value[which] = value;
	return 0;
}

static int parse_setting(struct o2ib_net_request *request, char *word,
			 struct o2ib_answer *answer)
{
	const char *name = strsep(&word, "=");
	int i;

	if (!word && !strcasecmp(name, "wait")) {
		request->wait = true;
		return 0;
	}
	for (i = 0; word && i < O2IB_TUNABLES; i++)
		if (!strcasecmp(name, o2ib_tunable_ranges[i].name))
			return o2ib_parse_wish(&request->wishes, i, word, answer);
	return o2ib_refuse(answer, -EINVAL, "%.32s is no setting of a net", name);
}

/* The settings start at the first word, outside brackets, that is no net. */
static char *cut_off_settings(char *text)
{
	bool bracketed = false, after_comma = false;
	char *at;

	for (at = text + strspn(text, SPACE); *at; at++) {
		if (*at == '(' || *at == ')')
			bracketed = *at == '(';
		if (!isspace(*at))
			after_comma = *at == ',';
		if (!bracketed && !after_comma && isspace(*at) && isalpha(at[1]) &&
		    strncasecmp(at + 1, "o2ib", 4)) {
			*at = '\0';
			return at + 1;
		}
	}
	return at;
}

int o2ib_parse_request(struct o2ib_net_request *request, char *text,
		       struct o2ib_answer *answer)
{
	char *settings = cut_off_settings(text), *word;
	const char *wrong;
	int error = 0;

	wrong = (request->skip_other_nets ? o2ib_parse_lnet_networks : o2ib_parse_networks)
		(text, request->networks, O2IB_MAX_NETWORKS, &request->count);
	if (wrong)
		return o2ib_refuse(answer, -EINVAL, "\"%.64s\": %s", strim(text), wrong);
	if (!request->count)
		return o2ib_refuse(answer, -EINVAL, "name a net, as in o2ib0(ib0)");
	while (!error && *(word = o2ib_next_word(&settings)))
		error = parse_setting(request, word, answer);
	return error;
}

static int parse_rule_setting(struct o2ib_rule *rule, char *value)
{
	const char *name = strsep(&value, "=");

	if (!value)
		return -EINVAL;
	if (!strcmp(name, "every"))
		return kstrtou32(value, 10, &rule->every);
	if (!strcmp(name, "count"))
		return kstrtou32(value, 10, &rule->count);
	if (!strcmp(name, "delay_ms"))
		return kstrtou32(value, 10, &rule->delay_ms);
	return -EINVAL;
}

/* @text is "NID|all [every=N] [count=N] [delay_ms=N]". */
int o2ib_parse_rule(const char *action, char *text, struct o2ib_rule *rule)
{
	char *word = o2ib_next_word(&text);

	*rule = (struct o2ib_rule) { .nid = O2IB_NID_ANY, .every = 1 };
	while (strcmp(action, o2ib_rule_actions[rule->action]))
		if (++rule->action == O2IB_RULE_ACTIONS)
			return -EINVAL;

	if (strcmp(word, "all") && o2ib_parse_nid(word, &rule->nid))
		return -EINVAL;
	while (*(word = o2ib_next_word(&text)))
		if (parse_rule_setting(rule, word))
			return -EINVAL;
	if (!rule->every || rule->delay_ms > MAX_DELAY_MS ||
	    (rule->action == O2IB_RULE_DELAY) != !!rule->delay_ms)
		return -EINVAL;
	return 0;
}
