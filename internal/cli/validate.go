package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"example.com/curfew/internal/cli/render"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/service"
)

// validateResponse is the output of validate --json.
type validateResponse struct {
	Problems config.ValidationErrors `json:"problems"`
	Projects []string                `json:"projects"`
	Warnings []string                `json:"warnings,omitempty"`
}

func newValidateCommand(a *app) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "validate FILE",
		Short:   "Validate a config file offline",
		Long:    "Validate a config file offline, and print each problem with its line and column. Exits 1 if the file is invalid.",
		Example: "  curfew validate curfew.yaml",
		Args:    requireOneArg("FILE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			fileName := args[0]
			file, err := parseConfigFile(fileName)
			problems, isInvalid := errors.AsType[config.ValidationErrors](err)
			if err != nil && !isInvalid {
				return err
			}
			cfg, response := file.Config, validateResponse{Problems: problems}
			if err == nil {
				now := a.getTimeOffline(cmd.Context())
				response.Projects, response.Warnings = cfg.ListAllProjects(), append(cfg.ListWarnings(now), cfg.ListScheduleWarnings(now)...)
			}
			switch {
			case asJSON:
				if err := a.printJSON(response); err != nil {
					return err
				}
			case err == nil:
				render.WriteLinef(a.Stdout, "%s is valid: %s and %s in %s.", fileName,
					format.FormatCount(len(cfg.Schedules), "schedule"), format.FormatCount(len(cfg.Targets), "target"), format.FormatCount(len(response.Projects), "project"))
				for _, warning := range response.Warnings {
					render.WriteLinef(a.Stdout, "Warning: %s.", warning)
				}
			default:
				for _, problem := range response.Problems {
					render.WriteLinef(a.Stdout, "%s:%s", fileName, problem)
				}
			}
			if err != nil {
				return service.NewProblemf("%s has %s", fileName, format.FormatCount(len(response.Problems), "problem"))
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the problems and the config's projects as JSON")
	return cmd
}
