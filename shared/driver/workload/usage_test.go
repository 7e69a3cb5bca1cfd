package workload

import (
	"encoding/json/v2"
	"testing"

	"example.com/curfew/shared/audit"
)

func TestUsageOfTwoPods(t *testing.T) {
	for name, test := range map[string]struct {
		spec     string
		expected audit.Usage
		isSpot   bool
	}{
		"defaults": {`{"containers": [{}]}`, audit.Usage{MilliCPU: 1000, MemoryMiB: 4096}, false},
		"requests before limits": {
			`{"containers": [{"resources": {"requests": {"cpu": "250m", "ephemeral-storage": "1Gi"}, "limits": {"cpu": 2, "memory": "512Mi"}}}]}`,
			audit.Usage{MilliCPU: 500, MemoryMiB: 1024, EphemeralMiB: 2048}, false,
		},
		"sidecar, but no other init container": {
			`{"containers": [{}], "initContainers": [{}, {"restartPolicy": "Always", "resources": {"requests": {"cpu": 0.1, "memory": "64Mi"}}}]}`,
			audit.Usage{MilliCPU: 1200, MemoryMiB: 4224}, false,
		},
		"invalid quantity": {`{"containers": [{"resources": {"requests": {"cpu": "many"}}}]}`, audit.Usage{MilliCPU: 1000, MemoryMiB: 4096}, false},
		"class and Spot": {
			`{"nodeSelector": {"cloud.google.com/compute-class": "Balanced", "cloud.google.com/gke-spot": "true"}}`, audit.Usage{ComputeClass: "Balanced"}, true,
		},
	} {
		p := pods{count: 2}
		err := json.Unmarshal([]byte(test.spec), &p.spec)
		test.expected.Region = "us-central1"
		if usage, machine := p.getUsage("us-central1-a"); err != nil || usage != test.expected || machine.Spot != test.isSpot {
			t.Errorf("%s: got %+v, %+v and the error %v, expected %+v and Spot %t", name, usage, machine, err, test.expected, test.isSpot)
		}
	}
}
