#!/usr/bin/env bash
# Google's documented procedure: disable autoscaling, resize, and enable autoscaling again.
# Usage: baseline.sh serial|parallel sleep|wake PROJECT LOCATION CLUSTER POOL:NODES[:MIN:MAX]...
set -uo pipefail
order=$1 direction=$2 cluster=$5
common_flags=(--project "$3" --location "$4" --quiet)
shift 5

sleep_pool() {
  if [[ $max ]]; then
    gcloud container clusters update "$cluster" "${common_flags[@]}" --node-pool "$pool" --no-enable-autoscaling || return
  fi
  gcloud container clusters resize "$cluster" "${common_flags[@]}" --node-pool "$pool" --num-nodes 0
}

wake_pool() {
  gcloud container clusters resize "$cluster" "${common_flags[@]}" --node-pool "$pool" --num-nodes "$nodes" || return
  if [[ $max ]]; then
    gcloud container clusters update "$cluster" "${common_flags[@]}" --node-pool "$pool" --enable-autoscaling --min-nodes "$min" --max-nodes "$max"
  fi
}

for entry; do
  IFS=: read -r pool nodes min max <<<"$entry"
  if [[ $direction == sleep ]]; then sleep_pool & else wake_pool & fi
  if [[ $order == serial ]]; then wait; fi
done
wait
