// Package store reads and writes the state bucket: one JSON object for each
// target, and the config. Every write is a compare-and-swap, and an object that
// cannot be decoded is never overwritten.
package store

import (
	"bytes"
	"context"
	"errors"
	"path"
	"strings"
	"time"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/gcs"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

const (
	objectPrefix = "clusters/"
	objectSuffix = ".json"
	// A fallback object holds the state while the target's primary object cannot be decoded.
	fallbackSuffix = ".recovered.json"
)

// Store is the state bucket.
type Store struct {
	Bucket *gcs.Bucket
}

// ObjectName returns the name of a target's primary state object.
func ObjectName(ref resource.Ref) string { return objectPrefix + ref.String() + objectSuffix }

// FallbackObjectName returns the name of a target's fallback object.
func FallbackObjectName(ref resource.Ref) string { return objectPrefix + ref.String() + fallbackSuffix }

// VersionedState is a state with the object version that it was read from.
type VersionedState struct {
	*state.State
	// Exists is false if the bucket has no version of the target's state.
	Exists bool
	// Recovery explains where the state came from, if its object was missing or corrupt.
	Recovery string

	object        gcs.Object
	content       []byte
	recoveredFrom gcs.Object
}

// WrittenAt returns when the object was last written, or the zero time.
func (v *VersionedState) WrittenAt() time.Time { return v.object.WrittenAt }

// Load reads a target's state. If the object is missing or corrupt, it returns
// the last valid version or, if there is none, a new state.
func (s Store) Load(ctx context.Context, ref resource.Ref) (*VersionedState, error) {
	loaded, corruption, err := s.readObject(ctx, ObjectName(ref), ref)
	if err != nil || loaded.State != nil {
		return loaded, err
	}
	if corruption != nil {
		if loaded, _, err = s.readObject(ctx, FallbackObjectName(ref), ref); err != nil {
			return nil, err
		}
		if loaded.State != nil && loaded.Corruption != nil && loaded.Corruption.Generation == corruption.Generation {
			return loaded, nil
		}
	}
	return s.recoverState(ctx, loaded, corruption, ref)
}

// readObject returns a value whose State is nil if the object is missing or corrupt.
func (s Store) readObject(ctx context.Context, name string, ref resource.Ref) (*VersionedState, *state.Corruption, error) {
	content, object, err := s.Bucket.Read(ctx, name)
	if errors.Is(err, gcs.ErrNotFound) {
		return &VersionedState{object: gcs.Object{Name: name}}, nil, nil
	}
	if err != nil && !errors.Is(err, gcs.ErrTooLarge) {
		return nil, nil, err
	}
	loaded := &VersionedState{Exists: true, object: object, content: content}
	if err == nil {
		loaded.State, err = state.Decode(content, ref)
	}
	if err != nil {
		return loaded, &state.Corruption{Generation: object.Generation, Error: state.TruncateMessage(err.Error())}, nil //nolint:nilerr // corruption is a result
	}
	return loaded, nil, nil
}

// Save writes v if it has changed, provided that the object is still at the generation
// that v was read from. After an error v is invalid, and the caller must load it again.
func (s Store) Save(ctx context.Context, v *VersionedState) (wasWritten bool, err error) {
	content, err := v.Encode()
	isUnchanged := bytes.Equal(content, v.content)
	if err != nil || isUnchanged && v.object.Metadata != nil {
		return false, err
	}
	if v.object.Metadata, err = v.Summary().EncodeMetadata(); err != nil {
		return false, err
	}
	if isUnchanged && !s.hasStaleSummary(ctx, v.object) {
		return false, nil
	}
	if err := s.deleteFallbackObject(ctx, v); err != nil {
		return false, err
	}
	written, err := s.Bucket.Write(ctx, v.object, "application/json", content)
	if err != nil {
		return false, err
	}
	*v = VersionedState{State: v.State, Exists: true, object: written, content: content}
	return true, nil
}

// hasStaleSummary reports whether the stored object is known to lack the expected
// summary, as it does after a manual copy.
func (s Store) hasStaleSummary(ctx context.Context, expected gcs.Object) bool {
	actual, err := s.Bucket.Stat(ctx, expected.Name)
	return err == nil && actual.Generation == expected.Generation && actual.Metadata[state.SummaryKey] != expected.Metadata[state.SummaryKey]
}

// Delete deletes a target's state object, provided that it is still at the generation of entry.
func (s Store) Delete(ctx context.Context, ref resource.Ref, entry state.Entry) error {
	return s.Bucket.Delete(ctx, gcs.Object{Name: ObjectName(ref), Generation: entry.Generation})
}

// List returns an entry for each target that has a state object. It reads no object's content.
func (s Store) List(ctx context.Context) (map[resource.Ref]state.Entry, error) {
	return s.ListProject(ctx, "")
}

// ListProject is like [Store.List] for one project, or for all projects if project is empty.
func (s Store) ListProject(ctx context.Context, project string) (map[resource.Ref]state.Entry, error) {
	return s.listPrefix(ctx, path.Join(objectPrefix, project)+"/")
}

// ListNamespaces is like [Store.List] for the namespace targets of one cluster.
func (s Store) ListNamespaces(ctx context.Context, ref cluster.Ref) (map[resource.Ref]state.Entry, error) {
	return s.listPrefix(ctx, objectPrefix+ref.String()+"/")
}

// GetEntry returns the entry of one target, which is zero if the target has no state object.
func (s Store) GetEntry(ctx context.Context, ref resource.Ref) (state.Entry, error) {
	entries, err := s.listPrefix(ctx, getVersionPrefix(ref))
	return entries[ref], err
}

// getVersionPrefix returns the prefix of a target's primary and fallback objects. The
// dot excludes the targets whose names have this name as a prefix.
func getVersionPrefix(ref resource.Ref) string { return objectPrefix + ref.String() + "." }

func (s Store) listPrefix(ctx context.Context, prefix string) (map[resource.Ref]state.Entry, error) {
	entries, fallbacks := map[resource.Ref]state.Entry{}, map[resource.Ref]state.Summary{}
	for object, err := range s.Bucket.List(ctx, gcs.Query{Prefix: prefix}) {
		if err != nil {
			return nil, err
		}
		summary, hasSummary := state.DecodeSummary(object.Metadata)
		name, isFallback := strings.CutSuffix(strings.TrimPrefix(object.Name, objectPrefix), fallbackSuffix)
		switch ref, err := resource.ParseRef(strings.TrimSuffix(name, objectSuffix)); {
		case err != nil: // not a state object
		case isFallback:
			fallbacks[ref] = summary
		case object.Name == ObjectName(ref):
			entries[ref] = state.Entry{Summary: summary, HasSummary: hasSummary, Generation: object.Generation, WrittenAt: object.WrittenAt}
		}
	}
	for ref, summary := range fallbacks {
		// An older curfew writes a fallback object for a valid object of a later format, and Load ignores it.
		if entry := entries[ref]; summary.Corruption != nil && summary.Corruption.Generation == entry.Generation && summary.Format >= entry.Format {
			entry.Summary, entry.HasSummary = summary, true
			entries[ref] = entry
		}
	}
	return entries, nil
}
