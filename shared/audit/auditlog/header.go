package auditlog

import (
	"context"
	"encoding/json/v2"
	"iter"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/gcs"
	"example.com/curfew/shared/resource"
)

const (
	// headerKey is the metadata key of a record's [Header].
	headerKey = "header"
	// maxHeaderSize keeps a record with oversized fields within the metadata limit of 8 KiB.
	maxHeaderSize = 1024
)

// Header has the fields by which records are filtered and verified. It is copied
// to the object's metadata, so that one list call replaces up to 1,000 reads.
type Header struct {
	Time time.Time `json:"time"`
	// Target is stored under the key of the first release, in which every target was a cluster.
	Target    resource.Ref  `json:"cluster,omitzero"`
	Pool      string        `json:"pool,omitzero"`
	Namespace string        `json:"namespace,omitzero"`
	Team      string        `json:"team,omitzero"`
	Seq       int64         `json:"seq,omitzero"`
	Action    audit.Action  `json:"action"`
	Outcome   audit.Outcome `json:"outcome"`
	Cause     audit.Cause   `json:"cause"`
}

// NewHeader returns the header of r.
func NewHeader(r audit.Record) Header {
	return Header{r.Time, r.GetTarget(), r.Pool, r.Namespace, r.Team, r.Seq, r.Action, r.Outcome, r.Cause}
}

type storedHeader struct {
	Header
	// CRC32C is the checksum of the record. It differs from the object's if the content was replaced.
	CRC32C uint32 `json:"crc32c"`
}

// BuildMetadata returns the object metadata for data, the encoding of record. It omits
// a value that cannot be stored, in which case readers read the object.
func BuildMetadata(record audit.Record, data []byte) map[string]string {
	metadata := map[string]string{}
	if header, err := json.Marshal(storedHeader{NewHeader(record), gcs.ComputeCRC32C(data)}); err == nil && len(header) <= maxHeaderSize {
		metadata[headerKey] = string(header)
	}
	if isCopyable(data) {
		metadata[copyKey] = string(data)
	}
	return metadata
}

// Entry is a listed object in the audit bucket.
type Entry struct {
	Name string
	// Header is nil unless the object has a header that matches its content.
	// Records stored by the first release have none.
	Header *Header
}

// ListEntries yields the selected objects in name order, and stops after an error.
func (a Archive) ListEntries(ctx context.Context, query gcs.Query) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		// Parsing a target takes most of the time of a header, and a target's records are adjacent.
		var targetText string
		var target resource.Ref
		for object, err := range a.Bucket.List(ctx, query) {
			entry := Entry{Name: object.Name}
			var stored struct {
				storedHeader
				TargetText string `json:"cluster"`
			}
			isValid := json.Unmarshal([]byte(object.Metadata[headerKey]), &stored) == nil && stored.CRC32C == object.CRC32C
			if isValid && stored.TargetText != targetText {
				target, _ = resource.ParseRef(stored.TargetText) // zero if the text is invalid or empty
				targetText = stored.TargetText
			}
			if isValid && target.IsZero() == (targetText == "") {
				stored.Target, entry.Header = target, &stored.Header
			}
			if !yield(entry, err) {
				return
			}
		}
	}
}
