// SPDX-License-Identifier: GPL-2.0
/*
 * Offers a page for peers to read and write. With peer=NID it also PUTs a
 * greeting into that node's page, and GETs it back.
 */
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/mm.h>
#include <linux/module.h>
#include <o2iblnd/o2iblnd.h>

#define PORTAL		40
#define MATCH_BITS	0xe0

static char *peer;
module_param(peer, charp, 0444);
MODULE_PARM_DESC(peer, "NID of a node that has this module loaded");

static struct o2ib_endpoint *endpoint;
static struct bio_vec offered = { .bv_len = PAGE_SIZE };
static struct bio_vec own = { .bv_len = PAGE_SIZE };
static DECLARE_COMPLETION(request_done);
static int request_error;

static void handle_event(const struct o2ib_event *event)
{
	if (event->type == O2IB_EVENT_PUT)
		pr_info("%s wrote %u bytes\n", o2ib_nid_name(event->nid).s,
			event->result.length);
	if (event->result.error)
		pr_err("%s\n", event->result.cause);
	if (event->last && event->context == &request_done) {
		request_error = event->result.error;
		complete(&request_done);
	}
}

/* Every request ends by its deadline, so this wait does too. */
static int wait_for_request(void)
{
	wait_for_completion(&request_done);
	return request_error;
}

static int greet(void)
{
	char *text = page_address(own.bv_page);
	struct o2ib_request request = {
		.portal = PORTAL,
		.match_bits = MATCH_BITS,
		.flags = O2IB_REQUEST_ACK,
		.timeout_ms = 10000,
		.context = &request_done,
	};
	int err;

	if (o2ib_parse_nid(peer, &request.nid))
		return -EINVAL;
	iov_iter_bvec(&request.data, WRITE, &own, 1, sprintf(text, "hello"));
	err = o2ib_put(endpoint, &request) ?: wait_for_request();
	if (err)
		return err;

	clear_page(text);
	request.flags = 0;
	err = o2ib_get(endpoint, &request) ?: wait_for_request();
	if (!err)
		pr_info("read back \"%s\"\n", text);
	return err;
}

static int start(void)
{
	struct o2ib_buffer_config buffer = {
		.portal = PORTAL,
		.match_bits = MATCH_BITS,
		.flags = O2IB_BUFFER_PUT | O2IB_BUFFER_GET |
			 O2IB_BUFFER_REMOTE_OFFSET,
	};
	int err;

	offered.bv_page = alloc_page(GFP_KERNEL | __GFP_ZERO);
	own.bv_page = alloc_page(GFP_KERNEL | __GFP_ZERO);
	if (!offered.bv_page || !own.bv_page)
		return -ENOMEM;

	iov_iter_bvec(&buffer.data, READ, &offered, 1, PAGE_SIZE);
	err = PTR_ERR_OR_ZERO(o2ib_post(endpoint, &buffer));
	return err || !peer ? err : greet();
}

/* Closing unlinks the buffer, and waits until the pages are ours again. */
static void stop(void)
{
	o2ib_close(endpoint);
	if (offered.bv_page)
		__free_page(offered.bv_page);
	if (own.bv_page)
		__free_page(own.bv_page);
}
module_exit(stop);

static int __init example_init(void)
{
	int err;

	endpoint = o2ib_open(handle_event);
	if (IS_ERR(endpoint))
		return PTR_ERR(endpoint);
	err = start();
	if (err)
		stop();
	return err;
}
module_init(example_init);

MODULE_DESCRIPTION("An example of PUT and GET with o2iblnd");
MODULE_LICENSE("GPL");
