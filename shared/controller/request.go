package controller

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/audit/auditlog"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/desired"
	"example.com/curfew/shared/inventory"
	"example.com/curfew/shared/pubsub"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/verified"
)

var errNotSelected = errors.New("the config does not select the target")

// handleRequest stores a request in each cluster that it applies to, and reconciles those clusters.
func (c *Controller) handleRequest(ctx context.Context, function deployment.Function, req request.Request) error {
	lister, err := c.NewProjectLister(ctx, req.Scope.Project)
	if err != nil {
		return err
	}
	entries, resolveErr := lister.Resolve(ctx, req.Kind, req.Scope)
	var outcome auditlog.Outcome
	switch {
	case inventory.IsRejection(resolveErr):
		outcome, resolveErr = c.newRejection(req, getNamedTarget(req.Scope), resolveErr), nil
	case len(entries) == 0:
		return resolveErr
	default:
		outcome.AcceptedTargets = inventory.ListRefs(entries)
	}
	stored, isFirstDelivery, err := c.storeOutcome(ctx, req, resource.Ref{}, outcome)
	if err != nil || len(stored.AcceptedTargets) == 0 {
		return err
	}
	// The first delivery may have missed a project, or have crashed before it reached a target that is no longer selected.
	b := batch{Clusters: slices.Concat(stored.AcceptedTargets, outcome.AcceptedTargets), Request: &req}
	slices.SortFunc(b.Clusters, resource.Ref.Compare)
	b.Clusters = slices.Compact(b.Clusters)
	switch {
	case len(b.Clusters) > maxBatchSize:
		err = c.publishBatches(ctx, function, b)
	case isFirstDelivery:
		err = c.handleBatch(ctx, function, lister.Config, b)
	default:
		err = c.handleForwardedBatch(ctx, function, b)
	}
	return errors.Join(resolveErr, err)
}

// handleVerifiedRequest handles a message that refers to a request that the console has stored.
// unverified has the stamp and the kind of the message.
func (c *Controller) handleVerifiedRequest(ctx context.Context, function deployment.Function, message pubsub.Message, unverified request.Request) error {
	envelope, err := verified.Load(ctx, c.Work, message, unverified.Kind, c.Clock.Now())
	switch {
	case errors.Is(err, verified.ErrInvalidReference):
		return c.rejectRequest(ctx, unverified, err)
	case err != nil:
		return err
	case len(envelope.Targets) == 0:
		return c.handleRequest(ctx, function, envelope.Request)
	}
	return c.handleForwardedBatch(ctx, function, batch{envelope.Targets, &envelope.Request})
}

// handleForwardedBatch reconciles a batch that may have been delivered before. It omits
// the targets for which the batch's request was already rejected or recorded as a dry run.
func (c *Controller) handleForwardedBatch(ctx context.Context, function deployment.Function, b batch) error {
	if b.Request != nil {
		decided, err := c.records.ListDecidedTargets(ctx, getRequestKey(*b.Request))
		if err != nil {
			return err
		}
		b.Clusters = slices.DeleteFunc(b.Clusters, func(ref resource.Ref) bool { return decided[ref] })
	}
	return c.handleBatch(ctx, function, c.LoadConfig(ctx), b)
}

// getNamedTarget returns the target that scope names completely, or the zero value.
func getNamedTarget(scope request.Scope) resource.Ref {
	name := cluster.Ref{Project: scope.Project, Location: scope.Location, Name: scope.Cluster}.String()
	if scope.Namespace != "" {
		name += "/" + scope.Namespace
	}
	ref, _ := resource.ParseRef(cmp.Or(scope.Target, name))
	return ref
}

// newRequestRecord returns a record whose object name is the same in every delivery
// of req, so that the audit bucket stores it once.
func newRequestRecord(req request.Request, ref resource.Ref, outcome audit.Outcome) audit.Record {
	record := audit.Record{
		Format: audit.FormatVersion, ID: audit.NewID(string(outcome), string(req.Kind), req.ID, req.Published.String(), ref.String()),
		Time: req.Published, Action: audit.Request, Outcome: outcome,
		Origin: audit.NewRequestOrigin(req), Hold: req.Kind, From: req.From, Until: req.Until, Cancel: req.Cancel,
	}
	record.SetTarget(ref)
	return record
}

// hasUnpersistedRequest reports whether the item has a request that is neither in the holds nor in the outbox.
func (item *workItem) hasUnpersistedRequest() bool {
	if item.request == nil || item.state.Requests.Contains(item.request.Stamp) {
		return false
	}
	id := newRequestRecord(*item.request, item.ref, audit.Accepted).ID
	return !slices.ContainsFunc(item.state.Outbox.Records, func(record audit.Record) bool { return record.ID == id })
}

// addRequest returns holds with req, and whether they changed. An error is the reason to reject req.
func addRequest(holds request.Holds, req request.Request, rule desired.Rule) (request.Holds, bool, error) {
	next, hasChanged, err := holds.AddRequest(req)
	// A request that is already cancelled may have been accepted under an earlier max_hold.
	if hasChanged {
		err = rule.CheckMaxHold(req)
	}
	return next, hasChanged, err
}

// acceptRequest adds the item's request to the holds and its record to the outbox. It reports
// whether the holds changed. An error is the reason to reject the request, and nothing has changed.
func (item *workItem) acceptRequest(rule desired.Rule, now time.Time) (bool, error) {
	if !item.hasUnpersistedRequest() {
		return false, nil
	}
	s, req := item.state, *item.request
	// A request that is later than all earlier deliveries cannot be a duplicate. The holds of a recreated cluster are incomplete.
	isFirstDelivery := req.Compare(s.Requests.GetLatestStamp()) > 0 && (rule.Metadata == nil || req.Published.After(rule.Metadata.Created))
	holds, hasChanged, err := addRequest(s.Requests, req, rule)
	if err != nil {
		return false, err
	}
	s.Requests = holds

	// The record describes the request alone, so that it does not depend on the delivery order.
	summary := s.Summary()
	summary.Requests, _, _ = request.Holds{}.AddRequest(req)
	d := desired.Compute(rule, summary, now)
	hold, _ := d.Holds.Find(req.Stamp)
	record := newRequestRecord(req, item.ref, audit.Accepted)
	record.Until, record.Schedule, record.Team = hold.Until, d.Membership.Schedule, d.Membership.Team
	if isFirstDelivery {
		s.AddRecord(record)
	} else {
		// The bucket discards a duplicate, so a sequence number on this record could become a gap.
		s.Outbox.Add(record)
	}
	return hasChanged, nil
}
