# Extracts the projects, and what the config needs in them, from var.config, with the same result as curfew's parser.
locals {
  # yamldecode does not accept a byte-order mark, no-break spaces or an empty final document.
  config_text = replace(replace(trimprefix(var.config, "\ufeff"), "\u00a0", " "), "/(?m)^---\\s*(#.*\\s*)*\\z/", "")
  # It also lets "<<" override the keys above it, and rejects a list there, so "<<" is decoded as an ordinary key.
  config = try(yamldecode(replace(local.config_text, "/<<\\s*:/", "merged:")), null)

  # For each target: the target and two levels of merged mappings, in order of precedence.
  target_mappings = try([
    for target in local.config.targets :
    flatten([target, [for merged in flatten([try(target.merged, [])]) : [merged, try(merged.merged, [])]]])
  ], [])
  # The keys of each target, each from the first mapping that has it.
  config_targets = [
    for target in [for mappings in local.target_mappings : merge(reverse(mappings)...)] : merge(target, {
      # Only a target with a name and lists of instances has no project.
      project_ids = can(target.name) && !can(target.projects) ? [] : [for project in flatten([try(target.projects, target.project)]) : trimspace(project)]
    })
  ]
  # The projects in which the config selects clusters.
  configured = toset(flatten([for target in local.config_targets : target.project_ids if !can(target.name)]))

  # Each is PROJECT/workloads, PROJECT/databases, PROJECT/databases/INSTANCE, PROJECT/vms or PROJECT/vms/ZONE/NAME.
  needs = toset(flatten([
    for target in local.config_targets : [
      [for project in target.project_ids : "${project}/workloads" if can(target.namespaces) || can(keys(target.workloads)) || contains(["true", "yes", "on"], try(lower(trimspace(target.workloads)), ""))],
      [for kind in ["databases", "vms"] : (
        can(keys(target[kind]))
        ? [for project in target.project_ids : "${project}/${kind}"]
        : [for instance in flatten([try(target[kind], [])]) : replace(trimspace(instance), "/^([^/]+)/", "$1/${kind}") if instance != null]
      )],
    ]
  ]))

  team_webhooks = toset(compact(try([
    for team in values(local.config.teams) : try(trimspace(team.webhook), trimspace(flatten([team.merged])[0].webhook), "")
  ], [])))
}
