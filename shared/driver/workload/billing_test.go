package workload

import (
	"testing"

	"example.com/curfew/shared/audit"
)

func TestReportRecognizesTheSleepOfEveryKind(t *testing.T) {
	for _, k := range listAllKinds() {
		if record := (audit.Record{Action: k.setting.getAction(), After: audit.Setting{Value: k.setting.getSleepValue()}}); !record.IsWorkloadStop() {
			t.Errorf("IsWorkloadStop is false for the sleep value %q of %s", record.After.Value, k.name)
		}
	}
}
