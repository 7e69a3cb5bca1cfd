package gcp

import (
	"strings"
	"testing"
)

func TestLoggerWritesOneLineWithCloudLoggingKeys(t *testing.T) {
	var out strings.Builder
	log := NewLogger(&out)
	log.Warn("first\nsecond", "reason", `"}`)
	log.Error("failed")
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	if len(lines) != 2 || !strings.HasSuffix(lines[0], `"severity":"WARNING","message":"first\nsecond","reason":"\"}"}`) ||
		!strings.Contains(lines[1], `"severity":"ERROR"`) {
		t.Errorf("logged:\n%s", out.String())
	}
}
