package controlplane

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/curfew/internal/emulator/kubernetes"
)

const definitionTemplate = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: "%[1]s.%[2]s"}
spec:
  group: %[2]s
  scope: Namespaced
  names: {plural: %[1]s, kind: %[3]s}
  versions:
    - name: %[4]s
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
      subresources:
        status: {}
        scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}
`

// InstallKinds installs custom resource definitions that accept any fields. No operator runs for them.
func (p *ControlPlane) InstallKinds(t testing.TB, kinds ...kubernetes.Kind) {
	t.Helper()
	for _, kind := range kinds {
		definitions, err := kubernetes.ParseManifests(fmt.Appendf(nil, definitionTemplate, kind.Resource(), kind.Group, kind.Kind, kind.Version))
		expectNoError(t, err)
		p.Add(t, definitions...)
		p.WaitUntil(t, kind.Resource()+" are served", func() bool {
			_, err := p.GetResource(kind, "").List(t.Context(), metav1.ListOptions{})
			return err == nil
		})
	}
}
