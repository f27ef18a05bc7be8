/* SPDX-License-Identifier: GPL-2.0 */
/* "conn" is a connection's number in sysfs; "op" ties a message's events. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM o2iblnd

#if !defined(O2IB_CONN_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define O2IB_CONN_TRACE_H

#include <linux/tracepoint.h>

#include "conn/conn.h"

DECLARE_EVENT_CLASS(o2ib_conn_class,
		    TP_PROTO(const struct o2ib_conn *conn, const char *what, int value),
	TP_ARGS(conn, what, value),
	TP_STRUCT__entry(
		__field(u64, conn)
		__field(int, value)
		__array(char, what, 32)
	),
	TP_fast_assign(
		__entry->conn = conn->number;
		__entry->value = value;
		snprintf(__entry->what, sizeof(__entry->what), "%s", what);
	),
	TP_printk("conn=%llu %s (%d)", __entry->conn, __entry->what,
		  __entry->value)
);

#define O2IB_CONN_EVENT(name)						\
	DEFINE_EVENT(o2ib_conn_class, name,				\
		TP_PROTO(const struct o2ib_conn *conn, const char *what,\
			 int value),					\
		TP_ARGS(conn, what, value))

O2IB_CONN_EVENT(o2ib_cm_event);		/* the event and its status */
O2IB_CONN_EVENT(o2ib_state);		/* the new state */
O2IB_CONN_EVENT(o2ib_error);		/* why it closes, and the errno */
O2IB_CONN_EVENT(o2ib_post);		/* which queue, how many requests */
O2IB_CONN_EVENT(o2ib_completion);	/* the status */
O2IB_CONN_EVENT(o2ib_credit_stall);	/* which credit, how many wait */
O2IB_CONN_EVENT(o2ib_replay);		/* "resumed" and how many are repeated, or "expired" */

DECLARE_EVENT_CLASS(o2ib_wire_class,
		    TP_PROTO(const struct o2ib_conn *conn, const struct o2ib_msg *msg),
	TP_ARGS(conn, msg),
	TP_STRUCT__entry(
		__field(u64, conn)
		__field(u64, cookie)
		__field(u8, type)
		__field(u8, credits)
	),
	TP_fast_assign(
		__entry->conn = conn->number;
		__entry->cookie = msg->cookie;
		__entry->type = msg->type;
		__entry->credits = msg->credits;
	),
	TP_printk("conn=%llu type=%#x credits=%u cookie=%#llx", __entry->conn,
		  __entry->type, __entry->credits, __entry->cookie)
);

DEFINE_EVENT(o2ib_wire_class, o2ib_wire_send,
	     TP_PROTO(const struct o2ib_conn *conn, const struct o2ib_msg *msg),
	TP_ARGS(conn, msg));
DEFINE_EVENT(o2ib_wire_class, o2ib_wire_receive,
	     TP_PROTO(const struct o2ib_conn *conn, const struct o2ib_msg *msg),
	TP_ARGS(conn, msg));

DECLARE_EVENT_CLASS(o2ib_op_class,
		    TP_PROTO(const struct o2ib_attempt *op, u64 conn, const char *what),
	TP_ARGS(op, conn, what),
	TP_STRUCT__entry(
		__field(const void *, op)
		__field(u64, conn)
		__field(u64, cookie)
		__field(u32, length)
		__array(char, what, 32)
	),
	TP_fast_assign(
		__entry->op = op;
		__entry->conn = conn;
		__entry->cookie = op->cookie;
		__entry->length = op->length;
		snprintf(__entry->what, sizeof(__entry->what), "%s", what);
	),
	TP_printk("op=%p conn=%llu cookie=%#llx length=%u %s", __entry->op,
		  __entry->conn, __entry->cookie, __entry->length,
		  __entry->what)
);

DEFINE_EVENT(o2ib_op_class, o2ib_op_step,
	     TP_PROTO(const struct o2ib_attempt *op, u64 conn, const char *what),
	TP_ARGS(op, conn, what));
DEFINE_EVENT(o2ib_op_class, o2ib_op_finish,
	     TP_PROTO(const struct o2ib_attempt *op, u64 conn, const char *what),
	TP_ARGS(op, conn, what));

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH conn
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
