// Package doctor compares a deployment with the manifest and returns the commands
// that repair each difference. Checks are read-only.
//
// `curfew doctor` prints the commands and scripts/deploy.sh runs them, so a deploy
// is idempotent and can be resumed after an interruption. A check that cannot read
// its resource reports [StatusUnchecked], never [StatusOK].
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/curfew/internal/gcloud"
	"example.com/curfew/shared/gcp"
)

// Status is the outcome of one check.
type Status string

// The check outcomes.
const (
	StatusOK        Status = "ok"
	StatusFailed    Status = "failed"
	StatusUnchecked Status = "unchecked"
)

// CheckResult is the result of one check. With StatusUnchecked, Fix creates the resource.
type CheckResult struct {
	Subject string
	Status  Status
	Detail  string
	Fix     []gcloud.Command
}

// Check inspects one resource.
type Check struct {
	// Subject identifies the check in `doctor --json`, so existing values must not change.
	Subject string
	inspect func(context.Context) CheckResult
}

// Run executes the check.
func (c Check) Run(ctx context.Context) CheckResult {
	result := c.inspect(ctx)
	result.Subject, result.Status = c.Subject, cmp.Or(result.Status, StatusOK)
	return result
}

// newChecks returns one check for each name, with the subject "KIND NAME".
func newChecks[Name ~string](kind string, names []Name, inspect func(context.Context, Name) CheckResult) (checks []Check) {
	for _, name := range names {
		checks = append(checks, Check{kind + " " + string(name), func(ctx context.Context) CheckResult { return inspect(ctx, name) }})
	}
	return checks
}

// addFailure marks the result as failed and appends detail and fix.
func (r *CheckResult) addFailure(detail string, fix ...gcloud.Command) {
	r.Status = StatusFailed
	r.Detail = strings.TrimPrefix(r.Detail+"; "+detail, "; ")
	r.Fix = append(r.Fix, fix...)
}

func newFailure(detail string, fix ...gcloud.Command) CheckResult {
	return CheckResult{Status: StatusFailed, Detail: detail, Fix: fix}
}

// classifyReadError returns StatusFailed if err is NotFound and StatusUnchecked
// otherwise. The create commands become the fix.
func classifyReadError(err error, create ...gcloud.Command) CheckResult {
	if gcp.IsNotFound(err) {
		return newFailure("does not exist", create...)
	}
	return CheckResult{Status: StatusUnchecked, Detail: DescribeError(err), Fix: create}
}

// differences lists the settings of a resource that differ from the manifest.
type differences []string

func (d *differences) addIf(differs bool, detail string) {
	if differs {
		*d = append(*d, detail)
	}
}

func (d *differences) compareSetting[T comparable](setting string, actual, expected T) {
	d.addIf(actual != expected, fmt.Sprintf("%s is %q, expected %q", setting, fmt.Sprint(actual), fmt.Sprint(expected)))
}

func (d differences) toResult(fix ...gcloud.Command) CheckResult {
	if len(d) == 0 {
		return CheckResult{}
	}
	return newFailure(strings.Join(d, "; "), fix...)
}

func subtractItems(items, excluded []string) []string {
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return slices.Contains(excluded, item) })
}

func sortKeys[K ~string, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }
