package service

import (
	"bytes"
	"context"
	"errors"
	"time"

	"example.com/curfew/shared/config"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/gcs"
	"example.com/curfew/shared/inventory"
	"example.com/curfew/shared/state"
	"example.com/curfew/shared/store"
)

// configWriteRetryDelay exceeds Cloud Storage's limit of one write per second to an object.
const configWriteRetryDelay = 2 * time.Second

// ConfigFile is a valid config and the UTF-8 text that it was parsed from.
type ConfigFile struct {
	Config *config.Config
	Text   []byte
}

func (f ConfigFile) toStoredConfig(writtenAt time.Time) state.StoredConfig {
	return state.StoredConfig{Config: f.Config, Text: f.Text, WrittenAt: writtenAt}
}

// LoadConfig returns the stored config, even if it is released.
func (s *Service) LoadConfig(ctx context.Context) (*config.Config, error) {
	stored := s.Store.LoadConfig(ctx)
	if stored.Released {
		return config.Parse(stored.Text)
	}
	if stored.IsMissing() { // a missing bucket gives the same error
		if _, err := s.Store.List(ctx); err != nil {
			return nil, s.newDeploymentError(err)
		}
	}
	return stored.Config, checkStoredConfig(stored)
}

// ConfigUpdate is a pending replacement of the stored config.
type ConfigUpdate struct {
	Stored state.StoredConfig
	File   ConfigFile
	// Changed is false if File is already stored and not released.
	Changed bool
	lister  inventory.Lister
}

// PrepareConfigUpdate compares file with the stored config. It changes nothing.
func (s *Service) PrepareConfigUpdate(ctx context.Context, file ConfigFile) (*ConfigUpdate, error) {
	lister, err := s.newLister(ctx)
	stored := lister.Config
	switch {
	case err != nil:
		return nil, err
	case stored.Unreachable:
		return nil, stored.Err
	case stored.IsManagedByTerraform():
		return nil, NewProblemf("Terraform manages the config and Scheduler jobs of this deployment: edit the config there and run `terraform apply`")
	}
	return &ConfigUpdate{stored, file, stored.Released || !bytes.Equal(format.DecodeText(stored.Text), file.Text), lister}, nil
}

// ApplyConfigUpdate stores the new config, unless the stored one has changed since update was prepared.
func (s *Service) ApplyConfigUpdate(ctx context.Context, update *ConfigUpdate) error {
	if !update.Changed {
		return nil
	}
	return s.writeConfig(ctx, func() error { return s.Store.ReplaceConfig(ctx, update.Stored, update.File.Text) })
}

// writeConfig runs a compare-and-swap of the config, and retries once if it is rate limited.
func (s *Service) writeConfig(ctx context.Context, write func() error) error {
	err := write()
	if errors.Is(err, gcs.ErrRateLimited) && s.Clock.Sleep(ctx, configWriteRetryDelay) == nil {
		err = write()
	}
	if errors.Is(err, gcs.ErrConflict) {
		return NewProblemf("config update conflict: %s changed after it was read and was not overwritten; rerun the command", s.Store.Bucket.URL(store.ConfigName))
	}
	return err
}
