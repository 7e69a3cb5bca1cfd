package state

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/nodepool"
	"example.com/curfew/shared/resource"
)

var devCluster = resource.NewClusterRef(cluster.Ref{Project: "pay-dev", Location: "europe-west3", Name: "dev"})

// readSamples returns state objects that a released version wrote, by phase. They must never be edited.
func readSamples(t testing.TB) map[Phase][]byte {
	t.Helper()
	samples := map[Phase][]byte{}
	for _, phase := range []Phase{Awake, Sleeping, Asleep, Waking} {
		data, err := os.ReadFile(filepath.Join("testdata", "v1", string(phase)+".json"))
		if err != nil {
			t.Fatal(err)
		}
		samples[phase] = bytes.TrimSpace(data)
	}
	return samples
}

func TestFormat1MigratesWithoutLoss(t *testing.T) {
	for phase, data := range readSamples(t) {
		s, err := Decode(data, devCluster)
		if err != nil {
			t.Fatalf("%s: %v", phase, err)
		}
		if started := s.Progress.StartedAt; started.IsZero() || !started.Equal(s.NodePools.StartedAt) {
			t.Errorf("%s: the transition started at %v, expected %v", phase, started, s.NodePools.StartedAt)
		}
		s.Progress = Progress{}
		encoded, err := s.Encode()
		if diff := cmp.Diff(strings.Replace(string(data), `"format": 1`, `"format": 2`, 1), string(encoded)); diff != "" || err != nil {
			t.Errorf("%s is encoded with error %v (-sample +encoded):\n%s", phase, err, diff)
		}
		if web := s.NodePools.Pools["web"]; s.Phase != phase || phase != Awake && web.Sizes.String() != "2/1/0" {
			t.Errorf("%s is decoded as %s, with %+v", phase, s.Phase, web)
		}
	}
}

func TestFormat1BooleansMapToStates(t *testing.T) {
	for keys, expected := range map[string]nodepool.PoolState{
		`"progress":{}`:                {},
		`"lowered":true`:               {Size: nodepool.SizeScaledDown},
		`"lowered":true,"raised":true`: {Size: nodepool.SizeRestoring},

		`"paused":true,"progress":{"paused":true}`: {AutoscalingState: nodepool.ToggleDisabled},
		`"paused":true`:               {AutoscalingState: nodepool.ToggleDisabledEarlier},
		`"progress":{"paused":true}`:  {AutoscalingState: nodepool.ToggleOverridden},
		`"progress":{"resumed":true}`: {AutoscalingState: nodepool.ToggleRestored},

		`"progress":{"seen":true}`:                {Stage: nodepool.StageSnapshotted},
		`"progress":{"seen":true,"touched":true}`: {Stage: nodepool.StageModified},
		`"progress":{"seen":true,"done":true}`:    {Stage: nodepool.StageCompleted},
	} {
		expected.Sizes = cluster.ZoneSizes{}
		s := decodeTwice(t, `"saved":{"pools":{"main":{"nodes":{},`+keys+`}}}`)
		if diff := cmp.Diff(&expected, s.NodePools.Pools["main"]); diff != "" {
			t.Errorf("%s (-expected +actual):\n%s", keys, diff)
		}
	}
	for keys, expected := range map[string]resource.ChangeState{
		`"id":"1"`:                       resource.Submitted,
		`"suspected":true`:               resource.CandidateFound,
		`"operation":"a"`:                resource.Running,
		`"operation":"a","unheard":true`: resource.Untracked,
	} {
		if actual := decodeTwice(t, `"saved":{"pending":[{`+keys+`}]}`).NodePools.Pending[0].State; actual != expected {
			t.Errorf("%s is decoded as state %d, expected %d", keys, actual, expected)
		}
	}
}

// decodeTwice decodes a sleeping state with the given keys, encodes it, and decodes the result.
func decodeTwice(t *testing.T, keys string) *State {
	t.Helper()
	data := []byte(`{"format":1,"cluster":"pay-dev/europe-west3/dev","phase":"sleeping",` + keys + `}`)
	s, err := Decode(data, devCluster)
	if err == nil {
		data, err = s.Encode()
	}
	if err == nil {
		s, err = Decode(data, devCluster)
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestFormat1SummaryRoundTrip(t *testing.T) {
	const at = `"2027-01-04T19:00:00Z"`
	const stamp = `"id":"1","published":` + at
	const everyKey = `{"format":1,"cluster_id":"c","phase":"asleep","managed":true,"schedule":"berlin","enrolled":` + at +
		`,"requests":{"holds":[{` + stamp + `,"kind":"sleep","until":` + at + `,"timed":true,"open":true,"named":true}],` +
		`"cancelled_before":{` + stamp + `},"swept_before":{` + stamp + `}},"ended":` + at + `,"due":` + at +
		`,"pretending":true,"wake_at":` + at + `,"ready_by":` + at + `,"lease":{"holder":"h","until":` + at + `},` +
		`"watch":{"seen":` + at + `,"next":` + at + `,"missed":true,"failure":"f","regrown":["main"]},"waiting":[{"pool":"main","text":"t"}],` +
		`"owes":true,"lost":true,"following":true,"recheck_at":` + at + `,"backlog":` + at + `,"stalled":` + at + `,"flush_at":` + at +
		`,"damage":{"generation":"7","error":"e"}}`
	summary, ok := DecodeSummary(map[string]string{SummaryKey: everyKey})
	metadata, err := summary.EncodeMetadata()
	if diff := cmp.Diff(strings.Replace(everyKey, `"format":1`, `"format":2`, 1), metadata[SummaryKey]); diff != "" || !ok || err != nil {
		t.Errorf("decoded %t, encoded with error %v (-sample +encoded):\n%s", ok, err, diff)
	}
}

func TestDecodeRejectsInvalidObjects(t *testing.T) {
	asleep := string(readSamples(t)[Asleep])
	for text, cause := range map[string]string{
		asleep[:len(asleep)/2]: "EOF",
		`{}`:                   "format 0",
		strings.Replace(asleep, `"format": 1`, `"format": 3, "new": 1`, 1): "format 3",
		strings.Replace(asleep, `"format": 1`, `"format": 1, "new": 1`, 1): "new",
		strings.Replace(asleep, "clusters/dev", "clusters/prod", 1):        "state of",
		strings.Replace(asleep, `"pools": {`, `"pools": {"x": null,`, 1):   "no saved size",
	} {
		if _, err := Decode([]byte(text), devCluster); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("the error is %v, expected one with %q", err, cause)
		}
	}
}
