package gke

import (
	"context"
	"net/http"
	"slices"
	"time"

	"google.golang.org/api/cloudresourcemanager/v1"

	"example.com/curfew/shared/cluster"
)

// ObserveCluster reads a cluster and the size of each of its instance groups. A
// group that cannot be read sets ReadErr only on its own pool.
func (c *Client) ObserveCluster(ctx context.Context, ref cluster.Ref) (*cluster.Cluster, error) {
	observed, err := c.GetCluster(ctx, ref)
	if err == nil {
		c.readPoolSizes(ctx, ref.Project, []*cluster.Cluster{observed})
	}
	return observed, err
}

// GetCluster reads a cluster with one call. The sizes of the instance groups are not set.
func (c *Client) GetCluster(ctx context.Context, ref cluster.Ref) (*cluster.Cluster, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	wire, err := c.callClusterAPI[wireCluster](ctx, http.MethodGet, ref, nil)
	if err != nil {
		return nil, ClassifyError(err)
	}
	return wire.toCluster(ref), nil
}

// AddBootErrors sets BootError in each group that has fewer running VMs than
// requested. It ignores failed calls, because the error is only an explanation.
func (c *Client) AddBootErrors(ctx context.Context, observed *cluster.Cluster) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	callCount := 0
	for _, pool := range observed.Pools {
		for i, g := range pool.Groups {
			if g.RunningCount >= g.TargetSize {
				continue
			}
			if callCount++; callCount > maxGroupReads {
				return
			}
			response, err := c.Compute.InstanceGroupManagers.ListErrors(observed.Ref.Project, g.Zone, g.Name).Context(ctx).Do()
			if err != nil {
				continue
			}
			var latest time.Time
			for _, item := range response.Items {
				if at := parseTime(item.Timestamp); item.Error != nil && !at.Before(latest) {
					latest, pool.Groups[i].BootError = at, item.Error.Message
				}
			}
		}
	}
}

// ListWakePermissions returns the permissions that a wake needs in a cluster's project.
func ListWakePermissions() []string {
	return []string{
		"container.clusters.get",
		"container.clusters.list",
		"container.clusters.update",
		"container.operations.get",
		"container.operations.list",
		"compute.instanceGroupManagers.get",
		"compute.instanceGroupManagers.list",
		"compute.instanceGroupManagers.update",
		"compute.zoneOperations.get",
		"compute.zoneOperations.list",
	}
}

// ListMissingPermissions returns those of permissions that the caller lacks in project.
func (c *Client) ListMissingPermissions(ctx context.Context, project string, permissions []string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	request := &cloudresourcemanager.TestIamPermissionsRequest{Permissions: permissions}
	response, err := c.Projects.Projects.TestIamPermissions(project, request).Context(ctx).Do()
	if err != nil {
		return nil, ClassifyError(err)
	}
	return slices.DeleteFunc(slices.Clone(permissions), func(p string) bool { return slices.Contains(response.Permissions, p) }), nil
}
