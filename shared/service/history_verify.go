package service

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/audit/auditlog"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/store"
)

const (
	// targetsPerListing makes a typical day's records fit in one page of 1,000 objects.
	targetsPerListing = 32
	// verifyReadBatchSize limits the records without a header that are in memory.
	verifyReadBatchSize = 2000
)

// HistoryVerification is the result of [VerifyHistory].
type HistoryVerification struct {
	ClusterCount int           `json:"clusters"`
	RecordCount  int           `json:"records"`
	Gaps         []SequenceGap `json:"gaps"`
	// PendingCount is the number of records that exist only in an outbox. They are not gaps.
	PendingCount int                         `json:"waiting"`
	Unreadable   []auditlog.UnreadableObject `json:"unreadable"`
}

// SequenceGap is a range of sequence numbers that have no record.
type SequenceGap struct {
	Cluster resource.Ref `json:"cluster"`
	First   int64        `json:"first_seq"`
	Last    int64        `json:"last_seq"`
	After   time.Time    `json:"after,omitzero"` // the time of the preceding record, if any
}

func (g SequenceGap) String() string {
	text := fmt.Sprintf("%s: seq %d is missing", g.Cluster, g.First)
	if g.Last > g.First {
		text = fmt.Sprintf("%s: seq %d to %d are missing", g.Cluster, g.First, g.Last)
	}
	if !g.After.IsZero() {
		text += ", after " + g.After.UTC().Format(time.RFC3339)
	}
	return text
}

// sequenceEntry has the fields of a record that verification uses.
type sequenceEntry struct {
	seq  int64
	time time.Time
}

// VerifyHistory finds gaps in the sequence numbers of the targets that q selects,
// in q's period. It ignores the other filters. Without q.Since the sequence must
// start at 1, and without q.Until it must end at the Seq of the target's state.
func VerifyHistory(ctx context.Context, archive auditlog.Archive, states store.Store, q HistoryQuery) (HistoryVerification, error) {
	// Read the outboxes first: a record that is no longer in one is then in the audit bucket.
	issued, err := readIssuedRecords(ctx, states, q)
	if err != nil {
		return HistoryVerification{}, err
	}
	// A sequence number is assigned some time after the record's Time, so the period is padded.
	padded := HistoryQuery{Targets: q.Targets, Namespace: q.Namespace, Since: q.Since.Add(-audit.Day)}
	if !q.Until.IsZero() {
		padded.Until = q.Until.Add(audit.Day)
	}
	var v HistoryVerification
	stored := map[resource.Ref][]sequenceEntry{}
	for ref := range issued {
		stored[ref] = nil
	}
	err = scanEntries(ctx, archive, padded, chooseSplitNames(issued), func(entries []auditlog.Entry) (bool, error) {
		for chunk := range slices.Chunk(entries, verifyReadBatchSize) {
			headers, unreadable, err := readHeaders(ctx, archive, chunk)
			if err != nil {
				return false, err
			}
			v.Unreadable = append(v.Unreadable, unreadable...)
			for _, h := range headers {
				if h.Seq > 0 && q.matchesTarget(h.Target, h.Target.Namespace) {
					stored[h.Target] = append(stored[h.Target], sequenceEntry{h.Seq, h.Time})
				}
			}
		}
		return true, nil
	})
	for _, ref := range slices.SortedFunc(maps.Keys(stored), resource.Ref.Compare) {
		v.checkTarget(ref, stored[ref], issued[ref], q)
	}
	return v, err
}

// chooseSplitNames returns the sorted names at which a day's listing has about targetsPerListing targets in each range.
func chooseSplitNames(issued map[resource.Ref]issuedRecords) []string {
	var names, splitNames []string
	for ref := range issued {
		names = append(names, audit.GetTargetPrefix(ref))
	}
	slices.Sort(names)
	for i := targetsPerListing; i < len(names); i += targetsPerListing {
		splitNames = append(splitNames, names[i])
	}
	return splitNames
}

