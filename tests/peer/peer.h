/* SPDX-License-Identifier: GPL-2.0 */
/* The scripted peer: see README.md. It shares no code with the module. */
#ifndef PEER_PEER_H
#define PEER_PEER_H

#include <rdma/rdma_cma.h>
#include <stddef.h>

#include "message.h"

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define __printf(a, b)		__attribute((__format__(printf, a, b)))

#define SERVICE_PORT	987
#define PATIENCE_MS	20000
#define PING_MATCH	(1ULL << 63)
#define PING_MAGIC	0x70696e67
#define LOOPBACK_NID	0x0009000000000000

enum link_state {
	RESOLVING, RESOLVED, CONNECTING,
	HELD,		/* the target has accepted, and waits to hear from us */
	REQUESTED,	/* the target waits for our accept or reject */
	ESTABLISHED, REJECTED, CLOSED,
};

/* Registered memory. A sink is scattered over it, between guard bytes. */
struct region {
	SLIST_ENTRY(region) next;
	struct ibv_mr *mr;
	struct ibv_mw *window;	/* gives a sink a key that can be invalidated */
	uint8_t *bytes;
	struct descriptor sink;
	uint32_t sink_length;
};

struct transfer;

/* One connection to the target. */
struct link {
	TAILQ_ENTRY(link) next;
	char name[24];
	enum link_state state;
	uint64_t closed_at;
	int cm_status;
	struct message *handshake;	/* the target's half, or its reject */

	struct rdma_cm_id *id;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct region *buffers;
	unsigned int receive_buffers;
	unsigned int sends_posted, sends_done, sends_made;
	enum ibv_wc_status send_status;	/* the first failure */

	uint64_t nid, stamp, target_stamp;
	bool big_endian;
	enum sum sum;
	unsigned int pieces;		/* fragments in our descriptors */
	bool corrupt;			/* spoils the self-test's data */
	bool manual;			/* only the script answers */
	enum type stop_at;		/* turns manual on meeting this */
	unsigned int extensions;	/* agreed */
	bool plain;			/* makes no use of them itself */
	struct message *pack;		/* the next send, so far */

	int depth;
	int credits, reserved, owed;	/* C, R and O of the protocol */
	int target_credits;		/* the most that its C can be */
	uint64_t sent, acknowledged;	/* messages, as replay counts them */
	struct message_queue inbox, outbox;

	LIST_HEAD(, transfer) transfers;
	unsigned int open_requests;
	struct {
		unsigned int messages, noops, summed, puts, gets;
		unsigned int packed, large, shorts, invalidated;
	} seen;
};

TAILQ_HEAD(link_list, link);

static inline bool uses(const struct link *link, enum extension extension)
{
	return link->extensions & extension && !link->plain;
}

static inline uint32_t most_send(const struct link *link)
{
	return uses(link, LARGE) ? LARGE_SIZE : BUFFER_SIZE;
}

static inline uint32_t most_immediate(const struct link *link)
{
	return most_send(link) - PAYLOAD_AT;
}

/* A PUT or GET of ours. */
struct request {
	enum operation operation;
	uint64_t from_nid;
	uint32_t portal, offset, size;
	uint64_t match, hdr_data;
	bool rdma;
	const uint8_t *source;
	/* Hears the outcome: a length or a status, and the bytes of a GET. */
	void (*done)(const struct request *request, int status,
		     const uint8_t *bytes);
	void *context;
};

/* main.c */
extern uint64_t target_nid;
void *allocate(size_t size);
uint64_t now_ms(void);
__printf(1, 2) _Noreturn void die(const char *format, ...);
__printf(1, 2) bool fail(const char *format, ...);
__printf(1, 2) void say(const char *format, ...);
const char *option_text(const char *key);
uint64_t option(const char *key, uint64_t otherwise);
unsigned int options_given(void);
bool await_step(uint64_t deadline);

/* Serves every link until @condition holds, and says whether it does. */
#define await(condition, ms) ({						\
	uint64_t deadline_ = now_ms() + (ms);				\
									\
	while (!(condition) && await_step(deadline_))			\
		;							\
	!!(condition);							\
})

/* link.c */
extern struct link_list links;
bool pump(int timeout_ms, bool watch_input);
struct region *region_get(size_t size);
void region_put(struct region *region);
void listen_on(uint32_t address);
void stop_listening(void);
struct link *link_resolve(uint32_t address, uint16_t port);
void link_connect(struct link *link, const struct message *request, bool hold);
void link_accept(struct link *link, const struct message *accept);
void link_send(struct link *link, const struct message *message);
void link_write(struct link *link, const struct region *from, uint32_t length,
		const struct descriptor *to);
void link_open_window(struct link *link, struct region *sink);
void link_free(struct link *link);

/* pack.c */
bool pack_has_room(const struct link *link, const struct message *message);
void pack_add(struct link *link, const struct message *message, uint8_t padding);
void pack_flush(struct link *link);
void unpack(struct link *link, const uint8_t *bytes, uint32_t size,
	    uint32_t invalidated);

/* flow.c */
struct message *compose(const struct link *link, enum type type);
struct message *compose_header(const struct link *link, enum type type,
			       enum operation operation);
void flow_start(struct link *link, int depth);
void flow_arrived(struct link *link, struct message *message);
struct message *flow_take(struct link *link);
void flow_spend(struct link *link, struct message *message);
void flow_queue(struct link *link, struct message *message);
void flow_serve(struct link *link);

/* sink.c */
struct region *sink_new(uint32_t length, unsigned int pieces);
const uint8_t *sink_gather(const struct region *region, uint32_t length);

/* transfer.c */
void transfer_start(struct link *link, const struct request *request);
void transfer_handle(struct link *link, const struct message *message);
void transfer_forget(struct link *link);

/* service.c */
void fill_pattern(uint8_t *bytes, uint32_t length, uint64_t seed);
bool holds_pattern(const uint8_t *bytes, uint32_t length, uint64_t seed);
uint32_t ping_data(const struct link *link, uint32_t features, uint8_t *bytes);
bool service_put(const struct message *put, const uint8_t *bytes,
		 uint32_t length);
int service_get(const struct link *link, const struct message *request,
		uint8_t *bytes);

/* client.c */
bool run_identify(struct link *link);
bool run_ping(struct link *link);
bool run_push(struct link *link);
bool run_open(struct link *link);
bool run_audit(struct link *link);
bool run_close(struct link *link);
bool run_put(struct link *link);
bool run_get(struct link *link);
bool run_both(struct link *link);

/* handshake.c */
bool run_connect(const char *name);
bool run_crowd(const char *name);
bool run_request(const char *name);
bool run_accept(struct link *link);
bool run_reject(struct link *link);
bool run_establish(struct link *link);

/* commands.c */
extern uint64_t proven_stamp;
bool check_target(uint64_t stamp);
void configure(struct link *link);
void finish_message(const struct link *link, struct message *message);
void describe(const struct message *message);
void drop_links(const char *name);
bool run_command(const char *name, const char *verb);

#endif
