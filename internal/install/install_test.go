package install_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/text/encoding/unicode"

	"example.com/curfew/deploy"
	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/control"
	"example.com/curfew/internal/gcloud"
	"example.com/curfew/internal/install"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/gcp"
	"example.com/curfew/test/testenv"
)

const (
	config  = "version: 1\ntargets:\n  - {project: pay-dev, location: europe-west3, cluster: dev}\n"
	webhook = "https://hooks.example.com/services/s3cr3t?key=a&token=b"
)

// testEnv records the commands of a deploy without running them. test/e2e runs them.
type testEnv struct {
	*testenv.Env
	install.Options
	t               *testing.T
	project, caller string
	commands        []gcloud.Command
	hook            func(gcloud.Command) error
	output          strings.Builder
}

func newTestEnv(t *testing.T) *testEnv {
	env := &testEnv{Env: testenv.New(t, emulator.Options{}), t: t, project: string(testenv.Project), caller: testenv.Owner}
	env.Options = install.Options{Region: testenv.Region, Source: "../..", ConfigFile: env.writeTempFile(config)}
	return env
}

func (env *testEnv) writeTempFile(content string) string {
	name := filepath.Join(env.t.TempDir(), "input")
	env.ExpectNoError(os.WriteFile(name, []byte(content), 0o600))
	return name
}

func (env *testEnv) newInstaller(conn gcp.Connection) *install.Installer {
	services, err := gcp.New(env.t.Context(), deployment.Project(env.project), conn, env.Cloud, nil)
	env.ExpectNoError(err)
	recordCommand := func(_ context.Context, c gcloud.Command) error {
		if env.commands = append(env.commands, c); env.hook != nil {
			return env.hook(c)
		}
		return nil
	}
	return &install.Installer{Services: services, Stdout: &env.output, Stderr: &env.output, Apply: recordCommand, Run: func(ctx context.Context, c gcloud.Command) (string, error) {
		if c.String() == "gcloud config get account" {
			return env.caller, nil
		}
		return "", recordCommand(ctx, c)
	}}
}

func (env *testEnv) runDeploy() error {
	plan, err := install.NewPlan(env.project, env.Options, strings.NewReader(""))
	if err != nil {
		return err
	}
	return env.newInstaller(env.NewConnection(env.caller)).Deploy(env.t.Context(), plan)
}

func (env *testEnv) runUndeploy() error {
	return env.newInstaller(env.NewConnection(env.caller)).Undeploy(env.t.Context(), "", func() error { return nil })
}

func (env *testEnv) publishRequest(to deployment.Function) {
	_, err := env.Cloud.Publish(testenv.Project.Topic(to), []byte(`{"cluster":"dev"}`), nil)
	env.ExpectNoError(err)
	synctest.Sleep(6 * time.Minute)
}

func (env *testEnv) expectError(err error, text string) {
	env.t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "s3cr3t") {
		env.t.Errorf("actual %v, expected an error with %q and no secret", err, text)
	}
}

