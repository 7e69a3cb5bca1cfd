package controller

import (
	"context"
	"strconv"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/audit/auditlog"
	"example.com/curfew/shared/desired"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

// recordDryRunRequest records what the item's dry-run request would do now. It writes no state.
func (r *batchRunner) recordDryRunRequest(ctx context.Context, item *workItem, config state.StoredConfig) error {
	req := *item.request
	s, err := r.store.Load(ctx, item.ref)
	if err != nil {
		return err
	}
	o := r.readTarget(ctx, config, s.State, r.newKinds(s.State), nil)
	if resource.IsPermanent(o.err) {
		return r.rejectItemRequest(ctx, item, o.err)
	} else if o.err != nil {
		return o.err
	}
	rule := o.Rule
	if !s.Exists && !rule.IsSelected() {
		return r.rejectItemRequest(ctx, item, errNotSelected)
	}
	if s.Requests, _, err = addRequest(s.Requests, req, rule); err != nil {
		return r.rejectItemRequest(ctx, item, err)
	}
	o.observe(ctx, o.listRelevantKinds())
	d := desired.Compute(rule, s.Summary(), o.at)
	origin := audit.NewRequestOrigin(req)
	origin.Schedule, origin.Team = d.Membership.Schedule, d.Membership.Team
	records := o.newDryRunRecords(d, origin, req.Published)
	for i := range records {
		records[i].ID = audit.NewID("dry run", item.ref.String(), req.ID, req.Published.String(), strconv.Itoa(i))
	}
	return r.storeItemOutcome(ctx, item, auditlog.Outcome{Records: records})
}
