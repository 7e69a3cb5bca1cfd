package workload

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/kube"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/snapshot"
)

var (
	jobResource         = kube.Resource{Group: "batch", Version: "v1", Plural: "jobs"}
	serviceResource     = kube.Resource{Version: "v1", Plural: "services"}
	podResource         = kube.Resource{Version: "v1", Plural: "pods"}
	mutatingWebhooks    = kube.Resource{Group: "admissionregistration.k8s.io", Version: "v1", Plural: "mutatingwebhookconfigurations"}
	validatingWebhooks  = kube.Resource{Group: "admissionregistration.k8s.io", Version: "v1", Plural: "validatingwebhookconfigurations"}
	errKindNotInstalled = &resource.Error{Code: resource.NotFound, Message: "the kind is not installed"}
)

// clusterListing has the cluster-wide reads, which the targets of one cluster share. It is not modified after it is read.
type clusterListing struct {
	namespaces map[string]cluster.Namespace
	webhooks   []webhook
	// serviceSelectors has the Services in the namespaces that webhooks name. It is nil if the caller may not list them.
	serviceSelectors map[objectRef]map[string]string
	gaps             []snapshot.Gap
}

// newGap returns the gap that a failed list leaves. kindName is that of the stored resources in it, if there can be any.
func newGap(kindName string, r kube.Resource, err error) snapshot.Gap {
	return snapshot.Gap{Kind: cmp.Or(kindName, r.Plural), Message: fmt.Sprintf("cannot list %s: %v", r, err)}
}

func readClusterListing(ctx context.Context, connection kube.Connection) *clusterListing {
	var namespaces []cluster.Namespace
	var configurations [2][]*webhookConfiguration
	var errs [3]error
	resources := [...]kube.Resource{mutatingWebhooks, validatingWebhooks, kube.Namespaces}
	var calls sync.WaitGroup
	for i := range configurations {
		calls.Go(func() {
			configurations[i], errs[i] = connection.List[webhookConfiguration](ctx, resources[i], kube.Query{})
		})
	}
	namespaces, errs[2] = connection.ListNamespaces(ctx)
	calls.Wait()

	listing := &clusterListing{namespaces: make(map[string]cluster.Namespace, len(namespaces))}
	for i, err := range errs {
		if err != nil {
			listing.gaps = append(listing.gaps, newGap("", resources[i], err))
		}
	}
	for _, namespace := range namespaces {
		listing.namespaces[namespace.Name] = namespace
	}
	for _, configuration := range slices.Concat(configurations[:]...) {
		listing.webhooks = append(listing.webhooks, configuration.Webhooks...)
	}
	listing.readServices(ctx, connection)
	return listing
}

func (l *clusterListing) readServices(ctx context.Context, connection kube.Connection) {
	type service struct {
		kube.Object
		Spec struct {
			Selector map[string]string `json:"selector"`
		} `json:"spec"`
	}
	selectors, isRead := map[objectRef]map[string]string{}, map[string]bool{"": true}
	for _, hook := range l.webhooks {
		namespace := hook.ClientConfig.Service.Namespace
		if isRead[namespace] {
			continue
		}
		isRead[namespace] = true
		services, err := connection.List[service](ctx, serviceResource, kube.Query{Namespace: namespace})
		if err != nil {
			if resource.GetErrorCode(err) != resource.PermissionDenied {
				l.gaps = append(l.gaps, newGap("", serviceResource, err))
			}
			return
		}
		for _, s := range services {
			selectors[objectRef{namespace, s.Metadata.Name}] = s.Spec.Selector
		}
	}
	l.serviceSelectors = selectors
}

func (l *clusterListing) getNamespaceLabels(name string) map[string]string {
	return l.namespaces[name].Labels
}

type job struct {
	kube.Object
	Status struct {
		Active int `json:"active"`
	} `json:"status"`
}

// targetListing has the objects of one target's namespace, or of all namespaces for a cluster.
type targetListing struct {
	objects []*object
	jobs    []*job
	gaps    []snapshot.Gap
	// forbiddenKinds are the optional kinds that the caller may not list, and missingKinds those that are not installed.
	forbiddenKinds, missingKinds []*kind
}

// readTargetListing fails only if no kind can be listed. It takes the kinds in knownMissing as not installed.
func readTargetListing(ctx context.Context, connection kube.Connection, namespace string, knownMissing []*kind) (*targetListing, error) {
	query := kube.Query{Namespace: namespace}
	objects, errs := make([][]*object, len(kinds)), make([]error, len(kinds))
	var calls sync.WaitGroup
	for i, k := range kinds {
		if slices.Contains(knownMissing, k) {
			errs[i] = errKindNotInstalled
			continue
		}
		calls.Go(func() { objects[i], errs[i] = connection.List[object](ctx, k.Resource, query) })
	}
	jobs, jobsErr := connection.List[job](ctx, jobResource, query)
	calls.Wait()
	if !slices.Contains(errs, nil) {
		return nil, fmt.Errorf("cannot list %s: %w", kinds[0].Resource, errs[0])
	}

	listing := &targetListing{objects: slices.Concat(objects...), jobs: jobs}
	if jobsErr != nil {
		listing.gaps = append(listing.gaps, newGap("", jobResource, jobsErr))
	}
	for i, k := range kinds {
		for _, o := range objects[i] {
			o.kind = k
		}
		if errs[i] != nil {
			listing.addFailedKind(k, errs[i])
		}
	}
	return listing, nil
}

func (l *targetListing) addFailedKind(k *kind, err error) {
	gap := newGap(k.name, k.Resource, err)
	switch code := resource.GetErrorCode(err); {
	case code == resource.NotFound && k.isCustom:
		l.missingKinds = append(l.missingKinds, k)
		return
	case code == resource.PermissionDenied && k.integration != "":
		l.forbiddenKinds, gap.IsOptional = append(l.forbiddenKinds, k), true
	}
	l.gaps = append(l.gaps, gap)
	if fluxKind := fluxKinds[k]; fluxKind != nil {
		gap.Kind = fluxKind.name
		l.gaps = append(l.gaps, gap)
	}
}
