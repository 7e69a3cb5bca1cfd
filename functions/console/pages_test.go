package console_test

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/kubernetes"
	"example.com/curfew/shared/deployment"
)

var (
	targetLink   = regexp.MustCompile(`<th scope="row"><a href="/targets/([^"]+)"`)
	nextPageLink = regexp.MustCompile(`rel="next" href="([^"]+)"`)
)

func listLinkedTargets(page string) (targets []string) {
	for _, match := range targetLink.FindAllStringSubmatch(page, -1) {
		targets = append(targets, match[1])
	}
	return targets
}

func (env *testEnv) getPageInZone(path, zone string) string {
	env.t.Helper()
	r := httptest.NewRequest(http.MethodGet, path, nil)
	r.AddCookie(&http.Cookie{Name: "curfew_zone", Value: zone})
	return env.expectStatus(env.serve(member, r), http.StatusOK)
}

func TestFleetListsProblemsThenOwnTeams(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	const missingCluster = "pay-dev/europe-west3/zone-typo"
	env.expectNoError(env.SetConfig(testConfig + "  - {project: pay-dev, location: europe-west3, cluster: zone-typo, schedule: office}\n"))
	for _, test := range []struct {
		user, query string
		expected    []string
	}{
		{outsider, "", []string{missingCluster, commonCluster, paymentsCluster, webCluster}},
		{groupMember, "", []string{missingCluster, webCluster, commonCluster, paymentsCluster}},
		{member, "page=99", []string{missingCluster, paymentsCluster, commonCluster, webCluster}},
		{member, "state=problem", []string{missingCluster}},
		{member, "team=web", []string{webCluster}},
		{member, "q=PAYMENTS+europe", []string{paymentsCluster}},
		{member, "state=asleep", nil},
	} {
		if actual := listLinkedTargets(env.getPage(test.user, "/?"+test.query)); !slices.Equal(actual, test.expected) {
			t.Errorf("%s with %q: actual %q, expected %q", test.user, test.query, actual, test.expected)
		}
	}
	if count := strings.Count(env.getPage(outsider, "/"), ">Extend 1 h<"); count != 1 {
		t.Errorf("the outsider has %d buttons, expected one for the target without a team", count)
	}
}

func TestTimesAreInTheViewersZone(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	for zone, expected := range map[string]string{"America/New_York": "today 15:00", "Asia/Calcutta": "tomorrow 00:30", "Nowhere/Land": "today 20:00"} {
		expectContains(t, env.getPageInZone("/", zone), "Sleeps "+expected)
	}
	expectContains(t, env.getPageInZone("/schedules", "Europe/Berlin"), "07:00–20:00", "<b>Good Friday</b> · asleep", "<b>Easter Monday</b> Mon 29 Mar")
	expectContains(t, env.getPageInZone("/schedules", "Asia/Kolkata"), "00:00–00:30, 11:30–24:00")
}

func TestFormsExtendBookAndCancel(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	expectContains(t, env.getPage(member, "/targets/"+paymentsCluster+"?extend=2h"), "Keep dev awake until today 22:00?", `name="until" value="2027-03-22T21:00:00Z"`)
	path := env.submitForm(url.Values{"action": {"wake"}, "target": {paymentsCluster}, "until": {"2027-03-22T21:00:00Z"}, "reason": {"release"}})
	expectContains(t, env.getPage(member, path), `data-status="completed"`, "Sleeps today 22:00")

	path = env.submitForm(url.Values{
		"action": {"wake"}, "target": {paymentsCluster}, "zone": {"America/New_York"}, "local_from": {"2027-03-27T05:00"}, "local_until": {"2027-03-27T07:00"},
	})
	expectContains(t, env.getPage(member, path), "The wake is booked", "from Sat 10:00 until Sat 12:00", "Planned: awake, Sat 09:45 to Sat 12:00")
	expectContains(t, env.getPage(member, "/confirm/sleep/"+paymentsCluster), "will be asleep until tomorrow 06:45", "until today 22:00", "release")

	holds := env.getStatus(paymentsCluster).Holds
	path = env.submitForm(url.Values{"action": {"cancel"}, "target": {paymentsCluster}, "cancel": {holds[0].ID}})
	expectContains(t, env.getPage(member, path), "The hold is cancelled", "Sleeps today 20:00")
	env.Cloud.Advance(50 * time.Minute)
	if strings.Contains(env.getPage(member, path), `id="progress"`) {
		t.Error("the page still reports the progress of an old request")
	}

	response := env.serve(member, newFormRequest(url.Values{"action": {"wake"}, "target": {paymentsCluster}, "local_until": {"2027-03-22T08:00"}}))
	expectContains(t, env.expectStatus(response, http.StatusBadRequest), "must end after", "Back to dev")
}

func TestTargetWithoutClusterSleepsOnRequest(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	env.expectNoError(env.Cloud.AddVMs(emulator.NewVM("pay-dev/europe-west3-a/bastion")))
	env.expectNoError(env.SetConfig(strings.Replace(testConfig, "schedules:", "schedules:\n  evening: {timezone: UTC, sleep_at: [\"Mon-Fri 22:00\"]}", 1) +
		"  - {name: tools, vms: [pay-dev/europe-west3-a/bastion], schedule: evening, team: payments}\n"))
	expectContains(t, env.getPageInZone("/schedules", "UTC"), "wakes only on request", "sleeps at 22:00")
	expectContains(t, env.getPage(member, "/confirm/sleep/tools"), "will be asleep until the next request")
	path := env.submitForm(url.Values{"action": {"sleep"}, "target": {"tools"}})
	env.Cloud.Advance(5 * time.Minute)
	expectContains(t, env.getPage(member, path), "The sleep is complete", "Wakes on request", "<h2>VMs</h2>", "<td>Asleep</td>")
}

