// SPDX-License-Identifier: GPL-2.0
/* The table of commands, and those that work message by message. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "peer.h"

/* The incarnation of the target that has answered as o2iblnd's self-test. */
uint64_t proven_stamp;

/* Whatever else has taken the target's place is left alone. */
bool check_target(uint64_t stamp)
{
	if (proven_stamp && stamp != proven_stamp) {
		proven_stamp = 0;
		return fail("the target has restarted: identify it again");
	}
	return true;
}

static enum type type_option(const char *key, enum type otherwise)
{
	const char *name = option_text(key);

	if (!name)
		return otherwise;
	for (enum type type = CONNREQ; type <= WITHDRAW; type++)
		if (type_name(type) && !strcmp(type_name(type), name))
			return type;
	die("'%s' is no type of message", name);
}

void configure(struct link *link)
{
	const char *sum = option_text("sum");

	if (sum && !strcmp(sum, "signed"))
		link->sum = SUM_SIGNED;
	else if (sum && !strcmp(sum, "unsigned"))
		link->sum = SUM_UNSIGNED;
	else if (sum)
		die("a sum is signed or unsigned");
	link->big_endian = option("big", link->big_endian);
	link->pieces = option("pieces", link->pieces);
	link->corrupt = option("corrupt", link->corrupt);
	link->plain = option("plain", link->plain);
	link->manual = option("manual", link->manual);
	link->stop_at = type_option("stop_at", link->stop_at);
}

/* Any option that names a field overrides it. The sum covers the result. */
void finish_message(const struct link *link, struct message *message)
{
	for (enum field field = 0; field < FIELDS; field++)
		if (message_has(message, field))
			set(message, field,
			    option(field_name(field), get(message, field)));
	if (message->type != REJECT)
		set(message, F_CHECKSUM,
		    option("checksum", message_sum(message, link->sum)));
	message->size = MIN(option("wire", message->size), sizeof(message->bytes));
}

void describe(const struct message *message)
{
	say(" type=%s at=%lu", type_name(message->type), message->arrived);
	for (enum field field = 0; field < FIELDS; field++) {
		int64_t value = get(message, field);

		if (field != F_TYPE && message_has(message, field))
			say(" %s=%ld", field_name(field),
			    field == F_STATUS ? (int32_t)value : value);
	}
}

/* As proper as it can be without knowing what the script is after. */
static struct message *default_message(struct link *link, enum type type)
{
	enum operation operation = type == PUT_REQ ? PUT : GET;
	uint32_t size = option("size", 0);
	struct message *message;

	if (type != IMMEDIATE && type != PUT_REQ && type != GET_REQ &&
	    type != GET_SHORT)
		message = compose(link, type);
	else
		message = compose_header(link, type,
					 option("operation", operation));

	if (message_has(message, F_FRAGMENTS)) {
		/* Never given back, since the target may write at any time. */
		struct region *sink = sink_new(MIN(size, MOST_PAYLOAD),
					       link->pieces);

		set_descriptor(message, &sink->sink);
	}
	if (message_has(message, F_GET_LENGTH))
		set(message, F_GET_LENGTH, size);
	else if (message_has(message, F_PAYLOAD))
		set(message, F_PAYLOAD, size);
	if (type == IMMEDIATE && message->operation != GET) {
		size = MIN(size, MOST_SHORT);
		fill_pattern(message->bytes + PAYLOAD_AT, size,
			     option("hdr_data", 0));
		set_length(message, PAYLOAD_AT + size);
	}
	if (type == GET_DATA) {
		size = MIN(size, LARGE_SIZE - DATA_AT);
		set(message, F_STATUS, size);
		set_length(message, DATA_AT + size);
	}
	message->invalidates = option("invalidate", 0);
	return message;
}

static bool run_send(struct link *link)
{
	for (unsigned int left = option("times", 1); left; left--) {
		struct message *message;

		message = default_message(link, type_option("a", NOOP));
		flow_spend(link, message);
		link->target_credits += option("credits", get(message, F_CREDITS)) -
					get(message, F_CREDITS);
		finish_message(link, message);
		pack_add(link, message, option("padding", 0));
		if (!option("more", false))
			pack_flush(link);
		free(message);
	}
	return true;
}

static bool has_message(struct link *link, bool want_noop)
{
	while (link->manual && !STAILQ_EMPTY(&link->inbox)) {
		if (want_noop || STAILQ_FIRST(&link->inbox)->type != NOOP)
			return true;
		free(flow_take(link));
	}
	return false;
}

static bool has_ended(const struct link *link)
{
	return link->state == CLOSED || link->state == REJECTED;
}

static bool run_receive(struct link *link)
{
	bool want_noop = option("noop", false);
	struct message *message;

	await(has_message(link, want_noop) || has_ended(link),
	      option("ms", PATIENCE_MS));
	if (!has_message(link, want_noop)) {
		say(" type=none");
		return true;
	}
	message = flow_take(link);
	describe(message);
	free(message);
	return true;
}

