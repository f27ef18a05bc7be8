// SPDX-License-Identifier: GPL-2.0
/*
 * A session is on the list until it is retired, which unlinks its buffers. It
 * is freed, and its memory stops counting, with the last of their events.
 */
#include <linux/kref.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/workqueue.h>
#include <o2iblnd/o2iblnd.h>

#include "area.h"
#include "target.h"

#define MAX_SESSIONS	256
#define CROWDED_IDLE	(5 * HZ)	/* the idle limit once room is short */

static unsigned int target_memory_mb = 256;
module_param(target_memory_mb, uint, 0644);
MODULE_PARM_DESC(target_memory_mb, "MiB that peers' runs may hold here");

static unsigned int idle_timeout = 120;
module_param(idle_timeout, uint, 0644);
MODULE_PARM_DESC(idle_timeout, "Seconds until a silent peer's run is dropped");

struct slot {
	struct session *session;
	struct area area;
	struct o2ib_buffer *buffer;
};

struct session {
	struct list_head link;
	struct kref ref;	/* the list, and each posted buffer */
	u64 nid;
	u32 run;
	u8 attempt;
	u8 flags;
	unsigned long last_used;
	size_t footprint;
	spinlock_t lock;	/* for writing to the status */
	struct slot status;
	unsigned int slot_count;
	struct slot *slots;
};

static void expire_sessions(struct work_struct *work);

static struct o2ib_endpoint *endpoint;
static DEFINE_MUTEX(sessions_lock);
static LIST_HEAD(sessions);
static bool stopping;
static atomic_t session_count;
static atomic_long_t memory_held;
static DECLARE_DELAYED_WORK(expiry, expire_sessions);

static struct selftest_status *status_of(struct session *session)
{
	return area_start(&session->status.area);
}

static void free_session(struct kref *ref)
{
	struct session *session = container_of(ref, struct session, ref);
	unsigned int i;

	for (i = 0; i < session->slot_count; i++)
		area_free(&session->slots[i].area);
	area_free(&session->status.area);
	atomic_long_sub(session->footprint, &memory_held);
	atomic_dec(&session_count);
	kvfree(session->slots);
	kfree(session);
}

static void retire(struct session *session)
{
	unsigned int i;

	lockdep_assert_held(&sessions_lock);
	list_del(&session->link);
	for (i = 0; i < session->slot_count; i++)
		if (session->slots[i].buffer)
			o2ib_unlink(session->slots[i].buffer);
	if (session->status.buffer)
		o2ib_unlink(session->status.buffer);
	kref_put(&session->ref, free_session);
}

static void retire_idle(unsigned long limit)
{
	struct session *session, *next;

	list_for_each_entry_safe(session, next, &sessions, link)
		if (time_after(jiffies, READ_ONCE(session->last_used) + limit))
			retire(session);
}

static void expire_sessions(struct work_struct *work)
{
	mutex_lock(&sessions_lock);
	retire_idle(clamp(READ_ONCE(idle_timeout), 1U, 86400U) * HZ);
	if (!list_empty(&sessions))
		schedule_delayed_work(&expiry, HZ);
	mutex_unlock(&sessions_lock);
}

static int post_slot(struct session *session, struct slot *slot,
		     enum selftest_kind kind, u16 index, unsigned int access)
{
	struct o2ib_buffer_config config = {
		.portal = SELFTEST_PORTAL,
		.match_bits = selftest_match(kind, session->run,
					     session->attempt, index),
		.source_nid = session->nid,
		.flags = access | O2IB_BUFFER_REMOTE_OFFSET | O2IB_BUFFER_TRUNCATE,
		.context = slot,
	};
	struct o2ib_buffer *buffer;

	slot->session = session;
	area_iter(&slot->area, &config.data);
	buffer = o2ib_post(endpoint, &config);
	if (IS_ERR(buffer))
		return PTR_ERR(buffer);
	/* It has no last event before retire(), which needs our lock. */
	kref_get(&session->ref);
	slot->buffer = buffer;
	return 0;
}

