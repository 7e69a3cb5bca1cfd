package gcp

import (
	"example.com/curfew/shared/audit/auditlog"
	"example.com/curfew/shared/audit/rollup"
	"example.com/curfew/shared/service"
	"example.com/curfew/shared/store"
)

// NewService returns the use cases of the CLI and the console, with these clients.
func (s *Services) NewService() *service.Service {
	return &service.Service{
		Project: s.Project, Clock: s.Clock, GKE: s.GKE, Publisher: s.Publisher,
		Store: store.Store{Bucket: s.State}, Controller: s.NewController(),
		Rollups: rollup.Store{Archive: auditlog.Archive{Bucket: s.Audit}, WorkBucket: s.Work, Clock: s.Clock},
	}
}
