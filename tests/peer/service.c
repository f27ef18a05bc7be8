// SPDX-License-Identifier: GPL-2.0
/* Answers the target's pings, and stands in for the far end of its self-test. */
#include <endian.h>
#include <string.h>
#include <sys/param.h>

#include "peer.h"
#include "selftest.h"

#define ENTRY_UP	0x15aac0de

static struct session {
	uint32_t run;
	uint64_t shape;
	uint64_t messages;
} sessions[64];

void fill_pattern(uint8_t *bytes, uint32_t length, uint64_t seed)
{
	for (uint32_t at = 0; at < length; at += 8) {
		uint64_t word = htole64(seed++ * 0x9e3779b97f4a7c15);

		if (length - at >= 8)
			memcpy(bytes + at, &word, 8);
		else
			memcpy(bytes + at, &word, length - at);
	}
}

bool holds_pattern(const uint8_t *bytes, uint32_t length, uint64_t seed)
{
	static uint8_t expected[MOST_PAYLOAD];

	fill_pattern(expected, length, seed);
	return !memcmp(bytes, expected, length);
}

uint32_t ping_data(const struct link *link, uint32_t features, uint8_t *bytes)
{
	bool big = link->big_endian;

	memset(bytes, 0, 48);
	store(bytes, 4, big, PING_MAGIC);
	store(bytes + 4, 4, big, features);
	store(bytes + 8, 4, big, LUSTRE_PID);
	store(bytes + 12, 4, big, 2);
	store(bytes + 16, 8, big, LOOPBACK_NID);
	store(bytes + 24, 4, big, 1);
	store(bytes + 32, 8, big, link->nid);
	store(bytes + 40, 4, big, ENTRY_UP);
	return 48;
}

static struct session *find_session(uint64_t match)
{
	for (size_t i = 0; i < ARRAY_SIZE(sessions); i++)
		if (sessions[i].run == (uint32_t)(match >> RUN_SHIFT))
			return &sessions[i];
	return NULL;
}

static void open_session(uint64_t match, uint64_t shape)
{
	static unsigned int oldest;
	struct session *session = find_session(match);

	if (!session)
		session = &sessions[oldest++ % ARRAY_SIZE(sessions)];
	*session = (struct session) { .run = match >> RUN_SHIFT, .shape = shape };
}

/* False if nothing matches. */
bool service_put(const struct message *put, const uint8_t *bytes,
		 uint32_t length)
{
	uint64_t match = get(put, F_MATCH), data = get(put, F_PUT_DATA);
	struct session *session = find_session(match);

	if (get(put, F_PUT_PORTAL) != SELFTEST_PORTAL)
		return false;
	if (match >> KIND_SHIFT == OPEN) {
		open_session(match, data);
		return true;
	}
	if (!session || match >> KIND_SHIFT != DATA)
		return session && match >> KIND_SHIFT <= CLOSE;

	session->messages++;
	if (session->shape & OPEN_VERIFY && !holds_pattern(bytes, length, data))
		return fail("wrong bytes in the target's PUT of %u", length);
	return true;
}

/* Returns the length of the reply, or -1 if nothing matches. */
int service_get(const struct link *link, const struct message *request,
		uint8_t *bytes)
{
	uint32_t room = MIN(get(request, F_GET_LENGTH), MOST_PAYLOAD);
	uint64_t match = get(request, F_MATCH);
	struct session *session = find_session(match);

	if (!get(request, F_GET_PORTAL) && match == PING_MATCH) {
		uint32_t length = ping_data(link, 0x06, bytes);

		return MIN(room, length);
	}
	if (get(request, F_GET_PORTAL) != SELFTEST_PORTAL || !session)
		return -1;

	if (match >> KIND_SHIFT == STATUS) {
		memset(bytes, 0, STATUS_SIZE);
		store(bytes, 4, false, SELFTEST_MAGIC);
		store(bytes + STATUS_MESSAGES, 8, false, session->messages);
		return MIN(room, STATUS_SIZE);
	}
	if (match >> KIND_SHIFT != DATA)
		return -1;
	room = MIN(room, (uint32_t)session->shape);
	fill_pattern(bytes, room, session->run);
	bytes[room / 2] ^= link->corrupt;
	return room;
}
