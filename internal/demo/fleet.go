package demo

import (
	"encoding/json/v2"
	"fmt"
	"slices"

	"cloud.google.com/go/container/apiv1/containerpb"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/format"
)

// maxFleetBytes is the maximum size of a --fleet file in bytes. One cluster takes about 10 kB.
const maxFleetBytes = 32 << 20

// NewDefaultFleet returns the built-in clusters, which cover each pool type that curfew handles
// differently.
func NewDefaultFleet() []emulator.Cluster {
	pool := emulator.NewPool
	return []emulator.Cluster{
		emulator.NewCluster("pay-dev/europe-west3/dev",
			pool("main", 2).WithAutoscaling(1, 4),
			pool("batch", 2, 1, 0).WithInitialNodeCount(0).WithSpot(),
		).WithLabel("env", "dev"),
		emulator.NewCluster("pay-dev/europe-west3-a/ci",
			pool("runners", 4).WithMachineType("e2-standard-8"),
			pool("cache", 1).WithMachineType("n2-standard-4").WithLocalSSD(),
		).WithLabel("env", "dev"),
		emulator.NewCluster("web-dev/europe-west3/web",
			pool("default", 1),
			pool("nap-e2-standard-4", 1, 1, 0).WithAutoprovisioning(),
		).WithNAP().WithLabel("env", "dev"),
		emulator.NewCluster("web-dev/europe-west3/docs", pool("default", 1)).WithAutopilot().WithLabel("env", "dev"),
		emulator.NewCluster("web-dev/europe-west3/live", pool("default", 2)).WithLabel("env", "prod"),
	}
}

// ReadFleet reads the output of `gcloud container clusters list --format=json` from the file at path.
// It also accepts the API response {"clusters":[…]} and a single cluster.
func ReadFleet(path string) ([]emulator.Cluster, error) {
	data, err := format.ReadTextFile(path, maxFleetBytes)
	if err != nil {
		return nil, err
	}
	clusters, err := parseFleet(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w\nCreate the file with `gcloud container clusters list --format=json`", path, err)
	}
	return clusters, nil
}

func parseFleet(data []byte) ([]emulator.Cluster, error) {
	var document any // untyped, to see the keys as they are spelled
	if err := json.Unmarshal(data, &document); err != nil {
		return nil, fmt.Errorf("invalid JSON: %w", err)
	}
	message := new(containerpb.Cluster).ProtoReflect().Descriptor()
	if object, ok := document.(map[string]any); ok {
		if _, isCluster := object["name"]; isCluster {
			// PowerShell's ConvertTo-Json unwraps a list of one item.
			data = slices.Concat([]byte("["), data, []byte("]"))
		} else {
			message = new(containerpb.ListClustersResponse).ProtoReflect().Descriptor()
		}
	}
	if err := validateKeys(document, message, ""); err != nil {
		return nil, err
	}
	clusters, err := emulator.ParseClusters(data)
	for i, c := range clusters {
		if _, err := cluster.Parse(c.FullName()); err != nil {
			return nil, fmt.Errorf("cluster %d: %w", i+1, err)
		}
	}
	return clusters, err
}
