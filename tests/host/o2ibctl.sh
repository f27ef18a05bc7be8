#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What o2ibctl does without a module: reading input, and its own documents.
# shellcheck source=tests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=tests/lib/operator.sh
. "$TOP/tests/lib/operator.sh"

make -s -C "$TOP/utils" O="$TOP/build/utils" install DESTDIR="$T/root" PREFIX=/usr
PATH=$T/root/usr/sbin:$PATH
fixtures=$TOP/tests/fixtures/config
new=$fixtures/lnetctl-2.17.yaml

settings() {
	o2ibctl import --dry-run --json "$@" | jq -r '[.nets[] | [.net, .interface,
		.peer_credits, .peer_credits_hiw, .conns_per_peer, .tos, .timeout] | join(" ")]
		| join(", ")'
}

# edited SED-SCRIPT: the settings of the 2.17 export after that edit.
edited() { sed -E "$1" "$new" | settings; }

# refused SED-SCRIPT WORDS
refused() { exits 2 "$2" o2ibctl import --dry-run <(sed -E "$1" "$new"); }

real_exports() {
	same "$(settings "$fixtures/lnetctl-2.15.yaml")" 'o2ib eth0 8 4 1 -1 50'
	same "$(settings "$new")" 'o2ib eth0 32 16 2 -1 50'
	exits 0 "skipping the section 'peer'" o2ibctl import --dry-run "$fixtures/lnetctl-2.15.yaml"
}

other_shapes() {
	same "$(settings <<-'END'
	net: [{net type: lo, local NI(s): [{nid: 0@lo}]}, {net type: tcp1},
	  {net: o2ib2, nid: 192.0.2.1@o2ib2, status: up, interfaces: {0: ib0, 1: ib1}},
	  {net type: o2ib3, tunables: {peer_credits: 16}, local NI(s): [{interfaces: [ib2]}]}]
	END
	)" 'o2ib2 ib0 8 4 1 -1 50, o2ib2 ib1 8 4 1 -1 50, o2ib3 ib2 16 8 1 -1 50'
}

as_typed() {
	local edit
	for edit in 's/$/\r/' '1s/^/\xef\xbb\xbf/' 's/$/  # note/' 's/: ([0-9-]+)$/: "\1"/' \
		's/o2ib$/O2IB0/' 's/eth0/" eth0 "/' 's/peer_credits/Peer_Credits/' '1i---'; do
		same "$edit: $(edited "$edit")" "$edit: o2ib eth0 32 16 2 -1 50"
	done
	same "$(iconv -t UTF-16 "$new" | settings)" 'o2ib eth0 32 16 2 -1 50'
}

limits() {
	same "$(edited 's/peer_credits: 32/peer_credits: 1/')" 'o2ib eth0 8 7 2 -1 50'
	same "$(edited 's/peer_credits: 32/peer_credits: 999/')" 'o2ib eth0 255 127 2 -1 50'
	same "$(edited 's/ credits: 256/ credits: 20/')" 'o2ib eth0 20 16 2 -1 50'
	same "$(edited 's/tos: -1/tos: 255/; /conns_per_peer/d')" 'o2ib eth0 32 16 1 255 50'
	exits 0 'peer_credits=1 is taken as 8' o2ibctl import --dry-run <(sed 's/s: 32/s: 1/' "$new")
	refused 's/tos: -1/tos: 256/' ':20: tos=256 is outside -1 to 255'
	refused 's/per_peer: 2/per_peer: 128/' ':19: conns_per_peer=128 is outside 0 to 127'
	refused 's/peer_credits: 32/peer_credits: 4294967304/' 'is outside'
}

