// SPDX-License-Identifier: GPL-2.0
/* Walks the path to each peer, as far as the first thing that is wrong on it. */
#include <arpa/inet.h>
#include <errno.h>
#include <net/if_arp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "installed.h"
#include "selftest.h"

#define TIMEOUT_MS	10000
/* When no peer is named, so many are tried on each net, until one answers. */
#define SAMPLE_PEERS	3
#define PEERS_LOG	"look for this node's NID in the peer's kernel log"
#define SILENT_PEER	"check that the peer runs, that its link is up, that it has an RDMA device, and that UDP port 4791 is not filtered"
/* The IP, UDP and transport headers of a RoCE packet, and its checksum. */
#define ROCE_OVERHEAD	44

/* A cause is a net's link state, or the reason for a failed message. */
struct diagnosis {
	const char *step;
	const char *cause;
	const char *remedy;
};

/* In the order in which the module looks. */
static const struct diagnosis local_steps[] = {
	{ "interface", "no_interface", "check the name against 'ip link', and add the net again" },
	{ "address", "no_address", "give the interface its address with 'ip address add'" },
	{ "address", "link_local", "give the interface a routable address, or add the net again without waiting, which takes this one" },
	{ "link", "no_carrier", "run 'ip link set ... up', then check the cable, the switch port and, on InfiniBand, the subnet manager" },
	{ "device", "no_device", "load the adapter's RDMA driver, or add Soft-RoCE with 'rdma link add'" },
	{ "device", "no_fast_reg", "use another adapter: this one cannot register memory as o2ib needs" },
	{ "device", "device_failed", "look for the RDMA driver's errors in the kernel log, and reset the adapter or reload its driver" },
	{ "device", "point_to_point", "give the interface its address with a prefix and no peer, and check that 'rdma link' shows a device on it" },
	{ "device", "in_vrf", "take the interface out of the VRF, or use an RDMA adapter" },
	{ "port", "port_taken", "unload ko2iblnd or stop what 'rdma resource show cm_id' lists on the port" },
	{ "listener", "listen_failed", "look for the RDMA driver's errors in the kernel log" },
};

static const struct diagnosis remote_steps[] = {
	{ "peer", "no_address", "check the address, and that the peer is running and on this network" },
	{ "peer", "no_path", "check the subnet manager, and that both ports are in one partition" },
	{ "peer", "unreachable", SILENT_PEER },
	{ "peer", "connect_timeout", SILENT_PEER },
	{ "peer", "send_timeout", "check that the peer still runs, its cable, and the path to it" },
	{ "peer_listener", "no_listener", "load the module and add the net on the peer; both ends need the same 'service'" },
	{ "handshake", "refused_nid", "run 'o2ibctl list_nids' or 'lctl list_nids' on the peer, and use that net number at both ends" },
	{ "handshake", "refused_resources", "check the peer's memory, max_conns and max_peer_conns" },
	{ "route", "no_route", "add a route to the peer through the net's interface" },
	{ "small", "no_response", "the connection works, but nothing answers: " PEERS_LOG },
};

static long long exchange_ms;
static double deadline;		/* by now_seconds(); 0 for none */

/* For the next exchange with a peer; 0 if the time is up. */
static long long time_allowed(void)
{
	long long left = deadline ? (deadline - now_seconds()) * 1000 : exchange_ms;

	return left <= 0 ? 0 : left < exchange_ms ? left : exchange_ms;
}

/* The kernel's timer may end an exchange a tick before our clock does. */
static bool was_cut_short(long long timeout_ms)
{
	return timeout_ms < exchange_ms && time_allowed() < 20;
}

/* A fault outweighs something unchecked. */
static int worse(int first, int second)
{
	return first && (first != EXIT_UNCHECKED || !second) ? first : second;
}

static __printf(3, 4) void record(const char *step, const char *result,
				  const char *template, ...)
{
	json_object *row = append_object(get(report, "steps"));
	char detail[256];
	va_list args;

	va_start(args, template);
	vsnprintf(detail, sizeof(detail), template, args);
	va_end(args);
	set_text(row, "step", step);
	set_text(row, "result", result);
	set_text(row, "detail", detail);
	say("%-8s %-14s %s\n", result, step, detail);
}

