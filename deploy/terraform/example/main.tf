variable "project" {
  description = "The ID of the project that curfew runs in."
  type        = string
}

variable "region" {
  description = "The region that curfew runs in."
  type        = string
}

variable "notify" {
  description = "Alert recipients."
  type        = list(string)
}

variable "config_file" {
  description = "The path of curfew's config, as `curfew init` writes it."
  type        = string
}

variable "former_projects" {
  description = "Projects that were removed from the config, each mapped to keep or revoke."
  type        = map(string)
  default     = {}
}

variable "former_grants" {
  description = "Grants that the config no longer needs, and that sleeping resources still do."
  type        = set(string)
  default     = []
}

variable "console_members" {
  description = "IAM members who may open the console. Without any, it is not deployed."
  type        = set(string)
  default     = []
}

variable "webhook_url" {
  description = "A chat webhook. Pass it as TF_VAR_webhook_url, and set webhook_version."
  type        = string
  default     = null
  ephemeral   = true
  sensitive   = true
}

variable "webhook_version" {
  description = "0 disables the webhook. Increment it to store a new URL."
  type        = number
  default     = 0
}

module "curfew" {
  source = "../"

  project         = var.project
  region          = var.region
  config          = file(var.config_file)
  former_projects = var.former_projects
  former_grants   = var.former_grants
  console         = length(var.console_members) > 0
  console_members = var.console_members
  notify          = var.notify
  webhook_url     = var.webhook_url
  webhook_version = var.webhook_version
}
