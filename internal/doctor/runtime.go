package doctor

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"google.golang.org/api/logging/v2"

	"example.com/curfew/internal/gcloud"
	"example.com/curfew/internal/scheduler"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/store"
)

const (
	// maxTickAge allows for a slow tick and for log ingestion delay.
	maxTickAge = 5 * time.Minute
	// maxLogPages bounds a log search, which can return empty pages.
	maxLogPages = 5
)

// listRuntimeChecks returns the checks of the config, Scheduler jobs, triggers and latest ticks.
func (in *Inspector) listRuntimeChecks() []Check {
	return slices.Concat(
		[]Check{{"config", in.checkConfig}},
		in.ListJobChecks(),
		newChecks("trigger of", sortKeys(in.Manifest.Functions), in.checkTrigger),
		newChecks("last tick of", in.listScheduledFunctions(), in.checkLastTick),
	)
}

func (in *Inspector) listScheduledFunctions() []deployment.Function {
	return slices.DeleteFunc(sortKeys(in.Manifest.Functions), func(name deployment.Function) bool { return !in.Manifest.Functions[name].Scheduled })
}

// ListJobChecks returns the checks of the Scheduler jobs.
func (in *Inspector) ListJobChecks() []Check {
	return newChecks("job", in.listScheduledFunctions(), in.checkJob)
}

func (in *Inspector) checkConfig(ctx context.Context) CheckResult {
	switch stored, apply := (store.Store{Bucket: in.State}).LoadConfig(ctx), in.NewApplyCommand("curfew.yaml"); {
	case stored.Unreachable:
		return classifyReadError(stored.Err)
	case stored.IsMissing():
		return newFailure("does not exist", apply)
	case stored.IsBroken():
		return newFailure(strings.ReplaceAll(stored.Err.Error(), "\n", "; "), apply)
	case stored.Released:
		return newFailure("is released, so no cluster is managed", apply)
	default:
		if warnings := stored.Config.ListWarnings(in.Clock.Now()); len(warnings) > 0 {
			return CheckResult{Detail: "WARNING: " + strings.Join(warnings, "; ")}
		}
	}
	return CheckResult{}
}

// checkTrigger checks the Pub/Sub subscription that Eventarc creates for a function.
func (in *Inspector) checkTrigger(ctx context.Context, name deployment.Function) (result CheckResult) {
	recreate := []gcloud.Command{in.newFunctionDeleteCommand(name), in.newRedeployCommand()}
	updates, err := in.clients.scheduler.CompareSubscriptions(ctx, name)
	if errors.Is(err, scheduler.ErrNoSubscription) {
		return newFailure(err.Error(), recreate...)
	} else if err != nil {
		return classifyReadError(err, recreate...)
	}
	for _, update := range updates {
		result.addFailure(fmt.Sprintf("ack deadline of %d s is shorter than the function timeout", update.CurrentAckDeadlineSeconds),
			in.newCommand("pubsub subscriptions update", path.Base(update.Name), fmt.Sprint("--ack-deadline=", scheduler.AckDeadlineSeconds)))
	}
	return result
}

// HasJobInRegion reports whether the ScaleUp job exists and is readable in region.
func (in *Inspector) HasJobInRegion(ctx context.Context, region string) bool {
	return getError(in.clients.scheduler.GetJob(ctx, region, deployment.ScaleUp)) == nil
}

func (in *Inspector) checkJob(ctx context.Context, name deployment.Function) CheckResult {
	jobArgs := []string{string(name), "--location=" + in.SchedulerRegion}
	args := slices.Concat(jobArgs, []string{"--schedule=" + scheduler.TickSchedule, "--time-zone=UTC", "--topic=" + in.Project.Topic(name), "--message-body=" + deployment.TickPayload})
	job, err := in.clients.scheduler.GetJob(ctx, in.SchedulerRegion, name)
	if err != nil {
		return classifyReadError(err, in.newCommand("scheduler jobs create pubsub", args...))
	}
	update := in.clients.scheduler.CompareJob(in.SchedulerRegion, name, job)
	var fix []gcloud.Command
	if len(update.UpdateMask) > 0 {
		fix = append(fix, in.newCommand("scheduler jobs update pubsub", append(args, "--clear-attributes")...))
	}
	if update.IsPaused {
		fix = append(fix, in.newCommand("scheduler jobs resume", jobArgs...))
	}
	return differences(update.Differences).toResult(fix...)
}

func (in *Inspector) checkLastTick(ctx context.Context, name deployment.Function) CheckResult {
	now := in.Clock.Now()
	functionFilter := fmt.Sprintf(`resource.type="cloud_run_revision" AND resource.labels.service_name=%q`, name)
	request := &logging.ListLogEntriesRequest{
		ResourceNames: []string{in.formatName()}, OrderBy: "timestamp desc", PageSize: 1,
		Filter: fmt.Sprintf("%s AND jsonPayload.%s=%q AND timestamp>=%q", functionFilter, deployment.HeartbeatKey, name, now.Add(-24*time.Hour).Format(time.RFC3339)),
	}
	readLogs := in.newCommand("logging read", functionFilter+" AND severity>=WARNING", "--freshness=1d", "--limit=20")
	for range maxLogPages {
		page, err := in.clients.logging.Entries.List(request).Context(ctx).Do()
		switch {
		case err != nil:
			return classifyReadError(err)
		case len(page.Entries) > 0:
			timestamp, err := time.Parse(time.RFC3339, page.Entries[0].Timestamp)
			age := max(now.Sub(timestamp), 0).Round(time.Second)
			if err != nil {
				return classifyReadError(err)
			} else if age > maxTickAge {
				return newFailure(fmt.Sprintf("%s ago; repair other failed checks first, then read the function's logs", age), readLogs)
			}
			return CheckResult{Detail: fmt.Sprintf("%s ago", age)}
		case page.NextPageToken == "":
			return newFailure("none in the last 24 hours; wait two minutes after a first deploy, then read the function's logs", readLogs)
		}
		request.PageToken = page.NextPageToken
	}
	return CheckResult{Status: StatusUnchecked, Detail: fmt.Sprintf("log search returned no entry in %d pages", maxLogPages)}
}
