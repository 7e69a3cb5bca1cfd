package kube

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"
	"time"
)

// ExcludeAnnotation excludes an object or a namespace from every sleep if its value is "true".
const ExcludeAnnotation = "curfew/exclude"

// Object is any object, reduced to its metadata.
type Object struct {
	Metadata Metadata `json:"metadata"`
}

// Metadata is the part of an object's metadata that curfew reads.
type Metadata struct {
	Namespace         string            `json:"namespace"`
	Name              string            `json:"name"`
	UID               string            `json:"uid"`
	ResourceVersion   string            `json:"resourceVersion"`
	Generation        int64             `json:"generation"`
	CreationTimestamp time.Time         `json:"creationTimestamp"`
	DeletionTimestamp time.Time         `json:"deletionTimestamp"`
	Labels            map[string]string `json:"labels"`
	Annotations       Annotations       `json:"annotations"`
	OwnerReferences   []OwnerReference  `json:"ownerReferences"`
}

// OwnerReference names an object that another depends on.
type OwnerReference struct {
	Kind         string `json:"kind"`
	Name         string `json:"name"`
	IsController bool   `json:"controller"`
}

// IsExcluded reports whether the object has [ExcludeAnnotation].
func (m *Metadata) IsExcluded() bool { return m.Annotations[ExcludeAnnotation] == "true" }

// FindController returns the owner that controls the object.
func (m *Metadata) FindController() (OwnerReference, bool) {
	if index := slices.IndexFunc(m.OwnerReferences, func(owner OwnerReference) bool { return owner.IsController }); index >= 0 {
		return m.OwnerReferences[index], true
	}
	return OwnerReference{}, false
}

// Annotations are an object's annotations, without kubectl's copy of the whole manifest.
type Annotations map[string]string

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (a *Annotations) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	err := json.UnmarshalDecode(decoder, (*map[string]string)(a))
	delete(*a, "kubectl.kubernetes.io/last-applied-configuration")
	return err
}