func TestInvalidInputStopsDeployBeforeFirstChange(t *testing.T) {
	for expected, breakInput := range map[string]func(*testEnv){
		`"example.com:ops" is domain-scoped`:       func(env *testEnv) { env.project = "example.com:ops" },
		"--max-instances -1 is negative":           func(env *testEnv) { env.MaxInstances = -1 },
		`--memory "512" is not 256Mi`:              func(env *testEnv) { env.Memory = "512" },
		`--project: "Ops Tools" is not`:            func(env *testEnv) { env.project = "Ops Tools" },
		"project ops-tool does not exist":          func(env *testEnv) { env.project = "ops-tool" },
		`"europe-west3-a" is not a region`:         func(env *testEnv) { env.Region = "europe-west3-a" },
		"unknown region europe-west33":             func(env *testEnv) { env.Region = "europe-west33" },
		"unknown region us-west99":                 func(env *testEnv) { env.SchedulerRegion = "us-west99" },
		"is not a Go runtime":                      func(env *testEnv) { env.Runtime = "1.27" },
		"no such file":                             func(env *testEnv) { env.ConfigFile = "missing.yaml" },
		"is not a regular file":                    func(env *testEnv) { env.ConfigFile = "." },
		"line 2, column 10: targets must be":       func(env *testEnv) { env.ConfigFile = env.writeTempFile("version: 1\ntargets: 7\n") },
		"neither an e-mail address":                func(env *testEnv) { env.Notify = []string{"Ops <ops@example.com>"} },
		"not an enabled, verified channel":         func(env *testEnv) { env.Notify = []string{"projects/ops-tools/notificationChannels/7"} },
		"must be the path of a file":               func(env *testEnv) { env.WebhookFile = webhook },
		"must contain exactly one https URL":       func(env *testEnv) { env.WebhookFile = env.writeTempFile(webhook + "\n" + webhook) },
		"which the confirmation prompt needs":      func(env *testEnv) { env.WebhookFile = "-" },
		"--webhook-events requires --webhook-file": func(env *testEnv) { env.WebhookEvents = "all" },
		"deploy from a complete clone":             func(env *testEnv) { env.Source = env.t.TempDir() },
		"is already deployed in europe-west3":      func(env *testEnv) { env.Deploy(config); env.Region = "us-east1" },
		"ops-tools-curfew-state belongs to anoth": func(env *testEnv) {
			env.ExpectNoError(env.Cloud.AddBucket(emulator.Bucket{Project: "pay-dev", Name: "ops-tools-curfew-state"}))
		},
		"missing permissions in project ops-tools": func(env *testEnv) {
			env.caller = "viewer@example.com"
			env.Plane.Grant(testenv.ProjectResource, "roles/browser", env.caller)
		},
		"jobs already exist in europe-west3": func(env *testEnv) { env.Deploy(config); env.SchedulerRegion = "us-east1" },
		"cannot receive e-mail": func(env *testEnv) {
			env.caller = "ci@gcp-sa-cloudbuild.iam.gserviceaccount.com"
			env.Plane.Grant(testenv.ProjectResource, "roles/owner", env.caller)
		},
	} {
		t.Run(expected, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				env := newTestEnv(t)
				breakInput(env)
				if env.expectError(env.runDeploy(), expected); len(env.commands) > 0 {
					t.Errorf("ran %v, expected no commands", env.commands)
				}
			})
		})
	}
}

func TestRedeployKeepsRecipientsAndWebhook(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		env := newTestEnv(t)
		env.Deploy(config)
		env.caller = "on-call@example.com"
		env.Plane.Grant(testenv.ProjectResource, "roles/owner", env.caller)
		env.Plane.Grant("projects/pay-dev", "roles/owner", env.caller)
		env.ExpectNoError(env.runDeploy())
		// Only the code differs.
		if actual := fmt.Sprint(env.commands); len(env.commands) != 4 || strings.Count(actual, "gcloud functions deploy") != 3 || !strings.Contains(actual, "CURFEW_NOTIFY=problems") {
			t.Errorf("ran %v, expected three deploys and the config", env.commands)
		}
	})
}

func TestInstanceLimitsDefaultToDeployedValues(t *testing.T) {
	for name, test := range map[string]struct {
		maxInstances     int64
		memory, expected string
	}{
		"no flags":   {0, "", "--memory=512Mi --concurrency=1 --max-instances=40"},
		"both flags": {20, "1Gi", "--memory=1Gi --concurrency=1 --max-instances=20"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				env := newTestEnv(t)
				env.Deploy(config)
				for function := range deploy.LoadManifest().Functions {
					env.CallAPI(http.MethodPatch, "cloudfunctions/v2/"+testenv.Location+"/functions/"+string(function)+"?updateMask=serviceConfig.maxInstanceCount,serviceConfig.availableMemory",
						testenv.JSON{"serviceConfig": testenv.JSON{"maxInstanceCount": 40, "availableMemory": "512Mi"}})
				}
				env.MaxInstances, env.Memory = test.maxInstances, test.memory
				env.ExpectNoError(env.runDeploy())
				if actual := strings.Count(fmt.Sprint(env.commands), test.expected); actual != 3 {
					t.Errorf("ran %v, expected three deploys with %s", env.commands, test.expected)
				}
			})
		})
	}
}

