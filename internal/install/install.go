// Package install implements scripts/deploy.sh and scripts/undeploy.sh. It runs
// doctor's checks in order and executes the gcloud commands that they return.
//
// Input is validated before the first change. Both operations are idempotent, so
// an interrupted run can be repeated.
package install

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	"example.com/curfew/internal/doctor"
	"example.com/curfew/internal/gcloud"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/gcp"
	"example.com/curfew/shared/resource"
)

// Installer creates, updates or removes the deployment in Services.Project.
type Installer struct {
	*gcp.Services
	Stdout, Stderr io.Writer
	// Run executes a command and returns its standard output.
	Run func(context.Context, gcloud.Command) (string, error)
	// Apply executes `curfew apply`.
	Apply func(context.Context, gcloud.Command) error

	commandCount  int
	ownerCommands []gcloud.Command // failed in a target project; printed for its owner
}

// ErrIncomplete marks a run that stopped early or requires a manual step.
var ErrIncomplete = errors.New("incomplete")

// NewOfflineConnection returns the connection for a dry run, on which every request fails.
func NewOfflineConnection() gcp.Connection {
	return gcp.Connection{HTTP: &http.Client{Transport: offlineTransport{}}}
}

type offlineTransport struct{}

func (offlineTransport) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("API calls are disabled in a dry run")
}

func (in *Installer) printProgress(template string, args ...any) {
	fmt.Fprintln(in.Stderr, format.EscapeMultiline(fmt.Sprintf(template, args...)))
}

// repairAll repairs each check in order and stops at the first error.
func (in *Installer) repairAll(ctx context.Context, checks []doctor.Check) error {
	for _, check := range checks {
		if _, err := in.repairCheck(ctx, check); err != nil {
			return fmt.Errorf("%w: %s: %w\nFix the cause and rerun the same command; it continues from this step", ErrIncomplete, check.Subject, err)
		}
	}
	return nil
}

// repairTarget is like repairAll for a target project, where the caller may lack
// permissions. It continues after an error, and adds the remaining commands to ownerCommands.
func (in *Installer) repairTarget(ctx context.Context, checks []doctor.Check) {
	for _, check := range checks {
		if remaining, err := in.repairCheck(ctx, check); err != nil {
			in.printProgress("%s: %v", check.Subject, err)
			in.ownerCommands = append(in.ownerCommands, remaining...)
		}
	}
}

// printOwnerCommands prints ownerCommands, and returns ErrIncomplete if there are any.
func (in *Installer) printOwnerCommands() error {
	if len(in.ownerCommands) == 0 {
		return nil
	}
	fmt.Fprintln(in.Stdout, "# For the owner of the project that each command names:")
	for _, command := range in.ownerCommands {
		fmt.Fprintln(in.Stdout, command)
	}
	return fmt.Errorf("%w: cannot read or modify some target projects; send the commands above to their owners", ErrIncomplete)
}

// repairCheck runs check and its fix. On error it returns the commands that have not succeeded.
func (in *Installer) repairCheck(ctx context.Context, check doctor.Check) ([]gcloud.Command, error) {
	var result doctor.CheckResult
	if err := in.retryWithBackoff(ctx, func() error {
		if result = check.Run(ctx); result.Status == doctor.StatusUnchecked || result.Status == doctor.StatusFailed && len(result.Fix) == 0 {
			return errors.New(result.Detail)
		}
		return nil
	}); err != nil {
		return result.Fix, err
	}
	if result.Status == doctor.StatusFailed {
		in.printProgress("%s: %s", result.Subject, result.Detail)
	}
	for i, command := range result.Fix {
		in.printProgress("  + %s", command)
		if err := in.retryWithBackoff(ctx, func() error { _, err := in.Run(ctx, command); return err }); err != nil {
			return result.Fix[i:], err
		}
		in.commandCount++
	}
	return nil, nil
}

// propagationError matches Google's errors while a new API, account, role or binding
// propagates. gcloud reports errors only as text.
var propagationError = regexp.MustCompile(`(?i)has not been used in project|service account \S+ does not exist|does not exist in the resource's hierarchy|missing permission on the build service account|propagat|concurrent policy changes`)

const maxRetries = 5

var retryBackoff = resource.Backoff{Initial: 5 * time.Second, Max: 80 * time.Second}

// retryWithBackoff retries operation for 155 seconds in total if it returns a
// propagationError after this run has made a change.
func (in *Installer) retryWithBackoff(ctx context.Context, operation func() error) error {
	for attempt := 1; ; attempt++ {
		err := operation()
		if err == nil || in.commandCount == 0 || attempt > maxRetries || !propagationError.MatchString(strings.Join(strings.Fields(err.Error()), " ")) {
			return err
		}
		delay := retryBackoff.GetDelay(attempt)
		in.printProgress("  an earlier change has not propagated yet; retrying in %s", delay)
		if err := in.Clock.Sleep(ctx, delay); err != nil {
			return err
		}
	}
}
