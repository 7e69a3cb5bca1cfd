package store

import (
	"context"
	"errors"
	"fmt"

	"example.com/curfew/shared/config"
	"example.com/curfew/shared/gcs"
	"example.com/curfew/shared/state"
)

// ConfigName is the name of the config object in the state bucket.
const ConfigName = "config.yaml"

// Metadata keys of the config object.
const (
	ownerKey    = "owner"
	releasedKey = "released"
)

// LoadConfig reads and parses the config.
func (s Store) LoadConfig(ctx context.Context) state.StoredConfig {
	return s.RefreshConfig(ctx, state.StoredConfig{})
}

// RefreshConfig is like [Store.LoadConfig], but returns cached if the object has not changed.
func (s Store) RefreshConfig(ctx context.Context, cached state.StoredConfig) state.StoredConfig {
	empty := new(config.Config)
	object, err := s.Bucket.Stat(ctx, ConfigName)
	if errors.Is(err, gcs.ErrNotFound) {
		return state.StoredConfig{Config: empty, Err: state.ErrConfigMissing}
	}
	stored := state.StoredConfig{
		Config: empty, Generation: object.Generation, WrittenAt: object.WrittenAt,
		Released: object.Metadata[releasedKey] == "true", Owner: object.Metadata[ownerKey],
	}
	if err == nil && stored.Generation == cached.Generation && stored.Released == cached.Released && stored.Owner == cached.Owner {
		return cached
	}
	if err == nil {
		stored.Text, err = s.Bucket.ReadVersion(ctx, object)
	}
	if err != nil && !errors.Is(err, gcs.ErrTooLarge) {
		return state.StoredConfig{Config: empty, Err: err, Unreachable: true}
	}
	if stored.Released {
		return stored
	}
	if err == nil {
		stored.Config, err = config.Parse(stored.Text)
	}
	if err != nil {
		stored.Config, stored.Err = empty, fmt.Errorf("%s is not valid: %w", s.Bucket.URL(ConfigName), err)
	}
	return stored
}

// ReplaceConfig stores text as the config, provided that the object is still at the generation of previous.
func (s Store) ReplaceConfig(ctx context.Context, previous state.StoredConfig, text []byte) error {
	return s.writeConfig(ctx, previous, text, nil)
}

// ReleaseConfig marks the config as released, which wakes every sleeping cluster.
// Storing a config again clears the mark.
func (s Store) ReleaseConfig(ctx context.Context, previous state.StoredConfig) error {
	metadata := map[string]string{releasedKey: "true"}
	if previous.Owner != "" {
		metadata[ownerKey] = previous.Owner
	}
	return s.writeConfig(ctx, previous, previous.Text, metadata)
}

func (s Store) writeConfig(ctx context.Context, previous state.StoredConfig, text []byte, metadata map[string]string) error {
	_, err := s.Bucket.Write(ctx, gcs.Object{Name: ConfigName, Generation: previous.Generation, Metadata: metadata}, "application/yaml", text)
	return err
}
