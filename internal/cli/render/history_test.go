package render

import (
	"encoding/json/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/curfew/shared/audit"
)

func readHistoryRecords(t *testing.T) (records []audit.Record) {
	t.Helper()
	data, err := os.ReadFile("testdata/history-records.json")
	if err == nil {
		err = json.Unmarshal(data, &records)
	}
	if err != nil {
		t.Fatal(err)
	}
	return records
}

// testdata/history.csv is the output of the first release, and must not be edited.
func TestHistoryCSVIsStable(t *testing.T) {
	expected, err := os.ReadFile("testdata/history.csv")
	if err != nil {
		t.Fatal(err)
	}
	var actual strings.Builder
	if err := WriteHistoryCSV(&actual, readHistoryRecords(t)); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(expected), actual.String()); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
}

func TestMultilineAlertIsShownOnOneLine(t *testing.T) {
	records := []audit.Record{{Action: audit.Alert, Alert: "late_wake", Detail: "Late:\n- dev: stockout\n- qa: quota"}}
	var table, csv strings.Builder
	WriteHistoryTable(&table, records, time.UTC)
	if err := WriteHistoryCSV(&csv, records); err != nil {
		t.Fatal(err)
	}
	for _, actual := range []string{table.String(), csv.String()} {
		if expected := "late_wake; Late: - dev: stockout - qa: quota"; !strings.Contains(actual, expected) {
			t.Errorf("output does not contain %q:\n%s", expected, actual)
		}
	}
}
