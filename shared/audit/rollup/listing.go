package rollup

import (
	"context"
	"slices"
	"strings"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/audit/auditlog"
	"example.com/curfew/shared/gcs"
)

// pageSize is the number of objects that one list call returns.
const pageSize = 1000

// dayListing lists the records of one day for consecutive ranges, without listing a page twice.
type dayListing struct {
	archive auditlog.Archive
	prefix  string
	end     string // of the last range

	shared     []auditlog.Object // under sharedPrefix
	objects    []auditlog.Object // of targets; listed, and not in an earlier range
	lastName   string            // of the last listed object
	isComplete bool
}

// startListing returns the listing of the records in r.
func (s Store) startListing(ctx context.Context, dayStart time.Time, r nameRange) (*dayListing, error) {
	l := &dayListing{archive: s.Archive, prefix: audit.DayPrefix(dayStart), end: r.to}
	l.lastName = l.prefix + r.from
	for object, err := range s.Archive.ListObjects(ctx, gcs.Query{Prefix: l.prefix + sharedPrefix}) {
		if err != nil {
			return nil, err
		}
		l.shared = append(l.shared, object)
	}
	return l, nil
}

// getRelativeName returns the name of object without the day's prefix.
func (l *dayListing) getRelativeName(object auditlog.Object) string {
	return strings.TrimPrefix(object.Name, l.prefix)
}

// findRange returns the range from a name to the end of the listing or, if that has more than
// limit records, a leading part of it. from must not precede that of the previous call.
func (l *dayListing) findRange(ctx context.Context, from string, limit int) (nameRange, error) {
	l.objects = slices.DeleteFunc(l.objects, func(object auditlog.Object) bool { return l.getRelativeName(object) < from })
	for {
		names := make([]string, len(l.objects))
		for i, object := range l.objects {
			names[i] = l.getRelativeName(object)
		}
		if end, found := findSplit(names, limit); found {
			return nameRange{from, end}, nil
		}
		if l.isComplete {
			return nameRange{from, l.end}, nil
		}
		if err := l.listPage(ctx); err != nil {
			return nameRange{}, err
		}
	}
}

func (l *dayListing) listPage(ctx context.Context) error {
	query := gcs.Query{Prefix: l.prefix, From: l.lastName}
	if l.end != "" {
		query.To = l.prefix + l.end
	}
	count := 0
	for object, err := range l.archive.ListObjects(ctx, query) {
		if err != nil {
			return err
		}
		// From is inclusive, so a later page starts with the last object of the previous one.
		if object.Name != l.lastName && !strings.HasPrefix(l.getRelativeName(object), sharedPrefix) {
			l.objects = append(l.objects, object)
		}
		l.lastName = object.Name
		if count++; count == pageSize {
			return nil
		}
	}
	l.isComplete = true
	return nil
}

// selectUnseen returns the shared objects and those in r whose relative names are not in sortedSeen.
func (l *dayListing) selectUnseen(r nameRange, sortedSeen []string) []auditlog.Object {
	return slices.DeleteFunc(slices.Concat(l.shared, l.objects), func(object auditlog.Object) bool {
		name := l.getRelativeName(object)
		_, isSeen := slices.BinarySearch(sortedSeen, name)
		return isSeen || !r.needsName(name)
	})
}
