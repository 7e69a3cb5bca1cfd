package gke

import (
	"cmp"
	"context"

	"example.com/curfew/shared/cluster"
)

// metadataFields keeps a cluster list small: a whole cluster is about 10 kB.
const metadataFields = "name,location,id,resourceLabels,createTime,autopilot"

// ClusterList is the clusters of one project.
type ClusterList struct {
	Clusters []cluster.Metadata
	// MissingZones did not respond, so a cluster that is not listed may still exist.
	MissingZones []string
}

// ListClusters returns the clusters of a project, in all locations, with one call.
func (c *Client) ListClusters(ctx context.Context, project string) (list ClusterList, err error) {
	list.MissingZones, err = c.listClusters(ctx, project, metadataFields, func(ref cluster.Ref, wire wireCluster) {
		list.Clusters = append(list.Clusters, wire.toCluster(ref).Metadata)
	})
	return list, err
}

// ListClustersWithPools returns the clusters of project and their node pools with one
// call. The sizes of the instance groups are not set.
func (c *Client) ListClustersWithPools(ctx context.Context, project string) (map[cluster.Ref]*cluster.Cluster, error) {
	clusters := map[cluster.Ref]*cluster.Cluster{}
	_, err := c.listClusters(ctx, project, metadataFields+",autoscaling,nodePools", func(ref cluster.Ref, wire wireCluster) {
		clusters[ref] = wire.toCluster(ref)
	})
	return clusters, err
}

func (c *Client) listClusters(ctx context.Context, project, fields string, onCluster func(cluster.Ref, wireCluster)) (missingZones []string, err error) {
	type listedCluster struct {
		Name     string      `json:"name"`
		Location string      `json:"location"`
		Wire     wireCluster `json:",embed"`
	}
	response, err := c.readFields[struct {
		Clusters     []listedCluster `json:"clusters"`
		MissingZones []string        `json:"missingZones"`
	}](ctx, c.URL+"/v1/projects/"+project+"/locations/-/clusters", "clusters("+fields+"),missingZones", "")
	if err != nil {
		return nil, err
	}
	for _, listed := range response.Clusters {
		onCluster(cluster.Ref{Project: project, Location: listed.Location, Name: listed.Name}, listed.Wire)
	}
	return response.MissingZones, nil
}

// ReadSizesByZone sets the instance group sizes of clusters, which must be in project, with
// one list call per zone. A group that cannot be read sets ReadErr only on its own pool.
func (c *Client) ReadSizesByZone(ctx context.Context, project string, clusters []*cluster.Cluster) {
	c.WithBatchedReads(BatchListThreshold).readPoolSizes(ctx, project, clusters)
}

func (c *Client) readPoolSizes(ctx context.Context, project string, clusters []*cluster.Cluster) {
	var groups []*cluster.InstanceGroup
	for _, observed := range clusters {
		for _, pool := range observed.Pools {
			for i := range pool.Groups {
				groups = append(groups, &pool.Groups[i])
			}
		}
	}
	errs := c.readGroups(ctx, project, groups)
	for _, observed := range clusters {
		for i, pool := range observed.Pools {
			observed.Pools[i].ReadErr, errs = cmp.Or(errs[:len(pool.Groups)]...), errs[len(pool.Groups):]
		}
	}
}
