// SPDX-License-Identifier: GPL-2.0
/* Commands that make proper requests of the target, and check its answers. */
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "peer.h"
#include "selftest.h"

#define MOST_LANES	255
#define FEATURE_MULTI_RAIL	0x08

static struct {
	int status;
	bool done;
	uint8_t bytes[BUFFER_SIZE];
} reply;

/* The session that "open" made. It outlives connections. */
static uint32_t open_run;

static void keep_reply(const struct request *request, int status,
		       const uint8_t *bytes)
{
	reply.status = status;
	reply.done = true;
	if (request->operation == GET && status > 0)
		memcpy(reply.bytes, bytes, MIN(status, BUFFER_SIZE));
}

static bool is_open(const struct link *link)
{
	return link->state == ESTABLISHED || link->state == HELD;
}

static bool ask(struct link *link, struct request request)
{
	if (!request.from_nid)
		request.from_nid = link->nid;
	request.done = keep_reply;
	memset(&reply, 0, sizeof(reply));
	transfer_start(link, &request);
	flow_serve(link);
	await(reply.done || !is_open(link), PATIENCE_MS);
	if (!reply.done)
		return fail("%s: no answer to match bits %#lx%s", link->name,
			    request.match, is_open(link) ? "" : ": closed");
	return true;
}

bool run_ping(struct link *link)
{
	const uint8_t *data = reply.bytes;
	struct request ping = {
		.operation = GET,
		.from_nid = option("origin", 0),
		.match = PING_MATCH,
		.size = option("size", 272),
		.rdma = option("rdma", false),
	};
	bool big;

	if (!ask(link, ping))
		return false;

	big = load(data, 4, true) == PING_MAGIC;
	say(" length=%d features=%lu", reply.status, load(data + 4, 4, big));
	if (load(data, 4, big) != PING_MAGIC ||
	    (reply.status >= 40 && (load(data + 16, 8, big) != LOOPBACK_NID ||
				    load(data + 32, 8, big) != target_nid)))
		return fail("wrong ping data");
	return true;
}

bool run_push(struct link *link)
{
	uint8_t data[64];

	return ask(link, (struct request) {
		.operation = PUT,
		.match = PING_MATCH,
		.size = ping_data(link, 0x06 | FEATURE_MULTI_RAIL, data),
		.source = data,
		.rdma = option("rdma", false),
	});
}

static uint64_t match_bits(enum kind kind, uint32_t run, uint16_t slot)
{
	return (uint64_t)kind << KIND_SHIFT | (uint64_t)run << RUN_SHIFT | slot;
}

static bool order(struct link *link, uint64_t match, uint64_t hdr_data)
{
	return ask(link, (struct request) {
		.operation = PUT,
		.portal = SELFTEST_PORTAL,
		.match = match,
		.hdr_data = hdr_data,
		.source = reply.bytes,
	});
}

static bool read_status(struct link *link, uint32_t run)
{
	struct request status = {
		.operation = GET,
		.portal = SELFTEST_PORTAL,
		.match = match_bits(STATUS, run, 0),
		.size = STATUS_SIZE,
	};

	if (!ask(link, status))
		return false;
	if (load(reply.bytes, 4, false) != SELFTEST_MAGIC)
		return fail("the target is not o2iblnd's self-test");
	if (load(reply.bytes + STATUS_VERDICT, 4, false))
		return fail("the target's self-test refused the session");
	return true;
}

/* Returns the run, or 0. */
static uint32_t open_session(struct link *link, enum operation operation,
			     uint32_t size, unsigned int slots)
{
	static uint16_t count;
	uint32_t run = (uint32_t)getpid() << 16 | ++count;
	uint64_t shape = size | OPEN_VERIFY | (operation == GET ? OPEN_GET : 0) |
			 option("offset", 0) << OFFSET_SHIFT |
			 option("layout", 0) << LAYOUT_SHIFT;

	if (!order(link, match_bits(OPEN, run, slots), shape) ||
	    !read_status(link, run))
		return 0;
	return run;
}

static bool audit_session(struct link *link, uint32_t run)
{
	return order(link, match_bits(AUDIT, run, 0), 0) && read_status(link, run);
}

static bool close_session(struct link *link, uint32_t run)
{
	return order(link, match_bits(CLOSE, run, 0), 0);
}

/* Only o2iblnd_selftest answers this, and any other node just drops it. */
bool run_identify(struct link *link)
{
	uint32_t run = open_session(link, PUT, 0, 1);

	if (!run || !close_session(link, run))
		return false;
	proven_stamp = link->target_stamp;
	return true;
}

