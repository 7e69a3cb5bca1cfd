package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/text/encoding/unicode"

	"example.com/curfew/internal/cli"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/schedule"
)

func TestValidateWarnsBeforeHolidayDataEnds(t *testing.T) {
	fileName := filepath.Join(t.TempDir(), "curfew.yaml")
	const text = "version: 1\nschedules:\n  office: {timezone: UTC, awake: Mon 07:00-20:00, public_holidays: DE}\n"
	if err := os.WriteFile(fileName, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	for year, expectWarning := range map[int]bool{schedule.LastCalendarYear - 2: false, schedule.LastCalendarYear - 1: true} {
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(time.Until(time.Date(year, time.June, 1, 0, 0, 0, 0, time.UTC)))
			for _, args := range [][]string{{"validate", fileName}, {"validate", fileName, "--json"}} {
				var output strings.Builder
				exitCode := cli.Run(t.Context(), args, cli.Environment{Stdout: &output, Stderr: &output, Getenv: func(string) string { return "" }})
				if exitCode != 0 || strings.Contains(output.String(), "public_holidays has no dates after") != expectWarning {
					t.Errorf("%v in %d: exit code %d, output %q; expected 0 and warning = %t", args, year, exitCode, &output, expectWarning)
				}
			}
		})
	}
}

func TestApplyShowsDiffOfUTF16Config(t *testing.T) {
	runWithDeployment(t, officeConfig, sandbox.DeployOptions{}, func(env *testEnv) {
		encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.Replace(officeConfig, "20:00", "22:00", 1))
		env.expectNoError(err)
		env.expectCommand(0, "apply --yes "+env.writeFile(encoded), `^\+.*07:00-22:00`)
		env.expectCommand(0, "preview office", "07:00-22:00")
	})
}
