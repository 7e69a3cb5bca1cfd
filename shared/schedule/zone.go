package schedule

import (
	_ "embed" // for zoneData
	"encoding/base64"
	"errors"
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"

	"example.com/curfew/shared/format"
)

// zoneData is written by scripts/generate_zones.py; its header describes the
// format. [time.LoadLocation] prefers the host's database even to time/tzdata,
// so with it the CLI and the functions could disagree or use outdated rules.
//
//go:embed zones.txt
var zoneData string

// iterateZones yields the name and the base64-encoded TZif data of each embedded zone.
func iterateZones() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for row := range strings.Lines(zoneData) {
			names, encoded, isZoneRow := strings.Cut(row, "\t")
			for name := range strings.FieldsSeq(names) {
				if isZoneRow && !yield(name, encoded) {
					return
				}
			}
		}
	}
}

// LoadZone returns the IANA time zone with the given name from the embedded
// database. Unlike [time.LoadLocation], it rejects "" and "Local".
func LoadZone(name string) (*time.Location, error) {
	switch name {
	case "":
		return nil, errors.New("the time zone is empty: use an IANA name, such as Europe/Berlin or UTC")
	case "EST", "MST":
		return nil, fmt.Errorf("time zone %q ignores daylight saving: use a city zone, such as America/New_York or America/Denver", name)
	}
	for zone, encoded := range iterateZones() {
		if zone == name {
			return decodeZone(name, encoded)
		}
	}
	if zone := suggestZone(name); zone != "" {
		return nil, fmt.Errorf("unknown time zone %q: did you mean %q?", name, zone)
	}
	return nil, fmt.Errorf("unknown time zone %q: use an IANA name, such as Europe/Berlin or UTC", name)
}

func decodeZone(name, encoded string) (*time.Location, error) {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil, fmt.Errorf("decode embedded time zone %s: %w", name, err)
	}
	return time.LoadLocationFromTZData(name, data)
}

// suggestZone returns the zone that name misspells, or "". A similar name is often
// another city with another offset (Bangalore and Singapore, or London in Ontario),
// so both the city and the region must match, and all matches must have identical rules.
func suggestZone(name string) (suggestion string) {
	parts := strings.Split(strings.ReplaceAll(strings.ToLower(name), " ", "_"), "/")
	regions, city := parts[:len(parts)-1], parts[len(parts)-1]
	if slices.Contains(regions, "us") {
		regions = append(regions, "america")
	}
	var suggestionData string
	for zone, encoded := range iterateZones() {
		zoneRegion, rest, hasRegion := strings.Cut(strings.ToLower(zone), "/")
		// Etc/ zones invert the sign: Etc/GMT+1 is UTC-1.
		if !hasRegion || zoneRegion == "etc" {
			continue
		}
		var isMatch bool
		if zoneCity := path.Base(rest); city == zoneCity {
			_, isSimilarRegion := format.FindClosestMatch(zoneRegion, regions)
			isMatch = isSimilarRegion || len(regions) == 0
		} else {
			isMatch = slices.Contains(regions, zoneRegion) && isCityTypo(city, zoneCity)
		}
		if isMatch && suggestion == "" {
			suggestion, suggestionData = zone, encoded
		} else if isMatch && encoded != suggestionData {
			return ""
		}
	}
	return suggestion
}

// isCityTypo reports whether input is one edit away from city. It excludes short
// names and edits to the first letter, which often yield another city (Orsk and
// Omsk, Preston and Creston).
func isCityTypo(input, city string) bool {
	return len(city) >= 6 && strings.HasPrefix(input, city[:1]) && levenshtein.ComputeDistance(input, city) == 1
}

// resolveWallTime returns the first timestamp at which the wall clock in location
// is at or after wallTime. [time.Date] leaves this unspecified at offset transitions.
func resolveWallTime(location *time.Location, wallTime int64) int64 {
	getOffset := func(t int64) int64 {
		_, offset := time.Unix(t, 0).In(location).Zone()
		return int64(offset)
	}
	before := getOffset(wallTime - secondsPerDay)
	after := getOffset(wallTime - before)
	if after == before || getOffset(wallTime-after) == after {
		return wallTime - after
	}
	gapEnd, _ := time.Unix(wallTime-before, 0).In(location).ZoneBounds()
	return gapEnd.Unix()
}
