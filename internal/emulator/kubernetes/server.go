package kubernetes

import (
	"cmp"
	"encoding/json/jsontext"
	"reflect"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Timings holds the assumed durations.
type Timings struct {
	Reconcile time.Duration // until the controllers observe a write
	PodStart  time.Duration // from scheduling a pod until it is Ready
	PodStop   time.Duration // from deleting a running pod until it is gone
}

// DefaultTimings returns the default durations.
func DefaultTimings() Timings {
	return Timings{Reconcile: time.Second, PodStart: 30 * time.Second, PodStop: 10 * time.Second}
}

// Options connects a [Server] to its host.
type Options struct {
	Timings *Timings // the host may change them between calls
	// Autopilot makes pods start without nodes, and rejects writes to GKE's managed namespaces.
	Autopilot bool
	NoHistory bool
	// OmitsTerminatingReplicas hides the terminating pods of a Deployment from its status.
	OmitsTerminatingReplicas bool
	Now                      func() time.Time
	// Schedule calls f after d, serialized with all other calls of the Server.
	Schedule func(d time.Duration, f func()) (cancel func())
	NewUID   func() string
}

// Server holds the objects of one cluster and runs its controllers. It is not safe for concurrent use;
// [Cluster] is.
type Server struct {
	options     Options
	collections map[Kind]*collection
	kinds       map[schema.GroupVersionResource]Kind // the installed kinds
	version     int                                  // the latest resourceVersion
	changes     []Change

	nodeZones   []string
	podFailures map[Ref]PodFailure // by workload
	skipsDelays bool               // set while Add creates objects that are already running

	nextPassAt time.Time // zero if no controller pass is scheduled
	cancelPass func()
}

// collection holds the objects of one kind, sorted by key.
type collection struct{ records []*record }

// record is a stored object and the controllers' state for it.
type record struct {
	ref     Ref
	key     string
	object  Object
	encoded jsontext.Value // cached JSON of object
	owners  []fieldOwner
	source  Object // the manifest in Git, if a GitOps controller manages the object

	parent    *record
	children  []*record
	isDeleted bool

	sourceDriftSince time.Time // since when the object differs from source
	targetDriftSince time.Time // since when the target of an autoscaler has the wrong count
	createRetry      createRetry
	pod              podRuntime
}

// Change is the creation or deletion of an object, or a change outside its status. Pods are included only
// if they have no controller.
type Change struct {
	Time          time.Time
	Ref           Ref
	By            string // the API caller, the user or the controller
	Before, After Object // Before is nil for a creation, and After for a deletion
}

// ControllerManager is the value of Change.By for Kubernetes' own controllers.
const ControllerManager = "kube-controller-manager"

// NewServer returns a cluster with the namespaces default and kube-system, and no nodes.
func NewServer(o Options) *Server {
	s := &Server{options: o, collections: map[Kind]*collection{}, kinds: map[schema.GroupVersionResource]Kind{}, podFailures: map[Ref]PodFailure{}}
	for _, kind := range builtinKinds {
		s.installKind(kind)
	}
	s.ensureNamespace("default")
	s.ensureNamespace("kube-system")
	return s
}

func (s *Server) installKind(kind Kind) {
	if s.collections[kind] == nil {
		s.collections[kind], s.kinds[kind.GroupVersionResource()] = &collection{}, kind
	}
}

func (s *Server) ensureNamespace(name string) {
	if name != "" && s.find(Ref{Kind: Namespace, Name: name}) == nil {
		s.insert(applyDefaults(NewNamespace(name)), nil, ControllerManager)
	}
}

func formatKey(namespace, name string) string { return namespace + "/" + name }

func (c *collection) findIndex(key string) (index int, isFound bool) {
	return slices.BinarySearchFunc(c.records, key, func(r *record, key string) int { return cmp.Compare(r.key, key) })
}

func (s *Server) find(ref Ref) *record {
	if c := s.collections[ref.Kind]; c != nil {
		if i, ok := c.findIndex(formatKey(ref.Namespace, ref.Name)); ok {
			return c.records[i]
		}
	}
	return nil
}

func (s *Server) get(ref Ref) (*record, error) {
	if r := s.find(ref); r != nil {
		return r, nil
	}
	return nil, apierrors.NewNotFound(ref.Kind.getGroupResource(), ref.Name)
}

// list returns the records of kind in namespace, or in all namespaces if it is empty. The slice is valid
// until the next insertion or removal.
func (s *Server) list(kind Kind, namespace string) []*record {
	c := s.collections[kind]
	if c == nil {
		return nil
	}
	if namespace == "" {
		return c.records
	}
	start, _ := c.findIndex(namespace + "/")
	end, _ := c.findIndex(namespace + "0") // '0' follows '/' in ASCII.
	return c.records[start:end]
}

// insert stores a new object. parent is the record whose deletion also deletes it, or nil.
func (s *Server) insert(o Object, parent *record, by string) *record {
	ref := o.Ref()
	r := &record{ref: ref, key: formatKey(ref.Namespace, ref.Name), parent: parent}
	c := s.collections[ref.Kind]
	index, _ := c.findIndex(r.key)
	c.records = slices.Insert(c.records, index, r)
	if parent != nil {
		parent.children = append(parent.children, r)
	}
	createTime := cmp.Or(o.getTime("metadata", "creationTimestamp"), s.options.Now())
	s.store(r, o.WithCreateTime(createTime).With(s.options.NewUID(), "metadata", "uid").With(1, "metadata", "generation"))
	s.recordChange(r, by, nil, r.object)
	return r
}

// update replaces the object of r, unless o equals it.
func (s *Server) update(r *record, o Object, by string) {
	before := r.object
	if reflect.DeepEqual(before, o) {
		return
	}
	isChanged := func(path ...string) bool { return !reflect.DeepEqual(before.Get(path...), o.Get(path...)) }
	if isChanged("spec") || r.ref.Kind == Deployment && isChanged("metadata", "annotations") {
		o = o.With(before.GetInt("metadata", "generation")+1, "metadata", "generation")
	}
	isRecorded := isChanged("spec") || isChanged("metadata")
	if s.store(r, o); isRecorded {
		s.recordChange(r, by, before, r.object)
	}
}

func (s *Server) setStatus(r *record, status tree) {
	if value := toJSONValue(status); !reflect.DeepEqual(r.object["status"], value) {
		s.store(r, r.object.withJSON(value, "status"))
	}
}

func (s *Server) store(r *record, o Object) {
	s.version++
	r.object, r.encoded = o.withJSON(strconv.Itoa(s.version), "metadata", "resourceVersion"), nil
}

// remove deletes r with its children, and a namespace with its contents.
func (s *Server) remove(r *record, by string) {
	if r.isDeleted {
		return
	}
	r.isDeleted = true
	s.version++
	c := s.collections[r.ref.Kind]
	index, _ := c.findIndex(r.key)
	c.records = slices.Delete(c.records, index, index+1)
	if r.parent != nil {
		r.parent.children = slices.DeleteFunc(r.parent.children, func(child *record) bool { return child == r })
	}
	s.recordChange(r, by, r.object, nil)
	dependents := slices.Clone(r.children)
	if r.ref.Kind == Namespace {
		for _, kind := range s.listKinds() {
			dependents = append(dependents, s.list(kind, r.ref.Name)...)
		}
	}
	for _, dependent := range dependents {
		s.remove(dependent, by)
	}
}

func (s *Server) listKinds() []Kind {
	kinds := make([]Kind, 0, len(s.collections))
	for kind := range s.collections {
		kinds = append(kinds, kind)
	}
	slices.SortFunc(kinds, func(a, b Kind) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Version, b.Version), cmp.Compare(a.Kind, b.Kind))
	})
	return kinds
}

func (s *Server) recordChange(r *record, by string, before, after Object) {
	if !s.options.NoHistory && (r.ref.Kind != Pod || r.parent == nil) {
		s.changes = append(s.changes, Change{s.options.Now(), r.ref, by, before, after})
	}
}

func (r *record) encode() jsontext.Value {
	if r.encoded == nil {
		r.encoded = mustMarshal(r.object)
	}
	return r.encoded
}
