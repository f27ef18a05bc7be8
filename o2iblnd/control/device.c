// SPDX-License-Identifier: GPL-2.0
/* /dev/o2iblnd: write a command, then read its answer from the same file. */
#include <linux/capability.h>
#include <linux/miscdevice.h>
#include <linux/module.h>

#include "control/internal.h"

struct caller {
	struct mutex lock;	/* for all of this */
	loff_t position;
	struct o2ib_answer answer;
};

static const struct {
	const char *name;
	o2ib_command_t *run;
} commands[] = {
	{ "add_net", o2ib_do_add_net },
	{ "del_net", o2ib_do_del_net },
	{ "tune_net", o2ib_do_tune_net },
	{ "disconnect", o2ib_do_disconnect },
	{ "reset_stats", o2ib_do_reset_stats },
	{ "set", o2ib_do_set },
	{ "ping", o2ib_do_ping },
};

static int obey(char *text, struct o2ib_answer *answer)
{
	const char *name = o2ib_next_word(&text);
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(name, commands[i].name))
			return commands[i].run(text, answer);
	return o2ib_refuse(answer, -EINVAL, "there is no command \"%.32s\"", name);
}

static int device_open(struct inode *inode, struct file *file)
{
	struct caller *caller;

	if (!capable(CAP_NET_ADMIN))
		return -EPERM;
	caller = kzalloc(sizeof(*caller), GFP_KERNEL);
	if (!caller)
		return -ENOMEM;
	mutex_init(&caller->lock);
	file->private_data = caller;
	return nonseekable_open(inode, file);
}

static ssize_t device_write(struct file *file, const char __user *from,
			    size_t length, loff_t *unused)
{
	struct caller *caller = file->private_data;
	char *text;
	int error;

	if (length >= PAGE_SIZE)
		return -E2BIG;
	text = memdup_user_nul(from, length);
	if (IS_ERR(text))
		return PTR_ERR(text);

	error = mutex_lock_interruptible(&caller->lock);
	if (!error) {
		caller->position = 0;
		caller->answer.length = 0;
		error = o2ib_check_text(text, length, &caller->answer) ?:
			obey(text, &caller->answer);
		mutex_unlock(&caller->lock);
	}
	kfree(text);
	return error ?: length;
}

static ssize_t device_read(struct file *file, char __user *to, size_t room,
			   loff_t *unused)
{
	struct caller *caller = file->private_data;
	ssize_t length = mutex_lock_interruptible(&caller->lock);

	if (length)
		return length;
	length = simple_read_from_buffer(to, room, &caller->position,
					 caller->answer.text, caller->answer.length);
	mutex_unlock(&caller->lock);
	return length;
}

static int device_release(struct inode *inode, struct file *file)
{
	kfree(file->private_data);
	return 0;
}

static const struct file_operations device_operations = {
	.owner = THIS_MODULE,
	.open = device_open,
	.read = device_read,
	.write = device_write,
	.release = device_release,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &device_operations,
	.mode = 0600,
};

int o2ib_device_init(void)
{
	return misc_register(&device);
}

void o2ib_device_exit(void)
{
	misc_deregister(&device);
}
