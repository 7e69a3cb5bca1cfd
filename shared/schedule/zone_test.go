package schedule

import (
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestEveryEmbeddedZoneLoads(t *testing.T) {
	zones := maps.Collect(iterateZones())
	if len(zones) < 590 {
		t.Errorf("%d embedded zones, expected at least 590", len(zones))
	}
	for name, encoded := range zones {
		if _, err := decodeZone(name, encoded); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// British Columbia has stayed on UTC-7 since 2026. Older databases have UTC-8 in winter.
func TestVancouverHasNoWinterTime(t *testing.T) {
	from := time.Date(2027, time.January, 11, 8, 0, 0, 0, time.UTC)
	transitions := New("", newSpec("America/Vancouver", "Mon-Fri 07:00-20:00")).ListTransitions(from, from.Add(12*time.Hour))
	if expected := (Transition{from.Add(6 * time.Hour), Awake}); len(transitions) != 2 || transitions[1] != expected {
		t.Errorf("transitions = %v, expected the last to be %v", transitions, expected)
	}
}

// The time package reads ZONEINFO once per process, so this test starts another one.
func TestHostDatabaseDoesNotOverrideEmbeddedZones(t *testing.T) {
	const testName = "TestVancouverHasNoWinterTime"
	hostDatabase := t.TempDir()
	if err := os.Mkdir(filepath.Join(hostDatabase, "America"), 0o700); err != nil {
		t.Fatal(err)
	}
	outdatedRules := must(base64.StdEncoding.DecodeString(maps.Collect(iterateZones())["America/Los_Angeles"]))
	if err := os.WriteFile(filepath.Join(hostDatabase, "America", "Vancouver"), outdatedRules, 0o600); err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+testName+"$")
	command.Env = append(os.Environ(), "ZONEINFO="+hostDatabase)
	if output, err := command.CombinedOutput(); err != nil || !strings.Contains(string(output), "PASS: "+testName) {
		t.Errorf("%s with ZONEINFO set: %v\n%s", testName, err, output)
	}
}

func TestZoneSuggestionNeverNamesAnotherCity(t *testing.T) {
	for _, name := range []string{
		"Asia/Bangalore", "Bangalore", "Asia/Mumbai", "Asia/Pune", "Asia/Bali", "Asia/Orsk", "Asia/Hanoi", "Asia/Dalian",
		"America/San_Diego", "America/San_Jose", "America/Dayton", "America/Preston", "America/Austin", "America/Houston",
		"America/London", "America/Athens", "Canada/London", "Europe/Cordoba", "Europe/Perth",
		"Europe/Munich", "Europe/Porto", "Pacific", "West", "Factory", "Europe/", "/",
	} {
		if _, err := LoadZone(name); !strings.Contains(fmt.Sprint(err), "use an IANA name") {
			t.Errorf("LoadZone(%q): error = %v, expected one without a suggestion", name, err)
		}
	}
}
