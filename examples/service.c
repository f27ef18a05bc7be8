// SPDX-License-Identifier: GPL-2.0
/*
 * A request and response service: the server adds up the bytes of a client's payload.
 *
 *   client                                 server
 *     posts its payload and a buffer for the response
 *     PUT  request  ---------------------->  one of its request buffers
 *                   <----------------------  GET  the payload
 *                   <----------------------  PUT  the sum
 *
 * Without parameters the module is the server. With server=NID it makes calls, and fails
 * to load if one fails.
 */
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/random.h>
#include <linux/slab.h>
#include <o2iblnd/o2iblnd.h>

enum { REQUEST_PORTAL = 41, PAYLOAD_PORTAL, RESPONSE_PORTAL };

#define TIMEOUT_MS	10000
#define REFUSED		U64_MAX	/* in place of a sum */
#define BUFFERS		8	/* for requests */
#define MAX_BLOCKS	128

struct call {
	__le64 id;		/* the match bits of its payload and its response */
	__le32 length;
} __packed;

static char *server;
module_param(server, charp, 0444);
MODULE_PARM_DESC(server, "NID of the server to call");

static uint calls = 1, length = 100000;
module_param(calls, uint, 0444);
module_param(length, uint, 0444);

static struct o2ib_endpoint *endpoint;
static DECLARE_WAIT_QUEUE_HEAD(progress);
static atomic_t blocks, posted;

static u64 sum_of(const u8 *bytes, size_t count)
{
	u64 sum = 0;

	while (count--)
		sum += *bytes++;
	return sum;
}

/* Memory that the transport may be given. It is the context of its events. */
struct block {
	struct iov_iter iter;
	u8 bytes[];
};

static void free_block(struct block *block)
{
	if (!block)
		return;
	o2ib_iter_destroy(&block->iter);
	kvfree(block);
	atomic_dec(&blocks);
}

static struct block *new_block(size_t size)
{
	struct block *block = kvzalloc(struct_size(block, bytes, size), GFP_KERNEL);

	if (block && !o2ib_iter_create(&block->iter, block->bytes, size)) {
		atomic_inc(&blocks);
		return block;
	}
	kvfree(block);
	return NULL;
}

/* The server. Its buffers are small, to show them being replaced. */

static int post_request_buffer(void)
{
	struct block *block = new_block(4 * sizeof(struct call));
	struct o2ib_buffer_config config = {
		.portal = REQUEST_PORTAL,
		.flags = O2IB_BUFFER_PUT | O2IB_BUFFER_MIN_FREE | O2IB_BUFFER_AUTO_UNLINK,
		.min_free = sizeof(struct call),
		.context = block,
	};
	int err;

	if (!block)
		return -ENOMEM;
	config.data = block->iter;
	err = PTR_ERR_OR_ZERO(o2ib_post(endpoint, &config));
	if (err)
		free_block(block);
	else
		atomic_inc(&posted);
	return err;
}

static void respond(u64 client, u64 id, u64 sum)
{
	struct o2ib_request put = {
		.nid = client,
		.portal = RESPONSE_PORTAL,
		.match_bits = id,
		.hdr_data = (__force u64)cpu_to_le64(sum),
	};

	o2ib_put(endpoint, &put);
}

/* Anyone can send anything, so the length and the number of calls are limited. */
static void fetch_payload(u64 client, const struct call *call)
{
	u32 size = le32_to_cpu(call->length);
	bool allowed = size <= O2IB_MTU && atomic_read(&blocks) < MAX_BLOCKS;
	struct block *block = allowed ? new_block(size) : NULL;
	struct o2ib_request get = {
		.nid = client,
		.portal = PAYLOAD_PORTAL,
		.match_bits = le64_to_cpu(call->id),
		.timeout_ms = TIMEOUT_MS,
		.context = block,
	};

	if (block)
		get.data = block->iter;
	if (!block || o2ib_get(endpoint, &get)) {
		free_block(block);
		respond(client, get.match_bits, REFUSED);
	}
}

static void server_event(const struct o2ib_event *event)
{
	struct block *block = event->context;

	if (event->result.error)
		pr_notice("a call from %s failed: %s\n", o2ib_nid_name(event->nid).s,
			  event->result.cause);
	else if (event->type == O2IB_EVENT_PUT && event->result.length == sizeof(struct call))
		fetch_payload(event->nid, (struct call *)(block->bytes + event->offset));
	else if (event->type == O2IB_EVENT_REPLY)
		respond(event->nid, event->match_bits, sum_of(block->bytes, event->result.length));
	else if (event->type == O2IB_EVENT_UNLINKED)
		atomic_dec(&posted);

	if (event->last)
		free_block(block);
	wake_up(&progress);
}

