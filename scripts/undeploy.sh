#!/usr/bin/env bash
# Deletes the resources that deploy.sh created, except the audit bucket.
#
#   scripts/undeploy.sh --project P [--yes]
#
# It fails while any cluster is asleep, so run `curfew release` first.
set -euo pipefail

# shellcheck source-path=SCRIPTDIR
source "$(dirname -- "${BASH_SOURCE[0]}")/curfew.sh"
run_curfew undeploy "$@"
