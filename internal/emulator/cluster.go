package emulator

import (
	"cmp"
	"encoding/json/jsontext"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

const maxNodesPerZone = 1000

type project struct {
	clusters         []*cluster                           // sorted by full name
	groups           map[string]map[string]*group         // by zone and name
	operations       map[string]*operationLog[*operation] // by location
	zoneOperations   map[string]*operationLog[*zoneOperation]
	missingZones     []string
	quotaWindowStart time.Time
	quotaUsage       map[string]int // calls in the current window, by quota name
}

type cluster struct {
	Cluster           // without Pools and InstanceGroupURLs; see toAPICluster
	name              string
	pools             []*pool
	runningOperations []*operation
	meter             *nodeMeter
	controlPlane      controlPlane

	pendingNodeCount int // nodes required by unschedulable evicted pods
	nodeCountUpdate  *event
	provisioning     *event

	encoded, masked jsontext.Value // cached JSON, without and with a field mask
	maskedKey       string
}

type pool struct {
	Pool    // without InstanceGroupURLs; see toAPIPool
	cluster *cluster
	groups  []*group
	meter   *nodeMeter
	deleted bool

	drainDuration             time.Duration
	resize                    *resize
	effectiveAutoscaling      Autoscaling // the settings that the autoscaler currently applies
	autoscalingEndsAt         time.Time   // when the autoscaler stops; zero until it is disabled
	desiredAutoscalingEnabled bool        // value after all running operations complete
	cleanup                   *event
}

func (e *Emulator) getProject(id string) *project {
	if e.projects[id] == nil {
		e.projects[id] = &project{
			groups:         map[string]map[string]*group{},
			operations:     map[string]*operationLog[*operation]{},
			zoneOperations: map[string]*operationLog[*zoneOperation]{},
		}
		e.projectIDs.Store(GetProjectNumber(id), id)
	}
	return e.projects[id]
}

// AddClusters creates clusters with their VMs already running.
func (e *Emulator) AddClusters(clusters ...Cluster) error {
	e.lock()
	defer e.unlock()
	for _, spec := range clusters {
		if _, err := e.addCluster(spec); err != nil {
			return err
		}
	}
	return nil
}

func (e *Emulator) addCluster(spec Cluster) (*cluster, error) {
	name := spec.FullName()
	if spec.Project == "" || spec.Location == "" || spec.Name == "" || strings.Count(name, "/") != 5 {
		return nil, newInvalidArgument("Cluster %q needs a project, a location and a name.", spec.Name)
	}
	if e.clusters[name] != nil {
		return nil, Errorf(http.StatusConflict, "Already exists: %s.", formatZonalName(name))
	}
	pools := spec.Pools
	spec.Pools, spec.InstanceGroupURLs = nil, nil
	c := &cluster{Cluster: deepCopy(spec), name: name, meter: e.getNodeMeter(name)}
	c.Project, c.ComputeClass = spec.Project, spec.ComputeClass
	c.initAccess()
	c.Zone, c.SelfLink = c.Location, containerURL+formatZonalName(name)
	c.ID = cmp.Or(c.ID, strings.ReplaceAll(e.newUUID()+e.newUUID(), "-", ""))
	c.Status = cmp.Or(c.Status, "RUNNING")
	c.CreateTime = cmp.Or(c.CreateTime, e.now.AddDate(0, 0, -30).Truncate(time.Second))
	c.LabelFingerprint, c.Etag = cmp.Or(c.LabelFingerprint, computeFingerprint(c.Labels)), cmp.Or(c.Etag, e.newUUID())
	c.Autoscaling = cmp.Or(c.Autoscaling, &ClusterAutoscaling{Profile: "BALANCED"})
	switch {
	case len(c.Locations) > 0:
	case isZone(c.Location):
		c.Locations = []string{c.Location}
	default:
		c.Locations = c.chooseZones(3)
	}
	for i, p := range pools {
		if err := c.checkPool(p, slices.ContainsFunc(pools[:i], func(q Pool) bool { return q.Name == p.Name })); err != nil {
			return nil, err
		}
	}
	proj := e.getProject(c.Project)
	proj.clusters = slices.Insert(proj.clusters, proj.findClusterIndex(name), c)
	e.clusters[name] = c
	for _, spec := range pools {
		p := e.addPool(c, spec)
		for i, g := range p.groups {
			g.target, g.gkeTarget, g.running = spec.getZoneSize(i), spec.getZoneSize(i), spec.getZoneSize(i)
			e.recordGroupChange(g)
		}
	}
	e.cancelEvent(c.nodeCountUpdate)
	c.CurrentNodeCount = c.meter.running
	return c, nil
}

func (p *project) findClusterIndex(name string) int {
	i, _ := slices.BinarySearchFunc(p.clusters, name, func(c *cluster, name string) int { return cmp.Compare(c.name, name) })
	return i
}

// chooseZones returns count zones: the cluster's locations first, then other zones of its region.
func (c *cluster) chooseZones(count int) []string {
	zones := slices.Clone(c.Locations)
	for letter := 'a'; len(zones) < count; letter++ {
		if zone := fmt.Sprintf("%s-%c", getRegion(c.Location), letter); !slices.Contains(zones, zone) {
			zones = append(zones, zone)
		}
	}
	return zones[:count]
}

func (c *cluster) checkPool(p Pool, exists bool) error {
	switch {
	case p.Name == "":
		return newInvalidArgument("A node pool of %s has no name.", c.name)
	case exists:
		return Errorf(http.StatusConflict, "Already exists: %s.", formatZonalName(formatPoolName(c.name, p.Name)))
	case len(p.Sizes) > 1 && len(p.Locations) > 0 && len(p.Sizes) != len(p.Locations):
		return newInvalidArgument("Node pool %q has %d sizes for %d zones.", p.Name, len(p.Sizes), len(p.Locations))
	}
	for _, count := range append([]int{p.InitialNodeCount}, p.Sizes...) {
		if err := checkSize(count); err != nil {
			return err
		}
	}
	return nil
}

func checkSize(count int) error {
	if count < 0 || count > maxNodesPerZone {
		return newInvalidArgument("Node count must be between 0 and %d, not %d.", maxNodesPerZone, count)
	}
	return nil
}

func (p Pool) getZoneSize(zone int) int {
	if len(p.Sizes) == 0 {
		return p.InitialNodeCount
	}
	return p.Sizes[min(zone, len(p.Sizes)-1)]
}

// addPool adds a pool with empty instance groups.
func (e *Emulator) addPool(c *cluster, spec Pool) *pool {
	name := formatPoolName(c.name, spec.Name)
	p := &pool{Pool: deepCopy(spec), cluster: c, meter: e.getNodeMeter(name)}
	p.SelfLink, p.InstanceGroupURLs = containerURL+formatZonalName(name), nil
	p.Status, p.Etag = cmp.Or(p.Status, "RUNNING"), cmp.Or(p.Etag, e.newUUID())
	switch {
	case len(p.Locations) > 0:
	case len(spec.Sizes) > 1:
		p.Locations = c.chooseZones(len(spec.Sizes))
	default:
		p.Locations = c.Locations
	}
	if p.Autoscaling != nil {
		p.effectiveAutoscaling, p.desiredAutoscalingEnabled = *p.Autoscaling, p.Autoscaling.Enabled
	}
	for _, zone := range p.Locations {
		var name string
		if i := slices.IndexFunc(spec.InstanceGroupURLs, func(u string) bool { return getPathSegment(u, "zones") == zone }); i >= 0 {
			name = getPathSegment(spec.InstanceGroupURLs[i], "instanceGroupManagers")
		}
		e.addGroup(p, zone, name)
	}
	c.pools = append(c.pools, p)
	c.invalidateCache()
	return p
}

func (e *Emulator) removePool(p *pool, actor string) {
	p.deleted = true
	for _, g := range slices.Clone(p.groups) {
		e.removeGroup(g, actor)
	}
	p.cluster.pools = slices.DeleteFunc(p.cluster.pools, func(q *pool) bool { return q == p })
	p.cluster.invalidateCache()
}

func (e *Emulator) removeCluster(c *cluster, actor string) {
	if e.clusters[c.name] != c {
		return
	}
	for _, p := range slices.Clone(c.pools) {
		e.removePool(p, actor)
	}
	e.cancelEvent(c.provisioning)
	c.pendingNodeCount = 0
	proj := e.getProject(c.Project)
	i := proj.findClusterIndex(c.name)
	proj.clusters = slices.Delete(proj.clusters, i, i+1)
	delete(e.clusters, c.name)
}

func (e *Emulator) findCluster(name string) (*cluster, error) {
	if c := e.clusters[expandClusterName(name)]; c != nil {
		return c, nil
	}
	return nil, newNotFound("Not found: %s.", formatZonalName(expandClusterName(name)))
}

func (e *Emulator) findPool(cluster, name string) (*pool, error) {
	c, err := e.findCluster(cluster)
	if err != nil {
		return nil, err
	}
	if err := c.checkStandard(); err != nil {
		return nil, err
	}
	if p := c.getPool(name); p != nil {
		return p, nil
	}
	return nil, newNotFound("Not found: node pool %q not found.", name)
}

func (c *cluster) checkStandard() error {
	if c.Autopilot.Enabled {
		return newAutopilotError()
	}
	return nil
}

func newAutopilotError() error {
	return newInvalidArgument("Autopilot node pools cannot be accessed or modified.")
}

func (c *cluster) getPool(name string) *pool {
	if i := slices.IndexFunc(c.pools, func(p *pool) bool { return p.Name == name }); i >= 0 {
		return c.pools[i]
	}
	return nil
}

func computeFingerprint(labels map[string]string) string {
	if len(labels) == 0 {
		return "a9dc16a7"
	}
	return fmt.Sprintf("%08x", uint32(hashString(string(mustMarshal(labels)))))
}
