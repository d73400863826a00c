#!/bin/bash
# Make a Debian package of a build folder and of QEMUs for some targets, and print its path.
#
#   deb.sh BUILD OUTPUT-FOLDER [TARGET...]
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$(realpath "$1") output=$(realpath "$2")
shift 2
version=$("$build/qtrail" --version)
version=${version#qtrail } arch=$(dpkg --print-architecture)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tree=$work/debian/qtrail
umask 022

DESTDIR=$tree "$root/packaging/install.sh" "$build" /usr "$@"
cd "$work"
mkdir -p "$tree/DEBIAN" "$tree/usr/src/qtrail" "$tree/usr/share/zsh"
# The plugin is under the GPL too.
tar -caf "$tree/usr/src/qtrail/qtrail.tar.xz" -C "$root" --transform "s|^|qtrail-$version/|S" \
	--owner=0 --group=0 --mode=go=rX --sort=name --exclude=__pycache__ \
	CMakeLists.txt Makefile LICENSE LICENSES cmake docs examples include packaging python/qtrail \
	python/pyproject.toml qemu scripts src

# Debian's own places and forms.
mv "$tree/usr/share/zsh/site-functions" "$tree/usr/share/zsh/vendor-completions"
{ cat "$root/LICENSE" && echo && cat "$root/LICENSES/third-party.txt"; } \
	>"$tree/usr/share/doc/qtrail/copyright"
find "$tree/usr/share/man" -type f -exec gzip -9n {} +
mapfile -t programs < <(find "$tree/usr/bin" "$tree/usr/lib" -type f \
	\( -name qtrail -o -name '*.so*' -o -path '*/bin/qemu-*' \))
strip --strip-unneeded "${programs[@]}"
strip --strip-debug "$tree/usr/lib/libqtrail.a"
echo "libqtrail 0 qtrail (>= $version)" >"$tree/DEBIAN/shlibs"
echo 'activate-noawait ldconfig' >"$tree/DEBIAN/triggers"
install "$root/packaging/prerm.sh" "$tree/DEBIAN/prerm"

cp "$root/packaging/control" debian/control
printf 'qtrail (%s) unstable; urgency=medium\n\n  * Release.\n\n -- %s  %s\n' "$version" \
	"$(sed -n 's/^Maintainer: //p' debian/control)" "$(date -R)" >debian/changelog
# The plugin calls functions of QEMU's, which no library has.
dpkg-shlibdeps --warnings=0 -xqtrail "${programs[@]}"
dpkg-gencontrol -P"$tree" -Vqemus="${*:-none}"
(cd "$tree" && find usr -type f -exec md5sum {} + >DEBIAN/md5sums)
deb=$output/qtrail_${version}_$arch.deb
# Most of it is QEMU's source, which is compressed already.
dpkg-deb --root-owner-group -Zzstd -z9 --build "$tree" "$deb" >/dev/null
echo "$deb"
