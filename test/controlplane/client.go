package controlplane

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"example.com/curfew/internal/emulator/kubernetes"
)

const (
	pollInterval = 100 * time.Millisecond
	waitTimeout  = 2 * time.Minute
	// maxParallelWrites limits the concurrency of Add.
	maxParallelWrites = 16
)

// Client reads and writes the emulator's object type on any API server.
type Client struct {
	Dynamic dynamic.Interface
	// Sleep is the delay between two checks of WaitUntil. The default is time.Sleep.
	Sleep func(time.Duration)
}

// NewClient returns a Client for config.
func NewClient(t testing.TB, config *rest.Config) *Client {
	t.Helper()
	client, err := dynamic.NewForConfig(config)
	expectNoError(t, err)
	return &Client{Dynamic: client, Sleep: time.Sleep}
}

// GetResource returns the dynamic client of kind in namespace, or in all namespaces if it is empty.
func (c *Client) GetResource(kind kubernetes.Kind, namespace string) dynamic.ResourceInterface {
	return c.Dynamic.Resource(kind.GroupVersionResource()).Namespace(namespace)
}

// Add applies manifests as kubernetes.DefaultManager, and creates their missing namespaces. It does not wait
// for pods; see [Client.WaitUntilReady].
func (c *Client) Add(t testing.TB, manifests ...kubernetes.Object) {
	t.Helper()
	hasNamespace := map[string]bool{"": true}
	for _, manifest := range manifests {
		if namespace := manifest.Ref().Namespace; !hasNamespace[namespace] {
			hasNamespace[namespace] = true
			// Another manager, so that this does not remove the labels of an applied namespace.
			expectNoError(t, c.Apply(t.Context(), "namespace-creator", kubernetes.NewNamespace(namespace)))
		}
	}
	group, ctx := errgroup.WithContext(t.Context())
	group.SetLimit(maxParallelWrites)
	for _, manifest := range manifests {
		group.Go(func() error { return c.Apply(ctx, kubernetes.DefaultManager, manifest) })
	}
	expectNoError(t, group.Wait())
}

// Apply is a server-side apply that fails on a conflict.
func (c *Client) Apply(ctx context.Context, manager string, manifest kubernetes.Object) error {
	body, err := json.Marshal(manifest)
	if err == nil {
		_, err = c.Patch(ctx, manifest.Ref(), types.ApplyYAMLPatchType, string(body), metav1.PatchOptions{FieldManager: manager})
	}
	return err
}

// Patch patches ref or one of its subresources, and returns the result.
func (c *Client) Patch(ctx context.Context, ref kubernetes.Ref, patchType types.PatchType, patch string, o metav1.PatchOptions, subresource ...string) (kubernetes.Object, error) {
	result, err := c.GetResource(ref.Kind, ref.Namespace).Patch(ctx, ref.Name, patchType, []byte(patch), o, subresource...)
	if err != nil {
		return nil, fmt.Errorf("patch %s: %w", ref, err)
	}
	return toObject(result), nil
}

// Scale is "kubectl scale" with the field manager manager.
func (c *Client) Scale(t testing.TB, manager string, ref kubernetes.Ref, replicas int) {
	t.Helper()
	_, err := c.Patch(t.Context(), ref, types.MergePatchType, fmt.Sprintf(`{"spec":{"replicas":%d}}`, replicas), metav1.PatchOptions{FieldManager: manager}, "scale")
	expectNoError(t, err)
}

// Get returns the object ref, or nil if it does not exist.
func (c *Client) Get(t testing.TB, ref kubernetes.Ref) kubernetes.Object {
	t.Helper()
	result, err := c.GetResource(ref.Kind, ref.Namespace).Get(t.Context(), ref.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	expectNoError(t, err)
	return toObject(result)
}

// List returns the objects of kind in namespace, or in all namespaces if it is empty.
func (c *Client) List(t testing.TB, kind kubernetes.Kind, namespace string) []kubernetes.Object {
	t.Helper()
	list, err := c.GetResource(kind, namespace).List(t.Context(), metav1.ListOptions{})
	expectNoError(t, err)
	objects := make([]kubernetes.Object, len(list.Items))
	for i := range list.Items {
		objects[i] = toObject(&list.Items[i])
	}
	return objects
}

// toObject converts the int64 values of client-go, which With does.
func toObject(u *unstructured.Unstructured) kubernetes.Object {
	return kubernetes.Object{}.With(u.Object, "object").GetObject("object")
}

// WaitUntil polls isMet, and fails the test if it is still false after two minutes.
func (c *Client) WaitUntil(t testing.TB, description string, isMet func() bool) {
	t.Helper()
	for elapsed := time.Duration(0); !isMet(); elapsed += pollInterval {
		if elapsed >= waitTimeout || t.Failed() {
			t.Fatalf("stopped waiting after %v until %s", elapsed, description)
		}
		c.Sleep(pollInterval)
	}
}

// WaitUntilReady waits until each Deployment or StatefulSet has exactly spec.replicas pods, all Ready.
func (c *Client) WaitUntilReady(t testing.TB, workloads ...kubernetes.Object) {
	t.Helper()
	for _, workload := range workloads {
		c.WaitUntil(t, workload.Ref().String()+" is Ready", func() bool {
			o := c.Get(t, workload.Ref())
			return o.GetInt("status", "observedGeneration") == o.GetInt("metadata", "generation") &&
				o.GetReadyReplicas() == o.GetReplicas() && o.GetInt("status", "replicas") == o.GetReplicas()
		})
	}
}
