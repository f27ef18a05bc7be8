#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# With an empty cache, the runner gets the kernels that a test reads before the
# test's time starts.
# shellcheck source=tests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

copy=$(mktemp -d)
at_exit rm -r "$copy"
(cd "$TOP" && cp -r --parents scripts/lib tests/lib tests/run "$copy")
mkdir "$copy/tests/host"
cat >"$copy/scripts/kernel.sh" <<-'EOF'
#!/bin/sh
case $1 in
absent) exit 77 ;;
broken) exit 1 ;;
esac
mkdir -p "$CACHE/$1" && echo "$CACHE/$1"
EOF
chmod +x "$copy/scripts/kernel.sh"

# reports KERNELS STATUS LINE: of a test that reads them.
reports() {
	local status=0
	cat >"$copy/tests/host/reader.sh" <<-EOF
	# reads: $1
	cached=\$(cd "\$CACHE" && echo *)
	. "\$TOP/tests/lib/test.sh"
	check "cached \$cached" test -d "\${kernel_dir[two]}"
	EOF
	O2IB_CACHE=$copy/cache LOGS=$copy/logs "$copy/tests/run" reader >"$T/output" || status=$?
	cat "$T/output"
	grep -qx "$3" "$T/output"
	((status == $2))
}

check "they are there when it starts" reports 'one two' 0 'ok 1 - reader: cached one two'
check "one that is not on offer skips it" reports 'absent two' 0 'ok 1 - reader # SKIP .*absent.*'
check "one that does not build fails it" reports 'broken two' 1 'not ok 1 - reader: .*broken.*'
