package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"example.com/curfew/internal/cli/render"
	"example.com/curfew/shared/audit/auditlog"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/report"
	"example.com/curfew/shared/report/price"
	"example.com/curfew/shared/service"
)

const pricesUsage = "read prices from `FILE` instead of the built-in list"

func newReportCommand(a *app) *cobra.Command {
	var period periodFlags
	var options report.Options
	var asJSON, asCSV, printPrices bool
	var htmlPath, pricesPath, groupBy string
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Report savings and wake reliability",
		Long: "Report the saved node-hours, vCPU-hours and estimated cost by target, project and schedule, and what dry_run targets would have saved.\n" +
			"The default period is the last 30 days. The report is computed from audit records. The command is read-only, and exits 1 if a record cannot be read.",
		Example: "  curfew report\n  curfew report --month last --timezone Europe/Berlin --html savings.html\n  curfew report --since 7d --csv\n  curfew report --month last --by team",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if printPrices {
				_, err := io.WriteString(a.Stdout, price.BuiltIn)
				return err
			}
			var err error
			if options.GroupBy, err = report.ParseGroupBy(groupBy); err != nil {
				return fmt.Errorf("--by: %w", err)
			}
			svc, err := a.newService(cmd.Context())
			if err != nil {
				return err
			}
			if options.From, options.To, options.Location, err = period.parseRange(svc.Clock.Now()); err != nil {
				return err
			}
			if pricesPath != "" {
				if options.Prices, err = price.ReadFile(pricesPath); err != nil {
					return err
				}
			}
			r, err := svc.BuildReport(cmd.Context(), options)
			if err != nil {
				return err
			}
			switch {
			case asJSON:
				err = a.printJSON(r)
			case asCSV:
				err = render.WriteReportCSV(a.Stdout, r)
			case htmlPath != "":
				err = a.writeHTMLReport(r, htmlPath)
			default:
				err = render.WriteReport(a.Stdout, r)
			}
			if r.IsEmpty() && (asJSON || asCSV || htmlPath != "") {
				fmt.Fprintln(a.Stderr, "No cluster slept or woke in this period.")
			}
			return cmp.Or(err, a.printUnreadableObjects(r.Unreadable))
		},
	}
	period.registerFlags(cmd)
	cmd.Flags().StringVar(&groupBy, "by", "", "divide the savings by `GROUP`, which is team or label:KEY")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the full report as JSON")
	cmd.Flags().BoolVar(&asCSV, "csv", false, "print one row per target, or per group of --by, as CSV")
	cmd.Flags().StringVar(&htmlPath, "html", "", "write the report to `FILE` as a self-contained HTML page")
	cmd.Flags().StringVar(&pricesPath, "prices", "", pricesUsage)
	cmd.Flags().BoolVar(&printPrices, "print-prices", false, "print the built-in price list, as a template for --prices")
	cmd.Flags().BoolVar(&options.FromRecords, "from-records", false, "read every audit record instead of the daily rollups")
	cmd.MarkFlagsMutuallyExclusive("json", "csv", "html", "print-prices")
	return cmd
}

// writeHTMLReport renders the page in memory first, so that a template error leaves the file unchanged.
func (a *app) writeHTMLReport(r interface{ WriteHTML(io.Writer) error }, path string) error {
	var page bytes.Buffer
	if err := r.WriteHTML(&page); err != nil {
		return err
	}
	if err := os.WriteFile(path, page.Bytes(), 0o644); err != nil {
		return err
	}
	fmt.Fprintln(a.Stderr, "Wrote", format.EscapeControlChars(path))
	return nil
}

// printUnreadableObjects lists objects on stderr, and returns a problem error if there are any.
func (a *app) printUnreadableObjects(objects []auditlog.UnreadableObject) error {
	for _, object := range objects {
		fmt.Fprintf(a.Stderr, "%s: %s\n", format.EscapeControlChars(object.URL), format.EscapeControlChars(object.Error))
	}
	if len(objects) > 0 {
		return service.NewProblemf("skipped %d unreadable objects in the audit bucket", len(objects))
	}
	return nil
}
