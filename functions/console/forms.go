package console

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"example.com/curfew/shared/desired"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/schedule"
	"example.com/curfew/shared/service"
	"example.com/curfew/shared/state"
)

// wakeButton wakes a target for a duration, or postpones its next sleep by that duration.
type wakeButton struct {
	Label, Detail string
	// Name and Value are the form field. An extension has an absolute end, so a repeated click adds no time.
	Name, Value string
}

// needsWake reports whether the target should be asleep, or is up only as the infrastructure of a namespace.
func needsWake(status service.TargetStatus) bool {
	return status.DesiredPhase == state.Asleep || status.Reason == desired.ByNamespace
}

// newWakeButton returns nil if the target is awake and has no sleep to postpone.
func newWakeButton(v *viewer, status service.TargetStatus, duration time.Duration) *wakeButton {
	text := strings.Replace(format.FormatDuration(duration), "h", " h", 1)
	switch until := status.NextTransitionAt.Add(duration); {
	case status.Phase == state.Gone:
		return nil
	case needsWake(status):
		return &wakeButton{"Wake " + text, "until " + v.FormatTime(v.Now.Add(duration)), "for", format.FormatDuration(duration)}
	case status.NextTransitionAt.IsZero():
		return nil
	default:
		return &wakeButton{"Extend " + text, "until " + v.FormatTime(until), "until", until.UTC().Format(time.RFC3339)}
	}
}

// submitForm sends the request of a form, and redirects to its progress.
func (h *handler) submitForm(w http.ResponseWriter, r *http.Request) error {
	v := h.loadViewer(r)
	if err := r.ParseForm(); err != nil {
		return newInputError(err)
	}
	ref, err := resource.ParseRef(r.PostForm.Get("target"))
	if err != nil {
		return newInputError(err)
	}
	kind := request.Kind(r.PostForm.Get("action"))
	fields, err := parseFormFields(r.PostForm, kind, ref, v.Now)
	if err != nil {
		return newInputError(err)
	}
	requestID, _, err := h.sendRequest(r.Context(), v, kind, fields)
	if err != nil {
		return err
	}
	http.Redirect(w, r, getTargetURL(ref)+"?request="+requestID, http.StatusSeeOther)
	return nil
}

func parseFormFields(form url.Values, kind request.Kind, ref resource.Ref, now time.Time) (request.Fields, error) {
	getField := func(name string) *string {
		if value := strings.TrimSpace(form.Get(name)); value != "" {
			return &value
		}
		return nil
	}
	fields := service.WithTarget(request.Fields{Reason: getField("reason")}, ref)
	switch kind {
	case request.KindSleep:
	case request.KindResume:
		fields.Resume = new("true")
	case request.KindCancel:
		fields.Cancel = new(form.Get("cancel"))
	case request.KindWake:
		if fields.For, fields.Until = getField("for"), getField("until"); fields.For != nil || fields.Until != nil {
			break
		}
		// The form names the time zone in which it was displayed, because the cookie can change meanwhile.
		localNow := now.In(cmp.Or(findZone(form.Get("zone")), now.Location()))
		var fromErr, untilErr error
		fields.From, fromErr = convertLocalTime(getField("local_from"), localNow)
		fields.Until, untilErr = convertLocalTime(getField("local_until"), localNow)
		return fields, errors.Join(fromErr, untilErr)
	default:
		return fields, fmt.Errorf("action must be wake, sleep, resume or cancel, not %.40q", kind)
	}
	return fields, nil
}

// convertLocalTime converts an optional time in the time zone of localNow to RFC 3339.
func convertLocalTime(text *string, localNow time.Time) (*string, error) {
	if text == nil {
		return nil, nil
	}
	t, err := schedule.ParseLocalTime(*text, localNow)
	return new(t.Format(time.RFC3339)), err
}

type confirmationPage struct {
	layout
	Action         request.Kind
	Target         resource.Ref
	Outcome        string
	CancelledHolds []holdRow
	Namespaces     []targetRow // the namespace targets that a cluster's sleep takes down
}

// serveConfirmation shows the effect of a sleep or resume request, and sends nothing.
func (h *handler) serveConfirmation(w http.ResponseWriter, r *http.Request) error {
	v := h.loadViewer(r)
	ctx, kind := r.Context(), request.Kind(r.PathValue("action"))
	if kind != request.KindSleep && kind != request.KindResume {
		return serveNotFound(w, r)
	}
	ref, err := parseTargetPath(r)
	if err != nil {
		return err
	}
	fields, err := parseFormFields(nil, kind, ref, v.Now)
	if err != nil {
		return err
	}
	submission, _, err := h.prepareRequest(ctx, v, kind, fields)
	if err != nil {
		return err
	}
	holds, err := h.service.ListCancelledHolds(ctx, submission)
	if err != nil {
		return err
	}
	page := confirmationPage{layout: h.newLayout(v, "Fleet", "Return "+getShortName(ref)+" to its schedule?"), Action: kind, Target: ref}
	page.Outcome = predictOutcome(v, submission)
	for _, hold := range holds {
		page.CancelledHolds = append(page.CancelledHolds, newHoldRow(v, hold.Target, hold.Hold))
	}
	if kind == request.KindSleep {
		page.Title = "Put " + getShortName(ref) + " to sleep now?"
		status, err := h.service.GetTargetStatus(ctx, ref)
		if err != nil {
			return err
		}
		for _, namespace := range status.Namespaces {
			if namespace.DesiredPhase == state.Awake {
				page.Namespaces = append(page.Namespaces, newTargetRow(v, namespace))
			}
		}
	}
	return h.assets.writePage(w, http.StatusOK, "confirmation", page)
}

// predictOutcome returns the desired state after a request for one target, as in "asleep until Mon 06:45".
func predictOutcome(v *viewer, submission *service.Submission) string {
	next := submission.PredictDesiredState(submission.ListEntries()[0])
	if next.Next.IsZero() || next.DryRunAsleep {
		return string(getPhase(next)) + " until the next request"
	}
	return string(getPhase(next)) + " until " + v.FormatTime(next.Next)
}
