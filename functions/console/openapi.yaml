openapi: 3.1.0
info:
  title: curfew console API
  version: "1"
  description: >-
    Reads the fleet and sends verified requests. The console runs behind Identity-Aware Proxy,
    which answers an unauthenticated call itself. Responses can gain properties.
security: [{iap: []}]
paths:
  /api/v1/targets:
    get:
      operationId: listTargets
      summary: The status of every managed target, as `curfew status --json` prints it
      responses:
        "200":
          description: The targets, sorted by name
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/TargetStatus"}}}}
        "401": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /api/v1/targets/{target}:
    get:
      operationId: getTarget
      summary: The status of one target, with its resources and the actors of its holds
      parameters:
        - name: target
          in: path
          required: true
          description: PROJECT/LOCATION/CLUSTER, PROJECT/LOCATION/CLUSTER/NAMESPACE, or the name of a target without a cluster. The slashes may be escaped.
          schema: {type: string}
      responses:
        "200":
          description: The target
          content: {application/json: {schema: {$ref: "#/components/schemas/TargetStatus"}}}
        "401": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /api/v1/requests:
    post:
      operationId: sendRequest
      summary: Send a request as the caller, who must be allowed to send it to every target that it selects
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Request"}}}
      responses:
        "202":
          description: The request is sent
          content: {application/json: {schema: {$ref: "#/components/schemas/Accepted"}}}
        "400": {$ref: "#/components/responses/Error"}
        "401": {$ref: "#/components/responses/Error"}
        "403": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /api/v1/requests/{id}:
    get:
      operationId: getRequestProgress
      summary: The progress of a request that the console has sent to one named target
      parameters: [{name: id, in: path, required: true, schema: {type: string}}]
      responses:
        "200":
          description: The progress
          content: {application/json: {schema: {$ref: "#/components/schemas/Progress"}}}
        "400": {$ref: "#/components/responses/Error"}
        "401": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /api/v1/openapi.yaml:
    get:
      operationId: getOpenAPIDocument
      summary: This document
      responses:
        "200":
          description: The document
          content: {application/yaml: {}}
        "401": {$ref: "#/components/responses/Error"}
components:
  securitySchemes:
    iap:
      type: http
      scheme: bearer
      bearerFormat: JWT
      description: A JWT that a service account has signed, with the audience https://HOST/*
  responses:
    Error:
      description: >-
        400 for an invalid or rejected request, 401 without a valid token, 403 if the caller is not allowed,
        404 for an unknown target, hold or request, and 503 if a Google API failed
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  schemas:
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string}
    Request:
      type: object
      description: Set exactly one of cluster, target, schedule and all.
      required: [action]
      additionalProperties: false
      properties:
        action: {enum: [wake, sleep, resume, cancel]}
        cluster: {type: string, description: NAME or PROJECT/LOCATION/NAME}
        project: {type: string, description: Narrows cluster}
        location: {type: string, description: Narrows cluster}
        namespace: {type: string, description: A namespace target in cluster}
        target: {type: string, description: The name of a target without a cluster}
        schedule: {type: string, description: Every target on this schedule}
        all: {type: boolean}
        from: {type: string, format: date-time, description: When a wake must be ready. for counts from it.}
        for: {type: string, examples: [90m, 2h, 3d]}
        until: {type: string, format: date-time}
        cancel: {type: string, description: The ID of the hold that the action cancel drops}
        reason: {type: string, maxLength: 1024}
        actor: {type: string, description: Ignored. The actor is the caller.}
        dry_run: {type: boolean}
    Accepted:
      type: object
      required: [id, targets]
      properties:
        id: {type: string, description: "The hold's id, the records' request_id, and the value for cancel"}
        targets: {type: array, items: {type: string}}
    Progress:
      type: object
      required: [id, action, target, status, message]
      properties:
        id: {type: string}
        action: {enum: [wake, sleep, resume, cancel]}
        target: {type: string}
        status: {enum: [queued, in_progress, completed, failed], description: A wake is completed when the target is ready}
        message: {type: string}
        waiting: {type: array, items: {type: string}, description: What the transition is waiting for}
    TargetStatus:
      type: object
      required: [target, phase, wanted, why, problems]
      properties:
        target: {type: string}
        cluster: {type: string, description: Absent for a target without a cluster}
        namespace: {type: string}
        team: {type: string}
        phase: {$ref: "#/components/schemas/Phase"}
        since: {type: string, format: date-time}
        last_seen: {$ref: "#/components/schemas/Phase"}
        wanted: {enum: [awake, asleep], description: The desired phase}
        why: {type: string, description: The reason for the desired phase, examples: [schedule, request]}
        schedule: {type: string}
        holiday: {type: string}
        needed_by: {type: string, description: The namespace that keeps the cluster awake}
        infrastructure_only: {type: boolean, description: The cluster's other workloads are asleep}
        requester: {$ref: "#/components/schemas/Requester"}
        dry_run: {type: boolean}
        next: {type: string, format: date-time, description: When the desired phase changes}
        waiting: {type: array, items: {$ref: "#/components/schemas/Condition"}}
        problems: {type: array, items: {type: string}}
        error: {type: string, description: Why the status is incomplete}
        running_nodes: {type: integer}
        node_mismatch: {type: object, description: Set if the running nodes contradict the phase}
        holds: {type: array, items: {$ref: "#/components/schemas/Hold"}}
        pools: {type: array, items: {type: object}, description: Only in the status of one target}
        operations: {type: array, items: {type: object}, description: Only in the status of one target}
        resources: {type: array, items: {$ref: "#/components/schemas/Resource"}, description: Only in the status of one target}
        namespaces: {type: array, items: {$ref: "#/components/schemas/TargetStatus"}, description: Only in the status of one target}
    Phase:
      enum: [awake, sleeping, asleep, waking, gone, unknown]
    Requester:
      type: object
      properties:
        actor: {type: string}
        verified: {type: boolean, description: The console authenticated actor}
    Condition:
      type: object
      required: [text]
      properties:
        pool: {type: string}
        resource: {type: string}
        text: {type: string}
    Hold:
      type: object
      required: [id, published, kind]
      properties:
        id: {type: string}
        published: {type: string, format: date-time}
        kind: {enum: [wake, sleep]}
        from: {type: string, format: date-time}
        until: {type: string, format: date-time, description: Absent if the hold never expires}
        timed: {type: boolean, description: The request set for or until}
        open: {type: boolean, description: until is not computed yet}
        named: {type: boolean, description: The request named the target}
        actor: {type: string}
        verified: {type: boolean}
        reason: {type: string}
    Resource:
      type: object
      required: [kind, name, ready]
      properties:
        kind: {type: string, examples: [Deployment, database, vm]}
        namespace: {type: string}
        name: {type: string}
        current: {type: string}
        saved: {type: string}
        ready: {type: boolean}
        message: {type: string}
        skipped: {type: string}
        modified_externally: {type: boolean}
