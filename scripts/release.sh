#!/usr/bin/env bash
# Builds the release archives of the curfew command, and their checksums.
#
#   scripts/release.sh v1.0.0 [DIRECTORY]
#
# DIRECTORY defaults to dist. TARGETS selects the platforms, as in
# TARGETS="linux/amd64 darwin/arm64". Requires go, tar and, for the Windows archives, git.
set -euo pipefail

version=${1:-}
if [[ ! $version =~ ^v[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$ || $# -gt 2 ]]; then
  echo "usage: scripts/release.sh VERSION [DIRECTORY], with a version such as v1.0.0" >&2
  exit 2
fi
read -ra targets <<<"${TARGETS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64}"

root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "${2:-$root/dist}"
output_directory=$(cd "${2:-$root/dist}" && pwd)
staging_directory=$(mktemp -d)
trap 'rm -rf "$staging_directory"' EXIT

# Uses git archive, because zip is often not installed.
zip_directory() (
  export GIT_DIR=$staging_directory/.git GIT_WORK_TREE=$staging_directory GIT_INDEX_FILE=$staging_directory/$1.index
  git init --quiet
  git -c core.autocrlf=false add --force "$1"
  git -c core.autocrlf=false archive --format=zip --output="$2" "$(git write-tree)"
)

archives=()
for target in "${targets[@]}"; do
  os=${target%/*} arch=${target#*/}
  name=curfew_${version}_${os}_${arch}
  echo "building $name" >&2
  mkdir "$staging_directory/$name"
  CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -C "$root" -trimpath -o "$staging_directory/$name/" \
    -ldflags "-s -w -X $(go list -C "$root" ./internal/cli).releaseVersion=$version" ./cmd/curfew
  for file in README.md CHANGELOG.md LICENSE deploy/curfew.example.yaml deploy/curfew.schema.json; do
    [[ ! -f $root/$file ]] || cp "$root/$file" "$staging_directory/$name/"
  done
  if [[ $os == windows ]]; then
    archives+=("$name.zip")
    (cd "$staging_directory" && zip_directory "$name" "$output_directory/$name.zip")
  else
    archives+=("$name.tar.gz")
    COPYFILE_DISABLE=1 tar -C "$staging_directory" -czf "$output_directory/$name.tar.gz" "$name"
  fi
done

cd "$output_directory"
if command -v sha256sum >/dev/null; then
  sha256sum "${archives[@]}"
else
  shasum -a 256 "${archives[@]}"
fi | tee "curfew_${version}_checksums.txt"
