// Package auditlog publishes audit records, stores them in the audit bucket and reads them back.
//
// A record is stored once, byte for byte as received, which preserves the fields
// of a later format. An unreadable object is reported and does not fail the read.
package auditlog

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/gcs"
)

// MaxConcurrentReads limits the reads in flight. Records are small, so latency dominates.
const MaxConcurrentReads = 160

// Archive stores and reads the records in the audit bucket.
type Archive struct {
	Bucket *gcs.Bucket
}

// UnreadableObject is an object under the records prefix that is not a valid record.
type UnreadableObject struct {
	URL   string `json:"url"`
	Error string `json:"error"`
}

// Batch is the result of reading a set of objects.
type Batch struct {
	Records    []audit.Record     `json:"records"` // oldest first
	Unreadable []UnreadableObject `json:"unreadable,omitempty"`
}

// Append adds the content of others to b. Call [Batch.Sort] to restore the order.
func (b *Batch) Append(others ...Batch) {
	for _, other := range others {
		b.Records = append(b.Records, other.Records...)
		b.Unreadable = append(b.Unreadable, other.Unreadable...)
	}
}

// Sort orders Records by time and Unreadable by URL.
func (b *Batch) Sort() {
	slices.SortFunc(b.Records, audit.Compare)
	slices.SortFunc(b.Unreadable, func(x, y UnreadableObject) int { return strings.Compare(x.URL, y.URL) })
}

// Store writes data, the encoding of record, unless the record's object exists.
func (a Archive) Store(ctx context.Context, record audit.Record, data []byte) error {
	_, err := a.Bucket.Create(ctx, gcs.Object{Name: record.ObjectName(), Metadata: BuildMetadata(record, data)}, data)
	return err
}

// ListDays returns the start of each UTC day that has records, in ascending order.
func (a Archive) ListDays(ctx context.Context) ([]time.Time, error) {
	prefixes, err := a.Bucket.ListPrefixes(ctx, audit.ObjectPrefix)
	var days []time.Time
	for _, prefix := range prefixes {
		if day, err := time.Parse(time.DateOnly+"/", strings.TrimPrefix(prefix, audit.ObjectPrefix)); err == nil {
			days = append(days, day)
		}
	}
	return days, err
}

// ListNames returns the names of the objects under prefix, in ascending order.
func (a Archive) ListNames(ctx context.Context, prefix string) ([]string, error) {
	var names []string
	for object, err := range a.Bucket.List(ctx, gcs.Query{Prefix: prefix}) {
		if err != nil {
			return nil, err
		}
		names = append(names, object.Name)
	}
	return names, nil
}

// Read reads the named objects. A storage error fails the whole read, so that a
// temporarily unavailable record is not reported as corrupt.
func (a Archive) Read(ctx context.Context, names []string) (Batch, error) {
	objects := make([]Object, len(names))
	for i, name := range names {
		objects[i].Name = name
	}
	return a.ReadObjects(ctx, objects)
}

// ReadObjects is like [Archive.Read], but makes no call for an object whose metadata has a matching copy.
func (a Archive) ReadObjects(ctx context.Context, objects []Object) (Batch, error) {
	records, decodeErrs := make([]audit.Record, len(objects)), make([]error, len(objects))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(MaxConcurrentReads)
	for i, object := range objects {
		if data, isVerified := object.getVerifiedCopy(); isVerified {
			records[i], decodeErrs[i] = audit.Decode(data)
			continue
		}
		reads.Go(func() error {
			data, _, err := a.Bucket.Read(ctx, object.Name)
			switch {
			case errors.Is(err, gcs.ErrTooLarge), errors.Is(err, gcs.ErrNotFound):
				decodeErrs[i] = errors.Unwrap(err)
			case err != nil:
				return err
			default:
				records[i], decodeErrs[i] = audit.Decode(data)
			}
			return nil
		})
	}
	if err := reads.Wait(); err != nil {
		return Batch{}, err
	}
	batch := Batch{Records: records[:0]}
	for i, record := range records {
		if decodeErrs[i] != nil {
			batch.Unreadable = append(batch.Unreadable, UnreadableObject{a.Bucket.URL(objects[i].Name), decodeErrs[i].Error()})
		} else {
			batch.Records = append(batch.Records, record)
		}
	}
	batch.Sort()
	return batch, nil
}
