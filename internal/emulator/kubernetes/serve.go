package kubernetes

import (
	"cmp"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Response is the result of a [Request].
type Response struct {
	Status int
	Body   []byte // JSON
	Error  string // the message, if Status is an error
}

// NewErrorResponse returns a Status object with the given HTTP status and message.
func NewErrorResponse(status int, message string) Response {
	err := apierrors.NewGenericServerResponse(status, "", schema.GroupResource{}, "", "", 0, false)
	err.ErrStatus.Message = message
	return newStatusResponse(err)
}

func newStatusResponse(err error) Response {
	statusErr, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		statusErr = apierrors.NewInternalError(err)
	}
	status := statusErr.Status()
	details := tree{}
	if d := status.Details; d != nil {
		details = tree{"name": d.Name, "group": d.Group, "kind": d.Kind, "causes": d.Causes}
	}
	body := tree{"apiVersion": "v1", "kind": "Status", "status": status.Status, "code": status.Code, "reason": status.Reason, "message": status.Message, "details": details}
	return Response{int(status.Code), mustMarshal(body), status.Message}
}

var errNoResource = apierrors.NewGenericServerResponse(http.StatusNotFound, "", schema.GroupResource{}, "", "", 0, false)

// Serve authorizes and executes r.
func (s *Server) Serve(r *Request) Response {
	body, err := s.route(r)
	switch {
	case err != nil:
		return newStatusResponse(err)
	case r.Verb == "create":
		return Response{Status: http.StatusCreated, Body: body}
	}
	return Response{Status: http.StatusOK, Body: body}
}

func (s *Server) route(r *Request) ([]byte, error) {
	if r.Resource.Resource == "" {
		return s.serveDiscovery(r)
	}
	if !r.IsAllowedByIAM {
		if err := s.authorizeRBAC(r); err != nil {
			return nil, err
		}
	}
	kind, isInstalled := s.kinds[r.Resource]
	hasSubresource := r.Subresource == "" || r.Subresource == statusSubresource || r.Subresource == scaleSubresource && kind.isScalable()
	if !isInstalled || !hasSubresource || r.Namespace != "" && !kind.isNamespaced() {
		return nil, errNoResource
	}
	if r.Verb == "list" {
		return s.serveList(r, kind)
	}
	o, err := s.serveObject(r, Ref{kind, r.Namespace, r.Name})
	if err != nil {
		return nil, err
	}
	if r.Subresource == scaleSubresource {
		o = o.toScale()
	}
	return mustMarshal(o), nil
}

func (s *Server) serveObject(r *Request, ref Ref) (Object, error) {
	w := r.getWriteOptions()
	switch {
	case r.Verb == "create" && r.Name == "":
		o, err := decodeObject(r.Body, ref, "")
		if err != nil {
			return nil, err
		}
		return s.createObject(o, w)
	case r.Verb == "patch" && types.PatchType(r.contentType) == types.ApplyYAMLPatchType:
		return s.serveApply(r, ref)
	case r.Name == "":
		return nil, apierrors.NewMethodNotSupported(r.Resource.GroupResource(), r.Verb)
	}
	stored, err := s.get(ref)
	if err != nil {
		return nil, err
	}
	body := r.Body
	switch r.Verb {
	case "get":
		return stored.object, nil
	case "delete":
		return s.serveDelete(r, stored)
	case "patch":
		if body, err = patchObject(r, stored); err != nil {
			return nil, err
		}
	case "update":
	default:
		return nil, apierrors.NewMethodNotSupported(r.Resource.GroupResource(), r.Verb)
	}
	o, err := decodeObject(body, ref, r.Subresource)
	if err != nil {
		return nil, err
	}
	return s.replaceObject(stored, o, w)
}

func (s *Server) serveApply(r *Request, ref Ref) (Object, error) {
	if r.query.Get("fieldManager") == "" {
		return nil, apierrors.NewGenericServerResponse(http.StatusUnprocessableEntity, "", schema.GroupResource{}, "", "fieldManager is required for apply patch", 0, true)
	}
	manifests, err := ParseManifests(r.Body)
	if err != nil || len(manifests) != 1 {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the body must be one YAML or JSON object: %v", err))
	}
	manifest, err := matchIdentity(manifests[0], ref, r.Subresource)
	if err != nil {
		return nil, err
	}
	return s.applyObject(ref, manifest, r.getWriteOptions())
}

func (s *Server) serveDelete(r *Request, stored *record) (Object, error) {
	var options Object
	if len(r.Body) > 0 {
		if err := json.Unmarshal(r.Body, &options); err != nil {
			return nil, apierrors.NewBadRequest(err.Error())
		}
	}
	if uid := options.GetString("preconditions", "uid"); uid != "" && uid != stored.object.GetUID() {
		return nil, stored.newUIDConflict(uid)
	}
	w := r.getWriteOptions()
	w.isDryRun = w.isDryRun || options["dryRun"] != nil
	return Object{"apiVersion": "v1", "kind": "Status", "status": metav1.StatusSuccess}, s.deleteObject(stored, w)
}

// patchObject returns the JSON of the addressed object or subresource with the patch in r applied. A
// strategic merge patch is treated as a merge patch, which replaces lists.
func patchObject(r *Request, stored *record) ([]byte, error) {
	var document []byte
	if r.Subresource == scaleSubresource {
		document = mustMarshal(stored.object.toScale())
	} else {
		document = stored.encode()
	}
	switch types.PatchType(r.contentType) {
	case types.MergePatchType, types.StrategicMergePatchType:
		patched, err := jsonpatch.MergePatch(document, r.Body)
		if err != nil {
			return nil, apierrors.NewBadRequest(err.Error())
		}
		return patched, nil
	case types.JSONPatchType:
		patch, err := jsonpatch.DecodePatch(r.Body)
		if err != nil {
			return nil, apierrors.NewBadRequest(err.Error())
		}
		patched, err := patch.Apply(document)
		if err != nil {
			// The API server does not report which operation failed.
			return nil, apierrors.NewGenericServerResponse(http.StatusUnprocessableEntity, "", schema.GroupResource{}, "", "", 0, false)
		}
		return patched, nil
	}
	return nil, apierrors.NewGenericServerResponse(http.StatusUnsupportedMediaType, "", schema.GroupResource{}, "", "unsupported patch type "+r.contentType, 0, false)
}

func decodeObject(data []byte, ref Ref, subresource string) (Object, error) {
	var o Object
	if err := json.Unmarshal(data, &o); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	return matchIdentity(o, ref, subresource)
}

// matchIdentity returns o with the namespace of ref, or an error if o is another object than the URL names.
func matchIdentity(o Object, ref Ref, subresource string) (Object, error) {
	actual := o.Ref()
	if subresource == scaleSubresource {
		actual.Kind = ref.Kind
	}
	actual.Namespace, ref.Name = cmp.Or(actual.Namespace, ref.Namespace), cmp.Or(ref.Name, actual.Name)
	if actual != ref {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the object in the body (%s) does not match the URL (%s)", actual, ref))
	}
	if ref.Namespace != "" {
		o = o.withJSON(ref.Namespace, "metadata", "namespace")
	}
	return o, nil
}
