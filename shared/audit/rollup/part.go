package rollup

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/audit/auditlog"
	"example.com/curfew/shared/gcs"
)

const (
	objectPrefix = "summaries/"
	// maxDecodedSize is about 20 times the size of an unsplit rollup of 1,000 clusters.
	maxDecodedSize = 128 << 20
)

// Metadata keys of a part's object. The first release wrote only finalKey.
const (
	finalKey       = "final"
	fromKey        = "from"
	toKey          = "to"
	builtAtKey     = "built_at"
	recordCountKey = "record_count"
)

// part is the status of one range of a day's rollup.
type part struct {
	nameRange
	object  gcs.Object // Generation is 0 if the part is not stored
	isFinal bool
	builtAt time.Time // the part has every record that was stored before this time
	// recordCount only sizes a buffer. It is 0 if an earlier release wrote the part.
	recordCount int

	hasAllRecords   bool // no record of its day was stored after builtAt
	hasValidCarried bool // no record of its day or an earlier day was stored after builtAt
}

// partContent is the content of a part's object. [Store.loadRecords] depends on the order of its fields.
type partContent struct {
	// Batch has the day's compacted records.
	auditlog.Batch
	// Seen has the sorted names, relative to the day's prefix, of all objects that were read.
	Seen []string `json:"seen"`
	carriedContent
}

type carriedContent struct {
	// Carried has the records of this day or earlier that affect later days. Only a final part has them.
	Carried []audit.Record `json:"carried"`
}

// getObjectName returns the name of the part for r. Split parts have their own
// prefix, so that the first release does not read one as the rollup of a whole day.
func getObjectName(dayStart time.Time, r nameRange) string {
	if r == (nameRange{}) {
		return objectPrefix + "v1/" + dayStart.Format(time.DateOnly) + ".json.gz"
	}
	return objectPrefix + "v2/" + dayStart.Format(time.DateOnly) + "/" + audit.NewID(r.from) + ".json.gz"
}

// listStoredParts returns the parts in the work bucket, by date.
func (s Store) listStoredParts(ctx context.Context) (map[string][]part, error) {
	partsByDate := map[string][]part{}
	if s.WorkBucket == nil {
		return partsByDate, nil
	}
	for object, err := range s.WorkBucket.List(ctx, gcs.Query{Prefix: objectPrefix}) {
		if err != nil {
			return nil, err
		}
		p := part{nameRange: nameRange{object.Metadata[fromKey], object.Metadata[toKey]}, object: object, isFinal: object.Metadata[finalKey] == "true"}
		p.builtAt, _ = time.Parse(time.RFC3339, object.Metadata[builtAtKey]) // the zero time precedes every late record
		p.recordCount, _ = strconv.Atoi(object.Metadata[recordCountKey])
		p.object.Metadata = nil
		_, rest, _ := strings.Cut(strings.TrimPrefix(object.Name, objectPrefix), "/")
		date := rest[:min(len(rest), len(time.DateOnly))]
		if dayStart, err := time.Parse(time.DateOnly, date); err == nil && object.Name == getObjectName(dayStart, p.nameRange) {
			partsByDate[date] = append(partsByDate[date], p)
		}
	}
	return partsByDate, nil
}

// loadPart decodes the fields of T from the object of p.
func (s Store) loadPart[T partContent | carriedContent](ctx context.Context, p part) (content T, found bool, err error) {
	if found, err = s.decodePart(ctx, p, &content); !found {
		return *new(T), false, err
	}
	return content, true, nil
}

// loadRecords is like loadPart for the day's records. It does not parse the rest of the object, which is as large.
func (s Store) loadRecords(ctx context.Context, p part) (auditlog.Batch, bool, error) {
	var content struct {
		auditlog.Batch
		Seen decodingEnd `json:"seen"`
	}
	content.Records = make([]audit.Record, 0, min(max(p.recordCount, 0), defaultMaxPartSize))
	found, err := s.decodePart(ctx, p, &content)
	return content.Batch, found, err
}

// decodingEnd is a field at which decodePart stops.
type decodingEnd struct{}

var errDecodingEnd = errors.New("the remaining fields are not needed")

func (*decodingEnd) UnmarshalJSONFrom(*jsontext.Decoder) error { return errDecodingEnd }

// decodePart decodes the object of p into content. A corrupt object is reported as not found.
func (s Store) decodePart[T any](ctx context.Context, p part, content *T) (found bool, err error) {
	if p.object.Generation == 0 {
		return false, nil
	}
	data, object, err := s.WorkBucket.Read(ctx, p.object.Name)
	if err != nil && !errors.Is(err, gcs.ErrNotFound) && !errors.Is(err, gcs.ErrTooLarge) {
		return false, err
	}
	// A later generation may have been split, and then covers a smaller range than p.
	if object.Generation != p.object.Generation {
		return false, nil
	}
	stream, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		limited := io.LimitReader(stream, maxDecodedSize)
		// The gzip checksum detects corruption, so the expensive check for duplicate keys is disabled.
		if err = json.UnmarshalRead(limited, content, jsontext.AllowDuplicateNames(true)); errors.Is(err, errDecodingEnd) {
			_, err = io.Copy(io.Discard, limited) // the checksum is verified at the end of the stream
		}
	}
	return err == nil, nil
}

// savePart writes content if the object still has the generation in p, and updates p.
func (s Store) savePart(ctx context.Context, p *part, content partContent) error {
	var compressed bytes.Buffer
	stream := gzip.NewWriter(&compressed)
	if err := errors.Join(json.MarshalWrite(stream, content, jsontext.AllowInvalidUTF8(true)), stream.Close()); err != nil {
		return fmt.Errorf("encoding rollup %s: %w", p.object.Name, err)
	}
	p.object.Metadata = map[string]string{finalKey: strconv.FormatBool(p.isFinal), fromKey: p.from, toKey: p.to, builtAtKey: p.builtAt.Format(time.RFC3339)}
	p.object.Metadata[recordCountKey] = strconv.Itoa(len(content.Records))
	var err error
	p.object, err = s.WorkBucket.Write(ctx, p.object, "application/gzip", compressed.Bytes())
	return err
}
