package service

import (
	"cmp"
	"context"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/audit/auditlog"
	"example.com/curfew/shared/gcs"
	"example.com/curfew/shared/resource"
)

// maxConcurrentListings limits the list calls in flight.
const maxConcurrentListings = 64

// pageSize is the number of objects that one list call returns.
const pageSize = 1000

// maxProjectRanges limits the concurrent listings of one large day.
const maxProjectRanges = 12

// maxTargetListings is the number of targets above which one listing of a whole day replaces a listing of each.
const maxTargetListings = 32

// HistoryQuery selects records. The zero value selects all.
type HistoryQuery struct {
	// Targets selects the records of these targets. A cluster includes its namespace targets only if Namespace is set.
	Targets []resource.Ref
	// Namespace selects the records of a namespace target, and of the workloads in a namespace. It can be a [path.Match] pattern.
	Namespace    string
	Since, Until time.Time // the period [Since, Until); a zero bound is open
	Pool         string
	Team         string
	Actor        string // compared without regard to case
	Action       audit.Action
	Cause        audit.Cause
	Outcome      audit.Outcome
	Limit        int // if positive, only the newest Limit records
	// Summarize replaces each long run of successful workload changes with its last record, unless Namespace or Action is set.
	Summarize bool
}

func (q HistoryQuery) containsTime(t time.Time) bool {
	return !t.Before(q.Since) && (q.Until.IsZero() || t.Before(q.Until))
}

// matchesTarget applies Targets and Namespace to a record of target in namespace.
func (q HistoryQuery) matchesTarget(target resource.Ref, namespace string) bool {
	isSelected := len(q.Targets) == 0 || slices.Contains(q.Targets, target)
	if q.Namespace == "" {
		return isSelected
	}
	isMatch, _ := path.Match(q.Namespace, namespace) // a malformed pattern matches nothing
	return isMatch && namespace != "" && (isSelected || slices.Contains(q.Targets, resource.NewClusterRef(target.Cluster)))
}

// matchesHeader reports whether the record of h can match. A header has no actor, and not the targets of an alert.
func (q HistoryQuery) matchesHeader(h auditlog.Header) bool {
	return q.containsTime(h.Time) &&
		(h.Action == audit.Alert || q.matchesTarget(h.Target, h.Namespace)) &&
		(q.Actor == "" || h.Cause != audit.BySchedule) &&
		cmp.Or(q.Pool, h.Pool) == h.Pool &&
		cmp.Or(q.Team, h.Team) == h.Team &&
		cmp.Or(q.Action, h.Action) == h.Action &&
		cmp.Or(q.Cause, h.Cause) == h.Cause &&
		cmp.Or(q.Outcome, h.Outcome) == h.Outcome
}

func (q HistoryQuery) matchesRecord(r audit.Record) bool {
	return q.matchesHeader(auditlog.NewHeader(r)) && strings.EqualFold(cmp.Or(q.Actor, r.Actor), r.Actor) &&
		(q.matchesTarget(r.GetTarget(), r.Namespace) || slices.ContainsFunc(r.Clusters, func(ref resource.Ref) bool { return q.matchesTarget(ref, ref.Namespace) }))
}

// listPrefixes returns the prefixes, relative to a day's, of all records that can match. It returns nil for the whole day.
func (q HistoryQuery) listPrefixes() []string {
	if len(q.Targets) == 0 || len(q.Targets) > maxTargetListings {
		return nil
	}
	prefixes := []string{audit.NoTargetPrefix} // one alert can cover many targets
	for _, target := range q.Targets {
		if target.IsNamespace() && q.Namespace != "" && slices.Contains(q.Targets, resource.NewClusterRef(target.Cluster)) {
			continue
		}
		if prefixes = append(prefixes, audit.GetTargetPrefix(target)); target.IsCluster() && q.Namespace != "" {
			prefixes = append(prefixes, audit.GetNamespacesPrefix(target.Cluster))
		}
	}
	return prefixes
}

// HistoryResult has the selected records, oldest first.
type HistoryResult struct {
	auditlog.Batch
	// Truncated means that Limit excluded older records.
	Truncated bool

	runLengths map[string]int // the number of records that a record stands for, by its object name
}

// QueryHistory returns the records that q selects. It reads the audit bucket and never
// a rollup, so the result is covered by the bucket's retention policy.
func QueryHistory(ctx context.Context, archive auditlog.Archive, q HistoryQuery) (HistoryResult, error) {
	result := HistoryResult{runLengths: map[string]int{}}
	err := scanEntries(ctx, archive, q, nil, func(entries []auditlog.Entry) (bool, error) {
		if q.Summarize && q.Namespace == "" && q.Action == "" {
			entries = summarizeRuns(entries, result.runLengths)
		}
		for chunk := range slices.Chunk(getNamesNewestFirst(entries), auditlog.MaxConcurrentReads) {
			batch, err := archive.Read(ctx, chunk)
			batch.Records = slices.DeleteFunc(batch.Records, func(r audit.Record) bool { return !q.matchesRecord(r) })
			result.Append(batch)
			if result.Truncated = q.Limit > 0 && len(result.Records) > q.Limit; err != nil || result.Truncated {
				return false, err
			}
		}
		return true, nil
	})
	result.Sort()
	if result.Truncated {
		result.Records = result.Records[len(result.Records)-q.Limit:]
	}
	return result, err
}

