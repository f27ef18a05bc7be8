// SPDX-License-Identifier: GPL-2.0
/* /dev/o2iblnd_selftest: each open file is one run. */
#include <linux/capability.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/slab.h>

#include "run.h"
#include "target.h"

#define MAX_COMMAND	512

static DEFINE_MUTEX(start_lock);

static struct run *run_of(struct file *file)
{
	return ((struct seq_file *)file->private_data)->private;
}

static int show(struct seq_file *out, void *unused)
{
	run_show(out->private, out);
	return 0;
}

static int device_open(struct inode *inode, struct file *file)
{
	struct run *run;
	int error;

	if (!capable(CAP_NET_ADMIN))
		return -EPERM;
	run = kvzalloc(sizeof(*run), GFP_KERNEL);
	if (!run)
		return -ENOMEM;
	run_init(run);

	file->private_data = NULL;
	error = single_open(file, show, run);
	if (error)
		kvfree(run);
	return error;
}

static int obey(struct run *run, char *command)
{
	struct plan plan;
	int error;

	if (sysfs_streq(command, "stop")) {
		run_stop(run);
		return 0;
	}
	error = plan_parse(command, &plan);
	if (error)
		return error;

	mutex_lock(&start_lock);
	if (run->plan.nid) {
		error = -EBUSY;
	} else {
		run->plan = plan;
		run_start(run);
	}
	mutex_unlock(&start_lock);
	return error;
}

static ssize_t device_write(struct file *file, const char __user *text,
			    size_t length, loff_t *position)
{
	char *command;
	int error;

	if (length > MAX_COMMAND)
		return -E2BIG;
	command = memdup_user_nul(text, length);
	if (IS_ERR(command))
		return PTR_ERR(command);
	error = obey(run_of(file), command);
	kfree(command);
	return error ?: length;
}

static __poll_t device_poll(struct file *file, poll_table *table)
{
	struct run *run = run_of(file);
	bool done;

	poll_wait(file, &run->wait, table);
	spin_lock(&run->lock);
	done = run->done;
	spin_unlock(&run->lock);
	return done ? EPOLLIN | EPOLLRDNORM : 0;
}

static int device_release(struct inode *inode, struct file *file)
{
	struct run *run = run_of(file);

	run_stop(run);
	flush_work(&run->work);
	kvfree(run);
	return single_release(inode, file);
}

static const struct file_operations device_operations = {
	.owner = THIS_MODULE,
	.open = device_open,
	.read = seq_read,
	.llseek = seq_lseek,
	.write = device_write,
	.poll = device_poll,
	.release = device_release,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &device_operations,
	.mode = 0600,
};

static int __init selftest_init(void)
{
	int error = target_start();

	if (error)
		return error;
	error = misc_register(&device);
	if (error)
		target_stop();
	return error;
}

static void __exit selftest_exit(void)
{
	misc_deregister(&device);
	target_stop();
}

module_init(selftest_init);
module_exit(selftest_exit);
MODULE_DESCRIPTION("Load generator and checker for o2iblnd");
MODULE_LICENSE("GPL");
