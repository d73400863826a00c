#!/bin/bash
# Print a folder, for -L, that holds Debian's own programs for a guest: xz, bzip2, sqlite3,
# lua5.4, python3, dash and busybox, in usr/bin. They are fetched the first time.
#
#   sysroot.sh aarch64|x86_64|riscv64
set -euo pipefail
# shellcheck source=scripts/fetch-debs.sh
. "$(dirname "${BASH_SOURCE[0]}")/fetch-debs.sh"

case ${1:-} in
aarch64) suite=bookworm arch=arm64 ;;
x86_64) suite=bookworm arch=amd64 ;;
riscv64) suite=trixie arch=riscv64 ;;
*) die "name a guest: aarch64, x86_64 or riscv64" ;;
esac

fill() {
	local root=$1 name link
	use_suite "$suite" "$arch"
	suite_apt install --download-only --no-install-recommends \
		xz-utils bzip2 sqlite3 lua5.4 python3 dash busybox
	for name in bin sbin lib lib64; do
		mkdir -p "$root/usr/$name"
		ln -s "usr/$name" "$root/$name"
	done
	unpack "$root" apt/cache/archives/*.deb
	# QEMU lets the host follow links, which would take absolute ones out of the folder.
	find "$root" -type l -lname '/*' | while read -r link; do
		ln -sfnr "$root$(readlink "$link")" "$link"
	done
	# Otherwise the loader would read the host's.
	mkdir -p "$root/etc"
	touch "$root/etc/ld.so.cache"
}

provide "sysroots/$1" fill