static u64 memory_limit(void)
{
	return (u64)READ_ONCE(target_memory_mb) << 20;
}

static enum selftest_verdict post_data(struct session *session,
				       const struct area_shape *shape,
				       unsigned int count)
{
	bool get = session->flags & SELFTEST_GET;
	unsigned int i;
	u64 footprint;

	if (!count || count > SELFTEST_MAX_SLOTS || shape->size > O2IB_MTU ||
	    shape->offset > SELFTEST_MAX_OFFSET ||
	    shape->layout >= SELFTEST_LAYOUTS ||
	    session->flags & ~(SELFTEST_VERIFY | SELFTEST_GET))
		return SELFTEST_INVALID;

	footprint = (u64)count * area_footprint(shape);
	if (atomic_long_read(&memory_held) + footprint > memory_limit())
		return SELFTEST_NO_MEMORY;
	session->slots = kvcalloc(count, sizeof(*session->slots), GFP_KERNEL);
	if (!session->slots)
		return SELFTEST_NO_MEMORY;
	session->slot_count = count;
	session->footprint = footprint;
	atomic_long_add(footprint, &memory_held);

	for (i = 0; i < count; i++) {
		struct slot *slot = &session->slots[i];

		if (area_alloc(&slot->area, shape))
			return SELFTEST_NO_MEMORY;
		if (get && session->flags & SELFTEST_VERIFY)
			area_fill(&slot->area, session->run);
		if (post_slot(session, slot, SELFTEST_DATA, i,
			      get ? O2IB_BUFFER_GET : O2IB_BUFFER_PUT))
			return SELFTEST_NO_MEMORY;
	}
	return SELFTEST_READY;
}

static struct session *new_session(u64 nid, u32 run, u8 attempt)
{
	const struct area_shape shape = { .size = sizeof(struct selftest_status) };
	struct session *session;

	if (atomic_read(&session_count) > MAX_SESSIONS / 2 ||
	    atomic_long_read(&memory_held) > memory_limit() / 4)
		retire_idle(CROWDED_IDLE);
	if (atomic_read(&session_count) >= MAX_SESSIONS)
		return NULL;

	session = kzalloc(sizeof(*session), GFP_KERNEL);
	if (!session || area_alloc(&session->status.area, &shape)) {
		kfree(session);
		return NULL;
	}
	kref_init(&session->ref);
	spin_lock_init(&session->lock);
	session->nid = nid;
	session->run = run;
	session->attempt = attempt;
	*status_of(session) = (struct selftest_status) {
		.magic = cpu_to_le32(SELFTEST_MAGIC),
	};
	atomic_inc(&session_count);
	list_add(&session->link, &sessions);
	return session;
}

static void open_session(const struct o2ib_event *event, u32 run, u8 attempt,
			 __le64 wrong)
{
	struct session *session = new_session(event->nid, run, attempt);
	enum selftest_verdict verdict;
	struct selftest_open open;
	struct area_shape shape;

	if (!session)
		return;

	BUILD_BUG_ON(sizeof(open) != sizeof(event->hdr_data));
	memcpy(&open, &event->hdr_data, sizeof(open));
	shape.size = le32_to_cpu(open.size);
	shape.offset = le16_to_cpu(open.offset);
	shape.layout = open.layout;
	session->flags = open.flags;
	status_of(session)->wrong = wrong;

	verdict = post_data(session, &shape, event->match_bits & 0xffff);
	status_of(session)->verdict = cpu_to_le32(verdict);
	WRITE_ONCE(session->last_used, jiffies);
	if (post_slot(session, &session->status, SELFTEST_STATUS, 0,
		      O2IB_BUFFER_GET))
		retire(session);
	schedule_delayed_work(&expiry, HZ);
}

static void count(struct session *session, __le64 *counter)
{
	spin_lock(&session->lock);
	le64_add_cpu(counter, 1);
	spin_unlock(&session->lock);
}

