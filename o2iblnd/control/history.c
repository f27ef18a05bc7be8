// SPDX-License-Identifier: GPL-2.0
/* How connections ended: counts by reason, and the latest in detail. */
#include "control/internal.h"

#define RECORDS	64

struct record {
	unsigned long when;
	unsigned long lifetime;
	u64 number;		/* 0 for a refused request */
	u64 local_nid;
	u64 peer_nid;
	const char *step;
	enum o2ib_reason reason;
};

static DEFINE_SPINLOCK(history_lock);
static struct record records[RECORDS];
static unsigned int next_record;
static u64 counts[O2IB_ENDINGS][O2IB_REASONS];

static void remember(enum o2ib_ending ending, const struct record *record)
{
	spin_lock(&history_lock);
	records[next_record++ % RECORDS] = *record;
	counts[ending][record->reason]++;
	spin_unlock(&history_lock);
}

void o2ib_history_add(const struct o2ib_conn *conn)
{
	remember(O2IB_ENDED_CLOSED, &(struct record) {
		.when = jiffies,
		.lifetime = jiffies - conn->created,
		.number = conn->number,
		.local_nid = conn->self.nid,
		.peer_nid = conn->remote.nid,
		.step = conn->step,
		.reason = conn->reason,
	});
}

void o2ib_observe_refusal(u64 local_nid, u64 peer_nid, enum o2ib_reason reason)
{
	remember(O2IB_ENDED_REFUSED, &(struct record) {
		.when = jiffies,
		.local_nid = local_nid,
		.peer_nid = peer_nid,
		.step = o2ib_state_names[O2IB_ACCEPTING],
		.reason = reason,
	});
}

u64 o2ib_history_count(enum o2ib_ending ending, enum o2ib_reason reason)
{
	u64 count;

	spin_lock(&history_lock);
	count = counts[ending][reason];
	spin_unlock(&history_lock);
	return count;
}

void o2ib_history_reset_counts(void)
{
	spin_lock(&history_lock);
	memset(counts, 0, sizeof(counts));
	spin_unlock(&history_lock);
}

static void show_record(struct seq_file *out, const struct record *record)
{
	seq_printf(out, "%s %s id=%llu local=%s peer=%s step=%s lived_ms=%llu ago_ms=%llu: %s\n",
		   record->number ? "closed" : "refused",
		   o2ib_reasons[record->reason].name, record->number,
		   record->local_nid ? o2ib_nid_name(record->local_nid).s : "?",
		   record->peer_nid ? o2ib_nid_name(record->peer_nid).s : "?",
		   record->step, jiffies64_to_msecs(record->lifetime),
		   jiffies64_to_msecs(jiffies - record->when),
		   o2ib_reasons[record->reason].text);
}

int o2ib_closed_show(struct seq_file *out, void *unused)
{
	unsigned int i;

	spin_lock(&history_lock);
	for (i = 0; i < RECORDS; i++)
		if (records[(next_record + i) % RECORDS].step)
			show_record(out, &records[(next_record + i) % RECORDS]);
	spin_unlock(&history_lock);
	return 0;
}

int o2ib_reasons_show(struct seq_file *out, void *unused)
{
	enum o2ib_reason reason;

	for (reason = O2IB_OK + 1; reason < O2IB_REASONS; reason++)
		seq_printf(out, "%s %llu %llu\n", o2ib_reasons[reason].name,
			   o2ib_history_count(O2IB_ENDED_CLOSED, reason),
			   o2ib_history_count(O2IB_ENDED_REFUSED, reason));
	return 0;
}
