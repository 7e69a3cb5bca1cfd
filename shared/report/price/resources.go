package price

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"example.com/curfew/shared/audit"
)

const (
	mibPerGiB = 1024
	// defaultComputeClass is the key of the pods that select no compute class.
	defaultComputeClass = "default"
)

type autopilot struct {
	RegionsFrom  familyKey                    `yaml:"regions_from"`
	EphemeralGiB float64                      `yaml:"ephemeral_gib"`
	Classes      map[computeClassKey]podRates `yaml:"classes"`
}

type podRates struct {
	VCPU     float64 `yaml:"vcpu"`
	GiB      float64 `yaml:"gib"`
	SpotVCPU float64 `yaml:"spot_vcpu"`
	SpotGiB  float64 `yaml:"spot_gib"`
}

type cloudSQL struct {
	VCPU             float64             `yaml:"vcpu"`
	GiB              float64             `yaml:"gib"`
	HighAvailability float64             `yaml:"high_availability"`
	Tiers            map[tierKey]float64 `yaml:"tiers"`
}

func (c cloudSQL) isSet() bool { return c.VCPU > 0 || len(c.Tiers) > 0 }

// LookupPods returns the price of the requests of an Autopilot workload.
func (l *List) LookupPods(usage audit.Usage, isSpot bool) Node {
	pods := Node{VCPUs: float64(usage.MilliCPU) / 1000}
	rates := l.Autopilot.Classes[computeClassKey(strings.ToLower(cmp.Or(usage.ComputeClass, defaultComputeClass)))]
	if isSpot {
		rates.VCPU, rates.GiB = rates.SpotVCPU, rates.SpotGiB
	}
	if rates.VCPU > 0 {
		pods.HourlyPrice = pods.VCPUs*rates.VCPU + (float64(usage.MemoryMiB)*rates.GiB+float64(usage.EphemeralMiB)*l.Autopilot.EphemeralGiB)/mibPerGiB
		pods.HourlyPrice *= l.getRegionFactor(l.Families[l.Autopilot.RegionsFrom], usage.Region)
	}
	return pods
}

// sizedTierPattern matches db-custom-VCPUS-MIB and db-n1-CLASS-VCPUS.
var sizedTierPattern = regexp.MustCompile(`^db-(?:custom|n1-(standard|highmem))-([0-9]{1,4})(?:-([0-9]{1,8}))?$`)

// LookupDatabase returns the price of a running Cloud SQL instance, without storage and licenses.
func (l *List) LookupDatabase(usage audit.Usage) Node {
	var database Node
	if parts := sizedTierPattern.FindStringSubmatch(usage.Tier); parts != nil {
		database.VCPUs, _ = strconv.ParseFloat(parts[2], 64)
		mib, _ := strconv.ParseFloat(parts[3], 64) // zero if the class determines the memory
		gib := mib/mibPerGiB + database.VCPUs*map[string]float64{"standard": 3.75, "highmem": 6.5}[parts[1]]
		if usage.Edition != "ENTERPRISE_PLUS" {
			database.HourlyPrice = database.VCPUs*l.CloudSQL.VCPU + gib*l.CloudSQL.GiB
		}
	}
	database.HourlyPrice = cmp.Or(l.CloudSQL.Tiers[tierKey(usage.Tier)], database.HourlyPrice) * l.getRegionFactor(family{}, usage.Region)
	if usage.HighAvailability {
		database.HourlyPrice *= l.CloudSQL.HighAvailability
	}
	return database
}

// GetStoppedPrice returns the hourly price that a resource has only while it is stopped.
func (l *List) GetStoppedPrice(usage audit.Usage) float64 {
	return float64(usage.StaticIPCount) * l.IdleIP
}