func TestDeletedAccountThatReadsAsForbiddenDoesNotBlockDeployOrUndeploy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		env := newTestEnv(t)
		env.Deploy(config)
		env.Plane.SetBehavior(control.Behavior{MissingAccountIsForbidden: true})
		env.CallAPI(http.MethodDelete, "iam/v1/"+testenv.ProjectResource+"/serviceAccounts/"+deploy.GetAccountEmail(testenv.Project, deploy.BuildAccount), nil)
		env.ExpectNoError(env.runDeploy())
		env.ExpectNoError(env.runUndeploy())
		commands := fmt.Sprint(env.commands)
		if !strings.Contains(commands, "service-accounts create curfew-build") || strings.Count(commands, "service-accounts delete") != 4 {
			t.Errorf("ran %v, expected the creation of curfew-build and the deletion of the other four accounts", commands)
		}
	})
}

func TestUndeployStopsIfAPIIsDisabledInQuotaProject(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		env := newTestEnv(t)
		env.Deploy(config)
		env.Plane.AddProject("personal")
		env.Plane.SetBehavior(control.Behavior{QuotaProject: "personal"})
		if env.expectError(env.runUndeploy(), "has not been used in project personal"); len(env.commands) > 0 {
			t.Errorf("ran %v, expected no commands", env.commands)
		}
	})
}

func TestWebhookURLIsPassedOnlyOnStandardInput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		env := newTestEnv(t)
		env.Deploy(config)
		env.WebhookFile = env.writeTempFile("\ufeff" + webhook + "\r\n")
		env.ExpectNoError(env.runDeploy())
		if secret := env.commands[0].SecretInput; secret == nil || *secret != webhook {
			t.Errorf("the first command is %v, expected it to store the URL", env.commands[0])
		}
		if printed := env.output.String() + fmt.Sprint(env.commands); strings.Contains(printed, "s3cr3t") {
			t.Errorf("the output contains the URL:\n%s", printed)
		}
	})
}

func TestWebhookFileCanBeUTF16(t *testing.T) {
	env := newTestEnv(t)
	encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(webhook + "\r\n")
	env.ExpectNoError(err)
	env.WebhookFile = env.writeTempFile(encoded)
	_, err = install.NewPlan(env.project, env.Options, nil)
	env.ExpectNoError(err)
}

func TestDeployRetriesOnlyPropagationErrors(t *testing.T) {
	for errorText, expectedAttempts := range map[string]int{"Could not build the function due to a missing permission\non the build service account": 3, "Quota exceeded": 1} {
		synctest.Test(t, func(t *testing.T) {
			env := newTestEnv(t)
			env.Deploy(config)
			attempts := 0
			env.hook = func(c gcloud.Command) error {
				if slices.Contains(c.Args, "curfew-scaleup") {
					if attempts++; attempts < 3 {
						return errors.New(errorText)
					}
				}
				return nil
			}
			if err := env.runDeploy(); attempts != expectedAttempts || errors.Is(err, install.ErrIncomplete) != (expectedAttempts == 1) {
				t.Errorf("after %q: %d attempts and %v, expected %d attempts", errorText, attempts, err, expectedAttempts)
			}
		})
	}
}

func TestDryRunPrintsEveryResourceOffline(t *testing.T) {
	env := newTestEnv(t)
	env.WebhookFile = env.writeTempFile(webhook)
	plan, err := install.NewPlan(env.project, env.Options, nil)
	env.ExpectNoError(err)
	env.ExpectNoError(env.newInstaller(install.NewOfflineConnection()).PrintPlan(t.Context(), plan))
	m := deploy.LoadManifest().Select(testenv.Project, deploy.Needs{})
	for text, expected := range map[string]int{
		"services enable": 1, "service-accounts create": len(m.Accounts), "roles create": len(m.ListProjectRoles()) + 1, "buckets create": len(m.Buckets),
		"topics create": 3, "functions deploy": 3, "--retry": 3, "roles/run.invoker": 3, "policies create": len(m.Alerts), "channels create": 1,
		"secrets create": 1, "sinks create": 1, "curfew apply": 1, "jobs create": 2, "s3cr3t": 0,
	} {
		if actual := strings.Count(env.output.String(), text); actual != expected {
			t.Errorf("%q occurs %d times, expected %d", text, actual, expected)
		}
	}
	if len(env.commands) > 0 {
		t.Errorf("ran %v, expected no commands", env.commands)
	}
}

