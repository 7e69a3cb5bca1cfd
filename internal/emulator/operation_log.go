package emulator

import "time"

// operationLog holds the operations of one location, oldest first, and evicts those that ended before a
// cutoff.
type operationLog[T interface{ endTime() time.Time }] struct {
	items []T
	keys  [][]string
	byKey map[string]T
}

func getOperationLog[T interface{ endTime() time.Time }](ledgers map[string]*operationLog[T], location string) *operationLog[T] {
	if ledgers[location] == nil {
		ledgers[location] = &operationLog[T]{byKey: map[string]T{}}
	}
	return ledgers[location]
}

func (l *operationLog[T]) add(item T, cutoff time.Time, keys ...string) {
	l.items = append(l.list(cutoff), item)
	l.keys = append(l.keys, keys)
	for _, key := range keys {
		l.byKey[key] = item
	}
}

func (l *operationLog[T]) get(key string, cutoff time.Time) (T, bool) {
	l.list(cutoff)
	item, ok := l.byKey[key]
	return item, ok
}

func (l *operationLog[T]) list(cutoff time.Time) []T {
	for len(l.items) > 0 && !l.items[0].endTime().IsZero() && l.items[0].endTime().Before(cutoff) {
		for _, key := range l.keys[0] {
			delete(l.byKey, key)
		}
		l.items, l.keys = l.items[1:], l.keys[1:]
	}
	return l.items
}
