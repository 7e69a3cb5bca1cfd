// Package gke is a thin client for GKE and Compute: it observes clusters, starts
// changes, and looks up operations. It has no policy, and never retries or waits.
package gke

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"net/http"
	"net/url"
	"time"

	container "cloud.google.com/go/container/apiv1"
	"google.golang.org/api/cloudresourcemanager/v1"
	"google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"

	"example.com/curfew/shared/cluster"
)

const (
	readTimeout = 10 * time.Second
	jsonQuery   = "?alt=json&prettyPrint=false"
)

// Client calls the GKE and Compute APIs.
type Client struct {
	Clusters *container.ClusterManagerClient
	Compute  *compute.Service
	Projects *cloudresourcemanager.Service

	// HTTP and URL are for direct calls to GKE's REST API.
	HTTP *http.Client
	URL  string

	// These are set by WithBatchedReads.
	clusterCount int
	zoneLists    *zoneListCoalescer
}

// callClusterAPI reads or updates a cluster as raw JSON. Google's Go client drops
// the fields that it does not know, and an exact restore needs them.
func (c *Client) callClusterAPI[Response any](ctx context.Context, method string, ref cluster.Ref, body []byte) (Response, error) {
	return c.callAPI[Response](ctx, method, c.URL+"/v1/"+ref.ResourceName()+jsonQuery, body)
}

// readFields reads the selected fields of the resource at resourceURL. Polls use it, because
// the generated clients need several times as much CPU time for a call.
func (c *Client) readFields[Response any](ctx context.Context, resourceURL, fields, pageToken string) (Response, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	query := jsonQuery + "&fields=" + url.QueryEscape(fields)
	if pageToken != "" {
		query += "&pageToken=" + url.QueryEscape(pageToken)
	}
	response, err := c.callAPI[Response](ctx, http.MethodGet, resourceURL+query, nil)
	return response, ClassifyError(err)
}

func (c *Client) callAPI[Response any](ctx context.Context, method, requestURL string, body []byte) (Response, error) {
	var result Response
	request, err := http.NewRequestWithContext(ctx, method, requestURL, bytes.NewReader(body))
	if err != nil {
		return result, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := c.HTTP.Do(request)
	if err != nil {
		return result, err
	}
	defer response.Body.Close()
	if err := googleapi.CheckResponse(response); err != nil {
		return result, err
	}
	err = json.UnmarshalRead(response.Body, &result)
	return result, err
}