static int unchecked(const char *step, const char *subject, const char *why)
{
	record(step, "skipped", "%s: %s", subject, why);
	return EXIT_UNCHECKED;
}

/* The report's own cause is the first one. */
static int found(const struct diagnosis *diagnosis, const char *subject, const char *words)
{
	record(diagnosis->step, "failed", "%s: %s", subject, words);
	if (!get(report, "cause")) {
		set_text(report, "cause", diagnosis->cause);
		set_text(report, "error", words);
		set_text(report, "remedy", diagnosis->remedy);
	}
	say("\nRemedy: %s.\n\n", diagnosis->remedy);
	return EXIT_FAILED;
}

static int check_net(json_object *net)
{
	const struct diagnosis other = {
		"net", get_text(net, "link"), "see 'o2ibctl net show', and delete the net if it is a duplicate"
	};
	const struct diagnosis *step, *end = local_steps + ARRAY_SIZE(local_steps), *failed;
	char name[64];

	snprintf(name, sizeof(name), "%s(%s)", get_text(net, "net"), get_text(net, "interface"));
	for (failed = local_steps; failed < end && !has_text(net, "link", failed->cause); failed++)
		;
	if (failed == end && !has_text(net, "link", "up"))
		return found(&other, name, get_text(net, "problem"));

	for (step = local_steps; step < failed; step++) {
		/* A step has passed once none of its causes applies. */
		if (step + 1 < end && !strcmp(step->step, step[1].step))
			continue;
		record(step->step, "ok", "%s",
		       !strcmp(step->step, "address") && get(net, "nid") ? get_text(net, "nid") :
		       !strcmp(step->step, "device") && failed == end ? get_text(net, "device") : name);
	}
	return failed == end ? EXIT_OK : found(failed, name, get_text(net, "problem"));
}

/* The latest 'net add' may say why there is none. @wanted is "" for any. */
static int explain_no_net(const char *wanted)
{
	static const struct diagnosis no_net = {
		"net", "no_net", "compare the net number with 'o2ibctl list_nids', or add the net with 'o2ibctl net add'"
	};
	json_object *refused = read_directory(SYSFS_ROOT "/refused_net");
	int code;

	if (!has_text(refused, "net", "") && (!*wanted || has_text(refused, "net", wanted))) {
		record("net", "skipped", "there is none; this is why the last one was not added");
		code = check_net(refused);
	} else if (*wanted) {
		code = found(&no_net, wanted, "this node has no interface on that net");
	} else {
		code = found(&no_net, "this node", "it has no net");
	}
	json_object_put(refused);
	return code;
}

static struct sockaddr_in address_of(u64 nid, u16 port)
{
	return (struct sockaddr_in) {
		.sin_family = AF_INET,
		.sin_port = htons(port),
		.sin_addr.s_addr = htonl(o2ib_nid_addr(nid)),
	};
}

/* Connecting a datagram socket looks the route up, and sends nothing. */
static int check_route(json_object *net, u64 nid)
{
	static const struct diagnosis no_route = {
		"route", "no_route", "check the address, or add a route to it through the net's interface"
	};
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), error = 0;
	struct sockaddr_in from, to = address_of(nid, 1);
	u64 local = 0;

	o2ib_parse_nid(get_text(net, "nid"), &local);
	from = address_of(local, 0);
	if (fd < 0 || bind(fd, (struct sockaddr *)&from, sizeof(from)))
		record("route", "skipped", "cannot look it up from here: %s", strerror(errno));
	else if (connect(fd, (struct sockaddr *)&to, sizeof(to)))
		error = errno;
	else
		record("route", "ok", "from %s", get_text(net, "nid"));
	if (fd >= 0)
		close(fd);
	return error ? found(&no_route, o2ib_nid_name(nid).s, "this node has no route to the peer") : 0;
}

