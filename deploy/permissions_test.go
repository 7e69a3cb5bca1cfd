package deploy_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"example.com/curfew/deploy"
	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/control"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/gke"
	"example.com/curfew/test/testenv"
)

// GKE drains dev, and skipDrainCluster is resized through its instance groups, so both write APIs are used.
const (
	skipDrainCluster = testenv.TargetProject + "/us-east1-b/quick"
	twoTargets       = `version: 1
schedules:
  office: {timezone: UTC, awake: ["Mon-Sun 00:00-00:10", "Mon-Sun 01:00-09:00"], lead: 0m}
targets:
  - {project: pay-dev, location: europe-west3, cluster: dev, schedule: office}
  - {project: pay-dev, location: us-east1-b, cluster: quick, schedule: office, drain: skip}
  - {projects: [pay-dev], labels: {batched: "yes"}, schedule: office}
`
)

// grantedPermission is one permission of one account on one resource.
type grantedPermission struct{ caller, permission, resource string }

func (n grantedPermission) matches(caller, permission, resource string) bool {
	return caller == n.caller && permission == n.permission && strings.HasPrefix(resource+"/", n.resource+"/")
}

// listGrantedPermissions excludes the build account: it has predefined roles, and the
// emulator rejects a build that lacks one.
func listGrantedPermissions(features ...deploy.Feature) (all []grantedPermission) {
	m := deploy.LoadManifest().Select(testenv.Project, deploy.Needs{})
	for _, g := range m.Grants {
		if slices.Contains(g.Accounts, deploy.BuildAccount) || !slices.Contains(features, g.Feature) {
			continue
		}
		permissions := slices.Concat(m.Roles[g.Role].Permissions, control.ListPredefinedPermissions(g.Role))
		for _, account := range g.Accounts {
			for _, permission := range permissions {
				all = append(all, grantedPermission{deploy.GetAccountEmail(testenv.Project, account), permission, testenv.GetGrantResource(g)})
			}
		}
	}
	return all
}

// runSleepWakeCycles exercises every API call of the functions, and returns the failed expectations.
func runSleepWakeCycles(env *testenv.Env) error {
	env.ExpectNoError(env.Cloud.AddClusters(emulator.NewCluster(skipDrainCluster, emulator.NewPool("main", 2))))
	for i := range gke.BatchListThreshold { // this many clusters are read with list calls
		env.ExpectNoError(env.Cloud.AddClusters(emulator.NewCluster(fmt.Sprint(skipDrainCluster, i), emulator.NewPool("main", 1)).WithLabel("batched", "yes")))
	}
	// Drop the first response of each write method, so that its operation must be looked up.
	var lostReplies sync.Map
	env.Cloud.SetFaultInjector(func(c emulator.Call) emulator.Fault {
		if c.Write && (c.Service() == "container" || c.Service() == "compute") {
			if _, before := lostReplies.LoadOrStore(c.Caller+c.Method, true); !before {
				return emulator.Fault{Kind: emulator.FaultDropResponse}
			}
		}
		return emulator.Fault{}
	})
	start := time.Now()
	advanceToMinute := func(minutes time.Duration) {
		synctest.Sleep(time.Until(start.Add(minutes*time.Minute + 30*time.Second)))
	}
	var errs []error
	expectTrue := func(failureMessage string, ok bool) {
		if !ok {
			errs = append(errs, errors.New(failureMessage))
		}
	}
	expectNodes := func(when string, devCount, skipDrainCount int) {
		actual := [2]int{env.Cloud.CountRunningNodes(testenv.Cluster), env.Cloud.CountRunningNodes(skipDrainCluster)}
		expectTrue(fmt.Sprintf("%s: %v nodes, expected [%d %d]", when, actual, devCount, skipDrainCount), actual == [2]int{devCount, skipDrainCount})
	}
	publish := func(to deployment.Function, data string) {
		_, err := env.Cloud.Publish(testenv.Project.Topic(to), []byte(data), nil)
		env.ExpectNoError(err)
	}

	advanceToMinute(18)
	expectNodes("after the scheduled sleep", 0, 0)
	publish(deployment.ScaleUp, `{"all":true}`)
	advanceToMinute(26)
	expectNodes("after a wake", 10, 2)
	publish(deployment.ScaleUp, `{"all":true,"resume":true}`)
	advanceToMinute(34)
	expectNodes("after a resume outside the awake window", 0, 0)
	publish(deployment.ScaleDown, `{"cluster":"quick","until":"2000-01-01T05:00:00Z"}`)
	advanceToMinute(35)
	env.SetConfig("version: 1\ntargets: 7\n")
	advanceToMinute(38)
	env.SetConfig(twoTargets)
	advanceToMinute(68)
	expectNodes("after the scheduled wake", 10, 0)
	publish(deployment.ScaleDown, `{"cluster":"quick","resume":true}`)
	env.ExpectNoError(env.Cloud.NewActor("on-call@example.com").Resize(testenv.Cluster, "main", 3))
	advanceToMinute(86)
	expectNodes("after a resume inside the awake window", 13, 2)

	records := env.ListAuditRecords()
	for _, write := range env.Cloud.GetHistory().Writes {
		if write.Operation != "" {
			expectTrue("no record of the success of "+write.Method+" by "+write.Caller, slices.ContainsFunc(records, func(r audit.Record) bool {
				return r.Operation == write.Operation && r.Outcome == audit.Succeeded
			}))
		}
	}
	notifications := env.Plane.ListNotifications()
	expectTrue(fmt.Sprintf("alerts %v, expected one for the invalid config", notifications), len(notifications) == 1 && strings.Contains(notifications[0].Policy, "config"))
	expectTrue(fmt.Sprintf("%d chat messages, expected one for the incident and one for its resolution", len(env.ListWebhookPosts())), len(env.ListWebhookPosts()) == 2)
	return errors.Join(errs...)
}

// No call may be denied and every granted permission must be used, so the test
// fails both if the manifest lacks a permission and if it has an extra one.
func TestFunctionsUseExactlyTheGrantedPermissions(t *testing.T) {
	for _, b := range []emulator.Behavior{{}, {DuplicateCreateDenied: true}} {
		synctest.Test(t, func(t *testing.T) {
			env := testenv.New(t, emulator.Options{Behavior: b})
			env.Deploy(twoTargets)
			var mu sync.Mutex
			unused := listGrantedPermissions("", deploy.Clusters)
			env.Cloud.SetAuthorizer(func(caller, permission, resource string) bool {
				// The wake readiness check calls testIamPermissions on the project, which does not count as use.
				if resource != "projects/"+testenv.TargetProject {
					mu.Lock()
					unused = slices.DeleteFunc(unused, func(n grantedPermission) bool { return n.matches(caller, permission, resource) })
					mu.Unlock()
				}
				return env.Plane.IsAllowed(caller, permission, resource)
			})
			if err := runSleepWakeCycles(env); err != nil {
				t.Error(err)
			}
			env.ExpectNoDenials()
			mu.Lock()
			defer mu.Unlock()
			for _, n := range unused {
				t.Errorf("%s never uses %s on %s", n.caller, n.permission, n.resource)
			}
		})
	}
}