bool run_open(struct link *link)
{
	open_run = open_session(link, option("get", false) ? GET : PUT,
				option("size", 8192), 1);
	say(" portal=%d match=%#lx", SELFTEST_PORTAL,
	    match_bits(DATA, open_run, 0));
	return open_run;
}

bool run_audit(struct link *link)
{
	if (!audit_session(link, open_run))
		return false;
	say(" messages=%lu wrong=%lu",
	    load(reply.bytes + STATUS_MESSAGES, 8, false),
	    load(reply.bytes + STATUS_WRONG, 8, false));
	return true;
}

bool run_close(struct link *link)
{
	return close_session(link, open_run);
}

/* A stream of PUTs or of GETs. Each lane has one slot of the session. */
static struct stream {
	uint32_t run;		/* 0 if it is unused */
	uint32_t size, moved;
	unsigned int lanes, to_start, unfinished;
	bool rdma;
	bool busy[MOST_LANES];
} streams[GET + 1];

static void lane_done(const struct request *request, int status,
		      const uint8_t *bytes)
{
	struct stream *stream = &streams[request->operation];

	stream->busy[(uint16_t)request->match] = false;
	stream->unfinished--;
	if (status != (int)stream->moved)
		fail("%d bytes moved, not %u", status, stream->moved);
	else if (request->operation == GET &&
		 !holds_pattern(bytes, status, stream->run))
		fail("wrong bytes in a GET of %d", status);
}

static void start_lanes(struct link *link, enum operation operation)
{
	static uint8_t source[MOST_PAYLOAD];
	static uint64_t seed;
	struct stream *stream = &streams[operation];

	for (unsigned int i = 0; i < stream->lanes && stream->to_start; i++) {
		if (stream->busy[i])
			continue;
		stream->busy[i] = true;
		stream->to_start--;
		seed += 1 << 20;
		if (operation == PUT)
			fill_pattern(source, stream->size, seed);
		source[stream->size / 2] ^= link->corrupt;
		transfer_start(link, &(struct request) {
			.operation = operation,
			.from_nid = link->nid,
			.portal = SELFTEST_PORTAL,
			.match = match_bits(DATA, stream->run, i),
			.hdr_data = seed,
			.size = stream->size,
			.rdma = stream->rdma,
			.source = source,
			.done = lane_done,
		});
	}
}

static bool open_stream(struct link *link, enum operation operation)
{
	struct stream *stream = &streams[operation];
	uint32_t room;

	stream->size = MIN(option("size", 8192), MOST_PAYLOAD);
	room = option("room", stream->size);
	stream->moved = MIN(stream->size, room);
	stream->rdma = option("rdma", stream->size > most_immediate(link));
	stream->lanes = MIN(option("window", 1), MOST_LANES);
	stream->to_start = option("count", stream->lanes);
	stream->unfinished = stream->to_start;
	stream->run = open_session(link, operation, room, stream->lanes);
	return stream->run;
}

static bool close_stream(struct link *link, enum operation operation)
{
	uint32_t run = streams[operation].run;

	if (!run)
		return true;
	if (!audit_session(link, run))
		return false;
	if (load(reply.bytes + STATUS_WRONG, 8, false))
		return fail("the target found wrong bytes");
	if (operation == PUT && load(reply.bytes + STATUS_MESSAGES, 8, false) !=
	    option("count", streams[PUT].lanes))
		return fail("the target took a wrong number of PUTs");
	return close_session(link, run);
}

static unsigned int unfinished(void)
{
	return streams[PUT].unfinished + streams[GET].unfinished;
}

static bool run_streams(struct link *link, bool put, bool get)
{
	unsigned int abandon = option("abandon", 0), before;

	memset(streams, 0, sizeof(streams));
	if ((put && !open_stream(link, PUT)) || (get && !open_stream(link, GET)))
		return false;

	while ((before = unfinished())) {
		start_lanes(link, PUT);
		start_lanes(link, GET);
		flow_serve(link);
		if (before <= abandon) {
			link->manual = true;
			open_run = streams[get ? GET : PUT].run;
			say(" unfinished=%u", link->open_requests);
			return true;
		}
		await(unfinished() < before || !is_open(link), PATIENCE_MS);
		if (unfinished() == before)
			return fail("%s: %s with %u requests left", link->name,
				    is_open(link) ? "stuck" : "closed", before);
	}
	return close_stream(link, PUT) && close_stream(link, GET);
}

bool run_put(struct link *link)
{
	return run_streams(link, true, false);
}

bool run_get(struct link *link)
{
	return run_streams(link, false, true);
}

bool run_both(struct link *link)
{
	return run_streams(link, true, true);
}
