locals {
  targets = setunion(local.configured, [for project, grants in var.former_projects : project if grants == "keep"])

  # Projects that were removed from the config and may contain a sleeping cluster.
  removed_projects = setsubtract(
    flatten([for object in data.google_storage_bucket_objects.states.bucket_objects : regexall("^clusters/([^/]+)/", object.name)]),
    setunion(local.configured, keys(var.former_projects)),
  )
  # Referencing the bucket through a local defers the listing to the apply only when the bucket is created.
  state_bucket = google_storage_bucket.bucket["state"].id
}

data "google_storage_bucket_objects" "states" {
  bucket = local.state_bucket
  prefix = "clusters/"
}

resource "google_project_iam_custom_role" "scaler" {
  for_each    = local.targets
  project     = each.key
  role_id     = "curfewScaler_${replace(var.project, "-", "_")}"
  title       = local.manifest.roles.curfewScaler.title
  permissions = local.manifest.roles.curfewScaler.permissions
  depends_on  = [google_project_service.api]
}

resource "google_project_iam_member" "target" {
  for_each = { for pair in setproduct(local.targets, [for grant in values(local.grants_on.targets) : grant.account if grant.role == "curfewScaler"]) : join(" ", pair) => pair }
  project  = each.value[0]
  role     = google_project_iam_custom_role.scaler[each.value[0]].name
  member   = local.member[each.value[1]]
}

resource "google_logging_project_sink" "changes" {
  for_each    = toset(local.need_parts[*][0])
  project     = each.key
  name        = "curfew-${var.project}"
  destination = "pubsub.googleapis.com/${google_pubsub_topic.topic["curfew-audit"].id}"
  filter = format(local.manifest.sink.filter, join(" OR ", [
    for feature, clause in local.manifest.sink.clauses : clause if can(local.instance_names["${each.key}/${feature}"])
  ]))
  unique_writer_identity = true
}

resource "google_pubsub_topic_iam_member" "sink" {
  for_each = toset(local.need_parts[*][0])
  topic    = google_pubsub_topic.topic["curfew-audit"].id
  role     = "roles/pubsub.publisher"
  member   = google_logging_project_sink.changes[each.key].writer_identity
}
