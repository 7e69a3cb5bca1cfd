package parallel

import "sync"

// Map creates the value of each key once. The zero value is empty, and it is safe for concurrent use.
type Map[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]V
}

// Get returns the value of key, which create returns at the first call. create must not block.
func (m *Map[K, V]) Get(key K, create func() V) V {
	return m.GetOrReplace(key, func(V) bool { return false }, create)
}

// GetOrReplace is like [Map.Get], and also replaces an existing value if isStale returns true for it.
func (m *Map[K, V]) GetOrReplace(key K, isStale func(V) bool, create func() V) V {
	m.mu.Lock()
	defer m.mu.Unlock()
	value, exists := m.values[key]
	if !exists || isStale(value) {
		if m.values == nil {
			m.values = map[K]V{}
		}
		value = create()
		m.values[key] = value
	}
	return value
}
