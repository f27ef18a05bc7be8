// SPDX-License-Identifier: GPL-2.0
/* The fake connection manager. Ids stay in memory until the next reset. */
#include "rig.h"

struct fake fake;
DEFINE_MUTEX(fake_lock);	/* all that the fake device and CM hold */

struct pending_event {
	struct list_head entry;
	struct fake_id *id;
	enum rdma_cm_event_type type;
	int status;
	u8 length;
	u8 data[IB_CM_REP_PRIVATE_DATA_SIZE];
};

static LIST_HEAD(ids);
static LIST_HEAD(events);
static DECLARE_WAIT_QUEUE_HEAD(destroy_gate);
static void deliver_events(struct work_struct *work);
static DECLARE_WORK(courier, deliver_events);

#define to_id(cm_id)	container_of(cm_id, struct fake_id, id)
#define source(cm_id)	((struct sockaddr_in *)&(cm_id)->route.addr.src_addr)
#define target(cm_id)	((struct sockaddr_in *)&(cm_id)->route.addr.dst_addr)

void fake_violation(const char *what)
{
	if (atomic_inc_return(&fake.violations) == 1)
		fake.first_violation = what;
}

int fake_may_fail(void)
{
	static DEFINE_SPINLOCK(lock);
	bool fail;

	spin_lock(&lock);
	fail = fake.fail_call && !--fake.fail_call;
	spin_unlock(&lock);
	return fail ? -ENOMEM : 0;
}

static struct fake_id *new_id(rdma_cm_event_handler handler, void *context)
{
	struct fake_id *id = kzalloc(sizeof(*id), GFP_KERNEL | __GFP_NOFAIL);

	id->id.event_handler = handler;
	id->id.context = context;
	id->id.device = &fake.device;
	mutex_init(&id->handler_lock);
	atomic_inc(&fake.objects);

	guard(mutex)(&fake_lock);
	list_add_tail(&id->entry, &ids);
	fake.newest_id = id;
	return id;
}

static void queue_event(struct fake_id *id, enum rdma_cm_event_type type,
			int status, const void *data, u8 length)
{
	struct pending_event *event;

	if (!id || fake.silent_cm)
		return;
	event = kzalloc(sizeof(*event), GFP_KERNEL | __GFP_NOFAIL);
	*event = (struct pending_event) {
		.id = id, .type = type, .status = status, .length = length,
	};
	if (data)
		memcpy(event->data, data, length);

	guard(mutex)(&fake_lock);
	list_add_tail(&event->entry, &events);
	schedule_work(&courier);
}

static int call_handler(struct fake_id *id, enum rdma_cm_event_type type,
			int status, const void *data, u8 length)
{
	struct rdma_cm_event event = {
		.event = type,
		.status = status,
		.param.conn.private_data = data,
		.param.conn.private_data_len = length,
	};

	return id->id.event_handler(&id->id, &event);
}

/* -ENOENT if the id is gone, and so the handler was not called. */
int fake_event(struct fake_id *id, enum rdma_cm_event_type type, int status,
	       const void *data, u8 length)
{
	guard(mutex)(&id->handler_lock);
	if (id->destroyed)
		return -ENOENT;
	if (call_handler(id, type, status, data, length))
		fake_violation("the handler gave away an id that has an owner");
	return 0;
}

struct fake_id *fake_listener(u32 addr)
{
	struct fake_id *id;

	guard(mutex)(&fake_lock);
	list_for_each_entry(id, &ids, entry)
		if (id->listening && source(&id->id)->sin_addr.s_addr == htonl(addr))
			return id;
	return NULL;
}

static struct fake_id *request(struct fake_id *from, struct sockaddr_in remote,
			       u32 to, const void *data, u8 length)
{
	struct fake_id *listener = fake_listener(to), *id;

	if (!listener)
		return NULL;
	guard(mutex)(&listener->handler_lock);
	if (listener->destroyed)
		return NULL;

	id = new_id(listener->id.event_handler, listener->id.context);
	*source(&id->id) = *source(&listener->id);
	*target(&id->id) = remote;
	id->other_end = from;
	if (from)
		from->other_end = id;

	mutex_lock_nested(&id->handler_lock, SINGLE_DEPTH_NESTING);
	if (call_handler(id, RDMA_CM_EVENT_CONNECT_REQUEST, 0, data, length)) {
		if (id->id.qp || id->id.context != listener->id.context)
			fake_violation("the handler gave away an id that has an owner");
		id->destroyed = true;
		atomic_dec(&fake.objects);
	} else if (id->id.context == listener->id.context) {
		fake_violation("a new id was left with the listener's context");
	}
	mutex_unlock(&id->handler_lock);
	return id;
}

