package bench

import (
	"fmt"
	"slices"
	"strings"

	"example.com/curfew/internal/emulator"
)

// clusterSpec is the location and node pools of each cluster in a fleet.
type clusterSpec struct {
	name, location string
	pools          []emulator.Pool
}

const region = "europe-west3"

func newSixPoolSpec() clusterSpec {
	return clusterSpec{"six mixed pools", region, []emulator.Pool{
		emulator.NewPool("system", 1),
		emulator.NewPool("batch", 2),
		emulator.NewPool("cache", 2, 1, 1).WithInitialNodeCount(1),
		emulator.NewPool("api", 1).WithAutoscaling(0, 4),
		emulator.NewPool("web", 2).WithAutoscaling(1, 5),
		emulator.NewPool("workers", 3, 1, 2).WithInitialNodeCount(1).WithAutoscaling(0, 6),
	}}
}

func newSixPlainPoolSpec() clusterSpec {
	s := clusterSpec{name: "six plain pools", location: region}
	for i := range 6 {
		s.pools = append(s.pools, emulator.NewPool(fmt.Sprint("pool-", i), 2))
	}
	return s
}

func newTwoPoolSpec() clusterSpec {
	return clusterSpec{"two zonal pools", region + "-a", []emulator.Pool{emulator.NewPool("system", 1), emulator.NewPool("web", 2).WithAutoscaling(1, 5)}}
}

func newThirtyPoolSpec() clusterSpec {
	s := clusterSpec{name: "30 pools", location: region}
	for i, p := range slices.Repeat(newSixPoolSpec().pools, 5) {
		p.Name = fmt.Sprint(p.Name, "-", i)
		s.pools = append(s.pools, p)
	}
	return s
}

func newEightZoneSpec() clusterSpec {
	var zones []string
	for _, letter := range "abcdefgh" {
		zones = append(zones, region+"-"+string(letter))
	}
	s := clusterSpec{name: "six uneven pools in eight zones", location: region}
	for i := range 6 {
		s.pools = append(s.pools, emulator.NewPool(fmt.Sprint("pool-", i), 1, 2, 3, 1, 2, 3, 1, 2).WithZones(zones...).WithAutoscaling(0, 6))
	}
	return s
}

func (s clusterSpec) countAutoscaledPools() int {
	n := 0
	for _, p := range s.pools {
		if p.Autoscaling != nil {
			n++
		}
	}
	return n
}

// fleetSpec is a set of clusters with the same clusterSpec.
type fleetSpec struct {
	clusterSpec
	clustersPerProject []int // cluster count by project index
}

func (s clusterSpec) newSingleClusterFleet() fleetSpec { return s.newFleet(1, 1) }

func (s clusterSpec) newFleet(clusters, projects int) fleetSpec {
	return fleetSpec{clusterSpec: s, clustersPerProject: slices.Repeat([]int{clusters / projects}, projects)}
}

// newSkewedFleet returns 1,000 clusters, 300 of them in one project.
func (s clusterSpec) newSkewedFleet() fleetSpec {
	return fleetSpec{clusterSpec: s, clustersPerProject: append([]int{300}, s.newFleet(700, 35).clustersPerProject...)}
}

func getProjectID(i int) string { return fmt.Sprint("project-", i) }

func (f fleetSpec) buildClusters() []emulator.Cluster {
	var all []emulator.Cluster
	for project, size := range f.clustersPerProject {
		for range size {
			name := fmt.Sprintf("%s/%s/dev-%d", getProjectID(project), f.location, len(all))
			all = append(all, emulator.NewCluster(name, f.pools...).WithLabel("env", "dev"))
		}
	}
	return all
}

// alwaysAwakeSchedule never sleeps, so only requests cause transitions.
const alwaysAwakeSchedule = `{timezone: UTC, awake: ["Mon-Sun 00:00-12:00", "Mon-Sun 12:00-00:00"]}`

func (f fleetSpec) buildConfig(schedule string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "version: 1\nschedules:\n  office: %s\ntargets:\n", schedule)
	fmt.Fprintf(&text, "  - projects: [%s]\n    labels: {env: dev}\n    schedule: office\n", strings.Join(f.listProjectIDs(), ", "))
	return text.String()
}

func (f fleetSpec) listProjectIDs() []string {
	ids := make([]string, len(f.clustersPerProject))
	for i := range ids {
		ids[i] = getProjectID(i)
	}
	return ids
}
