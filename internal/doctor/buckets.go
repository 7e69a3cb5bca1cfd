package doctor

import (
	"context"
	"fmt"

	"google.golang.org/api/storage/v1"

	"example.com/curfew/deploy"
	"example.com/curfew/internal/gcloud"
	"example.com/curfew/shared/gcp"
)

func (in *Inspector) listBucketChecks() (checks []Check) {
	for _, key := range sortKeys(in.Manifest.Buckets) {
		name := deploy.GetBucketName(in.Project, key)
		checks = append(checks, Check{"bucket " + name, func(ctx context.Context) CheckResult { return in.checkBucket(ctx, name, in.Manifest.Buckets[key]) }})
	}
	return checks
}

func buildLifecycle(settings deploy.Bucket) *storage.BucketLifecycle {
	condition := &storage.BucketLifecycleRuleCondition{DaysSinceNoncurrentTime: settings.OldVersionDays}
	if settings.ExpiryDays > 0 {
		condition.Age = &settings.ExpiryDays
	}
	return &storage.BucketLifecycle{Rule: []*storage.BucketLifecycleRule{{Action: &storage.BucketLifecycleRuleAction{Type: "Delete"}, Condition: condition}}}
}

// hasLifecycle reports whether bucket has only the rule that buildLifecycle returns for settings.
func hasLifecycle(bucket *storage.Bucket, settings deploy.Bucket) bool {
	rules := getOrZero(bucket.Lifecycle).Rule
	if len(rules) != 1 || getOrZero(rules[0].Action).Type != "Delete" {
		return false
	}
	condition := getOrZero(rules[0].Condition)
	return getOrZero(condition.Age) == settings.ExpiryDays && condition.DaysSinceNoncurrentTime == settings.OldVersionDays
}

func (in *Inspector) checkBucket(ctx context.Context, name string, expected deploy.Bucket) (result CheckResult) {
	newCommand := func(verb string, flags ...string) gcloud.Command {
		return in.newCommand("storage buckets "+verb, append([]string{"gs://" + name}, flags...)...)
	}
	accessFlags := []string{"--uniform-bucket-level-access", "--public-access-prevention"}
	retentionFlag := fmt.Sprintf("--retention-period=%ds", expected.RetentionDays*24*60*60)
	needsLifecycle, lifecycleJSON := expected.ExpiryDays+expected.OldVersionDays > 0, encodeJSON(buildLifecycle(expected))

	actual, err := in.clients.storage.Buckets.Get(name).Context(ctx).Do()
	if err != nil {
		flags := append([]string{"--location=" + in.Region}, accessFlags...)
		if expected.RetentionDays > 0 {
			flags = append(flags, retentionFlag)
		}
		create := []gcloud.Command{newCommand("create", flags...)}
		if needsLifecycle {
			create[0] = create[0].WithFile("--lifecycle-file", lifecycleJSON)
		}
		if expected.OldVersionDays > 0 {
			create = append(create, newCommand("update", "--versioning"))
		}
		return classifyReadError(err, create...)
	}

	if access := getOrZero(actual.IamConfiguration); !getOrZero(access.UniformBucketLevelAccess).Enabled || access.PublicAccessPrevention != "enforced" {
		result.addFailure("uniform bucket-level access or public access prevention is disabled", newCommand("update", accessFlags...))
	}
	if expected.OldVersionDays > 0 && !getOrZero(actual.Versioning).Enabled {
		result.addFailure("versioning is disabled, so a corrupt state object cannot be recovered", newCommand("update", "--versioning"))
	}
	if expected.RetentionDays > 0 && actual.RetentionPolicy == nil {
		result.addFailure("has no retention policy, so audit records can be deleted", newCommand("update", retentionFlag))
	}
	if needsLifecycle && !hasLifecycle(actual, expected) {
		result.addFailure("lifecycle rules differ from the manifest", newCommand("update").WithFile("--lifecycle-file", lifecycleJSON))
	}
	return result
}

func (in *Inspector) checkBucketOwnership(ctx context.Context, projectNumber int64) error {
	for _, key := range sortKeys(in.Manifest.Buckets) {
		name := deploy.GetBucketName(in.Project, key)
		bucket, err := in.clients.storage.Buckets.Get(name).Context(ctx).Do()
		if err != nil && !gcp.IsNotFound(err) {
			return fmt.Errorf("cannot read bucket %s, which may belong to another project: %s", name, DescribeError(err))
		} else if err == nil && bucket.ProjectNumber != uint64(projectNumber) {
			return fmt.Errorf("bucket %s belongs to another project: deploy curfew in a project with a different ID", name)
		}
	}
	return nil
}
