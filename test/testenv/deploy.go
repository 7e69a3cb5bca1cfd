package testenv

import (
	"cmp"
	"errors"

	"example.com/curfew/deploy"
	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/kubernetes"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/store"
)

// The resource names of curfew's project, and of its region.
const (
	ProjectResource = "projects/" + string(Project)
	Location        = ProjectResource + "/locations/" + Region
)

func newInstallation() sandbox.Installation {
	return sandbox.Installation{Project: Project, Region: Region, Owner: Owner, WebhookURL: emulator.GetEndpoint("") + WebhookPath}
}

// Deploy creates the manifest's resources through the REST APIs, with a webhook,
// alerts to [Owner], and [TargetProject] as the only target project.
func (env *Env) Deploy(config string) {
	env.t.Helper()
	env.deploy(config, false)
}

// DeployWithConsole is like [Env.Deploy], and adds the console.
func (env *Env) DeployWithConsole(config string) {
	env.t.Helper()
	env.deploy(config, true)
}

func (env *Env) deploy(config string, hasConsole bool) {
	env.t.Helper()
	installation := newInstallation()
	installation.Needs = sandbox.ReadNeeds([]byte(config), TargetProject)
	installation.Needs.Console = hasConsole
	env.ExpectNoError(installation.Provision(env.Cloud, env.Plane))
	env.SetConfig(config)
}

// SetConfig stores text as the config without validation.
func (env *Env) SetConfig(text string) {
	env.ExpectNoError(env.Cloud.NewActor(Owner).PutObject(Project.StateBucket(), store.ConfigName, []byte(text), nil))
}

// GetGrantResource returns the name of the resource that g applies to.
func GetGrantResource(g deploy.Grant) string {
	return cmp.Or(newInstallation().GetGrantResource(g), "projects/"+TargetProject)
}

// EnvironmentConfig selects every kind of resource that [Env.AddEnvironment] creates, and has a team with a webhook.
const EnvironmentConfig = `version: 1
teams:
  payments: {members: [ana@example.com], webhook: payments}
targets:
  - project: pay-dev
    location: europe-west3
    cluster: dev
    team: payments
    workloads: true
    databases: [pay-dev/main-db, pay-dev/cache-db]
  - {name: tools, projects: [pay-dev], vms: {labels: {env: dev}}}
`

// AddEnvironment adds workloads to [Cluster], and three databases and a VM to [TargetProject].
func (env *Env) AddEnvironment() {
	env.t.Helper()
	env.ExpectNoError(errors.Join(
		env.Cloud.GetKubernetes(Cluster).Add(kubernetes.NewDeployment("shop", "web", 2), kubernetes.NewStatefulSet("shop", "queue", 1)),
		env.Cloud.AddSQLInstances(emulator.NewSQLInstance("pay-dev/main-db"), emulator.NewSQLInstance("pay-dev/cache-db"), emulator.NewSQLInstance("pay-dev/production-db")),
		env.Cloud.AddVMs(emulator.NewVM("pay-dev/europe-west3-a/bastion").WithLabel("env", "dev").WithExternalIP(emulator.EphemeralIP)),
	))
}
