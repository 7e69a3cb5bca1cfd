package render

import (
	"fmt"
	"io"
	"time"

	"example.com/curfew/shared/format"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/service"
)

// FormatRequestIDs returns "request ID", or "requests ID, ID".
func FormatRequestIDs(submission *service.Submission) string {
	if len(submission.Parts) == 1 {
		return "request " + submission.Parts[0].Request.ID
	}
	var ids []string
	for _, part := range submission.Parts {
		ids = append(ids, part.Request.ID)
	}
	return "requests " + format.FormatList(ids)
}

// WritePublished confirms that the requests of submission were published.
func WritePublished(out io.Writer, submission *service.Submission) {
	req, suffix := submission.Parts[0].Request, ""
	if req.DryRun {
		suffix = " as a dry run"
	}
	WriteLinef(out, "Published %s %s%s.", req.Kind, FormatRequestIDs(submission), suffix)
}

// WriteHoldTimes echoes the explicit start and end of a hold in userZone, with the time until each.
// A time without a zone was read in that of the schedule, which may be far from the user's.
func WriteHoldTimes(out io.Writer, submission *service.Submission, userZone *time.Location) {
	part := submission.Parts[0]
	if part.Fields.From == nil && part.Fields.Until == nil {
		return
	}
	now := part.Request.Published.In(userZone)
	writeTime := func(verb string, t time.Time) {
		if t.After(now) {
			WriteLinef(out, "The hold %s in %s, at %s your time.", verb, format.FormatDuration(t.Sub(now).Round(time.Minute)), format.FormatLocalTime(t, now))
		}
	}
	writeTime("starts", part.Request.From)
	writeTime("ends", part.Request.Until)
}

// WriteCancelledHolds writes the holds that a request cancels, if there are any.
func WriteCancelledHolds(out io.Writer, holds []service.TargetHold) {
	if len(holds) == 0 {
		return
	}
	var table Table
	for _, hold := range holds {
		table.AddRow(hold.Target.String(), hold.Format(hold.LocalNow))
	}
	WriteLinef(out, "This request cancels %s:", format.FormatCount(len(holds), "hold"))
	table.Write(out, "  ")
}

// FormatRequestQuestion returns the confirmation prompt of a sleep or a resume that cancels holdCount holds.
func FormatRequestQuestion(submission *service.Submission, holdCount int) string {
	entries := submission.ListEntries()
	targets := format.FormatCount(len(entries), "target")
	switch len(entries) {
	case 0:
		targets = "the targets, which could not be looked up,"
	case 1:
		targets = entries[0].Ref.String()
	}
	question := fmt.Sprintf("Put %s to sleep", targets)
	if submission.Parts[0].Request.Kind == request.KindResume {
		question = fmt.Sprintf("Return %s to the schedule", targets)
	}
	if holdCount > 0 {
		question += " and cancel " + format.FormatCount(holdCount, "hold")
	}
	return question + "?"
}
