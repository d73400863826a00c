#!/bin/bash
# Print a folder with qemu-system-aarch64 and qemu-system-arm of Debian's QEMU 11, to try the plugin
# on. They are fetched the first time, and run on their own C library.
set -euo pipefail
# shellcheck source=scripts/fetch-debs.sh
. "$(dirname "${BASH_SOURCE[0]}")/fetch-debs.sh"

fill() {
	local root=$1 arch name libraries loader
	arch=$(dpkg --print-architecture)
	use_suite trixie "$arch" "deb trixie-backports $arch"
	suite_apt install --download-only --no-install-recommends --target-release trixie-backports \
		qemu-system-arm
	unpack "$root" apt/cache/archives/{lib,zlib,qemu-system-arm}*.deb
	libraries=$root/usr/lib/$(cc -dumpmachine)
	loader=$(echo "$libraries"/ld-linux*)
	for name in qemu-system-aarch64 qemu-system-arm; do
		printf '#!/bin/bash\nexec %q --library-path %q %q "$@"\n' \
			"$loader" "$libraries" "$root/usr/bin/$name" >"$root/$name"
		chmod +x "$root/$name"
	done
}

provide qemu11 fill
