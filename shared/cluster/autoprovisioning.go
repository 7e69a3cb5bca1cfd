package cluster

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
)

// AutoProvisioning is a cluster's node auto-provisioning message, with each
// field as raw JSON, so that fields that curfew does not know are preserved.
type AutoProvisioning map[string]jsontext.Value

const (
	enabledField  = "enableNodeAutoprovisioning"
	defaultsField = "autoprovisioningNodePoolDefaults"
)

// IsEnabled reports whether GKE may create node pools.
func (p AutoProvisioning) IsEnabled() bool { return p[enabledField].Kind() == 't' }

// HasDefaultComputeClass reports whether the cluster applies a ComputeClass to pods that select none.
func (p AutoProvisioning) HasDefaultComputeClass() bool {
	var config struct {
		Enabled bool `json:"enabled"`
	}
	return json.Unmarshal(p["defaultComputeClassConfig"], &config) == nil && config.Enabled
}

// WithoutAutoProvisioning returns the message that disables auto-provisioning. Like
// gcloud, it omits the fields that apply only when enabled, and keeps the others.
func (p AutoProvisioning) WithoutAutoProvisioning() AutoProvisioning {
	disabled := maps.Clone(p)
	for _, field := range []string{enabledField, "resourceLimits", "autoprovisioningLocations", defaultsField} {
		delete(disabled, field)
	}
	return disabled
}

// WithoutUnchangedDefaults returns p without its node pool defaults if current has the same
// ones. GKE keeps omitted defaults, and may reject those that name a service account.
func (p AutoProvisioning) WithoutUnchangedDefaults(current AutoProvisioning) AutoProvisioning {
	reduced := maps.Clone(p)
	if isEqualJSON(p[defaultsField], current[defaultsField]) {
		delete(reduced, defaultsField)
	}
	return reduced
}

// WithEdits returns p with the differences between before and after applied.
func (p AutoProvisioning) WithEdits(before, after AutoProvisioning) AutoProvisioning {
	edited := maps.Clone(p)
	for field := range before {
		if after[field] == nil {
			delete(edited, field)
		}
	}
	for field, value := range after {
		if !isEqualJSON(value, before[field]) {
			edited[field] = value
		}
	}
	return edited
}

// Equal reports whether both have the same settings.
func (p AutoProvisioning) Equal(other AutoProvisioning) bool {
	return maps.EqualFunc(p, other, isEqualJSON)
}

// JSON returns the whole message.
func (p AutoProvisioning) JSON() jsontext.Value {
	data, _ := json.Marshal(p, json.Deterministic(true)) // every value was read as JSON
	return data
}

func isEqualJSON(a, b jsontext.Value) bool {
	a, b = a.Clone(), b.Clone()
	return a.Canonicalize() == nil && b.Canonicalize() == nil && bytes.Equal(a, b)
}
