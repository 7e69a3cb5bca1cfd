package controller

import (
	"cmp"
	"context"
	"time"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/desired"
	"example.com/curfew/shared/driver"
	"example.com/curfew/shared/driver/generic"
	"example.com/curfew/shared/nodepool"
	"example.com/curfew/shared/parallel"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/snapshot"
	"example.com/curfew/shared/state"
)

// Observation is one reading of a target. Each kind is read at most once, and only when it is needed.
type Observation struct {
	Rule desired.Rule
	// Cluster is nil if the target has none, or it could not be read. For a namespace, the pools have no sizes.
	Cluster *cluster.Cluster

	state *state.State
	kinds kinds
	at    time.Time

	err             error // why the cluster or the namespace could not be read
	isNotFound      bool
	namespaceStates map[resource.Ref]state.Entry
	needsWarnings   bool
	kindErrs        map[resource.Kind]error // has a key for each kind that has been observed
}

// InspectOptions modify [Reader.Inspect].
type InspectOptions struct {
	// NeedsWarnings also reads what only the warnings of a simulation depend on.
	NeedsWarnings bool
	// SkipsPoolSizes saves the calls for the instance groups. The observation then has no node pools.
	SkipsPoolSizes bool
}

// Inspect observes every kind that rule selects or s has stored, and changes nothing. s may be
// a new state. It fails if the cluster cannot be read; [Observation.GetError] has the other errors.
func (r *Reader) Inspect(ctx context.Context, rule desired.Rule, s *state.State, options InspectOptions) (o *Observation, err error) {
	s.Target = rule.Ref
	o = &Observation{Rule: rule, state: s, kinds: r.newKinds(s), needsWarnings: options.NeedsWarnings}
	switch ref := rule.Ref; {
	case ref.IsNamed():
	case ref.IsNamespace() || options.SkipsPoolSizes:
		o.kinds = o.kinds.filter(func(k *kind) bool { return k.name != resource.NodePools })
		o.Cluster, err = r.getSharedCluster(ctx, ref.Cluster)
	default:
		o.Cluster, err = r.observer.ObserveCluster(ctx, ref.Cluster)
	}
	if err != nil {
		return nil, err
	}
	o.observe(ctx, o.listRelevantKinds())
	o.at = r.Clock.Now()
	return o, nil
}

// observe reads those of requested that it has not read yet, and returns the ones that succeeded now.
func (o *Observation) observe(ctx context.Context, requested kinds) kinds {
	unread := requested.filter(func(k *kind) bool { return !o.isObserved(k.name) })
	target := driver.Target{Ref: o.state.Target, Config: o.Rule.Config, Settings: o.Rule.Target, Cluster: o.Cluster, NeedsWarnings: o.needsWarnings}
	errs := make([]error, len(unread))
	parallel.ForEach(unread, len(unread), func(i int, k *kind) { errs[i] = k.Observe(ctx, target) })
	if o.kindErrs == nil {
		o.kindErrs = map[resource.Kind]error{}
	}
	for i, k := range unread {
		o.kindErrs[k.name] = errs[i]
	}
	return unread.filter(func(k *kind) bool { return o.kindErrs[k.name] == nil })
}

func (o *Observation) isObserved(name resource.Kind) bool {
	_, isObserved := o.kindErrs[name]
	return isObserved
}

// GetError returns why the resources of one kind could not be read, or nil.
func (o *Observation) GetError(name resource.Kind) error {
	if isInCluster(name) {
		return cmp.Or(o.err, o.kindErrs[name])
	}
	return o.kindErrs[name]
}

// hasStoredWork reports whether a wake could have work for k.
func (o *Observation) hasStoredWork(k *kind) bool {
	if k.saved == nil {
		return o.Rule.Metadata == nil || !o.Rule.Metadata.Autopilot || o.state.NodePools.NeedsRestore()
	}
	return !k.saved.IsEmpty()
}

// isRelevant reports whether a sleep or a wake could have work for k.
func (o *Observation) isRelevant(k *kind) bool {
	return o.hasStoredWork(k) || k.saved != nil && k.isSelected(o.Rule.TargetOrEmpty())
}

func (o *Observation) listRelevantKinds() kinds { return o.kinds.filter(o.isRelevant) }

// getPools returns the cluster with the sizes of its pools, or nil if the target is not a readable cluster.
func (o *Observation) getPools() *cluster.Cluster {
	if o.kinds.findPools() == nil {
		return nil
	}
	return o.Cluster
}

// GetPoolInput returns the input of the node pool planner, if the observation has node pools.
func (o *Observation) GetPoolInput() (input nodepool.Input, hasPools bool) {
	if o.getPools() == nil || !o.isObserved(resource.NodePools) {
		return input, false
	}
	return o.kinds.findPools().GetInput(o.at), true
}

// ListResources returns the observed workloads, databases or VMs.
func (o *Observation) ListResources(name resource.Kind) []snapshot.Resource {
	for _, k := range o.kinds.filterByName(name) {
		if observer, ok := k.Driver.(*generic.Driver); ok && o.isObserved(name) {
			return observer.GetResources()
		}
	}
	return nil
}
