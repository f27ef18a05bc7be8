#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The runner itself, in a copy whose kernels and hosts are mocks.
# shellcheck source=tests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

copy=$(mktemp -d)
at_exit rm -r "$copy"
(cd "$TOP" && cp -r --parents scripts/lib tests/lib tests/run "$copy")
mkdir "$copy"/tests/{host,integration}
cat >"$copy/scripts/kernel.sh" <<-'EOF'
#!/bin/sh
case $1 in
absent) exit 77 ;;
broken) exit 1 ;;
esac
mkdir -p "$CACHE/$1" && echo "$CACHE/$1"
EOF
chmod +x "$copy/scripts/kernel.sh"

# says STATUS LINE ARGUMENT...: the runner prints that line and ends so.
says() {
	local status=0
	O2IB_CACHE=$copy/cache LOGS=$copy/logs "$copy/tests/run" "${@:3}" >"$T/output" 2>&1 ||
		status=$?
	cat "$T/output"
	grep -qx "$2" "$T/output"
	((status == $1))
}

# reports KERNELS STATUS LINE: of a test that reads them.
reports() {
	cat >"$copy/tests/host/reader.sh" <<-EOF
	# reads: $1
	cached=\$(cd "\$CACHE" && echo *)
	. "\$TOP/tests/lib/test.sh"
	check "cached \$cached" test -d "\${kernel_dir[two]}"
	EOF
	says "$2" "$3" reader
}

check "the kernels that a test reads are there when it starts" reports 'one two' 0 'ok 1 - reader: cached one two'
check "one that is not on offer skips it" reports 'absent two' 0 'ok 1 - reader # SKIP .*absent.*'
check "one that does not build fails it" reports 'broken two' 1 'not ok 1 - reader: .*broken.*'

# It runs nothing. A host's kernel log is a file, to which the test adds "lines".
cat >"$copy/ssh" <<-'EOF'
#!/bin/bash
log=$TOP/$1.log
case $2 in
*'ip -4'*) echo '2: ib0 inet 192.0.2.1/24' ;;
*/dev/kmsg*) grep -o 'o2iblnd test [0-9.,]*' <<<"$2" >>"$log" ;;
*dmesg*) cat "$log" ;;
esac
EOF
chmod +x "$copy/ssh"
cat >"$copy/tests/integration/logger.sh" <<-'EOF'
. "$TOP/tests/lib/test.sh"
[ -z "${CLEAR-}" ] || : >"$TOP/two.log"
check "it logs" tee -a "$TOP/two.log" <"$TOP/lines"
EOF

# judges STATUS LINE LOGGED...: a test that passes while its second host logs those.
judges() {
	printf '[    1.000000] %s\n' "${@:3}" >"$copy/lines"
	SSH=$copy/ssh says "$1" "$2" -H 'one:ib0 two:ib0' logger
}

where='wrong bytes: from byte 1 of 2'
wrong="o2iblnd_selftest: $where" expected="o2iblnd test expects $where"
blamed="not ok 2 - logger: b.console: $where" clean='1 passed, 0 failed'
check "a wrong byte in a kernel's log fails the test" judges 1 "$blamed" "$wrong"
check "but not the next test" judges 0 "$clean" 'all is well'
check "nor one that expects it" judges 0 "$clean" "$expected" "$wrong"
check "that excuses only one" judges 1 "$blamed" "$expected" "$wrong" "$wrong"
check "and none before it" judges 1 "$blamed" "$wrong" "$expected"
check "and none elsewhere" judges 1 "${blamed}0" "$expected" "${wrong}0"
check "an expected one must come" judges 1 "not ok 2 - .*never logged: $where" "$expected"
CLEAR=1 check "a log that was cleared fails the test" judges 1 'not ok 2 - .*log is lost' quiet

# refutes COMMAND...: "fails" does not accept it.
refutes() { if fails "$@"; then return 1; fi; }

check "fails accepts a grep that finds nothing" fails grep absent /dev/null
check "but not one that finds no file" refutes grep absent "$T/absent"
check "nor a command that is not there" refutes "$T/absent"
check "nor one that succeeds" refutes true

unset SUITE SHARE

# listed [VARIABLE=VALUE...]: the scripts that the real runner would run.
listed() { env "$@" "$TOP/tests/run" -l | cut -d' ' -f3- | sort -u; }

shares_divide_the_faults() {
	local share
	listed SHARE=none >"$T/check"
	listed SUITE=faults >"$T/faults"
	for ((share = 1; share <= SHARES; share++)); do
		listed SHARE=$share >"$T/both"
		comm -12 "$T/check" "$T/both" | diff "$T/check" -
		comm -13 "$T/check" "$T/both" | tee "$T/share$share" | grep .
	done
	sort "$T"/share* | diff "$T/faults" -
	find "$TOP"/tests/{host,integration} -name '*.sh' | sort | diff - <(sort "$T"/{check,faults})
}

# evenly PATTERN: the shares differ by at most one in their scripts that match.
evenly() {
	local share counts
	mapfile -t counts < <(for share in "$T"/share*; do
		xargs -d '\n' grep -l "$1" <"$share" | wc -l
	done | sort -n)
	((counts[0] > 0 && counts[-1] - counts[0] <= 1))
}

check "each test is in make check or in just one share" shares_divide_the_faults
check "the shares are of one size" evenly '^# suite: faults'
check "and alike in their use of the debug kernel" evenly '^# kernels:.*debug'

rm "$copy"/tests/{host,integration}/*
for name in quick slow1 slow2 slow3 slow4; do
	cat >"$copy/tests/host/$name.sh" <<-EOF
	# suite: $([ $name = quick ] && echo check || echo faults)
	echo ok ran >>"\$RESULTS"
	EOF
done

# runs_share NUMBER: it says so, and does.
runs_share() {
	says 0 "# with SHARE=$1 of 4 from make faults: slow$1"
	[ "$(grep ^ok "$T/output" | xargs)" = "ok 1 - quick: ran ok 2 - slow$1: ran" ]
}

# Only the end of the short hash counts, as 16 is a multiple of 4.
commits_pick() {
	local digit
	mkdir "$copy/.git"
	for digit in 0 5 a f; do
		COMMIT=abcdef${digit}123 runs_share $((0x$digit % 4 + 1))
	done
}

mkdir "$copy/bin"
printf '#!/bin/sh\necho "${COMMIT:?}"\n' >"$copy/bin/git"
chmod +x "$copy/bin/git"
PATH=$copy/bin:$PATH
echo 0.0.0 >"$copy/VERSION"
COMMIT=0000000 check "in a tarball the version picks the share" runs_share 3
check "in a clone the commit does" commits_pick
check "unless git fails" runs_share 3
SHARE=2 COMMIT=0000000 check "SHARE overrides it" runs_share 2
SHARE=5 check "and must be one of them" says 1 'run: SHARE must be 1 to 4, or none'
