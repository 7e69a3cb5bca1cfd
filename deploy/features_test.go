package deploy_test

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/curfew/deploy"
	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/kubernetes"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/driver/cloudsql"
	"example.com/curfew/shared/driver/vm"
	"example.com/curfew/test/testenv"
)

func TestConfigWithoutOptionalKeysNeedsOnlyTheScalerRole(t *testing.T) {
	parsed, err := config.Parse([]byte(twoTargets))
	if err != nil {
		t.Fatal(err)
	}
	needs, all := deploy.NewNeeds(parsed), deploy.LoadManifest()
	m := all.Select(testenv.Project, needs)
	if roles := deploy.ListTargetRoles(m.ListTargetGrants(needs.Projects[testenv.TargetProject])); !slices.Equal(roles, []string{deploy.ScalerRole}) {
		t.Errorf("the target project gets the roles %v, expected only %s", roles, deploy.ScalerRole)
	}
	if filter := m.GetSinkFilter(needs.Projects[testenv.TargetProject]); !slices.Equal(m.APIs, all.APIs) || strings.Contains(filter, "[.]instances[.]") || strings.Contains(filter, "cloudsql") {
		t.Errorf("the APIs are %v and the sink filter is %s, expected nothing optional", m.APIs, filter)
	}
}

func TestInstanceRolesMatchTheDrivers(t *testing.T) {
	roles := deploy.LoadManifest().Roles
	for prefix, expected := range map[string][]string{"curfewDatabase": cloudsql.ListPermissions(), "curfewVM": vm.ListPermissions()} {
		actual := slices.Concat(roles[prefix+"Viewer"].Permissions, roles[prefix+"Operator"].Permissions)
		if slices.Sort(actual); !slices.Equal(actual, slices.Sorted(slices.Values(expected))) {
			t.Errorf("the roles %s* have %v, expected %v", prefix, actual, expected)
		}
	}
}

func TestEveryKindSleepsAndWakesWithTheGrantedPermissions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		env := testenv.New(t, emulator.Options{Timings: emulator.DefaultTimings().WithSpeedup(10)})
		env.AddEnvironment()
		env.Deploy(testenv.EnvironmentConfig)
		expectState := func(to deployment.Function, phase emulator.InstancePhase, replicas int) {
			t.Helper()
			_, err := env.Cloud.Publish(testenv.Project.Topic(to), []byte(`{"all":true,"for":"3h"}`), nil)
			env.ExpectNoError(err)
			synctest.Sleep(5 * time.Minute)
			for _, name := range []string{"pay-dev/main-db", "pay-dev/cache-db", "pay-dev/europe-west3-a/bastion"} {
				if actual := env.Cloud.GetInstancePhase(name); actual != phase {
					t.Errorf("%s is %v, expected %v", name, actual, phase)
				}
			}
			if actual := env.Cloud.GetKubernetes(testenv.Cluster).Get(kubernetes.NewDeployment("shop", "web", 0).Ref()).GetReadyReplicas(); actual != replicas {
				t.Errorf("%d replicas are ready, expected %d", actual, replicas)
			}
		}
		env.Cloud.SetTickFilter(func(_ string, at time.Time) bool { return at.Minute()%10 == 0 })
		expectState(deployment.ScaleDown, emulator.InstanceStopped, 0)
		synctest.Sleep(2 * time.Hour) // a wake readiness check
		expectState(deployment.ScaleUp, emulator.InstanceRunning, 2)
		if notifications := env.Plane.ListNotifications(); len(notifications) > 0 {
			t.Errorf("unexpected alerts: %v", notifications)
		}
	})
}

func TestGrantsAllowNothingElse(t *testing.T) {
	env := testenv.New(t, emulator.Options{Time: emulator.ManualTime})
	env.DeployWithConsole(testenv.EnvironmentConfig)
	const (
		cluster = "projects/pay-dev/locations/europe-west3/clusters/dev"
		state   = "projects/_/buckets/ops-tools-curfew-state/objects/"
		work    = "projects/_/buckets/ops-tools-curfew-work/objects/"
	)
	for _, test := range []struct {
		account              deployment.Function
		permission, resource string
		isAllowed            bool
	}{
		{deployment.ScaleDown, "cloudsql.instances.update", "projects/pay-dev/instances/main-db", true},
		{deployment.ScaleDown, "cloudsql.instances.update", "projects/pay-dev/instances/production-db", false},
		{deployment.ScaleDown, "container.deployments.updateScale", cluster, true},
		{deployment.ScaleDown, "container.deployments.update", cluster, false},
		{deployment.ScaleDown, "container.secrets.list", cluster, false},
		{deployment.ScaleUp, "storage.objects.get", work + "requests/1.json", true},
		{deployment.ScaleUp, "storage.objects.create", work + "requests/1.json", false},
		{deployment.Console, "storage.objects.create", work + "requests/1.json", true},
		{deployment.Console, "storage.objects.create", work + "todo/1.json", false},
		{deployment.Console, "storage.objects.delete", work + "requests/1.json", false},
		{deployment.Console, "storage.objects.create", state + "config.yaml", false},
		{deployment.Console, "container.deployments.list", cluster, true},
		{deployment.Console, "container.deployments.updateScale", cluster, false},
		{deployment.Console, "container.clusters.update", cluster, false},
		{deployment.Console, "cloudsql.instances.update", "projects/pay-dev/instances/main-db", false},
		{deployment.Console, "pubsub.topics.publish", testenv.Project.Topic(deployment.Audit), false},
	} {
		if actual := env.Plane.IsAllowed(deploy.GetAccountEmail(testenv.Project, string(test.account)), test.permission, test.resource); actual != test.isAllowed {
			t.Errorf("%s has %s on %s: %t, expected %t", test.account, test.permission, test.resource, actual, test.isAllowed)
		}
	}
}
