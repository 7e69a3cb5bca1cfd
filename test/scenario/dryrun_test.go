package scenario

import "testing"

func TestSleepDryRunShowsResizeOfExternallyResizedPool(t *testing.T) {
	t.Parallel()
	runScenario(t, envOptions{start: "Mon 19:30"}, func(env *testEnv) {
		env.advanceUntil("Mon 21:00")
		env.expectCommand("sleep dev --dry-run", 0, "already asleep")
		env.expectNoError(env.Cloud.NewActor(owner).Resize(dev, "main", 2))
		env.advanceUntil("Mon 21:10")
		env.expectCommand("sleep dev --dry-run", 0, "resize from 2 to 0")
		env.expectCommand("sleep dev --wait", 0)
		env.expectNodeCounts(dev, "main", 0)
	})
}
