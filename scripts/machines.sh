#!/bin/bash
# Print a folder of Debian's software for whole machines, which is fetched the first time.
#
#   machines.sh linux      Image, System.map and initrd.cpio, for arm64. With busybox as its init,
#                          it runs /bin/sh, or the command after "--" on the kernel's command line
#                          and then powers off.
#   machines.sh u-boot     u-boot.bin, for QEMU's arm64 virt
#   machines.sh firmware   what QEMU's own machines load: SeaBIOS, OpenSBI and option ROMs
#   machines.sh qemu       Debian's unpatched qemu-system-*, in usr/bin
set -euo pipefail
# shellcheck source=scripts/fetch-debs.sh
. "$(dirname "${BASH_SOURCE[0]}")/fetch-debs.sh"

# extract DEB PATTERN: print the one file of a package that fits.
extract() {
	dpkg-deb --fsys-tarfile "$1" | tar -xO --wildcards "$2"
}

write_init() {
	cat <<-'END'
		#!/bin/busybox sh
		/bin/busybox --install -s /bin
		mount -t proc proc /proc
		mount -t sysfs sysfs /sys
		mount -t devtmpfs devtmpfs /dev
		if [ $# -gt 0 ]; then sh -c "$*"; else setsid cttyhack sh; fi
		poweroff -f
	END
}

fill_linux() {
	local image
	use_suite bookworm arm64
	suite_apt download linux-image-cloud-arm64 busybox-static
	image=$(dpkg-deb --field linux-image-cloud-arm64_*.deb Depends | cut -d' ' -f1)
	suite_apt download "$image" "$image-dbg"
	extract "$image"_*.deb './boot/vmlinuz-*' | gzip -dcf >"$1/Image"
	# The image's own package has only a note in its place.
	extract "$image"-dbg_*.deb './usr/lib/debug/boot/System.map-*' >"$1/System.map"
	mkdir -p root/{bin,dev,proc,sys,tmp}
	extract busybox-static_*.deb ./bin/busybox >"$1/busybox"
	install -m 755 "$1/busybox" root/bin
	write_init >root/init
	chmod +x root/init
	(cd root && find . | cpio --quiet --create --format=newc --owner=0:0) >"$1/initrd.cpio"
}

fill_u_boot() {
	use_suite bookworm "$(dpkg --print-architecture)"
	suite_apt download u-boot-qemu
	extract u-boot-qemu_*.deb '*/qemu_arm64/u-boot.bin' >"$1/u-boot.bin"
}

fill_firmware() {
	local arch
	use_suite trixie "$(dpkg --print-architecture)"
	suite_apt download qemu-system-data seabios ipxe-qemu opensbi
	mkdir root
	unpack root ./*.deb
	find -L root/usr/share/{qemu,seabios} -maxdepth 1 -type f \
		-exec cp --no-clobber --dereference --target-directory="$1" {} +
	for arch in riscv32 riscv64; do
		cp "root/usr/lib/$arch-linux-gnu/opensbi/generic/fw_dynamic.bin" \
			"$1/opensbi-$arch-generic-fw_dynamic.bin"
	done
}

# Each program is a script that gives the real one its libraries and firmware.
fill_qemu() {
	local arch program
	arch=$(dpkg --print-architecture)
	use_suite bookworm "$arch" "deb bookworm-backports $arch"
	suite_apt install --download-only --no-install-recommends \
		--target-release bookworm-backports qemu-system-{arm,x86,riscv,mips,misc}
	mkdir -p "$1/root" "$1/usr/bin"
	unpack "$1/root" apt/cache/archives/*.deb
	# The host's C library goes with the host's loader.
	rm -f "$1"/root/lib/*/{libc,libm}.so.6
	for program in "$1"/root/usr/bin/qemu-system-*; do
		cat >"$1/usr/bin/${program##*/}" <<-END
			#!/bin/sh
			export LD_LIBRARY_PATH=$(echo "$1"/root/{usr/,}lib/*-linux-* | tr ' ' :)
			exec "$program" "\$@" -L "$1/root/usr/share/qemu" -L "$1/root/usr/share/seabios" \\
				-L "$1/root/usr/lib/ipxe/qemu"
		END
		chmod +x "$1/usr/bin/${program##*/}"
	done
}

case ${1:-} in
linux | u-boot | firmware | qemu) provide "machines/$1" "fill_${1/-/_}" ;;
*) die "name one of linux, u-boot, firmware and qemu" ;;
esac
