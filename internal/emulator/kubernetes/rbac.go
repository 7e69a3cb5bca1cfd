package kubernetes

import (
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Rule grants Verbs on Resources, such as "cronjobs" or "cronjobs/status", of APIGroups.
type Rule struct {
	APIGroups []string `json:"apiGroups"`
	Resources []string `json:"resources"`
	Verbs     []string `json:"verbs"`
}

// NewGrant returns a ClusterRole with rules, and a ClusterRoleBinding that grants it to users.
func NewGrant(name string, users []string, rules ...Rule) []Object {
	var subjects []any
	for _, user := range users {
		subjects = append(subjects, tree{"apiGroup": rbacGroup, "kind": "User", "name": user})
	}
	return []Object{
		NewObject(ClusterRole, "", name).With(rules, "rules"),
		NewObject(ClusterRoleBinding, "", name).With(subjects, "subjects").With(tree{"apiGroup": rbacGroup, "kind": ClusterRole.Kind, "name": name}, "roleRef"),
	}
}

// authorizeRBAC returns a 403 error unless a stored binding grants the request to its user.
func (s *Server) authorizeRBAC(r *Request) error {
	bindings := s.list(ClusterRoleBinding, "")
	scope := "at the cluster scope"
	if r.Namespace != "" {
		bindings, scope = slices.Concat(bindings, s.list(RoleBinding, r.Namespace)), fmt.Sprintf("in the namespace %q", r.Namespace)
	}
	isUser := func(subject Object) bool { return subject["kind"] == "User" && subject["name"] == r.User }
	isGranting := func(rule Object) bool {
		return rule.matchesList("verbs", r.Verb) && rule.matchesList("apiGroups", r.Resource.Group) && rule.matchesList("resources", r.GetResourcePath()) &&
			(rule["resourceNames"] == nil || rule.matchesList("resourceNames", r.Name))
	}
	for _, binding := range bindings {
		roleRef := Ref{Kind: ClusterRole, Name: binding.object.GetString("roleRef", "name")}
		if binding.object.GetString("roleRef", "kind") == Role.Kind {
			roleRef.Kind, roleRef.Namespace = Role, binding.ref.Namespace
		}
		role := s.find(roleRef)
		if role != nil && slices.ContainsFunc(binding.object.GetList("subjects"), isUser) && slices.ContainsFunc(role.object.GetList("rules"), isGranting) {
			return nil
		}
	}
	return apierrors.NewForbidden(r.Resource.GroupResource(), r.Name, fmt.Errorf("User %q cannot %s resource %q in API group %q %s: requires one of [%q] permission(s)", //nolint:staticcheck // Kubernetes' message
		r.User, r.Verb, r.GetResourcePath(), r.Resource.Group, scope, r.GetIAMPermission()))
}
