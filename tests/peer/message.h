/* SPDX-License-Identifier: GPL-2.0 */
/* A message is its wire bytes, read and written through a table of fields. */
#ifndef PEER_MESSAGE_H
#define PEER_MESSAGE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#define MAGIC		0x0be91b91
#define VERSION		0x12
#define BUFFER_SIZE	4096
#define LARGE_SIZE	4608
#define PAYLOAD_AT	120
#define DATA_AT		60
#define MOST_SHORT	(LARGE_SIZE - PAYLOAD_AT)
#define MOST_PAYLOAD	(1 << 20)
#define MOST_FRAGMENTS	257
#define LUSTRE_PID	12345
#define NO_ACK		UINT64_MAX

enum type {
	REJECT,		/* has no code on the wire */
	CONNREQ = 0xc0, CONNACK,
	NOOP = 0xd0, IMMEDIATE, PUT_REQ, PUT_NAK, PUT_ACK, PUT_DONE, GET_REQ,
	GET_DONE,
	GET_SHORT = 0xe0, GET_DATA,
	HELLO = 0xe8, ASK, TELL, BYE, WITHDRAW,
};

/* A handshake has these in place of credits. */
enum extension { PACK = 1, LARGE = 2, INVALIDATE = 4, REPLAY = 16 };

enum operation { ACK, PUT, GET, REPLY };

enum sum { SUM_NONE, SUM_UNSIGNED, SUM_SIGNED };

enum field {
	F_MAGIC, F_VERSION, F_TYPE, F_CREDITS, F_LENGTH, F_CHECKSUM,
	F_SRC_NID, F_SRC_STAMP, F_DST_NID, F_DST_STAMP,
	F_DEPTH, F_FRAGS, F_MSG_SIZE,
	F_TO_NID, F_FROM_NID, F_TO_PID, F_FROM_PID, F_OPERATION, F_PAYLOAD,
	F_HANDLE, F_HANDLE2, F_MATCH, F_ACCEPTED,
	F_PUT_DATA, F_PUT_PORTAL, F_PUT_OFFSET,
	F_GET_PORTAL, F_GET_OFFSET, F_GET_LENGTH,
	F_REQUEST_COOKIE, F_COOKIE, F_STATUS, F_SINK_COOKIE, F_NAME, F_VALUE,
	F_RKEY, F_FRAGMENTS, F_FIRST_LENGTH, F_FIRST_ADDRESS,
	F_REJECT_CODE, F_REJECT_STAMP, F_REJECT_DEPTH, F_REJECT_FRAGS,
	F_REJECT_MSG_SIZE,
	FIELDS
};

struct fragment {
	uint64_t address;
	uint32_t length;
};

struct descriptor {
	uint32_t rkey;
	uint32_t count;
	struct fragment fragments[MOST_FRAGMENTS];
};

struct message {
	STAILQ_ENTRY(message) next;
	/* These two fix the layout, whatever a script writes in the fields. */
	enum type type;
	enum operation operation;
	bool big_endian;
	uint32_t size;		/* bytes sent or received */
	uint64_t arrived;
	uint32_t invalidates;	/* the key that its send kills, or 0 */
	/* The slack lets a script overrun the target's receive buffer. */
	uint8_t bytes[LARGE_SIZE + 64];
};

STAILQ_HEAD(message_queue, message);

uint64_t load(const uint8_t *at, unsigned int size, bool big_endian);
void store(uint8_t *at, unsigned int size, bool big_endian, uint64_t value);

struct message *message_new(enum type type, bool big_endian);
struct message *message_parse(const void *bytes, uint32_t size, bool reject);
const char *message_flaw(const struct message *message);

const char *type_name(enum type type);
const char *field_name(enum field field);
bool message_has(const struct message *message, enum field field);
uint64_t get(const struct message *message, enum field field);
void set(struct message *message, enum field field, uint64_t value);

void set_length(struct message *message, uint32_t length);
void set_descriptor(struct message *message, const struct descriptor *from);
void get_descriptor(const struct message *message, struct descriptor *to);
uint32_t message_sum(const struct message *message, enum sum kind);

#endif
