package control

import (
	"slices"
	"strings"
)

// Denial is a failed permission check.
type Denial struct{ Caller, Permission, Resource string }

// ListPredefinedPermissions returns the permissions of a predefined role that the emulator
// enforces, or nil if the role is unknown. "*" matches every permission.
func ListPredefinedPermissions(role string) []string {
	switch strings.TrimPrefix(role, "roles/") {
	case "owner":
		return []string{"*"}
	case "artifactregistry.writer":
		return []string{"artifactregistry.repositories.downloadArtifacts", "artifactregistry.repositories.uploadArtifacts"}
	case "browser":
		return []string{"resourcemanager.projects.get", "resourcemanager.projects.getIamPolicy"}
	case "container.clusterViewer":
		return []string{"container.clusters.get", "container.clusters.list", "resourcemanager.projects.get"}
	case "iap.httpsResourceAccessor":
		return []string{"iap.webServiceVersions.accessViaIAP"}
	case "storage.objectCreator":
		return []string{"storage.objects.create"}
	case "logging.logWriter":
		return []string{"logging.logEntries.create"}
	case "pubsub.publisher":
		return []string{"pubsub.topics.publish"}
	case "run.invoker":
		return []string{"run.routes.invoke"}
	case "secretmanager.secretAccessor":
		return []string{"secretmanager.versions.access"}
	case "storage.objectViewer":
		return []string{"storage.objects.get", "storage.objects.list"}
	}
	return nil
}

// IsAllowed implements [emulator.Authorizer] with the stored IAM policies.
func (p *Plane) IsAllowed(caller, permission, resource string) bool {
	project := p.getResourceProject(resource)
	if project == "" {
		return true // the bucket does not exist; NotFound requires no permission
	}
	allowed := p.isCallerEnabled(caller, permission) && p.isGranted(formatMember(caller), permission, resource, project)
	if !allowed {
		p.withLock(func() { p.denials = append(p.denials, Denial{caller, permission, resource}) })
	}
	return allowed
}

// ListDenials returns the checks for which [Plane.IsAllowed] returned false.
func (p *Plane) ListDenials() (items []Denial) {
	p.withLock(func() { items = slices.Clone(p.denials) })
	return items
}

// isCallerEnabled reports whether a service account exists, is enabled, and has the
// permission's API enabled in its project. It returns true for other callers.
func (p *Plane) isCallerEnabled(caller, permission string) bool {
	if !strings.HasPrefix(formatMember(caller), "serviceAccount:") || isServiceAgent(caller) {
		return true
	}
	account := p.getAccount(caller)
	api, _, _ := strings.Cut(permission, ".")
	if api == "cloudsql" {
		api = "sqladmin"
	}
	return account != nil && account["disabled"] != true && (api == "resourcemanager" || p.isAPIEnabled(getAccountProject(caller), api))
}

func (p *Plane) isGranted(member, permission, resource, project string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	grantsPermission := func(b Binding) bool {
		if !slices.Contains(b.Members, member) && !slices.Contains(b.Members, "allUsers") || !b.appliesTo(resource) {
			return false
		}
		permissions := ListPredefinedPermissions(b.Role)
		if role := p.resources[b.Role]; role != nil && role["deleted"] != true && role["stage"] != "DISABLED" {
			permissions = role.GetStrings("includedPermissions")
		}
		return slices.Contains(permissions, permission) || slices.Contains(permissions, "*")
	}
	for name := resource; name != ""; name = name[:max(strings.LastIndexByte(name, '/'), 0)] {
		if slices.ContainsFunc(p.policies[name].Bindings, grantsPermission) {
			return true
		}
	}
	return slices.ContainsFunc(p.policies["projects/"+project].Bindings, grantsPermission)
}

func (p *Plane) getResourceProject(resource string) string {
	parts := strings.Split(resource+"///", "/")
	if parts[1] != "_" {
		return parts[1]
	} else if number, ok := strings.CutPrefix(parts[3], sourcesBucket); ok {
		number, _, _ = strings.Cut(number, "-")
		return p.resolveProjectID(number, "")
	}
	project, _ := p.cloud.GetBucketProject(parts[3])
	return project
}

func formatMember(address string) string {
	switch {
	case address == "allUsers":
		return address
	case strings.HasSuffix(address, ".gserviceaccount.com"):
		return "serviceAccount:" + address
	}
	return "user:" + address
}

// isServiceAgent reports whether address is a Google-managed service agent.
func isServiceAgent(address string) bool { return strings.Contains(address, "@gcp-sa-") }
