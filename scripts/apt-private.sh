# shellcheck shell=bash
# apt with a state folder of its own, so that other Debian suites can be read
# without root and without a change to the machine's sources. Source this file.

# Print the Debian mirror that this machine is configured with.
debian_mirror() {
	if [ -n "${QTRAIL_MIRROR:-}" ]; then
		echo "$QTRAIL_MIRROR"
		return
	fi
	local mirror
	# shellcheck disable=SC2016 # $(REPO_URI) is apt's own syntax
	mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' 2>/dev/null |
		grep -E '/debian/?$' | head -n 1)
	[ -n "$mirror" ] || return 1
	echo "${mirror%/}"
}

# apt_private_init DIR 'KIND SUITE [ARCH]'...: fetch the indexes of those suites.
apt_private_init() {
	local dir=$1 mirror kind suite arch line
	local key=/usr/share/keyrings/debian-archive-keyring.gpg
	shift
	mirror=$(debian_mirror) && [ -r "$key" ] || return 1
	mkdir -p "$dir/lists/partial" "$dir/cache/archives/partial"
	for line in "$@"; do
		read -r kind suite arch <<<"$line"
		echo "$kind [signed-by=$key${arch:+ arch=$arch}] $mirror $suite main"
	done >"$dir/sources.list"
	apt_private "$dir" update
}

# apt_private DIR ARG...: run apt-get on that state.
apt_private() {
	local dir=$1
	shift
	apt-get -qq -o Dir::Etc::SourceList="$dir/sources.list" \
		-o Dir::Etc::SourceParts=/nonexistent -o Dir::State::Lists="$dir/lists" \
		-o Dir::Cache="$dir/cache" -o APT::Sandbox::User="$(id -un)" \
		-o Acquire::Languages=none -o Acquire::Retries=3 "$@"
}
