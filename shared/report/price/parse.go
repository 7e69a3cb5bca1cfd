package price

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"

	"example.com/curfew/shared/format"
)

const (
	// maxFileSize allows for several times the built-in list, saved as UTF-16.
	maxFileSize = 512 << 10
	maxDepth    = 10
	// maxValue keeps every product of prices and factors finite.
	maxValue = 1e12
)

// ReadFile reads and validates the price list at path.
func ReadFile(path string) (*List, error) {
	text, err := format.ReadTextFile(path, maxFileSize)
	if err != nil {
		return nil, err
	}
	list, err := ParseList(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return list, nil
}

// ParseList parses and validates a list in the format of [BuiltIn].
func ParseList(text []byte) (*List, error) {
	loader, err := yaml.NewLoader(bytes.NewReader(format.DecodeYAMLText(text)), yaml.WithKnownFields(), yaml.WithPlugin(loaderlimits.New(loaderlimits.DepthValue(maxDepth))))
	if err != nil {
		return nil, err
	}
	var list *List
	for {
		var document *List // stays nil for an empty document
		switch err := loader.Load(&document); {
		case errors.Is(err, io.EOF) && list == nil:
			return nil, errors.New("the price list is empty; `curfew report --print-prices` prints an example")
		case errors.Is(err, io.EOF):
			if len(list.Currency) == len("USD") { // an ISO 4217 code
				list.Currency = strings.ToUpper(list.Currency)
			}
			return list, list.validate()
		case err != nil:
			return nil, err
		case document != nil && list != nil:
			return nil, errors.New("price list must be one YAML document: remove the --- separator")
		case document != nil:
			list = document
		}
	}
}

func (l *List) validate() error {
	var errs []error
	requirePositive := func(value float64, keyFormat string, names ...any) {
		if !(value > 0 && value <= maxValue) {
			errs = append(errs, fmt.Errorf("%s must be a number greater than 0 and at most %g", fmt.Sprintf(keyFormat, names...), maxValue))
		}
	}
	requireFraction := func(value float64, keyFormat string, names ...any) {
		if !(value >= 0 && value <= 1) {
			errs = append(errs, fmt.Errorf("%s must be a fraction of the on-demand price from 0 to 1, such as 0.3", fmt.Sprintf(keyFormat, names...)))
		}
	}
	if l.Date == "" || l.Currency == "" {
		errs = append(errs, errors.New("date and currency are required; `curfew report --print-prices` prints an example"))
	}
	requireFraction(l.Spot, "spot")
	if l.Spot > 0 && l.isAlwaysOverridden(func(f family) bool { return f.Spot > 0 }) {
		errs = append(errs, errors.New("spot has no effect, because every family sets its own: edit families.NAME.spot"))
	}
	for region, factor := range l.Regions {
		requirePositive(factor, "regions.%s", region)
		if !l.CloudSQL.isSet() && l.isAlwaysOverridden(func(f family) bool { return f.Regions[region].Factor > 0 }) {
			errs = append(errs, fmt.Errorf("regions.%s has no effect, because every family sets its own: edit families.NAME.regions", region))
		}
	}
	for name, f := range l.Families {
		// A family with only spot or regions applies them to its entries in Machines.
		if f.VCPU != 0 || f.GiB != 0 || len(f.Memory) > 0 || f.Spot == 0 && len(f.Regions) == 0 {
			requirePositive(f.VCPU, "families.%s.vcpu", name)
			requirePositive(f.GiB, "families.%s.gib", name)
		}
		for class, gib := range f.Memory {
			requirePositive(gib, "families.%s.memory.%s", name, class)
		}
		requireFraction(f.Spot, "families.%s.spot", name)
		for region, regional := range f.Regions {
			requirePositive(regional.Factor, "families.%s.regions.%s.factor", name, region)
			requireFraction(regional.Spot, "families.%s.regions.%s.spot", name, region)
		}
	}
	for name, m := range l.Machines {
		requirePositive(m.Hour, "machines.%s.hour", name)
		if m.VCPUs != 0 {
			requirePositive(m.VCPUs, "machines.%s.vcpus", name)
		}
	}
	for name, rates := range l.Autopilot.Classes {
		requirePositive(rates.VCPU, "autopilot.classes.%s.vcpu", name)
		requirePositive(rates.GiB, "autopilot.classes.%s.gib", name)
		if rates.SpotVCPU != 0 || rates.SpotGiB != 0 {
			requirePositive(rates.SpotVCPU, "autopilot.classes.%s.spot_vcpu", name)
			requirePositive(rates.SpotGiB, "autopilot.classes.%s.spot_gib", name)
		}
	}
	if _, isListed := l.Families[l.Autopilot.RegionsFrom]; !isListed && l.Autopilot.RegionsFrom != "" {
		errs = append(errs, fmt.Errorf("autopilot.regions_from is %s, which is not under families", l.Autopilot.RegionsFrom))
	}
	if l.CloudSQL.VCPU != 0 || l.CloudSQL.GiB != 0 {
		requirePositive(l.CloudSQL.VCPU, "cloudsql.vcpu")
		requirePositive(l.CloudSQL.GiB, "cloudsql.gib")
	}
	for name, hourlyPrice := range l.CloudSQL.Tiers {
		requirePositive(hourlyPrice, "cloudsql.tiers.%s", name)
	}
	for key, value := range map[string]float64{"autopilot.ephemeral_gib": l.Autopilot.EphemeralGiB, "cloudsql.high_availability": l.CloudSQL.HighAvailability, "idle_ip": l.IdleIP} {
		if value != 0 {
			requirePositive(value, "%s", key)
		}
	}
	return errors.Join(errs...)
}

// isAlwaysOverridden reports whether hasOverride is true for the family of every priced machine type.
func (l *List) isAlwaysOverridden(hasOverride func(family) bool) bool {
	families := slices.Collect(maps.Values(l.Families))
	for name := range l.Machines {
		families = append(families, l.Families[getFamily(string(name))])
	}
	return len(families) > 0 && !slices.ContainsFunc(families, func(f family) bool { return !hasOverride(f) })
}
