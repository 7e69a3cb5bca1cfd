package emulator

import (
	"net/http"
	"slices"
	"strings"
)

// Authorizer reports whether caller has permission on resource, which has the format of Call.Resource.
// [Emulator.GetBucketProject] returns the project of a bucket.
type Authorizer func(caller, permission, resource string) bool

// SetAuthorizer replaces the authorizer. The default, nil, allows every call.
func (e *Emulator) SetAuthorizer(a Authorizer) { e.withLock(func() { e.hooks.authorize = a }) }

// Authorize returns a 403 error in Google's format unless caller has permission on resource.
func (e *Emulator) Authorize(caller, permission, resource string) error {
	var a Authorizer
	e.withLock(func() { a = e.hooks.authorize })
	return a.checkPermission(caller, permission, resource)
}

func (a Authorizer) checkPermission(caller, permission, resource string) error {
	if a == nil || permission == "" || a(caller, permission, resource) {
		return nil
	}
	switch service, _, _ := strings.Cut(permission, "."); service {
	case "container":
		return Errorf(http.StatusForbidden, "Required %q permission(s) for %q.", permission, formatZonalName(resource))
	case "compute":
		return Errorf(http.StatusForbidden, "Required '%s' permission for '%s'", permission, resource)
	case "storage":
		return Errorf(http.StatusForbidden, "%s does not have %s access to the Google Cloud Storage resource. "+
			"Permission '%[2]s' denied on resource (or it may not exist).", caller, permission)
	case "pubsub":
		return Errorf(http.StatusForbidden, "User not authorized to perform this action.")
	default:
		return Errorf(http.StatusForbidden, "Permission '%s' denied on resource '%s' (or it may not exist).", permission, resource)
	}
}

func getProjectResource(r *request) string { return "projects/" + r.project }

func (e *Emulator) registerPermissionRoutes() {
	type permissions struct {
		Permissions []string `json:"permissions,omitempty"`
	}
	for _, version := range []string{"v1", "v3"} {
		e.registerRoute("POST /cloudresourcemanager/"+version+"/projects/{project}:testIamPermissions", route{
			method: "cloudresourcemanager.TestIamPermissions", resource: getProjectResource, readOnly: true,
			// The authorizer must run without the lock, so prepare computes the response.
			prepare: func(r *request) error {
				var requested permissions
				if err := r.decodeBody(&requested); err != nil {
					return err
				}
				r.body = mustMarshal(permissions{slices.DeleteFunc(requested.Permissions, func(p string) bool {
					return e.Authorize(r.Caller, p, getProjectResource(r)) != nil
				})})
				return nil
			},
			serve: func(r *request) (any, error) { return response{status: http.StatusOK, body: r.body}, nil },
		})
	}
}
