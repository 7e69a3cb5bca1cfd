locals {
  accounts = { for name, description in local.manifest.accounts : name => description if var.console || name != local.console_name }
  # One entry for each account of each grant.
  grants = merge([
    for grant in local.manifest.grants : {
      for account in grant.accounts : trimspace("${account} ${grant.role} ${try(grant.name, "")}") => {
        account    = account
        role       = grant.role
        scope      = grant.scope
        name       = try(grant.name, "")
        feature    = try(grant.feature, "")
        named_only = try(grant.named_only, false)
        condition = try([grant.condition], [{
          title      = "${grant.prefix} only"
          expression = "resource.name.startsWith(\"projects/_/buckets/${var.project}-curfew-${grant.name}/objects/${grant.prefix}\")"
        }], [])
      } if can(local.accounts[account]) && (var.console || try(grant.feature, "") != "console")
    }
  ]...)
  grants_on = { for scope in ["targets", "project", "bucket", "topic", "service", "secret"] :
    scope => { for key, grant in local.grants : key => grant if grant.scope == scope }
  }
  member = { for name, account in google_service_account.account : name => "serviceAccount:${account.email}" }
  role   = { for name, role in google_project_iam_custom_role.own : name => role.name }
}

resource "google_service_account" "account" {
  for_each     = local.accounts
  project      = var.project
  account_id   = each.key
  display_name = each.key
  description  = each.value
  depends_on   = [google_project_service.api]
}

resource "google_project_iam_custom_role" "own" {
  for_each    = { for name, role in local.manifest.roles : name => role if startswith(name, "curfewObject") }
  project     = var.project
  role_id     = each.key
  title       = each.value.title
  permissions = each.value.permissions
  depends_on  = [google_project_service.api]
}

resource "google_project_iam_member" "grant" {
  for_each = local.grants_on.project
  project  = var.project
  role     = lookup(local.role, each.value.role, each.value.role)
  member   = local.member[each.value.account]

  dynamic "condition" {
    for_each = each.value.condition
    content {
      title      = condition.value.title
      expression = condition.value.expression
    }
  }
}

resource "google_storage_bucket_iam_member" "grant" {
  for_each = local.grants_on.bucket
  bucket   = google_storage_bucket.bucket[each.value.name].name
  role     = lookup(local.role, each.value.role, each.value.role)
  member   = local.member[each.value.account]

  dynamic "condition" {
    for_each = each.value.condition
    content {
      title      = condition.value.title
      expression = condition.value.expression
    }
  }
}

resource "google_pubsub_topic_iam_member" "grant" {
  for_each = local.grants_on.topic
  topic    = google_pubsub_topic.topic[each.value.name].id
  role     = each.value.role
  member   = local.member[each.value.account]
}

resource "google_cloud_run_service_iam_member" "grant" {
  for_each = { for grant in local.grants_on.service : grant.name => grant }
  project  = var.project
  location = var.region
  service  = google_cloudfunctions2_function.function[each.value.name].name
  role     = each.value.role
  member   = local.member[each.value.account]

  lifecycle {
    # A recreated function has a new Cloud Run service with an empty IAM policy.
    replace_triggered_by = [google_cloudfunctions2_function.function[each.key].id]
  }
}

resource "google_secret_manager_secret_iam_member" "grant" {
  for_each  = { for key, grant in local.grants_on.secret : key => grant if local.webhook }
  secret_id = google_secret_manager_secret.webhook[0].id
  role      = each.value.role
  member    = local.member[each.value.account]
}

resource "google_secret_manager_secret_iam_member" "team" {
  for_each  = local.team_webhooks
  secret_id = google_secret_manager_secret.team[each.key].id
  role      = one(values(local.grants_on.secret)).role
  member    = local.member[one(values(local.grants_on.secret)).account]
}

resource "google_pubsub_topic_iam_member" "requester" {
  for_each = { for pair in setproduct(var.requesters, ["curfew-scaledown", "curfew-scaleup"]) : join(" ", pair) => pair }
  topic    = google_pubsub_topic.topic[each.value[1]].id
  role     = "roles/pubsub.publisher"
  member   = each.value[0]
}

resource "google_storage_bucket_iam_member" "requester" {
  for_each = { for pair in setproduct(var.requesters, ["state", "audit"]) : join(" ", pair) => pair }
  bucket   = google_storage_bucket.bucket[each.value[1]].name
  role     = "roles/storage.objectViewer"
  member   = each.value[0]
}
