package kubernetes

import (
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	scaleSubresource  = "scale"
	statusSubresource = "status"
)

// writeOptions describes who writes, and how.
type writeOptions struct {
	by          string // for Change.By
	manager     string
	subresource string
	isForced    bool
	isDryRun    bool
	isTrusted   bool // skips admission
}

// newControllerWrite returns the options of a write by an emulated controller.
func newControllerWrite(name string) writeOptions {
	return writeOptions{by: name, manager: name, isForced: true, isTrusted: true}
}

func (w writeOptions) getFieldManager(isApply bool) fieldManager {
	return fieldManager{w.manager, w.subresource, isApply}
}

// createObject stores a new object.
func (s *Server) createObject(o Object, w writeOptions) (Object, error) {
	ref := o.Ref()
	if s.find(ref) != nil {
		return nil, apierrors.NewAlreadyExists(ref.Kind.getGroupResource(), ref.Name)
	}
	o = applyDefaults(o.withJSON(nil, "status"))
	return s.commit(nil, o, trackUpdate(nil, nil, listOwnableFields(o), w.getFieldManager(false), s.options.Now()), w)
}

// replaceObject writes o, which is the complete new value of r or of its subresource.
func (s *Server) replaceObject(r *record, o Object, w writeOptions) (Object, error) {
	if err := r.checkPreconditions(o, w.subresource); err != nil {
		return nil, err
	}
	switch w.subresource {
	case scaleSubresource:
		return s.scaleObject(r, o.Get("spec", "replicas"), w)
	case statusSubresource:
		return s.commit(r, r.object.withJSON(o["status"], "status"), r.owners, w)
	}
	o = applyDefaults(r.withServerFields(o))
	return s.commit(r, o, trackUpdate(r.owners, listOwnableFields(r.object), listOwnableFields(o), w.getFieldManager(false), s.options.Now()), w)
}

// withServerFields returns o with the fields of r that a client cannot write.
func (r *record) withServerFields(o Object) Object {
	for _, key := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp"} {
		o = o.withJSON(r.object.Get("metadata", key), "metadata", key)
	}
	return o.withJSON(r.object["status"], "status")
}

// scaleObject sets spec.replicas through the scale subresource. nil means 0.
func (s *Server) scaleObject(r *record, replicas any, w writeOptions) (Object, error) {
	w.subresource = scaleSubresource
	if replicas == nil {
		replicas = 0
	}
	o, owners := r.object.With(replicas, "spec", "replicas"), r.owners
	// The API server does not start to track a Scale that has no manager. A Scale omits a count of 0, so
	// scaling to 0 removes the field and its managers.
	if isOwned(owners, replicasPath) {
		owners = trackUpdate(owners, listOwnableFields(r.object.toScale()), listOwnableFields(o.toScale()), w.getFieldManager(false), s.options.Now())
	}
	return s.commit(r, o, owners, w)
}

// toScale returns the scale subresource of o.
func (o Object) toScale() Object {
	metadata := tree{}
	for _, key := range []string{"name", "namespace", "uid", "resourceVersion", "creationTimestamp"} {
		metadata[key] = o.Get("metadata", key)
	}
	return Object{"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": metadata}.
		With(tree{"replicas": omitZero(o.GetReplicas())}, "spec").
		With(o.GetInt("status", "replicas"), "status", "replicas")
}

// applyObject performs a server-side apply of manifest to ref.
func (s *Server) applyObject(ref Ref, manifest Object, w writeOptions) (Object, error) {
	r := s.find(ref)
	var live Object
	var owners []fieldOwner
	switch {
	case r != nil:
		if err := r.checkPreconditions(manifest, w.subresource); err != nil {
			return nil, err
		}
		live, owners = r.object, r.owners
	case w.subresource != "":
		return nil, apierrors.NewNotFound(ref.Kind.getGroupResource(), ref.Name)
	case manifest.GetUID() != "":
		return nil, apierrors.NewConflict(ref.Kind.getGroupResource(), ref.Name,
			fmt.Errorf("uid mismatch: the provided object specified UID %s, and no existing object was found", manifest.GetUID()))
	}
	switch w.subresource {
	case statusSubresource:
		return s.commit(r, mergeTrees(live, tree{"status": manifest["status"]}), owners, w)
	case scaleSubresource:
		manifest = Object{}.withJSON(manifest.Get("spec", "replicas"), "spec", "replicas")
	}
	o, owners, err := mergeApplied(live, owners, manifest.withJSON(nil, "status"), w.getFieldManager(true), w.isForced, s.options.Now())
	if err != nil {
		return nil, err
	}
	if w.subresource == scaleSubresource && o.Get("spec", "replicas") == nil {
		o = o.WithReplicas(0)
	}
	if r != nil {
		o = r.withServerFields(o)
	}
	return s.commit(r, applyDefaults(o), owners, w)
}

// commit validates, admits and stores o as the object of r, or as a new object if r is nil.
func (s *Server) commit(r *record, o Object, owners []fieldOwner, w writeOptions) (Object, error) {
	ref, operation := o.Ref(), "UPDATE"
	if r == nil {
		if operation = "CREATE"; !w.isTrusted {
			o = o.withJSON(nil, "metadata", "creationTimestamp")
		}
	}
	if ref.Kind.isNamespaced() {
		if _, err := s.get(Ref{Kind: Namespace, Name: ref.Namespace}); err != nil {
			return nil, err
		}
	}
	if err := validateObject(o); err != nil {
		return nil, err
	}
	if err := s.admitWrite(o, operation, w); err != nil {
		return nil, err
	}
	if o = o.withManagedFields(owners); w.isDryRun {
		return o, nil
	}
	if r == nil {
		r = s.insert(o, nil, w.by)
	} else {
		s.update(r, o, w.by)
	}
	r.owners = owners
	s.requestPass()
	return r.object, nil
}

func (s *Server) deleteObject(r *record, w writeOptions) error {
	if err := s.admitWrite(r.object, "DELETE", w); err != nil || w.isDryRun {
		return err
	}
	s.remove(r, w.by)
	s.requestPass()
	return nil
}

func (s *Server) admitWrite(o Object, operation string, w writeOptions) error {
	if w.isTrusted {
		return nil
	}
	if err := s.checkManagedNamespace(o.Ref()); err != nil {
		return err
	}
	if message := s.findWebhookFailure(o, w.subresource, operation); message != "" {
		return apierrors.NewInternalError(errors.New(message))
	}
	return nil
}
