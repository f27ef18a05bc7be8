// SPDX-License-Identifier: GPL-2.0
/*
 * Removing a directory waits for those who read or write in it, so a field
 * needs no reference to its object.
 */
#include <linux/capability.h>

#include "control/internal.h"

static void *object_of(struct kobject *kobj)
{
	return container_of(kobj, struct o2ib_node, kobj)->object;
}

static ssize_t node_show(struct kobject *kobj, struct attribute *attr, char *page)
{
	const struct o2ib_field *field = container_of(attr, struct o2ib_field, attr);

	return field->show ? field->show(object_of(kobj), field->index, page) : -EIO;
}

static ssize_t node_store(struct kobject *kobj, struct attribute *attr,
			  const char *text, size_t length)
{
	const struct o2ib_field *field = container_of(attr, struct o2ib_field, attr);
	char *copy;
	int error;

	if (!capable(CAP_NET_ADMIN))
		return -EPERM;
	if (!field->store)
		return -EIO;
	/* sysfs passes on only the first page of a longer write. */
	if (length >= PAGE_SIZE)
		return o2ib_refuse(NULL, -E2BIG, "%s takes less than %lu bytes", attr->name, PAGE_SIZE);
	error = o2ib_check_text(text, length, NULL);
	if (error)
		return error;
	copy = kmemdup_nul(text, length, GFP_KERNEL);
	if (!copy)
		return -ENOMEM;
	error = field->store(object_of(kobj), field->index, copy);
	kfree(copy);
	return error ?: length;
}

static void node_release(struct kobject *kobj)
{
	kfree(container_of(kobj, struct o2ib_node, kobj));
}

static const struct sysfs_ops node_operations = {
	.show = node_show,
	.store = node_store,
};

static const struct kobj_type node_type = {
	.release = node_release,
	.sysfs_ops = &node_operations,
};

/* With no @parent it goes into /sys/kernel. Its files appear in the order of @groups. */
struct o2ib_node *o2ib_node_add(struct o2ib_node *parent, const char *name, void *object,
				const struct attribute_group **groups)
{
	struct o2ib_node *node = kzalloc(sizeof(*node), GFP_KERNEL);

	if (!node)
		return NULL;
	node->object = object;
	/* The cast is for older kernels, which do not write to it either. */
	if (!kobject_init_and_add(&node->kobj, (void *)&node_type,
				  parent ? &parent->kobj : kernel_kobj, "%s", name) &&
	    !sysfs_create_groups(&node->kobj, groups))
		return node;
	kobject_put(&node->kobj);
	return NULL;
}

void o2ib_node_del(struct o2ib_node *node)
{
	if (!node)
		return;
	kobject_del(&node->kobj);
	kobject_put(&node->kobj);
}

int o2ib_emit(char *page, const char *format, ...)
{
	va_list args;
	int length;

	va_start(args, format);
	length = vscnprintf(page, PAGE_SIZE - 1, format, args);
	va_end(args);
	page[length++] = '\n';
	page[length] = '\0';
	return length;
}
