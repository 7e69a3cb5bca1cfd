package kube

import (
	"context"
	"encoding/json/v2"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"example.com/curfew/shared/resource"
)

const (
	pageSize = 500
	// MaxListSize is the number of objects beyond which a list fails, which bounds the memory of an invocation.
	MaxListSize = 50_000
	pageTimeout = 30 * time.Second
)

// Resource identifies a collection of the API.
type Resource struct {
	Group   string // empty for the core group
	Version string
	Plural  string
}

// String returns the name that kubectl accepts, such as "deployments.apps".
func (r Resource) String() string {
	if r.Group == "" {
		return r.Plural
	}
	return r.Plural + "." + r.Group
}

// newRequest disables client-go's retries: the next reconciliation retries, using the injected clock.
func (c Connection) newRequest(method string, r Resource, namespace string) *rest.Request {
	prefix := []string{"apis", r.Group, r.Version}
	if r.Group == "" {
		prefix = []string{"api", r.Version}
	}
	return c.rest.Verb(method).AbsPath(prefix...).NamespaceIfScoped(namespace, namespace != "").Resource(r.Plural).
		SetHeader("User-Agent", FieldManager).MaxRetries(0)
}

// Query selects the objects of a list.
type Query struct {
	Namespace     string // empty for all namespaces
	LabelSelector string
}

// List returns the objects of a collection, each decoded into a T. All pages are from one consistent snapshot.
func (c Connection) List[T any](ctx context.Context, r Resource, query Query) ([]*T, error) {
	var items []*T
	for continueToken := ""; ; {
		request := c.newRequest("GET", r, query.Namespace).Param("limit", strconv.Itoa(pageSize))
		if query.LabelSelector != "" {
			request.Param("labelSelector", query.LabelSelector)
		}
		if continueToken != "" {
			request.Param("continue", continueToken)
		}
		var page struct {
			Kind     string `json:"kind"`
			Metadata struct {
				Continue string `json:"continue"`
			} `json:"metadata"`
			Items []*T `json:"items"`
		}
		if err := readPage(ctx, request, &page); err != nil {
			return nil, classifyError(err)
		}
		// An empty list means that stored workloads were deleted, so no other response may pass for one.
		if page.Kind == "" {
			return nil, resource.NewErrorf(resource.OutcomeUnknown, "the response for %s is not a Kubernetes list", r)
		}
		items, continueToken = append(items, page.Items...), page.Metadata.Continue
		if len(items) > MaxListSize {
			return nil, resource.NewErrorf(resource.InvalidRequest, "the cluster has more than %d %s, which is curfew's limit", MaxListSize, r)
		}
		if continueToken == "" {
			return items, nil
		}
	}
}

func readPage[T any](ctx context.Context, request *rest.Request, page *T) error {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	body, err := request.Stream(ctx)
	if err != nil {
		return err
	}
	defer body.Close()
	return json.UnmarshalRead(body, page)
}

// Patch is a write to one object.
type Patch struct {
	Resource                     Resource
	Namespace, Name, Subresource string
	// IsApply selects a server-side apply that takes over conflicting fields. The default is a JSON merge patch.
	IsApply  bool
	IsDryRun bool
}

// Patch sends body as JSON, and returns the object's new resourceVersion.
func (c Connection) Patch[T any](ctx context.Context, patch Patch, body T) (resourceVersion string, err error) {
	data, err := json.Marshal(body)
	if err != nil {
		return "", resource.NewErrorf(resource.InvalidRequest, "encoding the patch: %w", err)
	}
	request := c.newRequest("PATCH", patch.Resource, patch.Namespace).Name(patch.Name).SubResource(patch.Subresource).
		SetHeader("Content-Type", string(types.MergePatchType)).Param("fieldManager", FieldManager).Body(data)
	if patch.IsApply {
		request.SetHeader("Content-Type", string(types.ApplyPatchType)).Param("force", "true")
	}
	if patch.IsDryRun {
		request.Param("dryRun", "All")
	}
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return "", classifyError(err)
	}
	data, _ = result.Raw() // Error has returned its error
	var response struct {
		Metadata struct {
			ResourceVersion string `json:"resourceVersion"`
		} `json:"metadata"`
	}
	err = json.Unmarshal(data, &response)
	return response.Metadata.ResourceVersion, classifyError(err)
}
