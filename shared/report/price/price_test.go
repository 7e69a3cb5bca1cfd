package price

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/curfew/shared/audit"
)

const header = "date: 2027-01\ncurrency: USD\n"

type lookupCase struct {
	machineType, location string
	spot                  bool
	expected              Node
}

// expectPrices allows a relative error of 1%, which covers the rounding of factors and Spot fractions.
func expectPrices(t *testing.T, text string, cases []lookupCase) {
	t.Helper()
	list, err := ParseList([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		actual := list.LookupNode(audit.Machine{MachineType: c.machineType, Spot: c.spot}, c.location)
		if actual.VCPUs != c.expected.VCPUs || math.Abs(actual.HourlyPrice-c.expected.HourlyPrice) > c.expected.HourlyPrice/100 {
			t.Errorf("%+v: actual %+v", c, actual)
		}
	}
}

func TestBuiltInListPricesByRegionFamilyAndProvisioningModel(t *testing.T) {
	expectPrices(t, BuiltIn, []lookupCase{
		{"e2-standard-2", "us-central1", false, Node{2, 0.0670}},
		{"e2-standard-2", "us-central1", true, Node{2, 0.0402}},
		{"e2-standard-2", "europe-west3-a", false, Node{2, 0.0863}},
		{"e2-standard-2", "europe-west3", true, Node{2, 0.0420}},
		{"e2-medium", "us-central1", false, Node{2, 0.0335}},
		{"n2d-standard-2", "us-central1", true, Node{2, 0.0245}},
		{"c3d-standard-4", "us-central1", false, Node{4, 0.1816}},
		{"c4-standard-16", "us-central1", false, Node{16, 0.7907}},
		{"c4-standard-16", "europe-west3", false, Node{16, 0.9330}},
		{"c4-standard-16-lssd", "us-central1", false, Node{16, 0.9551}},
		{"g2-standard-8", "us-central1", false, Node{8, 0.8536}},
		{"a3-highgpu-8g", "us-central1", false, Node{208, 88.49}},
		{"e2-custom-2-8192", "us-central1", false, Node{2, 0.0670}},
		{"custom-1-3840", "us-central1", false, Node{1, 0.0475}},
		{"t2d-highmem-4", "us-central1", false, Node{4, 0}},
		{"t2a-standard-4", "africa-south1", false, Node{4, 0}},
		{"g2-custom-4-19456", "us-central1", false, Node{4, 0}},
		{"a4-highgpu-8g", "us-central1", false, Node{}},
		{"", "us-central1", false, Node{}},
	})
}

func TestFamilyOverridesListDefaults(t *testing.T) {
	expectPrices(t, header+`
spot: 0.5
regions: {europe-west3: 2, asia-east1: 4}
families:
  g2: {spot: 0.25, regions: {europe-west3: {factor: 3, spot: 0.1}}}
machines: {e2-medium: {hour: 1}, g2-standard-4: {hour: 1}}
`, []lookupCase{
		{"e2-medium", "us-east1", false, Node{0, 1}},
		{"e2-medium", "europe-west3", true, Node{0, 1}},
		{"g2-standard-4", "europe-west3", true, Node{4, 0.3}},
		{"g2-standard-4", "asia-east1", true, Node{4, 1}},
		{"g2-standard-4", "us-east1", false, Node{4, 0}},
	})
}

func TestSpotIsUnpricedWithoutSpotFraction(t *testing.T) {
	expectPrices(t, header+"machines: {z9-standard-8: {hour: 1}}\n---\n", []lookupCase{
		{"z9-standard-8", "us-east1", false, Node{8, 1}},
		{"z9-standard-8", "us-east1", true, Node{8, 0}},
	})
}

func TestReadFileAcceptsWindowsEncodings(t *testing.T) {
	const text = "date: 2027-01-05\r\ncurrency: eur\r\nmachines:\r\n  z9-standard-8: {hour: 1}\r\n"
	for encoding, content := range map[string]string{
		"UTF-8 with BOM": "\ufeff" + text,
		"UTF-16LE":       "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00",
	} {
		path := filepath.Join(t.TempDir(), "prices.yaml")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		list, err := ReadFile(path)
		if err != nil {
			t.Fatalf("%s: %v", encoding, err)
		}
		if actual := list.LookupNode(audit.Machine{MachineType: "z9-standard-8"}, "us-east1"); actual != (Node{8, 1}) || list.Metadata != (Metadata{Date: "2027-01-05", Currency: "EUR"}) {
			t.Errorf("%s: actual %+v with %+v", encoding, actual, list.Metadata)
		}
	}
}

func TestMisspelledKeyIsRejectedWithItsLine(t *testing.T) {
	for key, text := range map[string]string{
		"Europe-West3":   "regions: {Europe-West3: 1.29}",
		"europe-west-3":  "regions: {europe-west-3: 1.29}",
		"eurpoe-west3":   "regions: {eurpoe-west3: 1.29}",
		"europe-west3-a": "families: {e2: {regions: {europe-west3-a: {factor: 1.29}}}}",
		"E2-standard-8":  "machines: {E2-standard-8: {hour: 1}}",
		"e2-standrad-8":  "machines: {e2-standrad-8: {hour: 1}}",
		"E2":             "families: {E2: {vcpu: 1, gib: 1}}",
		"high-mem":       "families: {e2: {vcpu: 1, gib: 1, memory: {high-mem: 8}}}",
		"Balanced":       "autopilot: {classes: {Balanced: {vcpu: 1, gib: 1}}}",
		"f1-micro":       "cloudsql: {tiers: {f1-micro: 1}}",
		"familys":        "familys: {}",
	} {
		if _, err := ParseList([]byte(header + text)); err == nil || !strings.Contains(err.Error(), key) || !strings.Contains(err.Error(), "line 3") {
			t.Errorf("%s: actual error %v, expected the key and line 3", key, err)
		}
	}
}

func TestParseListRejectsInvalidInput(t *testing.T) {
	for text, expected := range map[string]string{
		"":                                       "is empty",
		"spot: 0.3":                              "date and currency",
		header + "spot: 70":                      "spot must be a fraction",
		header + "idle_ip: -1":                   "idle_ip",
		header + "cloudsql: {vcpu: 1}":           "cloudsql.gib",
		header + "autopilot: {regions_from: e2}": "not under families",
		header + "autopilot: {classes: {default: {vcpu: 1}}}":                                   "autopilot.classes.default.gib",
		header + "machines: {e2-small: {hour: -1}}":                                             "machines.e2-small.hour",
		header + "machines: {e2-small: {hour: .nan}}":                                           "machines.e2-small.hour",
		header + "machines: {e2-small: {hour: '0,13'}}":                                         "line 3",
		header + "families: {e2: {vcpu: 1}}":                                                    "families.e2.gib",
		header + "families: {e2: {regions: {us-east1: {spot: 0.5}}}}":                           "families.e2.regions.us-east1.factor",
		header + "spot: 0.3\nfamilies: {e2: {spot: 0.6}}":                                       "spot has no effect",
		header + "regions: {us-east1: 2}\nfamilies: {e2: {regions: {us-east1: {factor: 1.1}}}}": "regions.us-east1 has no effect",
		header + "spot: 0.1\n---\nspot: 0.2":                                                    "one YAML document",
		"a: " + strings.Repeat("{a: ", 20_000):                                                  "depth",
		"a:\n" + strings.Repeat("- ", 50_000):                                                   "depth",
	} {
		if _, err := ParseList([]byte(text)); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%.60q: actual error %v, expected %q", text, err, expected)
		}
	}
}

