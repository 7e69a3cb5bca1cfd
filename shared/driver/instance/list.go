package instance

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"example.com/curfew/shared/config"
	"example.com/curfew/shared/driver"
	"example.com/curfew/shared/parallel"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/snapshot"
)

// maxGetsPerProject is the number of instances above which a list of the whole project replaces a call
// for each. A project can have thousands of GKE nodes beside the one VM that a target names.
const maxGetsPerProject = 16

// Listing is the instances that a target selects or has stored.
type Listing[Details any] struct {
	Instances []Instance[Details] // sorted by name
	Gaps      []snapshot.Gap
	Notices   resource.Conditions
}

// ToObservation returns the listing with the given warnings.
func (l Listing[Details]) ToObservation(warnings resource.Conditions) snapshot.Observation {
	observation := snapshot.Observation{Resources: make([]snapshot.Resource, len(l.Instances)), Gaps: l.Gaps, Notices: l.Notices, Warnings: warnings}
	for i, instance := range l.Instances {
		observation.Resources[i] = instance.Resource
	}
	return observation
}

// List reads the instances that target selects, and those that saved has an entry for. It makes no
// call if there are none. A failed read is a gap, unless no read succeeded.
func List[Details any](ctx context.Context, source Source[Details], kind Kind, target driver.Target, saved *snapshot.Set) (Listing[Details], error) {
	var selector config.InstanceSelector
	if target.Settings != nil {
		selector = kind.GetSelector(target.Settings)
	}
	readers := newProjectReaders(source, kind, selector, saved)
	parallel.ForEach(readers, MaxConcurrentReads, func(_ int, reader *projectReader[Details]) { reader.read(ctx) })

	var listing Listing[Details]
	var firstErr error
	hasResponse := false
	for _, reader := range readers {
		firstErr, hasResponse = cmp.Or(firstErr, reader.firstErr), hasResponse || reader.hasResponse
		listing.Gaps = append(listing.Gaps, reader.gaps...)
		for _, instance := range reader.instances {
			if instance.applyConfig(kind, target); instance.IsSelected || saved.Entries[instance.Key] != nil {
				listing.Instances = append(listing.Instances, instance)
			}
		}
		for _, ref := range reader.missing {
			if key := kind.newKey(ref); slices.Contains(selector.Instances, ref) {
				listing.Notices = append(listing.Notices, resource.NewCondition(key.String(), resource.ReasonUnknownResource, "is named in the config, but does not exist"))
			}
		}
	}
	if !hasResponse && firstErr != nil {
		return Listing[Details]{}, firstErr
	}
	slices.SortFunc(listing.Instances, func(a, b Instance[Details]) int { return a.Compare(b.Key) })
	return listing, nil
}

func (i *Instance[Details]) applyConfig(kind Kind, target driver.Target) {
	selection := kind.Select(target.Config, i.Ref, i.Labels)
	i.Key, i.IsSelected = kind.newKey(i.Ref), selection.Includes(target.Settings)
	if selection.Protected {
		i.SkipReason = "it has a protect label"
	} else if selection.Conflict != nil {
		i.SkipReason = selection.Conflict.Error()
	}
}

// projectReader reads a target's instances in one project.
type projectReader[Details any] struct {
	source  Source[Details]
	kind    Kind
	project string
	labels  config.LabelSelector     // empty unless the target selects by labels in this project
	unread  map[config.Instance]bool // named in the config or stored, and not yet read

	instances   map[config.Instance]Instance[Details]
	missing     []config.Instance // known not to exist
	gaps        []snapshot.Gap
	firstErr    error
	hasResponse bool
}

// newProjectReaders returns a reader for each project of selector and saved, sorted by project.
func newProjectReaders[Details any](source Source[Details], kind Kind, selector config.InstanceSelector, saved *snapshot.Set) []*projectReader[Details] {
	readers := map[string]*projectReader[Details]{}
	getReader := func(project string) *projectReader[Details] {
		if readers[project] == nil {
			readers[project] = &projectReader[Details]{
				source: source, kind: kind, project: project, unread: map[config.Instance]bool{}, instances: map[config.Instance]Instance[Details]{},
			}
		}
		return readers[project]
	}
	for _, project := range selector.Projects {
		getReader(project).labels = selector.Labels
	}
	for _, ref := range selector.Instances {
		getReader(ref.Project).unread[ref] = true
	}
	for key := range saved.Entries {
		if ref, err := kind.ParseName(key.Name); err == nil { // no instance can have an invalid name
			getReader(ref.Project).unread[ref] = true
		}
	}
	return slices.SortedFunc(maps.Values(readers), func(a, b *projectReader[Details]) int { return cmp.Compare(a.project, b.project) })
}

func (r *projectReader[Details]) read(ctx context.Context) {
	if len(r.labels) > 0 {
		r.gaps = r.list(ctx, r.labels)
	}
	if len(r.unread) <= maxGetsPerProject {
		r.getUnread(ctx)
		return
	}
	if gaps := r.list(ctx, nil); len(gaps) == 0 {
		r.missing = slices.SortedFunc(maps.Keys(r.unread), config.Instance.Compare)
	} else if len(r.unread) > 0 && !slices.Equal(gaps, r.gaps) {
		r.gaps = append(r.gaps, gaps...)
	}
}

// list reads the instances that match labels, and returns the gaps of that listing.
func (r *projectReader[Details]) list(ctx context.Context, labels config.LabelSelector) []snapshot.Gap {
	instances, gaps, err := r.source.ListInstances(ctx, r.project, labels)
	if err != nil {
		return []snapshot.Gap{r.recordFailure(r.project+"/", fmt.Errorf("cannot list the %ss of project %s: %w", r.kind.Noun, r.project, err))}
	}
	r.hasResponse = true
	for _, instance := range instances {
		r.instances[instance.Ref] = instance
		delete(r.unread, instance.Ref)
	}
	return gaps
}

func (r *projectReader[Details]) getUnread(ctx context.Context) {
	refs := slices.SortedFunc(maps.Keys(r.unread), config.Instance.Compare)
	instances, errs := make([]Instance[Details], len(refs)), make([]error, len(refs))
	parallel.ForEach(refs, MaxConcurrentReads, func(i int, ref config.Instance) { instances[i], errs[i] = r.source.GetInstance(ctx, ref) })
	for i, ref := range refs {
		switch err := errs[i]; {
		case err == nil:
			r.instances[ref], r.hasResponse = instances[i], true
		case resource.GetErrorCode(err) == resource.NotFound:
			r.missing, r.hasResponse = append(r.missing, ref), true
		default:
			r.gaps = append(r.gaps, r.recordFailure(ref.String(), fmt.Errorf("cannot read %s: %w", r.kind.newKey(ref), err)))
		}
	}
}

func (r *projectReader[Details]) recordFailure(namePrefix string, err error) snapshot.Gap {
	r.firstErr = cmp.Or(r.firstErr, err)
	return snapshot.Gap{NamePrefix: namePrefix, Message: err.Error()}
}
