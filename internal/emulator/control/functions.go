package control

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	"example.com/curfew/internal/emulator"
)

const (
	sourcesBucket   = "gcf-v2-sources-"
	maxEventTimeout = 540
	// defaultMilliCPUQuota is the Cloud Run CPU quota that a new project can have.
	defaultMilliCPUQuota = 20_000
)

// cpuByMemory is the default CPU allocation of an instance.
var cpuByMemory = map[string]string{"256M": "0.1666", "256Mi": "0.1666", "512Mi": "0.3333", "1Gi": "0.5833", "2Gi": "1"}

func listRuntimes() []string { return []string{"go125", "go126", "go127"} }

// Function is one revision of a deployed function.
type Function struct {
	Project, Name string
	Revision      int
	EntryPoint    string
	Account       string
	Variables     map[string]string
	Source        fs.FS
}

// Runtime invokes a function with one message. An error causes redelivery.
type Runtime func(context.Context, Function, emulator.Message) error

type deployedFunction struct {
	function     Function
	topic        string
	trigger      *emulator.Subscription
	subscription string
}

// GetFunction returns the function with a name such as projects/P/locations/L/functions/F.
func (p *Plane) GetFunction(name string) (f Function, ok bool) {
	p.withLock(func() {
		if d := p.functions[name]; d != nil {
			f, ok = d.function, true
		}
	})
	return f, ok
}

func getServiceName(function string) string {
	return strings.Replace(function, "/functions/", "/services/", 1)
}

func (p *Plane) routeFunctions() {
	const location = "/cloudfunctions/v2/projects/{project}/locations/{location}"
	p.routeMethod("GET "+location+"/runtimes", "cloudfunctions.functions.list", func(c *call) (any, error) {
		var known []Resource
		for _, name := range listRuntimes() {
			known = append(known, Resource{"name": name, "environment": "GEN_2", "stage": "GA"})
		}
		return c.buildPage("runtimes", known)
	})
	p.routeMethod("GET "+location+"/functions", "cloudfunctions.functions.list", func(c *call) (any, error) {
		var items []Resource
		for _, region := range listRegions() {
			if where := c.PathValue("location"); where == "-" || where == region {
				items = append(items, p.listChildren("projects/"+c.project+"/locations/"+region+"/functions")...)
			}
		}
		return c.buildPage("functions", items)
	})
	p.routeMethod("POST "+location+"/functions:generateUploadUrl", "cloudfunctions.functions.sourceCodeSet", func(c *call) (any, error) {
		object := strconv.Itoa(p.nextSerial()) + ".zip"
		return Resource{"uploadUrl": emulator.GetBaseURL(c.Request) + "/gcf-v2-uploads/" + object, "storageSource": Resource{"bucket": "gcf-v2-uploads", "object": object}}, nil
	})
	p.cloud.Handle("PUT /gcf-v2-uploads/{object}", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
		if err != nil {
			emulator.WriteError(w, newInvalidError("Reading the upload: %v", err))
		}
		p.withLock(func() { p.blobs["gcf-v2-uploads/"+r.PathValue("object")] = data })
	}))
	p.routeMethod("POST "+location+"/functions", "cloudfunctions.functions.create", func(c *call) (any, error) {
		if c.name += "/" + c.query.Get("functionId"); p.GetResource(c.name) != nil {
			return nil, emulator.Errorf(http.StatusConflict, "Resource '%s' already exists.", c.name)
		}
		return p.deployFunction(c, c.body)
	})
	p.routeExisting("GET "+location+"/functions/{id}", "cloudfunctions.functions.get", func(_ *call, r Resource) (any, error) { return r, nil })
	p.routeExisting("PATCH "+location+"/functions/{id}", "cloudfunctions.functions.update", func(c *call, r Resource) (any, error) {
		return p.deployFunction(c, r.applyMask(c.query.Get("updateMask"), c.body))
	})
	p.routeExisting("DELETE "+location+"/functions/{id}", "cloudfunctions.functions.delete", func(c *call, _ Resource) (any, error) {
		p.deleteTrigger(c.name)
		p.deleteResource(c.name)
		p.deleteResource(getServiceName(c.name))
		p.deleteResource(strings.Replace(getServiceName(c.name), "/locations/", "/iap_web/cloud_run-", 1))
		return p.newDoneOperation(c, Resource{}), nil
	})
	p.routeMethod("GET "+location+"/operations/{id}", "cloudfunctions.operations.get", func(c *call) (any, error) {
		return Resource{"name": c.name, "done": true, "metadata": Resource{}}, nil
	})

	const subscription = "/pubsub/v1/projects/{project}/subscriptions/{id}"
	p.routeExisting("GET "+subscription, "pubsub.subscriptions.get", func(_ *call, r Resource) (any, error) { return r, nil })
	p.routeExisting("PATCH "+subscription, "pubsub.subscriptions.update", func(c *call, r Resource) (any, error) {
		p.putResource(c.name, r.applyMask(c.body.GetString("updateMask"), c.body.getObject("subscription")))
		return p.findResource(c)
	})
	p.routeMethod("GET /pubsub/v1/projects/{project}/topics/{id}/subscriptions", "pubsub.topics.get", func(c *call) (any, error) {
		return c.buildPage("subscriptions", slices.DeleteFunc(p.listChildNames("projects/"+c.project+"/subscriptions"), func(name string) bool {
			return p.GetResource(name)["topic"] != path.Dir(c.name)
		}))
	})
}

