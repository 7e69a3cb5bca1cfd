package demo

import (
	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/kubernetes"
	"example.com/curfew/internal/sandbox"
)

// sampleConfig is the config of the sample fleet.
const sampleConfig = `version: 1
schedules:
  berlin: {timezone: Europe/Berlin, awake: ["` + officeHours + `"], public_holidays: DE}
  bangalore: {timezone: Asia/Kolkata, awake: ["Mon-Fri 09:00-19:00"]}
protect:
  labels: {env: prod}
admins: [oncall@example.com]
teams:
  payments: {members: [developer@example.com]}
  web: {members: ["group:web@example.com"]}
targets:
  - project: pay-dev
    location: europe-west3
    cluster: dev
    schedule: berlin
    team: payments
    warn_before: 30m
    databases: [pay-dev/main-db]
    vms: [pay-dev/europe-west3-a/bastion]
  - {project: pay-dev, location: europe-west3-a, cluster: ci, schedule: berlin, team: payments}
  - {project: web-dev, location: europe-west3, cluster: web, schedule: berlin, team: web, warn_before: 30m}
  - {project: web-dev, location: europe-west3, cluster: docs, schedule: berlin, workloads: true}
  - {project: web-dev, location: europe-west3, cluster: live, schedule: berlin}
  - project: platform-dev
    location: europe-west3
    cluster: shared
    schedule: berlin
    namespaces:
      - {names: [checkout], team: payments}
      - {names: [search], team: web, schedule: bangalore}
`

// newSampleFleet returns [NewDefaultFleet] with a shared cluster, workloads, a database and a VM.
func newSampleFleet() sandbox.Fleet {
	docs := emulator.NewCluster("web-dev/europe-west3/docs")
	shared := emulator.NewCluster("platform-dev/europe-west3/shared", emulator.NewPool("default", 1)).WithLabel("env", "dev")
	checkoutAPI := kubernetes.NewDeployment("checkout", "api", 2)
	return sandbox.Fleet{
		Clusters: append(NewDefaultFleet(), shared),
		Objects: map[string][]kubernetes.Object{
			docs.FullName(): {
				kubernetes.NewDeployment("docs", "site", 3).WithRequests("1", "2Gi"),
				kubernetes.NewCronJob("docs", "reindex", "0 * * * *"),
			},
			shared.FullName(): {checkoutAPI, kubernetes.NewDisruptionBudget(checkoutAPI, 2), kubernetes.NewStatefulSet("search", "index", 3)},
		},
		Databases: []emulator.SQLInstance{emulator.NewSQLInstance("pay-dev/main-db").WithLabel("env", "dev")},
		VMs:       []emulator.VM{emulator.NewVM("pay-dev/europe-west3-a/bastion").WithLabel("env", "dev").WithExternalIP(emulator.EphemeralIP)},
	}
}
