package auditlog

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/gcs"
)

// An overflow object is an [audit.Outbox] of one batch, stored in the state bucket.
//
// It is created before the write that removes its records from the cluster's outbox,
// and deleted only after all its records are confirmed. A crash in between leaves
// a record in both places, which is harmless, because storing a record is idempotent.
//
// While overflow objects exist, the cluster's own outbox is not flushed and keeps at
// least one record. Its summary therefore reports the backlog, and ticks need no further call.

// OverflowPrefix is the prefix of all overflow objects in the state bucket.
const OverflowPrefix = "outbox/"

// errCorruptOverflow marks an overflow object that can never be decoded.
var errCorruptOverflow = errors.New("corrupt overflow object")

// getOverflowPrefix returns the prefix of the overflow objects of outbox, which must not be empty.
func getOverflowPrefix(outbox audit.Outbox) string {
	return OverflowPrefix + audit.GetTargetPrefix(outbox.Records[0].GetTarget())
}

// getOverflowName returns a name that sorts by sequence number, so that records are stored in the order
// of the outbox. It identifies the set of records, so an existing object has the same unconfirmed ones.
func getOverflowName(overflow audit.Outbox) string {
	var recordNames []string
	minSeq := int64(math.MaxInt64)
	for _, record := range overflow.Records {
		if recordNames = append(recordNames, record.ObjectName()); record.Seq > 0 {
			minSeq = min(minSeq, record.Seq)
		}
	}
	return fmt.Sprintf("%s%019d-%s.json", getOverflowPrefix(overflow), minSeq, audit.NewID(recordNames...))
}

func encodeOverflow(overflow audit.Outbox) ([]byte, error) {
	overflow.NextFlushAt = time.Time{} // the cluster's outbox schedules the flushes
	return json.Marshal(overflow, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
}

// overflowObject is an overflow object as it was read.
type overflowObject struct {
	audit.Outbox
	object gcs.Object
	data   []byte
}

// readOutbox returns an empty outbox if a concurrent flush has deleted the object.
func readOutbox(ctx context.Context, stateBucket *gcs.Bucket, name string) (overflow overflowObject, err error) {
	overflow.data, overflow.object, err = stateBucket.Read(ctx, name)
	if errors.Is(err, gcs.ErrNotFound) {
		return overflowObject{}, nil
	}
	if err != nil && !errors.Is(err, gcs.ErrTooLarge) {
		return overflowObject{}, err
	}
	if err := json.Unmarshal(overflow.data, &overflow.Outbox); err != nil {
		return overflowObject{}, fmt.Errorf("%w %s: %w", errCorruptOverflow, stateBucket.URL(name), err)
	}
	return overflow, nil
}

// SpillBacklog moves most records of a large outbox to overflow objects, so that
// the state object stays small. It has the same requirements as [Publisher.Flush].
func (p Publisher) SpillBacklog(ctx context.Context, outbox *audit.Outbox) error {
	if len(outbox.Records) <= backlogCount {
		return nil
	}
	return p.spillOldest(ctx, outbox)
}

// spillOldest moves all but the last batch of outbox to overflow objects.
func (p Publisher) spillOldest(ctx context.Context, outbox *audit.Outbox) error {
	defer func() { outbox.Records = slices.Clone(outbox.Records) }() // releases the moved records
	for count := countFirstBatch(outbox.Records); count < len(outbox.Records); count = countFirstBatch(outbox.Records) {
		overflow := audit.Outbox{Records: outbox.Records[:count]}
		if !outbox.HasOverflow() {
			overflow.SentCount, overflow.SentAt, overflow.StalledSince = outbox.SentCount, outbox.SentAt, outbox.StalledSince
		}
		data, err := encodeOverflow(overflow)
		if err != nil {
			return fmt.Errorf("encoding overflow object: %w", err)
		}
		if _, err := p.StateBucket.Create(ctx, gcs.Object{Name: getOverflowName(overflow)}, data); err != nil {
			return err
		}
		outbox.Records = outbox.Records[count:]
		outbox.MarkOverflow()
	}
	return nil
}

// drainOverflow flushes the overflow objects of outbox, oldest first, up to the first one that
// still has unconfirmed records. If there is none, it clears the overflow marker of outbox.
func (p Publisher) drainOverflow(ctx context.Context, outbox *audit.Outbox, now time.Time) error {
	outbox.NextFlushAt = now.Add(spillDelay) // applies after an error
	var corruptErr error
	for object, err := range p.StateBucket.List(ctx, gcs.Query{Prefix: getOverflowPrefix(*outbox)}) {
		if err != nil {
			return err
		}
		overflow, err := readOutbox(ctx, p.StateBucket, object.Name)
		if errors.Is(err, errCorruptOverflow) {
			corruptErr = err // the object is kept for repair, and must not block the others
			continue
		} else if err != nil {
			return err
		}
		if len(overflow.Records) == 0 {
			continue
		}
		flushErr := p.flushBatch(ctx, &overflow.Outbox, 0, now)
		if len(overflow.Records) > 0 {
			outbox.StalledSince, outbox.NextFlushAt = overflow.StalledSince, overflow.NextFlushAt
			return errors.Join(corruptErr, flushErr, p.saveOutbox(ctx, overflow))
		}
		if err := p.StateBucket.Delete(ctx, overflow.object); err != nil && !errors.Is(err, gcs.ErrNotFound) {
			return err
		}
	}
	*outbox = audit.Outbox{Records: outbox.Records}
	return corruptErr
}

// saveOutbox stores the flush progress of overflow, unless a concurrent flush has stored its own.
func (p Publisher) saveOutbox(ctx context.Context, overflow overflowObject) error {
	data, err := encodeOverflow(overflow.Outbox)
	if err == nil && !bytes.Equal(data, overflow.data) {
		_, err = p.StateBucket.Write(ctx, overflow.object, "application/json", data)
	}
	if gcs.IsContended(err) {
		return nil
	}
	return err
}

// ReadPendingRecords returns the records of outbox and of its overflow objects. Some may
// be duplicates or already stored. The records of a corrupt overflow object are omitted.
func ReadPendingRecords(ctx context.Context, stateBucket *gcs.Bucket, outbox audit.Outbox) ([]audit.Record, error) {
	if !outbox.HasOverflow() {
		return outbox.Records, nil
	}
	var records []audit.Record
	for object, err := range stateBucket.List(ctx, gcs.Query{Prefix: getOverflowPrefix(outbox)}) {
		if err != nil {
			return nil, err
		}
		overflow, err := readOutbox(ctx, stateBucket, object.Name)
		if err != nil && !errors.Is(err, errCorruptOverflow) {
			return nil, err
		}
		records = append(records, overflow.Records...)
	}
	return append(records, outbox.Records...), nil
}
