// Package service implements curfew's use cases for the CLI and other front ends.
// Each returns data and typed errors, and prints nothing.
package service

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/curfew/shared/audit/rollup"
	"example.com/curfew/shared/clock"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/controller"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/gke"
	"example.com/curfew/shared/inventory"
	"example.com/curfew/shared/pubsub"
	"example.com/curfew/shared/state"
	"example.com/curfew/shared/store"
)

// Service runs the use cases against one deployment.
type Service struct {
	Project    deployment.Project // empty if there is no deployment; only GKE is then usable
	Clock      clock.Clock        // must follow Google's time, because it orders direct requests
	GKE        *gke.Client
	Publisher  pubsub.Publisher
	Store      store.Store
	Rollups    rollup.Store
	Controller *controller.Controller
}

// newProjectLister loads the stored config and the state summaries of project, or of all projects if it is empty.
func (s *Service) newProjectLister(ctx context.Context, project string) (inventory.Lister, error) {
	lister, err := s.Controller.NewProjectLister(ctx, project)
	if err != nil {
		err = s.newDeploymentError(err)
	}
	return lister, err
}

func (s *Service) newLister(ctx context.Context) (inventory.Lister, error) {
	return s.newProjectLister(ctx, "")
}

// newDeploymentError explains a failure to list the state bucket. The usual cause is the project of a cluster in --project.
func (s *Service) newDeploymentError(cause error) error {
	return fmt.Errorf("%w\n--project and %s mean the project that curfew itself is deployed in, not the project of a cluster.\n"+
		"Check that curfew is deployed in project %s and that you can read its state bucket: run `curfew doctor`", cause, deployment.ProjectVariable, s.Project)
}

// checkStoredConfig returns an error if the stored config is missing, invalid or unreadable.
func checkStoredConfig(stored state.StoredConfig) error {
	switch {
	case stored.IsMissing():
		return NewProblemf("no config is stored: create one with `curfew init` and store it with `curfew apply`")
	case stored.Err != nil && !stored.Unreachable:
		return ProblemError{stored.Err}
	}
	return stored.Err
}

// joinProjectErrors returns an error for each project whose clusters could not be listed.
func joinProjectErrors(fleet inventory.Inventory) error {
	var errs []error
	for _, project := range slices.Sorted(maps.Keys(fleet.ProjectErrors)) {
		errs = append(errs, fmt.Errorf("cannot list clusters in project %s: %w", project, fleet.ProjectErrors[project]))
	}
	return errors.Join(errs...)
}

// joinListErrors is like joinProjectErrors, and adds each cluster whose namespaces could not be listed.
func joinListErrors(fleet inventory.Inventory) error {
	errs := []error{joinProjectErrors(fleet)}
	for _, entry := range fleet.Entries {
		if entry.NamespacesErr != nil {
			errs = append(errs, fmt.Errorf("cannot list the namespaces of cluster %s: %w", entry.Ref, entry.NamespacesErr))
		}
	}
	return errors.Join(errs...)
}

// getScheduleLocation returns the time zone of the named schedule, or UTC if cfg has no such schedule.
func getScheduleLocation(cfg *config.Config, name string) *time.Location {
	if definition := cfg.Schedules[name]; definition != nil {
		return definition.Location()
	}
	return time.UTC
}

// toScheduleTime converts t to the time zone of the entry's schedule, or to UTC if it has none.
func toScheduleTime(t time.Time, entry inventory.Entry, cfg *config.Config) time.Time {
	return t.In(getScheduleLocation(cfg, entry.Desired.Membership.Schedule))
}
