// SPDX-License-Identifier: GPL-2.0
/* What this layer needs for as long as the module is loaded. */
#include "session/internal.h"

struct workqueue_struct *o2ib_data_wq;
struct workqueue_struct *o2ib_deadline_wq;
struct workqueue_struct *o2ib_dial_wq;
struct workqueue_struct *o2ib_close_wq;
struct workqueue_struct *o2ib_control_wq;
struct workqueue_struct *o2ib_linger_wq;
struct workqueue_struct *o2ib_helper_wq;
const struct o2ib_net_calls *o2ib_net;

/* None has a high priority, which would preempt whoever is about to wake it again. */
static const struct {
	struct workqueue_struct **queue;
	const char *suffix;
	unsigned int flags;
} queues[] = {
	{ &o2ib_linger_wq, "_linger" },
	{ &o2ib_control_wq, "_cm" },
	{ &o2ib_close_wq, "_close", WQ_MEM_RECLAIM },
	{ &o2ib_dial_wq, "_dial", WQ_MEM_RECLAIM },
	{ &o2ib_deadline_wq, "_timer", WQ_MEM_RECLAIM },
	{ &o2ib_data_wq, "", WQ_MEM_RECLAIM | WQ_SYSFS },
	{ &o2ib_helper_wq, "_helper", WQ_SYSFS },
};

/* The last first, since a late helper can still wake a worker, and that its stand-in. */
static void destroy_queues(unsigned int count)
{
	while (count--)
		destroy_workqueue(*queues[count].queue);
}

static int create_queues(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(queues); i++) {
		*queues[i].queue = alloc_workqueue(KBUILD_MODNAME "%s",
						   WQ_UNBOUND | queues[i].flags, 0,
						   queues[i].suffix);
		if (!*queues[i].queue) {
			destroy_queues(i);
			return -ENOMEM;
		}
	}
	return 0;
}

int o2ib_sessions_init(const struct o2ib_net_calls *calls)
{
	int err = create_queues();

	if (err)
		return err;
	o2ib_net = calls;
	err = o2ib_ops_init();
	if (err)
		destroy_queues(ARRAY_SIZE(queues));
	return err;
}

/* Every interface has been destroyed. */
void o2ib_sessions_exit(void)
{
	o2ib_pacing_exit();
	destroy_queues(ARRAY_SIZE(queues));
	o2ib_ops_exit();
}
