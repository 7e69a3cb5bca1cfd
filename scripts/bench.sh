#!/usr/bin/env bash
# Measures curfew against its targets, and prints each table when it is complete. docs/performance.md has the method.
#
# Usage: CURFEW_TOOLS=DIR CURFEW_BENCH_DOWNSCALER=BINARY scripts/bench.sh [PATTERN [SEED]]
# PATTERN selects measurements as `go test -run` does, such as Quota or 'Matrix/^60$'.
# SEED generates the fleets of Matrix. The default is a random one, which the tables name.
set -euo pipefail
CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.."
pattern=${1:-.} seed=${2:-$SRANDOM}

programs=$(mktemp -d)
trap 'rm -r "$programs"' EXIT
echo "$(go version), $(nproc) cores:$(sed -n '/^model name/{s/.*://p;q}' /proc/cpuinfo)"
go build -buildvcs=false -o "$programs" ./cmd/curfew ./test/bench/function
go test -c -o "$programs/bench" ./test/bench
cd test/bench

# Usage: run_group GROUP NICENESS
run_group() {
  nice -n "$2" "$programs/bench" -test.timeout 1h -test.parallel 8 -test.run "$pattern" -measure "$1" -programs "$programs" -seed "$seed" |
    sed --unbuffered '/^PASS$/d'
}

# Two groups mostly wait, and the third does not depend on real time. The niceness gives gcloud the CPU first.
run_group scripts 0 &
scripts_pid=$!
run_group limits 10 &
limits_pid=$!
status=0
run_group emulated 19 || status=$?
wait "$scripts_pid" || status=$?
wait "$limits_pid" || status=$?
run_group timed 0 || status=$?
echo "Finished in $((SECONDS / 60)) min $((SECONDS % 60)) s."
exit "$status"
