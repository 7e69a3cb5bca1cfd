# The resources of a deployment. scripts/deploy.sh, the Terraform module,
# `curfew doctor` and docs/security.md are all based on this file.

runtime: go127

# The upload contains go.mod, go.sum, the Go files, and the files under functions/ and shared/
# that have one of these extensions, for go:embed. .gcloudignore must list the same extensions.
embedded_extensions: [css, html, js, txt, yaml, zip]

apis:
  - artifactregistry.googleapis.com
  - cloudbuild.googleapis.com
  - cloudfunctions.googleapis.com
  - cloudresourcemanager.googleapis.com
  - cloudscheduler.googleapis.com
  - compute.googleapis.com
  - container.googleapis.com
  - eventarc.googleapis.com
  - iam.googleapis.com
  - logging.googleapis.com
  - monitoring.googleapis.com
  - pubsub.googleapis.com
  - run.googleapis.com
  - secretmanager.googleapis.com
  - storage.googleapis.com

# The features are clusters, workloads, databases, vms and console. Each of the first four
# is used in the projects in which the config selects such a resource.
feature_apis:
  databases: [sqladmin.googleapis.com]
  console: [cloudidentity.googleapis.com, iap.googleapis.com, workloadidentity.googleapis.com]

# curfew-console, and its grants, exist only with the console.
accounts:
  curfew-scaledown: Puts clusters to sleep
  curfew-scaleup: Wakes clusters and raises alerts
  curfew-audit: Stores records and sends notifications
  curfew-console: Serves the console and its API
  curfew-trigger: Delivers messages to the functions
  curfew-build: Builds the functions

# Each function has a topic and a service account with the same name.
functions:
  curfew-scaledown: {entry_point: ScaleDown, scheduled: true}
  curfew-scaleup: {entry_point: ScaleUp, scheduled: true}
  curfew-audit: {entry_point: Audit, scheduled: false}

# memory and max_instances are defaults. Cloud Run rejects a function whose max_instances
# times its vCPUs exceeds the regional quota, which can be as low as 20 vCPU.
limits:
  timeout_seconds: 540
  memory: 256Mi
  concurrency: 1
  max_instances: 100

# The console has an HTTP trigger. Its memory size buys the CPU for the pages of a large fleet.
console:
  entry_point: Console
  limits: {timeout_seconds: 60, memory: 1Gi, concurrency: 1, max_instances: 10}

# The supported memory sizes, and the vCPUs that Cloud Run functions allocates for each.
cpu_by_memory: {256Mi: "0.1666", 512Mi: "0.3333", 1Gi: "0.5833", 2Gi: "1"}

# Each bucket is named PROJECT-curfew-KEY. A value of 0 disables the setting.
buckets:
  state: {old_version_days: 30, retention_days: 0, expiry_days: 0}
  audit: {old_version_days: 0, retention_days: 400, expiry_days: 0}
  work: {old_version_days: 0, retention_days: 0, expiry_days: 90}

# Custom roles. One with the scope targets is created in each target project that uses it. Its
# ID has the ID of curfew's project as a suffix, so that two deployments never share the role.
roles:
  curfewScaler:
    title: curfew node pool scaler
    permissions:
      - compute.instanceGroupManagers.get
      - compute.instanceGroupManagers.list
      - compute.instanceGroupManagers.update
      - compute.zoneOperations.get
      - compute.zoneOperations.list
      - container.clusters.get
      - container.clusters.list
      - container.clusters.update
      - container.operations.get
      - container.operations.list
  curfewClusterViewer:
    title: curfew cluster viewer
    permissions:
      - compute.instanceGroupManagers.get
      - compute.instanceGroupManagers.list
      - container.clusters.get
      - container.clusters.list
      - container.operations.list
  curfewWorkloadViewer:
    title: curfew workload viewer
    permissions:
      - container.clusters.connect
      - container.deployments.list
      - container.jobs.list
      - container.mutatingWebhookConfigurations.list
      - container.namespaces.list
      - container.pods.list
      - container.services.list
      - container.statefulSets.list
      - container.validatingWebhookConfigurations.list
  curfewWorkloadScaler:
    title: curfew workload scaler
    permissions: [container.deployments.updateScale, container.statefulSets.updateScale]
  curfewDatabaseViewer:
    title: curfew database viewer
    permissions: [cloudsql.instances.get, cloudsql.instances.list]
  curfewDatabaseOperator:
    title: curfew database operator
    permissions: [cloudsql.instances.update]
  curfewVMViewer:
    title: curfew VM viewer
    permissions:
      - compute.addresses.list
      - compute.instances.get
      - compute.instances.list
      - compute.resourcePolicies.get
      - compute.zoneOperations.get
      - compute.zoneOperations.list
  curfewVMOperator:
    title: curfew VM operator
    permissions: [compute.instances.start, compute.instances.stop]
  curfewObjectEditor:
    title: curfew object editor
    permissions: [storage.objects.create, storage.objects.delete, storage.objects.get, storage.objects.list]
  curfewObjectAppender:
    title: curfew object appender
    permissions: [storage.objects.create, storage.objects.get, storage.objects.list]
  curfewObjectReader:
    title: curfew object reader
    permissions: [storage.objects.get]

