package cli

import (
	"os"
	"strings"
	"time"

	"example.com/curfew/shared/schedule"
)

// detectTimeZone returns the IANA name of the local time zone, or "". Go reports it only as "Local".
func (a *app) detectTimeZone() string {
	if name := strings.TrimPrefix(a.Getenv("TZ"), ":"); name != "" && !strings.HasPrefix(name, "/") {
		return name
	}
	link, _ := os.Readlink("/etc/localtime") // absent on some systems
	if _, name, ok := strings.Cut(link, "zoneinfo/"); ok {
		return strings.Replace(name, "Etc/UTC", "UTC", 1)
	}
	if name, _ := time.Now().Zone(); name == "UTC" {
		return name
	}
	return ""
}

// getLocation returns the user's time zone.
func (a *app) getLocation() *time.Location {
	if location, err := schedule.LoadZone(a.detectTimeZone()); err == nil {
		return location
	}
	return time.Local
}