func TestClusterSleepConfirmationListsNamespacesOfOtherTeams(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	env.expectNoError(env.Cloud.GetKubernetes(paymentsCluster).Add(kubernetes.NewNamespace("shop"), kubernetes.NewDeployment("shop", "web", 1)))
	env.expectNoError(env.SetConfig(strings.Replace(testConfig, "max_hold: 7d", "namespaces: [{names: [shop], team: web}]", 1)))
	const wake = `{"action":"wake","cluster":"dev","namespace":"shop","for":"3h","reason":"customer demo"}`
	env.expectStatus(env.postJSON(member, wake), http.StatusForbidden)
	env.sendRequest(groupMember, wake)
	expectContains(t, env.getPage(member, "/confirm/sleep/"+paymentsCluster), "Namespace shop: ", "customer demo", "<b>shop</b> of team web")
}

func TestTargetPageSaysWhyWakeDoesNotComplete(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	env.Cloud.Advance(80 * time.Minute)
	env.Cloud.InjectProvisioningFault(emulator.ProvisioningFault{Kind: emulator.Stockout, Pool: "main"})
	path := env.submitForm(url.Values{"action": {"wake"}, "target": {paymentsCluster}, "for": {"1h"}})
	env.Cloud.Advance(5 * time.Minute)
	expectContains(t, env.getPage(member, path), `data-status="in_progress"`, "does not have enough resources", `<noscript><meta http-equiv="refresh"`)
}

func TestReasonsAndActorsStayText(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	const markup = `"><img src=x>` + "\u202e"
	env.sendRequest(member, fmt.Sprintf(`{"action":"wake","cluster":"dev","for":"5h","reason":%q}`, markup))
	_, err := env.Publish(deployment.ScaleUp, fmt.Sprintf(`{"cluster":"dev","for":"3h","actor":%q}`, markup))
	env.expectNoError(err)
	env.Cloud.Advance(90 * time.Minute)
	for _, path := range []string{
		"/targets/" + paymentsCluster, "/confirm/sleep/" + paymentsCluster, "/history", "/savings", "/savings/report",
		"/?q=" + url.QueryEscape(`"><img src=x>`), "/history?target=" + url.QueryEscape(`"><img src=x>`), "/targets/" + url.PathEscape(markup),
	} {
		page := env.serve(member, httptest.NewRequest(http.MethodGet, path, nil)).Body.String()
		if strings.Contains(page, "<img") || strings.Contains(page, "\u202e") || !strings.Contains(page, "&lt;img src=x&gt;") {
			t.Errorf("%s does not display the markup as text:\n%s", path, page)
		}
	}
	expectContains(t, env.getPage(member, "/history"), member+`</span> <span class="tag verified"`, `\u202e</span> <span class="tag" `)
}

func TestHistoryPagesHaveEachRecordOnce(t *testing.T) {
	t.Parallel()
	var clusters []emulator.Cluster
	for i := range 57 {
		clusters = append(clusters, emulator.NewCluster(fmt.Sprint(commonCluster, i), emulator.NewPool("main", 1)).WithLabel("env", "dev"))
	}
	env := newTestEnv(t, clusters...)
	env.sendRequest(admin, `{"action":"wake","all":true,"for":"3h"}`) // 60 records with the same time
	env.sendRequest(member, `{"action":"wake","cluster":"dev","for":"4h"}`)
	env.Cloud.Advance(time.Minute)

	firstPage := env.getPage(member, "/history")
	secondPage := env.getPage(member, html.UnescapeString(nextPageLink.FindStringSubmatch(firstPage)[1]))
	targets := listLinkedTargets(firstPage + secondPage)
	if distinct := slices.Compact(slices.Sorted(slices.Values(targets))); len(targets) != 61 || len(distinct) != 60 || nextPageLink.MatchString(secondPage) {
		t.Errorf("two pages have %d records of %d targets, expected 61 of 60", len(targets), len(distinct))
	}
	for query, expected := range map[string]int{"actor=" + member: 1, "team=payments": 2, "target=web": 1, "target=common5*": 8, "outcome=failed": 0, "to=2027-03-21": 0} {
		if actual := len(listLinkedTargets(env.getPage(member, "/history?"+query))); actual != expected {
			t.Errorf("%s selects %d records, expected %d", query, actual, expected)
		}
	}
}

func TestPagesExplainMissingData(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	expectContains(t, env.getPage(member, "/savings"), "No savings yet")
	expectContains(t, env.getPage(member, "/history"), "No records")
	expectContains(t, env.getPage(member, "/?q=prod"), "No target matches")
	env.expectNoError(env.SetConfig("version: 1\ntarget: []"))
	expectContains(t, env.getPage(member, "/"), "unknown key")
	expectContains(t, env.getPage(member, "/schedules"), "The config is invalid", "unknown key")

	env.Cloud.SetFaultInjector(func(call emulator.Call) emulator.Fault {
		if strings.Contains(call.Resource, "-audit") {
			return emulator.Fault{Kind: emulator.FaultError, Status: http.StatusForbidden}
		}
		return emulator.Fault{}
	})
	expectContains(t, env.getPage(member, "/targets/"+paymentsCluster), "Cannot read the history", "Cannot read the past week", "Node pools")
	expectContains(t, env.expectStatus(env.serve(member, httptest.NewRequest(http.MethodGet, "/history", nil)), http.StatusServiceUnavailable), "Temporarily unavailable")
}
