# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# From test scripts and their headers to a list of runs.

# header FILE KEY DEFAULT
header() {
	local value
	value=$(sed -n "/^[^#]/q; s/^# $2: *//p" "$1")
	echo "${value:-$3}"
}

# Those of $SUITE: "check", or "faults" for the slower ones.
all_tests() {
	local file
	find "$TOP"/tests/{host,integration} -name '*.sh' | sort | while read -r file; do
		[ "$(header "$file" suite check)" != "${SUITE:-check}" ] || echo "$file"
	done
}

# find_tests NAME...: a path, a test's name, or what comes before a "-" in it.
find_tests() {
	local name
	for name in "$@"; do
		if [ -f "$name" ]; then
			realpath "$name"
		else
			find "$TOP/tests" -mindepth 2 -maxdepth 2 ! -path '*/lib/*' \
				\( -name "$name.sh" -o -name "$name-*.sh" \) | sort |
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
	[[ -z $KERNELS || $kernels == *lustre* ]] || kernels=$KERNELS
	for kernel in $kernels; do
		for provider in ${PROVIDERS:-$(header "$file" providers rxe)}; do
			# Debian builds no siw.
			[[ $provider == siw && $kernel != debug && $kernel != */* ]] ||
				echo "$kernel,$shape $provider $file"
		done
	done
}
