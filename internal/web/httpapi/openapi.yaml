openapi: 3.0.3
info:
  title: Crosswalk
  version: "1"
  description: >
    A query parameter or a key that a route does not list gets 400, and so does a repeated parameter that is no array.
    x-right names the right that a route needs. A request from another site that is no GET gets 403.
    The answer to a wrong token is held back, and after many it is 429.
security: [{token: []}, {}]
paths:
  /v1/hooks/{name}:
    post:
      operationId: hook
      summary: Store a sender's own webhook
      description: >
        The request proves its sender by the hook's scheme, and needs no token. No query parameter is refused.
        CROSSWALK_HOOK_ADDRESS serves this route alone.
      security: []
      parameters:
        - {name: name, in: path, required: true, description: An entry under http.hooks., schema: {type: string}}
      requestBody:
        required: true
        content:
          "*/*": {schema: {type: string, format: binary, description: What the hook's mapping reads.}}
      responses:
        "200":
          description: The answer to a handshake, or the one that the hook's sender expects in place of 202.
        "202":
          description: The body is stored, whatever the mapping made of it.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [accepted, duplicates, refused]
                properties:
                  accepted: {type: integer, description: New messages.}
                  duplicates: {type: integer, description: Messages that were accepted before.}
                  refused: {type: integer, description: "Records that are kept as failed, invalid, or are about erased objects."}
                  erased: {type: integer, description: "Those of them that are about erased objects, and are not kept."}
                  records: {type: integer, description: Records that the mapping was given.}
                  empty: {type: integer, description: Records that yielded no message.}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {description: "The request is not verified. The body is a problem, unless the hook's answer has no body."}
        "404": {$ref: "#/components/responses/Problem"}
        "413": {$ref: "#/components/responses/Problem"}
        "415": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/Problem"}
  /v1/messages/{source}/{message_id}:
    get:
      operationId: status
      summary: Where a message stands
      description: A caller who is not signed in gets no note, no box and no id of an object or another message.
      parameters:
        - {name: source, in: path, required: true, schema: {type: string}}
        - {name: message_id, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: The message's status.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [source, message_id, status, reason, note, retries, object_id, workflow_id]
                properties:
                  number: {type: integer}
                  queue: {type: string}
                  name: {type: string}
                  source: {type: string}
                  message_id: {type: string}
                  type: {type: string}
                  operation: {type: string}
                  status: {type: string, enum: [received, waiting, retrying, suspended, failed, terminated, done, superseded, discarded]}
                  reason: {type: string, enum: ["", ambiguous, conflict, handler, dependency-timeout, cycle, overtaken, invalid]}
                  note: {type: string}
                  retries: {type: integer}
                  object_id: {type: string}
                  handler_id: {type: string}
                  workflow_id: {type: string}
                  root_message_id: {type: string}
                  box: {type: string}
                  root_box: {type: string}
                  channel: {type: string}
                  accepted_at: {type: string, format: date-time}
                  updated_at: {type: string, format: date-time}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/Problem"}
  /v1/identifiers:
    get:
      operationId: translate
      summary: Translate an identifier into our id and the other systems'
      parameters:
        - {name: type, in: query, required: true, schema: {type: string}}
        - {name: system, in: query, required: true, schema: {type: string}}
        - {name: entity, in: query, required: true, schema: {type: string}}
        - {name: to, in: query, description: List only this system's identifiers., schema: {type: string}}
      responses:
        "200":
          description: The object.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [type, object_id, deleted, Id]
                properties:
                  type: {type: string}
                  object_id: {type: string}
                  deleted: {type: boolean}
                  Id:
                    type: array
                    items:
                      type: object
                      additionalProperties: false
                      properties:
                        SystemID: {type: string}
                        SystemName: {type: string}
                        EntityID: {type: string}
                        taught_by: {type: string}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/Problem"}
  /v1/search:
    get:
      operationId: search
      summary: Find documents in the message index, newest first
      parameters:
        - name: q
          in: query
          required: true
          description: A term such as location=51238696781 or date>=2026-05-01. Repeat it for more.
          schema: {type: array, items: {type: string}}
        - {name: rows, in: query, description: List a message's rows even where its header alone fits., schema: {type: boolean}}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/columns"
      responses:
        "200": {$ref: "#/components/responses/Page"}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/Problem"}
  /v1/worklists/{name}:
    get:
      operationId: worklist
      summary: A work list of the configuration, oldest first
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/columns"
      responses:
        "200": {$ref: "#/components/responses/Page"}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/Problem"}
  /v1/openapi.yaml:
    get:
      operationId: specification
      summary: This file
      description: Any token will do.
      responses:
        "200": {description: This file.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/messages:
    post:
      operationId: send
      summary: Store messages
      description: >
        The body is one message, an array, JSON Lines or EDIFACT; with a mapping, it is that mapping's CSV or JSON.
        202 comes after the commit. It can still list refused messages, so read `refused`.
      parameters:
        - {name: mapping, in: query, description: A mapping from the configuration., schema: {type: string}}
        - {name: export, in: query, description: Names the mapped records that have no message id., schema: {type: string}}
        - {name: charset, in: query, description: Overrides the character set of EDIFACT or CSV., schema: {type: string}}
        - {name: complete, in: query, description: "The body is all that the mapping's source has.", schema: {type: boolean}}
        - {name: missing, in: query, description: What to do about the records that a complete export lacks., schema: {type: string, enum: [report, delete], default: report}}
        - {name: max_missing, in: query, description: "Nothing is deleted if it lacks more: a share, or a number of records.", schema: {type: string, default: "10%"}}
        - {name: max_changed, in: query, description: "Nothing is stored if it changes more: a share, or a number of objects.", schema: {type: string}}
        - {name: dry_run, in: query, description: "Nothing is stored, and a 200 counts what would change. It needs the right read too.", schema: {type: boolean}}
        - {name: Content-Encoding, in: header, description: "gzip, if the body is packed. The limits apply to the unpacked size.", schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              oneOf:
                - $ref: "#/components/schemas/Message"
                - {type: array, items: {$ref: "#/components/schemas/Message"}}
          application/jsonl: {schema: {type: string}}
          application/edifact: {schema: {type: string}}
          text/csv: {schema: {type: string}}
          application/xml: {schema: {type: string}}
          application/octet-stream: {schema: {type: string, format: binary}}
      responses:
        "202":
          description: At least one record was not refused.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [accepted, duplicates, refused, results]
                properties:
                  accepted: {type: integer}
                  duplicates: {type: integer}
                  refused: {type: integer, description: "Counts records, where accepted and duplicates count messages."}
                  erased: {type: integer, description: Those of them that are about erased objects.}
                  records: {type: integer, description: The records that the mapping was given.}
                  empty: {type: integer, description: Those of them that yielded no message.}
                  export: {type: string, description: "The id of a complete export. This and the keys down to problem come only with one."}
                  new: {type: integer}
                  changed: {type: integer}
                  unchanged: {type: integer}
                  missing: {type: integer}
                  deleted: {type: integer}
                  missing_records:
                    type: array
                    description: The first 1,000.
                    items:
                      type: object
                      additionalProperties: false
                      required: [type, system, entity]
                      properties:
                        type: {type: string}
                        system: {type: string}
                        entity: {type: string}
                        note: {type: string, description: Why it was not deleted.}
                  problem: {type: string, description: Why nothing was done about missing records.}
                  results: {$ref: "#/components/schemas/Results"}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "413": {$ref: "#/components/responses/Problem"}
        "415": {$ref: "#/components/responses/Problem"}
        "422": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/Problem"}
  # From here to the components, spec_test.go writes this file from the routes.
    get:
      operationId: get_messages
      summary: "A page of messages, newest first"
      x-right: read
      parameters:
        - {name: status, in: query, schema: {type: array, items: {type: string}}}
        - {name: reason, in: query, schema: {type: string}}
        - {name: type, in: query, schema: {type: string}}
        - {name: source, in: query, schema: {type: string}}
        - {name: root, in: query, schema: {type: string}, description: "A RootMessageID."}
        - {name: box, in: query, schema: {type: string}}
        - {name: root_box, in: query, schema: {type: string}}
        - {name: channel, in: query, schema: {type: string}}
        - {name: queue, in: query, schema: {type: string}, description: "An application queue, instead of the messages."}
        - {name: external_id, in: query, schema: {type: string}, description: "An item of an application queue."}
        - {name: since, in: query, schema: {type: string}, description: "A day or a moment of acceptance, which is included."}
        - {name: until, in: query, schema: {type: string}, description: "A day or a moment of acceptance, which is left out."}
        - {name: conflicts, in: query, schema: {type: boolean}, description: "Only failures whose reason is conflict or ambiguous."}
        - {name: object, in: query, schema: {type: string}, description: "Our id of an object. A filter of messages also needs its type."}
        - {name: missing_type, in: query, schema: {type: string}, description: "The type of what the messages wait for."}
        - {name: missing, in: query, schema: {type: string}, description: "In a filter, SYSTEM:ENTITY of what the messages wait for. In a backfill, report or delete."}
        - {name: before, in: query, schema: {type: integer}, description: "The next of the page before."}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/MessagePage"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/me:
    get:
      operationId: get_me
      summary: "Who is asking, and with which rights"
      x-right: read
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/Whoami"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/overview:
    get:
      operationId: get_overview
      summary: "What needs a person, and messages over time"
      x-right: read
      parameters:
        - {name: days, in: query, schema: {type: boolean}, description: "The chart has 30 days instead of 48 hours."}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/Dashboard"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/status:
    get:
      operationId: get_status
      summary: "Exact counts of everything, which take longer as the database grows"
      x-right: read
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/Overview"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/revisions:
    get:
      operationId: get_revisions
      summary: "Who put which configuration in force, newest first"
      x-right: read
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/FirstRevisionEntry"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/known:
    get:
      operationId: get_known
      summary: "The types, sources and systems that have been met"
      x-right: read
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/Known"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/audit:
    get:
      operationId: get_audit
      summary: "Who changed what, newest first"
      x-right: read
      parameters:
        - {name: type, in: query, schema: {type: string}}
        - {name: object, in: query, schema: {type: string}, description: "Our id of an object. A filter of messages also needs its type."}
        - {name: actor, in: query, schema: {type: string}, description: "Who did it."}
        - {name: action, in: query, schema: {type: string}, description: "Such as merge or discard."}
        - {name: before, in: query, schema: {type: integer}, description: "The next of the page before."}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/AuditPage"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/actions/{audit_id}:
    get:
      operationId: get_actions_audit_id
      summary: "How far a retry, suspend, discard or replay has got"
      x-right: read
      parameters:
        - {name: audit_id, in: path, required: true, schema: {type: string}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/Bulk"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/check:
    post:
      operationId: post_check
      summary: "Try the worker's configuration and each of its connections"
      x-right: operate
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/Checks"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/conflicts:
    get:
      operationId: get_conflicts
      summary: "The same for those whose identifiers lead to several objects"
      x-right: read
      parameters:
        - {name: type, in: query, schema: {type: string}}
        - {name: source, in: query, schema: {type: string}}
        - {name: before, in: query, schema: {type: integer}, description: "The next of the page before."}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/MessagePage"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/conflicts/{source}/{message_id}:
    get:
      operationId: get_conflicts_source_message_id
      summary: "A message's objects side by side"
      x-right: read
      parameters:
        - {name: source, in: path, required: true, schema: {type: string}}
        - {name: message_id, in: path, required: true, schema: {type: string}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/Conflict"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/bodies/{source}/{message_id}:
    get:
      operationId: get_bodies_source_message_id
      summary: "A message with its body and its record"
      x-right: read
      parameters:
        - {name: source, in: path, required: true, schema: {type: string}}
        - {name: message_id, in: path, required: true, schema: {type: string}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/Shown"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/why/{source}/{message_id}:
    get:
      operationId: get_why_source_message_id
      summary: "The tree from a message to the cause of its wait"
      x-right: read
      parameters:
        - {name: source, in: path, required: true, schema: {type: string}}
        - {name: message_id, in: path, required: true, schema: {type: string}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/WhyNode"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/raw/{source}/{message_id}:
    get:
      operationId: get_raw_source_message_id
      summary: "The bytes of an interchange, a record or an unreadable delivery"
      x-right: read
      parameters:
        - {name: source, in: path, required: true, schema: {type: string}}
        - {name: message_id, in: path, required: true, schema: {type: string}}
      responses:
        "200": {description: The content., content: {application/octet-stream: {}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/messages/{source}/{message_id}/replay:
    post:
      operationId: post_messages_source_message_id_replay
      summary: "Put a message's record through today's mapping"
      x-right: operate
      parameters:
        - {name: source, in: path, required: true, schema: {type: string}}
        - {name: message_id, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/key"
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/MessageReplay"}}}}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Replayed"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/messages/{source}/{message_id}/touch:
    post:
      operationId: post_messages_source_message_id_touch
      summary: "Restart a message's age in work lists"
      x-right: operate
      parameters:
        - {name: source, in: path, required: true, schema: {type: string}}
        - {name: message_id, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/key"
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Reason"}}}}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Changed"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/messages/replay:
    post:
      operationId: post_messages_replay
      summary: "Replay the records of all that a filter selects"
      x-right: operate
      parameters:
        - {name: status, in: query, schema: {type: array, items: {type: string}}}
        - {name: reason, in: query, schema: {type: string}}
        - {name: type, in: query, schema: {type: string}}
        - {name: source, in: query, schema: {type: string}}
        - {name: root, in: query, schema: {type: string}, description: "A RootMessageID."}
        - {name: box, in: query, schema: {type: string}}
        - {name: root_box, in: query, schema: {type: string}}
        - {name: channel, in: query, schema: {type: string}}
        - {name: queue, in: query, schema: {type: string}, description: "An application queue, instead of the messages."}
        - {name: external_id, in: query, schema: {type: string}, description: "An item of an application queue."}
        - {name: since, in: query, schema: {type: string}, description: "A day or a moment of acceptance, which is included."}
        - {name: until, in: query, schema: {type: string}, description: "A day or a moment of acceptance, which is left out."}
        - {name: conflicts, in: query, schema: {type: boolean}, description: "Only failures whose reason is conflict or ambiguous."}
        - {name: object, in: query, schema: {type: string}, description: "Our id of an object. A filter of messages also needs its type."}
        - {name: missing_type, in: query, schema: {type: string}, description: "The type of what the messages wait for."}
        - {name: missing, in: query, schema: {type: string}, description: "In a filter, SYSTEM:ENTITY of what the messages wait for. In a backfill, report or delete."}
        - $ref: "#/components/parameters/key"
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/BulkReplay"}}}}
      responses:
        "202": {description: Workers do the rest., content: {application/json: {schema: {$ref: "#/components/schemas/Bulk"}}}}
        "200": {description: It was done before., content: {application/json: {schema: {$ref: "#/components/schemas/Repeated"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/messages/replay/preview:
    post:
      operationId: post_messages_replay_preview
      summary: "Count the records that a replay would take"
      x-right: read
      parameters:
        - {name: status, in: query, schema: {type: array, items: {type: string}}}
        - {name: reason, in: query, schema: {type: string}}
        - {name: type, in: query, schema: {type: string}}
        - {name: source, in: query, schema: {type: string}}
        - {name: root, in: query, schema: {type: string}, description: "A RootMessageID."}
        - {name: box, in: query, schema: {type: string}}
        - {name: root_box, in: query, schema: {type: string}}
        - {name: channel, in: query, schema: {type: string}}
        - {name: queue, in: query, schema: {type: string}, description: "An application queue, instead of the messages."}
        - {name: external_id, in: query, schema: {type: string}, description: "An item of an application queue."}
        - {name: since, in: query, schema: {type: string}, description: "A day or a moment of acceptance, which is included."}
        - {name: until, in: query, schema: {type: string}, description: "A day or a moment of acceptance, which is left out."}
        - {name: conflicts, in: query, schema: {type: boolean}, description: "Only failures whose reason is conflict or ambiguous."}
        - {name: object, in: query, schema: {type: string}, description: "Our id of an object. A filter of messages also needs its type."}
        - {name: missing_type, in: query, schema: {type: string}, description: "The type of what the messages wait for."}
        - {name: missing, in: query, schema: {type: string}, description: "In a filter, SYSTEM:ENTITY of what the messages wait for. In a backfill, report or delete."}
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/BulkReplay"}}}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/Selected"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/messages/replay/changes:
    post:
      operationId: post_messages_replay_changes
      summary: "Show what a replay would change"
      x-right: operate
      parameters:
        - {name: status, in: query, schema: {type: array, items: {type: string}}}
        - {name: reason, in: query, schema: {type: string}}
        - {name: type, in: query, schema: {type: string}}
        - {name: source, in: query, schema: {type: string}}
        - {name: root, in: query, schema: {type: string}, description: "A RootMessageID."}
        - {name: box, in: query, schema: {type: string}}
        - {name: root_box, in: query, schema: {type: string}}
        - {name: channel, in: query, schema: {type: string}}
        - {name: queue, in: query, schema: {type: string}, description: "An application queue, instead of the messages."}
        - {name: external_id, in: query, schema: {type: string}, description: "An item of an application queue."}
        - {name: since, in: query, schema: {type: string}, description: "A day or a moment of acceptance, which is included."}
        - {name: until, in: query, schema: {type: string}, description: "A day or a moment of acceptance, which is left out."}
        - {name: conflicts, in: query, schema: {type: boolean}, description: "Only failures whose reason is conflict or ambiguous."}
        - {name: object, in: query, schema: {type: string}, description: "Our id of an object. A filter of messages also needs its type."}
        - {name: missing_type, in: query, schema: {type: string}, description: "The type of what the messages wait for."}
        - {name: missing, in: query, schema: {type: string}, description: "In a filter, SYSTEM:ENTITY of what the messages wait for. In a backfill, report or delete."}
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/BulkReplay"}}}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/ReplayChanges"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/messages/{source}/{message_id}/retry:
    post:
      operationId: post_messages_source_message_id_retry
      summary: "Retry a message"
      x-right: operate
      parameters:
        - {name: source, in: path, required: true, schema: {type: string}}
        - {name: message_id, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/key"
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/MessageAction"}}}}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Acted"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/messages/retry:
    post:
      operationId: post_messages_retry
      summary: "Retry all that a filter selects"
      x-right: operate
      parameters:
        - {name: status, in: query, schema: {type: array, items: {type: string}}}
        - {name: reason, in: query, schema: {type: string}}
        - {name: type, in: query, schema: {type: string}}
        - {name: source, in: query, schema: {type: string}}
        - {name: root, in: query, schema: {type: string}, description: "A RootMessageID."}
        - {name: box, in: query, schema: {type: string}}
        - {name: root_box, in: query, schema: {type: string}}
        - {name: channel, in: query, schema: {type: string}}
        - {name: queue, in: query, schema: {type: string}, description: "An application queue, instead of the messages."}
        - {name: external_id, in: query, schema: {type: string}, description: "An item of an application queue."}
        - {name: since, in: query, schema: {type: string}, description: "A day or a moment of acceptance, which is included."}
        - {name: until, in: query, schema: {type: string}, description: "A day or a moment of acceptance, which is left out."}
        - {name: conflicts, in: query, schema: {type: boolean}, description: "Only failures whose reason is conflict or ambiguous."}
        - {name: object, in: query, schema: {type: string}, description: "Our id of an object. A filter of messages also needs its type."}
        - {name: missing_type, in: query, schema: {type: string}, description: "The type of what the messages wait for."}
        - {name: missing, in: query, schema: {type: string}, description: "In a filter, SYSTEM:ENTITY of what the messages wait for. In a backfill, report or delete."}
        - $ref: "#/components/parameters/key"
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/BulkAction"}}}}
      responses:
        "202": {description: Workers do the rest., content: {application/json: {schema: {$ref: "#/components/schemas/Bulk"}}}}
        "200": {description: It was done before., content: {application/json: {schema: {$ref: "#/components/schemas/Repeated"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/messages/retry/preview:
    post:
      operationId: post_messages_retry_preview
      summary: "Count the messages that a retry would take"
      x-right: read
      parameters:
        - {name: status, in: query, schema: {type: array, items: {type: string}}}
        - {name: reason, in: query, schema: {type: string}}
        - {name: type, in: query, schema: {type: string}}
        - {name: source, in: query, schema: {type: string}}
        - {name: root, in: query, schema: {type: string}, description: "A RootMessageID."}
        - {name: box, in: query, schema: {type: string}}
        - {name: root_box, in: query, schema: {type: string}}
        - {name: channel, in: query, schema: {type: string}}
        - {name: queue, in: query, schema: {type: string}, description: "An application queue, instead of the messages."}
        - {name: external_id, in: query, schema: {type: string}, description: "An item of an application queue."}
        - {name: since, in: query, schema: {type: string}, description: "A day or a moment of acceptance, which is included."}
        - {name: until, in: query, schema: {type: string}, description: "A day or a moment of acceptance, which is left out."}
        - {name: conflicts, in: query, schema: {type: boolean}, description: "Only failures whose reason is conflict or ambiguous."}
        - {name: object, in: query, schema: {type: string}, description: "Our id of an object. A filter of messages also needs its type."}
        - {name: missing_type, in: query, schema: {type: string}, description: "The type of what the messages wait for."}
        - {name: missing, in: query, schema: {type: string}, description: "In a filter, SYSTEM:ENTITY of what the messages wait for. In a backfill, report or delete."}
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/BulkAction"}}}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/Selected"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/messages/{source}/{message_id}/suspend:
    post:
      operationId: post_messages_source_message_id_suspend
      summary: "Suspend a message"
      x-right: operate
      parameters:
        - {name: source, in: path, required: true, schema: {type: string}}
        - {name: message_id, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/key"
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/MessageAction"}}}}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Acted"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/messages/suspend:
    post:
      operationId: post_messages_suspend
      summary: "Suspend all that a filter selects"
      x-right: operate
      parameters:
        - {name: status, in: query, schema: {type: array, items: {type: string}}}
        - {name: reason, in: query, schema: {type: string}}
        - {name: type, in: query, schema: {type: string}}
        - {name: source, in: query, schema: {type: string}}
        - {name: root, in: query, schema: {type: string}, description: "A RootMessageID."}
        - {name: box, in: query, schema: {type: string}}
        - {name: root_box, in: query, schema: {type: string}}
        - {name: channel, in: query, schema: {type: string}}
        - {name: queue, in: query, schema: {type: string}, description: "An application queue, instead of the messages."}
        - {name: external_id, in: query, schema: {type: string}, description: "An item of an application queue."}
        - {name: since, in: query, schema: {type: string}, description: "A day or a moment of acceptance, which is included."}
        - {name: until, in: query, schema: {type: string}, description: "A day or a moment of acceptance, which is left out."}
        - {name: conflicts, in: query, schema: {type: boolean}, description: "Only failures whose reason is conflict or ambiguous."}
        - {name: object, in: query, schema: {type: string}, description: "Our id of an object. A filter of messages also needs its type."}
        - {name: missing_type, in: query, schema: {type: string}, description: "The type of what the messages wait for."}
        - {name: missing, in: query, schema: {type: string}, description: "In a filter, SYSTEM:ENTITY of what the messages wait for. In a backfill, report or delete."}
        - $ref: "#/components/parameters/key"
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/BulkAction"}}}}
      responses:
        "202": {description: Workers do the rest., content: {application/json: {schema: {$ref: "#/components/schemas/Bulk"}}}}
        "200": {description: It was done before., content: {application/json: {schema: {$ref: "#/components/schemas/Repeated"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/messages/suspend/preview:
    post:
      operationId: post_messages_suspend_preview
      summary: "Count the messages that a suspend would take"
      x-right: read
      parameters:
        - {name: status, in: query, schema: {type: array, items: {type: string}}}
        - {name: reason, in: query, schema: {type: string}}
        - {name: type, in: query, schema: {type: string}}
        - {name: source, in: query, schema: {type: string}}
        - {name: root, in: query, schema: {type: string}, description: "A RootMessageID."}
        - {name: box, in: query, schema: {type: string}}
        - {name: root_box, in: query, schema: {type: string}}
        - {name: channel, in: query, schema: {type: string}}
        - {name: queue, in: query, schema: {type: string}, description: "An application queue, instead of the messages."}
        - {name: external_id, in: query, schema: {type: string}, description: "An item of an application queue."}
        - {name: since, in: query, schema: {type: string}, description: "A day or a moment of acceptance, which is included."}
        - {name: until, in: query, schema: {type: string}, description: "A day or a moment of acceptance, which is left out."}
        - {name: conflicts, in: query, schema: {type: boolean}, description: "Only failures whose reason is conflict or ambiguous."}
        - {name: object, in: query, schema: {type: string}, description: "Our id of an object. A filter of messages also needs its type."}
        - {name: missing_type, in: query, schema: {type: string}, description: "The type of what the messages wait for."}
        - {name: missing, in: query, schema: {type: string}, description: "In a filter, SYSTEM:ENTITY of what the messages wait for. In a backfill, report or delete."}
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/BulkAction"}}}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/Selected"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/messages/{source}/{message_id}/discard:
    post:
      operationId: post_messages_source_message_id_discard
      summary: "Discard a message"
      x-right: operate
      parameters:
        - {name: source, in: path, required: true, schema: {type: string}}
        - {name: message_id, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/key"
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/MessageAction"}}}}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Acted"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/messages/discard:
    post:
      operationId: post_messages_discard
      summary: "Discard all that a filter selects"
      x-right: operate
      parameters:
        - {name: status, in: query, schema: {type: array, items: {type: string}}}
        - {name: reason, in: query, schema: {type: string}}
        - {name: type, in: query, schema: {type: string}}
        - {name: source, in: query, schema: {type: string}}
        - {name: root, in: query, schema: {type: string}, description: "A RootMessageID."}
        - {name: box, in: query, schema: {type: string}}
        - {name: root_box, in: query, schema: {type: string}}
        - {name: channel, in: query, schema: {type: string}}
        - {name: queue, in: query, schema: {type: string}, description: "An application queue, instead of the messages."}
        - {name: external_id, in: query, schema: {type: string}, description: "An item of an application queue."}
        - {name: since, in: query, schema: {type: string}, description: "A day or a moment of acceptance, which is included."}
        - {name: until, in: query, schema: {type: string}, description: "A day or a moment of acceptance, which is left out."}
        - {name: conflicts, in: query, schema: {type: boolean}, description: "Only failures whose reason is conflict or ambiguous."}
        - {name: object, in: query, schema: {type: string}, description: "Our id of an object. A filter of messages also needs its type."}
        - {name: missing_type, in: query, schema: {type: string}, description: "The type of what the messages wait for."}
        - {name: missing, in: query, schema: {type: string}, description: "In a filter, SYSTEM:ENTITY of what the messages wait for. In a backfill, report or delete."}
        - $ref: "#/components/parameters/key"
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/BulkAction"}}}}
      responses:
        "202": {description: Workers do the rest., content: {application/json: {schema: {$ref: "#/components/schemas/Bulk"}}}}
        "200": {description: It was done before., content: {application/json: {schema: {$ref: "#/components/schemas/Repeated"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/messages/discard/preview:
    post:
      operationId: post_messages_discard_preview
      summary: "Count the messages that a discard would take"
      x-right: read
      parameters:
        - {name: status, in: query, schema: {type: array, items: {type: string}}}
        - {name: reason, in: query, schema: {type: string}}
        - {name: type, in: query, schema: {type: string}}
        - {name: source, in: query, schema: {type: string}}
        - {name: root, in: query, schema: {type: string}, description: "A RootMessageID."}
        - {name: box, in: query, schema: {type: string}}
        - {name: root_box, in: query, schema: {type: string}}
        - {name: channel, in: query, schema: {type: string}}
        - {name: queue, in: query, schema: {type: string}, description: "An application queue, instead of the messages."}
        - {name: external_id, in: query, schema: {type: string}, description: "An item of an application queue."}
        - {name: since, in: query, schema: {type: string}, description: "A day or a moment of acceptance, which is included."}
        - {name: until, in: query, schema: {type: string}, description: "A day or a moment of acceptance, which is left out."}
        - {name: conflicts, in: query, schema: {type: boolean}, description: "Only failures whose reason is conflict or ambiguous."}
        - {name: object, in: query, schema: {type: string}, description: "Our id of an object. A filter of messages also needs its type."}
        - {name: missing_type, in: query, schema: {type: string}, description: "The type of what the messages wait for."}
        - {name: missing, in: query, schema: {type: string}, description: "In a filter, SYSTEM:ENTITY of what the messages wait for. In a backfill, report or delete."}
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/BulkAction"}}}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/Selected"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/objects:
    get:
      operationId: get_objects
      summary: "The objects that a text could identify"
      x-right: read
      parameters:
        - {name: text, in: query, schema: {type: string}, description: "An entity id, SYSTEM:ENTITY, or one of our own ids."}
        - {name: type, in: query, schema: {type: string}}
        - {name: system, in: query, schema: {type: string}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/FoundObjects"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/objects/{type}:
    get:
      operationId: get_objects_type
      summary: "A page of one type's objects"
      x-right: read
      parameters:
        - {name: type, in: path, required: true, schema: {type: string}}
        - {name: after, in: query, schema: {type: string}, description: "The next of the page before."}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/ObjectPage"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/objects/{type}/{object_id}:
    get:
      operationId: get_objects_type_object_id
      summary: "An object's identifiers, values, references and history"
      x-right: read
      parameters:
        - {name: type, in: path, required: true, schema: {type: string}}
        - {name: object_id, in: path, required: true, schema: {type: string}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/Described"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/comparisons/{type}:
    get:
      operationId: get_comparisons_type
      summary: "Objects side by side"
      x-right: read
      parameters:
        - {name: type, in: path, required: true, schema: {type: string}}
        - {name: id, in: query, schema: {type: array, items: {type: string}}, description: "An object's id. Repeat it for up to 8."}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/Comparison"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/objects/{type}/{object_id}/erase:
    post:
      operationId: post_objects_type_object_id_erase
      summary: "Erase the object for good"
      x-right: erase
      parameters:
        - {name: type, in: path, required: true, schema: {type: string}}
        - {name: object_id, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/key"
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/EraseOptions"}}}}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Erased"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/objects/{type}/{object_id}/erase/preview:
    post:
      operationId: post_objects_type_object_id_erase_preview
      summary: "What erase would do"
      x-right: erase
      parameters:
        - {name: type, in: path, required: true, schema: {type: string}}
        - {name: object_id, in: path, required: true, schema: {type: string}}
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/EraseOptions"}}}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/Erased"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/erasures:
    post:
      operationId: post_erasures
      summary: "Erase by any identifier, also one that has no object"
      x-right: erase
      parameters:
        - $ref: "#/components/parameters/key"
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/EraseBody"}}}}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Erased"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: get_erasures
      summary: "The erasures, newest first"
      x-right: read
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/FirstErasure"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/erasures/preview:
    post:
      operationId: post_erasures_preview
      summary: "What that would do"
      x-right: erase
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/EraseBody"}}}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/Erased"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/identifiers/translate:
    post:
      operationId: post_identifiers_translate
      summary: "Translate up to 10,000 identifiers"
      x-right: read
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/TranslateBody"}}}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/Translations"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/identifiers/export:
    get:
      operationId: get_identifiers_export
      summary: "The id map as JSON Lines, or as the CSV that an import reads"
      x-right: read
      parameters:
        - {name: type, in: query, schema: {type: string}}
        - {name: format, in: query, schema: {type: string, enum: [json, csv], default: json}}
      responses:
        "200": {description: The content., content: {application/jsonl: {}, text/csv: {}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/identifiers/rewrite:
    post:
      operationId: post_identifiers_rewrite
      summary: "Bring the stored ids to their forms"
      x-right: operate
      parameters:
        - $ref: "#/components/parameters/key"
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Reason"}}}}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/RepairRewritten"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/identifiers/rewrite/preview:
    post:
      operationId: post_identifiers_rewrite_preview
      summary: "What rewrite would do"
      x-right: operate
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Reason"}}}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/RepairRewritten"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/types/{type}/recompute:
    post:
      operationId: post_types_type_recompute
      summary: "Apply changed rules to every object"
      x-right: operate
      parameters:
        - {name: type, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/key"
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Reason"}}}}
      responses:
        "202": {description: Workers do the rest., content: {application/json: {schema: {$ref: "#/components/schemas/Recomputed"}}}}
        "200": {description: It was done before., content: {application/json: {schema: {$ref: "#/components/schemas/Repeated"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/types/{type}/recompute/preview:
    post:
      operationId: post_types_type_recompute_preview
      summary: "What recompute would do"
      x-right: operate
      parameters:
        - {name: type, in: path, required: true, schema: {type: string}}
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Reason"}}}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/RecomputeChanges"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/feed:
    get:
      operationId: get_feed
      summary: "Each consumer's lag and each target's backlog"
      x-right: read
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/FeedStatus"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/outbox:
    get:
      operationId: get_outbox
      summary: "What targets have refused, and what waits behind that"
      x-right: read
      parameters:
        - {name: target, in: query, schema: {type: string}}
        - {name: due, in: query, schema: {type: boolean}, description: "Also what is simply in line."}
        - {name: skip, in: query, schema: {type: integer}, description: "The next of the page before."}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/OutboxPage"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/targets/{name}/preview:
    post:
      operationId: post_targets_name_preview
      summary: "What a resend or a discard would take"
      x-right: read
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/OutboxBody"}}}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/SelectedOutbound"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/targets/{name}/resend:
    post:
      operationId: post_targets_name_resend
      summary: "Send again what a target has refused"
      x-right: operate
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/key"
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/OutboxBody"}}}}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Changed"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/targets/{name}/discard:
    post:
      operationId: post_targets_name_discard
      summary: "Take messages out of a target's outbox for good"
      x-right: operate
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/key"
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/OutboxBody"}}}}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Changed"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/types/{type}/publish:
    post:
      operationId: post_types_type_publish
      summary: "Send every object of a type to its targets once"
      x-right: operate
      parameters:
        - {name: type, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/key"
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Reason"}}}}
      responses:
        "202": {description: Workers do the rest., content: {application/json: {schema: {$ref: "#/components/schemas/Changed"}}}}
        "200": {description: It was done before., content: {application/json: {schema: {$ref: "#/components/schemas/Repeated"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/types/{type}/publish/preview:
    post:
      operationId: post_types_type_publish_preview
      summary: "The requests that API targets would get"
      x-right: operate
      parameters:
        - {name: type, in: path, required: true, schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Reason"}}}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/FirstApiPlanned"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/consumers/{name}/read:
    post:
      operationId: post_consumers_name_read
      summary: "The events after a consumer's watermark, which only seek moves"
      x-right: operate
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/ReadBody"}}}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/FirstEvent"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/consumers/{name}/seek:
    post:
      operationId: post_consumers_name_seek
      summary: "Move a consumer's watermark"
      x-right: operate
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/key"
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/SeekBody"}}}}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Watermark"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/consumers/{name}/skip:
    post:
      operationId: post_consumers_name_skip
      summary: "Have a consumer pass over one event"
      x-right: operate
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/key"
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/SkipBody"}}}}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Changed"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/consumers/{name}/drop:
    post:
      operationId: post_consumers_name_drop
      summary: "Forget a consumer"
      x-right: operate
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/key"
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Reason"}}}}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Changed"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/tables/{name}/watch:
    post:
      operationId: post_tables_name_watch
      summary: "Write a table's changes to the feed"
      x-right: operate
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/key"
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/WatchBody"}}}}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Changed"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/tables/{name}/unwatch:
    post:
      operationId: post_tables_name_unwatch
      summary: "Remove a table's triggers"
      x-right: operate
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/key"
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/UnwatchBody"}}}}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Changed"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/worklists:
    get:
      operationId: get_worklists
      summary: "The work lists of the configuration"
      x-right: read
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/Worklists"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/index:
    get:
      operationId: get_index
      summary: "How far behind the index is"
      x-right: read
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/IndexStatus"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/index/aside:
    get:
      operationId: get_index_aside
      summary: "The answers whose target has not come"
      x-right: read
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/FirstIndexAside"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/index/definitions:
    get:
      operationId: get_index_definitions
      summary: "The built-in definitions"
      x-right: read
      responses:
        "200": {description: The content., content: {application/yaml: {}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/index/pause:
    post:
      operationId: post_index_pause
      summary: "Stop the index"
      x-right: operate
      parameters:
        - $ref: "#/components/parameters/key"
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Reason"}}}}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Changed"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/index/resume:
    post:
      operationId: post_index_resume
      summary: "Let it go on"
      x-right: operate
      parameters:
        - $ref: "#/components/parameters/key"
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Reason"}}}}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Changed"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/index/reindex:
    post:
      operationId: post_index_reindex
      summary: "Hand stored messages to the index"
      x-right: operate
      parameters:
        - $ref: "#/components/parameters/key"
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/ReindexBody"}}}}
      responses:
        "202": {description: Workers do the rest., content: {application/json: {schema: {$ref: "#/components/schemas/Changed"}}}}
        "200": {description: It was done before., content: {application/json: {schema: {$ref: "#/components/schemas/Repeated"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/subscribers:
    get:
      operationId: get_subscribers
      summary: "The subscribers, and the notices that wait for each"
      x-right: read
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/FirstSubscribeStanding"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/subscribers/{name}/drop:
    post:
      operationId: post_subscribers_name_drop
      summary: "Forget a subscriber"
      x-right: operate
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/key"
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Reason"}}}}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Changed"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/backfill:
    post:
      operationId: post_backfill
      summary: "Load many messages in batches; the token must allow every source"
      x-right: send
      parameters:
        - {name: mapping, in: query, schema: {type: string}, description: "A mapping from the configuration."}
        - {name: export, in: query, schema: {type: string}, description: "Names the mapped records that have no message id."}
        - {name: charset, in: query, schema: {type: string}, description: "Overrides the character set of EDIFACT or CSV."}
        - {name: complete, in: query, schema: {type: boolean}, description: "The body is all that the mapping's source has."}
        - {name: missing, in: query, schema: {type: string}, description: "In a filter, SYSTEM:ENTITY of what the messages wait for. In a backfill, report or delete."}
        - {name: max_missing, in: query, schema: {type: string}, description: "Nothing is deleted if a complete export lacks more."}
        - {name: max_changed, in: query, schema: {type: string}, description: "Nothing is stored of a complete export that changes more."}
      requestBody: {required: true, content: {"*/*": {schema: {type: string, format: binary}}}}
      responses:
        "202": {description: Workers do the rest., content: {application/json: {schema: {$ref: "#/components/schemas/Sent"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/identifiers/import:
    post:
      operationId: post_identifiers_import
      summary: "Add the rows of a CSV file to the id map"
      x-right: operate
      parameters:
        - {name: why, in: query, schema: {type: string}, description: "For the audit trail."}
        - $ref: "#/components/parameters/key"
      requestBody: {required: true, content: {"*/*": {schema: {type: string, format: binary}}}}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Imported"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/resolve:
    post:
      operationId: post_resolve
      summary: "What messages would find and learn"
      x-right: read
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
        - {name: mapping, in: query, schema: {type: string}, description: "A mapping from the configuration."}
        - {name: export, in: query, schema: {type: string}, description: "Names the mapped records that have no message id."}
        - {name: charset, in: query, schema: {type: string}, description: "Overrides the character set of EDIFACT or CSV."}
      requestBody: {required: true, content: {"*/*": {schema: {type: string, format: binary}}}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/TriedApplyForecast"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/mappings/{name}/try:
    post:
      operationId: post_mappings_name_try
      summary: "What a mapping makes of each record"
      x-right: read
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
        - {name: export, in: query, schema: {type: string}, description: "Names the mapped records that have no message id."}
        - {name: charset, in: query, schema: {type: string}, description: "Overrides the character set of EDIFACT or CSV."}
      requestBody: {required: true, content: {"*/*": {schema: {type: string, format: binary}}}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/TriedTried"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/index/preview:
    post:
      operationId: post_index_preview
      summary: "What the index would make of messages"
      x-right: read
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
        - {name: mapping, in: query, schema: {type: string}, description: "A mapping from the configuration."}
        - {name: export, in: query, schema: {type: string}, description: "Names the mapped records that have no message id."}
        - {name: charset, in: query, schema: {type: string}, description: "Overrides the character set of EDIFACT or CSV."}
      requestBody: {required: true, content: {"*/*": {schema: {type: string, format: binary}}}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/TriedDocuments"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/init:
    post:
      operationId: post_init
      summary: "Draft a first configuration from a sample"
      x-right: operate
      parameters:
        - {name: file, in: query, schema: {type: string}, description: "The sample's name, whose ending gives its format."}
        - {name: table, in: query, schema: {type: string}, description: "The table to fill."}
        - {name: type, in: query, schema: {type: string}}
        - {name: source, in: query, schema: {type: string}}
        - {name: id_field, in: query, schema: {type: string}, description: "The field with the sender's id."}
        - {name: records, in: query, schema: {type: string}, description: "The path of a JSON page's list, or the repeated XML element."}
        - {name: sheet, in: query, schema: {type: string}}
        - {name: charset, in: query, schema: {type: string}, description: "Overrides the character set of EDIFACT or CSV."}
        - {name: header, in: query, schema: {type: integer}, description: "The header's line."}
        - {name: footer, in: query, schema: {type: array, items: {type: string}}, description: "The first text of a row that is no data."}
      requestBody: {required: true, content: {"*/*": {schema: {type: string, format: binary}}}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/Drafted"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/alike/{type}/accept:
    post:
      operationId: post_alike_type_accept
      summary: "Merge two look-alikes, keeping the older"
      x-right: operate
      parameters:
        - {name: type, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/key"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                why: {type: string, description: "For the audit trail."}
                a: {$ref: "#/components/schemas/Text"}
                b: {$ref: "#/components/schemas/Text"}
                pairs: {type: array, items: {$ref: "#/components/schemas/AlikeNames"}, description: "Several, in the place of a and b."}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Decided"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/alike/{type}/find:
    post:
      operationId: post_alike_type_find
      summary: "List the objects that are like some values"
      x-right: read
      parameters:
        - {name: type, in: path, required: true, schema: {type: string}}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                values: {type: object, additionalProperties: {type: string}, description: "The values by their fields."}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Likeness"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/alike/{type}:
    get:
      operationId: get_alike_type
      summary: "List the open proposals, likeliest first"
      x-right: read
      parameters:
        - {name: type, in: path, required: true, schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/WeighPair"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/alike/{type}/model:
    get:
      operationId: get_alike_type_model
      summary: "Say what has been learnt of a type's data"
      x-right: read
      parameters:
        - {name: type, in: path, required: true, schema: {type: string}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/WeighModel"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/alike/{type}/reject:
    post:
      operationId: post_alike_type_reject
      summary: "Say that two look-alikes are two things, for good"
      x-right: operate
      parameters:
        - {name: type, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/key"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                why: {type: string, description: "For the audit trail."}
                a: {$ref: "#/components/schemas/Text"}
                b: {$ref: "#/components/schemas/Text"}
                pairs: {type: array, items: {$ref: "#/components/schemas/AlikeNames"}, description: "Several, in the place of a and b."}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Decided"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/alike/{type}/scan:
    post:
      operationId: post_alike_type_scan
      summary: "Learn from all objects of a type, and look at each"
      x-right: operate
      parameters:
        - {name: type, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/key"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                why: {type: string, description: "For the audit trail."}
                dry_run: {type: boolean, description: "Says what it would join and propose, and changes neither."}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Scanned"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/identifiers/correct:
    post:
      operationId: post_identifiers_correct
      summary: "Set values that beat every source, until they are released"
      x-right: operate
      parameters:
        - $ref: "#/components/parameters/key"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                why: {type: string, description: "For the audit trail."}
                type: {type: string}
                system: {type: string}
                entity: {$ref: "#/components/schemas/Text"}
                set: {type: object, additionalProperties: {nullable: true}, description: "The values by their fields."}
                release: {type: array, items: {type: string}, description: "Ends the correction of a field, so that the sources count again."}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Corrected"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/erasures/lift:
    post:
      operationId: post_erasures_lift
      summary: "Accept an erased object again, under all the identifiers that it had"
      x-right: erase
      parameters:
        - $ref: "#/components/parameters/key"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                why: {type: string, description: "For the audit trail."}
                type: {type: string}
                system: {type: string}
                entity: {$ref: "#/components/schemas/Text"}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Lifted"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/identifiers/explain:
    get:
      operationId: get_identifiers_explain
      summary: "Say which source each of an object's values is from, and what the others say"
      x-right: read
      parameters:
        - {name: type, in: query, schema: {type: string}}
        - {name: system, in: query, schema: {type: string}}
        - {name: entity, in: query, schema: {type: string}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/Explanation"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/targets/{name}/reconcile:
    post:
      operationId: post_targets_name_reconcile
      summary: "Report what is missing, extra or different at a target"
      x-right: operate
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/key"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                why: {type: string, description: "For the audit trail."}
                repair: {type: boolean, description: "Mends what it finds, by the rules. It deletes no extra record."}
                no_wait: {type: boolean, description: "Only starts the comparison."}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/ApiReconciled"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/identifiers/history:
    get:
      operationId: get_identifiers_history
      summary: "List each change of an object's values, oldest first"
      x-right: read
      parameters:
        - {name: type, in: query, schema: {type: string}}
        - {name: system, in: query, schema: {type: string}}
        - {name: entity, in: query, schema: {type: string}}
        - {name: field, in: query, schema: {type: string}, description: "A path in Data."}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Change"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/codes/{type}/preview:
    post:
      operationId: post_codes_type_preview
      summary: "What that would do"
      x-right: read
      parameters:
        - {name: type, in: path, required: true, schema: {type: string}}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                why: {type: string, description: "For the audit trail."}
                seen: {type: string, description: "The version of the preview. If it would be another by now, nothing is done."}
                rows: {type: array, items: {$ref: "#/components/schemas/CodeRow"}, description: "The entries, each with its codes by system."}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/CodesImported"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/codes/{type}:
    post:
      operationId: post_codes_type
      summary: "Add to a code list from CSV with a column for each system"
      x-right: operate
      parameters:
        - {name: type, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/key"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                why: {type: string, description: "For the audit trail."}
                seen: {type: string, description: "The version of the preview. If it would be another by now, nothing is done."}
                rows: {type: array, items: {$ref: "#/components/schemas/CodeRow"}, description: "The entries, each with its codes by system."}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/CodesImported"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/objects/{type}/{object_id}/link/preview:
    post:
      operationId: post_objects_type_object_id_link_preview
      summary: "What that would do"
      x-right: read
      parameters:
        - {name: type, in: path, required: true, schema: {type: string}}
        - {name: object_id, in: path, required: true, schema: {type: string}}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                why: {type: string, description: "For the audit trail."}
                seen: {type: string, description: "The version of the preview. If it would be another by now, nothing is done."}
                system: {type: string}
                entity: {$ref: "#/components/schemas/Text"}
                adopt: {type: boolean, description: "Lets a link name a row of your own table that Crosswalk has not met."}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/RepairPreview"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/objects/{type}/{object_id}/link:
    post:
      operationId: post_objects_type_object_id_link
      summary: "Give an object an identifier, and wake what waits for it"
      x-right: operate
      parameters:
        - {name: type, in: path, required: true, schema: {type: string}}
        - {name: object_id, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/key"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                why: {type: string, description: "For the audit trail."}
                seen: {type: string, description: "The version of the preview. If it would be another by now, nothing is done."}
                system: {type: string}
                entity: {$ref: "#/components/schemas/Text"}
                adopt: {type: boolean, description: "Lets a link name a row of your own table that Crosswalk has not met."}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Linked"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/objects/{type}/{object_id}/merge/preview:
    post:
      operationId: post_objects_type_object_id_merge_preview
      summary: "What that would do"
      x-right: read
      parameters:
        - {name: type, in: path, required: true, schema: {type: string}}
        - {name: object_id, in: path, required: true, schema: {type: string}}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                why: {type: string, description: "For the audit trail."}
                seen: {type: string, description: "The version of the preview. If it would be another by now, nothing is done."}
                drop: {allOf: [{$ref: "#/components/schemas/Text"}], description: "The object that goes."}
                retry: {type: boolean, description: "Retries the failed messages whose conflict this removes."}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/RepairPreview"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/objects/{type}/{object_id}/merge:
    post:
      operationId: post_objects_type_object_id_merge
      summary: "Make two objects one"
      x-right: operate
      parameters:
        - {name: type, in: path, required: true, schema: {type: string}}
        - {name: object_id, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/key"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                why: {type: string, description: "For the audit trail."}
                seen: {type: string, description: "The version of the preview. If it would be another by now, nothing is done."}
                drop: {allOf: [{$ref: "#/components/schemas/Text"}], description: "The object that goes."}
                retry: {type: boolean, description: "Retries the failed messages whose conflict this removes."}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Repaired"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/identifiers/prefer:
    post:
      operationId: post_identifiers_prefer
      summary: "Say which of an object's ids in one system is sent out"
      x-right: operate
      parameters:
        - $ref: "#/components/parameters/key"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                why: {type: string, description: "For the audit trail."}
                type: {type: string}
                system: {type: string}
                entity: {$ref: "#/components/schemas/Text"}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Linked"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/objects/{type}/{object_id}/split/preview:
    post:
      operationId: post_objects_type_object_id_split_preview
      summary: "What that would do"
      x-right: read
      parameters:
        - {name: type, in: path, required: true, schema: {type: string}}
        - {name: object_id, in: path, required: true, schema: {type: string}}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                why: {type: string, description: "For the audit trail."}
                seen: {type: string, description: "The version of the preview. If it would be another by now, nothing is done."}
                identifiers: {type: array, items: {$ref: "#/components/schemas/Identifier"}}
                to: {allOf: [{$ref: "#/components/schemas/Text"}], description: "An existing object to move them to. Without it, the handler makes a new one."}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/RepairPreview"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/objects/{type}/{object_id}/split:
    post:
      operationId: post_objects_type_object_id_split
      summary: "Move identifiers off an object that was wrongly joined"
      x-right: operate
      parameters:
        - {name: type, in: path, required: true, schema: {type: string}}
        - {name: object_id, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/key"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                why: {type: string, description: "For the audit trail."}
                seen: {type: string, description: "The version of the preview. If it would be another by now, nothing is done."}
                identifiers: {type: array, items: {$ref: "#/components/schemas/Identifier"}}
                to: {allOf: [{$ref: "#/components/schemas/Text"}], description: "An existing object to move them to. Without it, the handler makes a new one."}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Repaired"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/objects/{type}/{object_id}/unlink/preview:
    post:
      operationId: post_objects_type_object_id_unlink_preview
      summary: "What that would do"
      x-right: read
      parameters:
        - {name: type, in: path, required: true, schema: {type: string}}
        - {name: object_id, in: path, required: true, schema: {type: string}}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                why: {type: string, description: "For the audit trail."}
                seen: {type: string, description: "The version of the preview. If it would be another by now, nothing is done."}
                system: {type: string}
                entity: {$ref: "#/components/schemas/Text"}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/RepairPreview"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/objects/{type}/{object_id}/unlink:
    post:
      operationId: post_objects_type_object_id_unlink
      summary: "Take an identifier off an object"
      x-right: operate
      parameters:
        - {name: type, in: path, required: true, schema: {type: string}}
        - {name: object_id, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/key"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                why: {type: string, description: "For the audit trail."}
                seen: {type: string, description: "The version of the preview. If it would be another by now, nothing is done."}
                system: {type: string}
                entity: {$ref: "#/components/schemas/Text"}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Linked"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/objects/{type}/{object_id}/unmerge/preview:
    post:
      operationId: post_objects_type_object_id_unmerge_preview
      summary: "What that would do"
      x-right: read
      parameters:
        - {name: type, in: path, required: true, schema: {type: string}}
        - {name: object_id, in: path, required: true, schema: {type: string}}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                why: {type: string, description: "For the audit trail."}
                seen: {type: string, description: "The version of the preview. If it would be another by now, nothing is done."}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/RepairPreview"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/objects/{type}/{object_id}/unmerge:
    post:
      operationId: post_objects_type_object_id_unmerge
      summary: "Undo the merge that has dropped an object"
      x-right: operate
      parameters:
        - {name: type, in: path, required: true, schema: {type: string}}
        - {name: object_id, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/key"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                why: {type: string, description: "For the audit trail."}
                seen: {type: string, description: "The version of the preview. If it would be another by now, nothing is done."}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Repaired"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/identifiers/lookup:
    get:
      operationId: get_identifiers_lookup
      summary: "Find the object behind an identifier, with all its other identifiers"
      x-right: read
      parameters:
        - {name: type, in: query, schema: {type: string}}
        - {name: system, in: query, schema: {type: string}}
        - {name: entity, in: query, schema: {type: string}}
        - {name: at, in: query, schema: {type: string}, description: "A time, for the values as they were then."}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/Object"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/names/{type}:
    get:
      operationId: get_names_type
      summary: "List a type's objects by their names"
      x-right: read
      parameters:
        - {name: type, in: path, required: true, schema: {type: string}}
        - {name: words, in: query, schema: {type: string}, description: "The beginnings of words of a name or an email address."}
        - {name: field, in: query, schema: {type: string}, description: "A path in Data."}
        - {name: value, in: query, schema: {type: string}, description: "A part of the field's text, in any letter case. Without it, the field must be empty."}
        - {name: deleted, in: query, schema: {type: boolean}, description: "Lists the deleted ones."}
        - {name: after, in: query, schema: {type: string}, description: "The next of the page before."}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/Browsed"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sources:
    get:
      operationId: get_sources
      summary: "Say how each source is: its last good run, its lag, and why it fails"
      x-right: read
      responses:
        "200": {description: The answer., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/SourceStatus"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sources/{name}/pause:
    post:
      operationId: post_sources_name_pause
      summary: "Pause the scheduled runs of a source"
      x-right: operate
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/key"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                why: {type: string, description: "For the audit trail."}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/ChangedSource"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sources/{name}/resume:
    post:
      operationId: post_sources_name_resume
      summary: "Resume the scheduled runs of a source"
      x-right: operate
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/key"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                why: {type: string, description: "For the audit trail."}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/ChangedSource"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sources/{name}/run:
    post:
      operationId: post_sources_name_run
      summary: "Have a worker fetch from a source now"
      x-right: operate
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/key"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                why: {type: string, description: "For the audit trail."}
                wait: {type: boolean, description: "Returns when the run has ended and its messages are applied."}
                complete: {type: boolean, description: "Reads all that the source has, and looks for what it lacks."}
                backfill: {type: boolean, description: "Applies its messages in batches, however few they are."}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Ran"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sources/{name}/seek:
    post:
      operationId: post_sources_name_seek
      summary: "Set a source's watermark, to read again from there or to skip what is before"
      x-right: operate
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/key"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                why: {type: string, description: "For the audit trail."}
                time: {type: string}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/ChangedSource"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/undo/preview:
    post:
      operationId: post_undo_preview
      summary: "What that would do"
      x-right: read
      parameters:
        - {name: status, in: query, schema: {type: array, items: {type: string}}}
        - {name: reason, in: query, schema: {type: string}}
        - {name: type, in: query, schema: {type: string}}
        - {name: source, in: query, schema: {type: string}}
        - {name: root, in: query, schema: {type: string}, description: "A RootMessageID."}
        - {name: box, in: query, schema: {type: string}}
        - {name: root_box, in: query, schema: {type: string}}
        - {name: channel, in: query, schema: {type: string}}
        - {name: queue, in: query, schema: {type: string}, description: "An application queue, instead of the messages."}
        - {name: external_id, in: query, schema: {type: string}, description: "An item of an application queue."}
        - {name: since, in: query, schema: {type: string}, description: "A day or a moment of acceptance, which is included."}
        - {name: until, in: query, schema: {type: string}, description: "A day or a moment of acceptance, which is left out."}
        - {name: conflicts, in: query, schema: {type: boolean}, description: "Only failures whose reason is conflict or ambiguous."}
        - {name: object, in: query, schema: {type: string}, description: "Our id of an object. A filter of messages also needs its type."}
        - {name: missing_type, in: query, schema: {type: string}, description: "The type of what the messages wait for."}
        - {name: missing, in: query, schema: {type: string}, description: "In a filter, SYSTEM:ENTITY of what the messages wait for. In a backfill, report or delete."}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                why: {type: string, description: "For the audit trail."}
                seen: {type: string, description: "The version of the preview. If it would be another by now, nothing is done."}
                names: {type: array, items: {type: string}, description: "The names of messages."}
                mapping: {type: string, description: "Takes the messages that came through this mapping."}
                export: {type: string, description: "Takes the messages of this export, with its deletes."}
                revert: {type: integer, description: "Undoes the undo with this audit entry."}
                partly: {type: boolean, description: "Goes ahead although some of the messages cannot be taken back."}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/UndoPlan"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/undo:
    post:
      operationId: post_undo
      summary: "Take messages back, as if they had never come"
      x-right: operate
      parameters:
        - {name: status, in: query, schema: {type: array, items: {type: string}}}
        - {name: reason, in: query, schema: {type: string}}
        - {name: type, in: query, schema: {type: string}}
        - {name: source, in: query, schema: {type: string}}
        - {name: root, in: query, schema: {type: string}, description: "A RootMessageID."}
        - {name: box, in: query, schema: {type: string}}
        - {name: root_box, in: query, schema: {type: string}}
        - {name: channel, in: query, schema: {type: string}}
        - {name: queue, in: query, schema: {type: string}, description: "An application queue, instead of the messages."}
        - {name: external_id, in: query, schema: {type: string}, description: "An item of an application queue."}
        - {name: since, in: query, schema: {type: string}, description: "A day or a moment of acceptance, which is included."}
        - {name: until, in: query, schema: {type: string}, description: "A day or a moment of acceptance, which is left out."}
        - {name: conflicts, in: query, schema: {type: boolean}, description: "Only failures whose reason is conflict or ambiguous."}
        - {name: object, in: query, schema: {type: string}, description: "Our id of an object. A filter of messages also needs its type."}
        - {name: missing_type, in: query, schema: {type: string}, description: "The type of what the messages wait for."}
        - {name: missing, in: query, schema: {type: string}, description: "In a filter, SYSTEM:ENTITY of what the messages wait for. In a backfill, report or delete."}
        - $ref: "#/components/parameters/key"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                why: {type: string, description: "For the audit trail."}
                seen: {type: string, description: "The version of the preview. If it would be another by now, nothing is done."}
                names: {type: array, items: {type: string}, description: "The names of messages."}
                mapping: {type: string, description: "Takes the messages that came through this mapping."}
                export: {type: string, description: "Takes the messages of this export, with its deletes."}
                revert: {type: integer, description: "Undoes the undo with this audit entry."}
                partly: {type: boolean, description: "Goes ahead although some of the messages cannot be taken back."}
      responses:
        "200": {description: It is done or was done before., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Undone"}, {$ref: "#/components/schemas/Repeated"}]}}}}
        default: {$ref: "#/components/responses/Problem"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    key: {name: Idempotency-Key, in: header, description: A request with a key that you have used before does nothing., schema: {type: string}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
    after: {name: after, in: query, description: The next of the page before., schema: {type: string}}
    format: {name: format, in: query, schema: {type: string, enum: [json, csv], default: json}}
    columns: {name: columns, in: query, description: "The fields of the CSV, separated by commas.", schema: {type: string}}
  responses:
    Page:
      description: One page of documents.
      headers:
        Crosswalk-Next: {description: "The same as next, for CSV.", schema: {type: string}}
      content:
        text/csv: {schema: {type: string}}
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [hits]
            properties:
              next: {type: string, description: Absent on the last page.}
              hits:
                type: array
                items:
                  type: object
                  additionalProperties: false
                  required: [name, number, row, cursor, time, fields]
                  properties:
                    name: {type: string}
                    number: {type: integer}
                    row: {type: integer, description: 0 for a header.}
                    cursor: {type: string}
                    time: {type: string, format: date-time}
                    state: {type: string, enum: [open, warning, overdue]}
                    fields:
                      type: object
                      additionalProperties:
                        oneOf: [{type: string}, {type: array, items: {type: string}}]
    Problem:
      description: Problem details after RFC 9457. `results` is there when every message of a request was refused.
      content:
        application/problem+json:
          schema:
            type: object
            additionalProperties: false
            required: [title, status, detail]
            properties:
              title: {type: string}
              status: {type: integer}
              detail: {type: string}
              results: {$ref: "#/components/schemas/Results"}
  schemas:
    Results:
      type: array
      items:
        type: object
        additionalProperties: false
        required: [line, result]
        properties:
          line: {type: integer}
          result: {type: string, enum: [accepted, duplicate, refused, empty, unchanged]}
          source: {type: string}
          message_id: {type: string}
          generated_id: {type: boolean, description: "It had no MessageID, so a repeat will not be recognised."}
          error: {type: string}
          warnings: {type: array, items: {type: string}, description: "What is amiss with an interchange that was accepted."}
    Text:
      oneOf: [{type: string}, {type: integer}]
    Identifiers:
      type: array
      items:
        type: object
        required: [SystemID, EntityID]
        properties:
          SystemID: {$ref: "#/components/schemas/Text"}
          SystemName: {type: string}
          EntityID: {$ref: "#/components/schemas/Text"}
    Reference:
      type: object
      nullable: true
      properties:
        Type: {type: string}
        Id: {$ref: "#/components/schemas/Identifiers"}
    Message:
      type: object
      required: [Type, Id]
      properties:
        MessageID: {$ref: "#/components/schemas/Text"}
        Source: {$ref: "#/components/schemas/Text"}
        Type: {type: string}
        Id: {$ref: "#/components/schemas/Identifiers"}
        Operation: {type: string, enum: [upsert, update, delete, identify]}
        Version: {type: integer, format: int64}
        Time: {type: string, format: date-time}
        Contributions:
          description: Written by another Crosswalk for a type with choose. The token must allow each one's Source.
          type: array
          items: {type: object, required: [Source, Record]}
        RootMessageID: {$ref: "#/components/schemas/Text"}
        Box: {type: string}
        Channel: {type: string}
        Refs:
          type: object
          additionalProperties:
            oneOf:
              - $ref: "#/components/schemas/Reference"
              - {type: array, items: {$ref: "#/components/schemas/Reference"}}
        Data: {}
    # From here on, spec_test.go writes this file from the routes.
    Acted:
      type: object
      additionalProperties: false
      required: [action, selected, changed, audit_id]
      properties:
        action: {type: string}
        selected: {type: integer}
        changed: {type: integer}
        audit_id: {type: integer}
    AlikeNames:
      type: object
      additionalProperties: false
      properties:
        a: {type: string}
        b: {type: string}
    ApiFinding:
      type: object
      additionalProperties: false
      required: [kind, type]
      properties:
        kind: {type: string}
        type: {type: string}
        id: {type: string}
        object_id: {type: string}
        fields: {type: array, items: {type: string}}
    ApiPlanned:
      type: object
      additionalProperties: false
      required: [target, object, call]
      properties:
        target: {type: string}
        object: {type: string}
        call: {type: string}
        request: {type: string}
        body: {nullable: true}
        after: {type: array, items: {type: string}}
        problem: {type: string}
    ApiReconciled:
      type: object
      additionalProperties: false
      required: [target, began, records, missing, extra, different, repaired, findings]
      properties:
        target: {type: string}
        began: {type: string, format: date-time}
        records: {type: integer}
        missing: {type: integer}
        extra: {type: integer}
        different: {type: integer}
        repaired: {type: boolean}
        problem: {type: string}
        findings: {type: array, items: {$ref: "#/components/schemas/ApiFinding"}, nullable: true}
    ApplyFinding:
      type: object
      additionalProperties: false
      required: [type, identifiers, verdict]
      properties:
        ref: {type: string}
        type: {type: string}
        identifiers: {type: array, items: {type: string}, nullable: true}
        verdict: {type: string}
        object_id: {type: string}
        deleted: {type: boolean}
    ApplyForecast:
      type: object
      additionalProperties: false
      required: [name, type, identifiers, verdict, learns, refs, outcome]
      properties:
        name: {type: string}
        ref: {type: string}
        type: {type: string}
        identifiers: {type: array, items: {type: string}, nullable: true}
        verdict: {type: string}
        object_id: {type: string}
        deleted: {type: boolean}
        learns: {type: array, items: {type: string}, nullable: true}
        data: {nullable: true}
        refs: {type: array, items: {$ref: "#/components/schemas/ApplyFinding"}, nullable: true}
        outcome: {type: string}
        reason: {type: string, enum: ["ambiguous", "conflict", "handler", "dependency-timeout", "cycle", "overtaken", "invalid", ""]}
        note: {type: string}
    AuditDetails:
      type: object
      additionalProperties: false
      properties:
        type: {type: string}
        object_id: {type: string}
        from: {type: array, items: {type: string}}
        identifiers: {type: array, items: {type: string}}
        file: {type: string}
        left: {type: array, items: {type: string}}
        evidence: {type: string}
        selection: {type: string}
        force: {type: boolean}
    AuditEntry:
      type: object
      additionalProperties: false
      required: [id, at, actor, why, action, details, changed]
      properties:
        id: {type: integer}
        at: {type: string, format: date-time}
        actor: {type: string}
        why: {type: string}
        attempt: {type: string}
        action: {type: string}
        details: {$ref: "#/components/schemas/AuditDetails"}
        changed: {type: integer}
    AuditPage:
      type: object
      additionalProperties: false
      required: [entries]
      properties:
        entries: {type: array, items: {$ref: "#/components/schemas/AuditEntry"}, nullable: true}
        next: {type: integer}
    Browsed:
      type: object
      additionalProperties: false
      required: [objects, behind]
      properties:
        objects: {type: array, items: {$ref: "#/components/schemas/Listed"}, nullable: true}
        next: {type: string}
        behind: {type: integer}
    Bulk:
      type: object
      additionalProperties: false
      required: [audit_id, at, actor, why, action, selection, selected, reached, changed, refused, finished]
      properties:
        audit_id: {type: integer}
        at: {type: string, format: date-time}
        actor: {type: string}
        why: {type: string}
        attempt: {type: string}
        action: {type: string}
        selection: {type: string}
        selected: {type: integer}
        reached: {type: integer}
        changed: {type: integer}
        refused: {type: integer}
        finished: {type: boolean}
        refusals: {type: array, items: {$ref: "#/components/schemas/ReplayResult"}}
    BulkAction:
      type: object
      additionalProperties: false
      properties:
        why: {type: string, description: "For the audit trail."}
        force: {type: boolean, description: "Lets a retried message apply although a newer one has."}
        seen: {allOf: [{$ref: "#/components/schemas/Seen"}], description: "What you saw. If it no longer holds, nothing is done."}
        names: {type: array, items: {type: string}, description: "Each as SOURCE/MESSAGE_ID."}
        all: {type: boolean, description: "Must be set where there is neither a name nor a filter."}
    BulkReplay:
      type: object
      additionalProperties: false
      properties:
        why: {type: string, description: "For the audit trail."}
        through: {type: string, description: "A mapping to use from now on, instead of each record's own."}
        seen: {allOf: [{$ref: "#/components/schemas/Seen"}], description: "What you saw. If it no longer holds, nothing is done."}
        names: {type: array, items: {type: string}, description: "Each as SOURCE/MESSAGE_ID."}
        all: {type: boolean, description: "Must be set where there is neither a name nor a filter."}
        mapping: {type: string, description: "Only this mapping's records."}
        export: {type: string, description: "Only this export's records."}
    Change:
      type: object
      additionalProperties: false
      required: [time, field, from, to, source, message]
      properties:
        time: {type: string, format: date-time}
        field: {type: string}
        from: {nullable: true}
        to: {nullable: true}
        source: {type: string}
        message: {type: string}
        by: {type: string}
    Changed:
      type: object
      additionalProperties: false
      required: [changed]
      properties:
        changed: {type: integer}
    ChangedSource:
      type: object
      additionalProperties: false
      required: [source]
      properties:
        source: {type: string}
    Checked:
      type: object
      additionalProperties: false
      required: [name, ok]
      properties:
        name: {type: string}
        ok: {type: boolean}
        problem: {type: string}
        note: {type: string}
    Checks:
      type: object
      additionalProperties: false
      required: [checks]
      properties:
        checks: {type: array, items: {$ref: "#/components/schemas/Checked"}, nullable: true}
    ChooseExample:
      type: object
      additionalProperties: false
      required: [object, from, to]
      properties:
        object: {type: string}
        from: {nullable: true}
        to: {nullable: true}
    ChooseFieldTally:
      type: object
      additionalProperties: false
      required: [changes, examples]
      properties:
        changes: {type: integer}
        examples: {type: array, items: {$ref: "#/components/schemas/ChooseExample"}, nullable: true}
    ChooseReason:
      type: object
      additionalProperties: false
      required: [value, source, message, time, rule, others]
      properties:
        value: {nullable: true}
        source: {type: string}
        record: {type: string}
        message: {type: string}
        time: {type: string, format: date-time, nullable: true}
        rule: {type: string}
        others: {type: array, items: {$ref: "#/components/schemas/ChooseSaid"}, nullable: true}
    ChooseSaid:
      type: object
      additionalProperties: false
      required: [value, source, message, time]
      properties:
        value: {nullable: true}
        source: {type: string}
        record: {type: string}
        message: {type: string}
        time: {type: string, format: date-time, nullable: true}
    Clash:
      type: object
      additionalProperties: false
      required: [type, verdict, leads, comparison]
      properties:
        ref: {type: string}
        type: {type: string}
        verdict: {type: string}
        matched: {type: boolean}
        leads: {type: array, items: {$ref: "#/components/schemas/Lead"}, nullable: true}
        comparison: {allOf: [{$ref: "#/components/schemas/Comparison"}], nullable: true}
    CodeRow:
      type: object
      additionalProperties: false
      properties:
        line: {type: integer}
        name: {type: string}
        codes: {type: object, additionalProperties: {type: array, items: {type: string}}}
    CodesImported:
      type: object
      additionalProperties: false
      required: [new, known, codes, systems]
      properties:
        new: {type: integer}
        known: {type: integer}
        codes: {type: integer}
        systems: {type: array, items: {type: string}, nullable: true}
        audit_id: {type: integer}
    ComparedRow:
      type: object
      additionalProperties: false
      required: [kind, name, cells, differs]
      properties:
        kind: {type: string}
        name: {type: string}
        type: {type: string}
        cells: {type: array, items: {nullable: true}, nullable: true}
        differs: {type: boolean}
    Comparison:
      type: object
      additionalProperties: false
      required: [objects, rows]
      properties:
        objects: {type: array, items: {$ref: "#/components/schemas/ObjectState"}, nullable: true}
        rows: {type: array, items: {$ref: "#/components/schemas/ComparedRow"}, nullable: true}
    Concern:
      type: object
      additionalProperties: false
      required: [key, text, count, page]
      properties:
        key: {type: string}
        text: {type: string}
        count: {type: integer}
        page: {type: string}
    Conflict:
      type: object
      additionalProperties: false
      required: [message, clashes]
      properties:
        message: {$ref: "#/components/schemas/JournalTraced"}
        clashes: {type: array, items: {$ref: "#/components/schemas/Clash"}, nullable: true}
    Corrected:
      type: object
      additionalProperties: false
      required: [type, object_id, message, queued, audit_id]
      properties:
        type: {type: string}
        object_id: {type: string}
        message: {type: string}
        queued: {type: boolean}
        audit_id: {type: integer}
    Dashboard:
      type: object
      additionalProperties: false
      required: [at, unfinished, failures, missing, more_missing, queues, consumers, targets, sources, quiet, concerns, chart]
      properties:
        at: {type: string, format: date-time}
        unfinished: {type: object, additionalProperties: {type: integer}, nullable: true}
        failures: {type: object, additionalProperties: {type: integer}, nullable: true}
        missing: {type: array, items: {$ref: "#/components/schemas/WaitsMissing"}, nullable: true}
        more_missing: {type: boolean}
        queues: {type: object, additionalProperties: {type: object, additionalProperties: {type: integer}}, nullable: true}
        consumers: {type: array, items: {$ref: "#/components/schemas/FeedStanding"}, nullable: true}
        targets: {type: array, items: {$ref: "#/components/schemas/OutboundStanding"}, nullable: true}
        sources: {type: array, items: {$ref: "#/components/schemas/SourceStanding"}, nullable: true}
        quiet: {type: array, items: {$ref: "#/components/schemas/SourceStanding"}, nullable: true}
        concerns: {type: array, items: {$ref: "#/components/schemas/Concern"}, nullable: true}
        chart: {type: array, items: {$ref: "#/components/schemas/TrafficBar"}, nullable: true}
    Decided:
      type: object
      additionalProperties: false
      required: [settled, audit_id]
      properties:
        settled: {type: integer}
        left: {type: array, items: {$ref: "#/components/schemas/Unsettled"}}
        audit_id: {type: integer}
    Described:
      type: object
      additionalProperties: false
      required: [type, object_id, deleted, identifiers, values, refers, merged, referrers, more_referrers, messages, audit, version]
      properties:
        type: {type: string}
        object_id: {type: string}
        deleted: {type: boolean}
        identifiers: {type: array, items: {$ref: "#/components/schemas/IdentityEntry"}, nullable: true}
        name: {type: string}
        data: {nullable: true}
        values: {type: array, items: {$ref: "#/components/schemas/Value"}, nullable: true}
        refers: {type: array, items: {$ref: "#/components/schemas/Relation"}, nullable: true}
        explanation: {$ref: "#/components/schemas/Explanation"}
        unread: {type: string}
        merged: {type: array, items: {type: string}, nullable: true}
        referrers: {type: array, items: {$ref: "#/components/schemas/Relation"}, nullable: true}
        more_referrers: {type: boolean}
        messages: {allOf: [{$ref: "#/components/schemas/MessagePage"}], nullable: true}
        audit: {allOf: [{$ref: "#/components/schemas/AuditPage"}], nullable: true}
        version: {type: string}
    Difference:
      type: object
      additionalProperties: false
      required: [object_id, operation]
      properties:
        object_id: {type: string}
        operation: {type: string}
        fields: {type: object, additionalProperties: {$ref: "#/components/schemas/ValueChange"}}
        refs: {type: array, items: {type: string}}
    Documents:
      type: object
      additionalProperties: false
      required: [file, header, rows]
      properties:
        file: {type: string}
        header: {type: object, nullable: true, additionalProperties: {oneOf: [{type: string}, {type: array, items: {type: string}}]}}
        rows: {type: array, items: {type: object, nullable: true, additionalProperties: {oneOf: [{type: string}, {type: array, items: {type: string}}]}}, nullable: true}
        updates: {type: array, items: {$ref: "#/components/schemas/Update"}}
        warnings: {type: array, items: {type: string}}
    Drafted:
      type: object
      additionalProperties: false
      required: [yaml, mapping, guesses, records, mapped, problems]
      properties:
        yaml: {type: string}
        mapping: {type: string}
        guesses: {type: array, items: {type: string}, nullable: true}
        records: {type: integer}
        mapped: {type: integer}
        problems: {type: array, items: {type: string}, nullable: true}
    EraseBody:
      type: object
      additionalProperties: false
      properties:
        why: {type: string, description: "For the audit trail."}
        seen: {type: string, description: "The version of the preview. If it would be another by now, nothing is done."}
        also: {type: array, items: {type: string}, description: "Further messages to erase, which no identifier leads to."}
        at_targets: {type: boolean, description: "First deletes its records at the API targets."}
        without_handler: {type: boolean, description: "Leaves what the type's handler keeps to you."}
        wait: {type: boolean, description: "Answers only when Temporal has deleted the workflows."}
        type: {type: string}
        system: {type: string}
        entity: {$ref: "#/components/schemas/Text"}
    EraseOptions:
      type: object
      additionalProperties: false
      properties:
        why: {type: string, description: "For the audit trail."}
        seen: {type: string, description: "The version of the preview. If it would be another by now, nothing is done."}
        also: {type: array, items: {type: string}, description: "Further messages to erase, which no identifier leads to."}
        at_targets: {type: boolean, description: "First deletes its records at the API targets."}
        without_handler: {type: boolean, description: "Leaves what the type's handler keeps to you."}
        wait: {type: boolean, description: "Answers only when Temporal has deleted the workflows."}
    Erased:
      type: object
      additionalProperties: false
      required: [type, object_ids, identifiers, messages, referring, counts]
      properties:
        audit_id: {type: integer}
        type: {type: string}
        object_ids: {type: array, items: {type: string}, nullable: true}
        identifiers: {type: array, items: {type: string}, nullable: true}
        messages: {type: array, items: {type: string}, nullable: true}
        referring: {type: array, items: {type: string}, nullable: true}
        counts: {type: object, additionalProperties: {type: integer}, nullable: true}
        left: {type: array, items: {type: string}}
        at_targets: {type: array, items: {type: string}}
        blockers: {type: array, items: {type: string}}
        stale: {type: boolean}
        version: {type: string}
        workflow_runs: {type: integer}
    Erasure:
      type: object
      additionalProperties: false
      required: [audit_id, at, actor, why, type, kept_out, pending_workflows]
      properties:
        audit_id: {type: integer}
        at: {type: string, format: date-time}
        actor: {type: string}
        why: {type: string}
        attempt: {type: string}
        type: {type: string}
        kept_out: {type: boolean}
        pending_workflows: {type: integer}
    Event:
      type: object
      additionalProperties: false
      required: [number, kind, object_type, object_id, group, flags, time]
      properties:
        number: {type: integer}
        kind: {type: string}
        object_type: {type: string}
        object_id: {type: string}
        group: {type: string}
        flags: {type: array, items: {type: string}, nullable: true}
        via: {type: array, items: {type: string}}
        time: {type: string, format: date-time}
    Explanation:
      type: object
      additionalProperties: false
      required: [type, object_id, deleted, fields, refs, records]
      properties:
        type: {type: string}
        object_id: {type: string}
        deleted: {type: boolean}
        fields: {type: object, additionalProperties: {$ref: "#/components/schemas/ChooseReason"}, nullable: true}
        refs: {type: object, additionalProperties: {$ref: "#/components/schemas/ChooseReason"}, nullable: true}
        records: {type: array, items: {$ref: "#/components/schemas/SourceRecord"}, nullable: true}
        pending: {$ref: "#/components/schemas/Difference"}
    ExportMissing:
      type: object
      additionalProperties: false
      required: [type, system, entity]
      properties:
        type: {type: string}
        system: {type: string}
        entity: {type: string}
        note: {type: string}
    FeedStanding:
      type: object
      additionalProperties: false
      required: [name, watermark, lag, driven, last_error, updated_at]
      properties:
        name: {type: string}
        watermark: {type: integer}
        lag: {type: integer}
        driven: {type: boolean}
        last_error: {type: string}
        updated_at: {type: string, format: date-time}
    FeedStatus:
      type: object
      additionalProperties: false
      required: [consumers, targets]
      properties:
        consumers: {type: array, items: {$ref: "#/components/schemas/FeedStanding"}, nullable: true}
        targets: {type: array, items: {$ref: "#/components/schemas/OutboundStanding"}, nullable: true}
    FirstApiPlanned:
      type: object
      additionalProperties: false
      required: [entries, more]
      properties:
        entries: {type: array, items: {$ref: "#/components/schemas/ApiPlanned"}, nullable: true}
        more: {type: boolean, description: "There are further entries."}
    FirstErasure:
      type: object
      additionalProperties: false
      required: [entries, more]
      properties:
        entries: {type: array, items: {$ref: "#/components/schemas/Erasure"}, nullable: true}
        more: {type: boolean, description: "There are further entries."}
    FirstEvent:
      type: object
      additionalProperties: false
      required: [entries, more]
      properties:
        entries: {type: array, items: {$ref: "#/components/schemas/Event"}, nullable: true}
        more: {type: boolean, description: "There are further entries."}
    FirstIndexAside:
      type: object
      additionalProperties: false
      required: [entries, more]
      properties:
        entries: {type: array, items: {$ref: "#/components/schemas/IndexAside"}, nullable: true}
        more: {type: boolean, description: "There are further entries."}
    FirstRevisionEntry:
      type: object
      additionalProperties: false
      required: [entries, more]
      properties:
        entries: {type: array, items: {$ref: "#/components/schemas/RevisionEntry"}, nullable: true}
        more: {type: boolean, description: "There are further entries."}
    FirstSubscribeStanding:
      type: object
      additionalProperties: false
      required: [entries, more]
      properties:
        entries: {type: array, items: {$ref: "#/components/schemas/SubscribeStanding"}, nullable: true}
        more: {type: boolean, description: "There are further entries."}
    FoundObject:
      type: object
      additionalProperties: false
      required: [type, object_id, deleted, identifiers]
      properties:
        type: {type: string}
        object_id: {type: string}
        deleted: {type: boolean}
        name: {type: string}
        identifiers: {type: array, items: {$ref: "#/components/schemas/IdentityEntry"}, nullable: true}
        matched: {type: string}
    FoundObjects:
      type: object
      additionalProperties: false
      required: [objects]
      properties:
        objects: {type: array, items: {$ref: "#/components/schemas/FoundObject"}, nullable: true}
    Identifier:
      type: object
      additionalProperties: false
      properties:
        system: {type: string}
        entity: {$ref: "#/components/schemas/Text"}
    IdentityCollision:
      type: object
      additionalProperties: false
      required: [type, system, entity, object_ids]
      properties:
        type: {type: string}
        system: {type: string}
        entity: {type: string}
        object_ids: {type: array, items: {type: string}, nullable: true}
    IdentityCrowd:
      type: object
      additionalProperties: false
      required: [type, object_id, system, records, identifier]
      properties:
        type: {type: string}
        object_id: {type: string}
        system: {type: string}
        records: {type: integer}
        identifier: {type: string}
    IdentityEntry:
      type: object
      additionalProperties: false
      required: [SystemID, EntityID, taught_by]
      properties:
        SystemID: {type: string}
        SystemName: {type: string}
        EntityID: {type: string}
        taught_by: {type: string}
    IdentityPlaceholder:
      type: object
      additionalProperties: false
      required: [type, object_id, system, entity]
      properties:
        type: {type: string}
        object_id: {type: string}
        system: {type: string}
        entity: {type: string}
    Imported:
      type: object
      additionalProperties: false
      required: [added, present, ambiguous, refused, warnings]
      properties:
        added: {type: integer}
        present: {type: integer}
        ambiguous: {type: integer}
        refused: {type: integer}
        audit_id: {type: integer}
        warnings: {type: array, items: {type: string}, nullable: true, description: "The first 1,000 rows that are refused or ambiguous."}
    IndexAside:
      type: object
      additionalProperties: false
      required: [name, time, terms, changes]
      properties:
        name: {type: string}
        time: {type: string, format: date-time}
        terms: {type: object, nullable: true, additionalProperties: {oneOf: [{type: string}, {type: array, items: {type: string}}]}}
        changes: {type: object, nullable: true, additionalProperties: {oneOf: [{type: string}, {type: array, items: {type: string}}]}}
    IndexStanding:
      type: object
      additionalProperties: false
      required: [handed, documents]
      properties:
        handed: {type: boolean}
        documents: {type: integer}
        why: {type: string}
    IndexStatus:
      type: object
      additionalProperties: false
      required: [paused, depth, oldest, deferred, aside, indexes, faults]
      properties:
        paused: {type: boolean}
        depth: {type: integer}
        oldest: {type: string, format: date-time, nullable: true}
        deferred: {type: integer}
        aside: {type: integer}
        indexes: {type: object, additionalProperties: {type: integer}, nullable: true}
        faults: {type: integer}
    JournalEntry:
      type: object
      additionalProperties: false
      required: [number, queue, name, source, message_id, type, operation, status, reason, note, retries, object_id, handler_id, root_message_id, box, root_box, channel, accepted_at, updated_at]
      properties:
        number: {type: integer}
        queue: {type: string}
        name: {type: string}
        source: {type: string}
        message_id: {type: string}
        type: {type: string}
        operation: {type: string}
        status: {type: string, enum: ["received", "waiting", "retrying", "suspended", "failed", "terminated", "done", "superseded", "discarded"]}
        reason: {type: string, enum: ["ambiguous", "conflict", "handler", "dependency-timeout", "cycle", "overtaken", "invalid", ""]}
        note: {type: string}
        retries: {type: integer}
        object_id: {type: string}
        handler_id: {type: string}
        root_message_id: {type: string}
        box: {type: string}
        root_box: {type: string}
        channel: {type: string}
        accepted_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time}
    JournalTraced:
      type: object
      additionalProperties: false
      required: [number, queue, name, source, message_id, type, operation, status, reason, note, retries, object_id, handler_id, root_message_id, box, root_box, channel, accepted_at, updated_at, workflow_id]
      properties:
        number: {type: integer}
        queue: {type: string}
        name: {type: string}
        source: {type: string}
        message_id: {type: string}
        type: {type: string}
        operation: {type: string}
        status: {type: string, enum: ["received", "waiting", "retrying", "suspended", "failed", "terminated", "done", "superseded", "discarded"]}
        reason: {type: string, enum: ["ambiguous", "conflict", "handler", "dependency-timeout", "cycle", "overtaken", "invalid", ""]}
        note: {type: string}
        retries: {type: integer}
        object_id: {type: string}
        handler_id: {type: string}
        root_message_id: {type: string}
        box: {type: string}
        root_box: {type: string}
        channel: {type: string}
        accepted_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time}
        workflow_id: {type: string}
    Known:
      type: object
      additionalProperties: false
      required: [types, sources, systems]
      properties:
        types: {type: array, items: {type: string}, nullable: true}
        sources: {type: array, items: {type: string}, nullable: true}
        systems: {type: array, items: {type: string}, nullable: true}
    Lead:
      type: object
      additionalProperties: false
      required: [SystemID, EntityID, object_ids]
      properties:
        SystemID: {type: string}
        SystemName: {type: string}
        EntityID: {type: string}
        object_ids: {type: array, items: {type: string}, nullable: true}
    Lifted:
      type: object
      additionalProperties: false
      required: [erasures, audit_id]
      properties:
        erasures: {type: array, items: {type: integer}, nullable: true}
        audit_id: {type: integer}
    Likeness:
      type: object
      additionalProperties: false
      required: [object_id, probability, fields]
      properties:
        object_id: {type: string}
        probability: {type: number}
        fields: {type: array, items: {$ref: "#/components/schemas/WeighEvidence"}, nullable: true}
    Linked:
      type: object
      additionalProperties: false
      required: [type, object_id, identifiers]
      properties:
        type: {type: string}
        object_id: {type: string}
        identifiers: {type: integer}
        audit_id: {type: integer}
        mended: {type: integer}
        retried: {type: integer}
        queued: {type: integer}
        left: {type: array, items: {type: string}}
        left_count: {type: integer}
        note: {type: string}
        stale: {type: boolean}
    Listed:
      type: object
      additionalProperties: false
      required: [type, object_id, deleted, identifiers, values]
      properties:
        type: {type: string}
        object_id: {type: string}
        deleted: {type: boolean}
        name: {type: string}
        identifiers: {type: array, items: {$ref: "#/components/schemas/IdentityEntry"}, nullable: true}
        matched: {type: string}
        values: {type: object, additionalProperties: {type: string}, nullable: true}
    MessageAction:
      type: object
      additionalProperties: false
      properties:
        why: {type: string, description: "For the audit trail."}
        force: {type: boolean, description: "Lets a retried message apply although a newer one has."}
        seen: {allOf: [{$ref: "#/components/schemas/Seen"}], description: "What you saw. If it no longer holds, nothing is done."}
    MessageDifference:
      type: object
      additionalProperties: false
      required: [path]
      properties:
        path: {type: string}
        old: {nullable: true}
        new: {nullable: true}
    MessagePage:
      type: object
      additionalProperties: false
      required: [messages, count, more]
      properties:
        messages: {type: array, items: {$ref: "#/components/schemas/JournalTraced"}, nullable: true}
        next: {type: integer}
        count: {type: integer}
        more: {type: boolean}
    MessageReplay:
      type: object
      additionalProperties: false
      properties:
        why: {type: string, description: "For the audit trail."}
        through: {type: string, description: "A mapping to use from now on, instead of each record's own."}
        seen: {allOf: [{$ref: "#/components/schemas/Seen"}], description: "What you saw. If it no longer holds, nothing is done."}
    Object:
      type: object
      additionalProperties: false
      required: [type, object_id, deleted, Id]
      properties:
        type: {type: string}
        object_id: {type: string}
        deleted: {type: boolean}
        Id: {type: array, items: {$ref: "#/components/schemas/IdentityEntry"}, nullable: true}
        data: {nullable: true}
        refs: {nullable: true}
    ObjectPage:
      type: object
      additionalProperties: false
      required: [objects]
      properties:
        objects: {type: array, items: {$ref: "#/components/schemas/FoundObject"}, nullable: true}
        next: {type: string}
    ObjectState:
      type: object
      additionalProperties: false
      required: [type, object_id, deleted, identifiers, values, refers]
      properties:
        type: {type: string}
        object_id: {type: string}
        deleted: {type: boolean}
        identifiers: {type: array, items: {$ref: "#/components/schemas/IdentityEntry"}, nullable: true}
        name: {type: string}
        data: {nullable: true}
        values: {type: array, items: {$ref: "#/components/schemas/Value"}, nullable: true}
        refers: {type: array, items: {$ref: "#/components/schemas/Relation"}, nullable: true}
        explanation: {$ref: "#/components/schemas/Explanation"}
        unread: {type: string}
    OutboundEntry:
      type: object
      additionalProperties: false
      required: [target, message_id, type, object_id, status, body]
      properties:
        target: {type: string}
        message_id: {type: string}
        type: {type: string}
        object_id: {type: string}
        status: {type: string}
        refusal: {type: string}
        refused_at: {type: string, format: date-time}
        body: {nullable: true}
    OutboundStanding:
      type: object
      additionalProperties: false
      required: [name, due, refused, held, last_error, last_refusal]
      properties:
        name: {type: string}
        due: {type: integer}
        refused: {type: integer}
        held: {type: integer}
        unknown: {type: integer}
        last_error: {type: string}
        last_refusal: {type: string}
        paused_until: {type: string, format: date-time}
    OutboxBody:
      type: object
      additionalProperties: false
      properties:
        why: {type: string, description: "For the audit trail."}
        seen: {type: string, description: "The version of the preview. If it would be another by now, nothing is done."}
        message_ids: {type: array, items: {type: string}, description: "Without any, all that the target has refused."}
        all: {type: boolean, description: "Must be set for a discard that names no message."}
        id: {allOf: [{$ref: "#/components/schemas/Text"}], description: "For a resend to an API target: its id of the one object."}
        create: {type: boolean, description: "For a resend to an API target: it has no record of the objects."}
        keep: {type: string, description: "ours or theirs, for an object that is set aside with two values."}
    OutboxPage:
      type: object
      additionalProperties: false
      required: [entries]
      properties:
        entries: {type: array, items: {$ref: "#/components/schemas/OutboundEntry"}, nullable: true}
        next: {type: integer}
    Overview:
      type: object
      additionalProperties: false
      required: [messages, objects, identifiers, failures, oldest_unfinished, missing, queues, crowded, placeholders, revision, workers, sources, space]
      properties:
        messages: {type: object, additionalProperties: {type: integer}, nullable: true}
        objects: {type: object, additionalProperties: {type: integer}, nullable: true}
        identifiers: {type: integer}
        failures: {type: object, additionalProperties: {type: integer}, nullable: true}
        oldest_unfinished: {allOf: [{$ref: "#/components/schemas/JournalEntry"}], nullable: true}
        missing: {type: array, items: {$ref: "#/components/schemas/WaitsMissing"}, nullable: true}
        queues: {type: object, additionalProperties: {type: object, additionalProperties: {type: integer}}, nullable: true}
        crowded: {type: array, items: {$ref: "#/components/schemas/IdentityCrowd"}, nullable: true}
        placeholders: {type: array, items: {$ref: "#/components/schemas/IdentityPlaceholder"}, nullable: true}
        revision: {type: integer}
        workers: {type: array, items: {$ref: "#/components/schemas/RevisionWorker"}, nullable: true}
        sources: {type: array, items: {$ref: "#/components/schemas/SourceStatus"}, nullable: true}
        space: {type: array, items: {$ref: "#/components/schemas/OwnerSpace"}, nullable: true}
    OwnerSpace:
      type: object
      additionalProperties: false
      required: [what, bytes]
      properties:
        what: {type: string}
        bytes: {type: integer}
        setting: {type: string}
    Ran:
      type: object
      additionalProperties: false
      required: [source, workflow]
      properties:
        source: {type: string}
        workflow: {type: string}
        id: {type: string}
        began: {type: string, format: date-time}
        ended: {type: string, format: date-time, nullable: true}
        complete: {type: boolean}
        records: {type: integer}
        unchanged: {type: integer}
        messages: {type: integer}
        refused: {type: integer}
        files: {type: integer}
        lacking: {type: integer}
        missing: {type: integer}
        deleted: {type: integer}
        problem: {type: string}
        unfinished: {type: integer}
    ReadBody:
      type: object
      additionalProperties: false
      properties:
        start: {type: string, description: "Where a new consumer starts: oldest or newest."}
        kinds: {type: array, items: {type: string}}
        types: {type: array, items: {type: string}}
        groups: {type: array, items: {type: string}}
        flags: {type: array, items: {type: string}}
    Reason:
      type: object
      additionalProperties: false
      properties:
        why: {type: string, description: "For the audit trail."}
    RecomputeChanges:
      type: object
      additionalProperties: false
      required: [objects, differ, differences]
      properties:
        objects: {type: integer}
        differ: {type: integer}
        audit_id: {type: integer}
        differences: {type: array, items: {$ref: "#/components/schemas/Difference"}, nullable: true, description: "The first 1,000."}
    Recomputed:
      type: object
      additionalProperties: false
      required: [objects, differ]
      properties:
        objects: {type: integer}
        differ: {type: integer}
        audit_id: {type: integer}
    ReindexBody:
      type: object
      additionalProperties: false
      properties:
        why: {type: string, description: "For the audit trail."}
        channel: {type: string}
        type: {type: string}
        since: {type: string, description: "A day or a moment of acceptance, which is included."}
        until: {type: string, description: "One that is not."}
    Relation:
      type: object
      additionalProperties: false
      required: [type, object_id, identifiers]
      properties:
        name: {type: string}
        type: {type: string}
        object_id: {type: string}
        identifiers: {type: array, items: {type: string}, nullable: true}
    Remark:
      type: object
      additionalProperties: false
      required: [file, cause]
      properties:
        file: {type: string}
        line: {type: integer}
        cause: {type: string}
    RepairPreview:
      type: object
      additionalProperties: false
      required: [result, before, repointed, settles, version]
      properties:
        refusal: {type: string}
        result: {$ref: "#/components/schemas/Repaired"}
        before: {allOf: [{$ref: "#/components/schemas/Comparison"}], nullable: true}
        after: {$ref: "#/components/schemas/Comparison"}
        repointed: {type: integer}
        settles: {type: array, items: {type: string}, nullable: true}
        version: {type: string}
    RepairRewritten:
      type: object
      additionalProperties: false
      required: [systems, changed, collisions, misfits]
      properties:
        systems: {type: array, items: {type: string}, nullable: true}
        changed: {type: integer}
        collisions: {type: array, items: {$ref: "#/components/schemas/IdentityCollision"}, nullable: true}
        misfits: {type: integer}
        misfit_examples: {type: array, items: {type: string}}
        audit_id: {type: integer}
    Repaired:
      type: object
      additionalProperties: false
      required: [type, object_id, identifiers]
      properties:
        type: {type: string}
        object_id: {type: string}
        identifiers: {type: integer}
        audit_id: {type: integer}
        mended: {type: integer}
        retried: {type: integer}
        queued: {type: integer}
        left: {type: array, items: {type: string}}
        left_count: {type: integer}
        note: {type: string}
        stale: {type: boolean}
    Repeated:
      type: object
      additionalProperties: false
      required: [repeated, action, audit_id, changed]
      properties:
        repeated: {type: boolean}
        action: {type: string}
        audit_id: {type: integer}
        changed: {type: integer}
    ReplayChange:
      type: object
      additionalProperties: false
      required: [action, message]
      properties:
        action: {type: string}
        message: {type: string}
        overtaken: {type: string}
        note: {type: string}
        differences: {type: array, items: {$ref: "#/components/schemas/MessageDifference"}}
    ReplayChanges:
      type: object
      additionalProperties: false
      required: [changes]
      properties:
        records: {type: integer}
        unchanged: {type: integer}
        changed: {type: integer}
        refused: {type: integer}
        replaced: {type: integer}
        followed: {type: integer}
        added: {type: integer}
        dropped: {type: integer}
        overtaken: {type: integer}
        left: {type: integer}
        reports: {type: array, items: {$ref: "#/components/schemas/ReplayResult"}}
        audit_id: {type: integer}
        changes: {type: array, items: {$ref: "#/components/schemas/ReplayResult"}, nullable: true, description: "The first 1,000 records that would change, or are refused."}
    ReplayResult:
      type: object
      additionalProperties: false
      required: [record, mapping]
      properties:
        record: {type: string}
        mapping: {type: string}
        changes: {type: array, items: {$ref: "#/components/schemas/ReplayChange"}}
        left: {type: array, items: {type: string}}
        error: {type: string}
    Replayed:
      type: object
      additionalProperties: false
      required: [records, unchanged, changed, refused, replaced, followed, added, dropped, overtaken, left]
      properties:
        records: {type: integer}
        unchanged: {type: integer}
        changed: {type: integer}
        refused: {type: integer}
        replaced: {type: integer}
        followed: {type: integer}
        added: {type: integer}
        dropped: {type: integer}
        overtaken: {type: integer}
        left: {type: integer}
        reports: {type: array, items: {$ref: "#/components/schemas/ReplayResult"}}
        audit_id: {type: integer}
    RevisionEntry:
      type: object
      additionalProperties: false
      required: [number, at, actor, why, applied, file]
      properties:
        number: {type: integer}
        at: {type: string, format: date-time}
        actor: {type: string}
        why: {type: string}
        applied: {type: boolean}
        file: {type: string}
    RevisionWorker:
      type: object
      additionalProperties: false
      required: [name, revision]
      properties:
        name: {type: string}
        revision: {type: integer}
        problem: {type: string}
    Scanned:
      type: object
      additionalProperties: false
      required: [type, objects, joined, proposals]
      properties:
        type: {type: string}
        objects: {type: integer}
        joined: {type: integer}
        proposals: {type: integer}
    SeekBody:
      type: object
      additionalProperties: false
      properties:
        why: {type: string, description: "For the audit trail."}
        to: {allOf: [{$ref: "#/components/schemas/Text"}], description: "An event's number, oldest or newest."}
    Seen:
      type: object
      additionalProperties: false
      properties:
        status: {type: string, enum: ["received", "waiting", "retrying", "suspended", "failed", "terminated", "done", "superseded", "discarded"]}
        count: {type: integer}
        version: {type: string}
    Selected:
      type: object
      additionalProperties: false
      required: [count, version]
      properties:
        count: {type: integer}
        version: {type: string}
    SelectedOutbound:
      type: object
      additionalProperties: false
      required: [entries, version]
      properties:
        entries: {type: array, items: {$ref: "#/components/schemas/OutboundEntry"}, nullable: true}
        version: {type: string}
    Sent:
      type: object
      additionalProperties: false
      required: [accepted, duplicates, refused, generated_ids]
      properties:
        accepted: {type: integer}
        duplicates: {type: integer}
        refused: {type: integer}
        erased: {type: integer}
        records: {type: integer}
        empty: {type: integer}
        export: {type: string}
        new: {type: integer}
        changed: {type: integer}
        unchanged: {type: integer}
        missing: {type: integer}
        lacking: {type: integer}
        deleted: {type: integer}
        missing_records: {type: array, items: {$ref: "#/components/schemas/ExportMissing"}}
        problem: {type: string}
        generated_ids: {type: integer}
        refusals: {type: array, items: {$ref: "#/components/schemas/Remark"}}
        warnings: {type: array, items: {$ref: "#/components/schemas/Remark"}}
    Shown:
      type: object
      additionalProperties: false
      required: [number, queue, name, source, message_id, type, operation, status, reason, note, retries, object_id, handler_id, root_message_id, box, root_box, channel, accepted_at, updated_at, workflow_id]
      properties:
        number: {type: integer}
        queue: {type: string}
        name: {type: string}
        source: {type: string}
        message_id: {type: string}
        type: {type: string}
        operation: {type: string}
        status: {type: string, enum: ["received", "waiting", "retrying", "suspended", "failed", "terminated", "done", "superseded", "discarded"]}
        reason: {type: string, enum: ["ambiguous", "conflict", "handler", "dependency-timeout", "cycle", "overtaken", "invalid", ""]}
        note: {type: string}
        retries: {type: integer}
        object_id: {type: string}
        handler_id: {type: string}
        root_message_id: {type: string}
        box: {type: string}
        root_box: {type: string}
        channel: {type: string}
        accepted_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time}
        workflow_id: {type: string}
        message: {nullable: true}
        record: {$ref: "#/components/schemas/ShownRecord"}
        warnings: {type: array, items: {type: string}}
        index: {$ref: "#/components/schemas/IndexStanding"}
    ShownRecord:
      type: object
      additionalProperties: false
      required: [mapping]
      properties:
        mapping: {type: string}
        export: {type: string}
        headers: {nullable: true}
        body: {nullable: true}
    SkipBody:
      type: object
      additionalProperties: false
      properties:
        why: {type: string, description: "For the audit trail."}
        number: {type: integer}
    SourceRecord:
      type: object
      additionalProperties: false
      required: [source, record, deleted]
      properties:
        source: {type: string}
        record: {type: string}
        deleted: {type: boolean}
    SourceRun:
      type: object
      additionalProperties: false
      required: [id, began, ended, complete, records, unchanged, messages, refused]
      properties:
        id: {type: string}
        began: {type: string, format: date-time}
        ended: {type: string, format: date-time, nullable: true}
        complete: {type: boolean}
        records: {type: integer}
        unchanged: {type: integer}
        messages: {type: integer}
        refused: {type: integer}
        files: {type: integer}
        lacking: {type: integer}
        missing: {type: integer}
        deleted: {type: integer}
        problem: {type: string}
    SourceStanding:
      type: object
      additionalProperties: false
      required: [source, last_at]
      properties:
        source: {type: string}
        last_at: {type: string, format: date-time}
        quiet_at: {type: string, format: date-time}
    SourceStatus:
      type: object
      additionalProperties: false
      required: [name, kind, schedule, paused, running, last_good_run, lag_seconds, last_run]
      properties:
        name: {type: string}
        kind: {type: string}
        schedule: {type: string}
        paused: {type: boolean}
        running: {type: boolean}
        watermark: {type: string}
        last_good_run: {type: string, format: date-time, nullable: true}
        lag_seconds: {type: number}
        problem: {type: string}
        last_run: {allOf: [{$ref: "#/components/schemas/SourceRun"}], nullable: true}
    SubscribeStanding:
      type: object
      additionalProperties: false
      required: [name, notices, last_error]
      properties:
        name: {type: string}
        notices: {type: integer}
        last_error: {type: string}
    TrafficBar:
      type: object
      additionalProperties: false
      required: [since, until, messages]
      properties:
        since: {type: string, format: date-time}
        until: {type: string, format: date-time}
        messages: {type: integer}
    TranslateBody:
      type: object
      additionalProperties: false
      properties:
        type: {type: string}
        system: {allOf: [{$ref: "#/components/schemas/Text"}], description: "It may be our own."}
        entities: {type: array, items: {$ref: "#/components/schemas/Text"}, description: "Up to 10,000."}
        to: {allOf: [{$ref: "#/components/schemas/Text"}], description: "List only this system's identifiers."}
    Translation:
      type: object
      additionalProperties: false
      required: [entity, found, deleted, Id]
      properties:
        entity: {type: string}
        found: {type: boolean}
        object_id: {type: string}
        deleted: {type: boolean}
        Id: {type: array, items: {$ref: "#/components/schemas/IdentityEntry"}, nullable: true}
        error: {type: string}
    Translations:
      type: object
      additionalProperties: false
      required: [results]
      properties:
        results: {type: array, items: {$ref: "#/components/schemas/Translation"}, nullable: true, description: "One for each entity, in order."}
    Tried:
      type: object
      additionalProperties: false
      required: [file, messages]
      properties:
        file: {type: string}
        line: {type: integer}
        record: {type: string}
        messages: {type: array, items: {nullable: true}, nullable: true}
        warnings: {type: array, items: {type: string}}
        error: {type: string}
    TriedApplyForecast:
      type: object
      additionalProperties: false
      required: [entries, more, warnings]
      properties:
        entries: {type: array, items: {$ref: "#/components/schemas/ApplyForecast"}, nullable: true}
        more: {type: boolean, description: "There are further entries."}
        warnings: {type: array, items: {type: string}, nullable: true, description: "The first 1,000, among them the records that are refused."}
    TriedDocuments:
      type: object
      additionalProperties: false
      required: [entries, more, warnings]
      properties:
        entries: {type: array, items: {$ref: "#/components/schemas/Documents"}, nullable: true}
        more: {type: boolean, description: "There are further entries."}
        warnings: {type: array, items: {type: string}, nullable: true, description: "The first 1,000, among them the records that are refused."}
    TriedTried:
      type: object
      additionalProperties: false
      required: [entries, more, warnings]
      properties:
        entries: {type: array, items: {$ref: "#/components/schemas/Tried"}, nullable: true}
        more: {type: boolean, description: "There are further entries."}
        warnings: {type: array, items: {type: string}, nullable: true, description: "The first 1,000, among them the records that are refused."}
    UndoLeft:
      type: object
      additionalProperties: false
      required: [message, why]
      properties:
        message: {type: string}
        why: {type: string}
    UndoPlan:
      type: object
      additionalProperties: false
      required: [messages, unfinished, new, changed, unchanged, deleted, restored, fields, left_count, version]
      properties:
        messages: {type: integer}
        unfinished: {type: integer}
        new: {type: integer}
        changed: {type: integer}
        unchanged: {type: integer}
        deleted: {type: integer}
        restored: {type: integer}
        fields: {type: object, additionalProperties: {$ref: "#/components/schemas/ChooseFieldTally"}, nullable: true}
        left_count: {type: integer}
        left: {type: array, items: {$ref: "#/components/schemas/UndoLeft"}}
        obstacles: {type: array, items: {type: string}}
        version: {type: string}
    Undone:
      type: object
      additionalProperties: false
      required: [audit_id, finished, selected, undone, left_count]
      properties:
        audit_id: {type: integer}
        finished: {type: boolean}
        selected: {type: integer}
        undone: {type: integer}
        left_count: {type: integer}
        left: {type: array, items: {$ref: "#/components/schemas/UndoLeft"}}
    Unsettled:
      type: object
      additionalProperties: false
      required: [a, b, why]
      properties:
        a: {type: string}
        b: {type: string}
        why: {type: string}
    UnwatchBody:
      type: object
      additionalProperties: false
      properties:
        why: {type: string, description: "For the audit trail."}
        type: {type: string, description: "Only the watch for this type."}
    Update:
      type: object
      additionalProperties: false
      required: [terms, changes]
      properties:
        terms: {type: object, nullable: true, additionalProperties: {oneOf: [{type: string}, {type: array, items: {type: string}}]}}
        changes: {type: object, nullable: true, additionalProperties: {oneOf: [{type: string}, {type: array, items: {type: string}}]}}
    Value:
      type: object
      additionalProperties: false
      required: [path, value, source, message, time, rule, others]
      properties:
        path: {type: string}
        value: {nullable: true}
        source: {type: string}
        record: {type: string}
        message: {type: string}
        time: {type: string, format: date-time, nullable: true}
        rule: {type: string}
        others: {type: array, items: {$ref: "#/components/schemas/ChooseSaid"}, nullable: true}
        held: {nullable: true}
    ValueChange:
      type: object
      additionalProperties: false
      required: [from, to]
      properties:
        from: {nullable: true}
        to: {nullable: true}
    WaitsMissing:
      type: object
      additionalProperties: false
      required: [type, identifiers, blocks]
      properties:
        type: {type: string}
        identifiers: {type: array, items: {type: string}, nullable: true}
        blocks: {type: integer}
        stopped: {type: integer}
    WatchBody:
      type: object
      additionalProperties: false
      properties:
        why: {type: string, description: "For the audit trail."}
        type: {type: string}
        key: {type: string, description: "The column with the object's id."}
        group: {type: string, description: "A column with the event's group."}
        flags: {type: object, additionalProperties: {type: array, items: {type: string}}, description: "Each flag with the columns whose change sets it."}
        child: {type: boolean, description: "The rows are parts of the object."}
    Watermark:
      type: object
      additionalProperties: false
      required: [watermark]
      properties:
        watermark: {type: integer}
    WeighEvidence:
      type: object
      additionalProperties: false
      required: [field, agreement, weight]
      properties:
        field: {type: string}
        agreement: {type: string}
        weight: {type: number}
    WeighLearnt:
      type: object
      additionalProperties: false
      required: [field, kind, match, chance]
      properties:
        field: {type: string}
        kind: {type: string}
        match: {type: array, items: {type: number}}
        chance: {type: array, items: {type: number}}
    WeighModel:
      type: object
      additionalProperties: false
      required: [prior, columns, objects]
      properties:
        prior: {type: number}
        columns: {type: array, items: {$ref: "#/components/schemas/WeighLearnt"}, nullable: true}
        objects: {type: integer}
    WeighPair:
      type: object
      additionalProperties: false
      required: [a, b, bits, probability, fields]
      properties:
        a: {type: string}
        b: {type: string}
        bits: {type: number}
        probability: {type: number}
        doubt: {type: string}
        fields: {type: array, items: {$ref: "#/components/schemas/WeighEvidence"}, nullable: true}
    Whoami:
      type: object
      additionalProperties: false
      required: [name, way, rights]
      properties:
        name: {type: string, description: "As the audit trail has it."}
        way: {type: string}
        rights: {type: array, items: {type: string}, nullable: true}
    WhyNode:
      type: object
      additionalProperties: false
      required: [name, status]
      properties:
        name: {type: string}
        status: {type: string, enum: ["received", "waiting", "retrying", "suspended", "failed", "terminated", "done", "superseded", "discarded"]}
        reason: {type: string, enum: ["ambiguous", "conflict", "handler", "dependency-timeout", "cycle", "overtaken", "invalid", ""]}
        note: {type: string}
        stall: {type: string}
        repeated: {type: boolean}
        waits: {type: array, items: {$ref: "#/components/schemas/WhyWait"}}
        omitted: {type: integer}
        unsent: {type: array, items: {$ref: "#/components/schemas/WhyUnsent"}}
    WhyUnsent:
      type: object
      additionalProperties: false
      required: [target, object, status]
      properties:
        target: {type: string}
        object: {type: string}
        status: {type: string}
        note: {type: string}
        target_error: {type: string}
        on: {$ref: "#/components/schemas/WhyUnsent"}
    WhyWait:
      type: object
      additionalProperties: false
      required: [kind, for, on]
      properties:
        kind: {type: string}
        for: {type: string}
        skipped: {type: integer}
        on: {type: array, items: {$ref: "#/components/schemas/WhyNode"}, nullable: true}
    Worklists:
      type: object
      additionalProperties: false
      required: [names]
      properties:
        names: {type: array, items: {type: string}, nullable: true}
