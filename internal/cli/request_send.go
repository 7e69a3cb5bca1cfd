package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/curfew/internal/cli/render"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/service"
)

// sendRequest submits the requests of input, and prints their predicted outcome, their plan or their progress.
func (a *app) sendRequest(ctx context.Context, svc *service.Service, f requestFlags, input service.RequestInput) error {
	submission, err := svc.PrepareSubmission(ctx, input)
	if err != nil {
		return err
	}
	if input.Kind != request.KindWake {
		if err := a.confirmRequest(ctx, svc, submission, f); err != nil {
			return err
		}
	}
	if err := svc.PublishRequest(ctx, submission); err != nil {
		return err
	}
	switch waits := (f.wait || f.direct) && !f.dryRun; {
	case len(submission.ListEntries()) == 0:
		if render.WritePublished(a.Stdout, submission); waits {
			return fmt.Errorf("cannot wait for the request: %w", submission.ResolveErr)
		}
		fmt.Fprintln(a.Stderr, "The request could not be validated before publishing, so the function may still reject it:", format.EscapeMultiline(submission.ResolveErr.Error()))
		return nil
	case f.dryRun:
		err = a.printDryRun(ctx, svc, submission)
	case waits:
		render.WriteHoldTimes(a.Stderr, submission, a.getLocation())
		var result service.WaitResult
		result, err = svc.WaitForRequest(ctx, submission, a.newWaitOptions(f.timeout))
		if render.NewOutcomeTable(result.Outcomes).Write(a.Stdout, ""); f.direct && result.BacklogCount > 0 {
			render.WriteLinef(a.Stderr, "Audit records of %s are queued in the state bucket until the Audit function stores them.", format.FormatCount(result.BacklogCount, "target"))
		}
	default:
		render.WritePublished(a.Stdout, submission)
		render.NewOutcomeTable(submission.PredictOutcomes()).Write(a.Stdout, "  ")
		if render.WriteHoldTimes(a.Stdout, submission, a.getLocation()); submission.ResolveErr != nil {
			render.WriteLinef(a.Stderr, "Warning: the list of targets may be incomplete: %v", submission.ResolveErr)
		}
		return nil
	}
	if submission.ResolveErr != nil {
		return errors.Join(err, fmt.Errorf("the list of targets may be incomplete: %w", submission.ResolveErr))
	}
	return err
}

// confirmRequest prints the holds that submission cancels. On a terminal, it asks for confirmation
// of a sleep or a resume that has several targets, or that cancels the hold of another actor.
func (a *app) confirmRequest(ctx context.Context, svc *service.Service, submission *service.Submission, f requestFlags) error {
	holds, err := svc.ListCancelledHolds(ctx, submission)
	if err != nil {
		render.WriteLinef(a.Stderr, "Warning: %v", err)
	}
	render.WriteCancelledHolds(a.Stderr, holds)
	targetCount := len(submission.ListEntries())
	cancelsOtherActor := slices.ContainsFunc(holds, func(hold service.TargetHold) bool { return hold.Actor == "" || hold.Actor != f.actor })
	isCancel := submission.Parts[0].Request.Kind == request.KindCancel // its ID already identifies the hold
	if !a.IsTerminal || f.assumeYes || f.dryRun || isCancel || targetCount == 1 && !cancelsOtherActor {
		return nil
	}
	question := render.FormatRequestQuestion(submission, len(holds))
	if targetCount > 1 {
		render.NewOutcomeTable(submission.PredictOutcomes()).WriteSection(a.Stderr, "Selected targets:")
	}
	return a.promptConfirmation(ctx, false, question)
}

func (a *app) printDryRun(ctx context.Context, svc *service.Service, submission *service.Submission) error {
	render.WritePlans(a.Stdout, svc.PlanRequest(ctx, submission))
	if err := svc.RecordDryRun(ctx, submission); err != nil {
		return fmt.Errorf("nothing was changed, but recording the dry run failed: %w", err)
	}
	render.WriteHeadingf(a.Stdout, "Dry run: nothing was changed. The plan is recorded in the audit log as %s.", render.FormatRequestIDs(submission))
	return nil
}

// newWaitOptions returns options that print progress to standard error.
func (a *app) newWaitOptions(timeout durationFlag) service.WaitOptions {
	return service.WaitOptions{Timeout: time.Duration(timeout), OnProgress: func(elapsed time.Duration, message string) {
		render.WriteLinef(a.Stderr, "%6s  %s", format.FormatDuration(elapsed), message)
	}}
}
