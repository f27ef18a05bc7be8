// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <sys/param.h>

#include "peer.h"

#define FRAGMENT_SIZE	12

/* The parts that messages are made of. */
enum part {
	EVERY, ENVELOPE, LIMITS, HEADER, ACK_HEADER, PUT_HEADER, GET_HEADER,
	REQUEST, ANSWER, OUTCOME, GRANT, DESCRIPTOR, REFUSAL, SESSION,
};

/* Opaque fields count as little-endian, so an echo keeps their bytes. */
enum order { SENDERS, LITTLE };

static const struct {
	const char *name;
	enum part part;
	uint8_t offset;		/* from the descriptor, for its fields */
	uint8_t size;
	enum order order;
} layout[FIELDS] = {
	[F_MAGIC]		= { "magic", EVERY, 0, 4, SENDERS },
	[F_VERSION]		= { "version", EVERY, 4, 2, SENDERS },
	[F_TYPE]		= { "type", ENVELOPE, 6, 1, SENDERS },
	[F_CREDITS]		= { "credits", ENVELOPE, 7, 1, SENDERS },
	[F_LENGTH]		= { "length", ENVELOPE, 8, 4, SENDERS },
	[F_CHECKSUM]		= { "checksum", ENVELOPE, 12, 4, SENDERS },
	[F_SRC_NID]		= { "src_nid", ENVELOPE, 16, 8, SENDERS },
	[F_SRC_STAMP]		= { "src_stamp", ENVELOPE, 24, 8, SENDERS },
	[F_DST_NID]		= { "dst_nid", ENVELOPE, 32, 8, SENDERS },
	[F_DST_STAMP]		= { "dst_stamp", ENVELOPE, 40, 8, SENDERS },
	[F_DEPTH]		= { "depth", LIMITS, 48, 2, SENDERS },
	[F_FRAGS]		= { "frags", LIMITS, 50, 2, SENDERS },
	[F_MSG_SIZE]		= { "msg_size", LIMITS, 52, 4, SENDERS },
	[F_TO_NID]		= { "to_nid", HEADER, 48, 8, LITTLE },
	[F_FROM_NID]		= { "from_nid", HEADER, 56, 8, LITTLE },
	[F_TO_PID]		= { "to_pid", HEADER, 64, 4, LITTLE },
	[F_FROM_PID]		= { "from_pid", HEADER, 68, 4, LITTLE },
	[F_OPERATION]		= { "operation", HEADER, 72, 4, LITTLE },
	[F_PAYLOAD]		= { "payload", HEADER, 76, 4, LITTLE },
	[F_HANDLE]		= { "handle", HEADER, 80, 8, LITTLE },
	[F_HANDLE2]		= { "handle2", HEADER, 88, 8, LITTLE },
	[F_MATCH]		= { "match", HEADER, 96, 8, LITTLE },
	[F_ACCEPTED]		= { "accepted", ACK_HEADER, 104, 4, LITTLE },
	[F_PUT_DATA]		= { "hdr_data", PUT_HEADER, 104, 8, LITTLE },
	[F_PUT_PORTAL]		= { "portal", PUT_HEADER, 112, 4, LITTLE },
	[F_PUT_OFFSET]		= { "offset", PUT_HEADER, 116, 4, LITTLE },
	[F_GET_PORTAL]		= { "portal", GET_HEADER, 104, 4, LITTLE },
	[F_GET_OFFSET]		= { "offset", GET_HEADER, 108, 4, LITTLE },
	[F_GET_LENGTH]		= { "sink_length", GET_HEADER, 112, 4, LITTLE },
	[F_REQUEST_COOKIE]	= { "cookie", REQUEST, 120, 8, LITTLE },
	[F_COOKIE]		= { "cookie", ANSWER, 48, 8, LITTLE },
	[F_STATUS]		= { "status", OUTCOME, 56, 4, SENDERS },
	[F_SINK_COOKIE]		= { "sink_cookie", GRANT, 56, 8, LITTLE },
	[F_NAME]		= { "name", SESSION, 48, 8, LITTLE },
	[F_VALUE]		= { "value", SESSION, 56, 8, SENDERS },
	[F_RKEY]		= { "rkey", DESCRIPTOR, 0, 4, SENDERS },
	[F_FRAGMENTS]		= { "fragments", DESCRIPTOR, 4, 4, SENDERS },
	[F_FIRST_LENGTH]	= { "first_length", DESCRIPTOR, 8, 4, SENDERS },
	[F_FIRST_ADDRESS]	= { "address", DESCRIPTOR, 12, 8, SENDERS },
	[F_REJECT_CODE]		= { "code", REFUSAL, 6, 1, SENDERS },
	[F_REJECT_STAMP]	= { "src_stamp", REFUSAL, 8, 8, SENDERS },
	[F_REJECT_DEPTH]	= { "depth", REFUSAL, 16, 2, SENDERS },
	[F_REJECT_FRAGS]	= { "frags", REFUSAL, 18, 2, SENDERS },
	[F_REJECT_MSG_SIZE]	= { "msg_size", REFUSAL, 20, 4, SENDERS },
};

