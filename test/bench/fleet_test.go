package bench

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/kubernetes"
	"example.com/curfew/internal/sandbox"
)

const (
	// maxSleepingTargets limits the set-up time: later targets have schedules that do not sleep during the set-up.
	maxSleepingTargets = 1000
	// nightLength is the time for which each schedule sleeps every day.
	nightLength = 30 * time.Minute
	// sampleCluster is the first target of every generated fleet. It has only node pools.
	sampleCluster = "project-0/" + region + "/dev-0"
	consoleUser   = "dev@example.com"
	teamCount     = 12
)

func listTimeZones() []string {
	return []string{"UTC", "Europe/Berlin", "Europe/London", "America/New_York", "America/Los_Angeles", "Asia/Kolkata", "Asia/Tokyo", "Australia/Sydney"}
}

// generatedFleet is a random fleet and the config that selects all of it.
type generatedFleet struct {
	sandbox.Fleet
	config                     string
	targetCount, sleepingCount int
}

type fleetGenerator struct {
	generatedFleet
	random  *rand.Rand
	entries strings.Builder // of the config's targets
}

// generateFleet returns a fleet with targetCount targets, of which the first maxSleepingTargets sleep at nightStart.
func generateFleet(seed uint64, targetCount int, nightStart time.Time) (generatedFleet, error) {
	g := &fleetGenerator{random: rand.New(rand.NewPCG(seed, uint64(targetCount)))}
	g.Objects, g.sleepingCount = map[string][]kubernetes.Object{}, min(targetCount, maxSleepingTargets)
	var config strings.Builder
	fmt.Fprintf(&config, "version: 1\nadmins: [%s]\nschedules:\n", consoleUser)
	fmt.Fprintln(&config, `  office: {timezone: Europe/Berlin, awake: ["Mon-Fri 07:00-20:00"], public_holidays: DE}`)
	for i, zone := range listTimeZones() {
		location, err := time.LoadLocation(zone)
		if err != nil {
			return generatedFleet{}, err
		}
		for shift, name := range []string{"early", "late"} {
			sleepAt := nightStart.Add(time.Duration(shift) * 12 * time.Hour).In(location)
			fmt.Fprintf(&config, "  %s-%d: {timezone: %s, awake: [\"Mon-Sun %s-%s\"], lead: 0m, min_sleep: 1m}\n", name, i, zone, sleepAt.Add(nightLength).Format("15:04"), sleepAt.Format("15:04"))
		}
	}
	fmt.Fprintln(&config, "teams:")
	for i := range teamCount {
		fmt.Fprintf(&config, "  team-%d: {members: [member-%d@example.com]}\n", i, i)
	}
	for project := 0; g.targetCount < targetCount; project++ {
		limit, scheduleKind := g.sleepingCount, "early"
		if g.targetCount >= limit {
			limit, scheduleKind = targetCount, "late"
		}
		// Most projects are small, and a few have more targets than one batch.
		size := 1 + int(g.random.ExpFloat64()*min(float64(targetCount)/6, 40))
		g.addProject(getProjectID(project), scheduleKind, min(g.targetCount+size, limit))
	}
	g.config = config.String() + "targets:\n" + g.entries.String()
	return g.generatedFleet, nil
}

// addProject adds targets to project until the fleet has endCount.
func (g *fleetGenerator) addProject(project, scheduleKind string, endCount int) {
	chooseSettings := func() string {
		return fmt.Sprintf("schedule: %s-%d, team: team-%d", scheduleKind, g.random.IntN(len(listTimeZones())), g.random.IntN(teamCount))
	}
	fmt.Fprintf(&g.entries, "- {projects: [%s], labels: {env: dev}, %s}\n", project, chooseSettings())
	for g.targetCount < endCount {
		name, isSample, percentile := fmt.Sprint("dev-", g.targetCount), g.targetCount == 0, g.random.IntN(100)
		g.targetCount++
		location, zoneCount := region, 3
		if !isSample && g.random.IntN(2) == 0 {
			location, zoneCount = region+"-a", 1
		}
		cluster := emulator.NewCluster(project+"/"+location+"/"+name, g.generatePools(zoneCount)...).WithLabel("env", "dev")
		var settings string
		switch {
		case isSample:
			settings = "warn_before: 24h"
		case percentile < 3:
			fmt.Fprintf(&g.entries, "- {name: %s, %s, %s}\n", name, chooseSettings(), g.addInstances(project, name))
			continue
		case percentile < 6:
			settings = g.addInstances(project, name)
		case percentile < 9:
			cluster = emulator.NewCluster(cluster.FullName()).WithAutopilot()
			fallthrough
		case percentile < 14:
			g.addWorkloads(cluster, "shop")
			settings = "workloads: true"
		case percentile < 17:
			for range min(1+g.random.IntN(6), endCount-g.targetCount) {
				g.addWorkloads(cluster, fmt.Sprint("preview-", g.targetCount))
				g.targetCount++
			}
			settings = `namespaces: [{names: ["preview-*"]}]`
		case percentile < 27:
			settings = "max_hold: 1w"
		}
		if g.Clusters = append(g.Clusters, cluster); settings != "" {
			fmt.Fprintf(&g.entries, "- {project: %s, location: %s, cluster: %s, %s, %s}\n", project, location, name, chooseSettings(), settings)
		}
	}
}

// generatePools returns three pools on average. Half are autoscaled, and some have different sizes per zone.
func (g *fleetGenerator) generatePools(zoneCount int) []emulator.Pool {
	machineTypes := []string{"e2-medium", "e2-standard-4", "n2-standard-8", "n2d-highmem-4"}
	pools := make([]emulator.Pool, 1+min(int(g.random.ExpFloat64()*2.5), 29))
	for i := range pools {
		sizes := []int{1 + g.random.IntN(3)}
		for isUneven := g.random.IntN(4) == 0; isUneven && len(sizes) < zoneCount; {
			sizes = append(sizes, 1+g.random.IntN(3))
		}
		pools[i] = emulator.NewPool(fmt.Sprint("pool-", i), sizes...).WithMachineType(machineTypes[g.random.IntN(len(machineTypes))])
		if g.random.IntN(2) == 0 {
			pools[i] = pools[i].WithAutoscaling(0, 6)
		}
	}
	return pools
}

func (g *fleetGenerator) addWorkloads(cluster emulator.Cluster, namespace string) {
	objects := []kubernetes.Object{kubernetes.NewStatefulSet(namespace, "queue", 1)}
	for i := range 1 + g.random.IntN(6) {
		objects = append(objects, kubernetes.NewDeployment(namespace, fmt.Sprint("web-", i), 1+g.random.IntN(2)).WithRequests("500m", "1Gi"))
	}
	g.Objects[cluster.FullName()] = append(g.Objects[cluster.FullName()], objects...)
}

// addInstances adds a database and up to three VMs, and returns the config keys that select them.
func (g *fleetGenerator) addInstances(project, name string) string {
	database := emulator.NewSQLInstance(project + "/" + name)
	g.Databases = append(g.Databases, database)
	var vmNames []string
	for i := range 1 + g.random.IntN(3) {
		vm := emulator.NewVM(fmt.Sprintf("%s/%s-a/%s-%d", project, region, name, i))
		g.VMs, vmNames = append(g.VMs, vm), append(vmNames, vm.FullName())
	}
	return fmt.Sprintf("databases: [%s], vms: [%s]", database.FullName(), strings.Join(vmNames, ", "))
}
