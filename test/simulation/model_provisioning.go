package simulation

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"
	"time"

	"example.com/curfew/internal/emulator"
)

// provisioningModel holds the acceptable node auto-provisioning settings of an awake cluster.
type provisioningModel struct {
	validFrom time.Time
	values    []emulator.ClusterAutoscaling
	modified  bool // by an external write
}

func (m provisioningModel) allows(actual emulator.ClusterAutoscaling) bool {
	return slices.ContainsFunc(m.values, func(v emulator.ClusterAutoscaling) bool { return formatCanonicalJSON(actual) == formatCanonicalJSON(v) })
}

func (h *clusterHistory) getProvisioningModel(t time.Time) provisioningModel {
	return findLatest(h.provisioningModels, t, func(m provisioningModel) time.Time { return m.validFrom })
}

func (h *clusterHistory) buildProvisioningModels() {
	resetModel := func(m *provisioningModel) {
		*m = provisioningModel{values: []emulator.ClusterAutoscaling{*h.observations[0].Autoscaling}}
	}
	mutations := []mutation[provisioningModel]{{h.Start, resetModel}}
	for _, w := range h.writes {
		switch settings := w.Update.Provisioning; {
		case w.isByCurfew() || !w.isAccepted():
		case w.Method == "container.DeleteCluster":
			mutations = append(mutations, mutation[provisioningModel]{w.endedAt, resetModel})
		case settings != nil:
			mutations = append(mutations, mutation[provisioningModel]{w.endedAt, func(m *provisioningModel) {
				values := []emulator.ClusterAutoscaling{*settings}
				if !settings.Enabled { // the write set only the profile
					values = slices.Clone(m.values)
					for i := range values {
						values[i].Profile = settings.Profile
					}
				}
				if h.racesWithCurfew(w) {
					values = append(values, m.values...)
				}
				m.values, m.modified = values, true
			}})
		}
	}
	h.provisioningModels = applyMutations(mutations, func(m *provisioningModel, t time.Time) { m.validFrom = t })
}

func formatCanonicalJSON(settings emulator.ClusterAutoscaling) string {
	encoded, _ := json.Marshal(settings) // cannot fail: settings was decoded from JSON
	_ = (*jsontext.Value)(&encoded).Canonicalize()
	return string(encoded)
}
