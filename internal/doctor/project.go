package doctor

import (
	"context"
	"fmt"
	"path"
	"strconv"
	"strings"

	"google.golang.org/api/cloudresourcemanager/v1"
	"google.golang.org/api/logging/v2"
	"google.golang.org/api/serviceusage/v1"

	"example.com/curfew/shared/deployment"
)

// getProject reads curfew's project and stores its number in in.projectNumber.
func (in *Inspector) getProject(ctx context.Context) (*cloudresourcemanager.Project, error) {
	project, err := in.clients.resourceManager.Projects.Get(string(in.Project)).Context(ctx).Do()
	if err == nil {
		in.projectNumber = strconv.FormatInt(project.ProjectNumber, 10)
	}
	return project, err
}

// CheckProject returns an error if curfew's project is not active, or if one of
// curfew's bucket names, which are global, belongs to another project.
func (in *Inspector) CheckProject(ctx context.Context) error {
	project, err := in.getProject(ctx)
	if err != nil {
		return fmt.Errorf("project %s does not exist, or access is denied: %s", in.Project, DescribeError(err))
	} else if project.LifecycleState != "ACTIVE" {
		return fmt.Errorf("project %s is being deleted", in.Project)
	}
	return in.checkBucketOwnership(ctx, project.ProjectNumber)
}

// ListMissingPermissions returns the subset of permissions that the caller lacks in curfew's project.
func (in *Inspector) ListMissingPermissions(ctx context.Context, permissions []string) ([]string, error) {
	request := &cloudresourcemanager.TestIamPermissionsRequest{Permissions: permissions}
	granted, err := in.clients.resourceManager.Projects.TestIamPermissions(string(in.Project), request).Context(ctx).Do()
	return subtractItems(permissions, getOrZero(granted).Permissions), err
}

// ListRegions returns the Google Cloud regions, or nil if the request fails. It uses
// the Logging API, which unlike the Cloud Functions API is enabled in a new project.
func (in *Inspector) ListRegions(ctx context.Context) (regions []string) {
	locations, _ := collectPages(ctx, in.clients.logging.Projects.Locations.List(in.formatName()).Pages,
		func(page *logging.ListLocationsResponse) []*logging.Location { return page.Locations })
	for _, location := range locations {
		if strings.Contains(location.LocationId, "-") { // excludes global, us and eu
			regions = append(regions, location.LocationId)
		}
	}
	return regions
}

func (in *Inspector) checkAPIs(ctx context.Context) CheckResult {
	call := in.clients.serviceUsage.Services.List(in.formatName()).Filter("state:ENABLED").PageSize(200).Fields("services/name,nextPageToken")
	enabled, err := collectPages(ctx, call.Pages, func(page *serviceusage.ListServicesResponse) (names []string) {
		for _, service := range page.Services {
			names = append(names, path.Base(service.Name))
		}
		return names
	})
	apis := in.selectManifest().APIs
	if err != nil {
		return classifyReadError(err, in.newCommand("services enable", apis...))
	} else if disabled := subtractItems(apis, enabled); len(disabled) > 0 {
		return newFailure("not enabled: "+strings.Join(disabled, ", "), in.newCommand("services enable", disabled...))
	}
	return CheckResult{}
}

func (in *Inspector) checkTopic(ctx context.Context, name deployment.Function) CheckResult {
	if _, err := in.clients.pubsub.Projects.Topics.Get(in.Project.Topic(name)).Context(ctx).Do(); err != nil {
		return classifyReadError(err, in.newCommand("pubsub topics create", string(name)))
	}
	return CheckResult{}
}
