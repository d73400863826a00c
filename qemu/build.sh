#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Print the path of a QEMU, building it into the user's cache if need be.
#
#   build.sh [--stock] TARGET...   TARGET is like aarch64 or system-aarch64
#   build.sh --source              the unpatched source tree
#   build.sh --tarball             the same, packed
#
# Stock and patched builds are configured alike, so they can be compared.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cache=${QTRAIL_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/qtrail}

die() {
	echo "qtrail: $*" >&2
	exit 2
}

# shellcheck source=scripts/apt-private.sh
. "$here/../scripts/apt-private.sh"
# shellcheck source=qemu/fetch.sh
. "$here/fetch.sh"
# shellcheck source=qemu/system.sh
. "$here/system.sh"

flags=(--python=/usr/bin/python3 --without-default-features --enable-plugins --enable-tcg
	--enable-capstone --enable-attr --disable-download --disable-docs --disable-install-blobs
	--disable-debug-info --disable-werror --disable-tools)

# Targets that share one build tree, and so most of their objects.
common_user=(aarch64 arm i386 loongarch64 m68k mips mips64el mipsel ppc ppc64le riscv32
	riscv64 s390x sparc64 x86_64)
common_system=(aarch64 arm i386 loongarch64 mips riscv32 riscv64 x86_64)

# Print what tells one state of the source, its patches and its flags from another.
source_key() {
	{
		stat -L -c '%s' "$tarball"
		head -c 65536 "$tarball"
		echo "${flags[*]}"
		[ "$flavour" = stock ] ||
			(cd "$here" && find -L patches overlay -type f | LC_ALL=C sort | xargs cat)
	} | sha256sum | cut -c1-12
}

# Bring $1/src up to date. Files that did not change keep their times, so a new
# patch rebuilds only what it touches.
prepare_source() {
	local tree=$1 flavour=$2 key=$3 patch
	[ "$(cat "$tree/key" 2>/dev/null)" != "$key" ] || return 0
	rm -rf "$tree/key" "$tree/new"
	mkdir -p "$tree/new"
	tar -xf "$tarball" -C "$tree/new" --strip-components=1 --exclude='*/roms/*'
	[[ $(cat "$tree/new/VERSION") == 10.0.* ]] || die "$tarball is not QEMU 10.0.x"
	if [ "$flavour" = patched ]; then
		cp -R "$here/overlay/." "$tree/new"
		for patch in "$here"/patches/*.patch; do
			patch --silent --no-backup-if-mismatch -p1 -d "$tree/new" <"$patch" >&2 ||
				die "${patch##*/} does not apply to $tarball"
		done
	fi
	[ "$(source_key)" = "$key" ] || die "$here changed before QEMU could be built; try again"
	rsync --recursive --links --perms --checksum --delete --exclude=/configs/devices/qtrail \
		"$tree/new/" "$tree/src"
	rm -rf "$tree/new"
	echo "$key" >"$tree/key"
}

# compile TREE BUILD-FOLDER CONFIGURE-TARGETS NINJA-TARGET...
compile() {
	local tree=$1 build=$2 list=$3 cc=${CC:-cc} extra=()
	shift 3
	use_private_meson "$tree/src"
	if command -v ccache >/dev/null; then
		cc="ccache $cc"
		export CCACHE_BASEDIR=$tree CCACHE_NOHASHDIR=1
	fi
	[[ $list != *-softmmu* ]] || configure_system "$tree/src" "${list%%-*}"
	mkdir -p "$build"
	local wanted="${flags[*]} $list${extra[*]:+ ${extra[*]}}"
	if [ "$(cat "$build/flags" 2>/dev/null)" != "$wanted" ]; then
		(cd "$build" && ../src/configure --cc="$cc" "${flags[@]}" "${extra[@]}" \
			--target-list="$list") || return
		echo "$wanted" >"$build/flags"
	fi
	ninja -C "$build" "$@"
}

# Print the path of one QEMU.
provide() {
	local target=$1 name=$1 mode=user suffix=linux-user common=("${common_user[@]}")
	if [[ $target == system-* ]]; then
		name=${target#system-} mode=system suffix=softmmu common=("${common_system[@]}")
	fi
	[[ $name =~ ^[a-z0-9_]+$ ]] || die "not a QEMU target: $target"
	local program=$cache/bin/$flavour-$key/qemu-$target
	[ $mode = user ] || program=$cache/bin/$flavour-$key-$(system_key "$name")/qemu-$target
	if [ ! -x "$program" ]; then
		local build=$tree/$mode list
		if [[ " ${common[*]} " != *" $name "* ]] || { [ $mode = system ] && ! is_trimmed "$name"; }; then
			build=$tree/$mode-$name common=("$name")
		fi
		list=$(IFS=,; echo "${common[*]/%/-$suffix}")
		lock
		prepare_source "$tree" "$flavour" "$key"
		[ -f "$tree/src/configs/targets/$name-$suffix.mak" ] ||
			die "QEMU has no target $target; it has: $(known_targets)"
		if [ ! -x "$program" ]; then
			echo "Building $flavour qemu-$target; the first takes a few minutes" >&2
			compile "$tree" "$build" "$list" "qemu-$target" >"$tree/log" 2>&1 || {
				tail -n 30 "$tree/log" >&2
				die "qemu-$target did not build; see $tree/log, and run 'make deps'"
			}
			[ $mode = user ] || install_firmware
			install -D "$build/qemu-$target" "$program.new"
			mv "$program.new" "$program"
		fi
	fi
	echo "$program"
}

known_targets() {
	(cd "$tree/src/configs/targets" && echo ./*-linux-user.mak ./*-softmmu.mak) |
		sed -E 's|\./||g; s/-linux-user\.mak//g; s/([a-z0-9_]+)-softmmu\.mak/system-\1/g'
}

# One build at a time in a cache; released when the script ends.
lock() {
	exec 9>"$cache/lock"
	flock 9
}

flavour=patched
case ${1:-} in
--stock) flavour=stock && shift ;;
--source) flavour=stock ;;
esac
[ $# -gt 0 ] || die "name a target, such as aarch64 or system-aarch64"

mkdir -p "$cache"
tarball=$(source_tarball)
[ "$1" != --tarball ] || { echo "$tarball" && exit; }
tree=$cache/$flavour
key=$(source_key)

if [ "$1" = --source ]; then
	[ "$(cat "$tree/key" 2>/dev/null)" = "$key" ] || { lock && prepare_source "$tree" stock "$key"; }
	echo "$tree/src"
	exit
fi
for target in "$@"; do
	provide "$target"
done
