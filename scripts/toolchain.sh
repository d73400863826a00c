#!/bin/bash
# Print a folder that holds a C library, and a compiler named cc, for a guest that Debian 12 has
# no gcc for. The folder also serves for -L. It is fetched the first time.
#
#   toolchain.sh loongarch64|riscv32
set -euo pipefail
# shellcheck source=scripts/fetch-debs.sh
. "$(dirname "${BASH_SOURCE[0]}")/fetch-debs.sh"

# write_wrapper FILE COMMAND...
write_wrapper() {
	local file=$1
	shift
	printf '#!/bin/bash\nexec %s "$@"\n' "${*@Q}" >"$file"
	chmod +x "$file"
}

# Debian 13's cross glibc, and its linker: lld 19 misplaces the ifuncs of a static program.
loongarch64() {
	local root=$1 host=$1/host/usr libraries
	use_suite trixie "$(dpkg --print-architecture)"
	suite_apt download {libc6,libc6-dev,linux-libc-dev,libgcc-14-dev,libgcc-s1}-loong64-cross
	unpack "$root" ./*.deb
	ln -s usr/loongarch64-linux-gnu/lib "$root/lib"
	ln -s usr/loongarch64-linux-gnu/lib "$root/lib64"

	suite_apt install --download-only --no-install-recommends binutils-loongarch64-linux-gnu
	mkdir "$root/host"
	unpack "$root/host" apt/cache/archives/*.deb
	libraries=$host/lib/$(cc -print-multiarch)
	write_wrapper "$root/ld" "$libraries"/ld-linux*.so.* --library-path "$libraries" \
		"$host/bin/loongarch64-linux-gnu-ld.bfd"
	write_wrapper "$root/cc" clang-19 --target=loongarch64-linux-gnu --sysroot="$root" \
		--ld-path="$root/ld" -Qunused-arguments
}

# musl, from Debian 13's source, with the libgcc of its compiler for bare metal.
riscv32() {
	local root=$1 libgcc name
	use_suite trixie amd64 'deb-src trixie'
	suite_apt source --download-only musl
	suite_apt download gcc-riscv64-unknown-elf linux-libc-dev
	unpack . ./*.deb
	libgcc=$root/usr/lib/gcc/riscv32-linux-musl/14
	mkdir -p musl "$libgcc" "$root/usr/include"
	cp usr/lib/gcc/riscv64-unknown-elf/*/rv32imafdc/ilp32d/libgcc.a "$libgcc"
	llvm-ar-19 rc "$libgcc/libgcc_eh.a"
	cp "$libgcc"/libgcc_{eh,s}.a
	cp -RL usr/include/{linux,asm-generic} usr/lib/linux/uapi/riscv/asm "$root/usr/include"
	write_wrapper "$root/cc" clang-19 --target=riscv32-linux-musl --sysroot="$root" \
		-march=rv32gc -mabi=ilp32d -fuse-ld=lld -Qunused-arguments
	# The compiler's own start files do nothing that C on musl needs.
	for name in crtbegin{,S,T} crtend{,S}; do
		"$root/cc" -c -x c /dev/null -o "$libgcc/$name.o"
	done

	tar -xf musl_*.orig.tar.gz -C musl --strip-components=1
	cd musl
	./configure --target=riscv32 --prefix=/usr CC="$root/cc" AR=llvm-ar-19 RANLIB=llvm-ranlib-19 \
		LIBCC="$libgcc/libgcc.a" >/dev/null
	make -s -j "$(nproc)" install DESTDIR="$root"
	ln -sfr "$root/usr/lib/libc.so" "$root/lib/ld-musl-riscv32.so.1"
}

case ${1:-} in
loongarch64 | riscv32) provide "toolchains/$1" "$1" ;;
*) die "name a guest: loongarch64 or riscv32" ;;
esac
