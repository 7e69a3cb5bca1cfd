package ingest

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"

	"cloud.google.com/go/container/apiv1/containerpb"
	"google.golang.org/protobuf/encoding/protojson"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/cluster"
)

// request is the union of the requests that change a node pool.
type request struct {
	NodeCount   int          `json:"nodeCount"` // omitted if zero
	Size        *groupSize   `json:"size"`
	Autoscaling *autoscaling `json:"autoscaling"`
	Update      struct {
		Pool         string         `json:"desiredNodePoolId"`
		Autoscaling  *autoscaling   `json:"desiredNodePoolAutoscaling"`
		Provisioning jsontext.Value `json:"desiredClusterAutoscaling"`
	} `json:"update"`
	NodePool struct {
		Name        string       `json:"name"`
		NodeCount   int          `json:"initialNodeCount"`
		Autoscaling *autoscaling `json:"autoscaling"`
		Config      struct {
			MachineType string `json:"machineType"`
			Spot        bool   `json:"spot"`
			Preemptible bool   `json:"preemptible"`
		} `json:"config"`
	} `json:"nodePool"`
}

// autoscaling is decoded with protojson, because an enum may be logged as a name or as a number.
type autoscaling cluster.Autoscaling

func (a *autoscaling) UnmarshalJSON(data []byte) error {
	var m containerpb.NodePoolAutoscaling
	err := protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(data, &m)
	*a = autoscaling{
		Enabled:         m.GetEnabled(),
		Min:             int(m.GetMinNodeCount()),
		Max:             int(m.GetMaxNodeCount()),
		TotalMin:        int(m.GetTotalMinNodeCount()),
		TotalMax:        int(m.GetTotalMaxNodeCount()),
		Autoprovisioned: m.GetAutoprovisioned(),
	}
	if policy := m.GetLocationPolicy(); policy != 0 {
		a.LocationPolicy = policy.String()
	}
	return err
}

// groupSize is a number that Compute may log as a JSON string.
type groupSize int

func (n *groupSize) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, (*int)(n), json.StringifyNumbers(jsontext.Value(data).Kind() == '"'))
}

func (e *Entry) parseRequest(data jsontext.Value) error {
	var r request
	if err := json.Unmarshal(data, &r); err != nil {
		return err
	}
	switch {
	case e.Action == audit.Resize && e.First:
		e.After.NodeCount = &r.NodeCount
	case e.Action == audit.ResizeGroup && r.Size != nil:
		e.After.Nodes = cluster.ZoneSizes{e.Group.Zone: int(*r.Size)}
	case e.Action == audit.Autoscaling:
		e.After.Autoscaling = (*cluster.Autoscaling)(r.Autoscaling)
	case e.Action == audit.CreatePool && r.NodePool.Name != "":
		pool := r.NodePool
		e.Pool = pool.Name
		e.After = audit.Setting{NodeCount: &pool.NodeCount, Autoscaling: (*cluster.Autoscaling)(pool.Autoscaling)}
		e.Machine = audit.Machine{MachineType: pool.Config.MachineType, Spot: pool.Config.Spot || pool.Config.Preemptible}
	case r.Update.Autoscaling != nil:
		e.Action, e.Pool = audit.Autoscaling, cmp.Or(r.Update.Pool, e.Pool)
		e.After.Autoscaling = (*cluster.Autoscaling)(r.Update.Autoscaling)
	case r.Update.Provisioning != nil:
		e.Action, e.After.AutoProvisioning = audit.AutoProvisioning, r.Update.Provisioning
	}
	return nil
}
