output "topics" {
  description = "The topics, by function. Requests go to curfew-scaledown and curfew-scaleup."
  value       = { for name, topic in google_pubsub_topic.topic : name => topic.id }
}

output "buckets" {
  description = "The state, audit and work buckets."
  value       = { for key, bucket in google_storage_bucket.bucket : key => bucket.name }
}

output "service_accounts" {
  description = "The e-mail addresses of the service accounts."
  value       = { for name, account in google_service_account.account : name => account.email }
}

output "target_projects" {
  description = "The projects in which curfew may scale clusters."
  value       = local.targets
}

output "console_url" {
  description = "The URL of the console, or null without it."
  value       = var.console ? local.console_url : null
}
