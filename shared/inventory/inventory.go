// Package inventory joins the config, GKE's cluster lists and the state summaries.
// It makes one GKE call for each project, and reads no state object.
package inventory

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/desired"
	"example.com/curfew/shared/gke"
	"example.com/curfew/shared/parallel"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

// MaxClusters is the largest number of clusters in one deployment. Further clusters are not managed.
const MaxClusters = 20_000

const (
	maxConcurrentProjects = 64
	maxConcurrentClusters = 16 // in each project
)

// ClusterLister lists the clusters of a project. [gke.Client] implements it.
type ClusterLister interface {
	ListClusters(ctx context.Context, project string) (gke.ClusterList, error)
}

// Lister builds an [Inventory].
type Lister struct {
	GKE            ClusterLister
	ListNamespaces func(context.Context, cluster.Ref) ([]cluster.Namespace, error)
	Config         state.StoredConfig
	States         map[resource.Ref]state.Entry
	Now            time.Time
	// Project, if set, is the only project to list.
	Project string
	// scope, if it names a target, limits the listing to what can match.
	scope request.Scope
}

// Inventory is every target that the config selects or that has a state.
type Inventory struct {
	Entries       []Entry          // sorted by Ref
	ProjectErrors map[string]error // why a project's cluster list is missing or incomplete
}

// Project is a part of an [Inventory] within one project. ID is empty for the targets without a cluster.
type Project struct {
	ID      string
	Entries []Entry
	Err     error // why the cluster list is missing or incomplete
}

// Entry is one target of an [Inventory].
type Entry struct {
	Ref     resource.Ref
	Stored  state.Entry // has Phase Awake if the cluster has no state
	Desired desired.State

	NamespacesErr    error         // why the namespaces of a cluster could not be listed
	ListErr          error         // why it is unknown whether the cluster exists
	Absent           bool          // the list of clusters or namespaces is complete, and does not have the target
	SameNameClusters []cluster.Ref // if Absent, the project's clusters with the same name
}

// List returns the inventory once every project has responded.
func (l Lister) List(ctx context.Context) Inventory { return l.ListWithCallback(ctx, func(Project) {}) }

// listScope is like [Lister.List], but may omit the targets that are not in scope.
func (l Lister) listScope(ctx context.Context, scope request.Scope) Inventory {
	l.Project, l.scope = scope.Project, scope
	return l.List(ctx)
}

// ListWithCallback is like [Lister.List], and calls onPart concurrently as each project, and
// each cluster with namespace targets, responds, so that a slow one delays no other.
func (l Lister) ListWithCallback(ctx context.Context, onPart func(Project)) Inventory {
	inventory := Inventory{Entries: make([]Entry, 0, len(l.States)), ProjectErrors: map[string]error{}}
	var mu sync.Mutex
	addPart := func(part Project) {
		onPart(part)
		mu.Lock()
		defer mu.Unlock()
		inventory.Entries = append(inventory.Entries, part.Entries...)
		if part.Err != nil {
			inventory.ProjectErrors[part.ID] = part.Err
		}
	}
	refsByProject, isConfigured := map[string][]cluster.Ref{}, map[string]bool{}
	namespaceStates, names := map[cluster.Ref]map[resource.Ref]state.Entry{}, l.Config.Config.ListTargetNames()
	for ref, stored := range l.States {
		if ref.IsNamed() {
			names = append(names, ref.Name)
			continue
		}
		refsByProject[ref.Cluster.Project] = append(refsByProject[ref.Cluster.Project], ref.Cluster)
		if ref.IsNamespace() {
			if namespaceStates[ref.Cluster] == nil {
				namespaceStates[ref.Cluster] = map[resource.Ref]state.Entry{}
			}
			namespaceStates[ref.Cluster][ref] = stored
		}
	}
	for _, id := range l.Config.Config.ListProjects() {
		refsByProject[id], isConfigured[id] = append(refsByProject[id], l.Config.Config.ListNamedClusters(id)...), true
	}
	if l.Project == "" && len(names) > 0 {
		addPart(Project{Entries: l.listNamedTargets(names)})
	}
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(refsByProject)), func(id string) bool {
		return l.Project != "" && l.Project != id || l.scope.Target != ""
	})
	namespaceErrs := map[resource.Ref]error{}
	parallel.ForEach(ids, maxConcurrentProjects, func(_ int, id string) {
		project := l.listProject(ctx, id, refsByProject[id], isConfigured[id], namespaceStates)
		addPart(project)
		var parents []Entry
		for _, entry := range project.Entries {
			if l.needsNamespaces(entry) {
				parents = append(parents, entry)
			}
		}
		parallel.ForEach(parents, maxConcurrentClusters, func(_ int, parent Entry) {
			entries, err := l.listNamespaceTargets(ctx, parent, namespaceStates[parent.Ref.Cluster])
			if addPart(Project{ID: id, Entries: entries}); err != nil {
				mu.Lock()
				defer mu.Unlock()
				namespaceErrs[parent.Ref] = err
			}
		})
	})
	slices.SortFunc(inventory.Entries, func(a, b Entry) int { return a.Ref.Compare(b.Ref) })
	for i := range inventory.Entries {
		inventory.Entries[i].NamespacesErr = namespaceErrs[inventory.Entries[i].Ref]
	}
	return inventory
}

