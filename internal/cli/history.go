package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"example.com/curfew/internal/cli/render"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/service"
)

// defaultHistoryLimit is the default --limit of a table that has no --since or --month.
const defaultHistoryLimit = 50

func newHistoryCommand(a *app) *cobra.Command {
	var period periodFlags
	var targets targetFlags
	var q service.HistoryQuery
	var asJSON, asCSV, verify bool
	cmd := &cobra.Command{
		Use:   "history [TARGET...]",
		Short: "Show the audit log",
		Long: "Show the audit log, oldest first: curfew's changes, requests, alerts and external changes. Without --since or --month, the table shows the newest 50 rows.\n" +
			"It shows times in the zone of each target's schedule unless --timezone is set, and a run of workload changes as one row unless --namespace or --action is.\n" +
			"The command is read-only. It exits 1 if a record is missing or unreadable.",
		Example: "  curfew history dev\n  curfew history shared --namespace search\n  curfew history --actor ci@example.com --since 7d\n  curfew history --month last --csv\n  curfew history dev --verify",
		RunE: func(cmd *cobra.Command, args []string) error {
			err := errors.Join(validateFilter("action", q.Action, audit.ListActions()), validateFilter("cause", q.Cause, audit.ListCauses()), validateFilter("outcome", q.Outcome, audit.ListOutcomes()))
			if cmd.Flags().Changed("actor") && q.Actor == "" {
				err = errors.New("--actor is empty")
			} else if q.Limit < 0 {
				err = errors.New("--limit must be a number of records, or 0 for all")
			}
			if err != nil {
				return err
			}
			selector, err := targets.parseSelector(cmd, args)
			if err != nil {
				return err
			}
			// A namespace need not be a target, so --namespace filters the records instead.
			q.Namespace, q.Summarize = targets.namespace, !asJSON && !asCSV
			ctx := cmd.Context()
			svc, err := a.newService(ctx)
			if err != nil {
				return err
			}
			var location *time.Location
			if q.Since, q.Until, location, err = period.parseRange(svc.Clock.Now()); err != nil {
				return err
			}
			if q.Targets, err = svc.ResolveTargets(ctx, selector.WithoutNamespace()); err != nil {
				return errors.New(err.Error()) // not a ProblemError, because exit code 1 means a missing record
			}
			if verify {
				return a.verifyHistory(ctx, svc, q, asJSON)
			}
			// JSON and CSV have no default limit, because a program would not see the truncation notice.
			if !cmd.Flags().Changed("limit") && q.Since.IsZero() && !asJSON && !asCSV {
				q.Limit = defaultHistoryLimit
			}
			result, err := service.QueryHistory(ctx, svc.Rollups.Archive, q)
			if err != nil {
				return svc.ExplainMissingBucket(err)
			}
			switch {
			case asJSON:
				err = a.printJSON(result.Records)
			case asCSV:
				err = render.WriteHistoryCSV(a.Stdout, result.Records)
			case len(result.Records) == 0:
			case cmd.Flags().Changed("timezone"):
				render.WriteHistoryRows(a.Stdout, result.ListRows(func(resource.Ref) *time.Location { return location }))
			default:
				render.WriteHistoryRows(a.Stdout, result.ListRows(svc.LoadLocations(ctx)))
			}
			if result.IsSummarized() {
				fmt.Fprintln(a.Stderr, "Use --namespace or --action to list each workload.")
			}
			if len(result.Records) == 0 {
				fmt.Fprintln(a.Stderr, "No records match.")
			} else if result.Truncated {
				fmt.Fprintf(a.Stderr, "Showing the newest %d records. Use --since or --limit to show more.\n", q.Limit)
			}
			return cmp.Or(err, a.printUnreadableObjects(result.Unreadable))
		},
	}
	period.registerFlags(cmd)
	targets.register(a, cmd)
	cmd.Flags().StringVar(&q.Actor, "actor", "", "filter by the `ACTOR` of a request or of an external change")
	cmd.Flags().StringVar(&q.Pool, "pool", "", "filter by node pool")
	cmd.Flags().StringVar((*string)(&q.Action), "action", "", fmt.Sprint("filter by action: ", audit.ListActions()))
	cmd.Flags().StringVar((*string)(&q.Cause), "cause", "", fmt.Sprint("filter by cause: ", audit.ListCauses()))
	cmd.Flags().StringVar((*string)(&q.Outcome), "outcome", "", fmt.Sprint("filter by outcome: ", audit.ListOutcomes()))
	cmd.Flags().IntVar(&q.Limit, "limit", 0, "show only the newest `N` records; 0 for all")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&asCSV, "csv", false, "print CSV")
	cmd.Flags().BoolVar(&verify, "verify", false, "check each target's sequence numbers for missing records")
	cmd.MarkFlagsMutuallyExclusive("json", "csv")
	for _, flag := range []string{"actor", "pool", "action", "cause", "outcome", "limit", "csv"} {
		cmd.MarkFlagsMutuallyExclusive("verify", flag)
	}
	return cmd
}

// validateFilter rejects an unknown filter value, which would otherwise match no record.
func validateFilter[T ~string](flag string, value T, all []T) error {
	if value != "" && !slices.Contains(all, value) {
		return fmt.Errorf("--%s: %q is not one of %v", flag, value, all)
	}
	return nil
}

func (a *app) verifyHistory(ctx context.Context, svc *service.Service, q service.HistoryQuery, asJSON bool) error {
	result, err := service.VerifyHistory(ctx, svc.Rollups.Archive, svc.Store, q)
	if err != nil {
		return svc.ExplainMissingBucket(err)
	}
	if asJSON {
		err = a.printJSON(result)
	} else {
		for _, gap := range result.Gaps {
			fmt.Fprintln(a.Stdout, gap)
		}
		fmt.Fprintf(a.Stdout, "Targets: %d. Sequenced records: %d. Pending in outboxes: %d. Gaps: %d.\n",
			result.ClusterCount, result.RecordCount, result.PendingCount, len(result.Gaps))
	}
	if err = cmp.Or(err, a.printUnreadableObjects(result.Unreadable)); err == nil && len(result.Gaps) > 0 {
		return service.NewProblemf("the audit log has sequence gaps")
	}
	return err
}
