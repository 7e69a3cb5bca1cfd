package console

import (
	_ "embed"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"

	"example.com/curfew/shared/request"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/service"
)

//go:embed openapi.yaml
var openAPIDocument string

// listAPIRoutes returns the operations of openapi.yaml.
func (h *handler) listAPIRoutes() map[string]routeFunc {
	return map[string]routeFunc{
		"GET /api/v1/targets":             h.serveTargetList,
		"GET /api/v1/targets/{target...}": h.serveTargetStatus,
		"POST /api/v1/requests":           h.submitJSON,
		"GET /api/v1/requests/{id}":       h.serveRequestProgress,
		"GET /api/v1/openapi.yaml":        serveOpenAPIDocument,
	}
}

type acceptedResponse struct {
	ID      string         `json:"id"`
	Targets []resource.Ref `json:"targets"`
}

type errorResponse struct {
	Error string `json:"error"`
}

func (h *handler) serveTargetList(w http.ResponseWriter, r *http.Request) error {
	report, err := h.service.GetStatus(r.Context(), service.Selector{}, service.StatusOptions{})
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, report.Targets)
}

func (h *handler) serveTargetStatus(w http.ResponseWriter, r *http.Request) error {
	ref, err := parseTargetPath(r)
	if err != nil {
		return err
	}
	status, err := h.service.GetTargetStatus(r.Context(), ref)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, status)
}

func (h *handler) submitJSON(w http.ResponseWriter, r *http.Request) error {
	v := h.loadViewer(r)
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return newInputError(fmt.Errorf("reading the body, which is limited to %d bytes: %w", request.MaxSize, err))
	}
	kind, fields, err := request.DecodeAction(body)
	if err != nil {
		return newInputError(err)
	}
	requestID, targets, err := h.sendRequest(r.Context(), v, kind, fields)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusAccepted, acceptedResponse{requestID, targets})
}

func (h *handler) serveRequestProgress(w http.ResponseWriter, r *http.Request) error {
	envelope, err := h.findRequest(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	if !envelope.Request.Scope.NamesTarget() {
		return newStatusErrorf(http.StatusBadRequest, "progress is available only for a request that names one target; poll /api/v1/targets")
	}
	progress, err := h.getProgress(r.Context(), envelope.Request, envelope.Targets[0])
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, progress)
}

func serveOpenAPIDocument(w http.ResponseWriter, _ *http.Request) error {
	w.Header().Set("Content-Type", "application/yaml")
	_, _ = io.WriteString(w, openAPIDocument) // fails only if the client has disconnected
	return nil
}

func writeJSON(w http.ResponseWriter, code int, value any) error {
	data, err := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.EscapeForHTML(true))
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_, _ = w.Write(append(data, '\n')) // fails only if the client has disconnected
	return nil
}

func writeAPIError(w http.ResponseWriter, code int, message string) {
	_ = writeJSON(w, code, errorResponse{message}) // a string always has a JSON encoding
}
