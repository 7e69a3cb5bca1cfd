package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/curfew/shared/format"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/service"
	"example.com/curfew/shared/state"
)

// completionTimeout limits the API calls of one shell completion.
const completionTimeout = 3 * time.Second

// nameLister returns completion candidates for prefix, or nil on any error.
type nameLister func(ctx context.Context, cmd *cobra.Command, prefix string) []string

func newCompletionFunc(listNames nameLister) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		return slices.DeleteFunc(listNames(ctx, cmd, prefix), func(name string) bool {
			return !strings.HasPrefix(name, prefix) || format.EscapeControlChars(name) != name
		}), cobra.ShellCompDirectiveNoFileComp
	}
}

func completeFirstArg(listNames nameLister) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return cobra.NoFileCompletions(cmd, args, prefix)
		}
		return newCompletionFunc(listNames)(cmd, args, prefix)
	}
}

// listManagedTargets returns the targets that have a state object and are managed, or nil on any error.
func (a *app) listManagedTargets(ctx context.Context) []resource.Ref {
	svc, err := a.newService(ctx)
	if err != nil {
		return nil
	}
	entries, _ := svc.Store.List(ctx)
	maps.DeleteFunc(entries, func(_ resource.Ref, entry state.Entry) bool {
		return entry.Phase == state.Gone || !entry.Managed && entry.Phase == state.Awake
	})
	return slices.Collect(maps.Keys(entries))
}

// listTargetNames returns the shortest unique name of each target if it has prefix, and the full name otherwise.
// Namespaces can be many, so they are included only after a slash.
func (a *app) listTargetNames(ctx context.Context, _ *cobra.Command, prefix string) (names []string) {
	refs := a.listManagedTargets(ctx)
	namer := service.NewTargetNamer(refs)
	for _, ref := range refs {
		switch name := namer.GetName(ref); {
		case ref.IsNamespace() && !strings.Contains(prefix, "/"):
		case strings.HasPrefix(name, prefix):
			names = append(names, name)
		default:
			names = append(names, ref.String())
		}
	}
	slices.Sort(names)
	return names
}

// listNamespaceNames returns the namespace targets of the clusters in the command's arguments, or of all clusters.
func (a *app) listNamespaceNames(ctx context.Context, cmd *cobra.Command, _ string) (names []string) {
	selector, err := service.ParseSelector(cmd.Flags().Args(), "*", "")
	if err != nil {
		return nil
	}
	for _, ref := range a.listManagedTargets(ctx) {
		if slices.ContainsFunc(selector.Names, func(name service.NamePattern) bool { return name.MatchesRef(ref) }) {
			names = append(names, ref.Namespace)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (a *app) listHoldIDs(ctx context.Context, _ *cobra.Command, _ string) (ids []string) {
	svc, err := a.newService(ctx)
	if err != nil {
		return nil
	}
	holds, _ := svc.ListHolds(ctx, service.Selector{})
	for _, hold := range holds {
		ids = append(ids, hold.ID)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (a *app) listScheduleNames(ctx context.Context, cmd *cobra.Command, _ string) []string {
	fileName, _ := cmd.Flags().GetString("config") // not every command has the flag
	cfg, err := a.loadConfig(ctx, fileName)
	if err != nil {
		return nil
	}
	return slices.Sorted(maps.Keys(cfg.Schedules))
}