# scope is targets (each project that uses the feature), project (curfew's project), or the type
# of the resource in name: bucket, topic, service or secret. The grant on the secret also applies to
# each team's secret. prefix limits a grant on a bucket, and named_only adds named_condition.
grants:
  - {accounts: [curfew-scaledown, curfew-scaleup], role: curfewScaler, scope: targets, feature: clusters}
  - {accounts: [curfew-console], role: curfewClusterViewer, scope: targets, feature: clusters}
  - {accounts: [curfew-scaledown, curfew-scaleup, curfew-console], role: curfewWorkloadViewer, scope: targets, feature: workloads}
  - {accounts: [curfew-scaledown, curfew-scaleup], role: curfewWorkloadScaler, scope: targets, feature: workloads}
  - {accounts: [curfew-scaledown, curfew-scaleup, curfew-console], role: curfewDatabaseViewer, scope: targets, feature: databases}
  - {accounts: [curfew-scaledown, curfew-scaleup], role: curfewDatabaseOperator, scope: targets, feature: databases, named_only: true}
  - {accounts: [curfew-scaledown, curfew-scaleup, curfew-console], role: curfewVMViewer, scope: targets, feature: vms}
  - {accounts: [curfew-scaledown, curfew-scaleup], role: curfewVMOperator, scope: targets, feature: vms, named_only: true}
  - {accounts: [curfew-scaledown, curfew-scaleup], role: curfewObjectEditor, scope: bucket, name: state}
  - {accounts: [curfew-scaledown, curfew-scaleup], role: curfewObjectReader, scope: bucket, name: audit}
  - {accounts: [curfew-scaledown, curfew-scaleup], role: roles/pubsub.publisher, scope: topic, name: curfew-scaledown}
  - {accounts: [curfew-scaledown, curfew-scaleup], role: roles/pubsub.publisher, scope: topic, name: curfew-scaleup}
  - {accounts: [curfew-scaledown, curfew-scaleup], role: roles/pubsub.publisher, scope: topic, name: curfew-audit}
  - {accounts: [curfew-scaledown, curfew-scaleup], role: curfewObjectReader, scope: bucket, name: work, prefix: requests/, feature: console}
  - {accounts: [curfew-console], role: roles/storage.objectViewer, scope: bucket, name: state}
  - {accounts: [curfew-console], role: roles/storage.objectViewer, scope: bucket, name: audit}
  - {accounts: [curfew-console], role: roles/storage.objectViewer, scope: bucket, name: work}
  - {accounts: [curfew-console], role: roles/storage.objectCreator, scope: bucket, name: work, prefix: requests/}
  - {accounts: [curfew-console], role: roles/pubsub.publisher, scope: topic, name: curfew-scaledown}
  - {accounts: [curfew-console], role: roles/pubsub.publisher, scope: topic, name: curfew-scaleup}
  - {accounts: [curfew-audit], role: curfewObjectAppender, scope: bucket, name: audit}
  - {accounts: [curfew-audit], role: curfewObjectEditor, scope: bucket, name: work}
  - {accounts: [curfew-audit], role: curfewObjectReader, scope: bucket, name: state}
  - {accounts: [curfew-audit], role: roles/secretmanager.secretAccessor, scope: secret, name: curfew-webhook}
  - {accounts: [curfew-trigger], role: roles/run.invoker, scope: service, name: curfew-scaledown}
  - {accounts: [curfew-trigger], role: roles/run.invoker, scope: service, name: curfew-scaleup}
  - {accounts: [curfew-trigger], role: roles/run.invoker, scope: service, name: curfew-audit}
  - {accounts: [curfew-build], role: roles/artifactregistry.writer, scope: project}
  - {accounts: [curfew-build], role: roles/logging.logWriter, scope: project}
  - accounts: [curfew-build]
    role: roles/storage.objectViewer
    scope: project
    condition:
      title: function sources only
      expression: >-
        resource.name.startsWith("projects/_/buckets/gcf-v2-sources-") ||
        resource.name.startsWith("projects/_/buckets/gcf-v2-uploads-") ||
        resource.name.startsWith("projects/_/buckets/run-sources-")

# Limits a grant to the instances that the config names, unless a label selector applies in the project or
# there are more than max_names. The first term lets the wake readiness check test the permission on the project.
named_condition:
  title: named instances only
  expression: resource.service == "cloudresourcemanager.googleapis.com" || resource.name in %s
  max_names: 100

