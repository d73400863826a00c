#!/bin/bash
# Run the fuzz targets of a build, one after another.
#
#   run.sh BUILD SECONDS [NAME...]
#
# With 0 seconds, each makes a fixed number of runs from a fixed seed. Otherwise it goes on from
# what earlier runs found. An input that fails is left in BUILD.
set -euo pipefail
here=$(dirname "${BASH_SOURCE[0]}")
build=$1 seconds=$2
shift 2
if [ $# = 0 ]; then
	for source in "$here"/fuzz_*.c; do
		name=${source##*/fuzz_}
		set -- "$@" "${name%.c}"
	done
fi

for name in "$@"; do
	corpus=$build/corpus/$name
	options=(-max_total_time="$seconds")
	if [ "$seconds" = 0 ]; then
		corpus=$build/corpus/$name-seeded
		rm -rf "$corpus"
		options=(-seed=1 -runs=3000)
	fi
	mkdir -p "$corpus"
	folders=("$corpus")
	[ ! -d "$here/seeds/$name" ] || folders+=("$here/seeds/$name")
	log=$build/$name.log
	# No single allocation may pass what a frame may hold.
	if ! "$build/tests/fuzz/fuzz_$name" "${options[@]}" -timeout=60 -malloc_limit_mb=520 \
		-rss_limit_mb=2048 -artifact_prefix="$build/$name-" "${folders[@]}" 2>"$log"; then
		tail -n 60 "$log"
		exit 1
	fi
	echo "fuzz_$name: $(grep -w DONE "$log" | tr -s '\t ' ' ')"
done