func TestBuiltInListPricesPodsAndDatabases(t *testing.T) {
	list, err := ParseList([]byte(BuiltIn))
	if err != nil {
		t.Fatal(err)
	}
	lookUpPods := func(region, class string, isSpot bool) Node {
		return list.LookupPods(audit.Usage{Region: region, MilliCPU: 500, MemoryMiB: 2048, EphemeralMiB: 1024, ComputeClass: class}, isSpot)
	}
	lookUpDatabase := func(usage audit.Usage) Node {
		usage.Region = "us-central1"
		return list.LookupDatabase(usage)
	}
	for name, c := range map[string]struct{ actual, expected Node }{
		"default requests":  {lookUpPods("us-central1", "", false), Node{0.5, 0.032234}},
		"another region":    {lookUpPods("europe-west3", "", false), Node{0.5, 0.041517}},
		"Spot pods":         {lookUpPods("us-central1", "", true), Node{0.5, 0.009742}},
		"Balanced":          {lookUpPods("us-central1", "Balanced", false), Node{0.5, 0.046660}},
		"unknown class":     {lookUpPods("us-central1", "Performance", false), Node{0.5, 0}},
		"shared core":       {lookUpDatabase(audit.Usage{Tier: "db-f1-micro"}), Node{0, 0.0105}},
		"custom tier":       {lookUpDatabase(audit.Usage{Tier: "db-custom-2-7680"}), Node{2, 0.1351}},
		"legacy tier":       {lookUpDatabase(audit.Usage{Tier: "db-n1-standard-2"}), Node{2, 0.1351}},
		"high availability": {lookUpDatabase(audit.Usage{Tier: "db-custom-2-7680", HighAvailability: true}), Node{2, 0.2702}},
		"Enterprise Plus":   {lookUpDatabase(audit.Usage{Tier: "db-perf-optimized-N-2", Edition: "ENTERPRISE_PLUS"}), Node{}},
	} {
		if c.actual.VCPUs != c.expected.VCPUs || math.Abs(c.actual.HourlyPrice-c.expected.HourlyPrice) > 1e-6 {
			t.Errorf("%s: actual %+v, expected %+v", name, c.actual, c.expected)
		}
	}
}