mistakes() {
	refused 's/peer_credits: 32/peer_credits:/' ":8: peer_credits '': a decimal number"
	refused 's/peer_credits: 32/peer_credits: 032/' 'octal'
	refused 's/peer_credits: 32/peer_credit: 32/' ":8: there is no tunable 'peer_credit'"
	refused 's/lnd tunables/lnd tunable/' ":11: 'lnd tunable' is unknown"
	refused '20p' ':21: tos is given twice'
	refused 's/o2ib$/o2b1/' ":2: 'o2b1': the net must be"
	refused 's/0: eth0/0:eth0/' ':5:'
	refused 's/0: eth0/0:\xc2\xa0eth0/' ':5: there is a no-break space'
	refused '5{p;s/0:/1:/}' ':6: o2ib(eth0) is already on line 5'
	refused '5s/ +/\t/' ':5: this is not YAML'
	refused 's/eth0/\&name eth0/' ':5: anchors'
	refused d "no 'net:' section"
	refused '1io2iblnd: {format: 2}' ':1: format 2 is from a later release'
	exits 2 'No such file' o2ibctl import --dry-run "$T/absent"
}

absurd_files() {
	exits 2 'larger than 1 MiB' o2ibctl import --dry-run /dev/zero
	exits 2 'nested too deep' o2ibctl import --dry-run <(head -c 1000000 /dev/zero | tr '\0' '[')
	exits 2 'not UTF-8' o2ibctl import --dry-run <(printf 'net: \xff')
}

odd_names() {
	same "$(sed 's/eth0/42/' "$new" | o2ibctl import --dry-run --json | jq -c '.nets[0].interface')" '"42"'
	has "$(sed 's/eth0/true/' "$new" | o2ibctl import --dry-run --yaml)" 'interface: "true"'
}

bad_usage() {
	exits 2 'name a command' o2ibctl
	exits 2 "no command 'nets'" o2ibctl nets
	exits 2 'usage: o2ibctl net del' o2ibctl net
	exits 2 "unknown option '--frob'" o2ibctl stats --frob
	exits 2 'does not take --size' o2ibctl ping "$B" --size 1
	exits 2 'given twice' o2ibctl ping "$B" --count 1 --count 2
	exits 2 'needs its net' o2ibctl ping 192.0.2.2
	exits 2 'write KiB' o2ibctl bench put "$B" --size 4kB
	exits 2 'the range is 0 to 1048576' o2ibctl bench put "$B" --size 2M
	exits 2 'a time is in seconds' o2ibctl bench put "$B" --duration 1,5
	exits 2 '"error": "--tos 256: the range is -1 to 255"' o2ibctl net add --net o2ib --tos 256 --json
}

manual() {
	local page word flag flags
	page=$(MANWIDTH=200 LC_ALL=C man --warnings -l "$T/root/usr/share/man/man8/o2ibctl.8" 2>"$T/warnings")
	holds "$T/warnings" ''
	for word in $(offered ''); do
		has "$page" "$word"
		o2ibctl "$word" --help
	done >"$T/help"
	flags=$(grep -oE -- '--[a-z-]+' "$T/help")
	for flag in $flags; do
		# Whole, or --peer-credits-hiw would stand in for --peer-credits.
		[[ $page =~ ${flag}[^a-z-] ]] || { echo "$flag is missing" && return 1; }
	done
}

# offered WORD...: the completions of the last.
offered() {
	COMP_WORDS=(o2ibctl "$@") COMP_CWORD=$#
	_o2ibctl
	echo "${COMPREPLY[*]}"
}

completion() {
	same "$(offered d)" 'disconnect doctor'
	same "$(offered net '')" 'add del show'
	same "$(offered net add --peer)" '--peer-credits --peer-credits-hiw'
	same "$(offered bench put "$B" --layout g)" gaps
}

# shellcheck source=utils/o2ibctl.bash
. "$T/root/usr/share/bash-completion/completions/o2ibctl"

check "exports of Lustre 2.15 and 2.17 are read" real_exports
check "an export of format 1 is read" same "$(settings "$fixtures/format-1.yaml")" \
	'o2ib1 eth1 32 20 2 106 30, o2ib eth0 8 4 1 -1 50'
check "old and shortened layouts are read, and other nets skipped" other_shapes
check "files as people type them give the same settings" as_typed
check "values at and past their limits" limits
check "a mistake is named, with its line" mistakes
check "huge, deep and binary files are refused" absurd_files
check "odd interface names stay text" odd_names
check "bad usage is named" bad_usage
check "bash completion" completion
check "the man page has every command and option" manual
check "each alert rule fires when it should, and not before" \
	promtool test rules "$TOP/tests/fixtures/alerts-test.yml"
