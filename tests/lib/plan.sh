# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# From test scripts and their headers to a list of runs.

# header FILE KEY DEFAULT
header() {
	local value
	value=$(sed -n "/^[^#]/q; s/^# $2: *//p" "$1")
	echo "${value:-$3}"
}

# suite_tests check|faults
suite_tests() {
	local file
	find "$TOP"/tests/{host,integration} -name '*.sh' | sort | while read -r file; do
		[ "$(header "$file" suite check)" != "$1" ] || echo "$file"
	done
}

# "make check" also runs one of so many shares of the suite "faults".
SHARES=4

# The commit picks it or, in a tarball, the version. A tarball may lie inside
# some other repository.
default_share() {
	local hash
	if [ -e "$TOP/.git" ] && hash=$(git -C "$TOP" rev-parse -q --verify HEAD 2>/dev/null); then
		echo $((0x${hash:0:7} % SHARES + 1))
	else
		echo $(($(cksum <"$TOP/VERSION" | cut -d' ' -f1) % SHARES + 1))
	fi
}

# share_tests NUMBER: dealt to and fro, the dearest first. Those are the tests on
# the debug kernel, and then those that are allowed the most time.
share_tests() {
	local file
	suite_tests faults | while read -r file; do
		echo "$(header "$file" kernels - | grep -c debug) $(header "$file" timeout 240) $file"
	done | LC_ALL=C sort -k1,1nr -k2,2nr -k3 | cut -d' ' -f3- |
		awk -v n="$SHARES" -v share="$1" '{ turn = (NR - 1) % (2 * n) }
			turn == share - 1 || turn == 2 * n - share'
}

# find_tests NAME...: a path, a test's name, or what comes before a "-" in it.
# A test that takes an hour runs only by its full name.
find_tests() {
	local name
	for name in "$@"; do
		if [[ -f $name && $name == *.sh ]]; then
			realpath "$name"
		else
			find "$TOP/tests" -mindepth 2 -maxdepth 2 ! -path '*/lib/*' \
				\( -name "$name.sh" -o -name "$name-*.sh" ! -path '*/long/*' \) | sort |
				grep . || die "there is no test named $name"
		fi
	done
}

# plan FILE: a line "KERNEL,NODES,CPUS,MEMORY PROVIDER FILE" for each run.
# Runs with the same first word share their guests.
plan() {
	local file=$1 kernels kernel provider shape
	kernels=$(header "$file" kernels 6.12)
	if [[ $kernels == none || $file == */tests/host/* ]]; then
		echo "0 - $file"
		return
	elif [ -n "${HOSTS-}" ]; then
		echo "hosts - $file"
		return
	fi
	shape=$(header "$file" nodes 2),$(header "$file" cpus 2),$(header "$file" memory 1024)
	[[ -z $KERNELS || ($kernels == *lustre* && $KERNELS != *lustre*) ]] || kernels=$KERNELS
	for kernel in $kernels; do
		for provider in ${PROVIDERS:-$(header "$file" providers rxe)}; do
			# Debian builds no siw.
			[[ $provider == siw && $kernel != debug && $kernel != */* ]] ||
				echo "$kernel,$shape $provider $file"
		done
	done
}
