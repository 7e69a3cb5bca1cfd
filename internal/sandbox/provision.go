package sandbox

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"example.com/curfew/deploy"
	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/control"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/notify"
)

// Installation describes a deployment of the manifest on an emulator with the deployment APIs.
type Installation struct {
	Project    deployment.Project
	Region     string
	Needs      deploy.Needs
	Owner      string // creates the resources and receives the alerts
	WebhookURL string // optional; also the URL of each team
}

// ReadNeeds returns the needs of a config, which may be invalid, within clusterProjects, each of which gets the role for clusters.
func ReadNeeds(configText []byte, clusterProjects ...string) (needs deploy.Needs) {
	if parsed, err := config.Parse(configText); err == nil {
		needs = deploy.NewNeeds(parsed)
	}
	maps.DeleteFunc(needs.Projects, func(project string, _ deploy.ProjectNeeds) bool { return !slices.Contains(clusterProjects, project) })
	for _, project := range clusterProjects {
		needs.Add(project, deploy.Clusters)
	}
	return needs
}

// Provision creates the manifest's resources through the REST APIs, without gcloud. It does not write a
// config. The tests in test/e2e verify that the script and the Terraform module create the same resources.
func (in Installation) Provision(cloud *emulator.Emulator, plane *control.Plane) error {
	manifest := deploy.LoadManifest().Select(in.Project, in.Needs)
	p := &provisioner{Installation: in, cloud: cloud, plane: plane, projectResource: "projects/" + string(in.Project)}
	p.postJSON("serviceusage/v1/"+p.projectResource+"/services:batchEnable", jsonObject{"serviceIds": manifest.APIs})
	for name, purpose := range manifest.Accounts {
		p.postJSON("iam/v1/"+p.projectResource+"/serviceAccounts", jsonObject{"accountId": name, "serviceAccount": jsonObject{"displayName": name, "description": purpose}})
	}
	p.addRoles(manifest, string(in.Project), manifest.ListProjectRoles())
	for key, b := range manifest.Buckets {
		p.addBucket(deploy.GetBucketName(in.Project, key), b)
	}
	if in.WebhookURL != "" {
		p.addSecret(deploy.WebhookSecret)
	}
	for _, webhook := range in.Needs.TeamWebhooks {
		p.addSecret(deploy.GetTeamSecretName(webhook))
	}
	for name := range manifest.Functions {
		cloud.AddTopic(in.Project.Topic(name))
	}
	p.addGrants(manifest.Grants, func(g deploy.Grant) bool {
		return g.Scope != deploy.OnService && g.Scope != deploy.OnTargets && (g.Name != deploy.WebhookSecret || in.WebhookURL != "")
	})
	for _, name := range slices.Sorted(maps.Keys(manifest.Functions)) {
		p.addFunction(manifest, name)
	}
	p.addGrants(manifest.Grants, func(g deploy.Grant) bool { return g.Scope == deploy.OnService })
	if in.Needs.Console {
		p.addConsole(manifest)
	}
	p.addAlerts(manifest)

	audit := in.Project.Topic(deployment.Audit)
	for _, project := range in.Needs.ListProjects() {
		grants := manifest.ListTargetGrants(in.Needs.Projects[project])
		p.addRoles(manifest, project, deploy.ListTargetRoles(grants))
		for _, g := range grants {
			p.addGrant(g, "projects/"+project, project)
		}
		sink := p.postJSON("logging/v2/projects/"+project+"/sinks", jsonObject{"name": deploy.GetSinkName(in.Project), "destination": "pubsub.googleapis.com/" + audit, "filter": manifest.GetSinkFilter(in.Needs.Projects[project])})
		plane.Grant(audit, "roles/pubsub.publisher", strings.TrimPrefix(sink.GetString("writerIdentity"), "serviceAccount:"))
	}
	for _, name := range []deployment.Function{deployment.ScaleDown, deployment.ScaleUp} {
		p.recordError(cloud.AddJob(in.getLocation()+"/jobs/"+string(name), "* * * * *", in.Project.Topic(name), []byte(deployment.TickPayload)))
	}
	return p.err
}

func (in Installation) getLocation() string {
	return "projects/" + string(in.Project) + "/locations/" + in.Region
}

// GetGrantResource returns the name of the resource that g applies to, or "" if its scope is the target projects.
func (in Installation) GetGrantResource(g deploy.Grant) string {
	project := "projects/" + string(in.Project)
	return map[deploy.Scope]string{
		deploy.OnProject: project,
		deploy.OnBucket:  "projects/_/buckets/" + deploy.GetBucketName(in.Project, g.Name),
		deploy.OnTopic:   project + "/topics/" + g.Name,
		deploy.OnService: in.getLocation() + "/services/" + g.Name,
		deploy.OnSecret:  project + "/secrets/" + g.Name,
	}[g.Scope]
}

