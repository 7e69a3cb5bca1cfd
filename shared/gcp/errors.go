package gcp

import (
	"errors"
	"net/http"
	"strings"

	"github.com/googleapis/gax-go/v2/apierror"
	"google.golang.org/api/googleapi"
)

// IsNotFound reports whether err is a 404 response from a Google API.
func IsNotFound(err error) bool {
	apiErr, ok := errors.AsType[*googleapi.Error](err)
	return ok && apiErr.Code == http.StatusNotFound
}

// GetDisabledAPI returns the API and the project that a SERVICE_DISABLED error names.
// The project is an ID or a number, and can be the caller's quota project instead of the
// project of the requested resource. Both results are empty for any other error.
func GetDisabledAPI(err error) (api, project string) {
	reason, metadata := getErrorInfo(err)
	if reason != "SERVICE_DISABLED" {
		return "", ""
	}
	return metadata["service"], strings.TrimPrefix(metadata["consumer"], "projects/")
}

func getErrorInfo(err error) (reason string, metadata map[string]string) {
	if httpErr, ok := errors.AsType[*googleapi.Error](err); ok {
		// The error of a generated client wraps a gRPC status without details, which FromError would prefer to the body.
		if apiErr, ok := apierror.FromError(&googleapi.Error{Code: httpErr.Code, Body: httpErr.Body}); ok {
			return apiErr.Reason(), apiErr.Metadata()
		}
	}
	return "", nil
}
