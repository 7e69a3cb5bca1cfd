package gke

import (
	"context"
	"errors"
	"testing"

	"google.golang.org/api/googleapi"

	"example.com/curfew/shared/resource"
)

func TestClassifyError(t *testing.T) {
	for _, test := range []struct {
		code     int
		message  string
		expected resource.ErrorCode
	}{
		{400, "Cluster is running incompatible operation operation-1.", resource.Conflict},
		{400, "Cluster is currently being created, deleted, updated or repaired and cannot be updated.", resource.Conflict},
		{400, "Operation operation-1 is currently upgrading cluster dev. Please wait and try again once it is done.", resource.Conflict},
		{429, `Too many operations: cluster "dev" hits the concurrent operations quota 5, please try again later.`, resource.Conflict},
		{429, "Quota exceeded for quota metric 'Write requests'", resource.Throttled},
		{429, "Resource exhausted, please try again later.", resource.Throttled},
		{403, "Rate Limit Exceeded, rateLimitExceeded", resource.Throttled},
		{403, `Insufficient regional quota to satisfy request: resource "CPUS"`, resource.QuotaExceeded},
		{403, `Required "container.clusters.get" permission(s) for "projects/pay/zones/z/clusters/dev".`, resource.PermissionDenied},
		{403, `Required "container.clusters.get" permission(s) for "projects/quota-team/zones/z/clusters/dev".`, resource.PermissionDenied},
		{400, "Labels could not be set due to fingerprint mismatch; try again with the proper fingerprint", resource.InvalidRequest},
		{400, "Autopilot node pools cannot be accessed or modified.", resource.InvalidRequest},
		{404, `Not found: node pool "main" not found.`, resource.NotFound},
		{503, "The service is currently unavailable.", resource.OutcomeUnknown},
	} {
		cause := &googleapi.Error{Code: test.code, Message: test.message}
		err := ClassifyError(cause)
		if resource.GetErrorCode(err) != test.expected || err.Error() != test.message || !errors.Is(err, cause) {
			t.Errorf("%d %s: code %d, expected %d", test.code, err, resource.GetErrorCode(err), test.expected)
		}
	}
	if code := resource.GetErrorCode(ClassifyError(context.DeadlineExceeded)); code != resource.OutcomeUnknown {
		t.Errorf("a timeout has code %d, expected OutcomeUnknown", code)
	}
}
