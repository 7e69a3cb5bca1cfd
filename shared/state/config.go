package state

import (
	"errors"
	"time"

	"example.com/curfew/shared/config"
)

// ErrConfigMissing means that the state bucket has no config.
var ErrConfigMissing = errors.New("no config is stored; store one with `curfew apply`")

// StoredConfig is the result of reading the config from the state bucket.
type StoredConfig struct {
	// Config selects nothing if the stored config is missing, invalid or released.
	Config *config.Config
	// Err is why there is no valid config.
	Err error
	// Unreachable means that Err is a storage failure, and says nothing about the config.
	Unreachable bool

	Text []byte
	// Generation and WrittenAt describe the object version that Text was read from.
	Generation int64
	WrittenAt  time.Time
	// Released means that `curfew release` has stopped curfew from managing any cluster.
	Released bool
	// Owner names the tool that manages the object, if that is not `curfew apply`.
	Owner string
}

// IsMissing reports whether no config is stored.
func (s StoredConfig) IsMissing() bool { return errors.Is(s.Err, ErrConfigMissing) }

// IsBroken reports whether a config may exist that is invalid or cannot be read.
func (s StoredConfig) IsBroken() bool { return s.Err != nil && !s.IsMissing() }

// IsManagedByTerraform reports whether the Terraform module owns the config.
func (s StoredConfig) IsManagedByTerraform() bool { return s.Owner == "terraform" }