/* A request from a peer that the test plays. Returns the new id. */
struct fake_id *fake_request(u32 from, u32 to, const void *data, u8 length)
{
	struct sockaddr_in remote = {
		.sin_addr.s_addr = htonl(from),
		.sin_port = htons(1023),
	};

	return request(NULL, remote, to, data, length);
}

static void deliver_one(struct pending_event *event)
{
	struct fake_id *id = event->id;

	if (event->type != RDMA_CM_EVENT_CONNECT_REQUEST)
		fake_event(id, event->type, event->status, event->data,
			   event->length);
	else if (!request(id, *source(&id->id),
			  ntohl(target(&id->id)->sin_addr.s_addr), event->data,
			  event->length))
		fake_event(id, RDMA_CM_EVENT_REJECTED,
			   IB_CM_REJ_INVALID_SERVICE_ID, NULL, 0);
}

static void deliver_events(struct work_struct *work)
{
	struct pending_event *event, *next;
	LIST_HEAD(batch);

	scoped_guard(mutex, &fake_lock)
		list_splice_init(&events, &batch);
	list_for_each_entry_safe(event, next, &batch, entry) {
		deliver_one(event);
		kfree(event);
	}
}

void fake_settle(void)
{
	while (flush_work(&courier))
		;
}

struct rdma_cm_id *fake_create_id(struct net *net, rdma_cm_event_handler handler,
				  void *context, enum rdma_ucm_port_space space,
				  enum ib_qp_type type)
{
	return fake_may_fail() ? ERR_PTR(-ENOMEM) : &new_id(handler, context)->id;
}

void fake_release_destroy(void)
{
	WRITE_ONCE(fake.hold_destroy, false);
	WRITE_ONCE(fake.hold_qp_destroy, false);
	wake_up_all(&destroy_gate);
}

void fake_await_release(const bool *hold)
{
	atomic_inc(&fake.held_destroys);
	wait_event(destroy_gate, !READ_ONCE(*hold));
	atomic_dec(&fake.held_destroys);
}

void fake_destroy_id(struct rdma_cm_id *cm_id)
{
	struct fake_id *id = to_id(cm_id);

	if (!id->listening && cm_id->context)
		fake_await_release(&fake.hold_destroy);
	guard(mutex)(&id->handler_lock);
	if (id->destroyed || cm_id->qp)
		fake_violation("id destroyed twice, or before its QP");
	id->destroyed = true;
	id->listening = false;
	atomic_dec(&fake.objects);
}

int fake_bind_addr(struct rdma_cm_id *id, struct sockaddr *addr)
{
	*source(id) = *(struct sockaddr_in *)addr;
	return fake_may_fail();
}

int fake_listen(struct rdma_cm_id *id, int backlog)
{
	if (fake_listener(ntohl(source(id)->sin_addr.s_addr)))
		return -EADDRINUSE;
	to_id(id)->listening = !fake_may_fail();
	return to_id(id)->listening ? 0 : -ENOMEM;
}

static int answer_with(struct rdma_cm_id *id, enum rdma_cm_event_type type,
		       const void *data, u8 length)
{
	if (fake_may_fail())
		return -ENOMEM;
	queue_event(to_id(id), type, 0, data, length);
	return 0;
}

int fake_resolve_addr(struct rdma_cm_id *id, struct sockaddr *from,
		      const struct sockaddr *to, unsigned long timeout_ms)
{
	int err;

	*target(id) = *(const struct sockaddr_in *)to;
	err = answer_with(id, RDMA_CM_EVENT_ADDR_RESOLVED, NULL, 0);
	WRITE_ONCE(fake.resolve_ms, timeout_ms);
	return err;
}

int fake_resolve_route(struct rdma_cm_id *id)
{
	return answer_with(id, RDMA_CM_EVENT_ROUTE_RESOLVED, NULL, 0);
}

static void check_retries(struct rdma_cm_id *id, const struct rdma_conn_param *param)
{
	if (id->qp->srq && param->rnr_retry_count != 7)
		fake_violation("the peer would give up on an empty shared queue");
}

