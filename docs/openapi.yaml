openapi: 3.1.0
info:
  title: Lanyard gateway
  version: "1"
  description: |
    Paths are below the gateway's public URL. A JSON request has at most 256 KiB, and a field that is
    not listed here is refused. Bytes are unpadded base64url.

    A client with a browser logs in by opening `/auth/login` with `redirect_uri` (http, on loopback),
    `state`, `code_challenge` (S256) and, optionally, `provider`. The redirect carries `state` and
    either `code`, or `error` and `error_description`. If another site has linked to the login, the
    person is asked first.
  license: {name: Apache-2.0, identifier: Apache-2.0}
security: [{login: []}]
tags:
  - name: admin
    description: |
      All that is below `/api/v1/admin/` takes an API token as well as a login token. Auditors and
      read-only tokens may call whatever changes nothing.
paths:
  /.well-known/lanyard.json:
    get:
      operationId: discover
      summary: Describe the gateway
      security: []
      responses:
        "200": {description: The gateway, content: {application/json: {schema: {$ref: "#/components/schemas/Discovery"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /.well-known/jwks.json:
    get:
      operationId: listKeys
      summary: List the root and the issuing keys that are neither expired nor revoked
      security: []
      responses:
        "200": {description: A JSON Web Key Set (RFC 7517). Each `kid` is the key's fingerprint., content: {application/json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/revocations:
    get:
      operationId: getRevocations
      summary: Get the signed revocation list
      security: []
      responses:
        "200": {description: The list, content: {application/json: {schema: {$ref: "#/components/schemas/Revocations"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/token:
    post:
      operationId: redeemCode
      summary: Trade a login's code for a login token
      description: A code lasts two minutes and works once, even if the verifier is wrong.
      security: []
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/TokenRequest"}}}}
      responses:
        "200": {description: The login, content: {application/json: {schema: {$ref: "#/components/schemas/TokenResponse"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/workload/token:
    post:
      operationId: logInWorkload
      summary: Trade the ID token of a CI job or bot for a login token
      description: The login lasts at most an hour.
      security: []
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/WorkloadRequest"}}}}
      responses:
        "200": {description: The login, content: {application/json: {schema: {$ref: "#/components/schemas/TokenResponse"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/device/code:
    post:
      operationId: startDeviceFlow
      summary: Start the device flow (RFC 8628)
      security: []
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            schema:
              type: object
              required: [device_id]
              properties:
                device_id: {type: string, maxLength: 128}
                device_name: {type: string, maxLength: 200}
      responses:
        "200": {description: The codes, content: {application/json: {schema: {$ref: "#/components/schemas/DeviceCode"}}}}
        default: {$ref: "#/components/responses/OAuthRefusal"}
  /api/v1/device/token:
    post:
      operationId: pollDeviceFlow
      summary: Ask whether the device has been approved
      security: []
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            schema:
              type: object
              required: [grant_type, device_code]
              properties:
                grant_type: {const: "urn:ietf:params:oauth:grant-type:device_code"}
                device_code: {type: string}
      responses:
        "200": {description: The login, content: {application/json: {schema: {$ref: "#/components/schemas/DeviceToken"}}}}
        default: {$ref: "#/components/responses/OAuthRefusal"}
  /api/v1/logout:
    post:
      operationId: logOut
      summary: End this device's logins and revoke their certificates
      responses:
        "204": {description: "The login has ended, now or earlier"}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/me:
    get:
      operationId: getMe
      summary: Describe the person behind the login
      responses:
        "200": {description: The person, content: {application/json: {schema: {$ref: "#/components/schemas/Me"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/rooms:
    get:
      operationId: listRooms
      summary: List your rooms, newest first
      description: A room that is open to you only through its `everyone` grant shows once you have had a certificate for it.
      responses:
        "200": {description: The rooms, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Room"}}}}}
        default: {$ref: "#/components/responses/Refusal"}
    post:
      operationId: createRoom
      summary: Register a room, which you then own
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/CreateRoom"}}}}
      responses:
        "200": {description: The room, content: {application/json: {schema: {$ref: "#/components/schemas/Room"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/rooms/{room}/grants:
    parameters: [{name: room, in: path, required: true, schema: {type: string}}]
    get:
      operationId: listGrants
      summary: List a room's grants
      description: For the room's members, admins and auditors.
      responses:
        "200": {description: The grants, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Grant"}}}}}
        default: {$ref: "#/components/responses/Refusal"}
    put:
      operationId: setGrant
      summary: Replace one subject's grant, or remove it with the role `none`
      description: For the room's owners and admins. Certificates that the grants no longer cover are revoked before the answer.
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Grant"}}}}
      responses:
        "200": {description: The room's policy, content: {application/json: {schema: {$ref: "#/components/schemas/GrantResult"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/rooms/{room}/invites:
    parameters: [{name: room, in: path, required: true, schema: {type: string}}]
    get:
      operationId: listInvites
      summary: List a room's shared copies
      description: Owners, admins and auditors see all, and others their own. Copies that still hold come first.
      responses:
        "200": {description: The invites, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Invite"}}}}}
        default: {$ref: "#/components/responses/Refusal"}
    post:
      operationId: createInvite
      summary: Issue the invite of a shared copy
      description: It gives no more than its maker has, and ends no later than their grant. An `sso` room has none.
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/InviteRequest"}}}}
      responses:
        "200": {description: The invite and its chain, content: {application/json: {schema: {$ref: "#/components/schemas/IssuedInvite"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/rooms/{room}/invites/{invite}:
    parameters:
      - {name: room, in: path, required: true, schema: {type: string}}
      - {name: invite, in: path, required: true, schema: {type: string}}
    delete:
      operationId: revokeInvite
      summary: End a shared copy on every device that holds it
      description: For its maker, the room's owners and admins.
      responses:
        "200": {description: The invite, content: {application/json: {schema: {$ref: "#/components/schemas/Invite"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/rooms/{room}/rotation:
    parameters: [{name: room, in: path, required: true, schema: {type: string}}]
    get:
      operationId: getRotation
      summary: Say when a room moved to fresh keys and, to those who have or had access, who moved it
      description: The answer is `not-found` if the room has not moved.
      responses:
        "200": {description: The move, content: {application/json: {schema: {$ref: "#/components/schemas/Rotation"}}}}
        default: {$ref: "#/components/responses/Refusal"}
    post:
      operationId: rotateRoom
      summary: Register a room with this one's grants, and close this one
      description: For owners, who stay readers of the closed room. The same request again returns the same room.
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/RotationRequest"}}}}
      responses:
        "200": {description: The new room, content: {application/json: {schema: {$ref: "#/components/schemas/Room"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/certificates:
    post:
      operationId: issueCertificate
      summary: Certify a member key for a room, for the first time or again
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/CertificateRequest"}}}}
      responses:
        "200": {description: The certificate, content: {application/json: {schema: {$ref: "#/components/schemas/Certificate"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/admin/offboard:
    post:
      operationId: offboard
      summary: End a person's logins and certificates, and keep them out
      description: For admins. Neither the provider nor SCIM can undo it.
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/PersonRequest"}}}}
      responses:
        "200": {description: What was cut off, content: {application/json: {schema: {$ref: "#/components/schemas/Offboarded"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/admin/reinstate:
    post:
      operationId: reinstate
      summary: Let an offboarded person log in again
      description: For admins.
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/PersonRequest"}}}}
      responses:
        "200": {description: The person, content: {application/json: {schema: {$ref: "#/components/schemas/Person"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/admin/overview:
    get:
      operationId: getOverview
      summary: Get totals, the last 24 hours' activity, each provider's status and what is about to expire
      tags: [admin]
      responses:
        "200": {description: The overview, content: {application/json: {schema: {$ref: "#/components/schemas/Overview"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/admin/people:
    get:
      operationId: listPeople
      summary: List people by name
      tags: [admin]
      parameters: [{$ref: "#/components/parameters/search"}, {$ref: "#/components/parameters/provider"}, {$ref: "#/components/parameters/group"}, {$ref: "#/components/parameters/room"}, {$ref: "#/components/parameters/offset"}, {$ref: "#/components/parameters/limit"}]
      responses:
        "200": {description: One page, content: {application/json: {schema: {type: object, properties: {items: {type: array, items: {$ref: "#/components/schemas/Person"}}, total: {type: integer}}}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/admin/people/{person}:
    parameters: [{name: person, in: path, required: true, schema: {type: string}}]
    get:
      operationId: getPerson
      summary: Get a person's groups, devices, logins, live certificates and rooms
      tags: [admin]
      responses:
        "200": {description: The person, content: {application/json: {schema: {$ref: "#/components/schemas/PersonDetail"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/admin/people/{person}/logins/{login}:
    parameters: [{name: person, in: path, required: true, schema: {type: string}}, {name: login, in: path, required: true, schema: {type: string}}]
    delete:
      operationId: endLogin
      summary: End a login
      tags: [admin]
      responses:
        "200": {description: What was cut off, content: {application/json: {schema: {$ref: "#/components/schemas/Cut"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/admin/people/{person}/devices/{device}:
    parameters: [{name: person, in: path, required: true, schema: {type: string}}, {name: device, in: path, required: true, schema: {type: string}}]
    delete:
      operationId: revokeDevice
      summary: End a device's logins and keep it out
      tags: [admin]
      responses:
        "200": {description: What was cut off, content: {application/json: {schema: {$ref: "#/components/schemas/Cut"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/admin/people/{person}/devices/{device}/restore:
    parameters: [{name: person, in: path, required: true, schema: {type: string}}, {name: device, in: path, required: true, schema: {type: string}}]
    post:
      operationId: restoreDevice
      summary: Let a revoked device log in again
      tags: [admin]
      responses:
        "204": {description: The device can log in}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/admin/groups:
    get:
      operationId: listGroups
      summary: List groups
      tags: [admin]
      parameters: [{$ref: "#/components/parameters/search"}, {$ref: "#/components/parameters/offset"}, {$ref: "#/components/parameters/limit"}]
      responses:
        "200": {description: One page, content: {application/json: {schema: {type: object, properties: {items: {type: array, items: {$ref: "#/components/schemas/GroupSummary"}}, total: {type: integer}}}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/admin/rooms:
    get:
      operationId: listAllRooms
      summary: List all rooms, newest first
      tags: [admin]
      parameters: [{$ref: "#/components/parameters/search"}, {$ref: "#/components/parameters/offset"}, {$ref: "#/components/parameters/limit"}]
      responses:
        "200": {description: One page, content: {application/json: {schema: {type: object, properties: {items: {type: array, items: {$ref: "#/components/schemas/RoomSummary"}}, total: {type: integer}}}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/admin/rooms/{room}/grants:
    parameters: [{name: room, in: path, required: true, schema: {type: string}}]
    get:
      operationId: listAnyGrants
      summary: List any room's grants
      tags: [admin]
      responses:
        "200": {description: The grants, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Grant"}}}}}
        default: {$ref: "#/components/responses/Refusal"}
    put:
      operationId: setAnyGrant
      summary: Replace a subject's grant in any room
      tags: [admin]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Grant"}}}}
      responses:
        "200": {description: The grants now, content: {application/json: {schema: {$ref: "#/components/schemas/GrantResult"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/admin/rooms/{room}/preview:
    parameters: [{name: room, in: path, required: true, schema: {type: string}}]
    post:
      operationId: previewGrant
      summary: Say who would gain or lose by a grant
      description: It changes nothing, so auditors may call it.
      tags: [admin]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Grant"}}}}
      responses:
        "200": {description: Each change of access, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Shift"}}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/admin/rooms/{room}/explain:
    parameters: [{name: room, in: path, required: true, schema: {type: string}}]
    get:
      operationId: explain
      summary: Say why a person has their access
      tags: [admin]
      parameters: [{$ref: "#/components/parameters/person"}, {$ref: "#/components/parameters/provider"}]
      responses:
        "200": {description: The decision, content: {application/json: {schema: {$ref: "#/components/schemas/Explanation"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/admin/rooms/{room}/history:
    parameters: [{name: room, in: path, required: true, schema: {type: string}}]
    get:
      operationId: listGrantHistory
      summary: List every grant that a room has had, newest first
      tags: [admin]
      parameters: [{$ref: "#/components/parameters/offset"}, {$ref: "#/components/parameters/limit"}]
      responses:
        "200": {description: One page, content: {application/json: {schema: {type: object, properties: {items: {type: array, items: {$ref: "#/components/schemas/GrantRecord"}}, total: {type: integer}}}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/admin/rooms/{room}/writers:
    parameters: [{name: room, in: path, required: true, schema: {type: string}}]
    get:
      operationId: listWriters
      summary: Say who could write on a date
      tags: [admin]
      parameters: [{$ref: "#/components/parameters/date"}]
      responses:
        "200": {description: The grants and the people, content: {application/json: {schema: {$ref: "#/components/schemas/Writers"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/admin/rooms/{room}/invites:
    parameters: [{name: room, in: path, required: true, schema: {type: string}}]
    get:
      operationId: listAnyInvites
      summary: List any room's shared copies
      tags: [admin]
      parameters: [{$ref: "#/components/parameters/offset"}, {$ref: "#/components/parameters/limit"}]
      responses:
        "200": {description: One page, content: {application/json: {schema: {type: object, properties: {items: {type: array, items: {$ref: "#/components/schemas/Invite"}}, total: {type: integer}}}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/admin/rooms/{room}/invites/{invite}:
    parameters: [{name: room, in: path, required: true, schema: {type: string}}, {name: invite, in: path, required: true, schema: {type: string}}]
    delete:
      operationId: revokeAnyInvite
      summary: Revoke any shared copy
      tags: [admin]
      responses:
        "200": {description: The copy, content: {application/json: {schema: {$ref: "#/components/schemas/Invite"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/admin/settings:
    get:
      operationId: getSettings
      summary: Get the organisation's settings
      tags: [admin]
      responses:
        "200": {description: The settings, content: {application/json: {schema: {$ref: "#/components/schemas/Settings"}}}}
        default: {$ref: "#/components/responses/Refusal"}
    patch:
      operationId: changeSettings
      summary: Replace the settings that the request names
      description: The last admin cannot be removed.
      tags: [admin]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Settings"}}}}
      responses:
        "200": {description: The settings now, content: {application/json: {schema: {$ref: "#/components/schemas/Settings"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/admin/providers/{provider}:
    parameters: [{name: provider, in: path, required: true, schema: {type: string}}]
    get:
      operationId: getProvider
      summary: Get a provider's settings, status, addresses and recent SCIM requests
      tags: [admin]
      responses:
        "200": {description: The provider, content: {application/json: {schema: {$ref: "#/components/schemas/ProviderDetail"}}}}
        default: {$ref: "#/components/responses/Refusal"}
    put:
      operationId: saveProvider
      summary: Add or replace a provider
      description: Logins that it no longer admits end. A provider from the configuration file is refused.
      tags: [admin]
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [config, enabled], properties: {config: {$ref: "#/components/schemas/ProviderConfig"}, enabled: {type: boolean}}}}}}
      responses:
        "204": {description: Saved}
        default: {$ref: "#/components/responses/Refusal"}
    delete:
      operationId: deleteProvider
      summary: Delete a provider and end its logins
      tags: [admin]
      responses:
        "204": {description: Deleted}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/admin/keys:
    get:
      operationId: listSigningKeys
      summary: List the root and the issuing keys
      tags: [admin]
      responses:
        "200": {description: The keys, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/SigningKey"}}}}}
        default: {$ref: "#/components/responses/Refusal"}
    post:
      operationId: rotateKey
      summary: Put a new issuing key in use
      tags: [admin]
      responses:
        "204": {description: Rotated}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/admin/keys/{key}:
    parameters: [{name: key, in: path, required: true, schema: {type: string}}]
    delete:
      operationId: revokeKey
      summary: Revoke an issuing key and all that it signed
      tags: [admin]
      responses:
        "204": {description: Revoked}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/admin/tokens:
    get:
      operationId: listTokens
      summary: List the API tokens
      description: Only the console and the command line create one, so that a token cannot prolong itself.
      tags: [admin]
      responses:
        "200": {description: The tokens, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/APIToken"}}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/admin/tokens/{token}:
    parameters: [{name: token, in: path, required: true, schema: {type: string}}]
    delete:
      operationId: revokeToken
      summary: Revoke an API token
      tags: [admin]
      responses:
        "204": {description: Revoked}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/admin/events:
    get:
      operationId: listEvents
      summary: List events, newest first
      tags: [admin]
      parameters: [{$ref: "#/components/parameters/kind"}, {$ref: "#/components/parameters/person"}, {$ref: "#/components/parameters/room"}, {$ref: "#/components/parameters/from"}, {$ref: "#/components/parameters/to"}, {$ref: "#/components/parameters/before"}, {$ref: "#/components/parameters/limit"}]
      responses:
        "200": {description: One page, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Event"}}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/admin/events/export:
    get:
      operationId: exportEvents
      summary: Download every event that matches
      tags: [admin]
      parameters: [{$ref: "#/components/parameters/format"}, {$ref: "#/components/parameters/kind"}, {$ref: "#/components/parameters/person"}, {$ref: "#/components/parameters/room"}, {$ref: "#/components/parameters/from"}, {$ref: "#/components/parameters/to"}, {$ref: "#/components/parameters/before"}]
      responses:
        "200": {description: The file, content: {text/csv: {}, application/jsonl: {}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/admin/events/verify:
    post:
      operationId: verifyEvents
      summary: Check the hash chain
      description: A broken chain is a `conflict`. Auditors may call it.
      tags: [admin]
      responses:
        "200": {description: The events that were checked, content: {application/json: {schema: {type: object, properties: {first: {type: integer}, last: {type: integer}}}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/admin/failures/{code}:
    parameters: [{name: code, in: path, required: true, schema: {type: string}}]
    get:
      operationId: getFailure
      summary: Find a failed login by its reference code
      tags: [admin]
      responses:
        "200": {description: Its event, content: {application/json: {schema: {$ref: "#/components/schemas/Event"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/admin/inspect:
    post:
      operationId: inspectChain
      summary: Take a chain apart and judge it
      description: Auditors may call it.
      tags: [admin]
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [chain], properties: {chain: {$ref: "#/components/schemas/Chain"}, at: {$ref: "#/components/schemas/Time"}}}}}}
      responses:
        "200": {description: The links and the verdict, content: {application/json: {schema: {$ref: "#/components/schemas/Inspection"}}}}
        default: {$ref: "#/components/responses/Refusal"}
components:
  parameters:
    offset: {name: offset, in: query, schema: {type: integer, minimum: 0}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    search: {name: search, in: query, description: Part of a name, schema: {type: string}}
    provider: {name: provider, in: query, description: A provider's name, schema: {type: string}}
    group: {name: group, in: query, description: A group of `provider`, schema: {type: string}}
    room: {name: room, in: query, description: A room's name, schema: {type: string}}
    person: {name: person, in: query, description: "An email address, a SCIM user name or a person's id", schema: {type: string}}
    kind: {name: kind, in: query, description: "A kind of event, such as login.failed", schema: {type: string}}
    from: {name: from, in: query, description: "A day in UTC, or a time", schema: {type: string}}
    to: {name: to, in: query, description: "A day in UTC, or a time. It is included.", schema: {type: string}}
    before: {name: before, in: query, description: The `seq` of the last event of the page before, schema: {type: integer}}
    date: {name: date, in: query, required: true, description: "A day in UTC, or a time", schema: {type: string}}
    format: {name: format, in: query, required: true, schema: {enum: [csv, jsonl]}}
  securitySchemes:
    login: {type: http, scheme: bearer, description: "A login token or, for admins' paths, an API token. Send it to its issuer alone."}
  responses:
    Refusal:
      description: |
        `bad-request` 400, `login-required` 401, `forbidden` 403, `not-found` 404, `conflict` 409,
        `too-large` 413, `rate-limited` 429, `unavailable` 503. After the last two the login still
        holds: try again.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    OAuthRefusal:
      description: A refusal in OAuth's spelling
      content: {application/json: {schema: {$ref: "#/components/schemas/OAuthError"}}}
  schemas:
    Error:
      type: object
      required: [code, message]
      properties:
        code: {enum: [bad-request, login-required, forbidden, not-found, conflict, too-large, rate-limited, unavailable]}
        message: {type: string}
        retryInMs: {type: integer}
    OAuthError:
      type: object
      required: [error, error_description]
      properties:
        error: {enum: [authorization_pending, slow_down, temporarily_unavailable, access_denied, expired_token, invalid_request, unsupported_grant_type]}
        error_description: {type: string}
    PublicKey: {type: string, description: An uncompressed P-256 point}
    Chain: {type: string, description: "Links from the root's to the last, joined by `~`. See protocol.md."}
    Time: {type: string, format: date-time}
    Role: {enum: [none, reader, commenter, writer, owner]}
    Scope:
      description: Slide ids or Yjs root names, or `*` for the whole document
      oneOf: [{type: array, maxItems: 500, items: {type: string, minLength: 1, maxLength: 256}}, {const: "*"}]
    Access:
      type: object
      description: With no `scope`, the role holds on the whole document.
      properties:
        role: {$ref: "#/components/schemas/Role"}
        scope: {$ref: "#/components/schemas/Scope"}
        comment_scope: {$ref: "#/components/schemas/Scope"}
    Discovery:
      type: object
      required: [v, url, root, relay, providers]
      properties:
        v: {const: 1}
        url: {type: string}
        root: {$ref: "#/components/schemas/PublicKey"}
        relay: {type: string, description: "A room's socket, less the room's name"}
        providers: {type: array, items: {type: string}}
    Revocations:
      type: object
      required: [chain]
      properties:
        chain: {$ref: "#/components/schemas/Chain"}
    Device:
      type: object
      required: [id, name]
      properties:
        id: {type: string, maxLength: 128, description: "Random, and kept from one login to the next"}
        name: {type: string, maxLength: 200}
    TokenRequest:
      type: object
      required: [code, code_verifier, device]
      properties:
        code: {type: string}
        code_verifier: {type: string}
        device: {$ref: "#/components/schemas/Device"}
    WorkloadRequest:
      type: object
      required: [id_token, device]
      properties:
        id_token: {type: string}
        device: {$ref: "#/components/schemas/Device"}
    TokenResponse:
      type: object
      required: [token, me]
      properties:
        token: {type: string}
        me: {$ref: "#/components/schemas/Me"}
    DeviceCode:
      type: object
      required: [device_code, user_code, verification_uri, verification_uri_complete, expires_in, interval]
      properties:
        device_code: {type: string}
        user_code: {type: string}
        verification_uri: {type: string}
        verification_uri_complete: {type: string}
        expires_in: {type: integer}
        interval: {type: integer}
    DeviceToken:
      type: object
      required: [access_token, token_type, me]
      properties:
        access_token: {type: string}
        token_type: {const: Bearer}
        me: {$ref: "#/components/schemas/Me"}
    Me:
      type: object
      required: [id, name, email, email_verified, groups, provider, admin, login_expires]
      properties:
        id: {type: string}
        name: {type: string}
        email: {type: string}
        email_verified: {type: boolean}
        groups: {type: array, items: {type: string}}
        provider: {type: string}
        admin: {type: boolean}
        login_expires: {$ref: "#/components/schemas/Time"}
    CreateRoom:
      type: object
      required: [document, identity]
      properties:
        read: {enum: [link, sso], description: Without it the organisation's policy chooses. Policy can require `sso`.}
        document: {enum: [deck, yjs]}
        identity: {type: string, description: The SHA-256 of the room's identity key}
        label: {type: string, maxLength: 200, description: A name for lists. The gateway can read it.}
    Anchor:
      type: object
      required: [kind, key]
      properties:
        kind: {const: org}
        key: {$ref: "#/components/schemas/PublicKey"}
    Spec:
      type: object
      description: All that the room's name commits to
      required: [rules, anchor, read, document, identity, salt]
      properties:
        rules: {type: integer}
        anchor: {$ref: "#/components/schemas/Anchor"}
        read: {enum: [link]}
        document: {enum: [deck, yjs]}
        identity: {type: string}
        salt: {type: string}
    Room:
      type: object
      required: [name, url, spec, access, created]
      properties:
        name: {type: string}
        url: {type: string}
        spec: {$ref: "#/components/schemas/Spec"}
        label: {type: string}
        access: {$ref: "#/components/schemas/Access"}
        created: {$ref: "#/components/schemas/Time"}
    Subject:
      type: object
      required: [kind]
      properties:
        kind: {enum: [everyone, group, user]}
        name: {type: string, description: "A group's exact name, or an email address in any case"}
        provider: {type: string, description: "A grant counts at this provider alone. For everyone, the default is the provider of the room's creator. Otherwise it is needed if there are several, unless the room's grants or the providers' `allowed_domains` leave one for the address."}
    Grant:
      type: object
      required: [subject, role]
      properties:
        subject: {$ref: "#/components/schemas/Subject"}
        role: {$ref: "#/components/schemas/Role"}
        scope: {$ref: "#/components/schemas/Scope"}
        expires: {$ref: "#/components/schemas/Time"}
    GrantResult:
      type: object
      required: [grants, wider]
      properties:
        grants: {type: array, items: {$ref: "#/components/schemas/Grant"}}
        wider: {type: array, items: {$ref: "#/components/schemas/Grant"}, description: Other grants that still give the subject more}
    InviteTerms:
      type: object
      required: [role]
      properties:
        role: {type: string, enum: [reader, commenter, writer]}
        scope: {$ref: "#/components/schemas/Scope"}
        seconds: {type: integer, description: "How long it lasts. The default is 30 days, or the most that policy allows."}
        label: {type: string, description: Whom the copy is for}
    InviteRequest:
      type: object
      required: [terms, identity_key, pub]
      properties:
        terms: {$ref: "#/components/schemas/InviteTerms"}
        identity_key: {type: string, description: Proves that you hold the file. The gateway does not keep it.}
        pub: {$ref: "#/components/schemas/PublicKey"}
    Invite:
      type: object
      required: [id, room, maker, access, created, expires]
      properties:
        id: {type: string}
        room: {type: string}
        label: {type: string}
        maker: {type: string}
        access: {$ref: "#/components/schemas/Access"}
        created: {$ref: "#/components/schemas/Time"}
        expires: {$ref: "#/components/schemas/Time"}
        revoked: {$ref: "#/components/schemas/Time"}
        reason: {type: string, description: Why it was revoked}
        paused: {type: boolean, description: It cannot join until its maker has logged in again}
    IssuedInvite:
      type: object
      required: [invite, chain]
      properties:
        invite: {$ref: "#/components/schemas/Invite"}
        chain: {$ref: "#/components/schemas/Chain"}
    RotationRequest:
      type: object
      required: [identity]
      properties:
        identity: {type: string, description: The hash of the new identity key}
    Rotation:
      type: object
      required: [by, at]
      properties:
        by: {type: string}
        at: {$ref: "#/components/schemas/Time"}
    CertificateRequest:
      type: object
      required: [room, identity_key, pub, proof]
      properties:
        room: {type: string}
        identity_key: {type: string, description: Proves that you hold the file. The gateway does not keep it.}
        pub: {$ref: "#/components/schemas/PublicKey"}
        proof: {type: string, description: "The key's signature (r‖s) of `wire.PossessionDigest`: the room, the key and the login token"}
        epoch: {$ref: "#/components/schemas/EpochStatus"}
    EpochStatus:
      type: object
      description: Where the requester has seen an `sso` room stand. A full writer's report shows in the console, and decides nothing.
      required: [number, keys_after]
      properties:
        number: {type: integer}
        keys_after: {type: integer, description: "The loss of access that the epoch followed, in Unix milliseconds"}
    Certificate:
      type: object
      required: [chain, access, issued]
      properties:
        chain: {$ref: "#/components/schemas/Chain"}
        access: {$ref: "#/components/schemas/Access"}
        issued: {$ref: "#/components/schemas/Time"}
    PersonRequest:
      type: object
      required: [person]
      properties:
        person: {type: string, description: "An email address, a SCIM user name or a person's id"}
        provider: {type: string}
    Person:
      type: object
      required: [id, provider, name, email, active]
      properties:
        id: {type: string}
        provider: {type: string}
        name: {type: string}
        email: {type: string}
        active: {type: boolean}
    Offboarded:
      type: object
      required: [person, logins, certificates]
      properties:
        person: {$ref: "#/components/schemas/Person"}
        logins: {type: integer}
        certificates: {type: integer}
    Overview:
      type: object
      properties:
        people: {type: integer}
        rooms: {type: integer}
        live_certificates: {type: integer}
        activity: {type: object, properties: {from: {$ref: "#/components/schemas/Time"}, step_hours: {type: integer}, logins: {type: array, items: {type: integer}}, certificates: {type: array, items: {type: integer}}, refusals: {type: array, items: {type: integer}}}}
        providers: {type: array, items: {$ref: "#/components/schemas/ProviderStatus"}}
        expiring: {type: array, items: {$ref: "#/components/schemas/Expiry"}}
    Expiry:
      type: object
      properties:
        what: {type: string}
        at: {$ref: "#/components/schemas/Time"}
    ProviderStatus:
      type: object
      properties:
        name: {type: string}
        display_name: {type: string}
        protocol: {enum: [OIDC, SAML]}
        enabled: {type: boolean}
        from_file: {type: boolean}
        checked: {type: boolean, description: Whether a health check has had its answer}
        problem: {type: object, properties: {step: {type: string}, expected: {type: string}, received: {type: string}, fix: {type: string}}}
        expiries: {type: array, items: {$ref: "#/components/schemas/Expiry"}}
        scim: {type: boolean}
        last_scim: {$ref: "#/components/schemas/Time"}
        offboarding_delay: {type: string, description: "The worst case, such as 15m0s"}
        offboarding_reason: {type: string}
    ProviderConfig:
      type: object
      description: An entry of `providers` in the configuration file, without `*_file` settings. A secret reads `(hidden)`, and sending that back keeps it.
    ProviderDetail:
      type: object
      properties:
        config: {$ref: "#/components/schemas/ProviderConfig"}
        status: {$ref: "#/components/schemas/ProviderStatus"}
        urls: {type: object, properties: {callback: {type: string}, metadata: {type: string}, logout: {type: string}, scim: {type: string}}}
        scim: {type: object, description: "The latest `requests`, and those that were `refused` for their token, redacted"}
    PersonDetail:
      type: object
      properties:
        person: {$ref: "#/components/schemas/Person"}
        groups: {type: array, items: {type: string}}
        devices: {type: array, items: {type: object, properties: {id: {type: string}, name: {type: string}, last_login: {$ref: "#/components/schemas/Time"}, revoked: {$ref: "#/components/schemas/Time"}}}}
        logins: {type: array, items: {type: object, properties: {id: {type: string}, device: {type: string}, address: {type: string}, created: {$ref: "#/components/schemas/Time"}, expires: {$ref: "#/components/schemas/Time"}, ended: {$ref: "#/components/schemas/Time"}}}}
        certificates: {type: array, items: {type: object, properties: {room: {type: string}, access: {$ref: "#/components/schemas/Access"}, expires: {$ref: "#/components/schemas/Time"}}}}
        rooms: {type: array, items: {type: object, properties: {room: {type: string}, access: {$ref: "#/components/schemas/Access"}}}}
    Cut:
      type: object
      properties:
        logins: {type: integer}
        certificates: {type: integer}
    GroupSummary:
      type: object
      properties:
        provider: {type: string}
        name: {type: string}
        members: {type: integer}
    RoomSummary:
      type: object
      properties:
        name: {type: string}
        label: {type: string}
        creator: {type: string}
        created: {$ref: "#/components/schemas/Time"}
    Shift:
      type: object
      properties:
        before: {$ref: "#/components/schemas/Access"}
        after: {$ref: "#/components/schemas/Access"}
        count: {type: integer}
        people: {type: array, maxItems: 20, items: {$ref: "#/components/schemas/Person"}}
    GrantRecord:
      type: object
      properties:
        grant: {$ref: "#/components/schemas/Grant"}
        created: {$ref: "#/components/schemas/Time"}
        created_by: {type: string}
        ended: {$ref: "#/components/schemas/Time"}
        ended_by: {type: string}
        outcome: {type: string, description: "In an explanation: `applies`, or why not"}
    Explanation:
      type: object
      properties:
        access: {$ref: "#/components/schemas/Access"}
        until: {$ref: "#/components/schemas/Time"}
        grants: {type: array, items: {$ref: "#/components/schemas/GrantRecord"}}
    Writers:
      type: object
      properties:
        grants: {type: array, items: {$ref: "#/components/schemas/GrantRecord"}}
        certificate_holders: {type: array, items: {type: object, properties: {person: {type: string}, name: {type: string}}}}
    Settings:
      type: object
      description: The lists hold entries such as `corp:group:it`, and add to those of the configuration file.
      properties:
        admins: {type: [array, "null"], items: {type: string}}
        auditors: {type: [array, "null"], items: {type: string}}
        everyone_role: {$ref: "#/components/schemas/Role"}
        room_creators: {type: [array, "null"], items: {type: string}}
        sso_rooms: {enum: [optional, default, required]}
        share_role: {$ref: "#/components/schemas/Role"}
        share_days: {type: integer}
        event_days: {type: integer, description: 0 keeps events for ever}
    SigningKey:
      type: object
      properties:
        id: {type: string}
        root: {type: boolean}
        held: {type: boolean, description: Whether the database has the private half}
        created: {$ref: "#/components/schemas/Time"}
        expires: {$ref: "#/components/schemas/Time"}
        revoked: {$ref: "#/components/schemas/Time"}
    APIToken:
      type: object
      properties:
        id: {type: string}
        name: {type: string}
        read_only: {type: boolean}
        creator: {type: string}
        expires: {$ref: "#/components/schemas/Time"}
        last_used: {$ref: "#/components/schemas/Time"}
    Event:
      type: object
      properties:
        seq: {type: integer}
        at: {$ref: "#/components/schemas/Time"}
        kind: {type: string}
        actor: {type: string}
        actor_id: {type: string}
        address: {type: string}
        person: {type: string}
        room: {type: string}
        reference: {type: string}
        detail: {type: object, additionalProperties: {type: string}}
        hash: {type: string}
    Inspection:
      type: object
      properties:
        valid: {type: boolean}
        problem: {type: string}
        at: {$ref: "#/components/schemas/Time"}
        room: {type: string}
        person: {type: string}
        links: {type: array, items: {type: object, properties: {problem: {type: string}, type: {type: string}, id: {type: string}, room: {type: string}, key_fingerprint: {type: string}, access: {type: string}, not_before: {$ref: "#/components/schemas/Time"}, expires: {$ref: "#/components/schemas/Time"}, sealed_bytes: {type: integer}, revoked: {type: boolean}}}}
