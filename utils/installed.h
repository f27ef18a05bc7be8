/* SPDX-License-Identifier: GPL-2.0 */
#ifndef O2IBCTL_INSTALLED_H
#define O2IBCTL_INSTALLED_H

/* Tells of each way in which the next load of the module would differ from this one. */
void compare_with_installed(void (*differs)(const char *step, const char *words));

#endif
