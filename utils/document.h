/* SPDX-License-Identifier: GPL-2.0 */
/* Reading a YAML file as people write it, and saying at which line it is wrong. */
#ifndef O2IBCTL_DOCUMENT_H
#define O2IBCTL_DOCUMENT_H

#include <yaml.h>

#include "config.h"

struct reader {
	struct config *config;
	bool (*read_root)(struct reader *reader, yaml_node_t *root);	/* of each document */
	yaml_document_t document;
	bool saw_nets;
	bool saw_idle_tunable;
};

#define for_each_pair(pair, node) \
	for (yaml_node_pair_t *pair = (node)->data.mapping.pairs.start; \
	     pair < (node)->data.mapping.pairs.top; pair++)
#define for_each_element(item, node) \
	for (yaml_node_item_t *item = (node)->data.sequence.items.start; \
	     item < (node)->data.sequence.items.top; item++)

/* Those that take a reader and return bool return false once they have said what is wrong. */
bool read_documents(struct reader *reader, const char *text, size_t length);
__printf(3, 4) bool wrong(struct reader *reader, size_t line, const char *template, ...);
__printf(3, 4) void remark(struct reader *reader, size_t line, const char *template, ...);
bool is_among(const char *word, const char *list);
size_t line_of(const yaml_node_t *node);
yaml_node_t *node_at(struct reader *reader, int index);
const char *text_of(yaml_node_t *node);
bool is_null(yaml_node_t *node);
bool expect(struct reader *reader, yaml_node_t *node, yaml_node_type_t type, const char *what);
bool find(struct reader *reader, yaml_node_t *mapping, const char *keys, yaml_node_t **value);
bool only_keys(struct reader *reader, yaml_node_t *mapping, const char *keys);

#endif
