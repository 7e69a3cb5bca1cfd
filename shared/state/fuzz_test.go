package state

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"example.com/curfew/shared/resource"
)

// FuzzDecode covers both formats, each kind of target, and the summary in an object's metadata.
func FuzzDecode(f *testing.F) {
	paths, err := filepath.Glob(filepath.Join("testdata", "v?", "*.json"))
	if err != nil || len(paths) == 0 {
		f.Fatalf("found no samples; error: %v", err)
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if summary, ok := DecodeSummary(map[string]string{SummaryKey: string(data)}); ok {
			expectSummaryRoundTrip(t, summary)
		}
		for _, ref := range []resource.Ref{devCluster, {Cluster: devCluster.Cluster, Namespace: "search"}, {Name: "tools"}} {
			if s, err := Decode(data, ref); err == nil {
				expectStateRoundTrip(t, s)
				expectSummaryRoundTrip(t, s.Summary())
			}
		}
	})
}

func expectStateRoundTrip(t *testing.T, s *State) {
	t.Helper()
	s.NodePools, s.Workloads = s.NodePools.Clone(), s.Workloads.Clone()
	first, err := s.Encode()
	if err != nil {
		t.Fatalf("a decoded state cannot be encoded: %v", err)
	}
	decoded, err := Decode(first, s.Target)
	if err != nil {
		t.Fatalf("an encoded state cannot be decoded: %v", err)
	}
	if second, err := decoded.Encode(); !bytes.Equal(first, second) || decoded.NeedsRestore() != s.NeedsRestore() {
		t.Errorf("a round trip changed %s to %s; error: %v", first, second, err)
	}
}

func expectSummaryRoundTrip(t *testing.T, summary Summary) {
	t.Helper()
	metadata, err := summary.EncodeMetadata()
	decoded, ok := DecodeSummary(metadata)
	if !ok || decoded.Phase != summary.Phase || decoded.NeedsRestore != summary.NeedsRestore || !decoded.WakeAt.Equal(summary.WakeAt) {
		t.Errorf("a round trip changed %+v to %+v; error: %v", summary, decoded, err)
	}
}
