package state

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"

	"example.com/curfew/shared/resource"
)

// FormatVersion is the format in which state objects are written.
const FormatVersion = 2

// SummaryKey is the metadata key of a state object's [Summary].
const SummaryKey = "summary"

// maxIndentedCount is the number of resources and records up to which an object is indented, which adds half to its size.
const maxIndentedCount = 500

// Encode returns the content of the state object.
func (s *State) Encode() ([]byte, error) {
	options := json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if len(s.Workloads.Entries)+len(s.VMs.Entries)+len(s.Outbox.Records) <= maxIndentedCount {
		options = json.JoinOptions(options, jsontext.WithIndent("  "))
	}
	return json.Marshal(encodeStateV2(s), options)
}

// Decode parses the state object of ref. It rejects an object with unknown fields,
// which the next write would drop.
func Decode(data []byte, ref resource.Ref) (*State, error) {
	var stored stateV2
	if err := json.Unmarshal(data, &stored, json.RejectUnknownMembers(true)); err != nil {
		// The fields of a later format fail first, and its version is the better explanation.
		var header struct {
			Format int `json:"format"`
		}
		if json.Unmarshal(data, &header) != nil || header.Format <= FormatVersion {
			return nil, err
		}
		stored.Format = header.Format
	}
	if err := stored.validate(ref); err != nil {
		return nil, err
	}
	return migrate(stored.decode(), stored.Format), nil
}

// migrate completes a state that was stored in an earlier format.
func migrate(s *State, format int) *State {
	if format == 1 {
		s.Progress.StartedAt = s.NodePools.StartedAt
	}
	return s
}

func isReadableFormat(format int) bool { return format >= 1 && format <= FormatVersion }

func (s *stateV2) validate(ref resource.Ref) error {
	switch phase := s.Status.Phase; {
	case !isReadableFormat(s.Format):
		return fmt.Errorf("the object has format %d, and this version of curfew reads formats 1 to %d", s.Format, FormatVersion)
	case s.Target != ref:
		return fmt.Errorf("the object is the state of %s", s.Target)
	case !slices.Contains([]Phase{Awake, Sleeping, Asleep, Waking, Gone}, phase):
		return fmt.Errorf("unknown phase %.40q", phase)
	case ref.IsCluster() && phase != Awake && phase != Gone && s.Saved.Waking != (phase == Waking):
		return fmt.Errorf("phase %q contradicts saved.waking", phase)
	case s.Saved.AutoProvisioning != nil && s.Saved.AutoProvisioning.Original == nil:
		return errors.New("saved.auto_provisioning.daytime is missing")
	}
	for name, pool := range s.Saved.Pools {
		if pool == nil || pool.Sizes == nil {
			return fmt.Errorf("pool %.40q has no saved size", name)
		}
	}
	return errors.Join(s.Workloads.validate(), s.Databases.validate(), s.VMs.validate())
}

// EncodeMetadata returns the object metadata that holds the summary.
func (s Summary) EncodeMetadata() (map[string]string, error) {
	for s = s.truncate(); ; s.Conditions = s.Conditions[:len(s.Conditions)-1] {
		data, err := json.Marshal(encodeSummaryV2(s), jsontext.AllowInvalidUTF8(true))
		if err != nil || len(data) <= maxSummarySize || len(s.Conditions) == 0 {
			return map[string]string{SummaryKey: string(data)}, err
		}
	}
}

// DecodeSummary parses the summary in an object's metadata, and reports whether there is a valid one.
func DecodeSummary(metadata map[string]string) (Summary, bool) {
	var stored summaryV2
	if err := json.Unmarshal([]byte(metadata[SummaryKey]), &stored); err != nil || !isReadableFormat(stored.Format) {
		return Summary{}, false
	}
	return stored.decode(), true
}