// jsonObject is the body of a call.
type jsonObject = map[string]any

// provisioner keeps the first error of its calls.
type provisioner struct {
	Installation
	cloud           *emulator.Emulator
	plane           *control.Plane
	projectResource string
	err             error
}

func (p *provisioner) recordError(err error) { p.err = cmp.Or(p.err, err) }

func (p *provisioner) postJSON(path string, body jsonObject) control.Resource {
	data, err := json.Marshal(body)
	p.recordError(err)
	reply, err := CallAPI(p.cloud, http.MethodPost, emulator.GetEndpoint(p.Owner)+"/"+path, data)
	p.recordError(err)
	return reply
}

// CallAPI sends one request to cloud in memory, and returns the JSON response, if there is one.
func CallAPI(cloud *emulator.Emulator, method, url string, body []byte) (reply control.Resource, err error) {
	request, err := http.NewRequest(method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := cloud.NewClient().Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.ContentLength > 0 {
		err = json.UnmarshalRead(response.Body, &reply)
	}
	if response.StatusCode >= http.StatusBadRequest {
		return nil, fmt.Errorf("%s %s: %s", method, request.URL.Path, reply.GetString("error.message"))
	}
	return reply, err
}

func (p *provisioner) addRoles(manifest deploy.Manifest, project string, names []string) {
	for _, name := range names {
		role := manifest.Roles[name]
		p.postJSON("iam/v1/projects/"+project+"/roles", jsonObject{
			"roleId": deploy.GetRoleID(p.Project, name), "role": jsonObject{"title": role.Title, "stage": "GA", "includedPermissions": role.Permissions},
		})
	}
}

func (p *provisioner) addGrants(grants []deploy.Grant, isIncluded func(deploy.Grant) bool) {
	for _, g := range grants {
		if isIncluded(g) {
			p.addGrant(g, p.GetGrantResource(g), string(p.Project))
		}
	}
}

func (p *provisioner) addGrant(g deploy.Grant, resource, roleProject string) {
	for _, account := range g.Accounts {
		p.plane.GrantIf(resource, deploy.GetRoleName(p.Project, g.Role, roleProject), deploy.GetAccountEmail(p.Project, account), g.Condition.Title, g.Condition.Expression)
	}
}

func (p *provisioner) addSecret(name string) {
	secrets := "secretmanager/v1/" + p.projectResource + "/secrets"
	p.postJSON(secrets+"?secretId="+name, jsonObject{"replication": jsonObject{"userManaged": jsonObject{"replicas": []jsonObject{{"location": p.Region}}}}})
	if p.WebhookURL != "" {
		p.postJSON(secrets+"/"+name+":addVersion", jsonObject{"payload": jsonObject{"data": []byte(p.WebhookURL)}})
	}
}

// addConsole deploys the console behind IAP, with Owner as its only member.
func (p *provisioner) addConsole(manifest deploy.Manifest) {
	p.addFunction(manifest, deployment.Console)
	service := p.getLocation() + "/services/" + string(deployment.Console)
	p.postJSON("workloadidentity/v1/"+p.projectResource+"/locations/global/serviceProducers/iap.googleapis.com:generateServiceAgents", nil)
	_, err := CallAPI(p.cloud, http.MethodPatch, emulator.GetEndpoint(p.Owner)+"/run/v2/"+service+"?updateMask=iapEnabled", []byte(`{"iapEnabled":true}`))
	p.recordError(err)
	p.plane.Grant(service, "roles/run.invoker", "service-"+emulator.GetProjectNumber(string(p.Project))+"@gcp-sa-iap.iam.gserviceaccount.com")
	p.plane.Grant(strings.Replace(service, "/locations/", "/iap_web/cloud_run-", 1), "roles/iap.httpsResourceAccessor", p.Owner)
}

func (p *provisioner) addBucket(name string, b deploy.Bucket) {
	bucket := jsonObject{
		"name": name, "location": p.Region, "versioning": jsonObject{"enabled": b.OldVersionDays > 0},
		"iamConfiguration": jsonObject{"publicAccessPrevention": "enforced", "uniformBucketLevelAccess": jsonObject{"enabled": true}},
	}
	if b.RetentionDays > 0 {
		bucket["retentionPolicy"] = jsonObject{"retentionPeriod": fmt.Sprint(b.RetentionDays * 24 * 60 * 60)}
	}
	for condition, days := range map[string]int64{"age": b.ExpiryDays, "daysSinceNoncurrentTime": b.OldVersionDays} {
		if days > 0 {
			bucket["lifecycle"] = jsonObject{"rule": []jsonObject{{"action": jsonObject{"type": "Delete"}, "condition": jsonObject{condition: days}}}}
		}
	}
	p.postJSON("storage/v1/b?project="+string(p.Project), bucket)
}

func (p *provisioner) addFunction(manifest deploy.Manifest, name deployment.Function) {
	var source bytes.Buffer
	archive := zip.NewWriter(&source)
	_, err := archive.Create("go.mod")
	p.recordError(errors.Join(err, archive.Close()))
	upload := p.postJSON("cloudfunctions/v2/"+p.getLocation()+"/functions:generateUploadUrl", nil)
	_, err = CallAPI(p.cloud, http.MethodPut, upload.GetString("uploadUrl"), source.Bytes())
	p.recordError(err)

	variables := jsonObject{deployment.ProjectVariable: p.Project}
	if name == deployment.Audit && p.WebhookURL != "" {
		variables[notify.SecretVariable], variables[notify.LevelVariable] = p.projectResource+"/secrets/"+deploy.WebhookSecret+"/versions/latest", "problems"
	}
	entryPoint, limits, ingress := manifest.Functions[name].EntryPoint, manifest.Limits, "ALLOW_INTERNAL_ONLY"
	if name == deployment.Console {
		entryPoint, limits, ingress = manifest.Console.EntryPoint, manifest.Console.Limits, "ALLOW_ALL"
		variables[deployment.AudienceVariable] = emulator.GetIAPAudience(string(p.Project), p.Region, string(name))
	} else if name == deployment.Audit && p.Needs.Console {
		variables[deployment.ConsoleURLVariable] = fmt.Sprintf("https://%s-%s.%s.run.app", deployment.Console, emulator.GetProjectNumber(string(p.Project)), p.Region)
	}
	function := jsonObject{
		"labels": jsonObject{"curfew-scheduler": p.Region},
		"buildConfig": jsonObject{
			"runtime": manifest.Runtime, "entryPoint": entryPoint, "serviceAccount": p.projectResource + "/serviceAccounts/" + deploy.GetAccountEmail(p.Project, deploy.BuildAccount),
			"source": jsonObject{"storageSource": jsonObject{"bucket": upload.GetString("storageSource.bucket"), "object": upload.GetString("storageSource.object")}},
		},
		"serviceConfig": jsonObject{
			"serviceAccountEmail": deploy.GetAccountEmail(p.Project, string(name)), "ingressSettings": ingress, "environmentVariables": variables,
			"timeoutSeconds": limits.TimeoutSeconds, "availableMemory": limits.Memory,
			"maxInstanceRequestConcurrency": limits.Concurrency, "maxInstanceCount": limits.MaxInstances, "availableCpu": manifest.CPUByMemory[limits.Memory],
		},
	}
	if name != deployment.Console {
		function["eventTrigger"] = jsonObject{
			"eventType": "google.cloud.pubsub.topic.v1.messagePublished", "pubsubTopic": p.Project.Topic(name),
			"retryPolicy": "RETRY_POLICY_RETRY", "serviceAccountEmail": deploy.GetAccountEmail(p.Project, deploy.TriggerAccount),
		}
	}
	p.postJSON("cloudfunctions/v2/"+p.getLocation()+"/functions?functionId="+string(name), function)
}

func (p *provisioner) addAlerts(manifest deploy.Manifest) {
	for name, filter := range manifest.Metrics {
		p.postJSON("logging/v2/"+p.projectResource+"/metrics", jsonObject{"name": name, "filter": filter, "description": "Successful ticks of a curfew function"})
	}
	channel := p.postJSON("monitoring/v3/"+p.projectResource+"/notificationChannels", jsonObject{
		"type": "email", "displayName": "curfew: " + p.Owner, "labels": jsonObject{"email_address": p.Owner}, "userLabels": jsonObject{"curfew": "recipient"},
	})
	for id, alert := range manifest.Alerts {
		condition := jsonObject{"displayName": id}
		policy := jsonObject{
			"displayName": alert.Title, "userLabels": jsonObject{"curfew": id}, "combiner": "OR", "conditions": []jsonObject{condition},
			"documentation": jsonObject{"content": alert.Documentation, "mimeType": "text/markdown"}, "notificationChannels": []string{channel.GetString("name")},
		}
		if alert.Filter != "" {
			condition["conditionMatchedLog"] = jsonObject{"filter": alert.Filter}
			policy["alertStrategy"] = jsonObject{"autoClose": "1800s", "notificationRateLimit": jsonObject{"period": "300s"}}
		} else {
			condition["conditionPrometheusQueryLanguage"] = jsonObject{
				"query": alert.Query, "duration": fmt.Sprintf("%ds", manifest.AlertAfterSeconds), "evaluationInterval": "60s", "disableMetricValidation": true,
			}
		}
		p.postJSON("monitoring/v3/"+p.projectResource+"/alertPolicies", policy)
	}
}
