# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For a test that learns its kernels only as it runs, and so boots its own guests.

# boot KERNELS
boot() {
	lab_up "$1"
	at_exit '[ ! -d "$LAB" ] || guests_stop'
}

power_off_quietly() {
	cat "$LAB/a/console.log" >>"$T/a.console"
	cat "$LAB/b/console.log" >>"$T/b.console"
	guests_stop
	fails grep -aE "$KERNEL_COMPLAINT" "$T"/[ab].console
}
