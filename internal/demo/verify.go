package demo

import (
	"fmt"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/format"
)

// maxDifferences limits the differences that are listed for one cluster.
const maxDifferences = 5

// ClusterResult is the outcome of the demo for one cluster.
type ClusterResult struct {
	Ref        cluster.Ref
	Slept      bool
	Difference string // differences from the initial state; empty if restored

	selection                  config.Selection
	settings                   emulator.Cluster
	before, whileAsleep, after map[string]emulator.PoolNodes
	skipReasons                map[string]string // by pool name
	hasExtraNodes              bool
}

func newClusterResult(cloud *emulator.Emulator, c emulator.Cluster, cfg *config.Config) ClusterResult {
	ref := getClusterRef(c)
	settings, _ := cloud.GetCluster(ref.String())
	return ClusterResult{Ref: ref, selection: cfg.Select(ref, c.Labels), settings: settings.ExtractSettings(), before: cloud.GetNodes(ref.String())}
}

func (c *ClusterResult) verifyRestore(cloud *emulator.Emulator, records []audit.Record) {
	c.after, c.skipReasons = cloud.GetNodes(c.Ref.String()), map[string]string{}
	for _, r := range records {
		if r.Cluster == c.Ref && r.Namespace == "" && r.Is(audit.Sleep, audit.Succeeded) {
			c.Slept = true
			for _, pool := range r.Pools {
				c.skipReasons[pool.Name] = pool.SkipReason
			}
		}
	}
	current, _ := cloud.GetCluster(c.Ref.String())
	c.Difference = format.JoinTruncated(c.listDifferences(current.ExtractSettings()), maxDifferences, "; ")
}

// listDifferences compares the current settings and c.after with the initial state, and sets c.hasExtraNodes.
func (c *ClusterResult) listDifferences(current emulator.Cluster) []string {
	var differences []string
	for _, pool := range c.settings.Pools {
		before, after := getRunningSizes(c.before[pool.Name]), getRunningSizes(c.after[pool.Name])
		currentPool := current.GetPool(pool.Name)
		if currentPool.Name == "" {
			// GKE itself deletes an empty auto-provisioned pool.
			if before.Total() > 0 || pool.Autoscaling == nil || !pool.Autoscaling.Autoprovisioned {
				differences = append(differences, fmt.Sprintf("node pool %q was deleted", pool.Name))
			}
			continue
		}
		c.hasExtraNodes = c.hasExtraNodes || !before.Covers(after)
		if !after.Covers(before) {
			differences = append(differences, fmt.Sprintf("node pool %q has %s running nodes, expected %s", pool.Name, after, before))
		}
		if target := c.selection.Target; target != nil && target.Pools[pool.Name].SizeOnly {
			currentPool.InitialNodeCount = pool.InitialNodeCount // not restored when SizeOnly is set
		}
		for _, change := range listChangedFields(pool, currentPool) {
			differences = append(differences, fmt.Sprintf("node pool %q: %s", pool.Name, change))
		}
	}
	for _, pool := range current.Pools {
		if c.settings.GetPool(pool.Name).Name == "" {
			differences = append(differences, fmt.Sprintf("node pool %q was created", pool.Name))
		}
	}
	// The pools are compared above, and the fingerprint is derived from the labels.
	current.Pools, current.LabelFingerprint = c.settings.Pools, c.settings.LabelFingerprint
	return append(differences, listChangedFields(c.settings, current)...)
}

func getRunningSizes(nodes emulator.PoolNodes) cluster.ZoneSizes {
	running := cluster.ZoneSizes{}
	for _, zone := range nodes {
		running[zone.Zone] += zone.Running
	}
	return running
}