func TestUndeployStopsIfSleepStartsConcurrently(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		env := newTestEnv(t)
		env.Deploy(config)
		env.hook = func(gcloud.Command) error { env.publishRequest(deployment.ScaleDown); return nil }
		env.expectError(env.runUndeploy(), "Only ScaleDown was removed")
		if actual := fmt.Sprint(env.commands); len(env.commands) != 2 || strings.Count(actual, "delete curfew-scaledown") != 2 {
			t.Errorf("ran %v, expected only the deletion of ScaleDown and its job", env.commands)
		}
	})
}

func TestUndeployRefusesToLoseStateOrRecords(t *testing.T) {
	for name, c := range map[string]struct {
		prepare  func(*testEnv)
		expected string
	}{
		"a sleeping cluster": {func(env *testEnv) { env.publishRequest(deployment.ScaleDown) }, "curfew release"},
		"a sleeping cluster whose state object was deleted": {func(env *testEnv) {
			env.publishRequest(deployment.ScaleDown)
			env.ExpectNoError(env.Cloud.NewActor("").DeleteObject(testenv.Project.StateBucket(), "clusters/"+testenv.Cluster+".json"))
		}, "are not awake"},
		"a corrupt state object": {func(env *testEnv) {
			env.ExpectNoError(env.Cloud.NewActor("").PutObject(testenv.Project.StateBucket(), "clusters/"+testenv.Cluster+".json", []byte("{"), nil))
		}, "are not awake"},
		"records that Audit has not stored": {func(env *testEnv) {
			env.Plane.Revoke(testenv.Location+"/services/curfew-audit", deploy.GetAccountEmail(testenv.Project, deploy.TriggerAccount))
			env.publishRequest(deployment.ScaleUp)
		}, "not in the audit bucket yet"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				env := newTestEnv(t)
				env.Deploy(config)
				c.prepare(env)
				if env.expectError(env.runUndeploy(), c.expected); len(env.commands) > 0 {
					t.Errorf("ran %v, expected no commands", env.commands)
				}
			})
		})
	}
}

func TestUploadContainsEverySourceAndEmbeddedFile(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f",
		`{{if and .Module .Module.Main}}{{range .GoFiles}}{{$.ImportPath}}/{{.}} {{end}}{{range .EmbedFiles}}{{$.ImportPath}}/{{.}} {{end}}{{end}}`,
		"example.com/curfew", "example.com/curfew/shared/...")
	needed, listErr := list.Output()
	uploaded, err := install.ListSourceFiles(os.DirFS("../.."))
	if err := cmp.Or(listErr, err); err != nil || len(needed) == 0 {
		t.Fatal("listing the files:", err)
	}
	for name := range strings.FieldsSeq(string(needed)) {
		if name = strings.TrimPrefix(name, "example.com/curfew/"); !slices.Contains(uploaded, name) {
			t.Errorf("%s is not uploaded: add its extension to embedded_extensions in deploy/manifest.yaml", name)
		}
	}
}

func TestGcloudignoreIncludesEveryEmbeddedExtension(t *testing.T) {
	patterns, err := os.ReadFile("../../.gcloudignore")
	if err != nil {
		t.Fatal(err)
	}
	for _, extension := range deploy.LoadManifest().EmbeddedExtensions {
		if pattern := "!/shared/**/*." + extension; !slices.Contains(strings.Fields(string(patterns)), pattern) {
			t.Errorf(".gcloudignore lacks the line %s", pattern)
		}
	}
}
