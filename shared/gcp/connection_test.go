package gcp

import (
	"errors"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"

	"example.com/curfew/shared/clock"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/gcs"
	"example.com/curfew/shared/gke"
	"example.com/curfew/shared/pubsub"
)

func TestEndpointMustBeLoopback(t *testing.T) {
	for address, ok := range map[string]bool{
		"http://127.0.0.1:8085": true, "http://localhost:1/as/ci": true, "http://[::1]:1": true,
		"127.0.0.1:8085": false, "http://example.com": false, "http://127.0.0.1.example.com": false, "http://127.0.0.1@example.com": false,
	} {
		if err := CheckLoopback(address); (err == nil) != ok {
			t.Errorf("CheckLoopback(%q) = %v", address, err)
		}
	}
}

// recordingTransport records each URL and responds without opening a connection.
type recordingTransport struct{ urls []string }

func (r *recordingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	r.urls = append(r.urls, request.URL.Scheme+"://"+request.URL.Host+request.URL.Path)
	return &http.Response{StatusCode: http.StatusBadRequest, Body: io.NopCloser(strings.NewReader("{}"))}, nil
}

func TestClientsUseConfiguredEndpoint(t *testing.T) {
	for endpoint, expected := range map[string][]string{
		"": {
			"https://container.googleapis.com/v1/projects/pay/locations/us-east1/clusters/dev",
			"https://container.googleapis.com/v1/projects/pay/locations/-/clusters",
			"https://compute.googleapis.com/compute/v1/projects/pay/zones/z/instanceGroupManagers/g/resize",
			"https://cloudresourcemanager.googleapis.com/v1/projects/pay:testIamPermissions",
			"https://pubsub.googleapis.com/v1/projects/ops/topics/curfew-audit:publish",
			"https://storage.googleapis.com/storage/v1/b/ops-curfew-state/o/x",
			"https://storage.googleapis.com/upload/storage/v1/b/ops-curfew-state/o",
		},
		"http://127.0.0.1:1/me": {
			"http://127.0.0.1:1/me/container/v1/projects/pay/locations/us-east1/clusters/dev",
			"http://127.0.0.1:1/me/container/v1/projects/pay/locations/-/clusters",
			"http://127.0.0.1:1/me/compute/v1/projects/pay/zones/z/instanceGroupManagers/g/resize",
			"http://127.0.0.1:1/me/cloudresourcemanager/v1/projects/pay:testIamPermissions",
			"http://127.0.0.1:1/me/pubsub/v1/projects/ops/topics/curfew-audit:publish",
			"http://127.0.0.1:1/me/storage/v1/b/ops-curfew-state/o/x",
			"http://127.0.0.1:1/me/upload/storage/v1/b/ops-curfew-state/o",
		},
	} {
		ctx, calls, ref := t.Context(), new(recordingTransport), cluster.Ref{Project: "pay", Location: "us-east1", Name: "dev"}
		s, err := New(ctx, "ops", Connection{&http.Client{Transport: calls}, endpoint}, clock.System{}, slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		errs := []error{
			getError(s.GKE.ObserveCluster(ctx, ref)),
			getError(s.GKE.ListClusters(ctx, "pay")),
			getError(s.GKE.StartChange(ctx, ref, cluster.Change{Kind: cluster.ResizeGroup, Zone: "z", Group: "g"}, "id")),
			getError(s.GKE.ListMissingPermissions(ctx, "pay", gke.ListWakePermissions())),
			getError(s.Publisher.Publish(ctx, deployment.Audit, pubsub.Message{})),
			getError(s.State.Stat(ctx, "x")),
			getError(s.State.Write(ctx, gcs.Object{Name: "x"}, "text/plain", nil)),
		}
		if !slices.Equal(calls.urls, expected) {
			t.Errorf("called\n%s\nexpected\n%s\n%v", strings.Join(calls.urls, "\n"), strings.Join(expected, "\n"), errors.Join(errs...))
		}
	}
}

func getError[T any](_ T, err error) error { return err }
