package kube

import (
	"errors"
	"net/http"
	"regexp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/curfew/shared/resource"
)

// admissionPattern matches the 403 of a webhook, an admission policy or GKE Warden, which no grant of rights resolves.
var admissionPattern = regexp.MustCompile(`denied (the )?request|GKE Warden`)

// classifyError wraps the error of a call in a [*resource.Error].
func classifyError(err error) error {
	if err == nil {
		return nil
	}
	classified := resource.NewErrorf(resource.OutcomeUnknown, "%w", err)
	response, hasResponse := errors.AsType[*apierrors.StatusError](err)
	if !hasResponse {
		return classified
	}
	switch status := int(response.ErrStatus.Code); {
	case status < http.StatusBadRequest, status >= http.StatusInternalServerError, status == http.StatusRequestTimeout:
	case status == http.StatusGone: // a list's continue token has expired, so a retry succeeds
	case status == http.StatusConflict:
		classified.Code = resource.Conflict
	case status == http.StatusTooManyRequests:
		classified.Code = resource.Throttled
	case status == http.StatusNotFound:
		classified.Code = resource.NotFound
	case status == http.StatusUnauthorized, status == http.StatusForbidden && !admissionPattern.MatchString(classified.Message):
		classified.Code = resource.PermissionDenied
	default:
		classified.Code = resource.InvalidRequest
	}
	return classified
}