/* 0 if it cannot be read. */
static long netdev_number(json_object *net, const char *file)
{
	char path[128], value[MAX_VALUE];

	snprintf(path, sizeof(path), "/sys/class/net/%s/%s", get_text(net, "netdev"), file);
	return read_value(path, value) ? atol(value) : 0;
}

/* The established connections from @net to @peer. */
static json_object *read_conns(json_object *net, const char *peer)
{
	static const char *const keys[] = { "id", "state", "local_nid", "peer_nid", "path_mtu", NULL };
	json_object *all, *conns = json_object_new_array();
	char pattern[128];

	snprintf(pattern, sizeof(pattern), SYSFS_ROOT "/conns_by_peer/%s/*", peer);
	all = read_directories(pattern, keys);
	for_each_item(conn, all)
		if (has_text(conn, "local_nid", get_text(net, "nid")) &&
		    has_text(conn, "state", "established"))
			json_object_array_add(conns, json_object_get(conn));
	json_object_put(all);
	return conns;
}

/* The end that connects chooses the path MTU, and nothing holds it to the other's. */
static int check_mtu(json_object *net, const char *peer)
{
	static const struct diagnosis too_small = {
		"mtu", "mtu_too_small", "give both ends the same MTU, and run 'o2ibctl disconnect all'"
	};
	long mtu = netdev_number(net, "mtu");
	int code = EXIT_OK;
	json_object *conns;
	char words[128];

	/* With room for the largest path MTU, no connection need be read. */
	if (netdev_number(net, "type") != ARPHRD_ETHER || mtu >= 4096 + ROCE_OVERHEAD)
		return EXIT_OK;
	conns = read_conns(net, peer);
	for_each_item(conn, conns) {
		if (code || get_number(conn, "path_mtu") + ROCE_OVERHEAD <= mtu)
			continue;
		snprintf(words, sizeof(words), "the path MTU is %lld, and %s has an MTU of %ld",
			 get_number(conn, "path_mtu"), get_text(net, "netdev"), mtu);
		code = found(&too_small, get_text(conn, "peer_nid"), words);
	}
	json_object_put(conns);
	return code;
}

static int diagnose_ping(const char *nid, json_object *answer)
{
	struct diagnosis other = { "handshake", get_text(answer, "reason"), PEERS_LOG };

	for (size_t i = 0; i < ARRAY_SIZE(remote_steps); i++)
		if (has_text(answer, "reason", remote_steps[i].cause))
			return found(&remote_steps[i], nid, get_text(answer, "error"));
	if (has_text(answer, "blame", "local"))
		other.remedy = "look at this node's kernel log, and its limits in 'o2ibctl get_param max_*'";
	return found(&other, nid, get_text(answer, "error"));
}

/* After an upgrade, the module that is still loaded may be too old to choose a source. */
static const char *source_of(json_object *net)
{
	return access(SYSFS_ROOT "/failed_peers", F_OK) ? "" : get_text(net, "nid");
}

/* A peer that is only a @sample may well be switched off, so its silence is no fault. */
static int check_ping(json_object *net, const char *nid, bool sample)
{
	long long timeout_ms = time_allowed();
	json_object *answer;
	int code;

	if (!timeout_ms)
		return unchecked("small", nid, "the deadline has passed");
	code = transact(&answer, "ping %s %lld %s", nid, timeout_ms, source_of(net));
	if (code)
		return code;
	if (get_number(answer, "errno") && (sample || was_cut_short(timeout_ms))) {
		code = unchecked("small", nid, sample ? get_text(answer, "error") : "the deadline came first");
	} else if (get_number(answer, "errno")) {
		code = diagnose_ping(nid, answer);
	} else {
		record("peer_listener", "ok", "%s", nid);
		record("handshake", "ok", "%s", nid);
		record("small", "ok", "a ping took %.3f ms", get_number(answer, "rtt_ns") / 1e6);
	}
	json_object_put(answer);
	return code;
}

/* A ping has just opened one, and its directory appears a moment later. */
static json_object *await_conns(json_object *net, const char *peer)
{
	json_object *conns = read_conns(net, peer);

	for (int tries = 100; tries && !json_object_array_length(conns); tries--) {
		json_object_put(conns);
		usleep(10000);
		conns = read_conns(net, peer);
	}
	return conns;
}

