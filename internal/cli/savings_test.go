package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/kubernetes"
	"example.com/curfew/internal/sandbox"
)

const chargebackConfig = `version: 1
schedules:
  berlin: {timezone: Europe/Berlin, awake: ["Mon-Fri 07:00-20:00"]}
  london: {timezone: Europe/London, awake: ["Mon-Fri 07:00-19:00"]}
teams:
  payments: {members: [dev@example.com]}
  data: {members: [dev@example.com]}
targets:
  - {project: pay-dev, location: europe-west3-a, cluster: ci, schedule: berlin, team: payments, pools: {runners: {night_size: 1}}}
  - {project: web-dev, location: europe-west3, cluster: web, schedule: berlin, dry_run: true}
  - {name: tools, schedule: london, team: data, vms: [data-dev/europe-west2-a/notebook]}
  - {project: data-dev, location: europe-west2, cluster: lab, schedule: london, team: data%s}
`

// addDataProject adds a VM, and an Autopilot cluster with seven Deployments.
func (env *testEnv) addDataProject() {
	const lab = "data-dev/europe-west2/lab"
	env.expectNoError(env.Cloud.AddVMs(emulator.NewVM("data-dev/europe-west2-a/notebook")))
	env.expectNoError(env.Cloud.AddClusters(emulator.NewCluster(lab, emulator.NewPool("default", 1)).WithAutopilot().WithLabel("cost-center", "4711")))
	objects := []kubernetes.Object{kubernetes.NewNamespace("etl"), kubernetes.NewNamespace("preview"), kubernetes.NewDeployment("preview", "api", 2).WithRequests("1", "4Gi")}
	for i := range 6 {
		objects = append(objects, kubernetes.NewDeployment("etl", fmt.Sprint("worker-", i), 2).WithRequests("500m", "2Gi"))
	}
	env.expectNoError(env.Cloud.GetKubernetes(lab).Add(objects...))
}

func TestEstimateTranscript(t *testing.T) {
	runWithDeployment(t, "", sandbox.DeployOptions{NoJobs: true}, func(env *testEnv) {
		env.addDataProject()
		file := env.writeFile(fmt.Sprintf(chargebackConfig, ""))
		env.expectCommand(0, "estimate --config "+file)
		env.expectCommand(2, "estimate --month March --config "+file)
		env.expectTranscript("estimate")
		env.expectGolden("estimate", 0, "estimate --month 2027-02 --config "+file)

		page := filepath.Join(t.TempDir(), "estimate.html")
		env.expectCommand(0, fmt.Sprintf("estimate --config %s --html '%s'", file, page), `^Estimated savings: \$`)
		if html, err := os.ReadFile(page); err != nil || !strings.Contains(string(html), "<code>workloads: true</code>") {
			t.Errorf("the page does not propose workloads: %v\n%s", err, html)
		}
		if count := env.countUserWrites(); count > 0 {
			t.Errorf("the estimate made %d writes", count)
		}
		// A project that has no deployment is no obstacle, and an unreadable one is not reported as free.
		env.expectCommand(0, "estimate --project pay-dev --config "+file, `^tools +london`)
		env.Cloud.SetAuthorizer(func(_, _, resource string) bool { return !strings.HasPrefix(resource, "projects/pay-dev") })
		env.expectCommand(2, "estimate --config "+file, `incomplete: 1 read failed`, `^cannot list clusters in project pay-dev`, `^tools +london`)
	})
}

func TestChargebackAndHistoryTranscript(t *testing.T) {
	runWithDeployment(t, "", sandbox.DeployOptions{}, func(env *testEnv) {
		env.addDataProject()
		env.expectNoError(env.SetConfig(fmt.Sprintf(chargebackConfig, ", namespaces: [{names: [preview]}]")))
		time.Sleep(40 * time.Minute)
		env.expectCommand(0, "wake tools --for 10m --actor CI@example.com --reason backup")
		time.Sleep(30 * time.Minute)
		for _, commandLine := range []string{
			"report --since 2027-01-05", "report --since 2027-01-05 --by team", "report --since 2027-01-05 --by label:cost-center --csv",
			"history lab", "history lab --namespace preview", "history lab --namespace etl --limit 2", "history --actor ci@example.com",
			"history --action sleep --outcome succeeded", "history tools --action stop --timezone UTC", "history --verify",
		} {
			env.expectCommand(0, commandLine)
		}
		env.expectCommand(2, "report --by project")
		env.expectTranscript("chargeback")
		env.expectCommand(0, "history tools --action stop --csv", `,seq,id,target,kind,namespace,resource,team,verified$`, `,tools,vm,,data-dev/europe-west2-a/notebook,data,false$`)
	})
}
