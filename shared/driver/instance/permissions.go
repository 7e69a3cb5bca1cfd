package instance

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"example.com/curfew/shared/driver"
	"example.com/curfew/shared/parallel"
	"example.com/curfew/shared/snapshot"
)

// PermissionTester returns those of permissions that the caller lacks on project.
type PermissionTester interface {
	ListMissingPermissions(ctx context.Context, project string, permissions []string) ([]string, error)
}

// PermissionChecker implements CheckPermissions of [generic.API], with one call for each project.
type PermissionChecker struct {
	Tester      PermissionTester
	Permissions []string // those that a wake needs

	missing parallel.Cache[string, []string] // by project
}

// CheckPermissions tests the permissions in each project that has an instance to restore.
func (c *PermissionChecker) CheckPermissions(ctx context.Context, _ driver.Target, saved *snapshot.Set) error {
	projects := map[string]bool{}
	for key, entry := range saved.Entries {
		if project, _, _ := strings.Cut(key.Name, "/"); entry.NeedsRestore() {
			projects[project] = true
		}
	}
	var errs []error
	for _, project := range slices.Sorted(maps.Keys(projects)) {
		missing, err := c.missing.Get(project, func() ([]string, error) { return c.Tester.ListMissingPermissions(ctx, project, c.Permissions) })
		if len(missing) > 0 {
			err = driver.NewMissingPermissionError(project, missing)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