static void audit(struct session *session)
{
	unsigned int i;

	if (!(session->flags & SELFTEST_VERIFY) || status_of(session)->verdict)
		return;

	for (i = 0; i < session->slot_count; i++) {
		const struct area *area = &session->slots[i].area;
		bool intact;

		if (session->flags & SELFTEST_GET)
			intact = area_holds(area, session->run, area->size);
		else
			intact = area_untouched_after(area, area->size);
		if (!intact)
			count(session, &status_of(session)->wrong);
		cond_resched();
	}
}

/* An attempt that failed has not asked for its findings, so the next inherits them. */
static __le64 supersede(struct session *session)
{
	__le64 wrong;

	audit(session);
	spin_lock(&session->lock);
	wrong = status_of(session)->wrong;
	spin_unlock(&session->lock);
	retire(session);
	return wrong;
}

static struct session *find_session(u64 nid, u32 run)
{
	struct session *session;

	list_for_each_entry(session, &sessions, link)
		if (session->nid == nid && session->run == run)
			return session;
	return NULL;
}

static void obey(const struct o2ib_event *event)
{
	unsigned int kind = event->match_bits >> SELFTEST_KIND_SHIFT;
	u32 run = event->match_bits >> 24;
	u8 attempt = event->match_bits >> 16;
	struct session *session = find_session(event->nid, run);

	if (kind == SELFTEST_OPEN) {
		open_session(event, run, attempt, session ? supersede(session) : 0);
	} else if (session && session->attempt == attempt) {
		if (kind == SELFTEST_AUDIT)
			audit(session);
		else
			retire(session);
	}
}

static void check_transfer(struct slot *slot, const struct o2ib_event *event)
{
	struct session *session = slot->session;
	u64 seed = le64_to_cpu((__force __le64)event->hdr_data);

	WRITE_ONCE(session->last_used, jiffies);
	if (slot == &session->status || !(session->flags & SELFTEST_VERIFY) ||
	    event->result.error)
		return;

	count(session, &status_of(session)->messages);
	if (event->type == O2IB_EVENT_PUT &&
	    !area_holds(&slot->area, seed, event->result.length))
		count(session, &status_of(session)->wrong);
}

static void handle_event(const struct o2ib_event *event)
{
	struct slot *slot = event->context;

	if (slot) {
		if (event->type != O2IB_EVENT_UNLINKED)
			check_transfer(slot, event);
		if (event->last)
			kref_put(&slot->session->ref, free_session);
	} else if (event->type == O2IB_EVENT_PUT && !event->result.error) {
		mutex_lock(&sessions_lock);
		if (!stopping)
			obey(event);
		mutex_unlock(&sessions_lock);
	}
}

int target_start(void)
{
	struct o2ib_buffer_config config = {
		.portal = SELFTEST_PORTAL,
		.ignore_bits = GENMASK_ULL(SELFTEST_KIND_SHIFT - 1, 0),
		.flags = O2IB_BUFFER_PUT | O2IB_BUFFER_REMOTE_OFFSET,
	};
	struct o2ib_buffer *buffer;
	enum selftest_kind kind;

	endpoint = o2ib_open(handle_event);
	if (IS_ERR(endpoint))
		return PTR_ERR(endpoint);

	for (kind = SELFTEST_OPEN; kind <= SELFTEST_CLOSE; kind++) {
		config.match_bits = selftest_match(kind, 0, 0, 0);
		buffer = o2ib_post(endpoint, &config);
		if (IS_ERR(buffer)) {
			target_stop();
			return PTR_ERR(buffer);
		}
	}
	return 0;
}

void target_stop(void)
{
	struct session *session, *next;

	mutex_lock(&sessions_lock);
	stopping = true;
	list_for_each_entry_safe(session, next, &sessions, link)
		retire(session);
	mutex_unlock(&sessions_lock);

	cancel_delayed_work_sync(&expiry);
	o2ib_close(endpoint);
}
