# The roles for workloads, databases, VMs and the console in the target projects.
locals {
  granted_needs = setunion(local.needs, var.former_grants, [for project in local.targets : "${project}/clusters"])
  need_parts    = [for need in local.granted_needs : split("/", need)]

  # The resource names of the selected instances, by PROJECT/FEATURE.
  instance_names = {
    for parts in local.need_parts : "${parts[0]}/${parts[1]}" => (
      length(parts) == 4 ? "projects/${parts[0]}/zones/${parts[2]}/instances/${parts[3]}" : "projects/${parts[0]}/instances/${element(parts, length(parts) - 1)}"
    )...
  }
  feature_grants = merge([
    for key, names in local.instance_names : {
      for grant in values(local.grants_on.targets) : "${split("/", key)[0]} ${grant.account} ${grant.role}" => {
        project = split("/", key)[0]
        account = grant.account
        role    = grant.role
        expressions = grant.named_only && !contains(local.granted_needs, key) && length(names) <= local.manifest.named_condition.max_names ? [
          format(local.manifest.named_condition.expression, jsonencode(sort(names)))
        ] : []
      } if grant.feature == split("/", key)[1] && grant.role != "curfewScaler"
    }
  ]...)

  # The needs of the previous apply that nothing covers now. A resource may be asleep under one of them.
  removed_needs = [
    for need in [for object in data.google_storage_bucket_objects.needs.bucket_objects : trimprefix(object.name, "needs/")] : need
    if !contains(local.granted_needs, need) && !contains(local.granted_needs, join("/", slice(split("/", need), 0, 2)))
  ]
}

data "google_storage_bucket_objects" "needs" {
  bucket = local.state_bucket
  prefix = "needs/"
}

# A plan cannot read the previous config, so these objects record what it needed.
resource "google_storage_bucket_object" "need" {
  for_each = local.needs
  bucket   = google_storage_bucket.bucket["state"].name
  name     = "needs/${each.key}"
  content  = "The config needs this grant.\n"

  # A plan that fails the config's precondition deletes none of them.
  depends_on = [google_storage_bucket_object.config]
}

resource "google_project_iam_custom_role" "feature" {
  for_each    = { for key, grants in { for grant in values(local.feature_grants) : "${grant.project} ${grant.role}" => grant... } : key => grants[0] }
  project     = each.value.project
  role_id     = "${each.value.role}_${replace(var.project, "-", "_")}"
  title       = local.manifest.roles[each.value.role].title
  permissions = local.manifest.roles[each.value.role].permissions
  depends_on  = [google_project_service.api]
}

resource "google_project_iam_member" "feature" {
  # The key changes with the condition, so that a new binding is added beside the old one.
  for_each = { for key, grant in local.feature_grants : join(" ", concat([key], [for e in grant.expressions : substr(sha256(e), 0, 8)])) => grant }
  project  = each.value.project
  role     = google_project_iam_custom_role.feature["${each.value.project} ${each.value.role}"].name
  member   = local.member[each.value.account]

  dynamic "condition" {
    for_each = each.value.expressions
    content {
      title      = local.manifest.named_condition.title
      expression = condition.value
    }
  }
}
