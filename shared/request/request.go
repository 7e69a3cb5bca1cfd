// Package request parses wake, sleep, resume and cancel requests, and computes the
// holds that they place on a target.
//
// Requests are ordered by publish time, so the same requests give the same
// [Holds] regardless of delivery order and duplicates.
package request

import (
	"cmp"
	"time"

	"example.com/curfew/shared/cluster"
)

// Kind is the type of a request.
type Kind string

// The kinds of request.
const (
	KindWake   Kind = "wake"
	KindSleep  Kind = "sleep"
	KindResume Kind = "resume"
	KindCancel Kind = "cancel"
)

// PlacesHold reports whether a request of kind k places a hold, as opposed to only cancelling holds.
func (k Kind) PlacesHold() bool { return k == KindWake || k == KindSleep }

// Request is a parsed request.
type Request struct {
	Stamp
	Kind   Kind      `json:"kind"`
	Scope  Scope     `json:"scope"`
	From   time.Time `json:"from,omitzero"`   // when a wake must be ready; zero for an immediate one
	Cancel string    `json:"cancel,omitzero"` // the ID of the request whose hold KindCancel drops
	Until  time.Time `json:"until,omitzero"`  // zero unless the request sets for or until
	Reason string    `json:"reason,omitzero"`
	Actor  string    `json:"actor,omitzero"`
	DryRun bool      `json:"dry_run,omitzero"`
	// Verified means that the console authenticated Actor. It has no JSON form, so no message or batch can set it.
	Verified bool `json:"-"`
}

// Scope selects the targets of a request: by name, by schedule, or all.
type Scope struct {
	Cluster   string `json:"cluster,omitzero"`
	Project   string `json:"project,omitzero"`   // narrows Cluster
	Location  string `json:"location,omitzero"`  // narrows Cluster
	Namespace string `json:"namespace,omitzero"` // a namespace target in Cluster
	Target    string `json:"target,omitzero"`    // a target without a cluster
	Schedule  string `json:"schedule,omitzero"`
	All       bool   `json:"all,omitzero"`
}

// NamesTarget reports whether s selects one cluster, namespace or target by name.
func (s Scope) NamesTarget() bool { return s.Cluster != "" || s.Target != "" }

// MatchesCluster reports whether ref has the scope's cluster name, and its project and location if set.
func (s Scope) MatchesCluster(ref cluster.Ref) bool {
	return s.Cluster == ref.Name && cmp.Or(s.Project, ref.Project) == ref.Project && cmp.Or(s.Location, ref.Location) == ref.Location
}

// Stamp identifies a request and orders it relative to other requests.
type Stamp struct {
	ID        string    `json:"id"` // the Pub/Sub message ID
	Published time.Time `json:"published"`
}

// Compare orders by publish time. Message IDs, which are numbers, break a tie.
func (s Stamp) Compare(other Stamp) int {
	return cmp.Or(s.Published.Compare(other.Published), cmp.Compare(len(s.ID), len(other.ID)), cmp.Compare(s.ID, other.ID))
}