static const char *write_outcome(enum ibv_wc_status status)
{
	switch (status) {
	case IBV_WC_SUCCESS:
		return "sent";
	case IBV_WC_REM_ACCESS_ERR:
		return "refused";
	default:
		return "failed";
	}
}

static bool run_write(struct link *link)
{
	uint32_t size = MIN(option("size", 8192), MOST_PAYLOAD);
	struct region *source = region_get(size);
	struct descriptor to = {
		.rkey = option("rkey", 0),
		.count = 1,
		.fragments = { { option("address", 0), size } },
	};

	fill_pattern(source->bytes, size, option("seed", 0));
	link_write(link, source, size, &to);
	region_put(source);
	say(" write=%s", write_outcome(link->send_status));
	return true;
}

static bool run_set(struct link *link)
{
	configure(link);
	return true;
}

static bool run_state(struct link *link)
{
	await(has_ended(link), option("wait", 0));
	say(" state=%s at=%lu credits=%d", has_ended(link) ? "closed" : "open",
	    link->closed_at, link->credits);
	say(" messages=%u noops=%u summed=%u puts=%u gets=%u",
	    link->seen.messages, link->seen.noops, link->seen.summed,
	    link->seen.puts, link->seen.gets);
	say(" packed=%u large=%u shorts=%u invalidated=%u", link->seen.packed,
	    link->seen.large, link->seen.shorts, link->seen.invalidated);
	return true;
}

/* The QP fails, and the connection manager is told nothing. */
static bool run_break(struct link *link)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };

	link->manual = true;
	return !ibv_modify_qp(link->qp, &attr, IBV_QP_STATE) ||
	       fail("cannot stop the QP");
}

void drop_links(const char *name)
{
	struct link *link, *following;

	for (link = TAILQ_FIRST(&links); link; link = following) {
		following = TAILQ_NEXT(link, next);
		if (!strcmp(link->name, name) || !strcmp(name, "*"))
			link_free(link);
	}
}

static bool run_drop(const char *name)
{
	drop_links(name);
	return true;
}

static bool run_listen(const char *name)
{
	listen_on(option("on", 0));
	return true;
}

static bool run_unlisten(const char *name)
{
	stop_listening();
	drop_links("");
	return true;
}

static bool run_pause(const char *name)
{
	await(false, option("ms", 0));
	return true;
}

static const struct command {
	const char *verb;
	bool (*on_link)(struct link *link);
	bool (*on_name)(const char *name);
} commands[] = {
	{ "accept", .on_link = run_accept },
	{ "audit", .on_link = run_audit },
	{ "both", .on_link = run_both },
	{ "break", .on_link = run_break },
	{ "close", .on_link = run_close },
	{ "connect", .on_name = run_connect },
	{ "crowd", .on_name = run_crowd },
	{ "drop", .on_name = run_drop },
	{ "establish", .on_link = run_establish },
	{ "get", .on_link = run_get },
	{ "identify", .on_link = run_identify },
	{ "listen", .on_name = run_listen },
	{ "open", .on_link = run_open },
	{ "pause", .on_name = run_pause },
	{ "ping", .on_link = run_ping },
	{ "push", .on_link = run_push },
	{ "put", .on_link = run_put },
	{ "receive", .on_link = run_receive },
	{ "reject", .on_link = run_reject },
	{ "request", .on_name = run_request },
	{ "send", .on_link = run_send },
	{ "set", .on_link = run_set },
	{ "state", .on_link = run_state },
	{ "unlisten", .on_name = run_unlisten },
	{ "write", .on_link = run_write },
};

/* All that a target gets until it has shown itself to be o2iblnd. */
static bool is_harmless(const char *verb)
{
	if (!strcmp(verb, "connect"))
		return options_given() == 1 && option_text("from");
	return !options_given() &&
	       (!strcmp(verb, "identify") || !strcmp(verb, "drop"));
}

static bool run_on_link(const struct command *command, const char *name)
{
	struct link *link;

	TAILQ_FOREACH(link, &links, next) {
		if (strcmp(link->name, name))
			continue;
		if (!link->qp && command->on_link != run_accept &&
		    command->on_link != run_reject && command->on_link != run_state)
			return fail("%s has not been accepted", name);
		return command->on_link(link);
	}
	return fail("there is no connection named %s", name);
}

bool run_command(const char *name, const char *verb)
{
	if (!proven_stamp && !is_harmless(verb))
		return fail("refused: the target has not been identified as o2iblnd");

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (strcmp(commands[i].verb, verb))
			continue;
		if (commands[i].on_name)
			return commands[i].on_name(name);
		return run_on_link(&commands[i], name);
	}
	return fail("there is no command named %s", verb);
}
