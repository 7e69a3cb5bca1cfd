package kubernetes

import (
	"cmp"
	"fmt"
	"slices"
)

// DefaultManager is the field manager of the objects that [Cluster.Add] creates.
const DefaultManager = "deployer"

// Cluster sets up, changes and inspects the objects of a [Server] directly, without fault injection or
// authorization. It is safe for concurrent use. Errors from the API are *errors.StatusError values of
// k8s.io/apimachinery.
type Cluster struct {
	withServer func(func(*Server) error) error
}

// NewCluster returns a Cluster for the Server that withServer passes to its argument, with the host's lock
// held. If withServer fails instead, inspection methods return zero values.
func NewCluster(withServer func(func(*Server) error) error) Cluster { return Cluster{withServer} }

// Add creates or replaces objects as if they had been deployed earlier: their pods are already Ready if the
// cluster has nodes. It creates missing namespaces and installs missing custom resource definitions.
func (c Cluster) Add(manifests ...Object) error {
	return c.withServer(func(s *Server) error {
		if !s.nextPassAt.IsZero() {
			s.runPass() // Earlier writes keep their delays.
		}
		for _, manifest := range manifests {
			if err := s.add(manifest); err != nil {
				return fmt.Errorf("add %s: %w", manifest.Ref(), err)
			}
		}
		s.skipsDelays = true
		s.runPass()
		s.skipsDelays = false
		return nil
	})
}

func (s *Server) add(manifest Object) error {
	ref, controller := manifest.Ref(), getGitOpsController(manifest)
	s.installKind(ref.Kind)
	s.ensureNamespace(ref.Namespace)
	if _, err := s.applyObject(ref, manifest, newControllerWrite(cmp.Or(controller, DefaultManager))); err != nil {
		return err
	}
	r := s.find(ref)
	if r.source = nil; controller != "" {
		r.source = manifest
	}
	return nil
}

// InstallKinds installs custom resource definitions. Requests for a kind that is not installed get 404.
func (c Cluster) InstallKinds(kinds ...Kind) error {
	return c.withServer(func(s *Server) error {
		for _, kind := range kinds {
			s.installKind(kind)
		}
		return nil
	})
}

// SetPodFailure makes the pods of workload fail until it is called with [NoFailure]. The workload need not
// exist yet. [FailedCreate] and [Unschedulable] affect only new pods.
func (c Cluster) SetPodFailure(workload Ref, failure PodFailure) error {
	return c.withServer(func(s *Server) error {
		s.podFailures[workload] = failure
		s.requestPass()
		return nil
	})
}

// DisableSelfHeal stops the GitOps controller from reverting changes of ref. The object keeps its marks.
func (c Cluster) DisableSelfHeal(ref Ref) error {
	return c.withRecord(ref, func(_ *Server, r *record) error {
		r.source = nil
		return nil
	})
}

func (c Cluster) withRecord(ref Ref, f func(*Server, *record) error) error {
	return c.withServer(func(s *Server) error {
		r, err := s.get(ref)
		if err != nil {
			return err
		}
		return f(s, r)
	})
}

// Apply is "kubectl apply --server-side" by user, who is also the field manager. It fails on a conflict.
// Apply as [DefaultManager] to redeploy an object of [Cluster.Add].
func (c Cluster) Apply(user string, manifest Object) error {
	return c.apply(manifest, writeOptions{by: user, manager: user})
}

// ForceApply is Apply with --force-conflicts.
func (c Cluster) ForceApply(user string, manifest Object) error {
	return c.apply(manifest, writeOptions{by: user, manager: user, isForced: true})
}

func (c Cluster) apply(manifest Object, w writeOptions) error {
	return c.withServer(func(s *Server) error {
		ref := manifest.Ref()
		if s.collections[ref.Kind] == nil {
			return errNoResource
		}
		_, err := s.applyObject(ref, manifest, w)
		return err
	})
}

// Scale is "kubectl scale" by user.
func (c Cluster) Scale(user string, ref Ref, replicas int) error {
	return c.withRecord(ref, func(s *Server, r *record) error {
		if !ref.Kind.isScalable() {
			return errNoResource
		}
		_, err := s.scaleObject(r, replicas, writeOptions{by: user, manager: user})
		return err
	})
}

// Edit is "kubectl edit" by user. edit must not call the emulator.
func (c Cluster) Edit(user string, ref Ref, edit func(Object) Object) error {
	return c.withRecord(ref, func(s *Server, r *record) error {
		o, err := matchIdentity(edit(r.object), ref, "")
		if err == nil {
			_, err = s.replaceObject(r, o, writeOptions{by: user, manager: user})
		}
		return err
	})
}

// Delete is "kubectl delete" by user. The object's pods, or the contents of a namespace, are removed at once.
func (c Cluster) Delete(user string, ref Ref) error {
	return c.withRecord(ref, func(s *Server, r *record) error { return s.deleteObject(r, writeOptions{by: user}) })
}

// Recreate deletes the object of manifest and applies manifest, which gives it a new UID.
func (c Cluster) Recreate(user string, manifest Object) error {
	if err := c.Delete(user, manifest.Ref()); err != nil {
		return err
	}
	return c.Apply(user, manifest)
}

func inspect[T any](c Cluster, read func(*Server) T) (result T) {
	_ = c.withServer(func(s *Server) error { // A missing cluster has no objects.
		result = read(s)
		return nil
	})
	return result
}

// Get returns the object ref, or nil.
func (c Cluster) Get(ref Ref) Object {
	return inspect(c, func(s *Server) Object {
		if r := s.find(ref); r != nil {
			return r.object
		}
		return nil
	})
}

// List returns the objects of kind in namespace, or in all namespaces if it is empty.
func (c Cluster) List(kind Kind, namespace string) []Object {
	return inspect(c, func(s *Server) (objects []Object) {
		for _, r := range s.list(kind, namespace) {
			objects = append(objects, r.object)
		}
		return objects
	})
}

// CountRunningPods returns the number of pods that occupy a node, in namespace or in all namespaces if it is
// empty. That includes starting and terminating pods.
func (c Cluster) CountRunningPods(namespace string) int {
	return inspect(c, func(s *Server) (count int) {
		for _, r := range s.list(Pod, namespace) {
			if !r.pod.readyAt.IsZero() && r.pod.phase != podSucceeded {
				count++
			}
		}
		return count
	})
}

// ListChanges returns all changes so far, oldest first. Callers must not modify the slice.
func (c Cluster) ListChanges() []Change {
	return inspect(c, func(s *Server) []Change { return slices.Clip(s.changes) })
}