func (p *Plane) newDoneOperation(c *call, response Resource) Resource {
	return Resource{"name": path.Dir(path.Dir(c.name)) + "/operations/" + strconv.Itoa(p.nextSerial()), "done": true, "metadata": Resource{}, "response": response}
}

func (p *Plane) deployFunction(c *call, r Resource) (any, error) {
	r = r.withDefaults(Resource{
		"serviceConfig.timeoutSeconds": 60, "serviceConfig.maxInstanceRequestConcurrency": 1, "serviceConfig.maxInstanceCount": 100,
		"serviceConfig.availableMemory": "256M", "serviceConfig.availableCpu": cmp.Or(cpuByMemory[r.GetString("serviceConfig.availableMemory")], "0.1666"),
		"serviceConfig.ingressSettings":            "ALLOW_ALL",
		"serviceConfig.allTrafficOnLatestRevision": true, "serviceConfig.service": getServiceName(c.name),
		"name": c.name, "state": "ACTIVE", "environment": "GEN_2",
	})
	hasTrigger := r["eventTrigger"] != nil
	if hasTrigger {
		r = r.withDefaults(Resource{"eventTrigger.triggerRegion": c.PathValue("location"), "eventTrigger.retryPolicy": "RETRY_POLICY_DO_NOT_RETRY"})
	}
	if err := p.checkFunction(c, r); err != nil {
		return nil, err
	}
	source, err := p.buildSource(c, r)
	if err != nil {
		return nil, err
	}
	f := Function{
		Project: c.project, Name: path.Base(c.name), Revision: p.nextSerial(), Source: source, Variables: map[string]string{},
		EntryPoint: r.GetString("buildConfig.entryPoint"), Account: r.GetString("serviceConfig.serviceAccountEmail"),
	}
	for key, value := range r.getObject("serviceConfig.environmentVariables") {
		f.Variables[key] = fmt.Sprint(value)
	}
	p.putResource(c.name, r)
	// Google does not document whether a deploy keeps IAP enabled, so the emulator resets it.
	p.putResource(getServiceName(c.name), Resource{"name": getServiceName(c.name)})
	if hasTrigger {
		p.createTrigger(c, f, r)
	}
	return p.newDoneOperation(c, r), nil
}

