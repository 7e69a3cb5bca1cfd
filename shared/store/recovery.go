package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/curfew/shared/gcs"
	"example.com/curfew/shared/parallel"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

// maxVersionsRead limits the search for a valid version.
const maxVersionsRead = 200

const maxConcurrentVersionLists = 16

// recoverState fills v, whose object is missing or corrupt, from the last valid version.
func (s Store) recoverState(ctx context.Context, v *VersionedState, corruption *state.Corruption, ref resource.Ref) (*VersionedState, error) {
	recovered, version, err := s.findLastValidVersion(ctx, ref)
	if err != nil {
		return nil, err
	}
	v.State, v.Exists = cmp.Or(recovered, state.New(ref)), recovered != nil || corruption != nil
	v.Corruption, v.Lease, v.Unverified, v.recoveredFrom = corruption, state.Lease{}, true, version
	cause := "was deleted"
	if corruption != nil {
		cause = "cannot be read (" + corruption.Error + ")"
	}
	if recovered != nil {
		v.Recovery = fmt.Sprintf("the state object %s; recovered the version of %s", cause, version.WrittenAt.Format(time.RFC3339))
	} else if corruption != nil {
		v.Recovery = fmt.Sprintf("the state object %s, and has no readable version", cause)
	}
	return v, nil
}

// ListDeleted returns the last summary of each target that is not in live because its state
// object was deleted, and that had work left: a wake, a pending change or an audit record.
func (s Store) ListDeleted(ctx context.Context, live map[resource.Ref]state.Entry) (map[resource.Ref]state.Entry, error) {
	names, err := s.Bucket.ListNames(ctx, objectPrefix, objectSuffix)
	if err != nil {
		return nil, err
	}
	var refs []resource.Ref
	for _, name := range names {
		ref, err := resource.ParseRef(strings.TrimSuffix(strings.TrimPrefix(name, objectPrefix), objectSuffix))
		if _, isLive := live[ref]; err == nil && !isLive {
			refs = append(refs, ref)
		}
	}
	var mu sync.Mutex
	deleted, errs := map[resource.Ref]state.Entry{}, make([]error, len(refs))
	parallel.ForEach(refs, maxConcurrentVersionLists, func(i int, ref resource.Ref) {
		var versions []gcs.Object
		versions, errs[i] = s.listVersions(ctx, ref)
		for _, version := range versions {
			if summary, ok := state.DecodeSummary(version.Metadata); ok {
				if summary.Phase != state.Awake && summary.Phase != state.Gone || summary.HasPendingChanges || !summary.OldestRecordAt.IsZero() {
					mu.Lock()
					defer mu.Unlock()
					deleted[ref] = state.Entry{Summary: summary, HasSummary: true}
				}
				return
			}
		}
	})
	return deleted, errors.Join(errs...)
}

// listVersions returns the versions of a target's primary and fallback objects, newest first.
func (s Store) listVersions(ctx context.Context, ref resource.Ref) ([]gcs.Object, error) {
	var versions []gcs.Object
	for version, err := range s.Bucket.List(ctx, gcs.Query{Prefix: getVersionPrefix(ref), Versions: true}) {
		if err != nil {
			return nil, err
		}
		// The prefix of the named target "example" also matches the project "example.com:shop".
		if version.Name == ObjectName(ref) || version.Name == FallbackObjectName(ref) {
			versions = append(versions, version)
		}
	}
	slices.SortFunc(versions, func(a, b gcs.Object) int {
		return cmp.Or(b.WrittenAt.Compare(a.WrittenAt), cmp.Compare(b.Generation, a.Generation))
	})
	return versions, nil
}

func (s Store) findLastValidVersion(ctx context.Context, ref resource.Ref) (*state.State, gcs.Object, error) {
	versions, err := s.listVersions(ctx, ref)
	if err != nil {
		return nil, gcs.Object{}, err
	}
	for _, version := range versions[:min(len(versions), maxVersionsRead)] {
		content, err := s.Bucket.ReadVersion(ctx, version)
		if err != nil && !errors.Is(err, gcs.ErrNotFound) && !errors.Is(err, gcs.ErrTooLarge) {
			return nil, gcs.Object{}, err
		}
		if decoded, err := state.Decode(content, ref); err == nil {
			return decoded, version, nil
		}
	}
	return nil, gcs.Object{}, nil
}

// deleteFallbackObject deletes the fallback object that v replaces, so that an
// invocation that still uses it gets a conflict at its next write, and reloads.
func (s Store) deleteFallbackObject(ctx context.Context, v *VersionedState) error {
	if v.recoveredFrom.Name != FallbackObjectName(v.Target) || v.recoveredFrom.Name == v.object.Name {
		return nil
	}
	_, err := s.Bucket.Stat(ctx, v.recoveredFrom.Name)
	if err == nil {
		err = s.Bucket.Delete(ctx, v.recoveredFrom)
	}
	if errors.Is(err, gcs.ErrNotFound) {
		return nil
	}
	return err
}
