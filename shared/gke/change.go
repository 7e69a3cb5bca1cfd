package gke

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"net/http"

	"cloud.google.com/go/container/apiv1/containerpb"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/resource"
)

// StartChange sends a change, and returns the name of its operation. Compute
// stores id, a UUID, in the operation; GKE has no such field.
func (c *Client) StartChange(ctx context.Context, ref cluster.Ref, change cluster.Change, id string) (operation string, err error) {
	ctx, cancel := context.WithTimeout(ctx, resource.WriteTimeout)
	defer cancel()
	switch change.Kind {
	case cluster.ResizeGroup:
		op, err := c.Compute.InstanceGroupManagers.Resize(ref.Project, change.Zone, change.Group, int64(change.NodeCount)).RequestId(id).Context(ctx).Do()
		if err != nil {
			return "", ClassifyError(err)
		}
		return op.Name, nil
	case cluster.ResizePool:
		op, err := c.Clusters.SetNodePoolSize(ctx, &containerpb.SetNodePoolSizeRequest{
			Name:      ref.ResourceName() + "/nodePools/" + change.Pool,
			NodeCount: int32(change.NodeCount),
		})
		return op.GetName(), ClassifyError(err)
	case cluster.SetAutoscaling:
		// gcloud and Terraform also use UpdateCluster, and not SetNodePoolAutoscaling.
		return c.updateCluster(ctx, ref, wireUpdate{Pool: change.Pool, Autoscaling: new(wireAutoscaling(change.Autoscaling))})
	case cluster.SetAutoProvisioning:
		return c.updateCluster(ctx, ref, wireUpdate{Provisioning: &change.AutoProvisioning})
	}
	return "", &resource.Error{Code: resource.InvalidRequest, Message: fmt.Sprintf("unknown kind of change %q", change.Kind)}
}

type wireUpdate struct {
	Pool         string                    `json:"desiredNodePoolId,omitzero"`
	Autoscaling  *wireAutoscaling          `json:"desiredNodePoolAutoscaling,omitzero"`
	Provisioning *cluster.AutoProvisioning `json:"desiredClusterAutoscaling,omitzero"`
}

func (c *Client) updateCluster(ctx context.Context, ref cluster.Ref, update wireUpdate) (string, error) {
	body, err := json.Marshal(struct {
		Update wireUpdate `json:"update"`
	}{update}, json.Deterministic(true))
	if err != nil {
		return "", &resource.Error{Code: resource.InvalidRequest, Message: err.Error(), Cause: err}
	}
	op, err := c.callClusterAPI[struct {
		Name string `json:"name"`
	}](ctx, http.MethodPut, ref, body)
	return op.Name, ClassifyError(err)
}
