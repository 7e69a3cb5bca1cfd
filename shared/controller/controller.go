// Package controller implements ScaleDown and ScaleUp: it brings clusters to their desired state.
//
// A message is a tick, a batch or a request. A tick finds the clusters that are due,
// and publishes them in batches. For a batch or a request, each cluster is reconciled
// repeatedly: observe, plan, store the intent, apply. No change is sent before it is
// stored, so an invocation can crash at any point and a later one continues.
package controller

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"

	"example.com/curfew/shared/audit/auditlog"
	"example.com/curfew/shared/clock"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/gcs"
	"example.com/curfew/shared/gke"
	"example.com/curfew/shared/inventory"
	"example.com/curfew/shared/pubsub"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/state"
	"example.com/curfew/shared/store"
	"example.com/curfew/shared/verified"
)

// The platform ends an invocation after 540 s, but may let its process run on.
const (
	// workTimeout is when an invocation stops starting changes.
	workTimeout = 7 * time.Minute
	// invocationTimeout is when an invocation cancels all calls.
	invocationTimeout = 510 * time.Second
)

// Dependencies are the clients that a [Controller] uses.
type Dependencies struct {
	Clock              clock.Clock
	Log                *slog.Logger
	GKE                *gke.Client
	Publisher          pubsub.Publisher
	State, Audit, Work *gcs.Bucket
	// NewAPIs is called once for each batch.
	NewAPIs        func() APIs
	ListNamespaces func(context.Context, cluster.Metadata) ([]cluster.Namespace, error)
}

// Controller handles the messages of ScaleDown and ScaleUp.
type Controller struct {
	Dependencies
	store   store.Store
	records auditlog.Publisher

	cachedConfig atomic.Pointer[state.StoredConfig]

	// versionScanHour is the Unix time of the hour in which this instance last scanned for deleted state objects.
	versionScanHour atomic.Int64
}

// New returns a controller. It makes no API call.
func New(dependencies Dependencies) *Controller {
	return &Controller{
		Dependencies: dependencies,
		store:        store.Store{Bucket: dependencies.State},
		records:      auditlog.Publisher{PubSub: dependencies.Publisher, Bucket: dependencies.Audit, StateBucket: dependencies.State},
	}
}

// HandleEvent processes one message from the topic of function. It returns an error
// only for a request that is not stored yet and needs redelivery. The next tick retries
// everything else, because failed deliveries slow down the subscription.
func (c *Controller) HandleEvent(ctx context.Context, function deployment.Function, e event.Event) error {
	ctx, cancel := context.WithTimeout(ctx, invocationTimeout)
	defer cancel()
	message, err := pubsub.DecodeEvent(e)
	req := request.Request{ID: message.ID, Published: message.PublishedAt, Kind: getRequestKind(function)}
	switch b, isBatch := decodeBatch(message); {
	case err != nil:
	case request.IsTick(message):
		if err := c.handleTick(ctx, function); err != nil {
			c.Log.Error("tick failed", "error", err)
		}
		return nil
	case verified.IsReference(message):
		return c.handleVerifiedRequest(ctx, function, message, req)
	case isBatch:
		if err = b.validate(function, message.PublishedAt); err == nil {
			return c.handleForwardedBatch(ctx, function, b)
		}
	default:
		if req, err = request.Parse(message, req.Kind, c.Clock.Now()); err == nil {
			return c.handleRequest(ctx, function, req)
		}
	}
	return c.rejectRequest(ctx, req, err)
}

func getRequestKind(function deployment.Function) request.Kind {
	if function == deployment.ScaleDown {
		return request.KindSleep
	}
	return request.KindWake
}

// GetFunction returns the function that receives requests of the given kind.
func GetFunction(kind request.Kind) deployment.Function {
	if kind == request.KindSleep {
		return deployment.ScaleDown
	}
	return deployment.ScaleUp
}

// LoadConfig reads the config, and parses it only if it has changed since the last call.
func (c *Controller) LoadConfig(ctx context.Context) state.StoredConfig {
	stored := c.store.RefreshConfig(ctx, *cmp.Or(c.cachedConfig.Load(), new(state.StoredConfig)))
	if !stored.Unreachable {
		c.cachedConfig.Store(&stored)
	}
	return stored
}

// NewLister reads the config and lists the state objects of all projects.
func (c *Controller) NewLister(ctx context.Context) (inventory.Lister, error) {
	return c.NewProjectLister(ctx, "")
}

// NewProjectLister is limited to project, if that is set, so that its cost does not depend on the fleet's size.
func (c *Controller) NewProjectLister(ctx context.Context, project string) (inventory.Lister, error) {
	lister := c.NewStatelessLister()
	lister.Project = project
	var calls sync.WaitGroup
	calls.Go(func() { lister.Config = c.LoadConfig(ctx) })
	states, err := c.store.ListProject(ctx, project)
	calls.Wait()
	lister.States = states
	return lister, err
}

// NewStatelessLister returns a lister without a config or states. It needs no deployment.
func (c *Controller) NewStatelessLister() inventory.Lister {
	return inventory.Lister{GKE: c.GKE, Now: c.Clock.Now(), ListNamespaces: func(ctx context.Context, ref cluster.Ref) ([]cluster.Namespace, error) {
		observed, err := c.GKE.GetCluster(ctx, ref) // a cluster list omits the endpoint, to stay small
		if err != nil {
			return nil, err
		}
		return c.ListNamespaces(ctx, observed.Metadata)
	}}
}
