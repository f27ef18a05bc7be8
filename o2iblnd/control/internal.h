/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of control/ offer one another. */
#ifndef O2IB_CONTROL_INTERNAL_H
#define O2IB_CONTROL_INTERNAL_H

#include <linux/fs.h>
#include <linux/kobject.h>
#include <linux/seq_file.h>

#include "control/parse.h"
#include "net/net.h"
#include "observer.h"

/*
 * Lines of "key value": what a command has to say, beside its errno. Given no
 * answer to fill, a command speaks to the kernel log.
 */
struct o2ib_answer {
	size_t length;
	char text[2000];
};

/* params.c */
const char *o2ib_params_networks(void);
const char *o2ib_params_ip2nets(void);
int o2ib_params_set(const char *name, char *value, struct o2ib_answer *answer);

/* commands.c: each takes the text after its name */
typedef int o2ib_command_t(char *text, struct o2ib_answer *answer);
o2ib_command_t o2ib_do_add_net, o2ib_do_del_net, o2ib_do_tune_net,
	o2ib_do_disconnect, o2ib_do_reset_stats, o2ib_do_set, o2ib_do_ping;

__printf(3, 4) void o2ib_answer(struct o2ib_answer *answer, const char *key,
				const char *format, ...);
int o2ib_tune_one(struct o2ib_ni *ni, enum o2ib_tunable which, char *text);
int o2ib_add_networks(const char *text);
int o2ib_add_ip2nets(const char *text);

struct o2ib_refused_net {
	struct o2ib_network network;
	enum o2ib_link link;
};

bool o2ib_last_refused_net(struct o2ib_refused_net *refused);

/* device.c */
int o2ib_device_init(void);
void o2ib_device_exit(void);

/* node.c: a sysfs directory that shows one object */
struct o2ib_node {
	struct kobject kobj;
	void *object;
};

struct o2ib_field {
	struct attribute attr;
	int (*show)(void *object, int index, char *page);
	int (*store)(void *object, int index, char *text);
	int index;
};

/* Each of these is an entry for an attribute group. */
#define O2IB_FILE(word, access, shower, storer, number) \
	(&((struct o2ib_field) { { .name = word, .mode = access }, shower, storer, number }).attr)
#define O2IB_FIELD(word, shower, number)	O2IB_FILE(word, 0444, shower, NULL, number)

struct o2ib_node *o2ib_node_add(struct o2ib_node *parent, const char *name, void *object,
				const struct attribute_group **groups);
void o2ib_node_del(struct o2ib_node *node);
__printf(2, 3) int o2ib_emit(char *page, const char *format, ...);

/* sysfs.c */
extern struct o2ib_node *o2ib_nets_dir, *o2ib_conns_dir, *o2ib_by_peer_dir, *o2ib_failed_dir;
extern struct workqueue_struct *o2ib_sysfs_wq;
int o2ib_sysfs_init(void);
void o2ib_sysfs_stop(void);
void o2ib_sysfs_exit(void);

/* by_peer.c */
int o2ib_by_peer_link(u64 nid, struct o2ib_node *conn);
void o2ib_by_peer_unlink(u64 nid, struct o2ib_node *conn);

/* failed_peers.c */
void o2ib_failed_peers_note(const struct o2ib_conn *conn);
void o2ib_failed_peers_clear(void);

/* objects.c */
void o2ib_reset_stats(void);
extern const struct seq_operations o2ib_conns_sops;

/* history.c */
enum o2ib_ending {
	O2IB_ENDED_CLOSED,
	O2IB_ENDED_REFUSED,
	O2IB_ENDINGS
};

void o2ib_history_add(const struct o2ib_conn *conn);
u64 o2ib_history_count(enum o2ib_ending ending, enum o2ib_reason reason);
void o2ib_history_reset_counts(void);
int o2ib_closed_show(struct seq_file *out, void *unused);
int o2ib_reasons_show(struct seq_file *out, void *unused);

/* debugfs.c */
void o2ib_conn_describe(struct seq_file *out, struct o2ib_conn *conn);
void o2ib_debugfs_init(void);
void o2ib_debugfs_exit(void);

/* faults.c */
int o2ib_faults_show(struct seq_file *out, void *unused);
int o2ib_faults_obey(char *text);
void o2ib_faults_clear(void);

#endif
