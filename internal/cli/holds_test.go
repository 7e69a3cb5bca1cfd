package cli_test

import (
	"io"
	"strings"
	"testing"
	"time"

	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/verified"
)

// listHoldIDs returns the IDs that `curfew holds` lists, without adding to the transcript.
func (env *testEnv) listHoldIDs() (ids []string) {
	env.t.Helper()
	transcript := env.transcript.String()
	for _, hold := range env.decodeCommandJSON[[]struct {
		ID string `json:"id"`
	}](0, "holds") {
		ids = append(ids, hold.ID)
	}
	env.transcript.Reset()
	env.transcript.WriteString(transcript)
	return ids
}

// typeAnswer makes the next command read answer, and echoes it into the transcript as a terminal does.
func (env *testEnv) typeAnswer(answer string) {
	env.stdin = io.TeeReader(strings.NewReader(answer+"\n"), &env.transcript)
}

func TestHoldsAreListedAndCancelledOneByOne(t *testing.T) {
	runWithSleepingFleet(t, func(env *testEnv) {
		env.expectCommand(0, "holds")
		env.expectCommand(0, `wake dev --for 1h --actor ana --reason "load test"`)
		time.Sleep(time.Minute)
		env.expectCommand(0, `wake dev --for 30d --actor ben --reason training`)
		env.expectCommand(0, `wake web --from "Sat 9:00" --until 18:00`)
		time.Sleep(30 * time.Minute)
		env.expectCommand(0, "holds")
		env.expectCommand(0, "status")
		env.expectCommand(1, "holds cancel 42")

		// The longer hold covers the first one, which must still apply afterwards.
		env.expectCommand(0, "holds cancel "+env.listHoldIDs()[1])
		time.Sleep(5 * time.Minute)
		env.expectCommand(0, "holds dev")
		env.expectNodeCount(devCluster, 9)
		env.expectTranscript("holds")
		env.expectGolden("holds", 0, "holds")

		env.expectCommand(0, "holds cancel --wait "+env.listHoldIDs()[0], `dev +asleep until Wed 06:45 CET, 0 nodes running`)
		env.expectNodeCount(devCluster, 0)
	})
}

func TestFleetWideHoldIsCancelledOnSelectedTargets(t *testing.T) {
	runWithDeployment(t, officeConfig, sandbox.DeployOptions{}, func(env *testEnv) {
		env.expectCommand(0, "wake --all --for 3h --wait")
		id := env.listHoldIDs()[0]
		env.expectCommand(0, `__complete holds cancel ""`, `\A`+id+`\n:4`)
		env.expectCommand(0, "holds cancel "+id+" web --wait", `cancels 1 hold`)
		time.Sleep(19 * time.Minute)
		env.expectNodeCount(webCluster, 0)
		env.expectNodeCount(devCluster, 9)
		env.stopFunctions()
		env.expectCommand(0, "holds cancel "+id+" --direct", `cancels 3 holds`)
		env.expectNodeCount(devCluster, 0)
	})
}

func TestBookedWakeIsReadyAtItsStart(t *testing.T) {
	runWithSleepingFleet(t, func(env *testEnv) {
		env.expectCommand(0, "wake dev --from 9pm --for 30m --wait", `dev +will be awake from Tue 21:00 CET until Tue 21:30 CET`)
		env.expectCommand(0, "status dev", `Next +wakes Tue 20:45 CET`, `Hold +wake from Tue 21:00 CET until Tue 21:30 CET`)
		env.expectNodeCount(devCluster, 0)
		time.Sleep(49 * time.Minute)
		env.expectNodeCount(devCluster, 9)
	})
}

func TestMaxHoldRejectsLongerWake(t *testing.T) {
	runWithDeployment(t, officeConfig+"    max_hold: 7d\n  - {project: web-dev, location: europe-west3, cluster: web}\n", sandbox.DeployOptions{}, func(env *testEnv) {
		env.expectCommand(1, "wake dev --for 30d")
		env.expectCommand(1, "wake web dev --for 30d")
		if n := env.countUserWrites(); n > 0 {
			t.Errorf("%d API writes were made, expected 0", n)
		}
		env.expectCommand(0, "wake dev --for 1w")
		env.expectCommand(0, "wake --all --for 30d")
		env.expectTranscript("max-hold")
	})
}

func TestTerminalIsAskedBeforeHoldsOfOthersOrSeveralTargets(t *testing.T) {
	runWithDeployment(t, officeConfig, sandbox.DeployOptions{}, func(env *testEnv) {
		run := func(exitCode int, commandLine string) {
			env.expectCommand(exitCode, commandLine)
			time.Sleep(time.Minute)
		}
		env.isTerminal = true
		run(0, `wake dev --for 30d --actor ana --reason training`)
		run(0, `wake ci web --for 2h`)
		env.typeAnswer("n")
		run(1, "resume --all")
		env.typeAnswer("")
		run(1, "sleep dev")
		if ids := env.listHoldIDs(); len(ids) != 3 {
			t.Errorf("the holds after two declined requests are %v, expected 3", ids)
		}
		run(0, "resume ci") // only the user's own hold
		run(0, "resume web --actor ben --yes")
		env.typeAnswer("y")
		run(0, "sleep ci web")
		env.isTerminal = false
		run(0, "resume dev")
		env.expectTranscript("confirmations")
	})
}

func TestVerifiedActorIsDistinguishedFromClaimedActor(t *testing.T) {
	runWithDeployment(t, officeConfig, sandbox.DeployOptions{}, func(env *testEnv) {
		services, err := env.NewServices(env.t.Context(), adminEmail)
		env.expectNoError(err)
		ref, err := resource.ParseRef(devCluster)
		env.expectNoError(err)
		req := request.Request{Published: time.Now(), Kind: request.KindWake, Scope: request.NewScope(ref), Actor: "ana@example.com"}
		sender := verified.Sender{Bucket: services.Work, Publisher: services.Publisher}
		_, err = sender.Send(env.t.Context(), deployment.ScaleUp, verified.Envelope{Request: req, Targets: []resource.Ref{ref}})
		env.expectNoError(err)
		env.expectCommand(0, "wake web --actor ana@example.com")
		time.Sleep(time.Minute)
		for _, command := range []string{"status", "holds"} {
			env.expectCommand(0, command, `/dev .* ana@example.com \(verified\)`, `/web .* ana@example.com \(unverified\)`)
		}
		env.expectCommand(0, "status dev --json", `"requester": \{\s+"actor": "ana@example.com",\s+"verified": true`)
	})
}
