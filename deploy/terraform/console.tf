locals {
  console_name   = "curfew-console"
  project_number = google_storage_bucket.bucket["state"].project_number
  console_url    = "https://${local.console_name}-${local.project_number}.${var.region}.run.app"
}

resource "google_cloudfunctions2_function" "console" {
  count    = var.console ? 1 : 0
  project  = var.project
  location = var.region
  name     = local.console_name
  labels   = { curfew-scheduler = local.scheduler_region }

  build_config {
    runtime         = coalesce(var.runtime, local.manifest.runtime)
    entry_point     = local.manifest.console.entry_point
    service_account = google_service_account.account["curfew-build"].name

    source {
      storage_source {
        bucket = google_storage_bucket_object.source.bucket
        object = google_storage_bucket_object.source.name
      }
    }
  }

  # The service is private until IAP's agent gets the invoker role below.
  service_config {
    service_account_email            = google_service_account.account[local.console_name].email
    ingress_settings                 = "ALLOW_ALL"
    timeout_seconds                  = local.manifest.console.limits.timeout_seconds
    available_memory                 = local.manifest.console.limits.memory
    available_cpu                    = local.manifest.cpu_by_memory[local.manifest.console.limits.memory]
    max_instance_request_concurrency = local.manifest.console.limits.concurrency
    max_instance_count               = local.manifest.console.limits.max_instances
    environment_variables = {
      CURFEW_PROJECT      = var.project
      CURFEW_IAP_AUDIENCE = "/projects/${local.project_number}/locations/${var.region}/services/${local.console_name}"
    }
  }

  depends_on = [google_project_iam_member.grant, google_pubsub_topic_iam_member.grant, google_storage_bucket_iam_member.grant]
}

resource "google_workload_identity_service_agent" "iap" {
  count      = var.console ? 1 : 0
  parent     = "projects/${local.project_number}/locations/global/serviceProducers/iap.googleapis.com"
  depends_on = [google_project_service.api]
}

# IAP is a setting of the function's Cloud Run service, which the function resource does not expose.
resource "terraform_data" "iap" {
  count = var.console ? 1 : 0

  provisioner "local-exec" {
    interpreter = ["gcloud", "run", "services", "update", "--quiet", "--iap", "--project=${var.project}", "--region=${var.region}"]
    command     = local.console_name
  }

  lifecycle {
    # An update of the function may reset the setting.
    replace_triggered_by = [google_cloudfunctions2_function.console]
  }

  depends_on = [google_workload_identity_service_agent.iap, google_cloud_run_service_iam_member.iap]
}

resource "google_cloud_run_service_iam_member" "iap" {
  count    = var.console ? 1 : 0
  project  = var.project
  location = var.region
  service  = google_cloudfunctions2_function.console[0].name
  role     = "roles/run.invoker"
  member   = "serviceAccount:service-${local.project_number}@gcp-sa-iap.iam.gserviceaccount.com"

  lifecycle {
    replace_triggered_by = [google_cloudfunctions2_function.console[0].id]
  }

  depends_on = [google_workload_identity_service_agent.iap]
}

resource "google_iap_web_cloud_run_service_iam_member" "member" {
  for_each               = var.console_members
  project                = var.project
  location               = var.region
  cloud_run_service_name = local.console_name
  role                   = "roles/iap.httpsResourceAccessor"
  member                 = each.key
  depends_on             = [terraform_data.iap]
}
