// Package cluster has the types that describe a GKE cluster: its identity, an
// observation of it, changes and operations.
//
// A cluster name is unique only within one project and location, so every package
// passes a whole [Ref]. A Ref comes only from the config, a request, or GKE's
// cluster list, never from a metadata server.
package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Ref identifies a cluster. Its text form is projects/P/locations/L/clusters/C.
type Ref struct {
	Project  string
	Location string // the control plane's zone or region
	Name     string
}

var (
	// Domain-scoped projects have a prefix, as in example.com:shop.
	projectPattern  = regexp.MustCompile(`^([a-z][a-z0-9.-]{0,62}:)?[a-z]([a-z0-9-]{0,28}[a-z0-9])?$`)
	locationPattern = regexp.MustCompile(`^[a-z]{2,20}-[a-z]{2,20}[0-9]{1,2}(-[a-z])?$`)
	namePattern     = regexp.MustCompile(`^[a-z]([a-z0-9-]{0,38}[a-z0-9])?$`)
)

// ValidateProject returns an error if id is not a valid project ID.
func ValidateProject(id string) error {
	if !projectPattern.MatchString(id) {
		return fmt.Errorf("%q is not a project ID: use the ID, such as pay-dev, not the project's name or number", id)
	}
	return nil
}

// ValidateLocation returns an error if location does not have the form of a zone or region.
func ValidateLocation(location string) error {
	if !locationPattern.MatchString(location) {
		return fmt.Errorf("%q is not a location: use the cluster's region or zone, such as europe-west3 or europe-west3-a", location)
	}
	return nil
}

// GetRegion returns the region of a zone, or location itself if it is a region.
func GetRegion(location string) string {
	if region, _, _ := strings.CutLast(location, "-"); strings.Contains(region, "-") {
		return region
	}
	return location
}

// ValidateName returns an error if name is not valid for a cluster or a node pool.
func ValidateName(name string) error {
	if !namePattern.MatchString(name) {
		return fmt.Errorf("%q is not a GKE name: use up to 40 lower-case letters, digits and hyphens, starting with a letter", name)
	}
	return nil
}

// Parse accepts projects/P/locations/L/clusters/C and P/L/C. It also accepts
// "zones" for "locations", which Google uses for zonal clusters.
func Parse(text string) (Ref, error) {
	var ref Ref
	switch p := strings.Split(text, "/"); {
	case len(p) == 3:
		ref = Ref{p[0], p[1], p[2]}
	case len(p) == 6 && p[0] == "projects" && (p[2] == "locations" || p[2] == "zones") && p[4] == "clusters":
		ref = Ref{p[1], p[3], p[5]}
	default:
		return Ref{}, fmt.Errorf("%q is not a cluster: write PROJECT/LOCATION/CLUSTER", text)
	}
	if err := errors.Join(ValidateProject(ref.Project), ValidateLocation(ref.Location), ValidateName(ref.Name)); err != nil {
		return Ref{}, err
	}
	return ref, nil
}

// String returns PROJECT/LOCATION/CLUSTER, the form used in output.
func (r Ref) String() string { return r.Project + "/" + r.Location + "/" + r.Name }

// Parent returns the resource name of the cluster's location.
func (r Ref) Parent() string { return "projects/" + r.Project + "/locations/" + r.Location }

// ResourceName returns the cluster's resource name in the GKE API.
func (r Ref) ResourceName() string { return r.Parent() + "/clusters/" + r.Name }

// IsZero reports whether r is the zero Ref.
func (r Ref) IsZero() bool { return r == Ref{} }

// Compare orders by project, then location, then name.
func (r Ref) Compare(other Ref) int {
	return cmp.Or(
		cmp.Compare(r.Project, other.Project),
		cmp.Compare(r.Location, other.Location),
		cmp.Compare(r.Name, other.Name),
	)
}

// MarshalText implements [encoding.TextMarshaler].
func (r Ref) MarshalText() ([]byte, error) { return []byte(r.ResourceName()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (r *Ref) UnmarshalText(text []byte) (err error) {
	*r, err = Parse(string(text))
	return err
}
