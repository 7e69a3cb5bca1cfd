// Package instance has what the drivers of Cloud SQL instances and VMs have in common:
// finding a target's instances with few calls, applying the config to them, and testing permissions.
package instance

import (
	"context"
	"time"

	"google.golang.org/api/googleapi"

	"example.com/curfew/shared/config"
	"example.com/curfew/shared/gke"
	"example.com/curfew/shared/snapshot"
)

const (
	readTimeout = 20 * time.Second
	// MaxConcurrentReads limits the reads in flight for one target.
	MaxConcurrentReads = 16
	// MaxClockSkew is how much earlier than curfew's clock an API may date an operation.
	MaxClockSkew = 5 * time.Second
)

// Instance is one observed Cloud SQL instance or VM.
type Instance[Details any] struct {
	snapshot.Resource
	Ref     config.Instance
	Labels  map[string]string
	Details Details // what only its kind needs
}

// Source reads the instances of one kind. Its errors are classified.
type Source[Details any] interface {
	GetInstance(ctx context.Context, ref config.Instance) (Instance[Details], error)
	// ListInstances returns at least the instances of project that match labels, which may be empty,
	// and a gap for each location that did not respond.
	ListInstances(ctx context.Context, project string, labels config.LabelSelector) ([]Instance[Details], []snapshot.Gap, error)
}

// Kind connects a kind of instance to the config.
type Kind struct {
	Name        string // the Kind of its keys and audit records
	Noun        string // for messages
	ParseName   func(string) (config.Instance, error)
	GetSelector func(*config.Target) config.InstanceSelector
	Select      func(*config.Config, config.Instance, map[string]string) config.Selection
}

// newKey returns the key of the instance ref.
func (k Kind) newKey(ref config.Instance) snapshot.Key {
	return snapshot.Key{Kind: k.Name, Name: ref.String()}
}

// Call is a call of a client from google.golang.org/api.
type Call[Self, Response any] interface {
	Context(context.Context) Self
	Do(...googleapi.CallOption) (Response, error)
}

// Read sends call with a timeout, and classifies its error.
func Read[C Call[C, Response], Response any](ctx context.Context, call C, options ...googleapi.CallOption) (Response, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	response, err := call.Context(ctx).Do(options...)
	return response, gke.ClassifyError(err)
}

// ParseTime returns the time of an API's RFC 3339 timestamp, or the zero time if there is none.
func ParseTime(timestamp string) time.Time {
	parsed, _ := time.Parse(time.RFC3339, timestamp)
	return parsed.UTC()
}
