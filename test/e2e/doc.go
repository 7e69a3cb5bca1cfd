// Package e2e runs the real gcloud, OpenTofu and Go buildpack steps against the
// emulator, on loopback.
//
// The tools come from the conda prefix in CURFEW_TOOLS. Without it the tests skip,
// or fail if CURFEW_REQUIRE_TOOLS is 1:
//
//	micromamba create -y -p DIR -c conda-forge google-cloud-sdk opentofu \
//	    terraform-provider-google terraform-provider-archive shellcheck
//	CURFEW_TOOLS=DIR go test ./test/e2e
package e2e
