locals {
  manifest         = yamldecode(file("${path.module}/../manifest.yaml"))
  scheduler_region = coalesce(var.scheduler_region, var.region)
  webhook          = var.webhook_version > 0
}

resource "google_project_service" "api" {
  for_each = toset(flatten([
    local.manifest.apis,
    [for feature, apis in local.manifest.feature_apis : apis if feature == "console" ? var.console : contains(local.need_parts[*][1], feature)],
  ]))
  project            = var.project
  service            = each.key
  disable_on_destroy = false
}

resource "google_pubsub_topic" "topic" {
  for_each   = local.manifest.functions
  project    = var.project
  name       = each.key
  depends_on = [google_project_service.api]
}

resource "google_storage_bucket" "bucket" {
  for_each                    = local.manifest.buckets
  project                     = var.project
  name                        = "${var.project}-curfew-${each.key}"
  location                    = var.region
  uniform_bucket_level_access = true
  public_access_prevention    = "enforced"

  # A destroy keeps snapshots and audit records, and deletes only the work bucket.
  deletion_policy = each.key == "work" ? "DELETE" : "ABANDON"
  force_destroy   = each.key == "work"

  versioning {
    enabled = each.value.old_version_days > 0
  }

  dynamic "retention_policy" {
    for_each = each.value.retention_days > 0 ? [each.value.retention_days] : []
    content {
      retention_period = retention_policy.value * 24 * 60 * 60
    }
  }

  dynamic "lifecycle_rule" {
    for_each = each.value.old_version_days + each.value.expiry_days > 0 ? [each.value] : []
    content {
      action {
        type = "Delete"
      }
      condition {
        age                        = lifecycle_rule.value.expiry_days > 0 ? lifecycle_rule.value.expiry_days : null
        days_since_noncurrent_time = lifecycle_rule.value.old_version_days > 0 ? lifecycle_rule.value.old_version_days : null
      }
    }
  }

  lifecycle {
    # Replacing the bucket in another region would fail, because the abandoned bucket keeps the name.
    ignore_changes = [location]
  }

  depends_on = [google_project_service.api]
}

resource "google_storage_bucket_object" "config" {
  bucket       = google_storage_bucket.bucket["state"].name
  name         = "config.yaml"
  content      = var.config
  content_type = "application/yaml"
  metadata     = { owner = "terraform" } # `curfew apply` refuses to overwrite an object with this value

  lifecycle {
    precondition {
      condition     = try(tonumber(local.config.version) == 1, false)
      error_message = "The variable config is not a curfew config. Pass the file's content, as in file(\"curfew.yaml\"), and run `curfew validate` on the file for details."
    }
    precondition {
      condition     = length(local.removed_projects) == 0
      error_message = "This plan would revoke curfew's permission to wake the clusters in ${join(", ", local.removed_projects)}. Add each project to former_projects as \"keep\", and change it to \"revoke\" after `curfew status` shows that its clusters are awake."
    }
    precondition {
      condition     = length(local.removed_needs) == 0
      error_message = "This plan would revoke permissions that a sleeping resource may need to wake. Add ${jsonencode(local.removed_needs)} to former_grants, and remove them from it after `curfew status` shows that their targets are awake."
    }
  }

  # The config must not select a project before curfew has permission to wake its clusters.
  depends_on = [google_project_iam_member.target, google_project_iam_member.feature]
}

resource "google_cloud_scheduler_job" "tick" {
  for_each  = { for name, function in local.manifest.functions : name => function if function.scheduled }
  project   = var.project
  region    = local.scheduler_region
  name      = each.key
  schedule  = "* * * * *"
  time_zone = "UTC"
  paused    = false

  pubsub_target {
    topic_name = google_pubsub_topic.topic[each.key].id
    data       = base64encode(jsonencode({ tick = true }))
  }

  # No cluster may sleep before the alerts and everything that a wake needs exist.
  depends_on = [google_cloud_run_service_iam_member.grant, google_storage_bucket_object.config, google_monitoring_alert_policy.alert]
}

resource "google_secret_manager_secret" "webhook" {
  count     = local.webhook ? 1 : 0
  project   = var.project
  secret_id = "curfew-webhook"

  replication {
    user_managed {
      replicas {
        location = var.region
      }
    }
  }

  depends_on = [google_project_service.api]
}

resource "google_secret_manager_secret_version" "webhook" {
  count                  = local.webhook ? 1 : 0
  secret                 = google_secret_manager_secret.webhook[0].id
  secret_data_wo         = trimspace(var.webhook_url)
  secret_data_wo_version = var.webhook_version

  lifecycle {
    create_before_destroy = true
  }
}

# Each team adds its URL as a version, outside Terraform.
resource "google_secret_manager_secret" "team" {
  for_each  = local.team_webhooks
  project   = var.project
  secret_id = "curfew-webhook-${each.key}"

  replication {
    user_managed {
      replicas {
        location = var.region
      }
    }
  }

  depends_on = [google_project_service.api]
}