// readHeaders returns the header of each of entries, in no particular order. It reads the records whose entry has none.
func readHeaders(ctx context.Context, archive auditlog.Archive, entries []auditlog.Entry) ([]auditlog.Header, []auditlog.UnreadableObject, error) {
	var headers []auditlog.Header
	var names []string
	for _, entry := range entries {
		if entry.Header != nil {
			headers = append(headers, *entry.Header)
		} else {
			names = append(names, entry.Name)
		}
	}
	batch, err := archive.Read(ctx, names)
	for _, record := range batch.Records {
		headers = append(headers, auditlog.NewHeader(record))
	}
	return headers, batch.Unreadable, err
}

func getNamesNewestFirst(entries []auditlog.Entry) []string {
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name
	}
	// A name starts with the record's date, and its last segment with the time of day.
	dateEnd := len(audit.DayPrefix(time.Time{}))
	slices.SortFunc(names, func(a, b string) int {
		return cmp.Or(cmp.Compare(b[:dateEnd], a[:dateEnd]), cmp.Compare(path.Base(b), path.Base(a)))
	})
	return names
}

// scanEntries calls visit with the entries that can match q, several days at a time and newest days
// first, until visit returns false. It splits the listing of a day into concurrent calls at the sorted splitNames.
func scanEntries(ctx context.Context, archive auditlog.Archive, q HistoryQuery, splitNames []string, visit func([]auditlog.Entry) (more bool, err error)) error {
	days, err := archive.ListDays(ctx)
	if err != nil {
		return err
	}
	days = slices.DeleteFunc(days, func(day time.Time) bool { return !q.containsTime(day) && !day.Equal(q.Since.Truncate(audit.Day)) })
	slices.Reverse(days)
	maxDayCount := max(maxConcurrentListings/(len(splitNames)+1), 1)
	dayCount := maxDayCount
	if q.Limit > 0 {
		dayCount = 1 // the newest days usually exceed Limit
	}
	for ; len(days) > 0; dayCount = min(4*dayCount, maxDayCount) {
		window := days[:min(dayCount, len(days))]
		days = days[len(window):]
		entries, err := listEntries(ctx, archive, q, window, splitNames)
		if err != nil {
			return err
		}
		if more, err := visit(entries); !more {
			return err
		}
	}
	return nil
}

// listEntries returns the entries of days that have no header, or one that matches q.
func listEntries(ctx context.Context, archive auditlog.Archive, q HistoryQuery, days []time.Time, splitNames []string) ([]auditlog.Entry, error) {
	var queries []gcs.Query
	for _, day := range days {
		if prefixes := q.listPrefixes(); prefixes != nil {
			for _, prefix := range prefixes {
				queries = append(queries, gcs.Query{Prefix: audit.DayPrefix(day) + prefix})
			}
			continue
		}
		queries = append(queries, splitQuery(gcs.Query{Prefix: audit.DayPrefix(day)}, splitNames)...)
	}
	if q.listPrefixes() != nil || len(splitNames) > 0 {
		entries, _, err := runListings(ctx, archive, q, queries, math.MaxInt)
		return entries, err
	}
	// The pages of one listing are sequential, so the rest of a day with several pages is split by project.
	entries, unfinished, err := runListings(ctx, archive, q, queries, pageSize)
	if err != nil || len(unfinished) == 0 {
		return entries, err
	}
	if splitNames, err = listProjectSplitNames(ctx, archive, unfinished[0].Prefix); err != nil {
		return nil, err
	}
	queries = nil
	for _, query := range unfinished {
		queries = append(queries, splitQuery(query, splitNames)...)
	}
	remaining, _, err := runListings(ctx, archive, q, queries, math.MaxInt)
	return append(entries, remaining...), err
}

// listProjectSplitNames returns at most maxProjectRanges-1 sorted names that divide the projects under dayPrefix evenly.
func listProjectSplitNames(ctx context.Context, archive auditlog.Archive, dayPrefix string) (names []string, err error) {
	prefixes, err := archive.Bucket.ListPrefixes(ctx, dayPrefix)
	step := len(prefixes)/maxProjectRanges + 1
	for i := step; i < len(prefixes); i += step {
		names = append(names, strings.TrimPrefix(prefixes[i], dayPrefix))
	}
	return names, err
}

// splitQuery divides the range of query, which has no upper bound, at sortedNames, which are relative to its prefix.
func splitQuery(query gcs.Query, sortedNames []string) (queries []gcs.Query) {
	for _, name := range sortedNames {
		if end := query.Prefix + name; end > query.From {
			queries = append(queries, gcs.Query{Prefix: query.Prefix, From: query.From, To: end})
			query.From = end
		}
	}
	return append(queries, query)
}

// runListings returns the entries of queries that can match q. If a query has at least limit
// objects, it stops before the last of these, and returns a query that continues there.
func runListings(ctx context.Context, archive auditlog.Archive, q HistoryQuery, queries []gcs.Query, limit int) (entries []auditlog.Entry, unfinished []gcs.Query, err error) {
	results, continuations := make([][]auditlog.Entry, len(queries)), make([][]gcs.Query, len(queries))
	listings, ctx := errgroup.WithContext(ctx)
	listings.SetLimit(maxConcurrentListings)
	for i, query := range queries {
		listings.Go(func() error {
			count := 0
			for entry, err := range archive.ListEntries(ctx, query) {
				if err != nil {
					return err
				}
				if count++; count == limit {
					query.From = entry.Name
					continuations[i] = []gcs.Query{query}
					break
				}
				if entry.Header == nil || q.matchesHeader(*entry.Header) {
					results[i] = append(results[i], entry)
				}
			}
			return nil
		})
	}
	err = listings.Wait()
	return slices.Concat(results...), slices.Concat(continuations...), err
}
