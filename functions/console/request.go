package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"example.com/curfew/shared/access"
	"example.com/curfew/shared/controller"
	"example.com/curfew/shared/gcs"
	"example.com/curfew/shared/inventory"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/service"
	"example.com/curfew/shared/verified"
)

var errUnknownRequest = newStatusErrorf(http.StatusNotFound, "the console has sent no request with that ID")

// getTeam falls back to the stored team if the config or the target's labels cannot be read,
// so that a failure never opens a team's target to everyone.
func getTeam(entry inventory.Entry) string {
	if entry.Desired.Target != nil {
		return entry.Desired.Target.Team
	}
	return entry.Desired.Membership.Team
}

// prepareRequest validates a request of v, and authorizes it for every target that it selects.
func (h *handler) prepareRequest(ctx context.Context, v *viewer, kind request.Kind, fields request.Fields) (*service.Submission, verified.Envelope, error) {
	fields.Actor = &v.Email
	submission, err := h.service.PrepareRequest(ctx, kind, fields)
	if err != nil {
		return nil, verified.Envelope{}, err
	}
	part := submission.Parts[0]
	if len(part.Entries) == 0 {
		return nil, verified.Envelope{}, fmt.Errorf("cannot determine the targets of the request: %w", submission.ResolveErr)
	}
	envelope := verified.Envelope{Request: part.Request, Targets: inventory.ListRefs(part.Entries)}
	if envelope.Request.Scope.NamesTarget() {
		// A short name could resolve to another target by the time that the request is delivered.
		envelope.Request.Scope = request.NewScope(envelope.Targets[0])
	}
	user := v.User
	user.Directory = access.NewCachedDirectory(h.directory, h.service.Clock) // one current lookup per group
	if envelope.Request.Kind == request.KindCancel {
		envelope.Targets, err = h.authorizeCancel(ctx, user, submission)
	} else {
		err = authorizeEntries(ctx, user, envelope.Request.Kind, part.Entries)
	}
	if hasErrorType[access.DeniedError](err) && v.stored.Err != nil {
		err = fmt.Errorf("%w; teams and admins are unknown: %w", err, v.stored.Err)
	}
	return submission, envelope, err
}

func authorizeEntries(ctx context.Context, user access.User, kind request.Kind, entries []inventory.Entry) error {
	for _, entry := range entries {
		if err := user.Authorize(ctx, kind, getTeam(entry)); err != nil {
			return fmt.Errorf("cannot %s %s: %w", kind, entry.Ref, err)
		}
	}
	return nil
}

// authorizeCancel returns the targets that have the hold.
func (h *handler) authorizeCancel(ctx context.Context, user access.User, submission *service.Submission) ([]resource.Ref, error) {
	holds, err := h.service.ListCancelledHolds(ctx, submission)
	if err != nil {
		return nil, err
	}
	part := submission.Parts[0]
	var targets []resource.Ref
	for _, entry := range part.Entries {
		index := slices.IndexFunc(holds, func(hold service.TargetHold) bool { return hold.Target == entry.Ref && hold.ID == part.Request.Cancel })
		if index < 0 {
			continue
		}
		if err := user.AuthorizeCancel(ctx, getTeam(entry), holds[index].Actor, holds[index].Verified); err != nil {
			return nil, fmt.Errorf("cannot cancel another user's hold on %s: %w", entry.Ref, err)
		}
		targets = append(targets, entry.Ref)
	}
	if len(targets) == 0 {
		return nil, newStatusErrorf(http.StatusNotFound, "no active or future hold has the ID %q", part.Request.Cancel)
	}
	return targets, nil
}

// sendRequest authorizes a request of v, and sends it as a verified request.
func (h *handler) sendRequest(ctx context.Context, v *viewer, kind request.Kind, fields request.Fields) (requestID string, targets []resource.Ref, err error) {
	_, envelope, err := h.prepareRequest(ctx, v, kind, fields)
	if err != nil {
		return "", nil, err
	}
	if requestID, err = h.sender.Send(ctx, controller.GetFunction(kind), envelope); err != nil {
		return "", nil, fmt.Errorf("the request may not have been sent: %w", err)
	}
	h.log.InfoContext(ctx, "console request sent", "actor", v.Email, "action", kind, "request_id", requestID, "targets", len(envelope.Targets))
	return requestID, envelope.Targets, nil
}

// findRequest returns a request that the console has sent.
func (h *handler) findRequest(ctx context.Context, requestID string) (verified.Envelope, error) {
	envelope, err := h.sender.Find(ctx, requestID)
	if errors.Is(err, gcs.ErrNotFound) {
		err = errUnknownRequest
	}
	return envelope, err
}