// checkTarget adds the result for one target to v. issued is zero if the target has no state.
func (v *HistoryVerification) checkTarget(ref resource.Ref, records []sequenceEntry, issued issuedRecords, q HistoryQuery) {
	v.ClusterCount++
	for _, r := range records {
		if q.containsTime(r.time) {
			v.RecordCount++
		}
	}
	for _, pending := range issued.pending {
		if !slices.ContainsFunc(records, func(r sequenceEntry) bool { return r.seq == pending.seq && r.time.Equal(pending.time) }) {
			v.PendingCount++
			records = append(records, pending)
		}
	}
	var lastIssued int64
	if q.Until.IsZero() {
		lastIssued = issued.lastSeq
	}
	sequences := splitSequences(records)
	for i, sequence := range sequences {
		if i == len(sequences)-1 {
			sequence = append(sequence, sequenceEntry{seq: lastIssued + 1})
		}
		var last sequenceEntry
		for _, r := range sequence {
			hasLowerBound := last.seq > 0 || i > 0 || q.Since.IsZero()
			if r.seq > last.seq+1 && hasLowerBound && (q.containsTime(last.time) || r.time.IsZero() || q.containsTime(r.time)) {
				v.Gaps = append(v.Gaps, SequenceGap{ref, last.seq + 1, r.seq - 1, last.time})
			}
			last = r
		}
	}
}

// splitSequences sorts records by seq, and starts a new sequence wherever seq
// restarted at 1 because the state object and all its versions were lost.
func splitSequences(records []sequenceEntry) [][]sequenceEntry {
	slices.SortFunc(records, func(a, b sequenceEntry) int { return cmp.Or(a.time.Compare(b.time), cmp.Compare(a.seq, b.seq)) })
	sequences := [][]sequenceEntry{nil}
	for _, r := range records {
		if current := sequences[len(sequences)-1]; r.seq == 1 && slices.ContainsFunc(current, func(n sequenceEntry) bool {
			return n.seq == 1 || r.time.Sub(n.time) > audit.Day
		}) {
			// A later record of the new sequence can have a slightly earlier time. Its seq is then a duplicate.
			end := len(current)
			for end > 0 && r.time.Sub(current[end-1].time) < time.Minute && slices.ContainsFunc(current[:end-1], func(n sequenceEntry) bool { return n.seq == current[end-1].seq }) {
				end--
			}
			sequences = append(sequences[:len(sequences)-1], current[:end:end], current[end:])
		}
		sequences[len(sequences)-1] = append(sequences[len(sequences)-1], r)
	}
	for _, sequence := range sequences {
		slices.SortStableFunc(sequence, func(a, b sequenceEntry) int { return cmp.Compare(a.seq, b.seq) })
	}
	return sequences
}

// issuedRecords is what a target's state reports about its records.
type issuedRecords struct {
	lastSeq int64
	pending []sequenceEntry // in the outbox or its overflow objects
}

// readIssuedRecords reads the state of each target that q selects.
func readIssuedRecords(ctx context.Context, states store.Store, q HistoryQuery) (map[resource.Ref]issuedRecords, error) {
	refs := q.Targets
	if len(refs) == 0 || q.Namespace != "" {
		entries, err := states.List(ctx)
		if err != nil {
			return nil, err
		}
		refs = slices.DeleteFunc(slices.Collect(maps.Keys(entries)), func(ref resource.Ref) bool { return !q.matchesTarget(ref, ref.Namespace) })
	}
	var mu sync.Mutex
	issued := map[resource.Ref]issuedRecords{}
	loads, ctx := errgroup.WithContext(ctx)
	loads.SetLimit(auditlog.MaxConcurrentReads)
	for _, ref := range refs {
		loads.Go(func() error {
			loaded, err := states.Load(ctx, ref)
			if err != nil || !loaded.Exists {
				return err
			}
			records, err := auditlog.ReadPendingRecords(ctx, states.Bucket, loaded.Outbox)
			result := issuedRecords{lastSeq: loaded.Seq}
			for _, record := range records {
				if record.Seq > 0 {
					result.pending = append(result.pending, sequenceEntry{record.Seq, record.Time})
				}
			}
			mu.Lock()
			defer mu.Unlock()
			issued[ref] = result
			return err
		})
	}
	return issued, loads.Wait()
}
