package audit

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"regexp"
	"time"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/resource"
)

// ObjectPrefix is the prefix of all record objects in the audit bucket.
const ObjectPrefix = "records/"

// Day is the length of a UTC day. Records are partitioned by UTC day.
const Day = 24 * time.Hour

// DayPrefix returns the object prefix of all records of one UTC day.
func DayPrefix(day time.Time) string { return ObjectPrefix + day.UTC().Format(time.DateOnly) + "/" }

// NoTargetPrefix is the [GetTargetPrefix] of records that have no target, such as alerts.
const NoTargetPrefix = "_/"

// GetTargetPrefix returns the path segments that identify ref in an object name. No target's
// prefix starts with another's, so a listing of a cluster does not include its namespaces.
func GetTargetPrefix(ref resource.Ref) string {
	switch {
	case ref.IsZero():
		return NoTargetPrefix
	case ref.IsNamed():
		return "_targets/" + ref.Name + "/"
	case ref.IsNamespace():
		return GetNamespacesPrefix(ref.Cluster) + ref.Namespace + "/"
	}
	return ref.Cluster.String() + "/"
}

// GetNamespacesPrefix returns the common start of the [GetTargetPrefix] of all namespaces of a cluster.
func GetNamespacesPrefix(ref cluster.Ref) string { return ref.String() + "." }

// TargetDayPrefix returns the object prefix of the records of ref for one UTC day.
func TargetDayPrefix(day time.Time, ref resource.Ref) string {
	return DayPrefix(day) + GetTargetPrefix(ref)
}

// ObjectName returns the record's object name in the audit bucket.
func (r Record) ObjectName() string {
	return fmt.Sprintf("%s%s-%s-%s.json", TargetDayPrefix(r.Time, r.GetTarget()), r.Time.UTC().Format("150405"), r.Action, r.ID)
}

// Encode returns the JSON that is published and stored.
func (r Record) Encode() ([]byte, error) {
	return json.Marshal(r, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
}

// namePartPattern prevents a published record from choosing an arbitrary object name.
var namePartPattern = regexp.MustCompile(`^[A-Za-z0-9_-]{1,100}$`)

// IsValidTime reports whether t can be formatted in a record's object name.
func IsValidTime(t time.Time) bool { return t.Unix() > 0 && t.UTC().Year() <= 9999 }

// Decode parses and validates a record. It ignores unknown fields, which a later format may add.
func Decode(data []byte) (Record, error) {
	var r Record
	if err := json.Unmarshal(data, &r); err != nil {
		return Record{}, fmt.Errorf("decoding audit record: %w", err)
	}
	if !namePartPattern.MatchString(r.ID) || !namePartPattern.MatchString(string(r.Action)) || !IsValidTime(r.Time) {
		return Record{}, fmt.Errorf("decoding audit record: id and action must match %s, and time must be in the years 1970 to 9999", namePartPattern)
	}
	return r, nil
}
