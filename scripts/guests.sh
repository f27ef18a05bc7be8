#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
set -euo pipefail
# shellcheck source=scripts/lib/lab.sh
. "$(dirname "$0")/lib/lab.sh"

usage() {
	cat >&2 <<-EOF
	Guests to experiment in. They see this checkout, and what is rebuilt in it.

	usage: $0 up [KERNEL[+KERNEL] [NODES]]   reads CPUS, MEMORY and PROVIDER
	       $0 on a|b|c|d COMMAND...          reads LIMIT (seconds)
	       $0 console a|b|c|d
	       $0 monitor a|b|c|d COMMAND...
	       $0 down

	The kernel "lustre" reads LUSTRE. To pull a cable: $0 monitor a set_link eth0 off
	EOF
	exit 2
}

link=$TOP/build/guests
LAB=$(readlink "$link" || true)
case ${1-} in
up) [ ! -d "$LAB" ] || die "guests are up already" ;;
on | console | monitor) [ -d "$LAB/${2:-none}" ] || die "no such guest is up" ;;
esac

case ${1-} in
up)
	LAB=
	trap '[ -z "$LAB" ] || guests_stop' EXIT
	lab_up "${2:-6.12}" "${3:-2}"
	on_each 60 "fabric_up ${PROVIDER:-rxe}"
	ln -sfn "$LAB" "$link"
	trap - EXIT
	;;
on) node_run "$2" "${LIMIT:-60}" "${*:3}" ;;
console) cat "$LAB/$2/console.log" ;;
monitor) monitor "${@:2}" ;;
down) [ -z "$LAB" ] || { guests_stop && rm "$link"; } ;;
*) usage ;;
esac
