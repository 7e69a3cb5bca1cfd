#!/usr/bin/env bash
# Creates or updates a curfew deployment with gcloud.
#
#   scripts/deploy.sh --project P --region R --config FILE [--notify ADDRESS] [--yes]
#
# Order: APIs, service accounts, roles, buckets, topics, IAM bindings, the three
# functions (gcloud functions deploy), alerts, a role and a log sink in each
# target project, and finally the config and the Scheduler jobs.
#
# deploy/manifest.yaml defines these resources. The CLI runs the checks of
# `curfew doctor`, then prints and runs only the gcloud commands that are needed.
# --dry-run prints all commands, and --help lists the flags.
set -euo pipefail

# shellcheck source-path=SCRIPTDIR
source "$(dirname -- "${BASH_SOURCE[0]}")/curfew.sh"
run_curfew deploy --source "$checkout" "$@"
