package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/curfew/shared/controller"
	"example.com/curfew/shared/desired"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/inventory"
	"example.com/curfew/shared/parallel"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

// Outcome describes the predicted or actual effect of a change on one target.
type Outcome struct {
	Target  resource.Ref
	Message string
}

// addRequest returns the holds of the target ref after it has accepted its request of the submission, if it has one.
func (s *Submission) addRequest(ref resource.Ref, holds request.Holds) request.Holds {
	if part := s.partByRef[ref]; part != nil && part.getRequest() != nil {
		holds, _, _ = holds.AddRequest(part.Request) // a rejection returns the holds unchanged
	}
	return holds
}

// predictRule returns rule after the target's cluster or namespaces have accepted their requests.
// Their summaries in states, which may be nil, replace those in rule.
func (s *Submission) predictRule(rule desired.Rule, states map[resource.Ref]state.Entry) desired.Rule {
	predictSummary := func(namespace string, summary state.Summary) state.Summary {
		ref := resource.Ref{Cluster: rule.Ref.Cluster, Namespace: namespace}
		if stored := states[ref]; stored.HasSummary {
			summary = stored.Summary
		}
		summary.Requests = s.addRequest(ref, summary.Requests)
		return summary
	}
	if rule.Parent != nil {
		rule.Parent = new(*rule.Parent)
		rule.Parent.Status = predictSummary("", state.Summary{Status: rule.Parent.Status}).Status
	}
	rule.Namespaces = slices.Clone(rule.Namespaces)
	for i, namespace := range rule.Namespaces {
		rule.Namespaces[i].Summary = predictSummary(namespace.Name, namespace.Summary)
	}
	return rule
}

// PredictDesiredState returns the entry's desired state after all requests are accepted.
func (s *Submission) PredictDesiredState(entry inventory.Entry) desired.State {
	summary := entry.Stored.Summary
	summary.Requests = s.addRequest(entry.Ref, summary.Requests)
	return desired.Compute(s.predictRule(entry.Desired.Rule, nil), summary, s.getLocalTime(entry))
}

// PredictOutcomes returns the expected effect of the requests on each target.
func (s *Submission) PredictOutcomes() (outcomes []Outcome) {
	for _, entry := range s.ListEntries() {
		outcomes = append(outcomes, Outcome{entry.Ref, s.predictOutcome(entry)})
	}
	return outcomes
}

// getLocalTime returns the publish time in the time zone of the entry's schedule.
func (s *Submission) getLocalTime(entry inventory.Entry) time.Time {
	return toScheduleTime(s.Parts[0].Request.Published, entry, s.storedConfig.Config)
}

func (s *Submission) predictOutcome(entry inventory.Entry) string {
	part, localNow := s.partByRef[entry.Ref], s.getLocalTime(entry)
	if err := part.checkLimits(entry); err != nil {
		return "will reject the request: " + err.Error()
	}
	desiredState, message := s.PredictDesiredState(entry), "will be asleep"
	if desiredState.Awake {
		message = "will be awake"
	}
	if hold, isFuture := findFutureHold(part.Request, desiredState, localNow); isFuture {
		return "will be awake " + newHold(hold).FormatPeriod(localNow)
	}
	switch blocker := findRequestBlocker(part.Request.Kind, desiredState, localNow); {
	case blocker != "":
		return blocker
	case desiredState.Metadata == nil:
		return "outcome unknown: you cannot read this " + entry.Ref.Noun()
	case desiredState.DryRunAsleep:
	case !desiredState.Next.IsZero():
		message += " until " + format.FormatLocalTime(desiredState.Next, localNow)
	case desiredState.Reason == desired.ByRequest:
		message += " until the next request"
	}
	return message
}

// findFutureHold returns the hold of req if it starts after now.
func findFutureHold(req request.Request, desiredState desired.State, now time.Time) (request.Hold, bool) {
	hold, ok := desiredState.Holds.FindByID(req.ID)
	return hold, ok && hold.IsFutureAt(now)
}

// PlanRequest returns the steps that the requests would start now.
func (s *Service) PlanRequest(ctx context.Context, submission *Submission) []TargetPlan {
	return s.planTargets(ctx, submission.ListEntries(), func(plan *TargetPlan, entry inventory.Entry, observation *controller.Observation) {
		part, localNow := submission.partByRef[plan.Target], submission.getLocalTime(entry)
		desiredState := submission.PredictDesiredState(entry)
		if hold, isFuture := findFutureHold(part.Request, desiredState, localNow); isFuture {
			plan.Note = "would be awake " + newHold(hold).FormatPeriod(localNow)
		} else {
			plan.Note = cmp.Or(findRequestBlocker(part.Request.Kind, desiredState, localNow), plan.Note)
		}
		simulation := observation.SimulateNextAction(desiredState)
		plan.addTransition(simulation)
		if transition := cmp.Or(plan.Sleep, plan.Wake); len(transition.Stages)+len(transition.Blockers) == 0 && plan.Phase.IsDown() == (simulation.Direction == resource.Sleep) {
			plan.Sleep, plan.Wake, plan.Note = nil, nil, cmp.Or(plan.Note, "already "+string(plan.Phase))
		}
	})
}

// RecordDryRun writes the audit records of a direct dry run. The functions record a published one.
func (s *Service) RecordDryRun(ctx context.Context, submission *Submission) error {
	if !submission.input.Direct {
		return nil
	}
	return s.runDirect(ctx, submission.Parts)
}

// runDirect executes the parts concurrently in this process.
func (s *Service) runDirect(ctx context.Context, parts []*SubmissionPart) error {
	errs := make([]error, len(parts))
	parallel.ForEach(parts, MaxSelectedTargets, func(index int, part *SubmissionPart) {
		errs[index] = s.Controller.RunDirect(ctx, part.getRequest(), inventory.ListRefs(part.Entries))
	})
	return errors.Join(errs...)
}

// getRequest returns nil if the part has no request, and only brings its entries to their desired state.
func (p *SubmissionPart) getRequest() *request.Request {
	if p.Request.Kind == "" {
		return nil
	}
	return &p.Request
}

// findRequestBlocker returns why an accepted request of the given kind does not take effect, or "" if it does.
func findRequestBlocker(kind request.Kind, desiredState desired.State, localNow time.Time) string {
	const superseded = "the request expired or a later request cancelled it"
	switch reason := desiredState.Reason; {
	case kind == request.KindWake && len(desiredState.Holds.ListActive(kind, localNow)) == 0 && (!desiredState.Awake || reason == desired.Undetermined):
		return "does not stay awake: " + superseded
	case kind != request.KindSleep || !desiredState.Awake:
		return ""
	case desiredState.DryRunAsleep:
		return "stays awake: the target sets dry_run"
	case reason == desired.ByRequest:
		return fmt.Sprintf("stays awake because of a hold (%s); a sleep request that names the target cancels it", newHold(desiredState.Hold).Format(localNow))
	case reason == desired.ByNamespace:
		return "stays awake for its namespace " + desiredState.NeededBy + "; a sleep request that names the cluster overrides that"
	case reason == desired.InGracePeriod:
		return "stays awake until " + format.FormatLocalTime(desiredState.Next, localNow) + " (grace period after creation); a sleep request that names the target overrides it"
	case desiredState.Metadata == nil:
		return "" // the function may have permissions that this caller lacks
	case reason == desired.BySchedule || reason == desired.NoSchedule:
		return "stays awake: " + superseded
	}
	return "stays awake: " + FormatReason(desiredState.Reason, "")
}
