package kubernetes

import (
	"path"
	"strings"
)

// serveDiscovery serves the documents that list the API's groups and resources, which kubectl needs.
func (s *Server) serveDiscovery(r *Request) ([]byte, error) {
	if r.Verb != "get" {
		return nil, errNoResource
	}
	switch path.Join(r.segments...) {
	case "version":
		return mustMarshal(tree{"major": "1", "minor": "34", "gitVersion": "v1.34.0-emulator"}), nil
	case "api":
		return mustMarshal(tree{"kind": "APIVersions", "versions": []string{"v1"}}), nil
	case "apis":
		return mustMarshal(tree{"kind": "APIGroupList", "apiVersion": "v1", "groups": s.listGroups()}), nil
	}
	var resources []tree
	for _, kind := range s.listKinds() {
		if kind.Group != r.Resource.Group || kind.Version != r.Resource.Version {
			continue
		}
		resources = append(resources, tree{
			"name": kind.Resource(), "singularName": strings.ToLower(kind.Kind), "kind": kind.Kind, "namespaced": kind.isNamespaced(),
			"verbs": []string{"create", "delete", "get", "list", "patch", "update"},
		})
		if kind.isScalable() {
			resources = append(resources, tree{
				"name": kind.Resource() + "/scale", "group": "autoscaling", "version": "v1", "kind": "Scale", "namespaced": true, "verbs": []string{"get", "patch", "update"},
			})
		}
	}
	if len(resources) == 0 {
		return nil, errNoResource
	}
	return mustMarshal(tree{"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": r.Resource.GroupVersion().String(), "resources": resources}), nil
}

// listGroups returns the named groups, each with its first version.
func (s *Server) listGroups() []tree {
	var groups []tree
	previousGroup := ""
	for _, kind := range s.listKinds() {
		if kind.Group != previousGroup {
			version := tree{"groupVersion": kind.getAPIVersion(), "version": kind.Version}
			groups, previousGroup = append(groups, tree{"name": kind.Group, "versions": []tree{version}, "preferredVersion": version}), kind.Group
		}
	}
	return groups
}
