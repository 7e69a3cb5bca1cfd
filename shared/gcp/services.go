package gcp

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	container "cloud.google.com/go/container/apiv1"
	pubsubapi "cloud.google.com/go/pubsub/v2/apiv1"
	"cloud.google.com/go/storage"
	"google.golang.org/api/cloudresourcemanager/v1"
	"google.golang.org/api/compute/v1"
	"google.golang.org/api/sqladmin/v1"

	"example.com/curfew/shared/clock"
	"example.com/curfew/shared/controller"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/driver/cloudsql"
	"example.com/curfew/shared/driver/vm"
	"example.com/curfew/shared/driver/workload"
	"example.com/curfew/shared/gcs"
	"example.com/curfew/shared/gke"
	"example.com/curfew/shared/kube"
	"example.com/curfew/shared/pubsub"
)

// Services contains the external dependencies of curfew.
type Services struct {
	Project    deployment.Project
	Connection Connection
	Clock      clock.Clock
	Log        *slog.Logger

	GKE                *gke.Client
	Kubernetes         *kube.Client
	SQL                *sqladmin.Service
	Publisher          pubsub.Publisher
	State, Audit, Work *gcs.Bucket
}

// NewFromEnvironment creates the services of a deployed function from its environment variables.
func NewFromEnvironment(ctx context.Context) (*Services, error) {
	project, err := deployment.ParseProject(os.Getenv(deployment.ProjectVariable))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", deployment.ProjectVariable, err)
	}
	conn, err := Connect(ctx, os.Getenv(deployment.EndpointVariable))
	if err != nil {
		return nil, err
	}
	return New(ctx, project, conn, clock.System{}, NewLogger(os.Stdout))
}

// New creates the services of the deployment in project. It makes no API call, and
// the result does not need to be closed.
func New(ctx context.Context, project deployment.Project, conn Connection, clk clock.Clock, log *slog.Logger) (*Services, error) {
	clusters, clustersErr := container.NewClusterManagerRESTClient(ctx, conn.GetClientOptions("container", "")...)
	groups, groupsErr := compute.NewService(ctx, conn.GetClientOptions("compute", "/v1/")...)
	projects, projectsErr := cloudresourcemanager.NewService(ctx, conn.GetClientOptions("cloudresourcemanager", "/")...)
	databases, databasesErr := sqladmin.NewService(ctx, conn.GetClientOptions("sqladmin", "/")...)
	topics, topicsErr := pubsubapi.NewTopicAdminRESTClient(ctx, conn.GetClientOptions("pubsub", "")...)
	objects, objectsErr := storage.NewClient(ctx, append(conn.GetClientOptions("storage", "/v1/"), storage.WithJSONReads())...)
	if err := errors.Join(clustersErr, groupsErr, projectsErr, databasesErr, topicsErr, objectsErr); err != nil {
		return nil, fmt.Errorf("creating Google API clients: %w", err)
	}
	// Disable client retries: the next reconcile retries a failed read, using the injected clock.
	clusters.CallOptions = &container.ClusterManagerCallOptions{}
	return &Services{
		Project:    project,
		Connection: conn,
		Clock:      clk,
		Log:        log,
		GKE:        &gke.Client{Clusters: clusters, Compute: groups, Projects: projects, HTTP: conn.HTTP, URL: conn.GetBaseURL("container")},
		Kubernetes: conn.NewKubernetesClient(ctx),
		SQL:        databases,
		Publisher:  pubsub.Publisher{Client: topics, Project: project},
		State:      gcs.New(objects, project.StateBucket()),
		Audit:      gcs.New(objects, project.AuditBucket()),
		Work:       gcs.New(objects, project.WorkBucket()),
	}, nil
}

// NewController returns a controller that uses these services.
func (s *Services) NewController() *controller.Controller {
	return controller.New(controller.Dependencies{
		Clock: s.Clock, Log: s.Log, GKE: s.GKE, Publisher: s.Publisher, State: s.State, Audit: s.Audit, Work: s.Work,
		NewAPIs: s.newAPIs, ListNamespaces: s.Kubernetes.ListNamespaces,
	})
}

func (s *Services) newAPIs() controller.APIs {
	return controller.APIs{Workloads: workload.NewAPI(s.Kubernetes, s.Clock), Databases: cloudsql.New(s.SQL, s.GKE, s.Clock), VMs: vm.New(s.GKE.Compute, s.GKE)}
}
