// Package tasks is the Audit function's durable task queue, stored in the work bucket.
//
// All kinds of task share one prefix, so that a sweep finds its work with one
// list call. A task is written once and never modified.
package tasks

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"example.com/curfew/shared/gcs"
)

const (
	objectPrefix = "todo/"
	addedAtKey   = "added"
)

// Kind identifies the handler of a task.
type Kind string

// Task is one unit of pending work.
type Task struct {
	Kind    Kind
	Key     string
	AddedAt time.Time

	object gcs.Object
}

// Queue stores tasks in the work bucket.
type Queue struct {
	Bucket *gcs.Bucket
}

func getObjectName(kind Kind, key string) string { return objectPrefix + string(kind) + "/" + key }

// Add creates a task unless one with the same kind and key exists, and reports whether it did.
func (q Queue) Add(ctx context.Context, kind Kind, key string, now time.Time, data []byte) (bool, error) {
	return q.Bucket.Create(ctx, gcs.Object{Name: getObjectName(kind, key), Metadata: map[string]string{addedAtKey: now.Format(time.RFC3339Nano)}}, data)
}

// Read returns a task's data, or [gcs.ErrNotFound].
func (q Queue) Read(ctx context.Context, kind Kind, key string) ([]byte, error) {
	data, _, err := q.Bucket.Read(ctx, getObjectName(kind, key))
	return data, err
}

// Delete removes task. If the deletion is rate limited, the task remains for
// the next sweep, so handlers must be idempotent.
func (q Queue) Delete(ctx context.Context, task Task) error {
	err := q.Bucket.Delete(ctx, task.object)
	if errors.Is(err, gcs.ErrNotFound) || gcs.IsContended(err) {
		return nil
	}
	return err
}

// ListByKind returns the tasks of each kind, oldest first.
func (q Queue) ListByKind(ctx context.Context) (map[Kind][]Task, error) {
	byKind := map[Kind][]Task{}
	for object, err := range q.Bucket.List(ctx, gcs.Query{Prefix: objectPrefix}) {
		if err != nil {
			return nil, err
		}
		kind, key, _ := strings.Cut(strings.TrimPrefix(object.Name, objectPrefix), "/")
		addedAt, _ := time.Parse(time.RFC3339Nano, object.Metadata[addedAtKey]) // zero if the object was copied without its metadata
		byKind[Kind(kind)] = append(byKind[Kind(kind)], Task{Kind(kind), key, cmp.Or(addedAt, object.WrittenAt), object})
	}
	for _, list := range byKind {
		slices.SortStableFunc(list, func(a, b Task) int { return a.AddedAt.Compare(b.AddedAt) })
	}
	return byKind, nil
}
