package emulator

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
)

// Error is an API error in Google's format.
type Error struct {
	Code    int    // HTTP status
	Status  string // such as FAILED_PRECONDITION
	Reason  string // the legacy reason, such as failedPrecondition
	Message string
	Info    string // the reason of an ErrorInfo detail, if any
	// Metadata is the metadata of that ErrorInfo detail.
	Metadata map[string]string
}

func (e *Error) Error() string { return fmt.Sprintf("%d %s: %s", e.Code, e.Status, e.Message) }

// Errorf returns an Error with the default status and reason for the HTTP status code.
func Errorf(code int, format string, args ...any) *Error {
	status, reason := "INTERNAL", "backendError"
	switch code {
	case http.StatusBadRequest:
		status, reason = "INVALID_ARGUMENT", "badRequest"
	case http.StatusUnauthorized:
		status, reason = "UNAUTHENTICATED", "authError"
	case http.StatusForbidden:
		status, reason = "PERMISSION_DENIED", "forbidden"
	case http.StatusNotFound:
		status, reason = "NOT_FOUND", "notFound"
	case http.StatusConflict:
		status, reason = "ALREADY_EXISTS", "conflict"
	case http.StatusPreconditionFailed:
		status, reason = "FAILED_PRECONDITION", "conditionNotMet"
	case http.StatusTooManyRequests:
		status, reason = "RESOURCE_EXHAUSTED", "rateLimitExceeded"
	case http.StatusNotImplemented:
		status, reason = "UNIMPLEMENTED", "notImplemented"
	case http.StatusServiceUnavailable:
		status = "UNAVAILABLE"
	case http.StatusGatewayTimeout:
		status = "DEADLINE_EXCEEDED"
	}
	return &Error{Code: code, Status: status, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func newInvalidArgument(format string, args ...any) *Error {
	return Errorf(http.StatusBadRequest, format, args...)
}

func newNotFound(format string, args ...any) *Error {
	return Errorf(http.StatusNotFound, format, args...)
}

func newFailedPrecondition(format string, args ...any) *Error {
	err := newInvalidArgument(format, args...)
	err.Status, err.Reason = "FAILED_PRECONDITION", "failedPrecondition"
	return err
}

func toAPIError(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return Errorf(http.StatusInternalServerError, "%v", err)
}

// WriteError writes err in Google's error format. Errors other than [*Error] get status 500.
func WriteError(w http.ResponseWriter, err error) { newErrorResponse(err).write(w) }

// WriteJSON writes v as JSON with status 200.
func WriteJSON(w http.ResponseWriter, v any) { newResponse(v, nil).write(w) }

// jsonObject is an untyped JSON object, used to build responses.
type jsonObject = map[string]any

type response struct {
	status int
	header http.Header
	body   []byte
}

func newErrorResponse(err error) response {
	e := toAPIError(err)
	body := jsonObject{
		"code": e.Code, "message": e.Message, "status": e.Status,
		"errors": []jsonObject{{"domain": "global", "message": e.Message, "reason": e.Reason}},
	}
	if e.Info != "" {
		body["details"] = []jsonObject{{
			"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": e.Info, "domain": "container.googleapis.com", "metadata": e.Metadata,
		}}
	}
	return response{status: e.Code, body: mustMarshal(jsonObject{"error": body})}
}

func newResponse(v any, err error) response {
	if err != nil {
		return newErrorResponse(err)
	}
	switch v := v.(type) {
	case response:
		return v
	case jsontext.Value:
		return response{status: http.StatusOK, body: v}
	default:
		return response{status: http.StatusOK, body: mustMarshal(v)}
	}
}

func (r response) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json; charset=UTF-8")
	maps.Copy(w.Header(), r.header)
	w.WriteHeader(r.status)
	if m, ok := w.(*memoryWriter); ok {
		m.body = *bytes.NewBuffer(slices.Clip(r.body)) // avoids a copy; response bodies are immutable
		return
	}
	_, _ = w.Write(r.body) // Fails only if the client has disconnected.
}

// mustMarshal encodes v as deterministic JSON. It panics on failure, which only an unsupported Go type can
// cause.
func mustMarshal(v any) jsontext.Value {
	data, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(err)
	}
	return data
}

// deepCopy copies v through a JSON round trip.
func deepCopy[T any](v T) T { return mustUnmarshal[T](mustMarshal(v)) }

// mustUnmarshal decodes the output of mustMarshal.
func mustUnmarshal[T any](data jsontext.Value) T {
	var v T
	if err := json.Unmarshal(data, &v); err != nil {
		panic(err)
	}
	return v
}

// encodeList returns {"KEY":[items]} merged with extraFields. It omits key if items is empty.
func encodeList(key string, items []jsontext.Value, extraFields jsonObject) jsontext.Value {
	rest := jsontext.Value("{}")
	if len(extraFields) > 0 {
		rest = mustMarshal(extraFields)
	}
	if len(items) == 0 {
		return rest
	}
	size := len(key) + len(rest) + 6
	for _, item := range items {
		size += len(item) + 1
	}
	out := fmt.Appendf(make([]byte, 0, size), `{%q:[`, key)
	for _, item := range items {
		out = append(append(out, item...), ',')
	}
	out[len(out)-1] = ']'
	if len(extraFields) > 0 {
		out = append(out, ',')
	}
	return append(out, rest[1:]...)
}
