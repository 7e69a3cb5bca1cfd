package doctor

import (
	"context"
	"errors"
	"maps"
	"slices"

	"cloud.google.com/go/storage"

	"example.com/curfew/deploy"
	"example.com/curfew/shared/audit/auditlog"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/gcs"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
	"example.com/curfew/shared/store"
)

// Fleet is the config and the cluster summaries in the state bucket.
type Fleet struct {
	Config state.StoredConfig
	States map[resource.Ref]state.Entry
}

// ReadFleet reads the state bucket. It returns an empty Fleet if the bucket does not exist.
func (in *Inspector) ReadFleet(ctx context.Context) (Fleet, error) {
	store := store.Store{Bucket: in.State}
	states, err := store.List(ctx)
	if errors.Is(err, storage.ErrBucketNotExist) {
		return Fleet{}, nil
	} else if err != nil {
		return Fleet{}, err
	}
	// A cluster whose state object was deleted can still be asleep, and needs the noncurrent versions.
	deleted, err := store.ListDeleted(ctx, states)
	if err != nil {
		return Fleet{}, err
	}
	maps.Copy(states, deleted)
	stored := store.LoadConfig(ctx)
	if stored.Unreachable {
		return Fleet{}, stored.Err
	}
	return Fleet{stored, states}, nil
}

// ListClusters returns the clusters that have a state object, sorted.
func (f Fleet) ListClusters() []resource.Ref {
	return slices.SortedFunc(maps.Keys(f.States), resource.Ref.Compare)
}

// ListUnrestoredClusters returns the clusters that are not known to be fully restored or deleted.
func (f Fleet) ListUnrestoredClusters() []resource.Ref {
	return slices.DeleteFunc(f.ListClusters(), func(ref resource.Ref) bool {
		entry := f.States[ref]
		return entry.HasSummary && (entry.Phase == state.Gone || entry.Phase == state.Awake && !entry.NeedsRestore)
	})
}

// ListClustersWithUnstoredRecords returns the clusters whose outbox contains a record
// that is not in the audit bucket.
func (in *Inspector) ListClustersWithUnstoredRecords(ctx context.Context, f Fleet) ([]resource.Ref, error) {
	var refs []resource.Ref
	for _, ref := range f.ListClusters() {
		if f.States[ref].OldestRecordAt.IsZero() {
			continue
		}
		loaded, err := store.Store{Bucket: in.State}.Load(ctx, ref)
		if err != nil {
			return nil, err
		}
		records, err := auditlog.ReadPendingRecords(ctx, in.State, loaded.Outbox)
		if err != nil {
			return nil, err
		}
		for _, record := range records {
			if _, err := in.Audit.Stat(ctx, record.ObjectName()); errors.Is(err, gcs.ErrNotFound) {
				refs = append(refs, ref)
				break
			} else if err != nil {
				return nil, err
			}
		}
	}
	return refs, nil
}

// ParseConfig returns the stored config, even if it is released. It selects nothing if it is invalid.
func (f Fleet) ParseConfig() *config.Config {
	parsed, err := config.Parse(f.Config.Text)
	if err != nil {
		return new(config.Config)
	}
	return parsed
}

// AddClusterProjects adds to needs the projects of the clusters among targets, and returns the result.
func AddClusterProjects(needs deploy.Needs, targets []resource.Ref) deploy.Needs {
	for _, ref := range targets {
		if !ref.IsNamed() {
			needs.Add(ref.Cluster.Project, deploy.Clusters)
		}
	}
	return needs
}
