package resource

import (
	"cmp"
	"fmt"
	"strings"

	"example.com/curfew/shared/cluster"
)

// Ref identifies a target, which is the unit that sleeps together: a cluster,
// one namespace of a cluster, or a named target without a cluster.
type Ref struct {
	Cluster   cluster.Ref // zero for a named target
	Namespace string
	Name      string // set only for a named target
}

// NamedTargetPrefix precedes the name of a named target in its text form.
const NamedTargetPrefix = "targets/"

const namespaceSeparator = "/namespaces/"

// NewClusterRef returns the Ref of a whole cluster.
func NewClusterRef(ref cluster.Ref) Ref { return Ref{Cluster: ref} }

// ParseRef accepts the results of [Ref.String] and [Ref.MarshalText].
func ParseRef(text string) (ref Ref, err error) {
	switch parts := strings.Split(text, "/"); {
	case len(parts) == 1, len(parts) == 2 && strings.HasPrefix(text, NamedTargetPrefix):
		ref.Name = parts[len(parts)-1]
		err = cluster.ValidateName(ref.Name)
	case len(parts) == 4, len(parts) == 8 && parts[6] == "namespaces":
		ref.Namespace = parts[len(parts)-1]
		if ref.Cluster, err = cluster.Parse(strings.Join(parts[:len(parts)/4*3], "/")); err == nil {
			err = cluster.ValidateNamespace(ref.Namespace)
		}
	default:
		ref.Cluster, err = cluster.Parse(text)
	}
	if err != nil {
		return Ref{}, fmt.Errorf("invalid target: %w", err)
	}
	return ref, nil
}

// IsZero reports whether r is the zero Ref.
func (r Ref) IsZero() bool { return r == Ref{} }

// IsCluster reports whether r is a whole cluster.
func (r Ref) IsCluster() bool { return !r.Cluster.IsZero() && r.Namespace == "" }

// IsNamespace reports whether r is one namespace of a cluster.
func (r Ref) IsNamespace() bool { return r.Namespace != "" }

// IsNamed reports whether r is a named target without a cluster.
func (r Ref) IsNamed() bool { return r.Name != "" }

// Noun returns "cluster", "namespace" or "target", for messages.
func (r Ref) Noun() string {
	switch {
	case r.IsNamed():
		return "target"
	case r.IsNamespace():
		return "namespace"
	}
	return "cluster"
}

// String returns PROJECT/LOCATION/CLUSTER, PROJECT/LOCATION/CLUSTER/NAMESPACE or NAME, the form used in output.
func (r Ref) String() string {
	switch {
	case r.IsNamed():
		return r.Name
	case r.IsNamespace():
		return r.Cluster.String() + "/" + r.Namespace
	}
	return r.Cluster.String()
}

// Compare orders named targets before clusters, and a cluster directly before its namespaces.
func (r Ref) Compare(other Ref) int {
	return cmp.Or(r.Cluster.Compare(other.Cluster), cmp.Compare(r.Namespace, other.Namespace), cmp.Compare(r.Name, other.Name))
}

// MarshalText implements [encoding.TextMarshaler]. A cluster has the same text as its [cluster.Ref].
func (r Ref) MarshalText() ([]byte, error) {
	switch {
	case r.IsNamed():
		return []byte(NamedTargetPrefix + r.Name), nil
	case r.IsNamespace():
		return []byte(r.Cluster.ResourceName() + namespaceSeparator + r.Namespace), nil
	}
	return r.Cluster.MarshalText()
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (r *Ref) UnmarshalText(text []byte) (err error) {
	*r, err = ParseRef(string(text))
	return err
}
