package control

import (
	"fmt"
	"path"
	"regexp"
	"strings"
)

const accountDomain = ".iam.gserviceaccount.com"

var (
	accountID      = regexp.MustCompile(`^[a-z][a-z0-9-]{4,28}[a-z0-9]@`)
	roleID         = regexp.MustCompile(`^[\w.]{3,64}$`)
	permissionName = regexp.MustCompile(`^[a-z]+\.[a-zA-Z]+\.[a-zA-Z]+$`)
)

func getAccountProject(address string) string {
	_, domain, _ := strings.Cut(address, "@")
	return strings.TrimSuffix(domain, accountDomain)
}

func formatAccountName(address string) string {
	return "projects/" + getAccountProject(address) + "/serviceAccounts/" + address
}

func (p *Plane) getAccount(address string) Resource { return p.GetResource(formatAccountName(address)) }

func (p *Plane) routeIAM() {
	const accounts, roles = "/iam/v1/projects/{project}/serviceAccounts", "/iam/v1/projects/{project}/roles"
	p.routeCollection(collection{
		path: accounts, permission: "iam.serviceAccounts", key: "accounts",
		parseCreate: func(c *call) (string, Resource) {
			return c.body.GetString("accountId") + "@" + c.project + accountDomain, c.body.getObject("serviceAccount")
		},
		validate: func(c *call, r Resource) (Resource, error) {
			if !accountID.MatchString(path.Base(c.name)) {
				return nil, newInvalidError("The account ID must have 6 to 30 lower-case letters, digits and hyphens.")
			}
			return r.withDefaults(Resource{"name": c.name, "email": path.Base(c.name), "projectId": c.project, "uniqueId": fmt.Sprintf("1%020d", p.nextSerial())}), nil
		},
		remove: func(c *call, _ Resource) (any, error) {
			p.deleteResource(c.name)
			p.markBindingsDeleted(path.Base(c.name))
			return Resource{}, nil
		},
	})
	p.routeExisting("POST "+accounts+"/{id}:disable", "iam.serviceAccounts.disable", p.setField("disabled", true))
	p.routeExisting("POST "+accounts+"/{id}:enable", "iam.serviceAccounts.enable", p.setField("disabled", nil))

	p.routeCollection(collection{
		path: roles, permission: "iam.roles",
		parseCreate: func(c *call) (string, Resource) { return c.body.GetString("roleId"), c.body.getObject("role") },
		validate: func(c *call, r Resource) (Resource, error) {
			if !roleID.MatchString(path.Base(c.name)) || r["deleted"] == true {
				return nil, newInvalidError("The role is deleted, or its ID is not 3 to 64 letters, digits, underscores and dots.")
			}
			for _, permission := range r.GetStrings("includedPermissions") {
				if !permissionName.MatchString(permission) {
					return nil, newInvalidError("Permission %s is not valid.", permission)
				}
			}
			return r.withField("name", c.name), nil
		},
		// A deleted role grants no permissions, but its ID stays reserved.
		remove: p.setField("deleted", true),
	})
	p.routeExisting("POST "+roles+"/{id}:undelete", "iam.roles.undelete", p.setField("deleted", nil))
	p.routeMethod("POST /iam/v1/permissions:queryTestablePermissions", "", func(*call) (any, error) { return Resource{}, nil })
}

// markBindingsDeleted marks the bindings of a deleted account. They remain in the
// policies and do not apply to a new account with the same name.
func (p *Plane) markBindingsDeleted(address string) {
	p.withLock(func() {
		for resource, policy := range p.policies {
			var bindings []Binding
			for _, b := range policy.Bindings {
				members := b.Members
				b.Members = nil
				for _, m := range members {
					if m == formatMember(address) {
						m = "deleted:" + m + "?uid=1"
					}
					b.Members = append(b.Members, m)
				}
				bindings = append(bindings, b)
			}
			policy.Bindings = bindings
			p.policies[resource] = policy
		}
	})
}
