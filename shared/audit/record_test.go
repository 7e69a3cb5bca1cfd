package audit_test

import (
	"bytes"
	"encoding/json/v2"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/curfew/shared/audit"
)

// loadSamples returns records stored by released versions, by file name. Existing samples must not be edited.
func loadSamples(t testing.TB) map[string][]byte {
	t.Helper()
	names, _ := filepath.Glob("testdata/*/*.json")
	if len(names) == 0 {
		t.Fatal("no samples")
	}
	samples := map[string][]byte{}
	for _, name := range names {
		data, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		samples[filepath.ToSlash(name)] = data
	}
	return samples
}

func TestStoredRecordsRoundTrip(t *testing.T) {
	for name, data := range loadSamples(t) {
		r, err := audit.Decode(data)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		encoded, _ := r.Encode()
		var expected, actual any
		if json.Unmarshal(data, &expected) != nil || json.Unmarshal(encoded, &actual) != nil {
			t.Fatalf("%s: not JSON", name)
		}
		if diff := cmp.Diff(expected, actual); diff != "" {
			t.Errorf("%s (-stored +encoded):\n%s", name, diff)
		}
	}
}

func TestObjectNamesAreStable(t *testing.T) {
	for sample, expected := range map[string]string{
		"testdata/v1/resize.json": "records/2027-01-08/pay-dev/europe-west3/dev/190312-resize-5b1c0e7a9d3f42c68e10.json",
		"testdata/v1/alert.json":  "records/2027-01-09/_/140000-alert-47c9d1e0f8a25b63c7d4.json",
	} {
		if r, _ := audit.Decode(loadSamples(t)[sample]); r.ObjectName() != expected {
			t.Errorf("%s is named %s, expected %s", sample, r.ObjectName(), expected)
		}
	}
}

func TestDecodeAcceptsLaterFormat(t *testing.T) {
	r, err := audit.Decode([]byte(`{"format":2,"id":"a","time":"2030-01-01T00:30:00+01:00","action":"hibernate","carbon":{"kg":3}}`))
	if expected := "records/2029-12-31/_/233000-hibernate-a.json"; err != nil || r.ObjectName() != expected {
		t.Errorf("actual %s, %v; expected %s", r.ObjectName(), err, expected)
	}
}

func TestDecodeRejectsInvalidRecords(t *testing.T) {
	for name, data := range map[string]string{
		"empty":           ``,
		"null":            `null`,
		"no time":         `{"id":"a","action":"wake"}`,
		"path in id":      `{"id":"../x","time":"2027-01-01T00:00:00Z","action":"wake"}`,
		"no action":       `{"id":"a","time":"2027-01-01T00:00:00Z"}`,
		"invalid cluster": `{"id":"a","time":"2027-01-01T00:00:00Z","action":"wake","cluster":"a/../b"}`,
		"duplicate key":   `{"id":"a","id":"b","time":"2027-01-01T00:00:00Z","action":"wake"}`,
		"before year 0":   `{"id":"a","time":"0000-01-01T00:00:00+01:00","action":"wake"}`,
	} {
		if _, err := audit.Decode([]byte(data)); err == nil {
			t.Errorf("%s: expected an error", name)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, data := range loadSamples(f) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := audit.Decode(data)
		if err != nil {
			return
		}
		name := r.ObjectName()
		if !strings.HasPrefix(name, audit.TargetDayPrefix(r.Time, r.GetTarget())) || path.Clean(name) != name || len(name) > 1024 {
			t.Fatalf("object name %q", name)
		}
		first, err := r.Encode()
		if err != nil {
			t.Fatal(err)
		}
		decoded, err := audit.Decode(first)
		if second, _ := decoded.Encode(); err != nil || !bytes.Equal(first, second) || decoded.ObjectName() != name {
			t.Fatalf("round trip changed %s to %s, error %v", first, second, err)
		}
	})
}
