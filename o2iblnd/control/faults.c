// SPDX-License-Identifier: GPL-2.0
/* Rules that drop or delay an arriving message, or close its connection, for testing. */
#include <linux/delay.h>

#include "control/internal.h"

#define MAX_RULES	64
#define NAP_MS		50U

static const enum o2ib_fate fates[O2IB_RULE_ACTIONS] = {
	[O2IB_RULE_DROP] = O2IB_FATE_DROP,
	[O2IB_RULE_DELAY] = O2IB_FATE_DELIVER,
	[O2IB_RULE_DISCONNECT] = O2IB_FATE_DISCONNECT,
	[O2IB_RULE_BREAK] = O2IB_FATE_BREAK,
};

static DEFINE_SPINLOCK(rules_lock);
static struct o2ib_rule rules[MAX_RULES];
static unsigned int nr_rules, last_id;

static struct o2ib_rule *find_rule(unsigned int id)
{
	unsigned int i;

	for (i = 0; i < nr_rules; i++)
		if (rules[i].id == id)
			return &rules[i];
	return NULL;
}

static bool fires(struct o2ib_rule *rule, u64 nid)
{
	if ((rule->nid != O2IB_NID_ANY && rule->nid != nid) ||
	    (rule->count && rule->fired == rule->count) ||
	    ++rule->matched % rule->every)
		return false;
	rule->fired++;
	return true;
}

/* Ends early with its rule or its connection, so it holds up no unloading. */
static void delay(const struct o2ib_conn *conn, const struct o2ib_rule *rule)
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
	struct o2ib_rule fired = {};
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
	if (fired.action == O2IB_RULE_DELAY)
		delay(conn, &fired);
	return fates[fired.action];
}

static int add_rule(const char *action, char *text)
{
	struct o2ib_rule rule;
	int error = -ENOSPC;

	if (o2ib_parse_rule(action, text, &rule))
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
	struct o2ib_rule *rule;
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

	return strcmp(verb, "del") ? add_rule(verb, text) : del_rule(strim(text));
}

void o2ib_faults_clear(void)
{
	spin_lock(&rules_lock);
	WRITE_ONCE(nr_rules, 0);
	spin_unlock(&rules_lock);
}

int o2ib_faults_show(struct seq_file *out, void *unused)
{
	const struct o2ib_rule *rule;

	spin_lock(&rules_lock);
	for (rule = rules; rule < rules + nr_rules; rule++)
		seq_printf(out, "id=%u action=%s nid=%s every=%u count=%u delay_ms=%u matched=%u fired=%u\n",
			   rule->id, o2ib_rule_actions[rule->action],
			   rule->nid == O2IB_NID_ANY ? "all" : o2ib_nid_name(rule->nid).s,
			   rule->every, rule->count, rule->delay_ms, rule->matched,
			   rule->fired);
	spin_unlock(&rules_lock);
	return 0;
}
