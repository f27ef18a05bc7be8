// SPDX-License-Identifier: GPL-2.0
/* Detail for developers, in no stable format. Nothing depends on it. */
#include <linux/capability.h>
#include <linux/debugfs.h>
#include <linux/module.h>

#include "control/internal.h"

static struct dentry *root;

void o2ib_conn_describe(struct seq_file *out, struct o2ib_conn *conn)
{
	const struct o2ib_tally *tally = &conn->replay.tally;
	const struct o2ib_credits *credits = &conn->credits;
	unsigned int scope = o2ib_conn_lock(conn), i;

	seq_printf(out, "conn %llu %s to %s\n", conn->number,
		   o2ib_nid_name(conn->self.nid).s, o2ib_nid_name(conn->remote.nid).s);
	seq_printf(out, "  credits: depth=%u send=%u reserved=%u owed=%u held=%u unanswered=%u high_water=%u\n",
		   credits->depth, credits->send, credits->reserved, credits->owed,
		   credits->held, credits->unanswered, credits->high_water);
	seq_printf(out, "  queues: send=%u/%u", conn->sq.next - conn->sq.done, conn->sq.depth);
	if (conn->rq.srq)
		seq_printf(out, " shared=%u/%u held=%u\n", READ_ONCE(conn->rq.srq->nr_posted),
			   READ_ONCE(conn->rq.srq->goal), READ_ONCE(conn->rq.member.nr_buffers));
	else
		seq_printf(out, " receive=%u/%u\n", conn->rq.nr_posted, conn->rq.nr_buffers);
	seq_puts(out, "  messages:");
	for (i = 0; i < O2IB_CONN_STEPS; i++)
		seq_printf(out, " %s=%u", o2ib_step_names[i], conn->queued[i]);
	seq_puts(out, "\n  states:");
	for (i = 0; i < conn->nr_history; i++)
		seq_printf(out, " %s@%llums", o2ib_state_names[conn->history[i].state],
			   jiffies64_to_msecs(conn->history[i].when - conn->created));
	seq_printf(out, "\n  placement: cpu=%d node=%d vector=%u\n", conn->cpu, conn->node,
		   conn->vector);
	if (o2ib_conn_replays(conn))
		seq_printf(out, "  replay: sent=%llu acknowledged=%llu received=%llu copies=%s\n",
			   tally->sent, tally->acked, tally->received,
			   list_empty(&conn->sq.kept_buffers) ? "no" : "yes");
	o2ib_conn_unlock(conn, scope);
}

static int conns_open(struct inode *inode, struct file *file)
{
	return seq_open(file, &o2ib_conns_sops);
}

static const struct file_operations conns_fops = {
	.owner = THIS_MODULE,
	.open = conns_open,
	.read = seq_read,
	.llseek = seq_lseek,
	.release = seq_release,
};

static int faults_open(struct inode *inode, struct file *file)
{
	return single_open(file, o2ib_faults_show, NULL);
}

static ssize_t faults_write(struct file *file, const char __user *from,
			    size_t length, loff_t *unused)
{
	char *text;
	int error;

	if (!capable(CAP_NET_ADMIN))
		return -EPERM;
	if (length >= PAGE_SIZE)
		return -E2BIG;
	text = memdup_user_nul(from, length);
	if (IS_ERR(text))
		return PTR_ERR(text);
	error = o2ib_check_text(text, length, NULL) ?: o2ib_faults_obey(text);
	kfree(text);
	return error ?: length;
}

static const struct file_operations faults_fops = {
	.owner = THIS_MODULE,
	.open = faults_open,
	.read = seq_read,
	.write = faults_write,
	.llseek = seq_lseek,
	.release = single_release,
};

DEFINE_SHOW_ATTRIBUTE(o2ib_closed);
DEFINE_SHOW_ATTRIBUTE(o2ib_reasons);

void o2ib_debugfs_init(void)
{
	root = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_file("conns", 0444, root, NULL, &conns_fops);
	debugfs_create_file("closed", 0444, root, NULL, &o2ib_closed_fops);
	debugfs_create_file("reasons", 0444, root, NULL, &o2ib_reasons_fops);
	debugfs_create_file("faults", 0644, root, NULL, &faults_fops);
}

void o2ib_debugfs_exit(void)
{
	debugfs_remove_recursive(root);
}
