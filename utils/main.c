// SPDX-License-Identifier: GPL-2.0
/* o2ibctl: configures, watches and diagnoses o2iblnd. */
#include <string.h>

#include "commands.h"

#define MANY	INT_MAX
#define MORE	"\n        "

static const struct command {
	const char *name;
	int (*run)(void);
	int min_operands;
	int max_operands;
	const char *usage;
	const char *summary;
	const char *example;
} commands[] = {
	{ "net add", run_net_add, 0, 0,
	  "--net NET [--if NAME,...] [--wait] [--peer-credits N]" MORE
	  "[--peer-credits-hiw N] [--conns-per-peer N] [--tos N] [--timeout S]",
	  "add a net on an interface", "--net o2ib0 --if ib0" },
	{ "net del", run_net_del, 0, 0, "--net NET [--if NAME,...]",
	  "delete a net, or some of its interfaces", "--net o2ib0" },
	{ "net show", run_net_show, 0, 0, "[--net NET] [--verbose]",
	  "show nets, with the settings in force", "--net o2ib0 --verbose" },
	{ "list_nids", run_list_nids, 0, 0, "", "list this node's NIDs", "" },
	{ "peer show", run_peer_show, 0, 1, "[NID] [--failed] [--verbose]", "show peers", "" },
	{ "conn show", run_conn_show, 0, 1, "[NID] [--verbose]",
	  "show connections, with their agreed limits", "192.0.2.2@o2ib" },
	{ "disconnect", run_disconnect, 1, 1, "NID|all",
	  "close a peer's connections", "192.0.2.2@o2ib" },
	{ "ping", run_ping, 1, 1, "NID [--count N] [--interval S] [--timeout S] [--source NID]",
	  "ask a node for its NIDs, and time the answer", "192.0.2.2@o2ib --count 3" },
	{ "bench", run_bench, 2, 2,
	  "put|get|ping NID [--size SIZES] [--concurrency N]" MORE
	  "[--duration S] [--count N] [--verify] [--histogram] [--timeout S]" MORE
	  "[--keep-going] [--miss] [--no-full-reply] [--remote-size SIZE]" MORE
	  "[--offset SIZES] [--layout pages|contiguous|gaps]" MORE
	  "[--remote-offset SIZES] [--remote-layout pages|contiguous|gaps]",
	  "measure and check transfers (needs o2iblnd_selftest at both ends)",
	  "put 192.0.2.2@o2ib --size 4K..1M --duration 2 --verify" },
	{ "doctor", run_doctor, 0, MANY, "[NID...] [--local] [--timeout S] [--deadline S]",
	  "check this node, and the path to each peer", "192.0.2.2@o2ib" },
	{ "stats", run_stats, 0, 0, "", "show counters, summed over the nets", "" },
	{ "stats reset", run_stats_reset, 0, 0, "", "set all counters to zero", "" },
	{ "top", run_top, 0, 0, "[--interval S] [--count N]",
	  "watch the connections' rates, busiest first", "--interval 2" },
	{ "metrics", run_metrics, 0, 0, "", "print counters as Prometheus text",
	  ">o2iblnd.prom" },
	{ "get_param", run_get_param, 1, MANY, "PATTERN... [--values]",
	  "read parameters and sysfs files", "timeout 'conns.*.state'" },
	{ "set_param", run_set_param, 1, MANY, "PATTERN=VALUE...",
	  "change parameters, all or none", "timeout=30 'nets.*.tos=106'" },
	{ "fault add", run_fault_add, 2, 2,
	  "drop|delay|disconnect|break NID|all [--every N]" MORE "[--count N] [--delay S]",
	  "disturb what arrives from a peer, for testing", "drop 192.0.2.2@o2ib --every 10" },
	{ "fault del", run_fault_del, 1, 1, "ID|all", "delete fault rules", "all" },
	{ "fault list", run_fault_list, 0, 0, "", "show fault rules", "" },
	{ "import", run_import, 0, 1, "[FILE] [--dry-run] [--wait]",
	  "apply the nets of our or lnetctl's export, all or none", "/etc/lnet.conf --dry-run" },
	{ "export", run_export, 0, 0, "", "print the nets as a file for import",
	  ">/etc/o2iblnd.conf" },
};

#define for_each_command(command) \
	for (const struct command *command = commands; \
	     command < commands + ARRAY_SIZE(commands); command++)

static void show_overview(void)
{
	puts("usage: o2ibctl COMMAND [--json|--yaml]\n");
	for_each_command(command)
		printf("  %-13s %s\n", command->name, command->summary);
	puts("\nFor example:\n"
	     "  o2ibctl net add --net o2ib0 --if ib0\n"
	     "  o2ibctl ping 192.0.2.2@o2ib\n"
	     "  o2ibctl doctor 192.0.2.2@o2ib\n\n"
	     "More: o2ibctl COMMAND --help, and man o2ibctl.");
}

/* Shows the commands that begin with @word, and says whether there were any. */
static bool show_group(FILE *out, const char *word)
{
	size_t length = strlen(word);
	bool found = false;

	for_each_command(command) {
		if (strncasecmp(command->name, word, length) ||
		    (command->name[length] && command->name[length] != ' '))
			continue;
		fprintf(out, "%susage: o2ibctl %s%s%s\n    To %s, as in\n    o2ibctl %s%s%s\n",
			found ? "\n" : "", command->name, *command->usage ? " " : "",
			command->usage, command->summary, command->name,
			*command->example ? " " : "", command->example);
		found = true;
	}
	return found;
}

/* Returns how many operands spell @name, or 0. */
static int words_of(const char *name)
{
	char *rest = strdupa(name), *word;
	int count;

	for (count = 0; (word = strsep(&rest, " ")); count++)
		if (count == operand_count || strcasecmp(word, text_trim(operands[count])))
			return 0;
	return count;
}

static const struct command *take_command(void)
{
	const struct command *best = NULL;
	int most = 0;

	for_each_command(command) {
		if (words_of(command->name) > most) {
			best = command;
			most = words_of(command->name);
		}
	}
	operands += most;
	operand_count -= most;
	return best;
}

static int show_help(const char *topic)
{
	format = FORMAT_NONE;
	if (!topic)
		show_overview();
	else if (!show_group(stdout, topic))
		usage_error("there is no command '%s'; try o2ibctl --help", topic);
	return EXIT_OK;
}

static int dispatch(void)
{
	const struct command *command;

	if (option("version")) {
		set_text(report, "version", O2IB_VERSION_STRING);
		say("o2ibctl %s\n", O2IB_VERSION_STRING);
		return EXIT_OK;
	}
	if (words_of("help"))
		return show_help(operands[1]);

	command = take_command();
	if (option("help"))
		return show_help(command ? command->name : operands[0]);
	if (!command && !operand_count)
		usage_error("name a command; try o2ibctl --help");
	if (!command && show_group(stderr, operands[0]))
		usage_error("'%s' needs one of the words above", operands[0]);
	if (!command)
		usage_error("there is no command '%s'; try o2ibctl --help", operands[0]);

	options_allow(command->name, command->usage);
	if (operand_count > command->max_operands)
		usage_error("%s does not take '%s'", command->name,
			    operands[command->max_operands]);
	if (operand_count < command->min_operands)
		usage_error("%s needs more, as in: o2ibctl %s %s", command->name,
			    command->name, command->example);
	return command->run();
}

int main(int argc, char **argv)
{
	report = json_object_new_object();
	options_read(argc, argv);
	finish(dispatch());
}
