package console

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"example.com/curfew/shared/access"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/service"
)

// statusError is an error with its HTTP status code.
type statusError struct {
	error
	code int
}

func newStatusErrorf(code int, template string, args ...any) error {
	return statusError{fmt.Errorf(template, args...), code}
}

func newInputError(err error) error { return service.InputError{Err: err} }

func hasErrorType[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func getStatusCode(err error) int {
	switch withStatus, hasStatus := errors.AsType[statusError](err); {
	case hasStatus:
		return withStatus.code
	case hasErrorType[access.DeniedError](err):
		return http.StatusForbidden
	case errors.Is(err, service.ErrNotFound):
		return http.StatusNotFound
	case hasErrorType[service.InputError](err), hasErrorType[service.ProblemError](err):
		return http.StatusBadRequest
	}
	return http.StatusServiceUnavailable
}

type errorPage struct {
	layout
	Message, Advice string
	Target          resource.Ref // the target of the form that failed, if any
}

// writeError is the one place that logs refused attempts and failures.
func (h *handler) writeError(w http.ResponseWriter, r *http.Request, err error) {
	code := getStatusCode(err)
	title, advice := "Invalid request", "Nothing was changed."
	switch code {
	case http.StatusForbidden:
		title, advice = "Not allowed", "Nothing was changed. Teams and admins are defined in curfew's config."
		h.log.WarnContext(r.Context(), "console request refused", "actor", getEmail(r), "method", r.Method, "path", r.URL.Path, "error", err)
	case http.StatusNotFound:
		title, advice = "Not found", ""
	case http.StatusServiceUnavailable:
		title, advice = "Temporarily unavailable", "Try again. Schedules do not depend on the console, and an admin can find the cause with curfew doctor."
		h.log.ErrorContext(r.Context(), "console request failed", "actor", getEmail(r), "method", r.Method, "path", r.URL.Path, "error", err)
	}
	if isAPIRequest(r) {
		writeAPIError(w, code, err.Error())
		return
	}
	page := errorPage{layout: h.newLayout(h.loadViewer(r), "", title), Message: err.Error(), Advice: advice}
	if code != http.StatusNotFound {
		page.Target, _ = resource.ParseRef(cmp.Or(r.PostForm.Get("target"), r.PathValue("target")))
	}
	if h.assets.writePage(w, code, "error", page) != nil {
		http.Error(w, err.Error(), code)
	}
}

// writeUnauthenticated logs the cause, and does not reveal it to the caller.
func (h *handler) writeUnauthenticated(w http.ResponseWriter, r *http.Request, cause error) {
	const message = "the request has no valid Identity-Aware Proxy token; the console's log has the cause"
	h.log.WarnContext(r.Context(), "console request refused", "method", r.Method, "path", r.URL.Path, "error", cause)
	if isAPIRequest(r) {
		writeAPIError(w, http.StatusUnauthorized, message)
		return
	}
	http.Error(w, message, http.StatusUnauthorized)
}
