package inventory

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"example.com/curfew/shared/desired"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/resource"
)

// RejectionError is the error of a request that can never succeed. Any other error may be transient.
type RejectionError struct{ Cause error }

func (e RejectionError) Error() string { return e.Cause.Error() }

func (e RejectionError) Unwrap() error { return e.Cause }

// ErrNoMatch is in the chain of a rejection whose scope selects no managed target.
var ErrNoMatch = errors.New("no managed target matches")

// noMatchError has its own message, and matches ErrNoMatch.
type noMatchError struct{ error }

func (noMatchError) Is(target error) bool { return target == ErrNoMatch }

func newNoMatchRejection(template string, args ...any) error {
	return RejectionError{noMatchError{fmt.Errorf(template, args...)}}
}

// IsRejection reports whether err has a [RejectionError] in its chain.
func IsRejection(err error) bool {
	_, ok := errors.AsType[RejectionError](err)
	return ok
}

func newRejection(template string, args ...any) error {
	return RejectionError{fmt.Errorf(template, args...)}
}

// Resolve returns the clusters that a request of the given kind applies to. For a
// schedule or for all clusters, it can return entries together with an error: a
// project did not respond, and may have more clusters.
func (l Lister) Resolve(ctx context.Context, kind request.Kind, scope request.Scope) ([]Entry, error) {
	return l.ResolveIn(l.listScope(ctx, scope), kind, scope)
}

// ResolveIn is like [Lister.Resolve], for an inventory that the lister has already returned.
func (l Lister) ResolveIn(inventory Inventory, kind request.Kind, scope request.Scope) ([]Entry, error) {
	if kind == request.KindSleep && l.Config.Err != nil {
		if l.Config.Unreachable {
			return nil, l.Config.Err
		}
		return nil, newRejection("a sleep requires a valid config: %w", l.Config.Err)
	}
	entries, err := inventory.Find(scope)
	switch {
	case IsRejection(err) && l.Config.Unreachable:
		return nil, l.Config.Err
	case IsRejection(err) && scope.Schedule != "" && l.Config.Err == nil && l.Config.Config.Schedules[scope.Schedule] == nil:
		return nil, newNoMatchRejection("the config has no schedule %q", scope.Schedule)
	case err != nil:
		return nil, err
	case scope.NamesTarget():
		return entries, entries[0].checkRequest(kind)
	}
	entries = slices.DeleteFunc(entries, func(entry Entry) bool { return entry.checkRequest(kind) != nil })
	err = inventory.joinTransientErrors()
	if len(entries) == 0 && err == nil {
		return nil, newRejection("none of the selected clusters accepts a %s request", kind)
	}
	return entries, err
}

// Find returns the managed targets in scope: exactly one if scope names a target.
// A cluster name alone that matches no cluster selects the target with that name.
func (i Inventory) Find(scope request.Scope) ([]Entry, error) {
	var matches, sameName, named []Entry
	for _, entry := range i.Entries {
		switch ref := entry.Ref; {
		case !entry.IsManaged():
		case scope.All, scope.Schedule != "" && entry.Desired.Membership.Schedule == scope.Schedule:
			matches = append(matches, entry)
		case ref.IsNamed() && (scope.Target == ref.Name || scope == request.Scope{Cluster: ref.Name}):
			named = append(named, entry)
		case ref.IsNamed() || ref.Cluster.Name != scope.Cluster:
		case scope.MatchesCluster(ref.Cluster) && ref.Namespace == scope.Namespace:
			matches = append(matches, entry)
		case ref.IsCluster():
			sameName = append(sameName, entry)
		}
	}
	parentIndex := slices.IndexFunc(sameName, func(entry Entry) bool { return scope.MatchesCluster(entry.Ref.Cluster) })
	switch {
	case scope.Cluster != "" && len(matches) > 1:
		return nil, newRejection("%d managed clusters are named %s; specify one of %s", len(matches), scope.Cluster, formatRefs(matches))
	case len(matches) > 0:
		return matches, nil
	case scope.Target == "" && len(i.ProjectErrors) > 0:
		return nil, i.newIncompleteSearchError()
	case len(named) > 0:
		return named, nil
	case scope.Target != "":
		return nil, newNoMatchRejection("no target named %s is managed; `curfew status` lists the managed targets", scope.Target)
	case parentIndex >= 0:
		return nil, sameName[parentIndex].newNamespaceError(scope.Namespace)
	case len(sameName) > 0:
		return nil, newNoMatchRejection("no managed cluster named %s is in that project and location; the name matches %s", scope.Cluster, formatRefs(sameName))
	case scope.Cluster != "":
		return nil, newNoMatchRejection("no cluster named %s is managed; `curfew status` lists the managed clusters", scope.Cluster)
	case scope.Schedule != "":
		return nil, newNoMatchRejection("no cluster is on schedule %q", scope.Schedule)
	}
	return nil, newNoMatchRejection("no cluster is managed")
}

// newNamespaceError returns why the cluster has no target for namespace.
func (e Entry) newNamespaceError(namespace string) error {
	if e.NamespacesErr == nil {
		return newNoMatchRejection("namespace %s is not a target of cluster %s: it does not exist, is excluded, or matches no entry of namespaces in the config", namespace, e.Ref)
	}
	err := fmt.Errorf("cannot list the namespaces of cluster %s: %w", e.Ref, e.NamespacesErr)
	if resource.IsPermanent(err) {
		return RejectionError{err}
	}
	return err
}

// newIncompleteSearchError is the error of a search without a match while projects
// failed. It is a rejection unless a failure is transient, because a request that
// is redelivered for a day slows the ticks on the same subscription.
func (i Inventory) newIncompleteSearchError() error {
	var errs []error
	for _, project := range slices.Sorted(maps.Keys(i.ProjectErrors)) {
		errs = append(errs, fmt.Errorf("cannot list the clusters of project %s: %w", project, i.ProjectErrors[project]))
	}
	if slices.ContainsFunc(errs, func(err error) bool { return !resource.IsPermanent(err) }) {
		return errors.Join(errs...)
	}
	return newRejection("no managed cluster matches in the accessible projects: %w", errors.Join(errs...))
}

// joinTransientErrors returns the transient errors of the projects that have no entry.
func (i Inventory) joinTransientErrors() error {
	errs := maps.Clone(i.ProjectErrors)
	maps.DeleteFunc(errs, func(_ string, err error) bool { return resource.IsPermanent(err) })
	for _, entry := range i.Entries {
		delete(errs, entry.Ref.Cluster.Project)
	}
	return errors.Join(slices.Collect(maps.Values(errs))...)
}

// checkRequest returns a rejection if the cluster cannot accept a request of the given kind.
func (e Entry) checkRequest(kind request.Kind) error {
	switch rule := e.Desired.Rule; {
	case e.Absent:
		return RejectionError{e.NewNotFoundError()}
	case kind != request.KindSleep:
		return nil
	case rule.Exemption == desired.Autopilot:
		return newRejection("%s is an Autopilot cluster, whose nodes cannot be resized; set workloads: true to scale its workloads", e.Ref)
	case rule.Exemption != "":
		return newRejection("%s is %s, and is never put to sleep", e.Ref, rule.Exemption)
	case rule.Conflict:
		return newRejection("%s is not put to sleep: %w", e.Ref, rule.SelectionErr)
	case !e.Desired.Membership.Managed:
		return newRejection("the config no longer selects %s", e.Ref)
	}
	return nil
}

func formatRefs(entries []Entry) string {
	const maxListed = 10
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Ref.String()
	}
	return format.JoinTruncated(names, maxListed, ", ")
}
