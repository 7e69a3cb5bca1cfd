locals {
  root   = "${path.module}/../.."
  memory = coalesce(var.memory, local.manifest.limits.memory)
  # The same files that .gcloudignore includes.
  sources = [
    for name in setunion(
      fileset(local.root, "{go.mod,go.sum,*.go,functions/**/*.go,shared/**/*.go}"),
      fileset(local.root, "{functions,shared}/**/*.{${join(",", local.manifest.embedded_extensions)}}"),
    ) :
    name if !endswith(name, "_test.go") && !strcontains(name, "/testdata/")
  ]
  # Every other file, with glob metacharacters replaced by ?. Directories other than
  # functions/ and shared/ are excluded as a whole.
  source_excludes = toset([
    for name in setsubtract(fileset(local.root, "**"), local.sources) :
    replace(can(regex("^(functions|shared)/", name)) ? name : split("/", name)[0], "/[\\[\\]{}*\\\\]/", "?")
  ])
  source_hash = sha256(join("\n", [for name in local.sources : "${filesha256("${local.root}/${name}")} ${name}"]))
  webhook_variables = {
    CURFEW_WEBHOOK_SECRET = "projects/${var.project}/secrets/curfew-webhook/versions/latest"
    CURFEW_NOTIFY         = var.webhook_events
  }
}

# source_dir is used because source blocks cannot contain binary files.
data "archive_file" "source" {
  type             = "zip"
  source_dir       = local.root
  excludes         = local.source_excludes
  output_file_mode = "0644"
  output_path      = "${path.root}/.terraform/curfew-${local.source_hash}.zip"
}

# The source archive has a separate bucket, which no function can write to.
resource "google_storage_bucket" "source" {
  project                     = var.project
  name                        = "${var.project}-curfew-source"
  location                    = var.region
  uniform_bucket_level_access = true
  public_access_prevention    = "enforced"
  force_destroy               = true
  depends_on                  = [google_project_service.api]
}

resource "google_storage_bucket_object" "source" {
  bucket = google_storage_bucket.source.name
  name   = "${local.source_hash}.zip" # a new object name triggers a redeploy
  source = data.archive_file.source.output_path
}

resource "google_cloudfunctions2_function" "function" {
  for_each = local.manifest.functions
  project  = var.project
  location = var.region
  name     = each.key
  labels   = { curfew-scheduler = local.scheduler_region } # `curfew doctor` reads the jobs' region from this label

  build_config {
    runtime         = coalesce(var.runtime, local.manifest.runtime)
    entry_point     = each.value.entry_point
    service_account = google_service_account.account["curfew-build"].name

    source {
      storage_source {
        bucket = google_storage_bucket_object.source.bucket
        object = google_storage_bucket_object.source.name
      }
    }
  }

  service_config {
    service_account_email            = google_service_account.account[each.key].email
    ingress_settings                 = "ALLOW_INTERNAL_ONLY"
    timeout_seconds                  = local.manifest.limits.timeout_seconds
    available_memory                 = local.memory
    available_cpu                    = local.manifest.cpu_by_memory[local.memory] # otherwise an update keeps the old value
    max_instance_request_concurrency = local.manifest.limits.concurrency
    max_instance_count               = coalesce(var.max_instances, local.manifest.limits.max_instances)
    environment_variables = merge(
      { CURFEW_PROJECT = var.project },
      each.key == "curfew-audit" && local.webhook ? local.webhook_variables : {},
      each.key == "curfew-audit" && var.console ? { CURFEW_CONSOLE_URL = local.console_url } : {},
    )
  }

  event_trigger {
    event_type            = "google.cloud.pubsub.topic.v1.messagePublished"
    trigger_region        = var.region
    pubsub_topic          = google_pubsub_topic.topic[each.key].id
    retry_policy          = "RETRY_POLICY_RETRY"
    service_account_email = google_service_account.account["curfew-trigger"].email
  }

  depends_on = [
    google_project_iam_member.grant,
    google_pubsub_topic_iam_member.grant,
    google_secret_manager_secret_iam_member.grant,
    google_secret_manager_secret_version.webhook,
    google_storage_bucket_iam_member.grant,
  ]
}
