#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Install the Debian packages that the demo or the tests need and lack.
#
# usage: setup.sh demo | bench | check | packages
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"

# PACKAGE:SIGN, where SIGN is a command or a header that shows it is there.
demo=(
	make:make gcc:gcc libc6-dev:stdio.h autoconf:autoconf pkg-config:pkg-config
	libelf-dev:libelf.h libjson-c-dev:json-c/json.h libyaml-dev:yaml.h
	qemu-system-x86:qemu-system-x86_64 busybox-static:busybox cpio:cpio
	kmod:depmod xz-utils:xz socat:socat iproute2:rdma procps:pkill jq:jq
	ibverbs-providers:ibv_devices ibverbs-utils:ibv_devices perftest:ib_write_bw
)
check=(
	"${demo[@]}"
	bc:bc bison:bison flex:flex libssl-dev:openssl/ssl.h perl:perl
	librdmacm-dev:rdma/rdma_cma.h libibverbs-dev:infiniband/verbs.h
	rdmacm-utils:rping clang:clang libclang-rt-dev:clang sparse:sparse
	shellcheck:shellcheck tshark:tshark prometheus:promtool man-db:man spin:spin
)
packages=(
	"${demo[@]}"
	git:git mmdebstrap:mmdebstrap build-essential:dpkg-buildpackage debhelper:dh
	lintian:lintian rpm:rpmbuild
)

debian() { [ -e /etc/debian_version ] && command -v apt-get >/dev/null; }

present() {
	if debian; then
		[ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]
	elif [[ $2 == *.h ]]; then
		[ -e "/usr/include/$2" ]
	else
		command -v "$2" >/dev/null
	fi
}

as_root() {
	if ((EUID == 0)); then
		"$@"
	else
		command -v sudo >/dev/null || die "there is no sudo; run as root: $*"
		sudo "$@"
	fi
}

apt_install() {
	as_root env DEBIAN_FRONTEND=noninteractive \
		apt-get install -y --no-install-recommends "$@"
}

# Only promtool is wanted of Prometheus, and its package would start a server.
unpack_promtool() {
	local dir=$CACHE/tools
	mkdir -p "$dir/bin"
	cd "$dir"
	apt-get download promtool 2>/dev/null || apt-get download prometheus
	dpkg-deb --fsys-tarfile prom*.deb |
		tar -x -C bin --strip-components=3 ./usr/bin/promtool
	rm prom*.deb
}

case ${1-} in
demo) wanted=("${demo[@]}") ;;
bench) wanted=("${demo[@]}" python3:python3 gnuplot-nox:gnuplot fio:fio) ;;
check) wanted=("${check[@]}") ;;
packages) wanted=("${packages[@]}") ;;
*) die "usage: $0 demo | bench | check | packages" ;;
esac
[ "$(uname -m)" = x86_64 ] || die "the guests need an x86-64 host"

missing=() promtool=
for entry in "${wanted[@]}"; do
	if [[ $entry == *:promtool ]]; then
		command -v promtool >/dev/null || promtool=promtool
	else
		present "${entry%:*}" "${entry#*:}" || missing+=("${entry%:*}")
	fi
done

if ! debian; then
	[ -z "${missing[*]}$promtool" ] ||
		die "install your system's equivalents of these Debian packages: ${missing[*]} $promtool"
	exit 0
fi

# Kernels are downloaded later, and that needs package lists too.
if [ -n "${missing[*]}$promtool" ] || ! apt-cache show linux-headers-amd64 &>/dev/null; then
	((EUID == 0)) || { say "Root is needed for apt-get" && as_root true; }
	step "Updating the package lists" "$CACHE/apt.log" as_root apt-get update
fi
if ((${#missing[@]})); then
	step "Installing ${missing[*]}" "$CACHE/apt.log" apt_install "${missing[@]}"
fi
if [ -n "$promtool" ]; then
	step "Unpacking promtool into $CACHE" "$CACHE/apt.log" unpack_promtool
fi
