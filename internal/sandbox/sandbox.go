// Package sandbox deploys curfew on the emulator: in process for tests ([Deploy]), or on a loopback port
// for manual use with curfew and gcloud ([Open]).
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/control"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/gcp"
)

// User is the principal that audit logs report for calls received on the loopback port.
const User = "dev@example.com"

// DefaultSpeed is the speedup factor for interactive use: a resize takes three seconds.
const DefaultSpeed = 40

// Options configures [Open].
type Options struct {
	Port   uint16 // 0 selects a free port
	Fleet  Fleet
	Config []byte    // nil writes no config
	Start  time.Time // initial emulated time; default: now
	Speed  int       // speedup factor for GKE operations
	Log    io.Writer // receives the functions' logs
	// Empty deploys nothing and enforces IAM, to rehearse a first deployment.
	Empty bool
	// Kubernetes, if set, serves the Kubernetes API of the additional Autopilot cluster [LocalCluster].
	Kubernetes http.Handler
}

// Sandbox is a running emulator with curfew deployed on it.
type Sandbox struct {
	// Fleet includes [LocalCluster] if it is attached.
	Fleet Fleet
	// Console is nil with Options.Empty.
	Console *Console

	cloud     *emulator.Emulator
	plane     *control.Plane
	log       slog.Handler
	listener  net.Listener
	gcloudDir string
}

// Open deploys curfew and opens the listener. The caller must call [Sandbox.Serve] and then
// [Sandbox.Close].
func Open(ctx context.Context, o Options) (_ *Sandbox, err error) {
	cloud := emulator.New(emulator.Options{Time: emulator.OffsetTime, Start: o.Start, Timings: emulator.DefaultTimings().WithSpeedup(o.Speed), NoHistory: true})
	s := &Sandbox{Fleet: o.Fleet, cloud: cloud, log: &logHandler{clock: cloud, out: o.Log}}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	if s.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprintf("127.0.0.1:%d", o.Port)); err != nil {
		return nil, fmt.Errorf("%w: choose another --port", err)
	}
	if err := s.addFleet(o.Kubernetes); err != nil {
		return nil, err
	}
	s.plane = control.New(cloud, NewRuntime(s.startFunction))
	for _, project := range append(s.Fleet.ListProjects(), string(Project)) {
		s.plane.AddProject(project, User)
	}
	if !o.Empty {
		if err := s.deploy(ctx, o.Config); err != nil {
			return nil, err
		}
	}
	s.gcloudDir, err = os.MkdirTemp("", "curfew-gcloud-")
	return s, err
}

func (s *Sandbox) addFleet(localAPI http.Handler) error {
	if localAPI == nil {
		return s.Fleet.AddTo(s.cloud)
	}
	s.Fleet.Clusters = append(slices.Clip(s.Fleet.Clusters), emulator.NewCluster(LocalCluster).WithAutopilot().WithAccess(emulator.Access{DNS: true}))
	if err := s.Fleet.AddTo(s.cloud); err != nil {
		return err
	}
	return s.cloud.AttachKubernetes(LocalCluster, localAPI)
}

func (s *Sandbox) deploy(ctx context.Context, configText []byte) (err error) {
	if s.Console, err = ListenConsole(ctx, s.cloud, 0); err != nil {
		return err
	}
	// Any config must work after `curfew apply` alone, whichever projects and roles it needs.
	s.cloud.SetAuthorizer(nil)
	if err := (Installation{Project: Project, Region: Region, Needs: ReadNeeds(configText, s.Fleet.ListProjects()...), Owner: User}).Provision(s.cloud, s.plane); err != nil {
		return err
	}
	d := s.getDeployment()
	if configText != nil {
		if err := d.SetConfig(string(configText)); err != nil {
			return err
		}
	}
	// `curfew doctor` expects a recent tick, and the first scheduled one can be a minute away.
	_, scaleDownErr := d.Publish(deployment.ScaleDown, deployment.TickPayload)
	_, scaleUpErr := d.Publish(deployment.ScaleUp, deployment.TickPayload)
	return errors.Join(scaleDownErr, scaleUpErr)
}

func (s *Sandbox) getDeployment() *Deployment {
	return &Deployment{Cloud: s.cloud, log: slog.New(s.log)}
}

// startFunction starts a function whose logs go to both the terminal and the emulated Cloud Logging.
func (s *Sandbox) startFunction(f control.Function) (emulator.Subscriber, error) {
	o := FunctionOptions{Log: slog.New(slog.NewMultiHandler(s.log, gcp.NewLogger(s.plane.NewLogWriter(f)).Handler()))}
	if s.Console != nil {
		o.Notify = s.Console.GetNotifySettings()
	}
	return StartFunction(s.cloud, f, o)
}

// Serve handles the requests of the APIs and the console until ctx is done.
func (s *Sandbox) Serve(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return serveUntilDone(ctx, s.listener, s.cloud.NewHandlerAs(User)) })
	if s.Console != nil {
		group.Go(func() error { return s.Console.Serve(ctx, s.getDeployment()) })
	}
	return group.Wait()
}

func serveUntilDone(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Close stops the emulator and discards its data.
func (s *Sandbox) Close() {
	if s.cloud.Close(); s.listener != nil {
		s.listener.Close()
	}
	if s.Console != nil {
		s.Console.Close()
	}
	os.RemoveAll(s.gcloudDir)
}

// EnvVar is an environment variable.
type EnvVar struct{ Name, Value string }

// ListEnvVars returns the environment variables that direct all curfew and gcloud requests to the sandbox.
func (s *Sandbox) ListEnvVars() []EnvVar {
	host := s.listener.Addr().String()
	url := "http://" + host
	variables := []EnvVar{
		{deployment.ProjectVariable, string(Project)},
		{deployment.EndpointVariable, url},
		{ClockEnvVar, url + "/emulator/clock"},
		// A separate config directory prevents gcloud from reading or sending real credentials.
		{"CLOUDSDK_CONFIG", s.gcloudDir},
		{"CLOUDSDK_AUTH_ACCESS_TOKEN", "emulator"},
		{"CLOUDSDK_CORE_ACCOUNT", User},
		{"CLOUDSDK_CORE_PROJECT", string(Project)},
		{"CLOUDSDK_CORE_CHECK_GCE_METADATA", "false"},
		{"CLOUDSDK_CORE_DISABLE_PROMPTS", "1"},
		{"CLOUDSDK_CORE_DISABLE_USAGE_REPORTING", "true"},
		{"CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK", "true"},
		{"CLOUDSDK_SURVEY_DISABLE_PROMPTS", "true"},
		// Prevents gcloud from querying the metadata server to detect its environment.
		{"CLOUDSDK_METRICS_ENVIRONMENT", "emulator"},
		{"GCE_METADATA_HOST", host},
		{"GCE_METADATA_ROOT", host},
		{"GCE_METADATA_IP", host},
		{"CLOUDSDK_API_ENDPOINT_OVERRIDES_SQL", url + "/sqladmin/"},
	}
	// APIs that the emulator does not implement are included, so that calls to them fail on loopback.
	for path := range strings.FieldsSeq(`cloudbuild cloudfunctions cloudresourcemanager cloudscheduler compute/v1 container
		eventarc iam iap logging monitoring pubsub run secretmanager serviceusage storage/v1`) {
		api, _, _ := strings.Cut(path, "/")
		variables = append(variables, EnvVar{"CLOUDSDK_API_ENDPOINT_OVERRIDES_" + strings.ToUpper(api), url + "/" + path + "/"})
	}
	return variables
}