#define HAS(part)	(1U << (part))

static const struct {
	const char *name;
	uint32_t least_length;
	unsigned int parts;
} types[256] = {
	[REJECT]	= { "REJECT", 24, HAS(REFUSAL) },
	[CONNREQ]	= { "CONNREQ", 56, HAS(LIMITS) },
	[CONNACK]	= { "CONNACK", 56, HAS(LIMITS) },
	[NOOP]		= { "NOOP", 48, 0 },
	[IMMEDIATE]	= { "IMMEDIATE", 120, HAS(HEADER) },
	[PUT_REQ]	= { "PUT_REQ", 128, HAS(HEADER) | HAS(REQUEST) },
	[PUT_NAK]	= { "PUT_NAK", 60, HAS(ANSWER) | HAS(OUTCOME) },
	[PUT_ACK]	= { "PUT_ACK", 72,
			    HAS(ANSWER) | HAS(GRANT) | HAS(DESCRIPTOR) },
	[PUT_DONE]	= { "PUT_DONE", 60, HAS(ANSWER) | HAS(OUTCOME) },
	[GET_REQ]	= { "GET_REQ", 136,
			    HAS(HEADER) | HAS(REQUEST) | HAS(DESCRIPTOR) },
	[GET_DONE]	= { "GET_DONE", 60, HAS(ANSWER) | HAS(OUTCOME) },
	[GET_SHORT]	= { "GET_SHORT", 128, HAS(HEADER) | HAS(REQUEST) },
	[GET_DATA]	= { "GET_DATA", DATA_AT, HAS(ANSWER) | HAS(OUTCOME) },
	[HELLO]		= { "HELLO", 64, HAS(SESSION) },
	[ASK]		= { "ASK", 64, HAS(SESSION) },
	[TELL]		= { "TELL", 64, HAS(SESSION) },
	[BYE]		= { "BYE", 64, HAS(SESSION) },
	[WITHDRAW]	= { "WITHDRAW", 56, HAS(ANSWER) },
};

uint64_t load(const uint8_t *at, unsigned int size, bool big_endian)
{
	uint64_t value = 0;

	for (unsigned int i = 0; i < size; i++)
		value = value << 8 | at[big_endian ? i : size - 1 - i];
	return value;
}

void store(uint8_t *at, unsigned int size, bool big_endian, uint64_t value)
{
	for (unsigned int i = 0; i < size; i++, value >>= 8)
		at[big_endian ? size - 1 - i : i] = value;
}

/* NULL for a code that the protocol does not have. */
const char *type_name(enum type type)
{
	return types[type].name;
}

const char *field_name(enum field field)
{
	return layout[field].name;
}

bool message_has(const struct message *message, enum field field)
{
	bool header = types[message->type].parts & HAS(HEADER);

	switch (layout[field].part) {
	case EVERY:
		return true;
	case ENVELOPE:
		return message->type != REJECT;
	case ACK_HEADER:
		return header && message->operation == ACK;
	case PUT_HEADER:
		return header && message->operation == PUT;
	case GET_HEADER:
		return header && message->operation == GET;
	default:
		return types[message->type].parts & HAS(layout[field].part);
	}
}

static unsigned int offset_of(const struct message *message, enum field field)
{
	if (layout[field].part != DESCRIPTOR)
		return layout[field].offset;
	return layout[field].offset + (message->type == PUT_ACK ? 64 : 128);
}

uint64_t get(const struct message *message, enum field field)
{
	return load(message->bytes + offset_of(message, field),
		    layout[field].size,
		    message->big_endian && layout[field].order == SENDERS);
}

void set(struct message *message, enum field field, uint64_t value)
{
	store(message->bytes + offset_of(message, field), layout[field].size,
	      message->big_endian && layout[field].order == SENDERS, value);
}

void set_length(struct message *message, uint32_t length)
{
	message->size = length;
	set(message, F_LENGTH, length);
}

struct message *message_new(enum type type, bool big_endian)
{
	struct message *message = allocate(sizeof(*message));

