// SPDX-License-Identifier: GPL-2.0
/* Verdicts grant no more than both sides allow, and two of our nodes agree. */
#include <stddef.h>

#include "fuzz.h"
#include "proto/handshake.h"

#define CONSUMER_DEFINED	28

/* From few values, so that they are often equal. */
static struct o2ib_end draw_end(struct input *input)
{
	u8 bits = draw(input, 1);

	return (struct o2ib_end) {
		.nid = o2ib_make_nid(o2ib_make_net(bits & 1), bits >> 1 & 3),
		.stamp = bits >> 3 & 3,
	};
}

static struct o2ib_msg draw_handshake(struct input *input)
{
	struct o2ib_msg msg = { .type = O2IB_CONNREQ + draw(input, 1) };

	msg.src = draw_end(input);
	msg.dst = draw_end(input);
	msg.limits.depth = draw(input, 2);
	msg.limits.frags = draw(input, 2);
	msg.limits.msg_size = draw(input, 2);
	msg.limits.extensions = draw(input, 1);
	return msg;
}

static void check_agreement(const struct o2ib_msg *request,
			    const struct o2ib_passive *passive,
			    const struct o2ib_limits *agreed)
{
	struct o2ib_msg accept = {
		.type = O2IB_CONNACK,
		.src = passive->self,
		.dst = request->src,
		.limits = *agreed,
	};

	assert(agreed->depth && agreed->depth <= passive->max_depth);
	assert(agreed->frags && agreed->frags <= O2IB_MAX_FRAGS);
	assert(!(agreed->extensions & ~passive->extensions));
	assert(passive->allow_nid_mismatch ||
	       o2ib_nid_addr(request->src.nid) == passive->src_addr);
	assert(!passive->require_privileged_port || passive->src_port < 1024);
	assert(o2ib_judge_accept(&accept, &request->src, passive->self.nid,
				 &request->limits) == O2IB_OK);
}

static void check_refusal(enum o2ib_reason reason, struct o2ib_msg *request,
			  const struct o2ib_passive *passive)
{
	struct o2ib_reject reject = o2ib_make_reject(reason, passive), again;
	struct o2ib_limits agreed;
	u8 bytes[O2IB_REJECT_SIZE];
	bool retry;

	o2ib_encode_reject(&reject, bytes);
	assert(o2ib_decode_reject(bytes, sizeof(bytes), &again));
	assert(again.code == reject.code && again.stamp == passive->self.stamp);
	assert(!memcmp(&again.limits, &reject.limits,
		       offsetof(struct o2ib_limits, extensions)));

	assert(o2ib_judge_reject(CONSUMER_DEFINED, bytes, sizeof(bytes),
				 &request->limits, &retry) != O2IB_OK);
	/* One retry settles the depth. */
	if (reason == O2IB_TOO_DEEP)
		assert(retry && !o2ib_judge_request(request, passive, &agreed));
}

static void fuzz_request(struct input *input)
{
	struct o2ib_msg request = draw_handshake(input);
	u8 flags = draw(input, 1);
	struct o2ib_passive passive = {
		.iwarp = flags & 1,
		.require_privileged_port = flags & 2,
		.allow_nid_mismatch = flags & 4,
		.src_addr = flags >> 4 & 3,
		.src_port = draw(input, 2),
		.extensions = flags >> 5,
	};
	struct o2ib_limits agreed;
	enum o2ib_reason reason;

	if (flags & 8) {
		passive.self = (struct o2ib_end) { request.dst.nid, 1 };
		passive.max_depth = draw(input, 1) ?: 1;
	}
	reason = o2ib_judge_request(&request, &passive, &agreed);
	if (reason == O2IB_OK)
		check_agreement(&request, &passive, &agreed);
	else
		check_refusal(reason, &request, &passive);
}

static void fuzz_accept(struct input *input)
{
	const struct o2ib_limits offer = { 32, 256, O2IB_MSG_SIZE };
	struct o2ib_msg msg = draw_handshake(input);
	struct o2ib_end self = draw_end(input), peer = draw_end(input);
	bool to_us = !memcmp(&msg.dst, &self, sizeof(self));

	if (!o2ib_judge_accept(&msg, &self, peer.nid, &offer)) {
		assert(to_us && msg.src.nid == peer.nid && msg.src.stamp);
		assert(msg.limits.depth && msg.limits.depth <= offer.depth);
		assert(msg.limits.frags && msg.limits.frags <= offer.frags);
		assert(!msg.limits.extensions);
	}
	if (!o2ib_judge_message(&msg, &self, &peer))
		assert(to_us && !memcmp(&msg.src, &peer, sizeof(peer)) &&
		       msg.type != O2IB_CONNREQ && msg.type != O2IB_CONNACK);
}

/* However often a peer repeats a reject, we stop, and in good time. */
static void fuzz_reject(struct input *input)
{
	struct o2ib_limits offer = { 32, 256, O2IB_MSG_SIZE };
	int status = (s8)draw(input, 1), delay, waited = 0;
	u8 *bytes = rest_as_bytes(input);
	unsigned int failures = 0;
	bool retry;

	do {
		assert(o2ib_judge_reject(status, bytes, input->left, &offer, &retry));
		assert(offer.depth && offer.depth <= 32);
		assert(offer.frags && offer.frags <= O2IB_MAX_FRAGS);
		delay = o2ib_retry_delay_ms(++failures);
		waited += delay;
		assert(failures < 100 && waited < 30000);
	} while (retry && delay >= 0);
	free(bytes);
}

void fuzz(struct input *input)
{
	void (*const parts[])(struct input *) = {
		fuzz_request, fuzz_accept, fuzz_reject,
	};

	parts[draw(input, 1) % ARRAY_SIZE(parts)](input);
}
