// SPDX-License-Identifier: GPL-2.0
/* Between messages and sends. By agreement, one send holds several messages. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "peer.h"

#define ALIGNMENT	8

/* An invalidation belongs to the first message of its send. */
bool pack_has_room(const struct link *link, const struct message *message)
{
	return !link->pack ||
	       (uses(link, PACK) && !message->invalidates &&
		roundup(link->pack->size, ALIGNMENT) + message->size <= most_send(link));
}

/* Whether or not that is proper. */
void pack_add(struct link *link, const struct message *message, uint8_t padding)
{
	struct message *pack = link->pack ?: allocate(sizeof(*pack));
	uint32_t start = roundup(pack->size, ALIGNMENT);

	if (start + message->size > sizeof(pack->bytes))
		die("one send cannot hold so much");
	memset(pack->bytes + pack->size, padding, start - pack->size);
	memcpy(pack->bytes + start, message->bytes, message->size);
	pack->size = start + message->size;
	if (message->invalidates)
		pack->invalidates = message->invalidates;
	link->pack = pack;
}

void pack_flush(struct link *link)
{
	if (link->pack)
		link_send(link, link->pack);
	free(link->pack);
	link->pack = NULL;
}

/* @message has all that is left of its send. */
static const char *flaw_in_send(const struct link *link,
				const struct message *message)
{
	uint64_t length = get(message, F_LENGTH);

	if (message->size > BUFFER_SIZE && !(link->extensions & LARGE))
		return "too long a send";
	if (message->type >= GET_SHORT &&
	    !(link->extensions & (message->type >= HELLO ? REPLAY : LARGE)))
		return "a type that was not agreed";
	if (message->invalidates && !(link->extensions & INVALIDATE))
		return "an invalidation that was not agreed";
	if (message->invalidates && message->type != PUT_DONE &&
	    message->type != GET_DONE)
		return "an invalidation that ends no transfer";
	if (length == message->size)
		return NULL;
	if (!length || roundup(length, ALIGNMENT) >= message->size)
		return "a wrong length";
	if (!(link->extensions & PACK))
		return "a pack that was not agreed";
	for (; length % ALIGNMENT; length++)
		if (message->bytes[length])
			return "padding that is not zero";
	return NULL;
}

void unpack(struct link *link, const uint8_t *bytes, uint32_t size,
	    uint32_t invalidated)
{
	uint32_t at = 0;

	link->seen.large += size > BUFFER_SIZE;
	do {
		struct message *message = message_parse(bytes + at, size - at, false);
		const char *flaw;

		message->invalidates = at ? 0 : invalidated;
		flaw = flaw_in_send(link, message);
		if (flaw) {
			fail("%s: the target sent %s", link->name, flaw);
			free(message);
			return;
		}
		link->seen.packed += at > 0;
		link->seen.shorts += message->type >= GET_SHORT;
		link->seen.invalidated += !!message->invalidates;
		at += roundup(get(message, F_LENGTH), ALIGNMENT);
		flow_arrived(link, message);
	} while (at < size);
}
