package control

import (
	"encoding/base64"
	"encoding/json/v2"
	"maps"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	"example.com/curfew/internal/emulator"
)

// Policy is a resource's IAM policy.
type Policy struct {
	Version  int       `json:"version"`
	Etag     string    `json:"etag"`
	Bindings []Binding `json:"bindings,omitempty"`
}

// Binding grants a role to members.
type Binding struct {
	Role      string   `json:"role"`
	Members   []string `json:"members"`
	Condition struct {
		Title       string `json:"title"`
		Description string `json:"description,omitzero"`
		Expression  string `json:"expression"`
	} `json:"condition,omitzero"`
}

// ListPolicies returns the non-empty IAM policies of existing resources, by resource name.
func (p *Plane) ListPolicies() (items map[string]Policy) {
	p.withLock(func() { items = maps.Clone(p.policies) })
	maps.DeleteFunc(items, func(name string, policy Policy) bool { return len(policy.Bindings) == 0 || !p.hasResource(name) })
	return items
}

// Grant binds role to a user or service account on resource.
func (p *Plane) Grant(resource, role, address string) { p.GrantIf(resource, role, address, "", "") }

// GrantIf is like [Plane.Grant] with an IAM condition.
func (p *Plane) GrantIf(resource, role, address, title, expression string) {
	b := Binding{Role: role, Members: []string{formatMember(address)}}
	b.Condition.Title, b.Condition.Expression = title, expression
	p.withLock(func() { p.setPolicy(resource, append(slices.Clone(p.policies[resource].Bindings), b)) })
}

// Revoke removes all bindings of address on resource.
func (p *Plane) Revoke(resource, address string) {
	p.withLock(func() {
		bindings := slices.Clone(p.policies[resource].Bindings)
		for i, b := range bindings {
			bindings[i].Members = slices.DeleteFunc(slices.Clone(b.Members), func(m string) bool { return m == formatMember(address) })
		}
		p.setPolicy(resource, bindings)
	})
}

// setPolicy must be called with mu held.
func (p *Plane) setPolicy(resource string, bindings []Binding) {
	p.serial++
	policy := Policy{Version: 1, Etag: base64.StdEncoding.EncodeToString([]byte(strconv.Itoa(100000 + p.serial)))}
	for _, b := range bindings {
		if b.Condition.Expression != "" {
			policy.Version = 3
		}
		if len(b.Members) > 0 {
			policy.Bindings = append(policy.Bindings, b)
		}
	}
	p.policies[resource] = policy
}

// getPolicy must be called with mu held.
func (p *Plane) getPolicy(resource string) Policy {
	if policy, ok := p.policies[resource]; ok {
		return policy
	}
	return Policy{Version: 1, Etag: "ACAB"}
}

func (p *Plane) hasResource(name string) bool {
	if bucket, ok := strings.CutPrefix(name, "projects/_/buckets/"); ok {
		_, exists := p.cloud.GetBucketProject(bucket)
		return exists
	}
	// The IAP resource of a Cloud Run service exists with that service.
	return p.GetResource(strings.Replace(name, "/iap_web/cloud_run-", "/locations/", 1)) != nil || p.cloud.HasTopic(name)
}

func (p *Plane) routePolicies() {
	for resource, permission := range map[string]string{
		"/pubsub/v1/projects/{project}/topics/{id}":                     "pubsub.topics",
		"/secretmanager/v1/projects/{project}/secrets/{id}":             "secretmanager.secrets",
		"/run/v1/projects/{project}/locations/{location}/services/{id}": "run.services",
	} {
		p.routeMethod("GET "+resource+":getIamPolicy", permission+".getIamPolicy", p.getIAMPolicy)
		p.routeMethod("POST "+resource+":setIamPolicy", permission+".setIamPolicy", p.setIAMPolicy)
	}
	p.routeMethod("POST /cloudresourcemanager/v1/projects/{project}:getIamPolicy", "resourcemanager.projects.getIamPolicy", p.getIAMPolicy)
	p.routeMethod("POST /cloudresourcemanager/v1/projects/{project}:setIamPolicy", "resourcemanager.projects.setIamPolicy", p.setIAMPolicy)
	p.routeMethod("GET /storage/v1/b/{bucket}/iam", "storage.buckets.getIamPolicy", p.getIAMPolicy)
	p.routeMethod("PUT /storage/v1/b/{bucket}/iam", "storage.buckets.setIamPolicy", func(c *call) (any, error) {
		c.body = Resource{"policy": c.body}
		return p.setIAMPolicy(c)
	})
}

func (p *Plane) getIAMPolicy(c *call) (policy any, err error) {
	if !p.hasResource(c.name) {
		return nil, newNotFoundError(c.name)
	}
	p.withLock(func() { policy = p.getPolicy(c.name) })
	return policy, nil
}

func (p *Plane) setIAMPolicy(c *call) (stored any, err error) {
	if !p.hasResource(c.name) {
		return nil, newNotFoundError(c.name)
	}
	var policy Policy
	if data, err := json.Marshal(c.body["policy"]); err != nil || json.Unmarshal(data, &policy) != nil {
		return nil, newInvalidError("The policy is malformed.")
	}
	for _, b := range policy.Bindings {
		if err := p.checkBinding(c.name, b); err != nil {
			return nil, err
		}
	}
	p.withLock(func() {
		if policy.Etag != "" && policy.Etag != p.getPolicy(c.name).Etag {
			conflict := emulator.Errorf(http.StatusConflict, "There were concurrent policy changes. Please retry the whole read-modify-write with exponential backoff.")
			conflict.Status, err = "ABORTED", conflict
			return
		}
		p.setPolicy(c.name, policy.Bindings)
		stored = p.getPolicy(c.name)
	})
	return stored, err
}

func (p *Plane) checkBinding(resource string, b Binding) error {
	isProjectRole := path.Dir(b.Role) == "projects/"+p.getResourceProject(resource)+"/roles" && p.GetResource(b.Role) != nil
	if !isProjectRole && ListPredefinedPermissions(b.Role) == nil {
		return newInvalidError("Role (%s) does not exist in the resource's hierarchy.", b.Role)
	}
	if !b.hasSupportedCondition() {
		return newInvalidError("The condition is invalid or unsupported: the emulator supports resource.name.startsWith, resource.name in, and ||.")
	}
	for _, m := range b.Members {
		address, isAccount := strings.CutPrefix(m, "serviceAccount:")
		isMissingAgent := strings.Contains(address, "@gcp-sa-iap.") && p.GetResource(getAgentName(p.getResourceProject(resource), "iap.googleapis.com")) == nil
		if isAccount && !isServiceAgent(address) && p.getAccount(address) == nil || isMissingAgent {
			return newInvalidError("Service account %s does not exist.", address)
		}
	}
	return nil
}
