variable "project" {
  description = "The ID of the project that curfew runs in."
  type        = string

  validation {
    condition     = can(regex("^([a-z0-9.-]+:.+|[a-z][a-z0-9-]{4,28}[a-z0-9])$", var.project))
    error_message = "Use the project's ID, such as ops-tools, not its name or number."
  }

  validation {
    condition     = !strcontains(var.project, ":") && !startswith(var.project, "goog")
    error_message = "The ID is the prefix of curfew's bucket names, so it cannot be domain-scoped or start with \"goog\". Deploy curfew in another project; it can still manage the clusters in this one."
  }
}

variable "region" {
  description = "The region of the functions and the buckets. Clusters can be in any region."
  type        = string

  validation {
    condition     = can(regex("^[a-z]+-[a-z]+[0-9]+$", var.region))
    error_message = "Use a region, such as europe-west3, not a zone."
  }
}

variable "scheduler_region" {
  description = "The region of the Scheduler jobs, if the functions' region has no Cloud Scheduler."
  type        = string
  default     = null
}

variable "config" {
  description = "The content of the config file. Validate it first with `curfew validate`."
  type        = string
}

variable "former_projects" {
  description = "Projects that were removed from the config: \"keep\" retains curfew's IAM bindings until the project's clusters are awake; \"revoke\" removes them."
  type        = map(string)
  default     = {}

  validation {
    condition     = alltrue([for project, grants in var.former_projects : contains(["keep", "revoke"], grants) && !contains(local.configured, project)])
    error_message = "Each value must be keep or revoke, and the config must not name any of these projects."
  }
}

variable "former_grants" {
  description = "Grants for workloads, databases or VMs that the config no longer needs, such as pay-dev/databases/main-db. They are kept while they are listed."
  type        = set(string)
  default     = []

  validation {
    condition     = alltrue([for need in var.former_grants : can(regex("^[^/]+/(workloads|databases(/[^/]+)?|vms(/[^/]+/[^/]+)?)$", need))])
    error_message = "Use PROJECT/workloads, PROJECT/databases, PROJECT/databases/INSTANCE, PROJECT/vms or PROJECT/vms/ZONE/NAME."
  }
}

variable "console" {
  description = "Deploy the web console behind IAP. The apply then needs gcloud, signed in."
  type        = bool
  default     = false
}

variable "console_members" {
  description = "IAM members who may open the console, such as group:dev@example.com."
  type        = set(string)
  default     = []

  validation {
    condition     = var.console == (length(var.console_members) > 0)
    error_message = "Set console and at least one of console_members together, or neither."
  }

  validation {
    condition     = length(setintersection(var.console_members, ["allUsers", "allAuthenticatedUsers"])) == 0
    error_message = "allUsers and allAuthenticatedUsers would let anyone view and wake the targets. List users, groups, domains or service accounts."
  }
}

variable "notify" {
  description = "Alert recipients: e-mail addresses, or channels as projects/P/notificationChannels/ID."
  type        = list(string)

  validation {
    condition     = length(var.notify) > 0
    error_message = "Set at least one recipient, otherwise nobody is notified of a failed wake."
  }

  validation {
    condition     = alltrue([for r in var.notify : can(regex("^([^@\\s,]+@[^@\\s,]+|projects/[^/]+/notificationChannels/[^/]+)$", r))])
    error_message = "Each recipient must be one e-mail address, or projects/P/notificationChannels/ID."
  }
}

variable "requesters" {
  description = "IAM members who may request a sleep or a wake and read the status, such as group:dev@example.com."
  type        = set(string)
  default     = []

  validation {
    condition     = length(setintersection(var.requesters, ["allUsers", "allAuthenticatedUsers"])) == 0
    error_message = "allUsers and allAuthenticatedUsers would allow anyone to put clusters to sleep. List users, groups or service accounts."
  }
}

variable "webhook_url" {
  description = "A Slack or Google Chat webhook URL. It is stored in Secret Manager, and not in the plan or state. Requires webhook_version."
  type        = string
  default     = null
  ephemeral   = true
  sensitive   = true

  validation {
    condition     = (var.webhook_url != null) == (var.webhook_version > 0)
    error_message = "Set webhook_url and webhook_version together, or neither."
  }
}

variable "webhook_version" {
  description = "0 disables the webhook. Increment it to store a new webhook_url, because Terraform cannot detect changes to that value."
  type        = number
  default     = 0
}

variable "webhook_events" {
  description = "The events sent to the webhook: problems, or all, which adds summaries of sleeps and wakes."
  type        = string
  default     = "problems"

  validation {
    condition     = contains(["problems", "all"], var.webhook_events)
    error_message = "Use problems or all."
  }
}

variable "max_instances" {
  description = "The maximum instance count of each function. The default, in deploy/manifest.yaml, fits a Cloud Run quota of 20 vCPU."
  type        = number
  default     = null

  validation {
    condition     = var.max_instances == null || can(regex("^[1-9][0-9]*$", var.max_instances))
    error_message = "Use a positive integer."
  }
}

variable "memory" {
  description = "The memory of each function instance. The default is in deploy/manifest.yaml."
  type        = string
  default     = null

  validation {
    condition     = var.memory == null || can(local.manifest.cpu_by_memory[var.memory])
    error_message = "Use 256Mi, 512Mi, 1Gi or 2Gi."
  }
}

variable "runtime" {
  description = "The functions' Go runtime. The default is in deploy/manifest.yaml."
  type        = string
  default     = null
}
