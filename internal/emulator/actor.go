package emulator

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"time"
)

// Actor simulates a user or another controller. Its GKE requests take locks, consume quota, appear in the
// audit log and can fail with an [*Error], but bypass fault injection and authorization. Its methods
// return once the operation has started.
type Actor struct {
	e    *Emulator
	name string
}

type actorKey struct{}

// NewActor returns an Actor whose caller name is name, such as dev@example.com.
func (e *Emulator) NewActor(name string) Actor { return Actor{e, name} }

// Resize sets the node count of pool to nodeCount in each zone.
func (a Actor) Resize(cluster, pool string, nodeCount int) error {
	return a.callGKE(http.MethodPost, formatPoolName(expandClusterName(cluster), pool)+":setSize", jsonObject{"nodeCount": nodeCount})
}

// ResizeGroup resizes the pool's instance group in zone through the Compute API, bypassing GKE.
func (a Actor) ResizeGroup(cluster, pool, zone string, nodeCount int) error {
	c, _ := a.e.GetCluster(cluster)
	for _, link := range c.GetPool(pool).InstanceGroupURLs {
		if getPathSegment(link, "zones") == zone {
			return a.sendRequest(http.MethodPost, fmt.Sprintf("/compute/v1/%s/resize?size=%d", link[len(computeURL):], nodeCount), nil)
		}
	}
	return newNotFound("Node pool %q of %s has no instance group in %s.", pool, cluster, zone)
}

// SetAutoscaling replaces the autoscaling settings of pool. The zero value disables autoscaling.
func (a Actor) SetAutoscaling(cluster, pool string, settings Autoscaling) error {
	return a.callGKE(http.MethodPut, expandClusterName(cluster), jsonObject{"update": jsonObject{"desiredNodePoolId": pool, "desiredNodePoolAutoscaling": settings}})
}

// SetNAP updates the node auto-provisioning (NAP) settings of cluster.
func (a Actor) SetNAP(cluster string, settings ClusterAutoscaling) error {
	return a.callGKE(http.MethodPut, expandClusterName(cluster), jsonObject{"update": jsonObject{"desiredClusterAutoscaling": settings}})
}

// SetLabels replaces a cluster's labels.
func (a Actor) SetLabels(cluster string, labels map[string]string) error {
	c, _ := a.e.GetCluster(cluster)
	return a.callGKE(http.MethodPost, expandClusterName(cluster)+":setResourceLabels", jsonObject{"resourceLabels": labels, "labelFingerprint": c.LabelFingerprint})
}

// AddPool creates pool p with p.InitialNodeCount nodes in each zone.
func (a Actor) AddPool(cluster string, p Pool) error {
	p.InstanceGroupURLs = nil
	return a.callGKE(http.MethodPost, expandClusterName(cluster)+"/nodePools", jsonObject{"nodePool": p})
}

// DeletePool deletes a pool.
func (a Actor) DeletePool(cluster, pool string) error {
	return a.callGKE(http.MethodDelete, formatPoolName(expandClusterName(cluster), pool), nil)
}

// RecreatePool deletes the pool named p.Name, then creates p, retrying on operation conflicts and quota
// errors.
func (a Actor) RecreatePool(cluster string, p Pool) error {
	if err := a.DeletePool(cluster, p.Name); err != nil {
		return err
	}
	var create func()
	create = func() {
		if err := a.AddPool(cluster, p); err != nil && (toAPIError(err).Status == "FAILED_PRECONDITION" || toAPIError(err).Code == http.StatusTooManyRequests) {
			a.e.RunAt(a.e.Now().Add(max(a.e.timings.Update, time.Second)), create)
		}
	}
	a.e.RunAt(a.e.Now().Add(a.e.timings.Resize), create)
	return nil
}

// DeleteCluster deletes a cluster.
func (a Actor) DeleteCluster(cluster string) error {
	return a.callGKE(http.MethodDelete, expandClusterName(cluster), nil)
}

// RecreateCluster deletes the cluster named c.FullName(). When the deletion completes, it adds c with a
// new ID and running VMs.
func (a Actor) RecreateCluster(c Cluster) error {
	if err := a.DeleteCluster(c.FullName()); err != nil {
		return err
	}
	c.ID, c.CreateTime = "", a.e.Now().Add(a.e.timings.Resize)
	a.e.RunAt(c.CreateTime, func() { _ = a.e.AddClusters(c) }) // Fails only if the name is already in use again.
	return nil
}

func (a Actor) callGKE(method, name string, body jsonObject) error {
	return a.sendRequest(method, "/container/v1/"+name, body)
}

func (a Actor) sendRequest(method, path string, body jsonObject) error {
	ctx := context.WithValue(context.Background(), actorKey{}, true)
	r, err := http.NewRequestWithContext(ctx, method, GetEndpoint(a.name)+path, bytes.NewReader(mustMarshal(body)))
	if err != nil {
		return err
	}
	resp, err := a.e.RoundTrip(r)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusOK {
		return nil
	}
	var errorBody struct{ Error *Error }
	if err := json.UnmarshalRead(resp.Body, &errorBody, json.MatchCaseInsensitiveNames(true)); err != nil {
		return fmt.Errorf("%s %s: %s", method, path, resp.Status)
	}
	return errorBody.Error
}

// PutObject writes an object, bypassing the per-object write rate limit.
func (a Actor) PutObject(bucket, name string, data []byte, metadata map[string]string) error {
	a.e.lock()
	defer a.e.unlock()
	b, err := a.e.findBucket(bucket)
	if err == nil {
		a.e.putObject(Call{Caller: a.name}, b, Object{Name: name, Data: bytes.Clone(data), Metadata: deepCopy(metadata)})
	}
	return err
}

// CorruptObject truncates an object's data to half its length and keeps its metadata.
func (a Actor) CorruptObject(bucket, name string) error {
	o, ok := a.e.GetObject(bucket, name)
	if !ok {
		return newObjectNotFound(bucket, name)
	}
	return a.PutObject(bucket, name, o.Data[:len(o.Data)/2], o.Metadata)
}

// DeleteObject deletes an object. A versioned bucket keeps the noncurrent versions.
func (a Actor) DeleteObject(bucket, name string) error {
	return a.removeObject(bucket, name, func(entry *objectEntry) []*objectVersion { return []*objectVersion{entry.getLiveVersion()} }, false)
}

// PurgeObject deletes an object and all its noncurrent versions.
func (a Actor) PurgeObject(bucket, name string) error {
	return a.removeObject(bucket, name, func(entry *objectEntry) []*objectVersion { return append([]*objectVersion(nil), entry.versions...) }, true)
}

func (a Actor) removeObject(bucket, name string, selectVersions func(*objectEntry) []*objectVersion, permanent bool) error {
	a.e.lock()
	defer a.e.unlock()
	b, err := a.e.findBucket(bucket)
	if err != nil {
		return err
	}
	if entry := b.entries[name]; entry == nil || !permanent && entry.getLiveVersion() == nil {
		return newObjectNotFound(bucket, name)
	}
	for _, v := range selectVersions(b.entries[name]) {
		a.e.removeVersion(Call{Caller: a.name}, b, v, permanent)
	}
	return nil
}
