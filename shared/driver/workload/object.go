package workload

import (
	"encoding/json/jsontext"
	"slices"
	"strconv"
	"strings"

	"example.com/curfew/shared/kube"
)

// object has the fields that curfew reads, of every kind in [kinds]. A kind leaves the others zero.
type object struct {
	Metadata struct {
		kube.Metadata
		ManagedFields []managedFields `json:"managedFields"`
	} `json:"metadata"`
	Spec   objectSpec   `json:"spec"`
	Status objectStatus `json:"status"`

	kind *kind
	// scaledTarget is the workload that a ScaledObject controls, and scaler is the reverse.
	scaledTarget, scaler *object
	backend              *backend // set if the object serves a webhook
}

type objectSpec struct {
	Replicas *int `json:"replicas"`
	Template struct {
		Metadata struct {
			Labels map[string]string `json:"labels"`
		} `json:"metadata"`
		Spec podSpec `json:"spec"`
	} `json:"template"`
	ClaimRetention struct {
		WhenScaled string `json:"whenScaled"`
	} `json:"persistentVolumeClaimRetentionPolicy"`

	// CronJob
	Suspend           bool   `json:"suspend"`
	ConcurrencyPolicy string `json:"concurrencyPolicy"`

	// ScaledObject
	ScaleTarget struct {
		Kind string `json:"kind"`
		Name string `json:"name"`
	} `json:"scaleTargetRef"`
	MinReplicaCount  int  `json:"minReplicaCount"`
	IdleReplicaCount *int `json:"idleReplicaCount"`

	// CloudNativePG Cluster
	Instances int          `json:"instances"`
	Resources requirements `json:"resources"`
}

type objectStatus struct {
	ObservedGeneration generation  `json:"observedGeneration"`
	Replicas           int         `json:"replicas"`
	ReadyReplicas      int         `json:"readyReplicas"`
	Conditions         []condition `json:"conditions"`

	// Rollout
	CurrentPodHash string `json:"currentPodHash"`
	StablePodHash  string `json:"stableRS"`

	// CloudNativePG Cluster
	ReadyInstances int    `json:"readyInstances"`
	Phase          string `json:"phase"`
}

type condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// generation is a number in most kinds, and a string in a Rollout. It is zero if the string is not a number.
type generation int64

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (g *generation) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	value, err := decoder.ReadValue()
	number, _ := strconv.ParseInt(strings.Trim(string(value), `"`), 10, 64)
	*g = generation(number)
	return err
}

// managedFields says which of the settings that curfew changes one field manager owns.
type managedFields struct {
	Manager   string `json:"manager"`
	Operation string `json:"operation"`
	Fields    struct {
		Spec ownedFields `json:"f:spec"`
	} `json:"fieldsV1"`
}

type ownedFields struct {
	Replicas *struct{} `json:"f:replicas"`
	Suspend  *struct{} `json:"f:suspend"`
}

// listManagers returns the field managers, other than curfew, whose entry matches.
func (o *object) listManagers(matches func(managedFields) bool) string {
	var managers []string
	for _, entry := range o.Metadata.ManagedFields {
		if entry.Manager != kube.FieldManager && matches(entry) {
			managers = append(managers, entry.Manager)
		}
	}
	slices.Sort(managers)
	return strings.Join(managers, ", ")
}

// getReplicas returns spec.replicas, which a Rollout may omit.
func (o *object) getReplicas() int {
	if o.Spec.Replicas == nil {
		return 1
	}
	return *o.Spec.Replicas
}

func (o *object) getPodLabels() map[string]string { return o.Spec.Template.Metadata.Labels }

// findCondition returns the condition with the given type and status.
func findCondition(conditions []condition, conditionType, status string) (condition, bool) {
	if index := slices.IndexFunc(conditions, func(c condition) bool { return c.Type == conditionType && c.Status == status }); index >= 0 {
		return conditions[index], true
	}
	return condition{}, false
}

func (c condition) String() string {
	if c.Message == "" {
		return c.Reason
	}
	return c.Reason + ": " + c.Message
}