func FuzzParseList(f *testing.F) {
	f.Add(header + "spot: 0.3\nregions: {europe-west3: 1.2}\nfamilies: {e2: {vcpu: 0.02, gib: 0.003, memory: {standard: 4}}}\nmachines: {e2-micro: {hour: 0.01, vcpus: 2}}\n")
	f.Add(header + "families: {e2: {vcpu: 1e308, gib: 1, memory: {standard: 4}, regions: {us-east1: {factor: 1, spot: 0.5}}}}\n")
	f.Add(header + "autopilot: {ephemeral_gib: 0.0001, classes: {default: {vcpu: 0.04, gib: 0.005, spot_vcpu: 0.01, spot_gib: 0.001}}}\n" +
		"cloudsql: {vcpu: 0.04, gib: 0.007, high_availability: 2, tiers: {db-f1-micro: 0.01}}\nidle_ip: 0.01\n")
	f.Fuzz(func(t *testing.T, text string) {
		list, err := ParseList([]byte(text))
		if err != nil {
			return
		}
		usage := audit.Usage{Region: "europe-west3", MilliCPU: 500, MemoryMiB: 2048, EphemeralMiB: 1024, Tier: "db-custom-2-8192", HighAvailability: true, StaticIPCount: 2}
		prices := []float64{list.LookupDatabase(usage).HourlyPrice, list.GetStoppedPrice(usage)}
		for _, isSpot := range []bool{false, true} {
			prices = append(prices, list.LookupPods(usage, isSpot).HourlyPrice)
			for _, machineType := range []string{"e2-standard-8", "e2-micro"} {
				prices = append(prices, list.LookupNode(audit.Machine{MachineType: machineType, Spot: isSpot}, "europe-west3-a").HourlyPrice)
			}
		}
		if slices.ContainsFunc(prices, func(price float64) bool { return price < 0 || math.IsNaN(price) || math.IsInf(price, 0) }) {
			t.Errorf("a valid list gives the prices %v, expected finite numbers of at least 0", prices)
		}
	})
}