func (l Lister) listNamedTargets(names []string) (entries []Entry) {
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		rule := desired.FindNamedRule(l.Config, name)
		entries = append(entries, l.newEntry(rule, l.States[rule.Ref]))
	}
	return entries
}

func (l Lister) newEntry(rule desired.Rule, stored state.Entry) Entry {
	if !stored.HasSummary {
		stored.Phase = state.Awake
	}
	return Entry{Ref: rule.Ref, Stored: stored, Desired: desired.Compute(rule, stored.Summary, l.Now)}
}

func (l Lister) listProject(ctx context.Context, id string, refs []cluster.Ref, isConfigured bool, namespaceStates map[cluster.Ref]map[resource.Ref]state.Entry) Project {
	project := Project{ID: id}
	var list gke.ClusterList
	// A project that was removed from the config may deny access, and its labels no longer matter.
	if isConfigured {
		if list, project.Err = l.GKE.ListClusters(ctx, id); len(list.MissingZones) > 0 {
			project.Err = fmt.Errorf("GKE's cluster list for project %s is missing the zones %s", id, strings.Join(list.MissingZones, ", "))
		}
	}
	metadataByRef, refsByName := map[cluster.Ref]*cluster.Metadata{}, map[string][]cluster.Ref{}
	for _, metadata := range list.Clusters {
		metadataByRef[metadata.Ref] = &metadata
		refsByName[metadata.Ref.Name] = append(refsByName[metadata.Ref.Name], metadata.Ref)
		if desired.FindRule(l.Config, metadata.Ref, &metadata).IsSelected() {
			refs = append(refs, metadata.Ref)
		}
	}
	slices.SortFunc(refs, cluster.Ref.Compare)
	refs = slices.Compact(refs)
	project.Entries = make([]Entry, 0, len(refs))
	for _, ref := range refs {
		rule := desired.FindRule(l.Config, ref, metadataByRef[ref])
		rule.Namespaces = ListNamespaceSummaries(namespaceStates[ref])
		entry := l.newEntry(rule, l.States[rule.Ref])
		if metadataByRef[ref] == nil && isConfigured {
			if entry.ListErr, entry.Absent = project.Err, project.Err == nil; entry.Absent {
				entry.SameNameClusters = refsByName[ref.Name]
			}
		}
		project.Entries = append(project.Entries, entry)
	}
	return project
}

// IsManaged reports whether curfew is responsible for the cluster: the config
// selects it, or did when that was last known, or the cluster still needs a wake.
func (e Entry) IsManaged() bool {
	return e.Desired.IsSelected() || !e.Absent && e.Stored.Phase != state.Gone &&
		(e.Desired.Membership.Managed || e.Stored.Phase != state.Awake || e.Stored.IsSummaryMissing())
}

// NewNotFoundError returns the error for a cluster that does not exist at its configured location.
func (e Entry) NewNotFoundError() error {
	if e.Ref.IsNamespace() {
		return fmt.Errorf("cluster %s has no namespace %s", e.Ref.Cluster, e.Ref.Namespace)
	}
	err := fmt.Errorf("cluster %s does not exist in %s of project %s", e.Ref.Cluster.Name, e.Ref.Cluster.Location, e.Ref.Cluster.Project)
	if len(e.SameNameClusters) == 0 {
		return err
	}
	locations := make([]string, len(e.SameNameClusters))
	for i, ref := range e.SameNameClusters {
		locations[i] = ref.Location
	}
	return fmt.Errorf("%w; a cluster with that name exists in %s, so check the location in the config", err, strings.Join(locations, " and in "))
}

// ListRefs returns the Ref of each entry.
func ListRefs(entries []Entry) []resource.Ref {
	refs := make([]resource.Ref, len(entries))
	for i, entry := range entries {
		refs[i] = entry.Ref
	}
	return refs
}