int fake_connect_locked(struct rdma_cm_id *id, struct rdma_conn_param *param)
{
	lockdep_assert_held(&to_id(id)->handler_lock);
	if (to_id(id)->connecting || param->private_data_len > 56)
		fake_violation("bad connect");
	check_retries(id, param);
	to_id(id)->connecting = true;
	if (fake.silent_cm) {
		guard(mutex)(&fake_lock);
		fake_join_qps(id->qp, NULL);
	}
	return answer_with(id, RDMA_CM_EVENT_CONNECT_REQUEST, param->private_data,
			   param->private_data_len);
}

int fake_connect(struct rdma_cm_id *id, struct rdma_conn_param *param)
{
	guard(mutex)(&to_id(id)->handler_lock);
	if (fake.connect_blocks) {
		fake.blocked_connects++;
		return msleep_interruptible(40 * MSEC_PER_SEC) ? -EINTR : -ETIMEDOUT;
	}
	return fake_connect_locked(id, param);
}

int fake_accept(struct rdma_cm_id *cm_id, struct rdma_conn_param *param)
{
	struct fake_id *id = to_id(cm_id), *active = id->other_end;

	lockdep_assert_held(&id->handler_lock);
	check_retries(cm_id, param);
	if (fake_may_fail()) {
		fake_reject(cm_id, NULL, 0, IB_CM_REJ_CONSUMER_DEFINED);
		return -ENOMEM;
	}
	scoped_guard(mutex, &fake_lock)
		fake_join_qps(cm_id->qp, active ? active->id.qp : NULL);
	id->accepted = true;
	queue_event(active, RDMA_CM_EVENT_ESTABLISHED, 0, param->private_data,
		    param->private_data_len);
	if (!fake.lose_established)
		queue_event(id, RDMA_CM_EVENT_ESTABLISHED, 0, NULL, 0);
	return 0;
}

int fake_reject(struct rdma_cm_id *cm_id, const void *data, u8 length, u8 reason)
{
	struct fake_id *id = to_id(cm_id);

	if (data)
		memcpy(id->reject, data, length);
	queue_event(id->other_end, RDMA_CM_EVENT_REJECTED,
		    fake.iwarp ? -ECONNRESET : reason, id->reject,
		    fake.iwarp ? length : sizeof(id->reject));
	id->disconnected = true;
	return 0;
}

int fake_disconnect(struct rdma_cm_id *cm_id)
{
	struct o2ib_conn *conn = cm_id->context;
	struct fake_id *id = to_id(cm_id);

	if (fake.iwarp && !conn->was_established && current_work() == &o2ib_lane_of(conn)->teardown)
		fake_violation("a disconnect that waits for the peer, on the closing queue");
	if (!id->disconnected && !fake.lose_disconnects)
		queue_event(id->other_end, RDMA_CM_EVENT_DISCONNECTED, 0, NULL, 0);
	id->disconnected = true;
	return 0;
}

int fake_notify(struct rdma_cm_id *id)
{
	if (fake.silent_cm)
		return -EINVAL;
	WRITE_ONCE(to_id(id)->notified, true);
	if (!fake.cm_is_behind)
		queue_event(to_id(id), RDMA_CM_EVENT_ESTABLISHED, 0, NULL, 0);
	return 0;
}

/* Back to a roomy device, with nothing left of the last test. */
void fake_reset(void)
{
	struct fake_id *id, *next;

	fake_settle();
	list_for_each_entry_safe(id, next, &ids, entry)
		kfree(id);
	INIT_LIST_HEAD(&ids);

	memset(&fake, 0, sizeof(fake));
	fake_verbs_reset();
	strscpy(fake.device.name, "fake0", sizeof(fake.device.name));
	fake.device.num_comp_vectors = 3;
	fake.device.attrs.max_qp_wr = 32768;
	fake.device.attrs.max_cqe = 65536;
	fake.device.attrs.max_srq = 1000;
	fake.device.attrs.max_srq_wr = 32767;
	fake.device.attrs.max_srq_sge = 31;
	fake.device.attrs.max_send_sge = 30;
	fake.device.attrs.max_recv_sge = 30;
	fake.device.attrs.max_fast_reg_page_list_len = 512;
	fake.device.attrs.device_cap_flags = IB_DEVICE_MEM_MGT_EXTENSIONS;
	fake.device.attrs.page_size_cap = PAGE_MASK;
	fake.port_state = IB_PORT_ACTIVE;
	fake.max_inline = 512;
	fake.max_qp_size = U32_MAX;
}
