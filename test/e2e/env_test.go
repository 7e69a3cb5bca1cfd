package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/state"
	"example.com/curfew/test/testenv"
)

// testEnv is an emulator served on loopback, and a shell with the owner's identity.
type testEnv struct {
	*testenv.Env
	*terminal
	url, checkout string
}

func newTestEnv(t *testing.T, tools string) testEnv {
	baseEnv := testenv.New(t, newFastOptions())
	url := startServer(t, baseEnv, testenv.Owner)
	term := newTerminal(t, tools, url)
	term.configureEndpoints(url)
	checkout := copyCheckout(t)
	term.setVariables("CHECKOUT="+checkout, "CURFEW_PROJECT="+string(testenv.Project))
	return testEnv{baseEnv, term, url, checkout}
}

func (env testEnv) getPhase() state.Phase {
	object, _ := env.Cloud.GetObject(testenv.Project.StateBucket(), "clusters/"+testenv.Cluster+".json")
	summary, _ := state.DecodeSummary(object.Metadata)
	return summary.Phase
}

func (env testEnv) waitForPhase(phase state.Phase, nodes int) {
	env.t.Helper()
	waitUntil(env.t, fmt.Sprintf("the cluster is %s with %d nodes", phase, nodes), func() bool {
		return env.getPhase() == phase && env.Cloud.CountRunningNodes(testenv.Cluster) == nodes
	})
}

func (env testEnv) waitForRecord(action audit.Action, cause audit.Cause) {
	env.t.Helper()
	waitUntil(env.t, fmt.Sprintf("a %s by %s is recorded", action, cause), func() bool {
		return slices.ContainsFunc(env.ListAuditRecords(), func(r audit.Record) bool { return r.Is(action, audit.Succeeded) && r.Cause == cause })
	})
}

// listUserWrites returns the writes to the deployment APIs and the owner's writes to other APIs.
func (env testEnv) listUserWrites() []string {
	all := env.Plane.ListChanges()
	for _, write := range env.Cloud.GetHistory().Writes {
		if write.Caller == testenv.Owner {
			all = append(all, write.Method+" "+write.Resource)
		}
	}
	return all
}

func (env testEnv) expectNoWrites(do func()) {
	env.t.Helper()
	before := env.listUserWrites()
	do()
	if diff := cmp.Diff(before, env.listUserWrites()); diff != "" {
		env.t.Errorf("unexpected writes (-before +after):\n%s", diff)
	}
}
