package kube

import (
	"context"

	"example.com/curfew/shared/cluster"
)

// Namespaces is the collection of namespaces.
var Namespaces = Resource{Version: "v1", Plural: "namespaces"}

// ListNamespaces returns the namespaces of a cluster, including those that are being deleted.
func (c *Client) ListNamespaces(ctx context.Context, metadata cluster.Metadata) ([]cluster.Namespace, error) {
	connection, err := c.Connect(metadata)
	if err != nil {
		return nil, err
	}
	return connection.ListNamespaces(ctx)
}

// ListNamespaces returns the cluster's namespaces, including those that are being deleted.
func (c Connection) ListNamespaces(ctx context.Context) ([]cluster.Namespace, error) {
	items, err := c.List[Object](ctx, Namespaces, Query{})
	if err != nil {
		return nil, err
	}
	namespaces := make([]cluster.Namespace, len(items))
	for i, item := range items {
		m := item.Metadata
		namespaces[i] = cluster.Namespace{Name: m.Name, UID: m.UID, Labels: m.Labels, Created: m.CreationTimestamp, IsExcluded: m.IsExcluded()}
	}
	return namespaces, nil
}
