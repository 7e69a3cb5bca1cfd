# yaml-language-server: $schema=curfew.schema.json
#
# Copy this file, replace the projects and clusters, and check it with
# `curfew validate FILE`. Every key is described in docs/config.md.
version: 1

schedules:
  berlin:
    timezone: Europe/Berlin
    awake: ["Mon-Fri 07:00-20:00"]
    holidays: [2027-12-24..2027-12-31] # no window starts on these dates
    public_holidays: DE
    lead: 15m # the wake starts at 06:45, so that nodes are ready at 07:00
  india:
    timezone: Asia/Kolkata
    awake: ["Mon-Fri 09:00-19:00", "last weekday 18:00-06:00"] # with a month-end batch
  shared:
    any_of: [berlin, india] # awake while either schedule is
    min_sleep: 1h # a shorter gap between windows is not slept
  sandbox:
    timezone: America/New_York
    sleep_at: ["Mon-Sun 20:00"] # sleeps on schedule, wakes only on request

targets:
  # One cluster, by name.
  - project: pay-dev
    location: europe-west3 # the control plane's region or zone
    cluster: dev
    schedule: berlin
    pools:
      gpu: {skip: true} # excluded from sleep
      system: {night_size: 1} # nodes per zone while asleep
      main: {fallback_size: 2} # nodes per zone if no saved size is readable

  # Every cluster in these projects that has all these labels.
  - projects: [web-dev, web-stg]
    labels: {env: [dev, test]} # a list means any of its values
    exclude: {names: ["demo-*"]}
    schedule: shared
    grace: 2h # minimum cluster age for a scheduled sleep
    max_hold: 7d # a longer wake request is rejected

  - projects: [web-dev]
    labels: {env: sandbox}
    schedule: sandbox
    dry_run: true # record the planned changes without making them

# A cluster with any of these labels is never put to sleep.
protect:
  labels: {env: [prod, preprod]}