/* Replay lets a transfer succeed although it broke its connection. */
static bool has_lost_one_of(json_object *before, json_object *net, const char *peer)
{
	json_object *now = read_conns(net, peer);
	size_t kept = 0;

	for_each_item(old, before)
		for_each_item(conn, now)
			kept += get_number(conn, "id") == get_number(old, "id");
	json_object_put(now);
	return kept < json_object_array_length(before);
}

static int check_transfer(json_object *net, const char *op, const char *nid, bool *possible)
{
	static const struct diagnosis lost = {
		"large", "large_failed", "check that both ends and every switch between them have the same MTU, and that RoCE's class is lossless"
	}, damaged = {
		"large", "wrong_bytes", "stop using this path, and check the adapters' firmware and both nodes' memory"
	};
	long long timeout_ms = time_allowed();
	json_object *run, *conns;
	char plan[256];
	int code;

	*possible = false;
	if (!timeout_ms)
		return unchecked("large", nid, "the deadline has passed");
	run = json_object_new_object();
	conns = await_conns(net, nid);
	snprintf(plan, sizeof(plan), "op=%s nid=%s size=%u count=1 verify=1 timeout_ms=%lld%s%s",
		 op, nid, O2IB_MTU, timeout_ms, *source_of(net) ? " source=" : "", source_of(net));
	code = selftest_run(plan, run);
	*possible = get_number(run, "errno") != ENOPKG;
	if (get_number(run, "failed") && was_cut_short(timeout_ms))
		code = unchecked("large", nid, "the deadline came first");
	else if (!*possible)
		record("large", "skipped", "the peer does not run o2iblnd_selftest");
	else if (get_number(run, "wrong"))
		code = found(&damaged, nid, "a transfer arrived with wrong bytes");
	else if (get_number(run, "failed"))
		code = found(&lost, nid, get_text(run, "error"));
	else if (has_lost_one_of(conns, net, nid))
		code = found(&lost, nid, "the connection broke during a large transfer");
	else if (!code)
		record("large", "ok", "a %s of 1 MiB was verified", op);
	json_object_put(conns);
	json_object_put(run);
	return code;
}

static int check_bulk(json_object *net, u64 peer)
{
	struct o2ib_name nid = o2ib_nid_name(peer);
	bool possible;
	int code;

	if (!has_text(net, "owner", "portals")) {
		record("large", "skipped", "LNet owns the net: use lst");
		return EXIT_OK;
	}
	if (access("/dev/o2iblnd_selftest", F_OK)) {
		record("large", "skipped", "it needs o2iblnd_selftest at both ends");
		return EXIT_OK;
	}
	code = check_transfer(net, "put", nid.s, &possible);
	return code || !possible ? code : check_transfer(net, "get", nid.s, &possible);
}

/* From each of this node's interfaces on the peer's net. */
static int check_peer(json_object *nets, u64 peer)
{
	struct o2ib_name name = o2ib_net_name(o2ib_nid_net(peer));
	int code = EXIT_OK, rails = 0;

	for_each_item(net, nets) {
		if (!has_text(net, "net", name.s))
			continue;
		rails++;
		code = worse(code, check_net(net) ?: check_route(net, peer) ?:
				   check_ping(net, o2ib_nid_name(peer).s, false) ?:
				   check_mtu(net, o2ib_nid_name(peer).s) ?: check_bulk(net, peer));
	}
	return rails ? code : explain_no_net(name.s);
}

