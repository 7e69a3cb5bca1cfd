package cli

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"example.com/curfew/internal/cli/render"
)

// releaseVersion is set with -ldflags by scripts/release.sh.
var releaseVersion string

func getVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(releaseVersion, info.Main.Version, "(devel)")
	}
	return releaseVersion
}

func newVersionCommand(a *app) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the CLI version",
		Example: "  curfew version",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			build := struct {
				Version  string `json:"version"`
				Go       string `json:"go"`
				Platform string `json:"platform"`
			}{getVersion(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
			if asJSON {
				return a.printJSON(build)
			}
			render.WriteLinef(a.Stdout, "curfew %s (%s, %s)", build.Version, build.Go, build.Platform)
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the version as JSON")
	return cmd
}
