#!/bin/bash
# Print a folder whose bin/python has pyarrow and DuckDB, which Debian 12 lacks. It is made from
# conda-forge the first time.
set -euo pipefail
# shellcheck source=scripts/fetch-debs.sh
. "$(dirname "${BASH_SOURCE[0]}")/fetch-debs.sh"

fill() {
	command -v micromamba >/dev/null ||
		die "the test of Parquet needs micromamba on PATH, to get pyarrow from conda-forge"
	rmdir "$1"
	micromamba create --yes --quiet --prefix "$1" -c conda-forge \
		python=3.11 numpy pyarrow-core libparquet python-duckdb
}

provide pyarrow fill
