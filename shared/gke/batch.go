package gke

import (
	"context"
	"fmt"
	"sync"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/resource"
)

// BatchListThreshold is the number of clusters from which listing whole zones takes fewer calls than reading each group.
const BatchListThreshold = 4

// WithBatchedReads returns a client for observing clusterCount clusters concurrently.
// Compute allows about 1,500 reads a minute per project and region, which a few dozen
// clusters would exhaust, so they share list calls for each zone's instance groups.
func (c *Client) WithBatchedReads(clusterCount int) *Client {
	batched := *c
	batched.clusterCount, batched.zoneLists = clusterCount, &zoneListCoalescer{latest: map[projectZone]*zoneListCall{}}
	return &batched
}

type projectZone struct{ project, zone string }

// zoneListCoalescer runs at most one list call for each zone at a time.
type zoneListCoalescer struct {
	mu     sync.Mutex
	latest map[projectZone]*zoneListCall
}

// zoneListCall has the instance groups of one zone, once done is closed.
type zoneListCall struct {
	isStarted bool
	done      chan struct{}
	groups    map[string]wireGroup
	err       error
}

// readGroupsByZone is [Client.readGroups] with shared list calls.
func (c *Client) readGroupsByZone(ctx context.Context, project string, groups []*cluster.InstanceGroup) []error {
	callsByZone := map[string]*zoneListCall{}
	for _, group := range groups {
		if callsByZone[group.Zone] == nil {
			callsByZone[group.Zone] = c.joinNextZoneList(ctx, projectZone{project, group.Zone})
		}
	}
	errs := make([]error, len(groups))
	for i, group := range groups {
		call := callsByZone[group.Zone]
		<-call.done
		switch manager, isListed := call.groups[group.Name]; {
		case call.err != nil:
			errs[i] = call.err
		case !isListed:
			errs[i] = &resource.Error{Code: resource.NotFound, Message: fmt.Sprintf("zone %s has no instance group %s", group.Zone, group.Name)}
		default:
			copyGroupSizes(group, manager)
		}
	}
	return errs
}

// joinNextZoneList returns a call that has not started yet. Unlike singleflight,
// it never returns sizes from before the caller's request.
func (c *Client) joinNextZoneList(ctx context.Context, zone projectZone) *zoneListCall {
	c.zoneLists.mu.Lock()
	defer c.zoneLists.mu.Unlock()
	previous := c.zoneLists.latest[zone]
	if previous != nil && !previous.isStarted {
		return previous
	}
	next := &zoneListCall{done: make(chan struct{})}
	c.zoneLists.latest[zone] = next
	go func() {
		defer close(next.done)
		if previous != nil {
			<-previous.done
		}
		c.zoneLists.mu.Lock()
		next.isStarted = true
		c.zoneLists.mu.Unlock()
		next.groups, next.err = c.listGroups(ctx, zone)
	}()
	return next
}

// listGroups applies readTimeout to each page, because a zone can have many pages.
func (c *Client) listGroups(ctx context.Context, zone projectZone) (map[string]wireGroup, error) {
	groups := map[string]wireGroup{}
	for pageToken := ""; ; {
		page, err := c.readFields[struct {
			Items         []wireGroup `json:"items"`
			NextPageToken string      `json:"nextPageToken"`
		}](ctx, c.getGroupsURL(zone), "nextPageToken,items(name,"+groupFields+")", pageToken)
		if err != nil {
			return nil, err
		}
		for _, manager := range page.Items {
			groups[manager.Name] = manager
		}
		if page.NextPageToken == "" {
			return groups, nil
		}
		pageToken = page.NextPageToken
	}
}
