// SPDX-License-Identifier: GPL-2.0
/* Rules that drop, delay or disconnect on arriving messages, for testing. */
#include <linux/delay.h>

#include "control/internal.h"

#define MAX_RULES	64
#define MAX_DELAY_MS	3600000
#define NAP_MS		50U

enum action { DROP, DELAY, DISCONNECT };

static const char *const actions[] = { "drop", "delay", "disconnect" };

struct rule {
	unsigned int id;
	enum action action;
	u64 nid;
	u32 every;
	u32 count;	/* it fires at most this often; 0 for no limit */
	u32 delay_ms;
	u32 matched;
	u32 fired;
};

static DEFINE_SPINLOCK(rules_lock);
static struct rule rules[MAX_RULES];
static unsigned int nr_rules, last_id;

static struct rule *find_rule(unsigned int id)
{
	unsigned int i;

	for (i = 0; i < nr_rules; i++)
		if (rules[i].id == id)
			return &rules[i];
	return NULL;
}

static bool fires(struct rule *rule, u64 nid)
{
	if ((rule->nid != O2IB_NID_ANY && rule->nid != nid) ||
	    (rule->count && rule->fired == rule->count) ||
	    ++rule->matched % rule->every)
		return false;
	rule->fired++;
	return true;
}

/* Ends early with its rule or its connection, so it holds up no unloading. */
static void delay(const struct o2ib_conn *conn, const struct rule *rule)
{
	unsigned long end = jiffies + msecs_to_jiffies(rule->delay_ms);
	bool in_force = true;

	while (in_force && o2ib_conn_is_up(conn) && time_before(jiffies, end)) {
		msleep(min(jiffies_to_msecs(end - jiffies), NAP_MS));
		spin_lock(&rules_lock);
		in_force = find_rule(rule->id);
		spin_unlock(&rules_lock);
	}
}

enum o2ib_fate o2ib_observe_arrival(const struct o2ib_conn *conn,
				    const struct o2ib_hdr *hdr)
{
	struct rule fired = {};
	unsigned int i;

	if (likely(!READ_ONCE(nr_rules)))
		return O2IB_FATE_DELIVER;

	spin_lock(&rules_lock);
	for (i = 0; i < nr_rules && !fired.id; i++)
		if (fires(&rules[i], conn->remote.nid))
			fired = rules[i];
	spin_unlock(&rules_lock);

	if (!fired.id)
		return O2IB_FATE_DELIVER;
	if (fired.action != DELAY)
		return fired.action == DROP ? O2IB_FATE_DROP : O2IB_FATE_DISCONNECT;
	delay(conn, &fired);
	return O2IB_FATE_DELIVER;
}

static int parse_setting(struct rule *rule, char *value)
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

static int add_rule(enum action action, char *text)
{
	struct rule rule = { .action = action, .nid = O2IB_NID_ANY, .every = 1 };
	char *word = o2ib_next_word(&text);
	int error = -ENOSPC;

	if (strcmp(word, "all") && o2ib_parse_nid(word, &rule.nid))
		return -EINVAL;
	while (*(word = o2ib_next_word(&text)))
		if (parse_setting(&rule, word))
			return -EINVAL;
	if (!rule.every || rule.delay_ms > MAX_DELAY_MS ||
	    (action == DELAY) != !!rule.delay_ms)
		return -EINVAL;

	spin_lock(&rules_lock);
	if (nr_rules < MAX_RULES) {
		rule.id = ++last_id;
		rules[nr_rules] = rule;
		WRITE_ONCE(nr_rules, nr_rules + 1);
		error = 0;
	}
	spin_unlock(&rules_lock);
	return error;
}

static int del_rule(char *text)
{
	struct rule *rule;
	unsigned int id;

	if (!strcmp(text, "all")) {
		o2ib_faults_clear();
		return 0;
	}
	if (kstrtouint(text, 10, &id))
		return -EINVAL;

	spin_lock(&rules_lock);
	rule = find_rule(id);
	if (rule) {
		WRITE_ONCE(nr_rules, nr_rules - 1);
		memmove(rule, rule + 1, (rules + nr_rules - rule) * sizeof(*rule));
	}
	spin_unlock(&rules_lock);
	return rule ? 0 : -ENOENT;
}

int o2ib_faults_obey(char *text)
{
	const char *verb = o2ib_next_word(&text);
	int action = match_string(actions, ARRAY_SIZE(actions), verb);

	if (action >= 0)
		return add_rule(action, text);
	return strcmp(verb, "del") ? -EINVAL : del_rule(strim(text));
}

void o2ib_faults_clear(void)
{
	spin_lock(&rules_lock);
	WRITE_ONCE(nr_rules, 0);
	spin_unlock(&rules_lock);
}

int o2ib_faults_show(struct seq_file *out, void *unused)
{
	const struct rule *rule;

	spin_lock(&rules_lock);
	for (rule = rules; rule < rules + nr_rules; rule++)
		seq_printf(out, "id=%u action=%s nid=%s every=%u count=%u delay_ms=%u matched=%u fired=%u\n",
			   rule->id, actions[rule->action],
			   rule->nid == O2IB_NID_ANY ? "all" : o2ib_nid_name(rule->nid).s,
			   rule->every, rule->count, rule->delay_ms, rule->matched,
			   rule->fired);
	spin_unlock(&rules_lock);
	return 0;
}
