package emulator

import (
	"crypto/ed25519"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"encoding/pem"
	"fmt"
	"math/big"
	"sync"
	"time"
)

const endpointsField = "controlPlaneEndpointsConfig"

// Access selects the endpoints of a cluster's control plane. The default, as in GKE, is PublicIP alone.
type Access struct {
	DNS                bool // the DNS endpoint allows external traffic
	PublicIP           bool
	AuthorizedNetworks bool // they do not include the caller
}

// IsPublic reports whether a function can reach the Kubernetes API.
func (a Access) IsPublic() bool { return a.DNS || a.PublicIP && !a.AuthorizedNetworks }

// endpointsConfig is the API's ControlPlaneEndpointsConfig.
type endpointsConfig struct {
	DNS struct {
		Endpoint             string `json:"endpoint"`
		AllowExternalTraffic bool   `json:"allowExternalTraffic"`
	} `json:"dnsEndpointConfig"`
	IP struct {
		Enabled              bool   `json:"enabled"`
		EnablePublicEndpoint bool   `json:"enablePublicEndpoint"`
		PublicEndpoint       string `json:"publicEndpoint,omitempty"`
		PrivateEndpoint      string `json:"privateEndpoint"`
		AuthorizedNetworks   Toggle `json:"authorizedNetworksConfig"`
	} `json:"ipEndpointsConfig"`
}

// WithAccess sets the control plane's endpoints. Their addresses are on loopback or do not resolve.
func (c Cluster) WithAccess(a Access) Cluster {
	var config endpointsConfig
	config.DNS.Endpoint, config.DNS.AllowExternalTraffic = fmt.Sprintf("gke-%016x.%s.gke.invalid", hashString(c.FullName()), c.Location), a.DNS
	config.IP.Enabled, config.IP.PrivateEndpoint, config.IP.AuthorizedNetworks.Enabled = true, "127.0.0.2", a.AuthorizedNetworks
	if config.IP.EnablePublicEndpoint = a.PublicIP; a.PublicIP {
		config.IP.PublicEndpoint = "127.0.0.1"
	}
	c.UnknownFields = withEntry(c.UnknownFields, endpointsField, mustMarshal(config))
	if c.UnknownFields["masterAuth"] == nil {
		c.UnknownFields["masterAuth"] = getMasterAuth()
	}
	return c
}

// SetAccess changes the control plane endpoints of a cluster immediately.
func (e *Emulator) SetAccess(name string, a Access) error {
	return e.withCluster(name, func(c *cluster) error {
		c.Cluster, c.controlPlane.access = c.WithAccess(a), a
		c.invalidateCache()
		return nil
	})
}

// hasDefaultAccess reports whether c is a spec from [NewCluster] without endpoints. A parsed cluster has a
// SelfLink, and keeps its fields.
func (c Cluster) hasDefaultAccess() bool {
	return c.SelfLink == "" && c.UnknownFields[endpointsField] == nil
}

// GetAccess returns the endpoints that c has.
func (c Cluster) GetAccess() Access {
	if c.hasDefaultAccess() {
		return Access{PublicIP: true}
	}
	var config endpointsConfig
	_ = json.Unmarshal(c.UnknownFields[endpointsField], &config) // A missing field enables no endpoint.
	return Access{config.DNS.AllowExternalTraffic, config.IP.Enabled && config.IP.EnablePublicEndpoint, config.IP.AuthorizedNetworks.Enabled}
}

// initAccess must run before c.SelfLink is set.
func (c *cluster) initAccess() {
	if c.controlPlane.access = c.GetAccess(); c.hasDefaultAccess() {
		c.Cluster = c.WithAccess(c.controlPlane.access)
	}
}

// getMasterAuth returns a masterAuth with a valid CA certificate, which signs nothing.
var getMasterAuth = sync.OnceValue(func() jsontext.Value {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "emulator"}, NotBefore: time.Unix(0, 0), NotAfter: time.Unix(0, 0).AddDate(100, 0, 0),
		IsCA: true, BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(nil, template, template, key.Public(), key)
	if err != nil {
		panic(err)
	}
	return mustMarshal(jsonObject{"clusterCaCertificate": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})})
})
