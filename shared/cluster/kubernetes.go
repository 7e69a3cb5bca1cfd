package cluster

import (
	"fmt"
	"regexp"
	"time"
)

// Endpoint is how a cluster's Kubernetes API can be reached from outside its VPC.
type Endpoint struct {
	// DNSName is empty unless the DNS endpoint allows external traffic. Its certificate is from a public CA.
	DNSName string
	// PublicIP is empty unless the public IP endpoint is enabled, and authorized networks are off.
	PublicIP string
	// CACertificate signs the certificate of PublicIP. It is PEM in base64, as GKE returns it.
	CACertificate string
}

// Namespace is what a cluster's namespace list says about one namespace.
type Namespace struct {
	Name    string
	UID     string // changes when a namespace is recreated with the same name
	Labels  map[string]string
	Created time.Time
	// IsExcluded means that the namespace has the annotation curfew/exclude: "true".
	IsExcluded bool
}

var namespacePattern = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`)

// ValidateNamespace returns an error if name is not valid for a Kubernetes namespace.
func ValidateNamespace(name string) error {
	if !namespacePattern.MatchString(name) {
		return fmt.Errorf("%q is not a namespace name: use up to 63 lower-case letters, digits and hyphens", name)
	}
	return nil
}
