package demo_test

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"example.com/curfew/internal/demo"
	"example.com/curfew/internal/emulator"
)

const clusterJSON = `{
  "name": "dev", "location": "europe-west3", "description": "Zürich",
  "selfLink": "https://container.googleapis.com/v1/projects/pay-dev/locations/europe-west3/clusters/dev",
  "resourceLabels": {"cost_center": "a"}, "futureField": {"any_key": 1},
  "nodePools": [{"name": "main", "initialNodeCount": 2, "autopilotConfig": {}, "config": {"localSsdCount": 1}}]
}`

func readFleet(t *testing.T, content string) ([]emulator.Cluster, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "fleet.json")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return demo.ReadFleet(path)
}

func encodeUTF16(text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		data = binary.LittleEndian.AppendUint16(data, unit)
	}
	return string(data)
}

func TestFleetEncodingsAndLayoutsAreEquivalent(t *testing.T) {
	const list = "[" + clusterJSON + "]"
	expected, err := readFleet(t, list)
	if err != nil || expected[0].GetPool("main").InitialNodeCount != 2 {
		t.Fatalf("ReadFleet returned %+v and error %v, expected pool main with 2 nodes", expected, err)
	}
	for name, content := range map[string]string{
		"UTF-8 with BOM":   "\uFEFF" + list,
		"UTF-16 with CRLF": encodeUTF16(strings.ReplaceAll(list, "\n", "\r\n")),
		"API response":     `{"clusters":` + list + `}`,
		"single cluster":   clusterJSON,
	} {
		actual, err := readFleet(t, content)
		if diff := cmp.Diff(expected, actual); err != nil || diff != "" {
			t.Errorf("%s: error %v, diff (-expected +actual):\n%s", name, err, diff)
		}
	}
}

func TestMisspelledFleetKeyIsRejected(t *testing.T) {
	for _, c := range []struct{ key, misspelling, expected string }{
		{"nodePools", "NodePools", `"NodePools" at /0/: did you mean "nodePools"?`},
		{"initialNodeCount", "initalNodeCount", `at /0/nodePools/0/: did you mean "initialNodeCount"?`},
		{"localSsdCount", "local_ssd_count", `at /0/nodePools/0/config/: did you mean "localSsdCount"?`},
		{"autopilotConfig", "autopilot_config", `unknown key "autopilot_config"`},
	} {
		_, err := readFleet(t, "["+strings.Replace(clusterJSON, c.key, c.misspelling, 1)+"]")
		if err == nil || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("key %s: actual error %v, expected it to contain %q", c.misspelling, err, c.expected)
		}
	}
}

func TestInvalidClusterNameIsReportedWithFleetFile(t *testing.T) {
	_, err := readFleet(t, strings.Replace(clusterJSON, `"dev"`, `"Dev 1"`, 1))
	if expected := "fleet.json: cluster 1: "; err == nil || !strings.Contains(err.Error(), expected) {
		t.Errorf("actual error %v, expected it to contain %q", err, expected)
	}
}
