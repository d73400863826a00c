#!/bin/bash
# Install what is in a build folder, with QEMUs for some targets. DESTDIR is honoured.
#
#   install.sh BUILD PREFIX [TARGET...]
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$(realpath "$1") prefix=$(realpath --canonicalize-missing --no-symlinks "$2")
shift 2
to=${DESTDIR:-}$prefix
umask 022

# First what can fail, or take long.
qemus=()
for target in "$@"; do
	qemus+=("$("$build/qtrail" qemu "$target")")
done

cmake --install "$build" --prefix "$prefix" | sed -E '/^-- (Installing|Up-to-date|Set run|Install conf)/d'
# Those of an earlier release would not fit this plugin.
rm -rf "$to/lib/qtrail/bin" "$to/lib/qtrail/share"
if [ $# -gt 0 ]; then
	install -D -m 755 -t "$to/lib/qtrail/bin" "${qemus[@]}"
	# The GPL asks for their source. The patches and the build script are in lib/qtrail/qemu.
	install -D -m 644 "$("$root/qemu/build.sh" --tarball)" "$to/src/qtrail/qemu.tar.xz"
fi
# Since Debian 13, only the package opensbi has this firmware, and not by the name that QEMU wants.
for target in "$@"; do
	[[ $target == system-riscv* ]] || continue
	arch=${target#system-} firmware=$to/lib/qtrail/share/qemu-firmware
	mkdir -p "$firmware"
	ln -sf "/usr/lib/$arch-linux-gnu/opensbi/generic/fw_dynamic.bin" \
		"$firmware/opensbi-$arch-generic-fw_dynamic.bin"
done
if [ -z "${DESTDIR:-}" ] && [[ $prefix == /usr || $prefix == /usr/local ]]; then
	ldconfig || true
fi
