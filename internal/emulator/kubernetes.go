package emulator

import (
	"cmp"
	"errors"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"example.com/curfew/internal/emulator/kubernetes"
)

// maxDrainDelay is how long GKE waits for a PodDisruptionBudget before it removes a node anyway.
const maxDrainDelay = time.Hour

var errUnreachable = errors.New("emulator: the Kubernetes API is unreachable")

// controlPlane is the Kubernetes API of a cluster.
type controlPlane struct {
	server        *kubernetes.Server // nil until first used, so that other clusters cost nothing
	attached      http.Handler       // replaces server
	access        Access
	isUnreachable bool
}

// GetKubernetes returns the Kubernetes objects of the cluster with the given name. The cluster is looked up
// on each use, so the result stays valid when the cluster is recreated.
func (e *Emulator) GetKubernetes(name string) kubernetes.Cluster {
	return kubernetes.NewCluster(func(f func(*kubernetes.Server) error) error {
		return e.withCluster(name, func(c *cluster) error { return f(e.getKubernetesServer(c)) })
	})
}

// SetKubernetesUnreachable makes every call of the cluster's Kubernetes API fail without a response, or
// ends that.
func (e *Emulator) SetKubernetesUnreachable(name string, isUnreachable bool) error {
	return e.withCluster(name, func(c *cluster) error {
		c.controlPlane.isUnreachable = isUnreachable
		return nil
	})
}

// AttachKubernetes serves the cluster's Kubernetes API with h, such as a reverse proxy to a real API server.
// Calls are still counted, recorded and subject to fault injection, but h alone authorizes them.
func (e *Emulator) AttachKubernetes(name string, h http.Handler) error {
	return e.withCluster(name, func(c *cluster) error {
		c.controlPlane.attached = h
		return nil
	})
}

func (e *Emulator) withCluster(name string, f func(*cluster) error) error {
	e.lock()
	defer e.unlock()
	c, err := e.findCluster(name)
	if err != nil {
		return err
	}
	return f(c)
}

func (e *Emulator) getKubernetesServer(c *cluster) *kubernetes.Server {
	if c.controlPlane.server == nil {
		c.controlPlane.server = kubernetes.NewServer(kubernetes.Options{
			Timings: &e.timings.Kubernetes, Autopilot: c.Autopilot.Enabled, NoHistory: e.noHistory, NewUID: e.newUUID,
			OmitsTerminatingReplicas: e.behavior.OmitsTerminatingReplicas,
			Now:                      func() time.Time { return e.now },
			Schedule: func(d time.Duration, f func()) func() {
				scheduled := e.scheduleEvent(d, func() {
					if e.clusters[c.name] == c {
						f()
					}
				})
				return func() { e.cancelEvent(scheduled) }
			},
		})
		c.syncNodeZones()
	}
	return c.controlPlane.server
}

// syncNodeZones reports the zones with a running node to the cluster's Kubernetes API.
func (c *cluster) syncNodeZones() {
	if c.controlPlane.server == nil {
		return
	}
	var zones []string
	for _, p := range c.pools {
		for _, g := range p.groups {
			if g.running > 0 {
				zones = append(zones, g.zone)
			}
		}
	}
	slices.Sort(zones)
	c.controlPlane.server.SetNodeZones(slices.Compact(zones))
}

// scheduleDrainEnd calls endDrain after duration, or later while a PodDisruptionBudget blocks the drain of p.
func (e *Emulator) scheduleDrainEnd(p *pool, duration time.Duration, endDrain func()) {
	deadline := e.now.Add(maxDrainDelay)
	var poll func()
	poll = func() {
		if p.isDrainBlocked() && e.now.Before(deadline) {
			e.scheduleEvent(min(max(e.timings.ReactionDelay, time.Second), deadline.Sub(e.now)), poll)
		} else {
			endDrain()
		}
	}
	e.scheduleEvent(duration, poll)
}

func (p *pool) isDrainBlocked() bool {
	server := p.cluster.controlPlane.server
	if server == nil || !slices.ContainsFunc(p.groups, func(g *group) bool { return g.running > p.resize.size }) {
		return false
	}
	keepsNodes := func(other *pool) bool {
		if other.resize != nil {
			return other.resize.size > 0
		}
		return other.sumTargetSizes() > 0
	}
	return server.IsDrainBlocked(!slices.ContainsFunc(p.cluster.pools, keepsNodes))
}