/* A thread does this, so that it can try again when memory is short. */
static int keep_buffers_posted(void *unused)
{
	while (!kthread_should_stop()) {
		wait_event_idle(progress, atomic_read(&posted) < BUFFERS || kthread_should_stop());
		if (post_request_buffer())
			msleep(100);
	}
	return 0;
}

static struct task_struct *poster;

/* Requests that come while no buffer is posted wait for the next. */
static int serve(void)
{
	int err = o2ib_hold_requests(endpoint, REQUEST_PORTAL, 1000);

	if (err)
		return err;
	poster = kthread_run(keep_buffers_posted, NULL, KBUILD_MODNAME);
	return PTR_ERR_OR_ZERO(poster);
}

/* The client. It makes all its calls at once, and they share one payload. */

static u64 server_nid, expected_sum;
static struct block *payload;
static atomic_t unanswered;
static int failure;

static void fail(int error, const char *cause)
{
	if (!cmpxchg(&failure, 0, error))
		pr_err("%s\n", cause);
}

static void client_event(const struct o2ib_event *event)
{
	if (event->result.error)
		fail(event->result.error, event->result.cause);
	else if (event->type == O2IB_EVENT_PEER_LOST && event->nid == server_nid)
		fail(-EHOSTDOWN, "the server is lost");
	else if (event->type == O2IB_EVENT_PUT && event->hdr_data == REFUSED)
		fail(-EBUSY, "the server refused a call");
	else if (event->type == O2IB_EVENT_PUT && le64_to_cpu((__force __le64)event->hdr_data) != expected_sum)
		fail(-EIO, "a sum is wrong");
	else if (event->type == O2IB_EVENT_PUT)
		atomic_dec(&unanswered);

	if (event->last)
		free_block(event->context);
	wake_up(&progress);
}

static int post_once(u32 portal, u64 id, unsigned int access, struct iov_iter data)
{
	struct o2ib_buffer_config config = {
		.portal = portal,
		.match_bits = id,
		.source_nid = server_nid,
		.flags = access | O2IB_BUFFER_AUTO_UNLINK,
		.uses = 1,
		.data = data,
	};

	return PTR_ERR_OR_ZERO(o2ib_post(endpoint, &config));
}

static int start_call(void)
{
	struct block *block = new_block(sizeof(struct call));
	struct o2ib_request put = {
		.nid = server_nid,
		.portal = REQUEST_PORTAL,
		.flags = O2IB_REQUEST_ACK | O2IB_REQUEST_TELL_MISS,
		.context = block,
	};
	u64 id = get_random_u64();
	int err;

	if (!block)
		return -ENOMEM;
	*(struct call *)block->bytes = (struct call) { cpu_to_le64(id), cpu_to_le32(length) };
	put.data = block->iter;
	err = post_once(PAYLOAD_PORTAL, id, O2IB_BUFFER_GET, payload->iter) ?:
	      post_once(RESPONSE_PORTAL, id, O2IB_BUFFER_PUT, (struct iov_iter) {}) ?:
	      o2ib_put(endpoint, &put);
	if (err)
		free_block(block);
	return err;
}

static int make_calls(void)
{
	unsigned int i;
	int err = 0;

	if (o2ib_parse_nid(server, &server_nid) || length > O2IB_MTU)
		return -EINVAL;
	payload = new_block(length);
	if (!payload)
		return -ENOMEM;
	get_random_bytes(payload->bytes, length);
	expected_sum = sum_of(payload->bytes, length);

	o2ib_watch(endpoint, NULL);
	atomic_set(&unanswered, calls);
	for (i = 0; i < calls && !err; i++)
		err = start_call();
	/* A server that dies while nothing is being sent to it can only be waited out. */
	if (!err && !wait_event_timeout(progress, !atomic_read(&unanswered) || READ_ONCE(failure),
					msecs_to_jiffies(2 * TIMEOUT_MS)))
		fail(-ETIMEDOUT, "the server did not respond");
	err = err ?: READ_ONCE(failure);
	if (!err)
		pr_info("%u sums were right\n", calls);
	return err;
}

/* Closing waits for every last event, so the payload is ours again. */
static void stop(void)
{
	if (!IS_ERR_OR_NULL(poster))
		kthread_stop(poster);
	o2ib_close(endpoint);
	free_block(payload);
}
module_exit(stop);

static int __init service_init(void)
{
	int err;

	endpoint = o2ib_open(server ? client_event : server_event);
	if (IS_ERR(endpoint))
		return PTR_ERR(endpoint);
	err = server ? make_calls() : serve();
	if (err)
		stop();
	return err;
}
module_init(service_init);

MODULE_DESCRIPTION("An example of a service on o2iblnd");
MODULE_LICENSE("GPL");
