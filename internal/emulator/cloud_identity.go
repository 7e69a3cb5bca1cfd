package emulator

import (
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// GroupDirectory is the content of Cloud Identity's Groups API.
type GroupDirectory struct {
	// Members has the direct members of each group. All are lowercase email addresses, and a member can be a group.
	Members map[string][]string
	// LacksPremium makes checkTransitiveMembership fail, as it does without Workspace Enterprise or Cloud Identity Premium.
	LacksPremium bool
}

var memberQueryPattern = regexp.MustCompile(`^member_key_id == '((?:[^'\\]|\\.)*)'$`)

// SetGroupDirectory replaces all groups.
func (e *Emulator) SetGroupDirectory(directory GroupDirectory) {
	e.withLock(func() { e.groupDirectory = directory })
}

func (e *Emulator) registerCloudIdentityRoutes() {
	e.registerRoute("GET /cloudidentity/v1/groups:lookup", route{
		method: "cloudidentity.groups.lookup", serve: e.lookUpGroup,
		resource: func(*request) string { return "groups" },
	})
	e.registerRoute("GET /cloudidentity/v1/groups/{group}/memberships:checkTransitiveMembership", route{
		method: "cloudidentity.memberships.checkTransitiveMembership", serve: e.checkTransitiveMembership,
		resource: func(r *request) string { return "groups/" + r.getPathValue("group") },
	})
}

func formatGroupName(email string) string {
	return "groups/" + strconv.FormatUint(hashString(email), 36)
}

// newGroupDeniedError is also the response for a group that does not exist.
func newGroupDeniedError(group string) error {
	return Errorf(http.StatusForbidden, "Permission denied for resource %s (or it may not exist).", group)
}

func (e *Emulator) lookUpGroup(r *request) (any, error) {
	email := strings.ToLower(r.query.Get("groupKey.id"))
	if _, exists := e.groupDirectory.Members[email]; !exists {
		return nil, newGroupDeniedError(email)
	}
	return jsonObject{"name": formatGroupName(email)}, nil
}

func (e *Emulator) checkTransitiveMembership(r *request) (any, error) {
	match := memberQueryPattern.FindStringSubmatch(r.query.Get("query"))
	switch {
	case match == nil:
		return nil, newInvalidArgument("Request contains an invalid argument.")
	case e.groupDirectory.LacksPremium:
		return nil, Errorf(http.StatusForbidden, "This feature requires Google Workspace Enterprise or Cloud Identity Premium.")
	}
	for email := range e.groupDirectory.Members {
		if formatGroupName(email) == r.Resource {
			member := strings.NewReplacer(`\\`, `\`, `\'`, `'`).Replace(strings.ToLower(match[1]))
			return jsonObject{"hasMembership": e.groupDirectory.hasMember(email, member)}, nil
		}
	}
	return nil, newGroupDeniedError(r.Resource)
}

// hasMember follows nested groups. Cloud Identity rejects membership cycles.
func (d GroupDirectory) hasMember(group, member string) bool {
	return slices.ContainsFunc(d.Members[group], func(direct string) bool { return direct == member || d.hasMember(direct, member) })
}
