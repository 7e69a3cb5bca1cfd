package doctor

import (
	"context"
	"strings"

	"example.com/curfew/deploy"
)

func (in *Inspector) listRoleChecks() (checks []Check) {
	for _, role := range in.Manifest.ListProjectRoles() {
		checks = append(checks, in.newRoleCheck(role, string(in.Project)))
	}
	return checks
}

func (in *Inspector) newRoleCheck(role, project string) Check {
	id, expected := deploy.GetRoleID(in.Project, role), in.Manifest.Roles[role]
	args := []string{id, "--permissions=" + strings.Join(expected.Permissions, ","), "--stage=GA"}
	return Check{"role " + id + " in " + project, func(ctx context.Context) (result CheckResult) {
		actual, err := in.clients.iam.Projects.Roles.Get(deploy.GetRoleName(in.Project, role, project)).Context(ctx).Do()
		if err != nil {
			return classifyReadError(err, newProjectCommand(project, "iam roles create", append(args, "--title="+expected.Title)...))
		} else if actual.Deleted { // the ID stays reserved for days, so the role cannot be recreated
			result.addFailure("is deleted", newProjectCommand(project, "iam roles undelete", id))
		}
		missing, extra := subtractItems(expected.Permissions, actual.IncludedPermissions), subtractItems(actual.IncludedPermissions, expected.Permissions)
		var diffs differences
		diffs.addIf(actual.Stage == "DISABLED", "is disabled")
		diffs.addIf(len(missing) > 0, "missing permissions: "+strings.Join(missing, ", "))
		diffs.addIf(len(extra) > 0, "unexpected permissions: "+strings.Join(extra, ", "))
		if len(diffs) > 0 {
			result.addFailure(strings.Join(diffs, "; "), newProjectCommand(project, "iam roles update", args...))
		}
		return result
	}}
}
