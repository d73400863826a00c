# shellcheck shell=bash
# What toolchain.sh and sysroot.sh share: filling a folder of the user's cache, once, from
# Debian's archive. Source this file.

scripts=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cache=${QTRAIL_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/qtrail}
# shellcheck source=scripts/apt-private.sh
. "$scripts/apt-private.sh"

die() {
	echo "qtrail: $*" >&2
	exit 2
}

# provide NAME FUNCTION: print a folder's path. If the folder is not there yet, or the calling
# script has changed, FUNCTION fills it: it is given the path, and runs in a scratch folder.
provide() {
	local folder
	folder=$cache/$1-$(sha256sum <"$0" | cut -c1-8)
	mkdir -p "${folder%/*}"
	exec 9>"$folder.lock"
	flock 9
	if [ ! -e "$folder/.complete" ]; then
		echo "Preparing $folder" >&2
		rm -rf "$folder" "$folder.work"
		mkdir "$folder" "$folder.work"
		(cd "$folder.work" && "$2" "$folder") >&2
		rm -rf "$folder.work"
		touch "$folder/.complete"
	fi
	echo "$folder"
}

# use_suite SUITE ARCH [SOURCE-LINE...]: make apt see just that suite, with nothing installed.
use_suite() {
	local suite=$1 arch=$2
	shift 2
	mkdir -p apt
	touch apt/status
	printf '%s\n' "APT::Architecture \"$arch\";" '#clear APT::Architectures;' \
		"APT::Architectures { \"$arch\"; };" "Dir::State::status \"$PWD/apt/status\";" >apt/conf
	export APT_CONFIG=$PWD/apt/conf
	apt_private_init "$PWD/apt" "deb $suite $arch" "$@" ||
		die "cannot read Debian $suite; this needs apt, and QTRAIL_MIRROR can name a mirror"
}

suite_apt() {
	apt_private "$PWD/apt" "$@"
}

# unpack FOLDER DEB...
unpack() {
	local folder=$1 deb
	shift
	for deb in "$@"; do
		dpkg-deb --fsys-tarfile "$deb" |
			tar -x -C "$folder" --keep-directory-symlink --exclude=./usr/share/{doc,man,locale}
	done
}
