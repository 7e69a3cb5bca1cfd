package gke

import (
	"cmp"
	"context"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/parallel"
	"example.com/curfew/shared/resource"
)

// maxGroupReads limits the per-group calls of one poll. At one poll every two seconds, that is
// 960 calls a minute, within Compute's quota of about 1,500.
const maxGroupReads = 32

// groupFields selects the sizes in a wireGroup.
const groupFields = "targetSize,currentActions(none,refreshing,deleting)"

type wireGroup struct {
	Name           string `json:"name"`
	TargetSize     int    `json:"targetSize"`
	CurrentActions struct {
		None       int `json:"none"`
		Refreshing int `json:"refreshing"`
		Deleting   int `json:"deleting"`
	} `json:"currentActions"`
}

// getGroupsURL returns the URL of the instance groups in zone.
func (c *Client) getGroupsURL(zone projectZone) string {
	return c.Compute.BasePath + "projects/" + zone.project + "/zones/" + zone.zone + "/instanceGroupManagers"
}

// readGroups sets the sizes of groups, and returns one error or nil for each.
func (c *Client) readGroups(ctx context.Context, project string, groups []*cluster.InstanceGroup) []error {
	if c.zoneLists == nil {
		c = c.WithBatchedReads(1)
	}
	if c.clusterCount >= BatchListThreshold || c.clusterCount*len(groups) > maxGroupReads {
		errs := c.readGroupsByZone(ctx, project, groups)
		// A project with hundreds of clusters can exhaust the quota of list calls. Single reads have their own.
		if len(groups) > maxGroupReads || resource.GetErrorCode(cmp.Or(errs...)) != resource.Throttled {
			return errs
		}
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	errs := make([]error, len(groups))
	parallel.ForEach(groups, maxGroupReads, func(i int, group *cluster.InstanceGroup) {
		manager, err := c.readFields[wireGroup](ctx, c.getGroupsURL(projectZone{project, group.Zone})+"/"+group.Name, groupFields, "")
		if errs[i] = err; err == nil {
			copyGroupSizes(group, manager)
		}
	})
	return errs
}

func copyGroupSizes(group *cluster.InstanceGroup, manager wireGroup) {
	actions := manager.CurrentActions
	group.TargetSize, group.RunningCount, group.DeletingCount = manager.TargetSize, actions.None+actions.Refreshing, actions.Deleting
}
