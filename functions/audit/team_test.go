package audit_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	auditfunction "example.com/curfew/functions/audit"
	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/deployment"
)

const (
	consoleURL = "https://console.example.com"
	web        = "pay-dev/europe-west3/web"
	teamConfig = `
version: 1
teams:
  payments: {members: [dev@example.com], webhook: payments}
  web: {members: [dev@example.com], webhook: web}
schedules:
  office: {timezone: UTC, awake: ["Mon-Fri 07:15-19:00"]}
targets:
  - {projects: [pay-dev], labels: {env: dev}, schedule: office, team: payments, warn_before: 30m}
  - {projects: [pay-dev], labels: {env: web}, schedule: office, team: web}
  - {projects: [pay-dev], labels: {env: common}, schedule: office, warn_before: 15m}
  - {projects: [pay-dev], labels: {env: trial}, schedule: office, team: payments, warn_before: 30m, dry_run: true}
`
)

// teamChat is a chat service in which the channel of team payments can fail.
type teamChat struct {
	*sandbox.Chat
	cloud          *emulator.Emulator
	isPaymentsDown atomic.Bool
}

func (c *teamChat) RoundTrip(r *http.Request) (*http.Response, error) {
	if c.isPaymentsDown.Load() && strings.HasSuffix(r.URL.Path, "/payments") {
		return &http.Response{StatusCode: http.StatusInternalServerError, Body: http.NoBody}, nil
	}
	return c.cloud.RoundTrip(r)
}

func (c *teamChat) listTexts(channel string) (texts []string) {
	for _, message := range c.ListMessages() {
		if message.Channel == channel {
			texts = append(texts, message.Text)
		}
	}
	return texts
}

func newTeamCluster(name, env string) emulator.Cluster {
	return emulator.NewCluster("pay-dev/europe-west3/"+name, emulator.NewPool("main", 1)).WithLabel("env", env)
}

func newTeamEnv(t *testing.T, consoleURL string, clusters ...emulator.Cluster) (*testEnv, *teamChat) {
	t.Helper()
	env := newTestEnv(t, emulator.Behavior{}, clusters...)
	env.expectNoError(env.SetConfig(teamConfig))
	services, err := env.NewServices(t.Context(), sandbox.GetServiceAccount(deployment.Audit))
	env.expectNoError(err)
	chat := &teamChat{Chat: sandbox.NewChat(env.Cloud), cloud: env.Cloud}
	settings := chat.GetNotifySettings(consoleURL)
	settings.Transport = chat
	env.replaceAuditHandler(auditfunction.NewWithSettings(services, *settings))
	return env, chat
}

func TestWarningIsOneMessagePerTeamWithoutHeldTargets(t *testing.T) {
	t.Parallel()
	env, chat := newTeamEnv(t, consoleURL,
		newTeamCluster("ci", "dev"), newTeamCluster("held", "dev"), newTeamCluster("trial", "trial"), newTeamCluster("web", "web"), newTeamCluster("common", "common"))
	_, err := env.Publish(deployment.ScaleUp, `{"cluster":"held","for":"3h"}`)
	env.expectNoError(err)
	env.Cloud.SetDeliveryPolicy(func(emulator.Message) []time.Duration { return []time.Duration{0, 0, 7 * time.Minute} })
	env.Cloud.AdvanceTo(getMondayTime(18, 29))
	if messages := chat.ListMessages(); len(messages) > 0 {
		t.Errorf("messages before the warning is due: %q", messages)
	}
	env.Cloud.AdvanceTo(getMondayTime(19, 0))

	formatLine := func(name string) string {
		return fmt.Sprintf("\n• `%[1]s` at `19:00 UTC`: extend by <%[2]s/targets/%[1]s?extend=1h|1 h> or <%[2]s/targets/%[1]s?extend=2h|2 h>", "pay-dev/europe-west3/"+name, consoleURL)
	}
	expected := []sandbox.ChatMessage{
		{Time: getMondayTime(18, 30), Channel: "payments", Text: "*curfew:* 2 targets of team `payments` will sleep soon." + formatLine("ci") + formatLine("dev")},
		{Time: getMondayTime(18, 45), Channel: sandbox.DefaultChannel, Text: "*curfew:* 1 target will sleep soon." + formatLine("common")},
	}
	if diff := cmp.Diff(expected, chat.ListMessages(), cmpopts.EquateApproxTime(5*time.Second)); diff != "" {
		t.Errorf("messages (-expected +actual):\n%s", diff)
	}
}

func TestWarningIsRetriedAfterWebhookFailure(t *testing.T) {
	t.Parallel()
	env, chat := newTeamEnv(t, "")
	chat.isPaymentsDown.Store(true)
	env.Cloud.AdvanceTo(getMondayTime(18, 38))
	chat.isPaymentsDown.Store(false)
	env.Cloud.AdvanceTo(getMondayTime(19, 0))
	if texts := chat.listTexts("payments"); len(texts) != 1 || !strings.Contains(texts[0], "`curfew wake TARGET --for 2h`") {
		t.Errorf("actual %q, expected one warning with a command instead of links", texts)
	}
}

func TestWarningForManyTargetsFitsInOneMessage(t *testing.T) {
	t.Parallel()
	var clusters []emulator.Cluster
	for i := range 30 {
		clusters = append(clusters, newTeamCluster(fmt.Sprint("preview-", i), "dev"))
	}
	env, chat := newTeamEnv(t, consoleURL, clusters...)
	env.Cloud.AdvanceTo(getMondayTime(18, 31))
	if texts := chat.listTexts("payments"); len(texts) != 1 || len(texts[0]) > 4096 || !strings.Contains(texts[0], "31 targets") || !strings.Contains(texts[0], "/?team=payments|and ") {
		t.Errorf("actual %q", texts)
	}
}

func TestAlertAlsoGoesToEachTeamDespiteFailingWebhook(t *testing.T) {
	t.Parallel()
	env, chat := newTeamEnv(t, consoleURL, newTeamCluster("web", "web"))
	env.expectNoError(env.SetConfig(strings.NewReplacer(`"Mon-Fri 07:15-19:00"`, `"Mon 07:00-18:05", "Mon 18:45-23:00"`, ", warn_before: 30m", "").Replace(teamConfig)))
	chat.isPaymentsDown.Store(true)
	env.Cloud.AdvanceTo(getMondayTime(18, 25))
	removeFault := env.Cloud.InjectProvisioningFault(emulator.ProvisioningFault{Kind: emulator.Stockout, Pool: "main"})
	env.Cloud.AdvanceTo(getMondayTime(19, 10))
	removeFault()
	env.Cloud.AdvanceTo(getMondayTime(19, 40))
	if texts := chat.listTexts("web"); len(texts) != 2 || !strings.Contains(texts[0], web+": ") || !strings.Contains(texts[1], "resolved") || strings.Contains(texts[0]+texts[1], dev) {
		t.Errorf("team web received %q, expected the alert and its resolution for its own cluster", texts)
	}
	if texts := chat.listTexts(sandbox.DefaultChannel); len(texts) < 2 || !strings.Contains(texts[0], web) || !strings.Contains(texts[0], dev) {
		t.Errorf("the deployment's channel received %q, expected the alert for both clusters", texts)
	}
	chat.isPaymentsDown.Store(false)
	env.Cloud.AdvanceTo(getMondayTime(19, 50))
	if texts := chat.listTexts("payments"); len(texts) != 2 || !strings.Contains(texts[0], dev+": ") || !strings.Contains(texts[1], "resolved") {
		t.Errorf("team payments received %q, expected the alert and then its resolution", texts)
	}
}