func (p *Plane) checkFunction(c *call, r Resource) error {
	timeout, _ := strconv.Atoi(r.GetString("serviceConfig.timeoutSeconds"))
	maxInstances, _ := strconv.Atoi(r.GetString("serviceConfig.maxInstanceCount"))
	cpu, _ := strconv.ParseFloat(cpuByMemory[r.GetString("serviceConfig.availableMemory")], 64)
	requestedMilliCPU := maxInstances * int(math.Round(cpu*1000))
	milliCPUQuota := cmp.Or(p.getBehavior().MilliCPUQuota, defaultMilliCPUQuota)
	switch topic := r.GetString("eventTrigger.pubsubTopic"); {
	case !slices.Contains(listRegions(), c.PathValue("location")):
		return emulator.Errorf(http.StatusForbidden, "Location %s is not found or access is unauthorized.", c.PathValue("location"))
	case !slices.Contains(listRuntimes(), r.GetString("buildConfig.runtime")):
		return newInvalidError("Runtime %q is not supported.", r.GetString("buildConfig.runtime"))
	case requestedMilliCPU > milliCPUQuota:
		return newInvalidError("Quota violated: CpuAllocPerProjectRegion requested: %d allowed: %d", requestedMilliCPU, milliCPUQuota)
	case timeout > maxEventTimeout:
		return newInvalidError("The timeout for functions with an event trigger cannot exceed 540 seconds.")
	case r["eventTrigger"] != nil && !p.cloud.HasTopic(topic):
		return newInvalidError("The trigger's topic %q does not exist. The emulator supports only Pub/Sub triggers.", topic)
	}
	for _, api := range []string{"artifactregistry", "cloudbuild", "eventarc", "pubsub", "run"} {
		if err := p.checkEnabled(c.project, api); err != nil {
			return err
		}
	}
	accountFields := []string{"buildConfig.serviceAccount", "serviceConfig.serviceAccountEmail"}
	if r["eventTrigger"] != nil {
		accountFields = append(accountFields, "eventTrigger.serviceAccountEmail")
	}
	for _, field := range accountFields {
		address := path.Base(r.GetString(field))
		if p.getAccount(address) == nil {
			return newInvalidError("Service account %s does not exist. The emulator has no default accounts, so %s is required.", address, field)
		} else if err := p.cloud.Authorize(c.caller, "iam.serviceAccounts.actAs", formatAccountName(address)); err != nil {
			return err
		}
	}
	return nil
}

// buildSource checks the permissions that Cloud Build needs and returns the source.
// The [Runtime] compiles it.
func (p *Plane) buildSource(c *call, r Resource) (fs.FS, error) {
	builder, project := path.Base(r.GetString("buildConfig.serviceAccount")), "projects/"+c.project
	copied := "projects/_/buckets/" + sourcesBucket + emulator.GetProjectNumber(c.project) + "-" + c.PathValue("location") + "/objects/function-source.zip"
	if err := cmp.Or(
		p.cloud.Authorize(builder, "storage.objects.get", copied),
		p.cloud.Authorize(builder, "artifactregistry.repositories.uploadArtifacts", project),
		p.cloud.Authorize(builder, "logging.logEntries.create", project),
	); err != nil {
		return nil, newInvalidError("Could not build the function due to a missing permission on the build service account: %v", err)
	}
	bucket, object := r.GetString("buildConfig.source.storageSource.bucket"), r.GetString("buildConfig.source.storageSource.object")
	stored, _ := p.cloud.GetObject(bucket, object)
	p.withLock(func() {
		if uploaded, ok := p.blobs[bucket+"/"+object]; ok {
			stored.Data = uploaded
		}
	})
	source, err := zip.NewReader(bytes.NewReader(stored.Data), int64(len(stored.Data)))
	if err == nil {
		_, err = fs.Stat(source, "go.mod")
	}
	if err != nil {
		return nil, newInvalidError("Build failed: gs://%s/%s is not a zip with a go.mod: %v", bucket, object, err)
	}
	return source, nil
}
