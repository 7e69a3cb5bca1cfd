package config

import (
	"go.yaml.in/yaml/v4"

	"example.com/curfew/shared/cluster"
)

// maxNodesPerZone limits night_size and fallback_size. It catches typos and does not reflect a quota.
const maxNodesPerZone = 1000

func (v *validator) readPools(node *yaml.Node) (pools map[string]Pool, lines map[string]int) {
	entries, _ := v.readEntries(node, "pools")
	if len(entries) == 0 {
		return nil, nil
	}
	pools, lines = make(map[string]Pool, len(entries)), make(map[string]int, len(entries))
	for _, e := range entries {
		if err := cluster.ValidateName(e.key.Value); err != nil {
			v.addErrorf(e.key, "%v", err)
		}
		if isNull(e.value) {
			v.addErrorf(e.key, "pool %q has no settings: indent a setting such as {skip: true} under it, or remove it", e.key.Value)
		}
		pools[e.key.Value], lines[e.key.Value] = v.readPool(e.value), e.key.Line
	}
	return pools, lines
}

func (v *validator) readPool(node *yaml.Node) Pool {
	f, _ := v.readFields(node, poolSection)
	pool := Pool{
		NightSize:    v.readInt(f, "night_size", 0, maxNodesPerZone),
		FallbackSize: v.readInt(f, "fallback_size", 1, maxNodesPerZone),
		SizeOnly:     v.readEnum(f, "restore", "size") == "size",
	}
	if skip, ok := v.readBool(f, "skip"); ok {
		pool.Skip = &skip
		// fallback_size and restore still apply to a pool that was asleep when skip was set.
		if skip {
			v.rejectKeys(f, "with skip: true; remove one of them", "night_size")
		}
	}
	return pool
}
