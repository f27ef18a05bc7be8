// SPDX-License-Identifier: GPL-2.0
#include <linux/errno.h>

#include "proto/reason.h"

#define REASON(word, code, who, phrase) \
	{ word, phrase, -(code), O2IB_BLAME_##who }

const struct o2ib_reason_info o2ib_reasons[O2IB_REASONS] = {
	[O2IB_OK] =
		REASON("ok", 0, NONE,
		       "success"),
	[O2IB_CANCELLED] =
		REASON("cancelled", ECANCELED, NONE,
		       "cancelled by its sender"),
	[O2IB_NO_MATCH] =
		REASON("no_match", ENODATA, REMOTE,
		       "no buffer at the peer matched"),
	[O2IB_NO_RESPONSE] =
		REASON("no_response", ETIMEDOUT, REMOTE,
		       "no ACK or REPLY came in time"),

	[O2IB_SHUTDOWN] =
		REASON("shutdown", ESHUTDOWN, LOCAL,
		       "the local interface is shutting down"),
	[O2IB_OPERATOR] =
		REASON("operator", ECONNABORTED, LOCAL,
		       "disconnected on request"),
	[O2IB_ABORTED] =
		REASON("aborted", ECONNABORTED, LOCAL,
		       "closed to get back a cancelled transfer's pages"),
	[O2IB_LINK_DOWN] =
		REASON("link_down", ENETDOWN, LOCAL,
		       "the local interface is down"),
	[O2IB_LINK_STAYED_DOWN] =
		REASON("link_stayed_down", ENOLINK, LOCAL,
		       "the local interface stayed down for too long (replay_window)"),
	[O2IB_DEVICE_REMOVED] =
		REASON("device_removed", ENODEV, LOCAL,
		       "the local RDMA device was removed"),
	[O2IB_DEVICE_CHANGED] =
		REASON("device_changed", ENETRESET, LOCAL,
		       "the local address moved to another port"),
	[O2IB_DEVICE_ERROR] =
		REASON("device_error", EIO, LOCAL,
		       "the local RDMA device reported an error"),
	[O2IB_DEVICE_TOO_SMALL] =
		REASON("device_too_small", EOPNOTSUPP, LOCAL,
		       "the local RDMA device's limits are too small"),
	[O2IB_NO_MEMORY] =
		REASON("no_memory", ENOMEM, LOCAL,
		       "this node is out of memory or RDMA resources"),
	[O2IB_NO_NET] =
		REASON("no_net", ENETUNREACH, LOCAL,
		       "this node has no interface on that net"),
	[O2IB_NO_ROUTE] =
		REASON("no_route", ENETUNREACH, LOCAL,
		       "this node has no route to the peer"),
	[O2IB_NO_PORT] =
		REASON("no_port", EADDRINUSE, LOCAL,
		       "this node has no free source port"),
	[O2IB_MAP_FAILED] =
		REASON("map_failed", EFAULT, LOCAL,
		       "the buffer could not be mapped for the device"),
	[O2IB_CANNOT_COPY] =
		REASON("cannot_copy", EFAULT, LOCAL,
		       "GPU memory needs RDMA, and the peer chose to copy; on a GPU node, set large_messages=0"),
	[O2IB_NO_REGION] =
		REASON("no_region", ENOMEM, LOCAL,
		       "the local RDMA device had no memory region free in time"),
	[O2IB_REGION_TOO_SMALL] =
		REASON("region_too_small", EMSGSIZE, LOCAL,
		       "the transfer is larger than a memory region of the local RDMA device"),
	[O2IB_CM_FAILED] =
		REASON("cm_failed", EIO, LOCAL,
		       "the local connection manager failed"),
	[O2IB_QUEUE_FULL] =
		REASON("queue_full", ENOBUFS, LOCAL,
		       "too many messages are queued (max_queued)"),
	[O2IB_CONN_LIMIT] =
		REASON("conn_limit", EMFILE, LOCAL,
		       "too many connections (max_conns)"),
	[O2IB_PEER_CONN_LIMIT] =
		REASON("peer_conn_limit", EMFILE, LOCAL,
		       "too many connections to this peer (max_peer_conns)"),
	[O2IB_HALF_OPEN_LIMIT] =
		REASON("half_open_limit", EMFILE, LOCAL,
		       "too many handshakes are unfinished (max_half_open)"),

	[O2IB_NO_ADDRESS] =
		REASON("no_address", EHOSTUNREACH, NETWORK,
		       "nobody answers at the peer's address"),
	[O2IB_NO_PATH] =
		REASON("no_path", EHOSTUNREACH, NETWORK,
		       "the fabric has no path to the peer"),
	[O2IB_UNREACHABLE] =
		REASON("unreachable", EHOSTUNREACH, NETWORK,
		       "the peer became unreachable"),
	[O2IB_CONNECT_TIMEOUT] =
		REASON("connect_timeout", ETIMEDOUT, NETWORK,
		       "the peer is silent: the handshake timed out"),
	[O2IB_SEND_TIMEOUT] =
		REASON("send_timeout", ETIMEDOUT, NETWORK,
		       "the peer is silent: a send was not acknowledged"),
	[O2IB_BROKEN] =
		REASON("broken", ECONNRESET, NETWORK,
		       "the connection broke"),
	[O2IB_OUT_OF_SEQUENCE] =
		REASON("out_of_sequence", ECONNRESET, NETWORK,
		       "a send arrived twice, or empty"),
	[O2IB_NOT_RESUMED] =
		REASON("not_resumed", ECONNRESET, NETWORK,
		       "the connection broke, and no other came in time (replay_window)"),

	[O2IB_DISCONNECTED] =
		REASON("disconnected", ECONNRESET, REMOTE,
		       "the peer disconnected"),
	[O2IB_PEER_RESTARTED] =
		REASON("peer_restarted", ESTALE, REMOTE,
		       "the peer has restarted"),
	[O2IB_PEER_FAILED] =
		REASON("peer_failed", EREMOTEIO, REMOTE,
		       "the peer could not complete the transfer"),
	[O2IB_PEER_CANNOT_MAP] =
		REASON("peer_cannot_map", EREMOTEIO, REMOTE,
		       "the transfer is larger than a memory region of the peer: see its log"),
	[O2IB_PEER_NOT_READY] =
		REASON("peer_not_ready", ENOBUFS, REMOTE,
		       "the peer had no receive buffer ready"),
	[O2IB_PEER_QP_ERROR] =
		REASON("peer_qp_error", EREMOTEIO, REMOTE,
		       "an RDMA operation with the peer was refused"),
	[O2IB_CREDIT_TIMEOUT] =
		REASON("credit_timeout", ETIMEDOUT, REMOTE,
		       "the peer returned no credit in time"),
	[O2IB_ANSWER_TIMEOUT] =
		REASON("answer_timeout", ETIMEDOUT, REMOTE,
		       "the peer did not answer in time"),
	[O2IB_NO_LISTENER] =
		REASON("no_listener", ECONNREFUSED, REMOTE,
		       "nothing listens at the peer: is its net up?"),
	[O2IB_REFUSED] =
		REASON("refused", ECONNREFUSED, REMOTE,
		       "the peer refused the connection: see its log"),
	[O2IB_REFUSED_NID] =
		REASON("refused_nid", ECONNREFUSED, REMOTE,
		       "the peer does not have that NID: check the net number"),
	[O2IB_REFUSED_RESOURCES] =
		REASON("refused_resources", ECONNREFUSED, REMOTE,
		       "the peer is out of resources or at a limit"),
	[O2IB_REFUSED_VERSION] =
		REASON("refused_version", EPROTONOSUPPORT, REMOTE,
		       "the peer does not speak protocol version 2"),
	[O2IB_REFUSED_DEPTH] =
		REASON("refused_depth", ECONNREFUSED, REMOTE,
		       "the peer refused our queue depth"),
	[O2IB_REFUSED_FRAGS] =
		REASON("refused_frags", ECONNREFUSED, REMOTE,
		       "the peer refused our fragment limit"),
	[O2IB_REFUSED_RACE] =
		REASON("refused_race", ECONNREFUSED, REMOTE,
		       "the peer says that it is connecting to us"),
	[O2IB_REFUSED_STALE] =
		REASON("refused_stale", ECONNREFUSED, REMOTE,
		       "the peer holds an older connection"),

	[O2IB_BAD_LENGTH] =
		REASON("bad_length", EPROTO, REMOTE,
		       "the peer sent a message of a wrong length"),
	[O2IB_BAD_MAGIC] =
		REASON("bad_magic", EPROTO, REMOTE,
		       "the peer does not speak the o2ib protocol"),
	[O2IB_BAD_VERSION] =
		REASON("bad_version", EPROTO, REMOTE,
		       "the peer sent a protocol version other than 2"),
	[O2IB_BAD_CHECKSUM] =
		REASON("bad_checksum", EBADMSG, REMOTE,
		       "the peer sent a wrong checksum"),
	[O2IB_BAD_TYPE] =
		REASON("bad_type", EPROTO, REMOTE,
		       "the peer sent an unexpected message type"),
	[O2IB_BAD_SOURCE] =
		REASON("bad_source", EPROTO, REMOTE,
		       "the peer sent a wrong source NID"),
	[O2IB_BAD_ADDRESS] =
		REASON("bad_address", EPROTO, REMOTE,
		       "the peer's NID is not its address (allow_nid_mismatch)"),
	[O2IB_BAD_PORT] =
		REASON("bad_port", EACCES, REMOTE,
		       "the peer's port is not privileged (require_privileged_port)"),
	[O2IB_BAD_DESTINATION] =
		REASON("bad_destination", EPROTO, REMOTE,
		       "the peer addressed a NID that is not here"),
	[O2IB_BAD_STAMP] =
		REASON("bad_stamp", ESTALE, REMOTE,
		       "the peer sent a wrong incarnation stamp"),
	[O2IB_BAD_LIMITS] =
		REASON("bad_limits", EPROTO, REMOTE,
		       "the peer sent impossible connection limits"),
	[O2IB_BAD_HEADER] =
		REASON("bad_header", EPROTO, REMOTE,
		       "the peer sent a bad LNet header"),
	[O2IB_BAD_DESCRIPTOR] =
		REASON("bad_descriptor", EPROTO, REMOTE,
		       "the peer sent a bad RDMA descriptor"),
	[O2IB_BAD_COOKIE] =
		REASON("bad_cookie", EPROTO, REMOTE,
		       "the peer answered a request that we did not make"),
	[O2IB_BAD_STATUS] =
		REASON("bad_status", EPROTO, REMOTE,
		       "the peer reported more bytes than the buffer holds"),
	[O2IB_BAD_CREDITS] =
		REASON("bad_credits", EPROTO, REMOTE,
		       "the peer returned credits that it did not hold"),
	[O2IB_BAD_OVERSPEND] =
		REASON("bad_overspend", EPROTO, REMOTE,
		       "the peer sent a message without a credit"),
	[O2IB_BAD_INVALIDATION] =
		REASON("bad_invalidation", EPROTO, REMOTE,
		       "the peer sent an invalidation of the wrong key"),
	[O2IB_BAD_COUNT] =
		REASON("bad_count", EPROTO, REMOTE,
		       "the peer sent an impossible count of messages"),
	[O2IB_BAD_PING] =
		REASON("bad_ping", EPROTO, REMOTE,
		       "the peer sent malformed ping data"),
	[O2IB_TOO_DEEP] =
		REASON("too_deep", EPROTO, REMOTE,
		       "the peer asked for a deeper queue than ours"),
};

struct o2ib_result o2ib_make_result(enum o2ib_reason reason, u32 length)
{
	const struct o2ib_reason_info *info = &o2ib_reasons[reason];

	return (struct o2ib_result) {
		.error = info->error,
		.blame = info->blame,
		.length = reason == O2IB_OK ? length : 0,
		.cause = info->text,
	};
}
