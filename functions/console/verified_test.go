package console_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/deployment"
)

func (env *testEnv) publish(function deployment.Function, data string, attributes map[string]string) {
	env.t.Helper()
	_, err := env.Cloud.Publish(sandbox.Project.Topic(function), []byte(data), attributes)
	env.expectNoError(err)
	env.Cloud.Advance(2 * time.Second)
}

func TestRecordsAndHoldHaveTheCallerAsVerifiedActor(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	id := env.sendRequest(member, `{"action":"sleep","cluster":"dev","actor":"cto@example.com","reason":"done"}`)
	if holds := env.getStatus(paymentsCluster).Holds; len(holds) != 1 || holds[0].ID != id || holds[0].Actor != member || !holds[0].Verified {
		t.Errorf("holds %+v, expected the verified hold %s of %s", holds, id, member)
	}
	env.Cloud.Advance(10 * time.Minute)
	records, err := env.ListRecords()
	env.expectNoError(err)
	for _, r := range records {
		if r.RequestID != id || r.Actor != member || !r.Verified || r.Team != "payments" {
			t.Errorf("the %s record has the origin %+v", r.Action, r.Origin)
		}
	}
	if !slices.ContainsFunc(records, func(r audit.Record) bool { return r.Is(audit.Sleep, audit.Succeeded) }) {
		t.Errorf("no sleep record in %+v", records)
	}
}

func TestRequestForMoreTargetsThanOneBatchStaysVerified(t *testing.T) {
	t.Parallel()
	var clusters []emulator.Cluster
	for i := range 50 {
		clusters = append(clusters, emulator.NewCluster(fmt.Sprint(commonCluster, i), emulator.NewPool("main", 1)).WithLabel("env", "dev"))
	}
	env := newTestEnv(t, clusters...)
	id := env.sendRequest(admin, `{"action":"wake","all":true,"for":"3h"}`)
	records := slices.DeleteFunc(env.listRequestRecords(), func(r audit.Record) bool { return r.RequestID != id || !r.Verified || r.Outcome != audit.Accepted })
	if len(records) != 53 {
		t.Errorf("%d verified records, expected 53", len(records))
	}
}

func TestPublisherCannotForgeVerified(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	env.expectStatus(env.postJSON(member, `{"action":"wake","cluster":"dev","verified":true}`), http.StatusBadRequest)
	batch := fmt.Sprintf(`{"batch":{"clusters":[%q],"request":{"id":"console-%s","published":%q,"kind":"wake","scope":{"all":true},"actor":%q%%s}}}`,
		paymentsCluster, strings.Repeat("A", 26), env.Cloud.Now().Format(time.RFC3339), admin)
	messages := []string{
		`{"cluster":"dev","actor":"oncall@example.com","verified":true}`,
		`{"cluster":"dev","actor":"oncall@example.com (verified)"}`,
		fmt.Sprintf(batch, `,"verified":true`),
		fmt.Sprintf(batch, `,"Verified":true`),
		fmt.Sprintf(batch, ""),
		`{"verified_request":"console-` + strings.Repeat("A", 26) + `-0"}`,
		`{"verified_request":"../alerts"}`,
	}
	for _, data := range messages {
		env.publish(deployment.ScaleUp, data, nil)
	}
	env.publish(deployment.ScaleUp, `{"cluster":"dev"}`, map[string]string{"verified": "true"})
	records := env.listRequestRecords()
	if len(records) != len(messages)+1 || slices.ContainsFunc(records, func(r audit.Record) bool { return r.Verified }) {
		t.Errorf("expected %d unverified records, actual %+v", len(messages)+1, records)
	}
}

func TestReplayedReferenceGivesNoNewRequest(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	sleepID := env.sendRequest(member, `{"action":"sleep","cluster":"dev"}`)
	wakeID := env.sendRequest(member, `{"action":"wake","cluster":"dev","for":"3h"}`)
	reference := `{"verified_request":"` + sleepID + `-0"`

	env.publish(deployment.ScaleDown, reference+"}", nil)
	env.publish(deployment.ScaleDown, reference+"}", map[string]string{"cluster": "web", "actor": admin})
	env.publish(deployment.ScaleDown, reference+`,"cluster":"web"}`, nil)
	env.publish(deployment.ScaleUp, reference+"}", nil)
	env.Cloud.Advance(3 * time.Minute)
	env.publish(deployment.ScaleDown, reference+"}", nil)

	var verifiedIDs []string
	rejectedCount := 0
	for _, r := range env.listRequestRecords() {
		if r.Verified {
			verifiedIDs = append(verifiedIDs, r.RequestID)
		} else if r.Outcome == audit.Rejected {
			rejectedCount++
		}
	}
	if !slices.Equal(verifiedIDs, []string{sleepID, wakeID}) || rejectedCount != 3 {
		t.Errorf("verified records %q and %d rejections; expected the two original requests and 3 rejections", verifiedIDs, rejectedCount)
	}
	if dev, web := env.getStatus(paymentsCluster), env.getStatus(webCluster); dev.DesiredPhase != "awake" || len(web.Holds) > 0 {
		t.Errorf("a replay took effect: dev should be %s, and web has the holds %+v", dev.DesiredPhase, web.Holds)
	}
}
