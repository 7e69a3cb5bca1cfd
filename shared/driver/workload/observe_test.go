package workload

import (
	"encoding/json/v2"
	"slices"
	"testing"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/driver"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/snapshot"
)

func TestTargetAboveSizeLimitSelectsNothing(t *testing.T) {
	for count, isBlocked := range map[int]bool{maxSelectedCount: false, maxSelectedCount + 1: true} {
		var o observer
		o.observation.Resources = slices.Repeat([]snapshot.Resource{{IsSelected: true}}, count)
		o.enforceSizeLimit()
		if hasBarrier := len(o.observation.Barriers) > 0; hasBarrier != isBlocked || o.observation.Resources[0].IsSelected == isBlocked {
			t.Errorf("%d workloads gave the barriers %v, expected a blocked sleep: %t", count, o.observation.Barriers, isBlocked)
		}
	}
}

// FuzzObserve covers the objects and webhook configurations of a cluster, which its users write. It decodes data as every kind.
func FuzzObserve(f *testing.F) {
	f.Add(`{"metadata":{"namespace":"shop","name":"api","labels":{"kustomize.toolkit.fluxcd.io/name":"a"},"annotations":{"autoscaling.keda.sh/paused-replicas":"2"}},
		"spec":{"replicas":2,"scaleTargetRef":{"name":"api"},"template":{"spec":{"containers":[{"resources":{"requests":{"cpu":"250m","memory":"1e9"}}}]}}},
		"status":{"observedGeneration":"3","conditions":[{"type":"ReplicaFailure","status":"True","reason":"quota"}]}}`, `{}`)
	f.Add(`{"metadata":{"namespace":"shop","name":"api","annotations":{"curfew/exclude":"true"},"managedFields":[{"manager":"helm","operation":"Apply","fieldsV1":{"f:spec":{"f:replicas":{}}}}]}}`, `{}`)
	f.Add(`{"metadata":{"namespace":"kube-system","name":"dns"},"spec":{"instances":1,"resources":{"limits":{"cpu":-1}}}}`, `{}`)
	f.Add(`{"metadata":{"namespace":"shop","name":"policy"},"spec":{"template":{"metadata":{"labels":{"app":"policy"}}}}}`,
		`{"webhooks":[{"name":"a.example.com","clientConfig":{"service":{"namespace":"shop","name":"policy"}},"objectSelector":{"matchLabels":{"app":"policy"}},
		"rules":[{"operations":["*"],"apiGroups":["*"],"resources":["*/*"]}]}]}`)
	f.Fuzz(func(t *testing.T, data, webhookData string) {
		var decoded object
		var configuration webhookConfiguration
		if json.Unmarshal([]byte(data), &decoded) != nil || json.Unmarshal([]byte(webhookData), &configuration) != nil {
			return
		}
		o := observer{
			target: driver.Target{
				Ref:      resource.NewClusterRef(cluster.Ref{Project: "pay-dev", Location: "europe-west3", Name: "dev"}),
				Settings: &config.Target{Workloads: new(config.Workloads)}, Cluster: &cluster.Cluster{Autopilot: true},
			},
			shared:  &clusterListing{namespaces: map[string]cluster.Namespace{"shop": {}, "kube-system": {}}, webhooks: configuration.Webhooks},
			listing: new(targetListing),
		}
		for _, k := range kinds {
			decoded.kind = k
			o.listing.objects = append(o.listing.objects, new(decoded))
		}
		o.buildObservation()
		metadata := decoded.Metadata
		isProtected := metadata.Annotations["curfew/exclude"] == "true" || metadata.Namespace != "shop" || !metadata.DeletionTimestamp.IsZero()
		for _, observed := range o.observation.Resources {
			if isProtected && isChangedBySleep(observed) {
				t.Errorf("a sleep would change %s, which is excluded or being deleted", observed.Key)
			}
			if kindsByName()[observed.Kind] == nil {
				t.Errorf("%s has a kind that cannot be written", observed.Key)
			}
		}
	})
}
