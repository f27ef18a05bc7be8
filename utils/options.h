/* SPDX-License-Identifier: GPL-2.0 */
/* The command line. What is wrong with it ends the program with EXIT_USAGE. */
#ifndef O2IBCTL_OPTIONS_H
#define O2IBCTL_OPTIONS_H

#include <signal.h>

#include "output.h"
#include "text.h"

/* The words that are not options; a command sees those after its name. */
extern char **operands;
extern int operand_count;

/* Set by SIGINT and SIGTERM, once catch_interrupts() has been called. */
extern sig_atomic_t interrupted;

void options_read(int argc, char **argv);
void options_allow(const char *command, const char *usage);
const char *option(const char *name);
long long option_number(const char *name, long long min, long long max,
			long long otherwise);
long long option_milliseconds(const char *name, long long otherwise);
unsigned int option_sizes(const char *name, const char *otherwise, long long max,
			  long long *list, unsigned int room);
struct o2ib_name choose(const char *what, const char *word, const char *choices);
u64 option_nid(const char *name);
u64 operand_nid(int index);
bool operand_is_all(int index);
struct o2ib_name operand_nid_or_all(int index);

__printf(1, 2) _Noreturn void usage_error(const char *template, ...);
_Noreturn void finish(int code);
void catch_interrupts(void);
void pause_for(long long ms);
double now_seconds(void);

#endif