# Permissions that a first deploy requires in curfew's project.
deployer_permissions:
  - cloudfunctions.functions.create
  - cloudscheduler.jobs.create
  - iam.roles.create
  - iam.serviceAccounts.actAs
  - iam.serviceAccounts.create
  - logging.logMetrics.create
  - monitoring.alertPolicies.create
  - pubsub.topics.create
  - resourcemanager.projects.setIamPolicy
  - run.services.setIamPolicy
  - serviceusage.services.enable
  - storage.buckets.create

# Selects the entries that the log sink of each target project sends to the audit topic.
sink:
  filter: log_id("cloudaudit.googleapis.com/activity") AND (%s)
  # The clauses of the project's features are joined with OR.
  clauses:
    clusters: >-
      (protoPayload.serviceName="container.googleapis.com" AND
      protoPayload.methodName=~"^google[.]container[.]v1(beta1)?[.]ClusterManager[.](SetNodePoolSize|SetNodePoolAutoscaling|UpdateCluster|CreateNodePool|DeleteNodePool)$")
      OR (protoPayload.serviceName="compute.googleapis.com" AND
      protoPayload.methodName=~"compute[.]instanceGroupManagers[.]resize$" AND
      protoPayload.resourceName:"/instanceGroupManagers/gke-")
    databases: (protoPayload.serviceName="cloudsql.googleapis.com" AND protoPayload.methodName="cloudsql.instances.update")
    vms: (protoPayload.serviceName="compute.googleapis.com" AND protoPayload.methodName=~"compute[.]instances[.](start|stop)$")

# Log-based counters of successful ticks.
metrics:
  curfew_scaledown_ticks: resource.type="cloud_run_revision" AND resource.labels.service_name="curfew-scaledown" AND jsonPayload.heartbeat="curfew-scaledown"
  curfew_scaleup_ticks: resource.type="cloud_run_revision" AND resource.labels.service_name="curfew-scaleup" AND jsonPayload.heartbeat="curfew-scaleup"

# An alert has either a log filter or a query that must match for alert_after_seconds.
# The queries use PromQL because a metric-absence condition does not fire for a
# function that has never run. The window is 15 minutes because a log-based metric can
# be 10 minutes late.
alert_after_seconds: 600
alerts:
  scaleup_silent:
    title: "curfew: ScaleUp is not running, so no cluster will wake"
    documentation: Run `curfew doctor` to find the cause. Until it is repaired, `curfew wake --all --direct` wakes all clusters from your machine.
    query: absent(sum(increase(logging_googleapis_com:user_curfew_scaleup_ticks{monitored_resource="cloud_run_revision"}[15m])) > 0)
  scaledown_silent:
    title: "curfew: ScaleDown is not running, so no cluster will sleep"
    documentation: Run `curfew doctor` to find the cause. Wakes do not depend on ScaleDown.
    query: absent(sum(increase(logging_googleapis_com:user_curfew_scaledown_ticks{monitored_resource="cloud_run_revision"}[15m])) > 0)
  late_wake:
    title: "curfew: a wake is late or incomplete"
    documentation: Run `curfew status` to see the cluster and Google's error. curfew keeps retrying; docs/runbook.md describes manual recovery.
    filter: resource.type="cloud_run_revision" AND resource.labels.service_name="curfew-scaleup" AND jsonPayload.alert="late_wake"
  night_watch:
    title: "curfew: a sleeping cluster would fail to wake"
    documentation: The wake readiness check failed. Before the wake is due, run `curfew status` to see the cluster and `curfew doctor` to get the fix.
    filter: resource.type="cloud_run_revision" AND resource.labels.service_name="curfew-scaleup" AND jsonPayload.alert="night_watch"
  broken_config:
    title: "curfew: the config is invalid"
    documentation: Run `curfew status` to see the error, then apply a valid config. Sleeping clusters still wake at their stored time.
    filter: resource.type="cloud_run_revision" AND resource.labels.service_name="curfew-scaleup" AND jsonPayload.alert="broken_config"
  lost_state:
    title: "curfew: a cluster's saved state cannot be read"
    documentation: Run `curfew status` to see the cluster. docs/runbook.md describes how to restore an earlier version of its state object.
    filter: resource.type="cloud_run_revision" AND resource.labels.service_name="curfew-scaleup" AND jsonPayload.alert="lost_state"
  stuck_sleep:
    title: "curfew: a sleep did not complete"
    documentation: Run `curfew status` to see the cluster and the reason. Its nodes are still billed; there is no outage.
    filter: resource.type="cloud_run_revision" AND resource.labels.service_name="curfew-scaleup" AND jsonPayload.alert="stuck_sleep"
  audit_backlog:
    title: "curfew: audit records are not being stored"
    documentation: Run `curfew doctor` to find the cause. The records are queued in the state bucket, and sleeps and wakes continue.
    filter: resource.type="cloud_run_revision" AND resource.labels.service_name="curfew-scaleup" AND jsonPayload.alert="audit_backlog"
