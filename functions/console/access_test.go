package console_test

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"
	"time"

	"example.com/curfew/shared/deployment"
)

func TestPermissionsFollowTeams(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	for _, test := range []struct {
		user, scope           string
		mayWake, mayDoTheRest bool
	}{
		{outsider, `"cluster":"common"`, true, false},
		{outsider, `"cluster":"dev"`, false, false},
		{outsider, `"cluster":"web"`, false, false},
		{member, `"cluster":"common"`, true, false},
		{member, `"cluster":"dev"`, true, true},
		{member, `"cluster":"web"`, false, false},
		{member, `"all":true`, false, false},
		{member, `"schedule":"office"`, false, false},
		{groupMember, `"cluster":"web"`, true, true},
		{groupMember, `"cluster":"dev"`, false, false},
		{admin, `"cluster":"dev"`, true, true},
		{admin, `"cluster":"common"`, true, true},
		{admin, `"all":true`, true, true},
	} {
		for action, isAllowed := range map[string]bool{"wake": test.mayWake, "sleep": test.mayDoTheRest, "resume": test.mayDoTheRest} {
			countBefore, expected := env.countStoredRequests(), http.StatusForbidden
			if isAllowed {
				expected = http.StatusAccepted
			}
			response := env.postJSON(test.user, fmt.Sprintf(`{"action":%q,%s,"dry_run":true}`, action, test.scope))
			if isStored := env.countStoredRequests() > countBefore; response.Code != expected || isStored != isAllowed {
				t.Errorf("%s of %s by %s: status %d, stored %t; expected %d: %s", action, test.scope, test.user, response.Code, isStored, expected, response.Body)
			}
		}
	}
	expectContains(t, env.readLog(), `msg="console request refused" actor=`+outsider, "cannot sleep "+paymentsCluster)
}

func TestFormForAnotherTeamsTargetIsRefused(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	response := env.serve(member, newFormRequest(url.Values{"action": {"wake"}, "target": {webCluster}, "for": {"1h"}}))
	expectContains(t, env.expectStatus(response, http.StatusForbidden), "neither a member of team web nor an admin")
	expectContains(t, env.getPage(member, "/targets/"+webCluster+"?extend=1h"), "You can only view this cluster")
}

func TestFailedGroupLookupDeniesAndGivesTheCause(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	expectContains(t, env.getPage(groupMember, "/"), "Your teams") // caches the membership for pages
	directory := newGroupDirectory()
	directory.LacksPremium = true
	env.Cloud.SetGroupDirectory(directory)
	body := env.expectStatus(env.postJSON(groupMember, `{"action":"wake","cluster":"web"}`), http.StatusForbidden)
	expectContains(t, body, "cannot check group web@example.com", "Cloud Identity Premium")
	env.sendRequest(admin, `{"action":"wake","cluster":"web"}`)
}

func TestInvalidConfigDoesNotOpenTeamTargets(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	env.expectNoError(env.SetConfig("version: 1\nteams: ["))
	body := env.expectStatus(env.postJSON(outsider, `{"action":"wake","cluster":"dev","for":"1h"}`), http.StatusForbidden)
	expectContains(t, body, "team payments", "teams and admins are unknown")
}

func TestUsersCancelOnlyOwnOrTeamHolds(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	formatCancel := func(cluster, id string) string {
		return fmt.Sprintf(`{"action":"cancel","cluster":%q,"cancel":%q}`, cluster, id)
	}
	claimedID, err := env.Publish(deployment.ScaleUp, fmt.Sprintf(`{"cluster":"common","for":"5h","actor":%q}`, outsider))
	env.expectNoError(err)
	env.Cloud.Advance(2 * time.Second)
	ownID := env.sendRequest(outsider, `{"action":"wake","cluster":"common","for":"3h"}`)
	otherID := env.sendRequest(member, `{"action":"wake","cluster":"common","for":"4h"}`) // supersedes ownID
	teamID := env.sendRequest(admin, `{"action":"wake","cluster":"dev","for":"4h"}`)

	env.expectStatus(env.postJSON(outsider, formatCancel("common", otherID)), http.StatusForbidden)
	env.expectStatus(env.postJSON(outsider, formatCancel("common", claimedID)), http.StatusForbidden)
	env.expectStatus(env.postJSON(outsider, formatCancel("dev", teamID)), http.StatusForbidden)
	env.expectStatus(env.postJSON(outsider, formatCancel("dev", ownID)), http.StatusNotFound)
	env.sendRequest(outsider, formatCancel("common", ownID))
	env.sendRequest(member, formatCancel("dev", teamID))

	if holds := env.getStatus(commonCluster).Holds; len(holds) != 2 || holds[0].ID != claimedID || holds[1].ID != otherID {
		t.Errorf("holds %+v, expected %s and %s", holds, claimedID, otherID)
	}
	if holds := env.getStatus(paymentsCluster).Holds; len(holds) != 0 {
		t.Errorf("holds %+v, expected none", holds)
	}
}
