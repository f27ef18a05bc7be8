#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Bootstrap a small Debian 12 with two kernels and their headers into the
# cache, from the mirrors that this machine uses, and print its directory.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../../scripts/lib/common.sh"

kernels=(linux-{image,headers}-{,6.12-}amd64)
# Nothing that our packages or the README should bring in themselves.
tools=(systemd tiny-initramfs iproute2 ccache git sudo)

sources() {
	apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) main' \
		'Origin: Debian' 'Identifier: Packages' | grep -E ' bookworm(-security)? ' | sort -u
}

bootstrap() {
	sources | mmdebstrap --mode=root --variant=apt --include="${kernels[*]} ${tools[*]}" \
		--aptopt='APT::Get::Assume-Yes "true"' --dpkgopt=force-unsafe-io \
		bookworm "$1" -
}

[ -n "$(sources)" ] || { say "apt has no sources for Debian 12 here" && exit 77; }
# A new kernel in the archive makes a new root.
name=$({ apt-cache depends "${kernels[@]}" && echo "${tools[@]}"; } | sha256sum | cut -c1-12)
dir=$CACHE/roots/$name
mkdir -p "$CACHE/roots"
exec 9>"$dir.lock"
flock 9
if [ ! -d "$dir" ]; then
	rm -rf --one-file-system "$dir.new"
	step "Bootstrapping Debian into $dir (once)" "$dir.log" bootstrap "$dir.new"
	mv "$dir.new" "$dir"
fi
echo "$dir"
