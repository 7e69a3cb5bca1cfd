package demo

import (
	"fmt"
	"slices"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/config"
)

// Days of May 2027 that the demo covers. monday is Whit Monday, a German public holiday.
const (
	friday = iota + 14
	saturday
	sunday
	monday
	tuesday
)

const officeHours = "Mon-Fri 07:00-20:00"

// scenario holds the fleet and the config of one demo run.
type scenario struct {
	fleet      sandbox.Fleet
	configYAML []byte
	config     *config.Config
	location   *time.Location

	hasCustomFleet, hasCustomConfig bool
	hasGeneratedFleet               bool // the fleet was generated from the config's targets
}

// getBaseFleet returns the clusters of o, or the sample fleet.
func (o Options) getBaseFleet() sandbox.Fleet {
	if o.Clusters == nil {
		return newSampleFleet()
	}
	return sandbox.Fleet{Clusters: slices.Clone(o.Clusters)}
}

// BuildFleet returns the clusters of o or the sample fleet, with examples of the workloads, databases and
// VMs that o.Config selects. A missing or invalid config selects nothing.
func (o Options) BuildFleet() sandbox.Fleet {
	cfg, err := config.Parse(o.Config)
	if err != nil {
		cfg = &config.Config{}
	}
	return completeFleet(o.getBaseFleet(), cfg)
}

func newScenario(o Options) (s scenario, err error) {
	s = scenario{fleet: o.getBaseFleet(), configYAML: o.Config, hasCustomFleet: o.Clusters != nil, hasCustomConfig: o.Config != nil}
	switch {
	case s.hasCustomConfig:
	case s.hasCustomFleet:
		s.configYAML = GenerateConfig(o.Clusters)
	default:
		s.configYAML = []byte(sampleConfig)
	}
	if s.config, err = config.Parse(s.configYAML); err != nil {
		return s, err
	}
	isSelected := func(c emulator.Cluster) bool { return s.config.Select(getClusterRef(c), c.Labels).Target != nil }
	if s.hasGeneratedFleet = !s.hasCustomFleet && len(s.config.Targets) > 0 && !slices.ContainsFunc(s.fleet.Clusters, isSelected); s.hasGeneratedFleet {
		s.fleet = sandbox.Fleet{Clusters: generateClusters(s.config)}
	}
	if len(s.fleet.Clusters) > MaxClusters {
		return s, fmt.Errorf("the demo supports at most %d clusters, but the fleet has %d: list fewer clusters or use `curfew emulate`", MaxClusters, len(s.fleet.Clusters))
	}
	s.fleet = completeFleet(s.fleet, s.config)
	s.location = s.config.GetDefaultLocation()
	for i, c := range s.fleet.Clusters {
		if c.CreateTime.After(s.getTime(friday, 0)) {
			s.fleet.Clusters[i].CreateTime = time.Time{} // otherwise the grace period for new clusters covers the whole demo
		}
	}
	return s, nil
}

func (s scenario) getTime(day, hour int) time.Time {
	return time.Date(2027, time.May, day, hour, 0, 0, 0, s.location)
}

// shouldRunTick reports whether to deliver the tick at t. The skipped ticks would find no work.
func (s scenario) shouldRunTick(t time.Time) bool {
	start, hold := s.getTime(friday, 17), s.getTime(saturday, 10)
	changes := []time.Time{start, hold, hold.Add(holdDuration), s.getTime(tuesday, 10)}
	for _, schedule := range s.config.Schedules {
		changes = append(changes, schedule.GetSpan(t, start).Since)
	}
	isRecent := func(change time.Time) bool { return !t.Before(change) && t.Sub(change) < activeTickWindow }
	return slices.ContainsFunc(changes, isRecent) || t.Sub(start)%idleTickInterval == 0
}

func getClusterRef(c emulator.Cluster) cluster.Ref {
	return cluster.Ref{Project: c.Project, Location: c.Location, Name: c.Name}
}
