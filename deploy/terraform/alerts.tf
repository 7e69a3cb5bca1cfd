locals {
  addresses = toset([for recipient in var.notify : recipient if strcontains(recipient, "@")])
  channels = distinct([
    for recipient in var.notify : strcontains(recipient, "@") ? google_monitoring_notification_channel.email[recipient].name : recipient
  ])
}

resource "google_monitoring_notification_channel" "email" {
  for_each     = local.addresses
  project      = var.project
  type         = "email"
  display_name = "curfew: ${each.key}"
  labels       = { email_address = each.key }
  user_labels  = { curfew = "recipient" }
  force_delete = true # Terraform deletes a channel before it updates the policies that reference it
  depends_on   = [google_project_service.api]
}

resource "google_logging_metric" "ticks" {
  for_each    = local.manifest.metrics
  project     = var.project
  name        = each.key
  description = "Successful ticks of a curfew function"
  filter      = each.value
  depends_on  = [google_project_service.api]
}

resource "google_monitoring_alert_policy" "alert" {
  for_each              = local.manifest.alerts
  project               = var.project
  display_name          = each.value.title
  user_labels           = { curfew = each.key }
  combiner              = "OR"
  notification_channels = local.channels

  documentation {
    content   = each.value.documentation
    mime_type = "text/markdown"
  }

  conditions {
    display_name = each.key

    dynamic "condition_matched_log" {
      for_each = try([each.value.filter], [])
      content {
        filter = condition_matched_log.value
      }
    }

    dynamic "condition_prometheus_query_language" {
      for_each = try([each.value.query], [])
      content {
        query                     = condition_prometheus_query_language.value
        duration                  = "${local.manifest.alert_after_seconds}s"
        evaluation_interval       = "60s"
        disable_metric_validation = true # Monitoring rejects a new metric for several minutes
      }
    }
  }

  dynamic "alert_strategy" {
    for_each = try([each.value.filter], [])
    content {
      auto_close = "1800s"
      notification_rate_limit {
        period = "300s"
      }
    }
  }

  depends_on = [google_logging_metric.ticks]
}
