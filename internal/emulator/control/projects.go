package control

import (
	"net/http"
	"path"
	"slices"
	"strings"

	"example.com/curfew/internal/emulator"
)

func listRegions() []string {
	return []string{"asia-south1", "europe-north1", "europe-west1", "europe-west3", "us-central1", "us-east1"}
}

// AddProject creates a project with the APIs that Google enables by default.
func (p *Plane) AddProject(id string, owners ...string) {
	p.putResource("projects/"+id, Resource{"projectId": id, "name": id, "projectNumber": emulator.GetProjectNumber(id), "lifecycleState": "ACTIVE"})
	for _, api := range []string{"logging", "monitoring", "storage"} {
		p.setService(id, api+".googleapis.com", "ENABLED")
	}
	for _, owner := range owners {
		p.Grant("projects/"+id, "roles/owner", owner)
	}
}

// resolveProjectID converts a project number, or the wildcard "-" in the name of account, to a project ID.
func (p *Plane) resolveProjectID(given, account string) string {
	if given == "-" {
		return getAccountProject(account)
	}
	for _, name := range p.listChildNames("projects") {
		if id := path.Base(name); emulator.GetProjectNumber(id) == given {
			return id
		}
	}
	return given
}

func (p *Plane) setService(project, service, state string) {
	p.putResource("projects/"+project+"/services/"+service, Resource{
		"name": "projects/" + emulator.GetProjectNumber(project) + "/services/" + service, "state": state, "config": map[string]any{"name": service},
	})
}

func (p *Plane) isAPIEnabled(project, api string) bool {
	return p.GetResource("projects/"+project+"/services/"+api+".googleapis.com").GetString("state") == "ENABLED"
}

func (p *Plane) checkEnabled(project, api string) error {
	// Users call these three APIs with their client's quota project.
	if slices.Contains([]string{"cloudresourcemanager", "serviceusage", "iam"}, api) || p.isAPIEnabled(project, api) {
		return nil
	}
	err := emulator.Errorf(http.StatusForbidden, "The %s API has not been used in project %s before or it is disabled.", api, project)
	err.Info = "SERVICE_DISABLED"
	err.Metadata = map[string]string{"service": api + ".googleapis.com", "consumer": "projects/" + emulator.GetProjectNumber(project)}
	return err
}

func (p *Plane) routeProjects() {
	p.routeExisting("GET /cloudresourcemanager/v1/projects/{project}", "resourcemanager.projects.get", func(_ *call, r Resource) (any, error) { return r, nil })
	// Terraform calls this method to convert a bucket's project number to an ID.
	p.cloud.Handle("GET /compute/v1/projects/{project}", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		emulator.WriteJSON(w, Resource{"name": p.resolveProjectID(r.PathValue("project"), "")})
	}))

	const services = "/serviceusage/v1/projects/{project}/services"
	p.routeMethod("GET "+services, "serviceusage.services.list", func(c *call) (any, error) {
		return c.buildPage("services", slices.DeleteFunc(p.listChildren(c.name), func(r Resource) bool { return r["state"] != "ENABLED" }))
	})
	p.routeMethod("GET "+services+"/{service}", "serviceusage.services.get", func(c *call) (any, error) {
		return p.GetResource(c.name).withDefaults(Resource{"name": c.name, "state": "DISABLED"}), nil
	})
	set := func(state string) func(*call) (any, error) {
		return func(c *call) (any, error) {
			names := c.body.GetStrings("serviceIds")
			if routeItem := c.PathValue("service"); routeItem != "" {
				names = []string{routeItem}
			}
			if len(names) > 20 || slices.ContainsFunc(names, func(name string) bool { return !strings.HasSuffix(name, ".googleapis.com") }) {
				return nil, newInvalidError("Specify at most 20 services, each as NAME.googleapis.com.")
			}
			for _, name := range names {
				p.setService(c.project, name, state)
			}
			return Resource{"name": "operations/noop.DONE_OPERATION", "done": true, "response": Resource{}}, nil
		}
	}
	p.routeMethod("POST "+services+":batchEnable", "serviceusage.services.enable", set("ENABLED"))
	p.routeMethod("POST "+services+"/{service}:enable", "serviceusage.services.enable", set("ENABLED"))
	p.routeMethod("POST "+services+"/{service}:disable", "serviceusage.services.disable", set("DISABLED"))
}
