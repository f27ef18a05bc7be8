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
