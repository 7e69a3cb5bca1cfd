package emulator

import (
	"cmp"
	"encoding/json/v2"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// maxBodyBytes limits request bodies. It is far larger than a state object or an upload chunk.
const maxBodyBytes = 128 << 20

// Call describes one API call.
type Call struct {
	Time       time.Time
	Caller     string
	Invocation string
	// Method is SERVICE.NAME: container.SetNodePoolSize, compute.instanceGroupManagers.resize,
	// storage.objects.insert, pubsub.Publish, cloudscheduler.RunJob, kubernetes.deployments/scale.patch.
	Method string
	// Resource is projects/P/locations/L/clusters/C[/nodePools/N], projects/P/zones/Z/instanceGroupManagers/G,
	// projects/_/buckets/B[/objects/O], projects/P/topics/T or projects/P/locations/L/jobs/J; for a listing, the parent.
	// In Kubernetes it is projects/P/locations/L/clusters/C/k8s[/namespaces/N]/RESOURCE[/NAME].
	Resource string
	Write    bool
	Digest   uint64 // hash of a GKE or Kubernetes write's body; distinguishes updates of the same resource
}

// Service returns the service part of Method, such as container, compute, storage or pubsub.
func (c Call) Service() string {
	service, _, _ := strings.Cut(c.Method, ".")
	return service
}

// route implements one API method. serve runs with the lock held.
type route struct {
	method     string
	permission string
	resource   func(*request) string
	serve      func(*request) (any, error)
	readOnly   bool                 // true for a non-GET method that does not write
	prepare    func(*request) error // runs before serve, without the lock

	logRejection func(*request, *Error) // writes the audit log entry of a rejected write; default: logRejected
}

type request struct {
	Call
	http      *http.Request
	project   string // project ID, even if the path contains the project number
	query     url.Values
	body      []byte
	fromActor bool // sent by an Actor: bypasses fault injection and authorization

	upload *upload
	record Write // history record, filled in by prepare and serve
}

func (r *request) getPathValue(name string) string { return r.http.PathValue(name) }

func (r *request) decodeBody(v any) error {
	if len(r.body) == 0 {
		return nil
	}
	if err := json.Unmarshal(r.body, v); err != nil {
		return newInvalidArgument("Invalid JSON payload received. %v", err)
	}
	return nil
}

func (e *Emulator) registerRoutes() {
	e.builtinMux.HandleFunc("/", e.serveCustomRoute)
	e.builtinMux.HandleFunc("GET /emulator/clock", e.serveClock)
	e.builtinMux.HandleFunc("POST /emulator/clock", e.serveClock)
	e.registerGKERoutes()
	e.registerKubernetesRoutes()
	e.registerComputeRoutes()
	e.registerVMRoutes()
	e.registerSQLRoutes()
	e.registerStorageRoutes()
	e.registerPubSubRoutes()
	e.registerSchedulerRoutes()
	e.registerPermissionRoutes()
	e.registerCloudIdentityRoutes()
}

func (e *Emulator) registerRoute(pattern string, rt route) {
	e.builtinMux.HandleFunc(splitVerb(pattern), func(w http.ResponseWriter, httpRequest *http.Request) {
		r, err := e.newRequest(httpRequest, rt)
		if err != nil {
			WriteError(w, err)
			return
		}
		resp, abortErr := e.handleRequest(r, rt)
		if abortErr != nil {
			abortConnection(w, abortErr)
			return
		}
		e.setDateHeader(w)
		resp.write(w)
	})
}

func (e *Emulator) newRequest(httpRequest *http.Request, rt route) (*request, error) {
	o := getOrigin(httpRequest)
	r := &request{
		Caller: o.caller, Invocation: o.invocation, Method: rt.method, Write: httpRequest.Method != http.MethodGet && !rt.readOnly,
		http: httpRequest, query: httpRequest.URL.Query(), project: httpRequest.PathValue("project"), fromActor: httpRequest.Context().Value(actorKey{}) != nil,
	}
	if id, ok := e.projectIDs.Load(r.project); ok {
		r.project = id.(string)
	}
	if httpRequest.Method != http.MethodGet {
		var err error
		if r.body, err = io.ReadAll(http.MaxBytesReader(nil, httpRequest.Body, maxBodyBytes)); err != nil {
			return nil, newInvalidArgument("Reading the request: %v", err)
		}
	}
	if rt.prepare != nil {
		if err := rt.prepare(r); err != nil {
			return nil, err
		}
	}
	if r.Resource = rt.resource(r); r.Write && r.Service() == "container" {
		r.Digest = hashString(strings.ReplaceAll(string(r.body), " ", "")) // protojson whitespace varies between builds
	}
	return r, nil
}

// handleRequest applies latency, fault injection and authorization, then serves r. A non-nil error means
// that the connection is aborted without a response.
func (e *Emulator) handleRequest(r *request, rt route) (response, error) {
	if e.mode == SystemTime && !r.fromActor {
		if err := e.Sleep(r.http.Context(), e.timings.Latency); err != nil {
			return response{}, err
		}
	}
	h, err := e.admitRequest(r)
	if err != nil {
		return response{}, err
	}
	var fault Fault
	if h.injectFault != nil {
		fault = h.injectFault(r.Call)
	}
	if fault.Kill {
		defer e.KillInvocation(r.Invocation)
	}
	switch {
	case fault.Kind == FaultHang:
		return response{}, cmp.Or(e.Sleep(r.http.Context(), cmp.Or(fault.Delay, time.Hour)), io.ErrUnexpectedEOF)
	case fault.Kill && (fault.Kind == FaultNone || fault.Kind == FaultError):
		return response{}, ErrKilled
	case fault.Kind == FaultError:
		return fault.newResponse(), nil
	}

	authErr := h.authorize.checkPermission(r.Caller, rt.permission, r.Resource)
	if r.upload != nil {
		r.upload.replaceDenied = e.checkReplace(r, h.authorize)
	}
	var resp response
	apply := func() { resp = e.applyRequest(r, rt, authErr) }
	if fault.Kind == FaultApplyLate {
		e.withLock(func() { e.scheduleEvent(fault.Delay, apply) })
	} else {
		e.withLock(apply)
	}
	switch {
	case fault.Kill:
		return response{}, ErrKilled
	case fault.Kind == FaultApplyLate:
		return fault.newResponse(), nil
	case fault.Kind == FaultDropResponse:
		return response{}, io.ErrUnexpectedEOF
	}
	return resp, nil
}

// admitRequest counts the call and returns the hooks that apply to it.
func (e *Emulator) admitRequest(r *request) (hooks, error) {
	e.lock()
	defer e.unlock()
	switch {
	case e.ctx.Err() != nil:
		return hooks{}, ErrClosed
	case e.killed[r.Invocation]:
		return hooks{}, ErrKilled
	}
	r.Time = e.now
	e.callCounts[CallKey{r.Caller, r.Method}]++
	if r.fromActor {
		return hooks{}, nil
	}
	return e.hooks, nil
}

func (e *Emulator) applyRequest(r *request, rt route, authErr error) response {
	var result any
	err := authErr
	if err == nil {
		result, err = rt.serve(r)
	}
	resp := newResponse(result, err)
	if r.Write {
		e.recordWrite(r, resp.status, err)
		if err != nil && rt.logRejection != nil {
			rt.logRejection(r, toAPIError(err))
		} else if err != nil {
			e.logRejected(r, toAPIError(err))
		}
	}
	return resp
}