func (e *Emulator) registerKubernetesRoutes() {
	e.builtinMux.HandleFunc("/kubernetes/{project}/{location}/{cluster}/{path...}", e.serveKubernetes)
}

// kubernetesCall is one call of a cluster's Kubernetes API.
type kubernetesCall struct {
	*kubernetes.Request
	clusterName, apiPath string
	connectErr           error                    // from the IAM check of the endpoint
	result               chan kubernetes.Response // receives one value if the call is applied
}

func (e *Emulator) serveKubernetes(w http.ResponseWriter, httpRequest *http.Request) {
	call := &kubernetesCall{
		clusterName: formatClusterName(httpRequest.PathValue("project"), httpRequest.PathValue("location"), httpRequest.PathValue("cluster")),
		apiPath:     strings.ReplaceAll(httpRequest.PathValue("path"), "/:", ":"), // undoes splitVerb
		result:      make(chan kubernetes.Response, 1),
	}
	call.Request = kubernetes.ParseRequest(httpRequest, call.apiPath)
	rt := route{
		method: "kubernetes." + cmp.Or(call.GetResourcePath(), "discovery") + "." + call.Verb, readOnly: !call.IsWrite(),
		resource: func(*request) string { return call.getResource() },
		prepare:  func(r *request) error { return e.authorizeKubernetesCall(r, call) },
		serve:    func(r *request) (any, error) { return e.applyKubernetesCall(r, call), nil },
	}
	r, err := e.newRequest(httpRequest, rt)
	if err != nil {
		WriteError(w, err)
		return
	}
	injected, err := e.handleRequest(r, rt)
	if err != nil {
		abortConnection(w, err)
		return
	}
	var result kubernetes.Response
	if injected.body != nil {
		result = kubernetes.NewErrorResponse(injected.status, http.StatusText(injected.status))
	} else if result = <-call.result; result.Status == 0 {
		abortConnection(w, errUnreachable)
		return
	}
	e.setDateHeader(w)
	response{status: result.Status, header: http.Header{"Content-Type": {"application/json"}}, body: result.Body}.write(w)
}

func (c *kubernetesCall) getResource() string {
	if c.Namespace == "" {
		return path.Join(c.clusterName, "k8s", c.Resource.Resource, c.Name)
	}
	return path.Join(c.clusterName, "k8s/namespaces", c.Namespace, c.Resource.Resource, c.Name)
}

// authorizeKubernetesCall evaluates IAM, which must happen without the lock.
func (e *Emulator) authorizeKubernetesCall(r *request, call *kubernetesCall) error {
	var authorize Authorizer
	endpointPermission := "container.clusters.get"
	e.withLock(func() {
		authorize = e.hooks.authorize
		if c := e.clusters[call.clusterName]; c != nil && c.controlPlane.access.DNS {
			endpointPermission = "container.clusters.connect"
		}
	})
	call.User, call.Body, r.record.Cluster = r.Caller, r.body, call.clusterName
	if r.Write {
		r.Digest = hashString(string(r.body))
	}
	if authorize == nil {
		call.IsAllowedByIAM = true
		return nil
	}
	call.connectErr = authorize.checkPermission(r.Caller, endpointPermission, call.clusterName)
	call.IsAllowedByIAM = authorize.checkPermission(r.Caller, call.GetIAMPermission(), call.getResource()) == nil
	return nil
}

// applyKubernetesCall sends the response to call.result. The returned response has no body, and only
// provides the status for the history.
func (e *Emulator) applyKubernetesCall(r *request, call *kubernetesCall) response {
	var result kubernetes.Response
	switch c := e.clusters[call.clusterName]; {
	case c == nil || c.controlPlane.isUnreachable || !c.controlPlane.access.IsPublic():
		r.Write = false // The call did not reach the API.
	case call.connectErr != nil:
		result = kubernetes.NewErrorResponse(http.StatusForbidden, toAPIError(call.connectErr).Message)
	case c.controlPlane.attached != nil && call.Verb != "watch":
		e.forwardKubernetesCall(r, call, c.controlPlane.attached)
		return response{}
	default:
		result = e.getKubernetesServer(c).Serve(call.Request)
	}
	r.record.Error = result.Error
	call.result <- result
	return response{status: result.Status}
}
