package state

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/nodepool"
	"example.com/curfew/shared/resource"
)

// The functions wrote the samples on the emulator.
func TestFormat2RoundTrip(t *testing.T) {
	for name, ref := range map[string]resource.Ref{
		"cluster":   {Cluster: devCluster.Cluster},
		"namespace": {Cluster: devCluster.Cluster, Namespace: "search"},
		"named":     {Name: "tools"},
	} {
		data, err := os.ReadFile(filepath.Join("testdata", "v2", name+".json"))
		if err != nil {
			t.Fatal(err)
		}
		s, err := Decode(data, ref)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		encoded, err := s.Encode()
		if diff := cmp.Diff(string(bytes.TrimSpace(data)), string(encoded)); diff != "" || err != nil || !s.NeedsRestore() {
			t.Errorf("%s is encoded with error %v, and NeedsRestore is %t (-sample +encoded):\n%s", name, err, s.NeedsRestore(), diff)
		}
	}
}

func TestFormat2KeepsDurationsAndWakeProgress(t *testing.T) {
	s := New(devCluster)
	s.NodePools.Durations = nodepool.OperationDurations{ScaleUp: 77 * time.Second, ScaleDown: time.Hour, Update: time.Second}
	s.NodePools.Pools = map[string]*nodepool.PoolState{
		"main": {Sizes: cluster.ZoneSizes{"a": 1}, Progress: nodepool.Progress{ResizeWouldRemoveNodes: true, NodeCountAtFullSize: new(0)}},
	}
	data, err := s.Encode()
	if err != nil {
		t.Fatal(err)
	}
	decoded, err := Decode(data, devCluster)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(s.NodePools, decoded.NodePools, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("the decoded state differs (-encoded +decoded):\n%s", diff)
	}
}