/* The peers that @net has now, and then those that have failed lately. */
static json_object *known_peers(json_object *net)
{
	static const char *const keys[] = { "nid", "local_nid", NULL };
	json_object *all, *failed = read_failed_peers("*"), *peers = json_object_new_object();
	char pattern[128];

	/* An interface's name may have the characters of a pattern. */
	snprintf(pattern, sizeof(pattern), SYSFS_ROOT "/nets/%s:*/peers/*", get_text(net, "net"));
	all = read_directories(pattern, keys);
	/* Not by the last failure, or our own pings would keep a retired peer in the sample. */
	for_each_item(peer, failed)
		if (get_number(peer, "down_for") < FAILURE_COUNTS_FOR)
			json_object_array_add(all, json_object_get(peer));
	for_each_item(peer, all)
		if (has_text(peer, "local_nid", get_text(net, "nid")) &&
		    !has_text(peer, "nid", get_text(net, "nid")) &&
		    json_object_object_length(peers) < SAMPLE_PEERS)
			json_object_object_add(peers, get_text(peer, "nid"), NULL);
	json_object_put(failed);
	json_object_put(all);
	return peers;
}

/* A net whose link is up may still reach nobody. The last peer that is tried decides. */
static int check_reach(json_object *net)
{
	json_object *peers = known_peers(net);
	int left = json_object_object_length(peers), code = EXIT_UNCHECKED;

	if (!left) {
		unchecked("peer", get_text(net, "nid"), "it knows of no peer: name one");
	} else if (access("/dev/o2iblnd", W_OK)) {
		unchecked("peer", get_text(net, "nid"), "trying a peer needs root");
	} else {
		struct json_object_iter peer;

		json_object_object_foreachC(peers, peer)
			if (code == EXIT_UNCHECKED)
				code = check_ping(net, peer.key, --left);
	}
	json_object_put(peers);
	return code;
}

static int check_nets(json_object *nets)
{
	int code = EXIT_OK;

	if (!json_object_array_length(nets))
		return explain_no_net("");
	for_each_item(net, nets)
		code = worse(code, check_net(net) ?: check_mtu(net, "*") ?:
				   option("local") ? EXIT_OK : check_reach(net));
	return code;
}

static void warn_of_difference(const char *step, const char *words)
{
	record(step, "warning", "%s", words);
}

static void conclude(int code)
{
	bool skipped = false;

	for_each_item(step, get(report, "steps"))
		skipped = skipped || has_text(step, "result", "skipped");
	if (code == EXIT_UNCHECKED)
		fail(code, "no fault was found, but the check is incomplete");
	else if (!code && option("local"))
		say("\nThis node's nets are up. No peer was tried.\n");
	else if (!code)
		say("\n%s\n", skipped ? "No fault was found, but note what was skipped." :
					"No fault was found.");
}

static void read_doctors_options(void)
{
	long long limit_ms = option_milliseconds("deadline", 0);

	exchange_ms = option_milliseconds("timeout", TIMEOUT_MS) ?: TIMEOUT_MS;
	deadline = limit_ms ? now_seconds() + limit_ms / 1e3 : 0;
	if (option("local") && operand_count)
		usage_error("--local tries no peer, so it takes no NID");
	for (int i = 0; i < operand_count; i++)
		if (operand_nid(i) == O2IB_NID_LO)
			usage_error("0@lo is on no network: name a peer, or nobody");
}

static int explain_no_module(void)
{
	struct diagnosis no_module = { "module", "no_module", "run 'modprobe o2iblnd'" };

	if (!access("/sys/module/ko2iblnd", F_OK) || !access("/sys/module/in_kernel_ko2iblnd", F_OK))
		no_module.remedy = "LNet is using ko2iblnd. To switch, see lustre.md; if you have, the kernel log says why it fell back";
	found(&no_module, "o2iblnd", "the module is not loaded");
	return EXIT_NO_MODULE;
}

int run_doctor(void)
{
	char version[MAX_VALUE];
	int code = EXIT_OK;
	json_object *nets;

	read_doctors_options();
	set_array(report, "steps");
	if (!read_value(SYSFS_ROOT "/version", version))
		return explain_no_module();
	record("module", "ok", "o2iblnd %s", version);
	compare_with_installed(warn_of_difference);

	nets = read_nets();
	for (int i = 0; i < operand_count; i++)
		code = worse(code, check_peer(nets, operand_nid(i)));
	if (!operand_count)
		code = check_nets(nets);
	json_object_put(nets);
	conclude(code);
	return code;
}
