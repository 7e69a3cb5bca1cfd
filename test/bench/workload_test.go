package bench

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"sync/atomic"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/kubernetes"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/test/controlplane"
)

const (
	// peerVariable names the binary of GoKubeDownscaler.
	peerVariable           = "CURFEW_BENCH_DOWNSCALER"
	workloadCluster        = "local-dev/us-central1/local"
	workloadRequest        = `{"cluster":"local"}`
	workloadNamespaceCount = 50
	workloadReplicas       = 3
)

// workloadBench is an API server without controllers, and curfew's functions in their own processes.
type workloadBench struct {
	servedEnv
	plane           *controlplane.ControlPlane
	deploymentCount int
	lastWriteAt     atomic.Pointer[time.Time] // when the API server last answered a patch of curfew's
}

func newWorkloadBench(t *testing.T) *workloadBench {
	b := &workloadBench{plane: controlplane.Start(t, controlplane.Options{APIServerOnly: true})}
	b.t, b.cloud = t, emulator.New(emulator.Options{Time: emulator.SystemTime})
	t.Cleanup(b.cloud.Close)
	expectNoError(t, b.cloud.AddClusters(emulator.NewCluster(workloadCluster).WithAutopilot()))
	proxy, err := kubernetes.NewProxy(b.plane.NewConfig(controlplane.Admin))
	expectNoError(t, err)
	expectNoError(t, b.cloud.AttachKubernetes(workloadCluster, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if proxy.ServeHTTP(w, r); r.Method == http.MethodPatch {
			b.lastWriteAt.Store(new(time.Now()))
		}
	})))
	b.Deployment, err = sandbox.Deploy(t.Context(), b.cloud, sandbox.DeployOptions{NoJobs: true})
	expectNoError(t, err)
	expectNoError(t, b.SetConfig("version: 1\ntargets:\n- {project: local-dev, location: us-central1, cluster: local, workloads: true}\n"))
	for _, function := range []deployment.Function{deployment.ScaleDown, deployment.ScaleUp} {
		b.Triggers[function].Close() // only the measured processes reconcile
	}
	b.endpoint = serveEmulator(t, b.cloud, 0)
	return b
}

func (b *workloadBench) addDeployments(totalCount int) {
	var deployments []kubernetes.Object
	for ; b.deploymentCount < totalCount; b.deploymentCount++ {
		namespace := fmt.Sprint("team-", b.deploymentCount%workloadNamespaceCount)
		deployments = append(deployments, kubernetes.NewDeployment(namespace, fmt.Sprint("web-", b.deploymentCount), workloadReplicas))
	}
	b.plane.Add(b.t, deployments...)
}

func (b *workloadBench) expectAllScaled(tool string, dir direction) {
	expected := map[direction]int{directionSleep: 0, directionWake: workloadReplicas}[dir]
	scaledCount := 0
	for _, current := range b.plane.List(b.t, kubernetes.Deployment, "") {
		if current.GetReplicas() == expected {
			scaledCount++
		}
	}
	if scaledCount != b.deploymentCount {
		b.t.Fatalf("after the %s by %s, %d of %d Deployments have %d replicas", dir, tool, scaledCount, b.deploymentCount, expected)
	}
}

// measureFunction times a request to a new instance until its last write. The memory is that of the whole invocation.
func (b *workloadBench) measureFunction(dir direction) resourceUsage {
	function := b.startInstance(dir.getFunction())
	defer function.stop()
	time.Sleep(2 * time.Second) // otherwise the previous transition's last write to the state object delays the first of this one
	start := time.Now()
	usage := function.handleMessages(newMessage(workloadRequest))
	b.expectAllScaled("curfew", dir)
	usage.wallTime = b.lastWriteAt.Load().Sub(start)
	return usage
}

// measurePeer times one run of GoKubeDownscaler, which connects to the API server directly.
func (b *workloadBench) measurePeer(program string, dir direction) time.Duration {
	mode := map[direction]string{directionSleep: "--force-downtime", directionWake: "--force-uptime"}[dir]
	command := exec.CommandContext(b.t.Context(), program, "--once", "--grace-period", "0", mode, "true", "-k", b.plane.WriteKubeconfig(b.t, controlplane.Admin))
	command.Env = []string{"HOME=" + b.t.TempDir()}
	start := time.Now()
	output, err := command.CombinedOutput()
	duration := time.Since(start)
	if err != nil {
		b.t.Fatalf("%s: %v\n%.2000s", program, err, output)
	}
	b.expectAllScaled("GoKubeDownscaler", dir)
	return duration
}

// measureCycles returns the median time and the peak memory of curfew, and the median time of peer unless that is empty.
func (b *workloadBench) measureCycles(cycleCount int, peer string) (own map[direction]resourceUsage, peerTimes map[direction]time.Duration) {
	own, peerTimes = map[direction]resourceUsage{}, map[direction]time.Duration{}
	ownSamples, peerSamples := map[direction][]time.Duration{}, map[direction][]time.Duration{}
	for range cycleCount {
		for _, dir := range listDirections() {
			usage := b.measureFunction(dir)
			ownSamples[dir] = append(ownSamples[dir], usage.wallTime)
			own[dir] = resourceUsage{computeMedian(ownSamples[dir]), usage.cpuTime, max(own[dir].peakMiB, usage.peakMiB), usage.callCount}
		}
		for _, dir := range listDirections() {
			if peer != "" {
				peerSamples[dir] = append(peerSamples[dir], b.measurePeer(peer, dir))
				peerTimes[dir] = computeMedian(peerSamples[dir])
			}
		}
	}
	return own, peerTimes
}

func TestWorkloads(t *testing.T) {
	table := newTable(t, groupTimed, "Deployments in 50 namespaces on a real API server, until the last replica count is written, in real time")
	b, peer := newWorkloadBench(t), os.Getenv(peerVariable)
	b.addDeployments(1000)
	small, peerTimes := b.measureCycles(3, peer)
	for _, dir := range listDirections() {
		label := fmt.Sprint("1,000, ", dir)
		table.addTarget(label, small[dir].String(), "under 64 MiB", small[dir].peakMiB < 64)
		if speedup := peerTimes[dir].Seconds() / small[dir].wallTime.Seconds(); peer != "" {
			table.addTarget(label+", GoKubeDownscaler", fmt.Sprintf("%s, %.1fx curfew's time", formatDuration(peerTimes[dir]), speedup), "at least 2x", speedup >= 2)
		} else {
			table.addRowf(label+", GoKubeDownscaler", "not measured: %s is not set", peerVariable)
		}
	}
	t.Run("10000", func(t *testing.T) {
		b.t = t
		b.addDeployments(10_000)
		large, _ := b.measureCycles(1, "")
		for _, dir := range listDirections() {
			label, ratio := fmt.Sprint("10,000, ", dir), large[dir].wallTime.Seconds()/small[dir].wallTime.Seconds()
			table.addTarget(label, large[dir].String(), "under 128 MiB", large[dir].peakMiB < 128)
			table.addTarget(label+", time relative to 1,000", fmt.Sprintf("%.1fx", ratio), "at most 12x", ratio <= 12)
		}
	})
}
