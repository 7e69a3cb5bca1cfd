package control

import (
	"net/http"
	"path"
	"strconv"

	"example.com/curfew/internal/emulator"
)

const (
	iapAnnotation          = "run.googleapis.com/iap-enabled"
	invokerCheckAnnotation = "run.googleapis.com/invoker-iam-disabled"
)

// routeRun serves the Cloud Run services of functions, and what IAP needs to protect one.
func (p *Plane) routeRun() {
	const service = "/run/v2/projects/{project}/locations/{location}/services/{id}"
	p.routeExisting("GET "+service, "run.services.get", func(_ *call, r Resource) (any, error) { return r, nil })
	p.routeExisting("PATCH "+service, "run.services.update", func(c *call, r Resource) (any, error) {
		p.putResource(c.name, r.applyMask(c.query.Get("updateMask"), c.body))
		return p.newDoneOperation(c, p.GetResource(c.name)), nil
	})

	// gcloud uses the Knative API, in which only the host name has the region.
	const knative = "/run/apis/serving.knative.dev/v1/namespaces/{project}/services/{id}"
	p.routeMethod("GET "+knative, "", func(c *call) (any, error) { return p.serveKnative(c, "run.services.get") })
	p.routeMethod("PUT "+knative, "", func(c *call) (any, error) { return p.serveKnative(c, "run.services.update") })

	const policy = "/iap/v1/projects/{project}/iap_web/{location}/services/{id}"
	p.routeMethod("POST "+policy+":getIamPolicy", "iap.webServices.getIamPolicy", p.getIAMPolicy)
	p.routeMethod("POST "+policy+":setIamPolicy", "iap.webServices.setIamPolicy", p.setIAMPolicy)

	const identity = "/workloadidentity/v1/projects/{project}/locations/{location}"
	newOperation := func(c *call) Resource {
		agent := Resource{"serviceProducer": "iap.googleapis.com", "principal": "serviceAccount:service-" + emulator.GetProjectNumber(c.project) + "@gcp-sa-iap.iam.gserviceaccount.com"}
		return Resource{"name": "projects/" + c.project + "/locations/global/operations/1", "done": true, "response": Resource{"serviceAgents": []Resource{agent}}}
	}
	p.routeMethod("POST "+identity+"/serviceProducers/{id}:generateServiceAgents", "workloadidentity.serviceAgents.create", func(c *call) (any, error) {
		p.putResource(getAgentName(c.project, c.PathValue("id")), Resource{})
		return newOperation(c), nil
	})
	p.routeMethod("GET "+identity+"/operations/{id}", "", func(c *call) (any, error) { return newOperation(c), nil })
}

// getAgentName returns the resource whose existence stands for the service agent of service.
func getAgentName(project, service string) string {
	return "projects/" + project + "/services/" + service + "/agent"
}

// serveKnative reads a service, or updates the two annotations that the emulator models.
func (p *Plane) serveKnative(c *call, permission string) (any, error) {
	for _, region := range listRegions() {
		name := "projects/" + c.project + "/locations/" + region + "/services/" + c.PathValue("id")
		service := p.GetResource(name)
		if service == nil {
			continue
		}
		if err := p.cloud.Authorize(c.caller, permission, name); err != nil {
			return nil, err
		}
		if c.Method == http.MethodPut {
			annotations := c.body.getObject("metadata.annotations")
			service = service.withField("iapEnabled", annotations[iapAnnotation] == "true").withField("invokerIamDisabled", annotations[invokerCheckAnnotation] == "true")
			p.putResource(name, service)
			p.withLock(func() { p.changes = append(p.changes, c.Method+" "+c.URL.Path) })
		}
		return toKnative(c.project, region, service), nil
	}
	return nil, newNotFoundError(c.PathValue("id"))
}

func toKnative(project, region string, service Resource) Resource {
	id := path.Base(service.GetString("name"))
	var conditions []Resource
	for _, condition := range []string{"Ready", "ConfigurationsReady", "RoutesReady"} {
		conditions = append(conditions, Resource{"type": condition, "status": "True"})
	}
	traffic := []Resource{{"latestRevision": true, "percent": 100}}
	return Resource{
		"apiVersion": "serving.knative.dev/v1", "kind": "Service",
		"metadata": Resource{
			"name": id, "namespace": emulator.GetProjectNumber(project), "generation": 1, "labels": Resource{"cloud.googleapis.com/location": region},
			"annotations": Resource{
				iapAnnotation: strconv.FormatBool(service["iapEnabled"] == true), invokerCheckAnnotation: strconv.FormatBool(service["invokerIamDisabled"] == true),
			},
		},
		"spec": Resource{"traffic": traffic, "template": Resource{"metadata": Resource{}, "spec": Resource{"containers": []Resource{{"image": id}}}}},
		"status": Resource{
			"observedGeneration": 1, "conditions": conditions, "traffic": traffic, "url": "https://" + id + ".run.invalid",
			"latestReadyRevisionName": id + "-00001", "latestCreatedRevisionName": id + "-00001",
		},
	}
}
