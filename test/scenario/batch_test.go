package scenario

import (
	"fmt"
	"testing"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/state"
)

func TestInvalidRequestInBatchIsRejected(t *testing.T) {
	t.Parallel()
	const published = `"id":"1","published":"2027-01-04T10:00:00Z"`
	for name, test := range map[string]struct {
		topic   deployment.Function
		request string
	}{
		"sleep on the wake topic": {deployment.ScaleUp, published + `,"kind":"sleep","scope":{"all":true}`},
		"unknown kind":            {deployment.ScaleDown, published + `,"kind":"hibernate","scope":{"all":true}`},
		"hold over ten years":     {deployment.ScaleDown, published + `,"kind":"sleep","scope":{"all":true},"until":"2099-01-01T00:00:00Z"`},
		"no publish time":         {deployment.ScaleDown, `"id":"1","kind":"sleep","scope":{"all":true}`},
		"future publish time":     {deployment.ScaleDown, `"id":"1","published":"2030-01-01T00:00:00Z","kind":"sleep","scope":{"all":true}`},
		"named cluster":           {deployment.ScaleDown, published + `,"kind":"sleep","scope":{"cluster":"dev"}`},
	} {
		t.Run(name, func(t *testing.T) {
			runScenario(t, envOptions{}, func(env *testEnv) {
				env.publishMessage(test.topic, fmt.Sprintf(`{"batch":{"clusters":[%q],"request":{%s}}}`, dev, test.request))
				time.Sleep(5 * time.Minute)
				env.expectPhase(dev, state.Awake)
				if rejected := env.listRecords(audit.Request, audit.Rejected); len(rejected) != 1 {
					env.Errorf("%d requests were rejected, expected 1", len(rejected))
				}
			})
		})
	}
}
