# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Completion for o2ibctl. Commands and options are taken from its --help.

_o2ibctl_known() {
	"$1" get_param --values "$2" 2>/dev/null
}

# PROGRAM, and the words typed so far.
_o2ibctl_choices() {
	local program=$1 commands
	shift
	commands=$("$program" --help | sed -nE '/^For example/q; s/^  ([a-z_]+( [a-z]+)?)  .*/\1/p')

	case "$*" in
	'') cut -d ' ' -f 1 <<<"$commands" ;;
	net | peer | conn | fault | stats) sed -n "s/^$1 //p" <<<"$commands" ;;
	bench) echo put get ping ;;
	'fault add') echo drop delay disconnect ;;
	*--net) _o2ibctl_known "$program" 'nets.*.net' ;;
	*--if) ls /sys/class/net ;;
	*layout) echo pages contiguous gaps ;;
	[gs]et_param*) "$program" get_param '*' 2>/dev/null | cut -d = -f 1 ;;
	import*) ;;
	*) _o2ibctl_known "$program" 'conns.*.peer_nid' ;;
	esac
}

_o2ibctl() {
	local program=${COMP_WORDS[0]} typed=("${COMP_WORDS[@]:1:COMP_CWORD-1}")
	local word=${COMP_WORDS[COMP_CWORD]} choices

	if [[ $word == -* ]]; then
		choices="--help --json --yaml $("$program" "${typed[@]:0:2}" --help 2>/dev/null |
			grep -oE -- '--[a-z-]+')"
	else
		choices=$(_o2ibctl_choices "$program" "${typed[@]}")
	fi
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word" | sort -u)
}

complete -o default -F _o2ibctl o2ibctl
