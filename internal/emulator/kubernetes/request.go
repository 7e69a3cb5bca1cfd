package kubernetes

import (
	"cmp"
	"mime"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Request is a parsed call of the Kubernetes API.
type Request struct {
	Verb                         string                      // get, list, watch, create, update, patch, delete or deletecollection
	Resource                     schema.GroupVersionResource // Resource.Resource is empty for discovery
	Namespace, Name, Subresource string

	User string
	// IsAllowedByIAM skips RBAC: GKE allows a request if either does.
	IsAllowedByIAM bool
	Body           []byte

	segments    []string
	query       url.Values
	contentType string
	userAgent   string
}

// ParseRequest parses r, whose path below the API's base URL is apiPath. It does not read the body.
func ParseRequest(r *http.Request, apiPath string) *Request {
	request := &Request{segments: strings.Split(strings.Trim(apiPath, "/"), "/"), query: r.URL.Query(), userAgent: r.UserAgent()}
	request.contentType, _, _ = mime.ParseMediaType(r.Header.Get("Content-Type")) // An invalid type is unsupported.
	var rest []string
	switch s := request.segments; {
	case s[0] == "api" && len(s) >= 2:
		request.Resource.Version, rest = s[1], s[2:]
	case s[0] == "apis" && len(s) >= 3:
		request.Resource.Group, request.Resource.Version, rest = s[1], s[2], s[3:]
	}
	if len(rest) >= 3 && rest[0] == "namespaces" {
		request.Namespace, rest = rest[1], rest[2:]
	}
	if len(rest) > 0 {
		request.Resource.Resource = rest[0]
	}
	if len(rest) > 1 {
		request.Name, request.Subresource = rest[1], path.Join(rest[2:]...)
	}
	request.Verb = request.getVerb(r.Method)
	return request
}

func (r *Request) getVerb(method string) string {
	isCollection := r.Resource.Resource != "" && r.Name == ""
	switch {
	case method == http.MethodGet && isCollection && (r.query.Get("watch") == "true" || r.query.Get("watch") == "1"):
		return "watch"
	case method == http.MethodGet && isCollection:
		return "list"
	case method == http.MethodDelete && isCollection:
		return "deletecollection"
	case method == http.MethodPost:
		return "create"
	case method == http.MethodPut:
		return "update"
	}
	return strings.ToLower(method)
}

// IsWrite reports whether r can change an object. A dry run cannot.
func (r *Request) IsWrite() bool {
	return r.Verb != "get" && r.Verb != "list" && r.Verb != "watch" && !r.isDryRun()
}

func (r *Request) isDryRun() bool { return r.query.Has("dryRun") }

// GetResourcePath returns the resource as RBAC names it, such as "deployments/scale".
func (r *Request) GetResourcePath() string { return path.Join(r.Resource.Resource, r.Subresource) }

// GetIAMPermission returns the IAM permission that allows r on GKE, such as
// container.deployments.updateScale. It is empty for discovery.
func (r *Request) GetIAMPermission() string {
	if r.Resource.Resource == "" {
		return ""
	}
	verb := r.Verb
	switch verb {
	case "patch":
		verb = "update"
	case "watch":
		verb = "list"
	}
	index := slices.IndexFunc(builtinKinds, func(kind Kind) bool { return kind.Group == r.Resource.Group && kind.Resource() == r.Resource.Resource })
	if index < 0 {
		return "container.thirdPartyObjects." + verb
	}
	if r.Subresource != "" {
		verb += strings.ToUpper(r.Subresource[:1]) + r.Subresource[1:]
	}
	name := builtinKinds[index].Kind
	return "container." + strings.ToLower(name[:1]) + name[1:] + "s." + verb
}

func (r *Request) getWriteOptions() writeOptions {
	client, _, _ := strings.Cut(r.userAgent, "/")
	return writeOptions{
		by: r.User, manager: cmp.Or(r.query.Get("fieldManager"), client, "unknown"), subresource: r.Subresource,
		isForced: r.query.Get("force") == "true", isDryRun: r.isDryRun(),
	}
}
