package gke

import (
	"cmp"
	"errors"
	"net/http"
	"regexp"
	"strings"

	"google.golang.org/api/googleapi"

	"example.com/curfew/shared/resource"
)

// Google's status codes are ambiguous, so these patterns match its error text.
var (
	// GKE also uses FAILED_PRECONDITION for errors that are not conflicts.
	conflictPattern = regexp.MustCompile(`(?i)incompatible operation|is currently|try again once|CLUSTER_ALREADY_HAS_OPERATION|too many operations|is not ready`)
	// A 403 can mean a lack of quota instead of a missing permission.
	quotaPattern         = regexp.MustCompile(`insufficient [a-z ]*quota|quota ('\w+' )?exceeded|quotaexceeded`)
	operationNamePattern = regexp.MustCompile(`operation-[\w-]+`)
)

// ClassifyError wraps the error of any Google client in a [*resource.Error].
func ClassifyError(err error) error {
	if err == nil {
		return nil
	}
	response, ok := errors.AsType[*googleapi.Error](err)
	if !ok {
		return &resource.Error{Code: resource.OutcomeUnknown, Message: err.Error(), Cause: err}
	}
	classified := &resource.Error{Code: resource.InvalidRequest, Message: cmp.Or(response.Message, response.Error()), Cause: err}
	switch status, text := response.Code, strings.ToLower(response.Body+response.Message); {
	case status >= 500 || status == http.StatusRequestTimeout || status == 499:
		classified.Code = resource.OutcomeUnknown
	case status == http.StatusNotFound:
		classified.Code = resource.NotFound
	case status == http.StatusConflict || status != http.StatusForbidden && conflictPattern.MatchString(text):
		classified.Code, classified.BlockingOperation = resource.Conflict, operationNamePattern.FindString(classified.Message)
	case status == http.StatusTooManyRequests || strings.Contains(text, "ratelimitexceeded"):
		classified.Code = resource.Throttled
	case status == http.StatusForbidden && quotaPattern.MatchString(text):
		classified.Code = resource.QuotaExceeded
	case status == http.StatusForbidden || status == http.StatusUnauthorized:
		classified.Code = resource.PermissionDenied
	}
	return classified
}
