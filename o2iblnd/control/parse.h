/* SPDX-License-Identifier: GPL-2.0 */
/* The text of commands. This takes no lock, and also compiles for fuzzing. */
#ifndef O2IB_CONTROL_PARSE_H
#define O2IB_CONTROL_PARSE_H

#include "proto/tunables.h"
#include "proto/names.h"

#define O2IB_MAX_NETWORKS	64

struct o2ib_answer;

/* "o2ib0(eth0),o2ib1(eth1) tos=32 wait" */
struct o2ib_net_request {
	struct o2ib_network networks[O2IB_MAX_NETWORKS];
	unsigned int count;
	struct o2ib_wishes wishes;
	bool wait;
	bool skip_other_nets;	/* set by the caller */
};

enum o2ib_rule_action {
	O2IB_RULE_DROP,
	O2IB_RULE_DELAY,
	O2IB_RULE_DISCONNECT,
	O2IB_RULE_BREAK,
	O2IB_RULE_ACTIONS
};

extern const char *const o2ib_rule_actions[O2IB_RULE_ACTIONS];

struct o2ib_rule {
	unsigned int id;
	enum o2ib_rule_action action;
	u64 nid;
	u32 every;
	u32 count;	/* it fires at most this often; 0 for no limit */
	u32 delay_ms;
	u32 matched;
	u32 fired;
};

/* Puts the words into @answer and returns @error; in commands.c. */
__printf(3, 4) int o2ib_refuse(struct o2ib_answer *answer, int error,
			       const char *format, ...);

/* These cut @text up. @request and @wishes start zeroed. */
int o2ib_check_text(const char *text, size_t length, struct o2ib_answer *answer);
char *o2ib_next_word(char **text);
int o2ib_parse_wish(struct o2ib_wishes *wishes, enum o2ib_tunable which,
		    char *text, struct o2ib_answer *answer);
int o2ib_parse_request(struct o2ib_net_request *request, char *text,
		       struct o2ib_answer *answer);
int o2ib_parse_rule(const char *action, char *text, struct o2ib_rule *rule);

#endif
