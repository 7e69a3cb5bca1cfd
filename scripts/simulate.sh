#!/usr/bin/env bash
# Simulates cluster-nights with injected faults, and fails if a guarantee is violated. See docs/guarantees.md.
#
# Usage: scripts/simulate.sh [--environments] [NIGHTS [FIRST_SEED]]
# --environments simulates workloads, namespaces, databases and VMs instead of node pools alone.
# NIGHTS defaults to 10000; if it is 0, only FIRST_SEED runs. FIRST_SEED defaults to a random number.
set -euo pipefail
CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.."

environments=false
if [[ ${1:-} == --environments ]]; then
  environments=true
  shift
fi
nights=${1:-10000}
first_seed=${2:-$((RANDOM << 15 | RANDOM))}
if (($# > 2)) || [[ ! $nights =~ ^(0|[1-9][0-9]*)$ || ! $first_seed =~ ^(0|[1-9][0-9]*)$ ]]; then
  echo "usage: scripts/simulate.sh [--environments] [NIGHTS [FIRST_SEED]]; both must be decimal integers without leading zeros" >&2
  exit 2
fi
echo "first seed: $first_seed"

# go test streams its output only when it runs in the package directory.
exec go -C test/simulation test -timeout 0 -run '^TestSimulation$' -environments="$environments" -nights "$nights" -seed "$first_seed"
