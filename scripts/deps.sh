#!/bin/bash
# Install the Debian packages that some goals need and that this machine lacks.
#
#   deps.sh GOAL...   build, qemu, demo, lint, test, test-all or bench
set -euo pipefail

# cross TRIPLET:DEBIAN-ARCH...: the compiler and C library for those guests.
cross() {
	local guest
	for guest in "$@"; do
		if [ "${guest#*:}" != "$host" ]; then
			echo "gcc-${guest%:*} libc6-dev-${guest#*:}-cross"
		fi
	done
}

is_debian_12() {
	grep -qsx VERSION_CODENAME=bookworm /etc/os-release
}

packages_for() {
	case $1 in
	build)
		echo gcc libc6-dev cmake ninja-build pkg-config libzstd-dev libxxhash-dev \
			libelf-dev libdw-dev libdebuginfod-dev libbpf-dev libcapstone-dev libiberty-dev libjansson-dev \
			zlib1g-dev liblzma-dev libbz2-dev libxml2-dev libutf8proc-dev libglib2.0-dev lowdown
		;;
	qemu)
		echo python3-venv libglib2.0-dev libfdt-dev libslirp-dev libcapstone-dev flex bison ninja-build \
			rsync patch ccache xz-utils bzip2 debian-archive-keyring dpkg-dev curl ca-certificates
		;;
	demo) cross aarch64-linux-gnu:arm64 ;;
	lint)
		echo git g++ flake8 mypy python3-numpy shellcheck libcmocka-dev
		# Elsewhere clang14.sh fetches them.
		! is_debian_12 || echo clang-format-14 clang-tidy-14
		;;
	test)
		echo python3-numpy python3-pandas python3-distributed python3-pip python3-wheel \
			python3-setuptools man-db zsh
		echo g++ libcmocka-dev python3-pytest python3-pytest-timeout python3-pytest-xdist \
			python3-xxhash python3-zstandard libclang-rt-19-dev \
			clang-19 lld-19 llvm-19 zstd valgrind lcov gdb-multiarch lldb chromium golang-go \
			mold libc6-dbg dwz strace cpio musl-tools
		is_debian_12 || echo binutils-gold-{x86-64-linux-gnu,arm-linux-gnueabihf}
		[ "$host" = arm64 ] || echo g++-aarch64-linux-gnu
		[ "$host" = armhf ] || echo g++-arm-linux-gnueabihf
		cross x86-64-linux-gnu:amd64 aarch64-linux-gnu:arm64 arm-linux-gnueabihf:armhf \
			riscv64-linux-gnu:riscv64 mips-linux-gnu:mips
		;;
	test-all)
		echo nodejs default-jdk-headless gcc-arm-none-eabi libnewlib-arm-none-eabi
		cross i686-linux-gnu:i386 mipsel-linux-gnu:mipsel mips64el-linux-gnuabi64:mips64el \
			powerpc64le-linux-gnu:ppc64el powerpc-linux-gnu:powerpc \
			s390x-linux-gnu:s390x sparc64-linux-gnu:sparc64 m68k-linux-gnu:m68k
		;;
	bench)
		echo python3 python3-numpy valgrind gdb-multiarch cpio
		cross x86-64-linux-gnu:amd64 aarch64-linux-gnu:arm64 riscv64-linux-gnu:riscv64
		;;
	*)
		echo "deps.sh: no goal '$1'; there are build, qemu, demo, lint, test, test-all and bench" >&2
		exit 2
		;;
	esac
}

# Without apt, packages have other names: say what is not found, and let the build try.
list_missing() {
	local name missing=()
	for name in cc cmake ninja pkg-config; do
		command -v "$name" >/dev/null || missing+=("$name")
	done
	for name in libzstd libxxhash libelf libdw libbpf capstone libxml-2.0 libutf8proc; do
		pkg-config --exists "$name" 2>/dev/null || missing+=("$name")
	done
	if [ "$*" != build ] || [ ${#missing[@]} -gt 0 ]; then
		echo "This is not Debian, which has what '$*' needs in: ${wanted[*]}" >&2
	fi
	if [ ${#missing[@]} -gt 0 ]; then
		echo "Install these first: ${missing[*]}" >&2
		exit 1
	fi
}

install_missing() {
	local name installed missing=() as_root=()
	installed=$(dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' |
		sed -n 's/^installed //p')
	for name in "${wanted[@]}"; do
		grep -qxF "$name" <<<"$installed" || missing+=("$name")
	done
	[ ${#missing[@]} -gt 0 ] || return 0
	if [ "$(id -u)" != 0 ]; then
		if ! command -v sudo >/dev/null; then
			echo "As root, run: apt-get install ${missing[*]}" >&2
			exit 1
		fi
		as_root=(sudo)
	fi
	echo "Installing ${missing[*]}" >&2
	local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq
		-o DPkg::Lock::Timeout=300 -o Acquire::Retries=3)
	"${apt[@]}" update
	"${apt[@]}" install --no-install-recommends "${missing[@]}" >/dev/null
}

host=$(dpkg --print-architecture 2>/dev/null || true)
list=$(for goal in "${@:-build}"; do packages_for "$goal"; done)
mapfile -t wanted < <(tr -s ' ' '\n' <<<"$list" | sort -u | grep .)
if [ -n "$host" ] && command -v apt-get >/dev/null; then
	install_missing
else
	list_missing "$@"
fi
