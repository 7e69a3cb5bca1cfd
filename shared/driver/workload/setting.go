package workload

import (
	"context"
	"strconv"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/kube"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/snapshot"
)

// setting is the one field of an object that a sleep changes.
type setting interface {
	// read returns the current value, and the field managers that have declared it.
	read(o *object) (value, owner string)
	getSleepValue() string
	getAction() audit.Action
	// listSubresources returns what write patches, the essential one first. "" is the object itself.
	listSubresources() []string
	write(ctx context.Context, w writer) error
}

// writer sends one change.
type writer struct {
	connection kube.Connection
	kind       *kind
	change     snapshot.Change
	now        time.Time
}

// patchBody is a partial object. Its UID and resourceVersion are preconditions,
// so a write never overwrites a change that curfew has not observed.
type patchBody struct {
	APIVersion string `json:"apiVersion,omitzero"`
	Kind       string `json:"kind,omitzero"`
	Metadata   struct {
		Name            string             `json:"name,omitzero"`
		UID             string             `json:"uid,omitzero"`
		ResourceVersion string             `json:"resourceVersion,omitzero"`
		Annotations     map[string]*string `json:"annotations,omitzero"` // nil removes an annotation
	} `json:"metadata"`
	Spec struct {
		Replicas *int `json:"replicas,omitzero"`
		Suspend  bool `json:"suspend,omitzero"`
	} `json:"spec,omitzero"`
	Status struct {
		LastScheduleTime time.Time `json:"lastScheduleTime"`
	} `json:"status,omitzero"`
}

func (w writer) newBody() (body patchBody) {
	body.Metadata.UID, body.Metadata.ResourceVersion = w.change.UID, w.change.Version
	return body
}

func (k *kind) newPatch(key snapshot.Key, subresource string) kube.Patch {
	return kube.Patch{Resource: k.Resource, Namespace: key.Namespace, Name: key.Name, Subresource: subresource}
}

// replicas is spec.replicas. A patch of the scale subresource to 0 and back leaves the field without
// a manager, so later applies and Helm upgrades meet no conflict. It also cannot change anything else.
type replicas struct{}

func (replicas) getSleepValue() string      { return "0" }
func (replicas) getAction() audit.Action    { return audit.Scale }
func (replicas) listSubresources() []string { return []string{"scale"} }

func (replicas) read(o *object) (value, owner string) {
	return strconv.Itoa(o.getReplicas()), o.listManagers(func(m managedFields) bool { return m.Operation == "Apply" && m.Fields.Spec.Replicas != nil })
}

func (replicas) write(ctx context.Context, w writer) error {
	count, err := strconv.Atoi(w.change.After)
	if err != nil {
		return resource.NewErrorf(resource.InvalidRequest, "the saved replica count %q is not a number", w.change.After)
	}
	body := w.newBody()
	body.Spec.Replicas = &count
	_, err = w.connection.Patch(ctx, w.kind.newPatch(w.change.Key, "scale"), body)
	return err
}

// suspension is a CronJob's spec.suspend. A forced apply of true, and then an apply without the
// field, restores false and leaves no manager. After a merge patch, curfew would own the field.
type suspension struct{}

func (suspension) getSleepValue() string      { return "true" }
func (suspension) getAction() audit.Action    { return audit.Suspend }
func (suspension) listSubresources() []string { return []string{"", "status"} }

func (suspension) read(o *object) (value, owner string) {
	// An apply cannot remove a field that another manager owns, even through an update.
	return strconv.FormatBool(o.Spec.Suspend), o.listManagers(func(m managedFields) bool { return m.Fields.Spec.Suspend != nil })
}

func (suspension) write(ctx context.Context, w writer) error {
	body := w.newBody()
	body.APIVersion, body.Kind, body.Metadata.Name = w.kind.Group+"/"+w.kind.Version, w.kind.name, w.change.Name
	body.Spec.Suspend = w.change.Direction == resource.Sleep
	if w.change.Direction == resource.Wake {
		// Otherwise every CronJob would run at once, for the last time that it missed.
		status := w.newBody()
		status.Status.LastScheduleTime = w.now.UTC().Truncate(time.Second)
		version, err := w.connection.Patch(ctx, w.kind.newPatch(w.change.Key, "status"), status)
		if err == nil {
			body.Metadata.ResourceVersion = version
		} else if !resource.IsPermanent(err) { // a missed run is better than no resume
			return err
		}
	}
	patch := w.kind.newPatch(w.change.Key, "")
	patch.IsApply = true
	_, err := w.connection.Patch(ctx, patch, body)
	return err
}

// annotation is an annotation that makes another controller stop or pause.
type annotation struct{ key, sleepValue string }

// noAnnotation is the value of an annotation that is not set.
const noAnnotation = "<none>"

func (a annotation) getSleepValue() string    { return a.sleepValue }
func (annotation) getAction() audit.Action    { return audit.Suspend }
func (annotation) listSubresources() []string { return []string{""} }

func (a annotation) read(o *object) (value, owner string) {
	if value, isSet := o.Metadata.Annotations[a.key]; isSet {
		return value, ""
	}
	return noAnnotation, ""
}

func (a annotation) write(ctx context.Context, w writer) error {
	body := w.newBody()
	body.Metadata.Annotations = map[string]*string{a.key: nil}
	if w.change.After != noAnnotation {
		body.Metadata.Annotations[a.key] = &w.change.After
	}
	_, err := w.connection.Patch(ctx, w.kind.newPatch(w.change.Key, ""), body)
	return err
}
