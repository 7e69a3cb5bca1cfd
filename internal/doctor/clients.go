package doctor

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"net/http"
	"time"

	"google.golang.org/api/cloudfunctions/v2"
	"google.golang.org/api/cloudresourcemanager/v1"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/iam/v1"
	"google.golang.org/api/iap/v1"
	"google.golang.org/api/logging/v2"
	"google.golang.org/api/monitoring/v3"
	"google.golang.org/api/pubsub/v1"
	"google.golang.org/api/run/v1"
	runv2 "google.golang.org/api/run/v2"
	"google.golang.org/api/secretmanager/v1"
	"google.golang.org/api/serviceusage/v1"
	"google.golang.org/api/storage/v1"

	"example.com/curfew/internal/scheduler"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/gcp"
)

const callTimeout = 30 * time.Second

// clients is separate from [gcp.Services] so that the deployed functions do not link these APIs.
type clients struct {
	functions       *cloudfunctions.Service
	iam             *iam.Service
	iap             *iap.Service
	logging         *logging.Service
	monitoring      *monitoring.Service
	pubsub          *pubsub.Service
	resourceManager *cloudresourcemanager.Service
	run             *run.APIService
	services        *runv2.Service // version 1 reads a service only at a regional endpoint
	scheduler       *scheduler.Client
	secretManager   *secretmanager.Service
	serviceUsage    *serviceusage.Service
	storage         *storage.Service
}

func newClients(ctx context.Context, conn gcp.Connection, project deployment.Project) (c clients, err error) {
	conn.HTTP = new(*conn.HTTP)
	conn.HTTP.Timeout = callTimeout
	var errs [13]error
	c.functions, errs[0] = cloudfunctions.NewService(ctx, conn.GetClientOptions("cloudfunctions", "/")...)
	c.iam, errs[1] = iam.NewService(ctx, conn.GetClientOptions("iam", "/")...)
	c.logging, errs[2] = logging.NewService(ctx, conn.GetClientOptions("logging", "/")...)
	c.monitoring, errs[3] = monitoring.NewService(ctx, conn.GetClientOptions("monitoring", "/")...)
	c.pubsub, errs[4] = pubsub.NewService(ctx, conn.GetClientOptions("pubsub", "/")...)
	c.resourceManager, errs[5] = cloudresourcemanager.NewService(ctx, conn.GetClientOptions("cloudresourcemanager", "/")...)
	c.run, errs[6] = run.NewService(ctx, conn.GetClientOptions("run", "/")...)
	c.scheduler, errs[7] = scheduler.NewClient(ctx, conn, project)
	c.secretManager, errs[8] = secretmanager.NewService(ctx, conn.GetClientOptions("secretmanager", "/")...)
	c.serviceUsage, errs[9] = serviceusage.NewService(ctx, conn.GetClientOptions("serviceusage", "/")...)
	c.storage, errs[10] = storage.NewService(ctx, conn.GetClientOptions("storage", "/v1/")...)
	c.iap, errs[11] = iap.NewService(ctx, conn.GetClientOptions("iap", "/")...)
	c.services, errs[12] = runv2.NewService(ctx, conn.GetClientOptions("run", "/")...)
	return c, errors.Join(errs[:]...)
}

// collectPages returns the items of every page. forEachPage is the Pages method of a list call.
func collectPages[Page, Item any](ctx context.Context, forEachPage func(context.Context, func(*Page) error) error, getItems func(*Page) []Item) (items []Item, err error) {
	err = forEachPage(ctx, func(page *Page) error {
		items = append(items, getItems(page)...)
		return nil
	})
	return items, err
}

// getOrZero dereferences an optional field of an API response.
func getOrZero[T any](field *T) T { return *cmp.Or(field, new(T)) }

// getError discards the response of an API call.
func getError[Response any](_ Response, err error) error { return err }

// isAPIDisabled reports whether err means that the API is disabled in curfew's project, which
// therefore has no resources of that API. The same error for a quota project implies nothing.
func (in *Inspector) isAPIDisabled(err error) bool {
	_, project := gcp.GetDisabledAPI(err)
	return project != "" && (project == string(in.Project) || project == in.projectNumber)
}

// DescribeError returns the message of a Google API error without the response body.
func DescribeError(err error) string {
	if apiErr, ok := errors.AsType[*googleapi.Error](err); ok {
		return cmp.Or(apiErr.Message, http.StatusText(apiErr.Code))
	}
	return err.Error()
}

// encodeJSON encodes a generated API type, which cannot fail.
func encodeJSON(resource json.Marshaler) string {
	data, _ := json.Marshal(resource, jsontext.AllowInvalidUTF8(true))
	return string(data)
}
