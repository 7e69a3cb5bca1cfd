# shellcheck shell=bash
# Sourced by deploy.sh and undeploy.sh.

checkout=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd -P)

# run_curfew runs the binary at CURFEW_BIN or, if that is unset, builds the CLI from the checkout.
run_curfew() {
  if [[ -z ${CURFEW_BIN:-} ]]; then
    if ! command -v go >/dev/null; then
      echo "curfew: Go is not on PATH: install it from https://go.dev/dl, or set CURFEW_BIN to the path of a curfew binary" >&2
      exit 2
    fi
    CURFEW_BIN=$checkout/dist/curfew
    echo "Building $CURFEW_BIN" >&2
    go -C "$checkout" build -buildvcs=false -o "$CURFEW_BIN" ./cmd/curfew || exit 2
  fi
  exec "$CURFEW_BIN" "$@"
}