	message->type = type;
	message->big_endian = big_endian;
	message->size = types[type].least_length;
	set(message, F_MAGIC, MAGIC);
	set(message, F_VERSION, VERSION);
	if (type != REJECT) {
		set(message, F_TYPE, type);
		set(message, F_LENGTH, message->size);
	}
	return message;
}

struct message *message_parse(const void *bytes, uint32_t size, bool reject)
{
	struct message *message = allocate(sizeof(*message));

	if (size)
		memcpy(message->bytes, bytes, size);
	message->size = size;
	message->arrived = now_ms();
	message->big_endian = load(message->bytes, 4, true) == MAGIC;
	message->type = reject ? REJECT : get(message, F_TYPE);
	message->operation = get(message, F_OPERATION);
	return message;
}

void set_descriptor(struct message *message, const struct descriptor *from)
{
	uint8_t *at = message->bytes + offset_of(message, F_FIRST_LENGTH);

	set(message, F_RKEY, from->rkey);
	set(message, F_FRAGMENTS, from->count);
	for (uint32_t i = 0; i < from->count; i++, at += FRAGMENT_SIZE) {
		store(at, 4, message->big_endian, from->fragments[i].length);
		store(at + 4, 8, message->big_endian,
		      from->fragments[i].address);
	}
	set_length(message, at - message->bytes);
}

void get_descriptor(const struct message *message, struct descriptor *to)
{
	const uint8_t *at = message->bytes + offset_of(message, F_FIRST_LENGTH);

	to->rkey = get(message, F_RKEY);
	to->count = MIN(get(message, F_FRAGMENTS), MOST_FRAGMENTS);
	for (uint32_t i = 0; i < to->count; i++, at += FRAGMENT_SIZE) {
		to->fragments[i].length = load(at, 4, message->big_endian);
		to->fragments[i].address = load(at + 4, 8, message->big_endian);
	}
}

uint32_t message_sum(const struct message *message, enum sum kind)
{
	uint32_t length = MIN(get(message, F_LENGTH), LARGE_SIZE);
	uint32_t sum = 0;

	if (kind == SUM_NONE)
		return 0;
	for (uint32_t i = 0; i < length; i++) {
		int byte = i / 4 == 3 ? 0 : message->bytes[i];

		if (kind == SUM_SIGNED && byte >= 128)
			byte -= 256;
		sum = (sum << 1 | sum >> 31) + byte;
	}
	return sum ? sum : 1;
}

static uint64_t due_length(const struct message *message)
{
	uint64_t length = types[message->type].least_length;

	if (message->type == IMMEDIATE)
		length += get(message, F_PAYLOAD);
	if (message->type == GET_DATA)
		length += get(message, F_STATUS);
	if (message_has(message, F_FRAGMENTS))
		length += get(message, F_FRAGMENTS) * FRAGMENT_SIZE;
	return length;
}

/*
 * The upper half of the address space, less the handle that means "no ACK". A
 * random handle falls there once in 2^17, and one that is a pointer every time.
 */
static bool shows_kernel_address(const struct message *message)
{
	static unsigned int suspect_handles;

	for (enum field field = 0; field < FIELDS; field++) {
		uint64_t value;

		if (layout[field].size != 8 || !message_has(message, field) ||
		    field == F_MATCH || field == F_PUT_DATA || layout[field].part == SESSION)
			continue;
		value = get(message, field);
		if (value >= 0xffff800000000000 && value != NO_ACK &&
		    (field != F_HANDLE2 || ++suspect_handles > 3))
			return true;
	}
	return false;
}

/* Holds the target to more than the protocol does: NULL if all is well. */
const char *message_flaw(const struct message *message)
{
	uint32_t sum = get(message, F_CHECKSUM);

	if (get(message, F_MAGIC) != MAGIC || get(message, F_VERSION) != VERSION)
		return "a wrong magic or version";
	if (message->type == REJECT || !type_name(message->type))
		return "an unknown type";
	if (get(message, F_LENGTH) != due_length(message) ||
	    get(message, F_LENGTH) > message->size)
		return "a wrong length";
	if (sum && sum != message_sum(message, SUM_UNSIGNED) &&
	    sum != message_sum(message, SUM_SIGNED))
		return "a wrong checksum";
	if (message_has(message, F_FRAGMENTS) &&
	    get(message, F_FRAGMENTS) - 1 >= MOST_FRAGMENTS)
		return "a wrong number of fragments";
	if (message->type == GET_SHORT && get(message, F_GET_LENGTH) > MOST_SHORT)
		return "too long a sink";
	if (shows_kernel_address(message))
		return "a kernel address";
	return NULL;
}
