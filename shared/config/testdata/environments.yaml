version: 1
admins: [OnCall@example.com]
teams:
  payments:
    members: [ana@example.com, "group:Payments@example.com", "serviceAccount:ci@pay-dev.iam.gserviceaccount.com"]
    webhook: payments
  search:
schedules:
  berlin: {timezone: Europe/Berlin, awake: ["Mon-Fri 07:00-20:00"]}
  bangalore:
    timezone: Asia/Kolkata
    awake: ["Mon-Fri 09:00-19:00", "last weekday 18:00-06:00", "2nd Sat 09:00-12:00", "day 1-5 06:00-09:00", "2027-05-31 18:00-06:00"]
    public_holidays: IN-KA
    working_days: [2027-01-26]
    min_sleep: 1 hour
  previews: {timezone: UTC, sleep_at: "Mon-Sun 18:00"}
targets:
  - project: platform-dev
    location: europe-west3
    cluster: shared
    schedule: berlin
    team: payments
    warn_before: 30m
    max_hold: 1w
    grace: 1.5h
    dry_run: true
    workloads: {exclude_namespaces: [search-admin, "istio-*"], job_timeout: 10m}
    namespaces:
      - {names: ["search-*"], schedule: bangalore, team: search}
      - {labels: {example.com/Preview: [Open, True]}, schedule: previews}
      - {names: "*", labels: {own: ""}}
    databases: [pay-dev/main-db]
    vms: [pay-dev/europe-west3-a/bastion, tools-dev/europe-west3-a/shared]
  - projects: [web-dev]
    labels: {env: [dev, test], tier: web}
    exclude: {labels: {keep: "true", owner: sre}, names: ["demo-*"]}
    workloads: true
  - name: tools
    projects: [tools-dev]
    schedule: berlin
    databases: {labels: {env: dev}}
    vms: {labels: {env: [dev, test]}}
    exclude: {names: [jump]}
  - {projects: [web-dev, ads-dev], labels: {keep: "true"}}
protect:
  labels: {env: [prod, preprod]}
